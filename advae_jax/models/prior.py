"""A learned prior: each variable is one of the training text's phrases, drawn given the others.

    p(phrase | others) ∝ its share ^ COMMONNESS × exp(SHARPNESS × query(others) · key(phrase))

The product of query and key is trained to be the phrase's pointwise mutual information with the
others. A phrase is held as its code: the posterior mean of its variable.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Params
from advae_jax.models.trigrams import Trigrams

Vectors = Float[Array, "rows variables match"]

HIDDEN, KEY_HIDDEN, MATCH = 256, 128, 48
# Both are above 1, which trades some variety for sentences that read better.
COMMONNESS, SHARPNESS = 1.3, 2.2
SAME = 0.01  # the squared distance under which two codes are of one phrase
_BANNED = -1e4  # finite, so that something is drawn even if all is banned


class Towers(nn.Module):
    count: int  # of variables

    def setup(self) -> None:
        self.query = nn.Sequential(
            [nn.Dense(HIDDEN), nn.relu, nn.Dense(HIDDEN), nn.relu, nn.Dense(self.count * MATCH)]
        )
        each = nn.vmap(
            nn.Dense,
            in_axes=1,
            out_axes=1,
            variable_axes={"params": 0},
            split_rngs={"params": True},
        )
        self.key = nn.Sequential([each(KEY_HIDDEN), nn.relu, each(MATCH)])

    def queries(self, z: Latents, given: Bool[Array, "rows variables"]) -> Vectors:
        shown = jnp.concatenate([z, jnp.ones_like(z[..., :1])], axis=-1) * given[..., None]
        return self.query(shown.reshape(len(z), -1)).reshape(len(z), -1, MATCH) / MATCH**0.5

    def keys(self, z: Latents) -> Vectors:
        return self.key(z)

    def __call__(self, z: Latents, given: Bool[Array, "rows variables"]) -> tuple[Vectors, Vectors]:
        return self.queries(z, given), self.keys(z)


class LearnedPrior(NamedTuple):
    codes: Float[Array, "phrases variables size"]  # a column of phrases for each variable
    shares: Float[Array, "phrases variables"]  # 0 where a column has run out
    absent: Bool[Array, "phrases variables"]  # the phrase has no word
    towers: Params
    trigrams: Trigrams  # to choose among several draws for an edit


def redraw(
    prior: LearnedPrior,
    z: Latents,
    noise: Latents,
    chosen: Bool[Array, " variables"],
    differ: Array | bool,
    fill: Array | bool,
    sharpness: Array | float = SHARPNESS,
) -> Latents:
    """`z` with the chosen variables drawn in turn, each given the rest and those drawn before it.

    With `differ`, a phrase that is there gives way to another. One that is absent may stay so,
    unless `fill`. The noise is standard normal, as for any other prior.
    """
    towers, places = Towers(z.shape[1]).bind({"params": prior.towers}), jnp.arange(z.shape[1])
    size = prior.towers["key"]["layers_0"]["kernel"].shape[1]  # of a meaning: they see no spelling
    keys, uniform = towers.keys(prior.codes[..., :size]), jax.scipy.special.ndtr(noise[..., 0])

    def draw(variable: Array, z: Latents) -> Latents:
        given = jnp.broadcast_to(~chosen | (places < variable), z.shape[:2])
        query = Towers(z.shape[1]).apply(
            {"params": prior.towers}, z[..., :size], given, method="queries"
        )
        codes, absent, old = prior.codes[:, variable], prior.absent[:, variable], z[:, variable]
        ours, theirs = old[:, :size], codes[:, :size]
        same = (ours**2).sum(1, keepdims=True) - 2 * ours @ theirs.T + (theirs**2).sum(1) < SAME
        must_differ = differ & (fill | ~(same & absent).any(axis=1, keepdims=True))
        scores = sharpness * jnp.asarray(query)[:, variable] @ keys[:, variable].T
        scores += COMMONNESS * jnp.log(prior.shares[:, variable]) + _BANNED * (
            must_differ & (same | absent)
        )
        up_to = jax.nn.softmax(scores).cumsum(axis=1)
        drawn = (up_to < uniform[:, variable, None] * up_to[:, -1:]).sum(axis=1)
        return z.at[:, variable].set(jnp.where(chosen[variable], codes[drawn], old))

    drawn: Latents = jax.lax.fori_loop(0, z.shape[1], draw, z)
    return drawn
