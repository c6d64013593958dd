"""Cells, gaps, D and N (the paper's equations 4 and 5), with 95% bootstrap intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from advae_jax.evaluation.influence import Counts
from advae_jax.metrics import Interval, Scores

REPLICATES = 1000
_BLOCK = 50  # replicates drawn at once, to bound memory


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _interval(replicates: Float[np.ndarray, " replicates"]) -> Interval:
    defined = replicates[~np.isnan(replicates)]
    if not len(defined):
        return None
    return [max(0.0, float(end)) for end in np.percentile(defined, [2.5, 97.5])]


def _ratio(hits: np.ndarray, cases: np.ndarray) -> np.ndarray:
    return np.where(cases > 0, hits / np.maximum(cases, 1), np.nan)


def _bootstrap(rows: Sequence[Counts], seed: int) -> Float[np.ndarray, "rows replicates variables"]:
    """Every row is resampled with the same sentences, and a sentence brings all its pairs."""
    rng = np.random.default_rng(seed)
    count = len(rows[0].hits)
    blocks = []
    for _ in range(REPLICATES // _BLOCK):
        draws = rng.integers(count, size=(_BLOCK, count))
        weights = np.array([np.bincount(draw, minlength=count) for draw in draws], float)
        blocks.append([_ratio(weights @ row.hits, weights @ row.cases) for row in rows])
    return np.concatenate(blocks, axis=1)


def score(
    counts: Mapping[str, Counts], variables: int, labels: Sequence[str] | None = None, seed: int = 0
) -> Scores:
    """Scores the rows named by `labels`, or all rows. D and N are over the defined rows."""
    return score_with_replicates(counts, variables, labels, seed)[0]


def score_with_replicates(
    counts: Mapping[str, Counts], variables: int, labels: Sequence[str] | None, seed: int
) -> tuple[Scores, Float[np.ndarray, " replicates"]]:
    """And D in each replicate. One seed resamples the same sentences for any model."""
    labels = sorted(counts) if labels is None else labels
    found = [label for label in labels if label in counts]
    replicates: Any = _bootstrap([counts[label] for label in found], seed) if found else []
    result: Scores = {
        "D": None,
        "D_interval": None,
        "N": None,
        "undefined": [],
        "influence": {label: [None] * variables for label in labels},
        "influence_interval": {label: [None] * variables for label in labels},
        "cases": {label: [0] * variables for label in labels},
        "gap": dict.fromkeys(labels),
        "gap_interval": dict.fromkeys(labels),
        "variable": dict.fromkeys(labels),
        "certainty": dict.fromkeys(labels),
    }
    gap_replicates = []
    for label, drawn in zip(found, replicates, strict=True):
        hits, cases = (array.sum(axis=0) for array in counts[label])
        row = _ratio(hits, cases)
        result["influence"][label] = [_number(cell) for cell in row]
        result["influence_interval"][label] = [_interval(column) for column in drawn.T]
        result["cases"][label] = cases.tolist()

        ranked = np.argsort(-row, kind="stable")[: (cases > 0).sum()]  # undefined cells sort last
        if len(ranked) and row[ranked[0]] > 0:  # a row of zeros points at no variable
            result["variable"][label] = int(ranked[0])
            others = np.nan_to_num(np.delete(drawn, ranked[0], axis=1)).max(axis=1, initial=0)
            result["certainty"][label] = float((drawn[:, ranked[0]] > others).mean())
        if len(ranked) > 1:
            # The two variables stay fixed. Ranking each replicate anew would make every gap
            # positive, and a tie could never show as an interval that reaches 0.
            first, second = ranked[:2]
            gap_replicates.append(drawn[:, first] - drawn[:, second])
            result["gap"][label] = float(row[first] - row[second])
            result["gap_interval"][label] = _interval(gap_replicates[-1])

    gaps = [gap for gap in result["gap"].values() if gap is not None]
    sums = np.sum(gap_replicates, axis=0)
    result |= {
        "D": sum(gaps) if gaps else None,
        "D_interval": _interval(sums) if gaps else None,
        "N": len(set(result["variable"].values()) - {None}) if found else None,
        "undefined": [label for label in labels if result["gap"][label] is None],
    }
    return result, sums


def rate(outcomes: Sequence[bool], seed: int = 0) -> tuple[float | None, Interval]:
    """The share of successes, and its interval."""
    if not outcomes:
        return None, None
    share = float(np.mean(outcomes))
    # Resampling yes-or-no outcomes is a binomial draw.
    drawn = np.random.default_rng(seed).binomial(len(outcomes), share, REPLICATES)
    return share, _interval(drawn / len(outcomes))
