"""The fit of a run's resamples. They are latent edits, so no rule of grammar helps them."""

from collections.abc import Mapping, Sequence

import numpy as np

from advae_jax.data.detokenizer import detokenize
from advae_jax.data.sentence import Sentence, Span
from advae_jax.editing.run import PriorName, Run
from advae_jax.evaluation.agreement import main_clause
from advae_jax.evaluation.fit import Place, fit
from advae_jax.evaluation.judge import Judge, remembering
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.protocol import Options
from advae_jax.metrics import FIT_ROLES, PhraseFit
from advae_jax.syntax.parses import Parse, Parser
from advae_jax.syntax.roles import core_roles


def _parsed_span(sentence: Sentence, parse: Parse, role: str) -> Span | None:
    """A verb comes with its auxiliaries, since "sits" can't take the place of "sitting" alone."""
    if not (words := core_roles(parse).get(role)):
        return None
    helpers = parse.children(words[0], "aux", "auxpass", "aux:pass") if role == "verb" else []
    return sentence.offsets[min([words[0], *helpers])][0], sentence.offsets[words[-1]][1]


def _spans(run: Run, role: str, sentences: Sequence[Sentence], parser: Parser) -> list[Span | None]:
    """With a frame, the words that the role's variable holds, and so redraws. Else the parser's."""
    if "frame" in run.network.slot_names:
        found = iter(run.spans([sentence for sentence in sentences if sentence]))
        return [next(iter(next(found)[role]), None) if one else None for one in sentences]
    pairs = zip(sentences, parser.parse(sentences), strict=True)
    return [_parsed_span(sentence, parse, role) for sentence, parse in pairs]


def _drawn(place: Place, result: Sentence, span: Span | None) -> str | None:
    """What stands in the place now. If other words changed too, it is the result's own span."""
    if result.text.startswith(place.before) and result.text.endswith(place.after):
        span = len(place.before), len(result.text) - len(place.after)
    return (span and result.text[slice(*span)].strip()) or None


def _as_written(place: Place) -> Place:
    before = detokenize(place.before)
    phrase, after = detokenize(place.phrase), detokenize(place.after)
    return Place(before + phrase + after, (len(before), len(before + phrase)), place.kind)


def redrawn(
    run: Run,
    prior: PriorName,
    role: str,
    sentences: Sequence[str],
    parser: Parser,
    seed: int = 0,
    most: int | None = None,
    variable: int | None = None,
) -> tuple[list[Place], list[str | None]]:
    """The first `most` sentences that have the role and that the model can read, and their draws.

    The rest of a sentence stays as it was written, for the draw as for the writer's phrase. Its
    kind is its subject's person, so that agreement with the verb neither earns nor costs.
    `variable` is redrawn in place of the one that the run's saved scores give the role.
    """
    network = run.network
    readable = filter(network.can_read, network.sentences(sentences))
    read = [Sentence(one, network.shown(one)) for one in readable]
    spans = zip(read, _spans(run, role, read, parser), strict=True)
    found = [(sentence, span) for sentence, span in spans if span][:most]
    read = [sentence for sentence, _ in found]
    clauses = map(main_clause, parser.parse(read))
    places = [
        Place(sentence.text, span, clause.person if clause else "")
        for (sentence, span), clause in zip(found, clauses, strict=True)
    ]
    chosen = role if variable is None else variable
    edits = run.resample(read, chosen, seed, prior=prior, ban_unknown=True) if read else []
    results = network.as_sentences([edit.text for edit in edits])
    rows = zip(places, edits, results, _spans(run, role, results, parser), strict=True)
    draws = [
        _drawn(place, result, span) if edit.changed else None for place, edit, result, span in rows
    ]
    for row, sentence in enumerate(read):
        if sentence.text == sentence:  # tokens with spaces between, which the judge isn't used to
            places[row], draw = _as_written(places[row]), draws[row]
            draws[row] = draw and detokenize(draw)
    return places, draws


def fit_of_resamples(
    run: Run,
    prior: PriorName,
    role: str,
    sentences: Sequence[str],
    judge: Judge,
    seed: int = 0,
    parser: Parser | None = None,
    most: int | None = None,
) -> PhraseFit:
    """Of one draw from `prior` for each sentence that has the role, or the first `most`."""
    parser = parser or load_parser(run.settings.eval.parser)
    return fit(*redrawn(run, prior, role, sentences, parser, seed, most), judge, seed)


def score_fit(
    run: Run,
    priors: Sequence[PriorName],
    sentences: Sequence[Sentence],
    role_variables: Mapping[str, int | None],
    parser: Parser,
    judge: Judge,
    options: Options,
) -> dict[str, dict[str, PhraseFit]]:
    """By prior and role. The roles share `eval.judged` sentences, which are drawn by the seed."""
    seed, most = options.seed, -(-run.settings.eval.judged // len(FIT_ROLES))
    shuffled = [sentences[row] for row in np.random.default_rng(seed).permutation(len(sentences))]
    judge, roles = remembering(judge), [r for r in FIT_ROLES if role_variables[r] is not None]

    def of(prior: PriorName, role: str) -> PhraseFit:
        found = redrawn(run, prior, role, shuffled, parser, seed, most, role_variables[role])
        return fit(*found, judge, seed, progress=options.progress)

    return {prior: {role: of(prior, role) for role in roles} for prior in priors}
