"""Linear probes: how well a label can be read from each variable."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from advae_jax.data.sentence import Sentence
from advae_jax.editing.results import Shown
from advae_jax.errors import UserError
from advae_jax.inference.network import Network
from advae_jax.tables import Table, number

FOLDS, REPLICATES, MOST_CLASSES = 5, 1000, 100
FEWEST = 5  # distinct sentences in a class
CONDITIONS = ("trained", "untrained", "shuffled")
Classes = Int[np.ndarray, " sentences"]


class Accuracy(NamedTuple):
    """A probe's accuracy on sentences that it wasn't fitted to, with its 95% interval."""

    value: float
    interval: tuple[float, float]


class Probe(NamedTuple):
    """One label, read from one variable."""

    label: str
    variable: str
    sentences: int
    trained: Accuracy
    untrained: Accuracy  # from the network at step 0, with the same cutter
    shuffled: Accuracy  # from the trained network, with the labels shuffled


@dataclass(frozen=True, repr=False)
class Probes(Shown):
    """It prints as a table."""

    rows: tuple[Probe, ...]
    balanced: bool  # whether each class counts the same
    notes: tuple[str, ...]

    def table(self) -> Table:
        rows = [
            [row.label, row.variable, str(row.sentences)]
            + [number(*getattr(row, condition)) for condition in CONDITIONS]
            for row in self.rows
        ]
        return Table(Probe._fields, rows, self.notes)

    def records(self) -> Iterator[Sequence[Any]]:
        """Headers, then a row for each label, variable and condition."""
        yield "label", "variable", "sentences", "condition", "accuracy", "low", "high"
        for row, condition in product(self.rows, CONDITIONS):
            value, interval = getattr(row, condition)
            yield *row[:3], condition, value, *interval


def _accuracy(hits: Bool[np.ndarray, " sentences"], strata: Classes, seed: int) -> Accuracy:
    """The mean over the strata. Resampling a stratum's hits is a binomial draw."""
    counts = np.bincount(strata)
    shares = np.bincount(strata, hits) / counts
    drawn = np.random.default_rng(seed).binomial(counts, shares, (REPLICATES, len(counts))) / counts
    low, high = np.percentile(drawn.mean(axis=1), [2.5, 97.5])
    return Accuracy(float(shares.mean()), (float(low), float(high)))


def cross_validated(
    features: Float[np.ndarray, "sentences size"],
    classes: Classes,
    groups: Classes,
    balanced: bool,
    seed: int,
) -> Accuracy:
    """A group is never split, so no copy of a sentence is seen before that is tested."""
    weights = "balanced" if balanced else None
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, class_weight=weights))
    folds = GroupKFold(FOLDS, shuffle=True, random_state=seed)
    guesses = cross_val_predict(probe, features, classes, groups=groups, cv=folds)
    return _accuracy(guesses == classes, classes * balanced, seed)


def _usable(name: str, column: Sequence[Any], groups: Classes) -> tuple[list[int], Classes]:
    """The rows whose label is there and is common enough, and their classes."""
    labels = ["" if cell is None or cell != cell else str(cell).strip() for cell in column]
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


def probe(
    network: Network,
    sentences: Sequence[Sentence],
    labels: Mapping[str, Sequence[Any]],
    names: Sequence[str],
    balanced: bool,
    seed: int,
) -> Probes:
    for name, column in labels.items():
        if len(column) != len(sentences):
            raise UserError(f"'{name}' has {len(column)} labels, for {len(sentences)} sentences.")
    ids: dict[str, int] = {}
    groups = np.array([ids.setdefault(sentence, len(ids)) for sentence in sentences])
    usable = {name: _usable(name, list(column), groups) for name, column in labels.items()}
    batch, found, notes = network.batch(sentences), [], []
    trained = network.meanings(batch)
    untrained = network.untrained(network.settings.seed).meanings(batch)
    for name, (rows, classes) in usable.items():
        if left_out := len(sentences) - len(rows):
            notes.append(f"{name}: {left_out:,} sentences have no label, or a rare one: left out.")
        shuffled = np.random.default_rng(seed).permutation(classes)
        for variable, title in enumerate(names):
            scores = (
                cross_validated(codes[rows, variable], truth, groups[rows], balanced, seed)
                for codes, truth in ((trained, classes), (untrained, classes), (trained, shuffled))
            )
            found.append(Probe(name, title, len(rows), *scores))
    return Probes(tuple(found), balanced, tuple(notes))
