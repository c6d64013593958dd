"""Sentences in batches. Those that a step trains on follow from the seed and the step alone."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.vocabulary import PAD

HostIds = Int[np.ndarray, "rows length"]
Group = tuple[list[int], Int[np.ndarray, "length sentences"]]  # rows, and their entries


class Batch(NamedTuple):
    """Sentences as a model takes them, in NumPy or on a device."""

    ids: Int[Any, "*rows length"]  # the words, the end marker, then padding
    # Each word's variable. The end marker and padding have the number after the last variable's.
    slots: Int[Any, "*rows length"]
    features: Float[Any, "*rows features"] | None = None  # from `model.backbone`, if there is one

    def take(self, rows: Any, length: int | None = None) -> "Batch":
        ids, slots = (x[rows, :length].astype(np.int32, copy=False) for x in (self.ids, self.slots))
        return Batch(ids, slots, None if self.features is None else self.features[rows].astype("f"))

    def lengths(self) -> Int[np.ndarray, " rows"]:
        """With the end marker."""
        return np.asarray((self.ids != PAD).sum(axis=-1))


def grouped(rows: Sequence[Sequence[int]], tokens_at_once: int = 8192) -> list[Group]:
    """Sentences of one length go together, so that none needs padding."""
    by_length = defaultdict(list)
    for index, row in enumerate(rows):
        if row:
            by_length[len(row)].append(index)
    groups = []
    for length, indices in by_length.items():
        size = math.ceil(tokens_at_once / length)
        for start in range(0, len(indices), size):
            chosen = indices[start : start + size]
            groups.append((chosen, np.array([rows[index] for index in chosen]).T))
    return groups


def bucket_lengths(lengths: Int[np.ndarray, " sentences"], count: int) -> list[int]:
    """At most `count` padded lengths, chosen so that the least padding is left."""
    sentences_up_to = np.cumsum(np.bincount(lengths))

    def positions(bounds: list[int]) -> int:
        return sum(
            high * (sentences_up_to[high] - sentences_up_to[low])
            for low, high in itertools.pairwise([0, *bounds])
        )

    # best[n]: the cheapest bounds that end at length n; each round allows one bound more.
    candidates = np.unique(lengths).tolist()
    best = {length: [length] for length in candidates}
    for _ in range(count - 1):
        best = {
            high: min(
                [best[high], *([*best[low], high] for low in candidates if low < high)],
                key=positions,
            )
            for high in candidates
        }
    return best[candidates[-1]]


class Batches:
    """Shuffled batches of sentences of like length, each padded to one of the `bounds`."""

    def __init__(self, sentences: Batch, batch_size: int, bounds: list[int], seed: int) -> None:
        self._padded_lengths = np.array(bounds)[np.searchsorted(bounds, sentences.lengths())]
        self._sentences, self._batch_size, self._seed = sentences, batch_size, seed
        self.steps_per_epoch = len(sentences.ids) // batch_size
        self._epoch, self._rows = 0, self._plan(0)

    def _plan(self, epoch: int) -> Int[np.ndarray, "steps batch"]:
        rng = np.random.default_rng([self._seed, epoch])
        rows = rng.permutation(len(self._padded_lengths))[: self.steps_per_epoch * self._batch_size]
        rows = rows[np.argsort(self._padded_lengths[rows], kind="stable")]
        return rng.permutation(rows.reshape(self.steps_per_epoch, self._batch_size))

    def _rows_at(self, step: int) -> Int[np.ndarray, " batch"]:
        epoch, index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._rows = epoch, self._plan(epoch)
        return self._rows[index]

    def _rows_in_calls(self, steps_per_call: int) -> Iterator[Int[np.ndarray, " batch"]]:
        """Each batch waits until a call's worth of its length have come, and they go together."""
        waiting: dict[int, list[np.ndarray]] = defaultdict(list)
        for rows in map(self._rows_at, itertools.count()):
            length = self._padded_lengths[rows].max()
            waiting[length].append(rows.copy())  # a view would keep its whole epoch in memory
            if len(waiting[length]) == steps_per_call:
                yield from waiting.pop(length)

    def rows_from(self, step: int, steps_per_call: int) -> Iterator[Int[np.ndarray, " batch"]]:
        """The sentences of each step from `step` on. The steps from one multiple of
        `steps_per_call` to the next have one padded length, since a call has one shape.
        """
        if steps_per_call == 1:  # nothing waits, so the earlier steps needn't be gone through
            return map(self._rows_at, itertools.count(step))
        return itertools.islice(self._rows_in_calls(steps_per_call), step, None)

    def padded(self, rows: Sequence[Int[np.ndarray, " batch"]]) -> Batch:
        """The batches of some steps, padded to one length."""
        stacked = np.stack(rows)
        return self._sentences.take(stacked, self._padded_lengths[stacked].max())

    def take(self, step: int, count: int) -> Batch:
        """The batches of `count` steps, `step` steps into a run with one step a call."""
        return self.padded([self._rows_at(step + offset) for offset in range(count)])
