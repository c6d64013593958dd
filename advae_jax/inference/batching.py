"""Calls a compiled function on any number of rows, without compiling for each number."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.models.precision import SMALL_BATCH
from advae_jax.settings import MAX_POSITIONS

T = TypeVar("T")

BATCH_SIZE = 256
_FEW = 64  # rows, which go in small batches so that an edit is quick
LENGTHS = np.array([16, 32, 64, 128, MAX_POSITIONS])  # that batches are padded to
_MANY = 900
_AT_ONCE = 4096  # rows whose noise is copied


def _padded(x: np.ndarray, start: int, size: int) -> np.ndarray:
    x = x[start : start + size]
    return np.concatenate([x, np.zeros((size - len(x), *x.shape[1:]), x.dtype)])


@jax.enable_x64(False)  # the models are float32, whatever their caller's JAX is set to
def in_batches(function: Callable[..., T], *arguments: Any, size: int = BATCH_SIZE) -> T:
    """Arguments and results are trees of arrays with rows first. Results come back in NumPy."""
    count = len(jax.tree.leaves(arguments)[0])
    size = min(SMALL_BATCH, size) if count <= _FEW else size

    def part(start: int) -> T:
        result = function(*jax.tree.map(lambda x: _padded(x, start, size), arguments))
        kept: T = jax.tree.map(lambda x: np.asarray(x)[: count - start], result)
        return kept

    parts = map(part, range(0, max(count, 1), size))
    joined: T = jax.tree.map(lambda *pieces: np.concatenate(pieces), *parts)
    return joined


def by_length(function: Callable[..., T], batch: Batch, noise: np.ndarray, size: int) -> T:
    """`in_batches`, with most padding cut off. The results' shapes mustn't depend on how much."""
    width = batch.ids.shape[1]
    lengths = np.minimum(LENGTHS[np.searchsorted(LENGTHS, batch.lengths())], width)
    if len(lengths) < _MANY:  # too few to pay for compiling several lengths
        lengths[:] = min(lengths.max(initial=LENGTHS[1]), width)
    run = partial(in_batches, function, size=size)
    groups = {length: np.flatnonzero(lengths == length) for length in np.unique(lengths)}
    if len(groups) < 2:
        return run(batch.take(slice(None), max(groups, default=width)), noise)
    parts = (
        run(batch.take(rows[at : at + _AT_ONCE], length), noise[rows[at : at + _AT_ONCE]])
        for length, rows in groups.items()
        for at in range(0, len(rows), _AT_ONCE)
    )
    order = np.argsort(np.concatenate(list(groups.values())))
    joined: T = jax.tree.map(lambda *pieces: np.concatenate(pieces)[order], *parts)
    return joined
