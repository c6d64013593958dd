"""Influence matrices as counts: the paper's equations 2 and 3, and their relatives.

Counts are kept for each sentence, so that a bootstrap can resample sentences.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from advae_jax.syntax.parses import Spans

Realisations = Mapping[str, str]  # label → its words
PerSentence = Int[np.ndarray, "sentences variables"]


class Counts(NamedTuple):
    """One row of a matrix. A cell is its hits over its cases, each summed over sentences."""

    hits: PerSentence
    cases: PerSentence


def encoder_counts(
    peaks: Int[np.ndarray, "sentences variables"], spans: Sequence[Spans]
) -> dict[str, Counts]:
    """Equation 3: of the sentences with a role, those where a variable's peak is in its span."""
    counts: dict[str, Counts] = defaultdict(
        lambda: Counts(np.zeros(peaks.shape, np.int8), np.zeros(peaks.shape, np.int8))
    )
    for row, (positions, sentence) in enumerate(zip(peaks.tolist(), spans, strict=True)):
        for label, span in sentence.items():
            counts[label].hits[row] = [position in span for position in positions]
            counts[label].cases[row] = 1
    return dict(counts)


class PairCounts:
    """What happens to each label between a sample and its versions with one variable redrawn."""

    def __init__(self, samples: int, variables: int) -> None:
        def zeros() -> PerSentence:
            return np.zeros((samples, variables), np.int16)

        self._pairs = zeros()
        self._in_both: dict[str, PerSentence] = defaultdict(zeros)
        self._in_one: dict[str, PerSentence] = defaultdict(zeros)
        self._changed: dict[str, PerSentence] = defaultdict(zeros)

    def add(self, sample: int, variable: int, before: Realisations, after: Realisations) -> None:
        self._pairs[sample, variable] += 1
        for label in before.keys() ^ after.keys():
            self._in_one[label][sample, variable] += 1
        for label in before.keys() & after.keys():
            self._in_both[label][sample, variable] += 1
            if before[label] != after[label]:
                self._changed[label][sample, variable] += 1

    def _rows(self, row: Callable[[str], Counts]) -> dict[str, Counts]:
        """A label that no sentence has gets no row: it is undefined, not 0."""
        return {label: row(label) for label in sorted(self._in_both.keys() | self._in_one.keys())}

    def changes(self) -> dict[str, Counts]:
        """Equation 2: its words differ, of the pairs that have it in both sentences or neither."""
        return self._rows(lambda k: Counts(self._changed[k], self._pairs - self._in_one[k]))

    def appearances(self) -> dict[str, Counts]:
        """Appendix C: it is in exactly one of the two sentences, of all pairs."""
        return self._rows(lambda label: Counts(self._in_one[label], self._pairs))
