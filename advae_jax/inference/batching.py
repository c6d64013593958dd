"""Calls a compiled function on any number of rows, without compiling for each number."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

T = TypeVar("T")

BATCH_SIZE = 256
SMALL_BATCH = 16  # for a few sentences, so that an edit is quick


def _padded(x: np.ndarray, start: int, size: int) -> np.ndarray:
    x = x[start : start + size]
    return np.concatenate([x, np.zeros((size - len(x), *x.shape[1:]), x.dtype)])


@jax.enable_x64(False)  # the models are float32, whatever their caller's JAX is set to
def in_batches(function: Callable[..., T], *arguments: Any, size: int = BATCH_SIZE) -> T:
    """Arguments and results are trees of arrays with rows first. Results come back in NumPy."""
    count = len(jax.tree.leaves(arguments)[0])
    size = min(SMALL_BATCH, size) if count <= SMALL_BATCH else size

    def part(start: int) -> T:
        result = function(*jax.tree.map(lambda x: _padded(x, start, size), arguments))
        kept: T = jax.tree.map(lambda x: np.asarray(x)[: count - start], result)
        return kept

    parts = map(part, range(0, max(count, 1), size))
    joined: T = jax.tree.map(lambda *pieces: np.concatenate(pieces), *parts)
    return joined
