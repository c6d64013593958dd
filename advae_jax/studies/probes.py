"""Linear probes: how well a label can be read from some features."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from advae_jax.data.labels import labels_of
from advae_jax.errors import UserError

FOLDS, REPLICATES, MOST_CLASSES = 5, 1000, 100
FEWEST = 5  # distinct sentences in a class
Classes = Int[np.ndarray, " sentences"]
Estimate = tuple[float, tuple[float, float]]  # a share, and its 95% interval


def _accuracy(hits: Bool[np.ndarray, " sentences"], strata: Classes, seed: int) -> Estimate:
    """The mean over the strata. Resampling a stratum's hits is a binomial draw."""
    counts = np.bincount(strata)
    shares = np.bincount(strata, hits) / counts
    drawn = np.random.default_rng(seed).binomial(counts, shares, (REPLICATES, len(counts))) / counts
    low, high = np.percentile(drawn.mean(axis=1), [2.5, 97.5])
    return float(shares.mean()), (float(low), float(high))


def folds_of(classes: Classes, groups: Classes, seed: int) -> Classes:
    """Each row's fold. The groups are dealt out like cards, a class after another, so that every
    fold has its share of each class. A group with several classes counts for its rarest.

    scikit-learn's `StratifiedGroupKFold` would loop over the groups in Python, for every probe.
    """
    _, groups = np.unique(groups, return_inverse=True)
    sizes = np.bincount(np.unique([classes, groups], axis=1)[0])
    rarity = np.argsort(np.argsort(sizes, kind="stable"))
    rarest = np.full(groups.max() + 1, len(sizes))
    np.minimum.at(rarest, groups, rarity[classes])
    order = np.lexsort([np.random.default_rng(seed).permutation(len(rarest)), rarest])
    return np.asarray(np.argsort(order)[groups] % FOLDS)


def cross_validated(
    features: Float[np.ndarray, "sentences size"],
    classes: Classes,
    groups: Classes,
    balanced: bool,
    seed: int,
) -> Estimate:
    """A group is never split, so no copy of a sentence is seen before that is tested."""
    weights = "balanced" if balanced else None
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, class_weight=weights))
    folds = PredefinedSplit(folds_of(classes, groups, seed))
    guesses = cross_val_predict(probe, features, classes, cv=folds)
    return _accuracy(guesses == classes, classes * balanced, seed)


def labelled_rows(name: str, column: Sequence[Any], groups: Classes) -> tuple[list[int], Classes]:
    """The rows whose label is there and is common enough, and their classes."""
    labels = labels_of(column)
    uses = Counter(label for label, _ in set(zip(labels, groups, strict=True)) if label)
    common = sorted(label for label, count in uses.items() if count >= FEWEST)
    if not 2 <= len(common) <= MOST_CLASSES:
        raise UserError(
            f"A probe needs 2 to {MOST_CLASSES} values with {FEWEST} or more distinct sentences "
            f"each, and '{name}' has {len(common)}. Label more sentences, or merge some values."
        )
    class_of = {label: index for index, label in enumerate(common)}
    rows = [row for row, label in enumerate(labels) if label in class_of]
    return rows, np.array([class_of[labels[row]] for row in rows])
