"""What `Run.probe` returns: each label read from each variable, beside two controls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.editing.results import Shown
from advae_jax.errors import UserError
from advae_jax.inference.network import Network
from advae_jax.studies.probes import cross_validated, labelled_rows
from advae_jax.tables import Table, number

CONDITIONS = ("trained", "untrained", "shuffled")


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
    usable = {name: labelled_rows(name, list(column), groups) for name, column in labels.items()}
    batch, found, notes = network.batch(sentences), [], []
    trained = network.meanings(batch)
    untrained = network.untrained(network.settings.seed).meanings(batch)
    for name, (rows, classes) in usable.items():
        if left_out := len(sentences) - len(rows):
            notes.append(f"{name}: {left_out:,} sentences have no label, or a rare one: left out.")
        shuffled = np.random.default_rng(seed).permutation(classes)
        for variable, title in enumerate(names):
            scores = (
                Accuracy(
                    *cross_validated(codes[rows, variable], truth, groups[rows], balanced, seed)
                )
                for codes, truth in ((trained, classes), (untrained, classes), (trained, shuffled))
            )
            found.append(Probe(name, title, len(rows), *scores))
    return Probes(tuple(found), balanced, tuple(notes))
