"""Compiles what is scored or decoded so that the device changes it only by rounding.

Left alone, a GPU multiplies float32 matrices in TF32 and a TPU in bfloat16. Training wants that
speed; a score doesn't.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import jax


def exactly_compiled(function: Callable[..., Any], static: tuple[int, ...] = (0,)) -> Any:
    """`jax.jit` with float32 products. The `static` arguments are by default the model."""

    @wraps(function)
    def exact(*arguments: Any, **named: Any) -> Any:
        with jax.default_matmul_precision("float32"):
            return function(*arguments, **named)

    return jax.jit(exact, static_argnums=static)
