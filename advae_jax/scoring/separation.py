"""D of two models on the same sentences and the same noise, with an interval of the difference."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation.decoder import parse_generated, realisations, resampled_pairs
from advae_jax.evaluation.encoder import peaks_of
from advae_jax.evaluation.influence import Counts, PairCounts, encoder_counts
from advae_jax.evaluation.model import chunks
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.scores import score_with_replicates
from advae_jax.scoring.by_sentence import Comparison, Difference
from advae_jax.scoring.texts import held_out_text
from advae_jax.studies.measures import protocol_model
from advae_jax.syntax.parses import Parser, remembering
from advae_jax.syntax.roles import ROLES, core_roles


def _counts(
    run: Run, sentences: Sequence[Sentence], parser: Parser, samples: int, seed: int
) -> dict[str, Mapping[str, Counts]]:
    """What the protocol counts for Γ_enc and Γ_dec. A model without attention has no Γ_enc."""
    model, changes = (
        protocol_model(run.network, sentences),
        PairCounts(samples, run.latent_shape[0]),
    )
    for pairs in resampled_pairs(model, samples, 1, seed, "Resampling", progress=True):
        befores = parse_generated(parser, (pair.original for pair in pairs))
        afters = parse_generated(parser, (pair.altered for pair in pairs))
        for pair, before, after in zip(pairs, befores, afters, strict=True):
            changes.add(pair.sample, pair.variable, realisations(before), realisations(after))
    if not model.attend:
        return {"enc": {}, "dec": changes.changes()}
    batches = (sentences[rows] for rows in chunks(len(sentences), "Attention", progress=False))
    peaks = np.concatenate([peaks_of(model.attend(batch), len(batch))[0] for batch in batches])
    spans = list(map(core_roles, parser.parse(sentences)))
    return {"enc": encoder_counts(peaks, spans), "dec": changes.changes()}


def _read_by_both(
    runs: Sequence[Run], texts: Sequence[str] | None, split: str | None
) -> list[list[Sentence]]:
    split = split or runs[0].settings.eval.split
    read = [
        held_out_text(run, split).sentences if texts is None else run.network.sentences(texts)
        for run in runs
    ]
    can = [list(map(run.network.can_read, side)) for run, side in zip(runs, read, strict=True)]
    return [list(itertools.compress(side, np.all(can, axis=0))) for side in read]


def with_separation(
    comparison: Comparison,
    runs: Sequence[Run],
    texts: Sequence[str] | None,
    split: str | None,
    samples: int,
    seed: int,
) -> Comparison:
    """`comparison` of the two `runs`, on `texts` or else on `split`, with D_enc and D_dec first."""
    try:
        parser = remembering(load_parser(runs[0].settings.eval.parser))
    except UserError as error:  # the other measures need none
        return Comparison(comparison.measures, (*comparison.notes, f"There is no D. {error}"))
    sentences = _read_by_both(runs, texts, split)
    counts = [
        _counts(run, side, parser, samples, seed) for run, side in zip(runs, sentences, strict=True)
    ]
    measures, notes = {}, []
    for side in ("enc", "dec"):
        (a, a_drawn), (b, b_drawn) = (
            score_with_replicates(found[side], run.latent_shape[0], ROLES, seed)
            for run, found in zip(runs, counts, strict=True)
        )
        if a["D"] is None or b["D"] is None or a["undefined"] != b["undefined"]:
            notes.append(f"There is no D_{side}: it isn't defined over the same roles for both.")
            continue
        low, high = np.nanpercentile(b_drawn - a_drawn, [2.5, 97.5])
        measures[f"D_{side}"] = Difference(a["D"], b["D"], (float(low), float(high)))
        without = f", without {', '.join(a['undefined'])}" * bool(a["undefined"])
        drawn = f", from {samples:,} samples" * (side == "dec")
        notes.append(f"D_{side}{drawn}{without}, has an N of {a['N']} and of {b['N']}.")
    return Comparison(measures | comparison.measures, (*comparison.notes, *notes))
