"""MIG (Chen et al. 2018) and DCI (Eastwood and Williams 2018) of any codes, for any factors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.labels import labels_of
from advae_jax.errors import UserError
from advae_jax.metrics import Disentanglement, Separation

Codes = Float[np.ndarray, "sentences units"]
Matrix = Float[np.ndarray, "factors units"]
Classes = Int[np.ndarray, " sentences"]

BINS, TREES = 20, 20
FEWEST = 10  # sentences with a value; a rarer one is left out


def _information(codes: Codes, classes: Classes) -> Float[np.ndarray, " units"]:
    """Each unit's mutual information with the factor, over the factor's entropy."""
    from scipy.stats import entropy  # slow to import

    bins = ((codes - codes.min(0)) / np.ptp(codes, axis=0).clip(1e-9) * BINS).clip(0, BINS - 1)
    joint = np.zeros((codes.shape[1], BINS, classes.max() + 1))
    np.add.at(joint, (np.arange(codes.shape[1]), bins.astype(int), classes[:, None]), 1)
    own = entropy(np.bincount(classes))
    shared = (
        own + entropy(joint.sum(axis=2), axis=1) - entropy(joint.reshape(len(joint), -1), axis=1)
    )
    return shared.clip(0) / own


def _importance(codes: Codes, classes: Classes, seed: int) -> tuple[np.ndarray, float]:
    """Of each unit to a random forest, and the forest's balanced accuracy on a held-out fifth."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import train_test_split

    fitted, held, truth, held_truth = train_test_split(
        codes, classes, test_size=0.2, random_state=seed, stratify=classes
    )
    forest = RandomForestClassifier(
        TREES, max_features=None, min_samples_leaf=3, class_weight="balanced", random_state=seed
    ).fit(fitted, truth)
    accuracy = balanced_accuracy_score(held_truth, forest.predict(held))
    return forest.feature_importances_, float(accuracy)


def _concentration(rows: np.ndarray) -> float | None:
    """1 − each row's entropy, in the base of its length; the mean, weighted by the rows' sums."""
    from scipy.stats import entropy

    if rows.shape[1] < 2:
        return None
    used = rows[rows.any(axis=1)]
    return float(
        (1 - entropy(used, base=rows.shape[1], axis=1)) @ used.sum(axis=1) / (used.sum() or 1)
    )


def _separation(information: Matrix, importance: Matrix) -> Separation:
    best = np.sort(information, axis=1)
    return {
        "mig": float((best[:, -1] - best[:, -2]).mean()) if best.shape[1] > 1 else None,
        "disentanglement": _concentration(importance.T),
        "completeness": _concentration(importance),
    }


def disentanglement(
    codes: Float[np.ndarray, "sentences variables size"],
    factors: Mapping[str, Sequence[Any]],
    seed: int = 0,
) -> Disentanglement | None:
    """MIG and DCI, `by_dimension` as published and `by_variable`. A variable has its best
    dimension's information, and the sum of its dimensions' importances.

    A factor is a column of labels, with None, NaN or "" where a sentence has none. It needs two
    values with 10 sentences each. If no factor has them, the result is None.
    """
    codes = np.asarray(codes, float)
    if codes.ndim != 3 or any(len(column) != len(codes) for column in factors.values()):
        raise UserError("Give codes as (sentences, variables, dimensions), and a label for each.")
    found = {}
    for name, column in factors.items():
        labels = labels_of(column)
        common = [label for label, uses in Counter(labels).items() if label and uses >= FEWEST]
        class_of = {label: index for index, label in enumerate(common)}
        rows = [row for row, label in enumerate(labels) if label in class_of]
        if len(common) > 1:
            classes = np.array([class_of[labels[row]] for row in rows])
            units = codes[rows].reshape(len(rows), -1)
            if not np.isfinite(units).all():
                raise UserError("Some codes hold NaN or infinity. Leave those sentences out.")
            found[name] = _information(units, classes), *_importance(units, classes, seed)
    if not found:
        return None
    information, importance, accuracies = map(np.array, zip(*found.values(), strict=True))
    shape = (len(found), *codes.shape[1:])
    of_variables = importance.reshape(shape).sum(axis=2)
    return {
        "by_dimension": _separation(information, importance),
        "by_variable": _separation(information.reshape(shape).max(axis=2), of_variables),
        "informativeness": float(accuracies.mean()),
        "accuracy": dict(zip(found, accuracies.tolist(), strict=True)),
        "importance": dict(zip(found, of_variables.tolist(), strict=True)),
    }
