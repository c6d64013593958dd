"""Faithful edits: paste a phrase into the user's own string, then let the network mend it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from advae_jax.cutting.interface import batch_of
from advae_jax.data.detokenizer import detokenize
from advae_jax.data.tokenizer import tokenize_as
from advae_jax.editing import capitals
from advae_jax.editing.mending import Draft, mends
from advae_jax.editing.pasting import VERB, NewPhrase, paste, taken_from, with_spans
from advae_jax.editing.results import Change, Edits, FaithfulEdit
from advae_jax.editing.roles import Choice
from advae_jax.editing.spans import Phrased, phrased
from advae_jax.errors import UserError
from advae_jax.inference.network import HostLatents, Network

# The first phrase also takes in an opening adverb or number, and a question's first words.
_MORE_THAN_A_SUBJECT = re.compile(r",|^\d+[.)] |^I\W+\w", re.IGNORECASE)
_NEVER_MENDED = re.compile(r"^I \| (is|are|were)\b|\| (['’](s|re|ve|m)|am)\b", re.IGNORECASE)


class Request(NamedTuple):
    sentence: Phrased
    new: Mapping[int, NewPhrase]  # by variable
    other: str | None = None


def cut_up(network: Network, texts: Sequence[str]) -> list[Phrased]:
    """The cutter sees all the words, even those past the network's length limit."""
    settings = network.settings
    if not network.cutter:
        raise UserError(
            "Faithful edits need a phrase model, and this model has no phrases. Train with "
            "--config=advae, or use swap and resample without `faithful`."
        )
    tokens = [tokenize_as(text, settings.data) for text in texts]
    distinct = list(filter(None, dict.fromkeys(tokens)))
    cuts = dict(zip(distinct, network.cutter.cut(distinct), strict=True))
    return [
        phrased(text, words.split(), cuts.get(words, ()), settings.model.num_variables)
        for text, words in zip(texts, tokens, strict=True)
    ]


def swap_requests(
    network: Network, firsts: Sequence[str], seconds: Sequence[str], variables: Sequence[int]
) -> list[Request]:
    texts = list(dict.fromkeys([*firsts, *seconds]))
    cut = dict(zip(texts, cut_up(network, texts), strict=True))
    return [
        Request(cut[a], {variable: taken_from(cut[b], variable) for variable in variables}, b)
        for a, b in zip(firsts, seconds, strict=True)
    ]


def drawn_requests(
    network: Network,
    texts: Sequence[str],
    z: HostLatents,
    variables: Sequence[int],
    **decoding: Any,
) -> list[Request]:
    """The new phrases are what the decoder writes for those variables of `z`."""
    sentences, count = cut_up(network, texts), network.settings.model.num_variables
    if count > 1 and not network.model.breaks:
        raise UserError("A faithful resample needs a model trained with model.write_phrases.")
    requests = []
    written = network.generate_phrases(z, **decoding | {"ban_unknown": True})
    for sentence, (tokens, cut) in zip(sentences, written, strict=True):
        drawn = phrased(" ".join(tokens), tokens, cut, count)
        new = {v: NewPhrase(detokenize(drawn.phrase(v)), False, drawn) for v in variables}
        requests.append(Request(sentence, new))
    return requests


def spliced(network: Network, request: Request) -> Phrased:
    return paste(request.sentence, request.new, network.vocabulary, network.settings.data)


def _draft(network: Network, request: Request) -> Draft:
    """Words that the user typed stay as they are, and so does a sentence that nothing changed."""
    sentence, pasted = request.sentence, spliced(network, request)
    source = request.new[VERB].source if VERB in request.new else sentence
    return Draft(pasted, source if pasted.text != sentence.text else None)


def _mended(
    network: Network, request: Request, draft: Phrased, position: int, word: str
) -> tuple[Phrased, list[Change]]:
    start = draft.starts[position]
    end = start + len(draft.tokens[position])
    old, new, old_span = draft.text[start:end], capitals.like(word, draft.text[start:end]), None
    if VERB not in request.new:
        was = request.sentence.spans[VERB][0] + start - draft.spans[VERB][0]
        old_span = was, was + len(old)
        old = request.sentence.text[slice(*old_span)]  # with its own capital
    text, growth = draft.text[:start] + new + draft.text[end:], len(new) - (end - start)
    spans = [(a + growth * (a > start), b + growth * (b > start)) for a, b in draft.spans]
    change = Change(VERB, old, new, (start, start + len(new)), old_span)
    return with_spans(text, spans, network.settings.data), [change]


def pasted_and_mended(
    network: Network, requests: Sequence[Request], inflect: bool = False
) -> list[tuple[Phrased, list[Change]]]:
    """Each result, with its mended words."""
    drafts = [_draft(network, request) for request in requests]
    return [
        _mended(network, request, draft.sentence, *mend) if mend else (draft.sentence, [])
        for request, draft, mend in zip(
            requests, drafts, mends(network, drafts, inflect), strict=True
        )
    ]


def faithful_tokens(network: Network, requests: Sequence[Request]) -> list[str]:
    return [" ".join(result.tokens) for result, _ in pasted_and_mended(network, requests)]


def _warnings(sentence: Phrased, result: Phrased, cut_again: Phrased) -> tuple[str, ...]:
    meant, found = ([s.phrase(i) for i in range(len(s.spans))] for s in (result, cut_again))
    if not any(meant):
        return ("No phrase is left.",)
    warnings = [f"The result is cut otherwise: {' | '.join(found)}"] * (meant != found)
    if (old := sentence.phrase(0)) != meant[0]:
        if _MORE_THAN_A_SUBJECT.search(old) or sentence.text.rstrip().endswith("?"):
            warnings.append(f"What was replaced may be more than the subject: {old}")
        if len(meant) > VERB and _NEVER_MENDED.search(" | ".join(meant[: VERB + 1])):
            warnings.append("The verb may not fit the new subject: it can't be mended here.")
    return tuple(warnings)


def faithful_edits(
    network: Network, requests: Sequence[Request], change: str, choice: Choice, inflect: bool
) -> Edits:
    results = pasted_and_mended(network, requests, inflect)
    tokens, cuts = [" ".join(r.tokens) for r, _ in results], [r.cut for r, _ in results]
    z, _ = network.posterior(batch_of(tokens, cuts, network.vocabulary, network.settings))
    cut_again = cut_up(network, [result.text for result, _ in results])
    edits = Edits()
    for row, ((sentence, new, other), (result, mended)) in enumerate(
        zip(requests, results, strict=True)
    ):
        replaced = [
            Change(v, sentence.phrase(v), result.phrase(v), result.spans[v], sentence.spans[v])
            for v in sorted(new)
            if sentence.phrase(v) != result.phrase(v)
        ]
        edits.append(
            FaithfulEdit(
                text=result.text,
                sentence=sentence.text,
                reconstruction=sentence.text,
                change=change,
                variables=choice.variables,
                other=other,
                notes=_notes(network, result) + choice.notes,
                z=z[row],
                replaced=tuple(replaced),
                mended=tuple(mended),
                warnings=_warnings(sentence, result, cut_again[row]),
            )
        )
    return edits


def _notes(network: Network, result: Phrased) -> tuple[str, ...]:
    """Unknown words need no note here, since they are kept."""
    most = network.max_length - 1
    return (f"Words after the first {most} are kept, but never mended.",) * (
        len(result.tokens) > most
    )
