"""Calls a compiled function on any number of rows, without compiling for each number."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar, cast

import jax
import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.models.precision import SMALL_BATCH
from advae_jax.runtime import refuse_forked_child
from advae_jax.settings import MAX_POSITIONS

T = TypeVar("T")

BATCH_SIZE = 256  # rows
_FEW = 64  # rows, which on a CPU go in small batches, so that an edit is quick
_MANY = 4000  # rows in a task, beside which the wait for a compiler doesn't matter
_AHEAD = 4  # calls that the device may have in its queue while the host fetches an earlier one
LENGTHS = np.array([16, 24, 32, 48, 64, 128, MAX_POSITIONS])  # that batches are padded to
_WORTH_A_SHAPE = 400  # rows; fewer wait for a longer shape, since each is compiled


def _padded(x: np.ndarray, start: int, size: int) -> np.ndarray:
    x = x[start : start + size]
    if len(x) == size:
        return x
    return np.concatenate([x, np.zeros((size - len(x), *x.shape[1:]), x.dtype)])


def rows_at_once(size: int, length: int, short: int) -> int:
    """A CPU is quickest while a batch fits its cache, so rows over a `short` length go in fewer."""
    is_fewer = length > short and jax.default_backend() == "cpu"
    return max(1, size * int(short) // length) if is_fewer else size


def _size(count: int, size: int) -> int:
    if count > _FEW:
        return size
    return min(size, SMALL_BATCH if jax.default_backend() == "cpu" else _FEW)


def _gathered(calls: Iterable[tuple[Any, int, T]], count: int) -> T:
    """Each call gives its rows, their number and its result. The first result is the widest."""
    refuse_forked_child()
    whole: Any = None

    def fetch(rows: Any, real: int, result: T) -> None:
        nonlocal whole
        parts = jax.tree.map(np.asarray, result)
        if whole is None:
            whole = jax.tree.map(lambda x: np.zeros((count, *x.shape[1:]), x.dtype), parts)
        for target, x in zip(jax.tree.leaves(whole), jax.tree.leaves(parts), strict=True):
            target[(rows, *map(slice, x.shape[1:]))] = x[:real]

    in_flight: deque[tuple[Any, int, T]] = deque()
    with jax.enable_x64(False):  # the models are float32, whatever their caller's JAX is set to
        for call in calls:
            in_flight.append(call)
            if len(in_flight) > _AHEAD:
                fetch(*in_flight.popleft())
    for call in in_flight:
        fetch(*call)
    return cast(T, whole)


def in_batches(
    function: Callable[..., T], *arguments: Any, size: int = BATCH_SIZE, among: int = 0
) -> T:
    """Arguments and results are trees of arrays with rows first. Results come back in NumPy.

    Rows that are `among` many more of one task don't count as few.
    """
    count = len(jax.tree.leaves(arguments)[0])
    size = size if among > _MANY else _size(count, size)

    def call(at: int) -> tuple[slice, int, T]:
        padded = jax.tree.map(lambda x: _padded(x, at, size), arguments)
        return slice(at, at + size), min(size, count - at), function(*padded)

    return _gathered(map(call, range(0, max(count, 1), size)), count)


def _shapes(lengths: np.ndarray, width: int) -> np.ndarray:
    """The length that each row is padded to."""
    padded = LENGTHS[np.searchsorted(LENGTHS, lengths)]
    padded = np.where(padded > 0.8 * width, width, padded)  # nearly the widest isn't worth a shape
    if len(lengths) < _WORTH_A_SHAPE:  # single sentences seldom meet a new shape then
        return np.full_like(padded, min(padded.max(initial=32), width))
    for length, longer in pairwise(np.unique(padded)):
        if (padded == length).sum() < _WORTH_A_SHAPE:
            padded[padded == length] = longer
    return padded


def by_length(function: Callable[..., T], batch: Batch, noise: np.ndarray | None, size: int) -> T:
    """`in_batches`, with most padding cut off. A result that runs along the sentence comes back as
    long as that of the longest batch.
    """
    count, padded = len(batch.ids), _shapes(batch.lengths(), batch.ids.shape[1])

    def calls() -> Iterator[tuple[np.ndarray, int, T]]:
        for length in np.unique(padded)[::-1].tolist() or [batch.ids.shape[1]]:
            own = np.flatnonzero(padded == length)
            each = _size(count, rows_at_once(size, length, LENGTHS[0]))
            for at in range(0, max(len(own), 1), each):
                rows = own[at : at + each]
                arguments = batch.take(rows, length), None if noise is None else noise[rows]
                yield (
                    rows,
                    len(rows),
                    function(*jax.tree.map(partial(_padded, start=0, size=each), arguments)),
                )

    return _gathered(calls(), count)
