"""Has a run write the sentences whose fluency is judged. The judge chooses none of them."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from advae_jax.data.corpus import sentence_hashes
from advae_jax.data.sentence import Sentence
from advae_jax.editing.run import PriorName, Run
from advae_jax.errors import UserError
from advae_jax.evaluation.decoder import parse_generated, realisations
from advae_jax.evaluation.fluency import REAL, as_written, fluency
from advae_jax.evaluation.judge import Judge, load_judge
from advae_jax.evaluation.protocol import Options
from advae_jax.evaluation.scores import rate
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.metrics import Fluency
from advae_jax.priors.interface import Wanted
from advae_jax.priors.learned import Learned
from advae_jax.syntax.parses import Parser

log = logging.getLogger(__name__)


def judge_or_reason(name: str) -> tuple[Judge | None, str]:
    """The judge and its name, or why there is none. The other scores don't wait for it."""
    if not name:
        return None, "Fit and fluency are turned off. Name a language model with --judge."
    try:
        return load_judge(name), name
    except UserError as error:
        log.info("%s", error)
        return None, str(error)


def _edited(
    network: Network,
    real: Sequence[Sentence],
    z: HostLatents,
    variables: np.ndarray,
    rng: np.random.Generator,
    resamples: bool,
) -> dict[str, list[Sentence]]:
    """Each sentence is edited in its own one of `variables`, with the next as its partner."""
    noise = rng.standard_normal(z.shape, np.float32)
    mask = np.arange(z.shape[1]) == variables[:, None]

    def redrawn(redraw: Callable[[np.ndarray, Chosen], HostLatents]) -> HostLatents:
        drawn = z.copy()
        for variable in np.unique(variables):
            rows = np.flatnonzero(variables == variable)
            drawn[rows] = redraw(rows, mask[rows[0]])
        return drawn

    latents = {
        "reconstructions": z,
        "swaps": np.where(mask[..., None], np.roll(z, -1, axis=0), z),
        "interpolations": (z + np.roll(z, -1, axis=0)) / 2,
    }
    if resamples:
        latents["resamples"] = redrawn(
            lambda rows, mask: network.redraw(z[rows], noise[rows], mask)
        )
    sets = {name: network.generate(x) for name, x in latents.items()}
    if resamples and network.prior:
        learned = redrawn(
            lambda rows, chosen: Learned(network).redraw(
                [real[row] for row in rows],
                z[rows],
                Wanted(chosen, ban_unknown=True),
                [rng] * len(rows),
            )
        )
        sets["resamples_learned"] = network.generate(learned, ban_unknown=True)
    return sets


def score_fluency(
    run: Run,
    sentences: Sequence[Sentence],
    role_variables: dict[str, int | None],
    parser: Parser,
    judge: Judge,
    options: Options,
) -> dict[str, Fluency]:
    """On `eval.judged` sentences drawn by the seed, each edited in a random role that it has.

    Fit says more of resamples, so only a full evaluation has their fluency.
    """
    network, rng, count = run.network, np.random.default_rng(options.seed), run.settings.eval.judged
    real = [sentences[row] for row in rng.permutation(len(sentences))[:count]]
    held = {role: variable for role, variable in role_variables.items() if variable is not None}
    words = [realisations(parse) for parse in parse_generated(parser, real)]
    roles = [str(rng.choice([r for r in held if r in has] or [*held] or [""])) for has in words]

    def samples(prior: PriorName) -> list[Sentence]:
        return network.as_sentences(run.sample(count, options.seed, prior=prior))

    sets, z = {REAL: real, "samples": samples("standard")}, network.means(real)
    if network.prior:
        sets["samples_learned"] = samples("learned")
    variables = np.array([held.get(role, 0) for role in roles])
    sets |= _edited(network, real, z, variables, rng, resamples=options.full)
    known = run.workdir.training_hashes() if run.workdir else None
    is_novel = None if known is None else lambda texts: ~np.isin(sentence_hashes(texts), known)
    text_of = network.shown if run.settings.data.pieces else as_written
    found = fluency(sets, judge, is_novel, options.seed, options.progress, text_of)

    for name in [name for name in found if name.startswith("resamples")]:
        unedited = sets["reconstructions"]
        if name == "resamples_learned":  # or a banned <unk> would count as a change
            unedited = network.generate(z, ban_unknown=True)
        before, after = (
            map(realisations, parse_generated(parser, x)) for x in (unedited, sets[name])
        )
        pairs = zip(roles, before, after, strict=True)
        found[name]["changed"] = rate([a[r] != b.get(r) for r, a, b in pairs if r in a])[0]
    return found
