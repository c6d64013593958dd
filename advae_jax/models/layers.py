"""Transformer parts, post-norm as in Vaswani et al., that every attention model here shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.models.dropout import Dropout

States = Float[Array, "batch length width"]
Mask = Bool[Array, "#batch #queries keys"]
Weights = Float[Array, "batch heads queries keys"]


@dataclass(frozen=True)
class Sizes:
    """What the layers of one stack have in common."""

    width: int
    heads: int
    hidden: int
    dropout: float
    inner_dropout: float
    dtype: Any


class KeysValues(NamedTuple):
    keys: Float[Array, "batch heads length head_width"]
    values: Float[Array, "batch heads length head_width"]


def on_flat_rows(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
    """A dense layer's product, with all of x's leading axes as one. A CPU is quicker at that."""
    return (x.reshape(-1, x.shape[-1]) @ kernel).reshape(*x.shape[:-1], -1)


def dense(features: int, dtype: Any, name: str | None = None) -> nn.Dense:
    """A dense layer whose kernel starts uniform in ±1/√fan-in."""
    init = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")
    return nn.Dense(features, dtype=dtype, kernel_init=init, dot_general=on_flat_rows, name=name)


def layer_norm(dtype: Any) -> nn.LayerNorm:
    return nn.LayerNorm(epsilon=1e-5, dtype=dtype)


def over_keys(scores: Weights, mask: Mask | None) -> Weights:
    """The usual attention: each query shares a weight of 1 among the keys that it may see."""
    return jax.nn.softmax(scores if mask is None else jnp.where(mask[:, None], scores, -1e9))


Weigh = Callable[[Weights, Mask | None], Weights]  # from scores to weights, as `over_keys`


class Attention(nn.Module):
    """Multi-head attention in two halves, so that keys and values can be cached."""

    sizes: Sizes
    weigh: Weigh = over_keys

    def setup(self) -> None:
        self.query, self.key, self.value, self.out = (
            dense(self.sizes.width, self.sizes.dtype) for _ in range(4)
        )
        self.dropout = Dropout(self.sizes.inner_dropout)

    def _split_heads(self, x: States) -> Float[Array, "batch heads length head_width"]:
        return x.reshape(*x.shape[:2], self.sizes.heads, -1).swapaxes(1, 2)

    def remember(self, keys: States, values: States) -> KeysValues:
        return KeysValues(self._split_heads(self.key(keys)), self._split_heads(self.value(values)))

    def __call__(self, x: States, memory: KeysValues, mask: Mask | None) -> tuple[States, Weights]:
        queries = self._split_heads(self.query(x))
        scores = queries @ memory.keys.mT / math.sqrt(queries.shape[-1])
        weights = self.weigh(scores.astype(jnp.float32), mask)
        kept = self.dropout(weights).astype(self.sizes.dtype)
        mixed = kept @ memory.values
        return self.out(mixed.swapaxes(1, 2).reshape(*x.shape[:2], -1)), weights


class Layer(nn.Module):
    """The three sub-layers, each LayerNorm(x + f(x)). A stack calls those that it wants.

    Flax gives weights only to the ones that are called.
    """

    sizes: Sizes
    weigh: Weigh = over_keys  # of the cross-attention

    def setup(self) -> None:
        sizes = self.sizes
        self.self_attention, self.self_attention_norm = Attention(sizes), layer_norm(sizes.dtype)
        self.cross_attention = Attention(sizes, self.weigh)
        self.cross_attention_norm = layer_norm(sizes.dtype)
        self.mlp_in = dense(sizes.hidden, sizes.dtype)
        self.mlp_out, self.mlp_norm = dense(sizes.width, sizes.dtype), layer_norm(sizes.dtype)
        self.dropout, self.inner_dropout = Dropout(sizes.dropout), Dropout(sizes.inner_dropout)

    def attend_to_self(
        self,
        x: States,
        mask: Mask | None = None,
        memory: KeysValues | None = None,
        queries: States | None = None,
    ) -> States:
        """Self-attention; `memory` and `queries` stand in for those made from `x`."""
        memory = self.self_attention.remember(x, x) if memory is None else memory
        update, _ = self.self_attention(x if queries is None else queries, memory, mask)
        return self.self_attention_norm(x + self.dropout(update))

    def attend_to(
        self, x: States, memory: KeysValues, mask: Mask | None = None
    ) -> tuple[States, Weights]:
        update, weights = self.cross_attention(x, memory, mask)
        return self.cross_attention_norm(x + self.dropout(update)), weights

    def mlp(self, x: States) -> States:
        hidden = self.inner_dropout(nn.gelu(self.mlp_in(x), approximate=False))
        return self.mlp_norm(x + self.dropout(self.mlp_out(hidden)))
