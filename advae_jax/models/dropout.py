"""Dropout with a cheap mask.

On a CPU, drawing every mask from JAX's generator takes a sixth of a training step. Here the
generator gives two words for each mask, and an integer hash stretches them over its elements.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, UInt32


def _scramble(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """MurmurHash3's finaliser: each input bit flips each output bit about half of the time."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def keep_mask(key: PRNGKeyArray, rate: float, size: int) -> Bool[Array, " size"]:
    first, second = jax.random.key_data(key)[:2]
    bits = _scramble(_scramble(jnp.arange(size, dtype=jnp.uint32) + first) ^ second)
    return bits >= jnp.uint32(round(rate * 2**32))


class Dropout(nn.Module):
    rate: float

    def __call__(self, x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
        if not self.rate or not self.has_rng("dropout"):
            return x
        keep = keep_mask(self.make_rng("dropout"), self.rate, x.size).reshape(x.shape)
        return jnp.where(keep, x / (1 - self.rate), 0)
