"""Matrix products, written so that their gradients are quick on a CPU. The values are the usual.

XLA's quick routine sums over the last axis of its left operand. A gradient sums over rows, and
left to itself goes through a copy and a routine that is up to four times slower.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Left = Float[Array, "*batch rows inner"]
Right = Float[Array, "*batch inner columns"]
Product = Float[Array, "*batch rows columns"]


def kept(x: Array) -> Array:
    """On a CPU, stops XLA from folding a transposition back into the product."""
    return jax.lax.optimization_barrier(x) if jax.default_backend() == "cpu" else x


@jax.custom_jvp
def product(left: Left, right: Right) -> Product:
    return left @ right


@product.defjvp
def _tangent(at: tuple[Left, Right], steps: tuple[Left, Right]) -> tuple[Product, Product]:
    (left, right), (left_step, right_step) = at, steps
    transposed = jnp.einsum("...ci,...ri->...cr", kept(right_step.mT), left)
    return left @ right, left_step @ right + kept(transposed).mT


def on_flat_rows(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
    """A dense layer's `dot_general`, with all of x's leading axes as one."""
    return product(x.reshape(-1, x.shape[-1]), kernel).reshape(*x.shape[:-1], -1)
