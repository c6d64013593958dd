"""Compiles what is scored or decoded so that the device changes it only by rounding.

Left alone, a GPU multiplies float32 matrices in TF32 and a TPU in bfloat16. Training wants that
speed; a score doesn't.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import jax
import numpy as np

SMALL_BATCH = 4  # rows
# XLA's older code generator for CPUs, while it is there, is as good here and a quarter quicker.
_OPTIONS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}
_HASTY = _OPTIONS | {"xla_backend_optimization_level": 0}  # a fifth of the wait, a third the speed


def compiled_in_haste(function: Callable[..., Any]) -> Any:
    """For what runs once. Its first argument is the model."""
    options = _HASTY if jax.default_backend() == "cpu" else None
    return jax.jit(function, static_argnums=0, compiler_options=options)


def exactly_compiled(function: Callable[..., Any], static: tuple[int, ...] = (0,)) -> Any:
    """`jax.jit` with float32 products. The `static` arguments are by default the model, and the
    last has the rows. Whoever sends a small batch waits for the compiler, not for the program.
    """

    @wraps(function)
    def exact(*arguments: Any, **named: Any) -> Any:
        with jax.default_matmul_precision("float32"):
            return function(*arguments, **named)

    compiled = partial(jax.jit, exact, static_argnums=static)
    plain, thorough, hasty = (compiled(compiler_options=o) for o in (None, _OPTIONS, _HASTY))

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        rows = jax.tree.leaves(arguments[-2:])[-1]  # not in NumPy if this is inside another program
        if not isinstance(rows, np.ndarray) or jax.default_backend() != "cpu":
            return plain(*arguments, **named)
        return (hasty if len(rows) <= SMALL_BATCH else thorough)(*arguments, **named)

    return call
