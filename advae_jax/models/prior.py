"""A learned prior: each variable is one of the training text's phrases, drawn given the others.

    p(phrase | others) ∝ its frequency ^ commonness × exp(sharpness × query(others) · key(phrase))

The product of query and key is trained to be the phrase's pointwise mutual information with the
others. A phrase is held as its code: the posterior mean of its variable.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Params

Vectors = Float[Array, "rows variables match"]

HIDDEN, KEY_HIDDEN, MATCH = 256, 128, 48
SAME = 0.01  # the squared distance under which two codes are of one phrase
FAVOURITES = 6  # a resample's likeliest phrases are made equally likely, so that seeds differ
_BANNED = -1e4  # finite, so that something is drawn even if all is banned


class Weights(NamedTuple):
    commonness: float
    sharpness: float
    for_sample: bool  # a sample goes by the shares; a resample by frequency, and has favourites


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
    frequencies: Float[Array, "phrases variables"]  # 0 where a column has run out
    # The phrases that are common are short. These scale their frequencies so that each length has
    # its share of the text, or samples would be short too.
    shares: Float[Array, "phrases variables"]
    absent: Bool[Array, "phrases variables"]  # the phrase has no word
    towers: Params


class Table(NamedTuple):
    """What drawing takes of a prior. The codes' spelling stays on the host."""

    meanings: Float[Array, "phrases variables size"]
    keys: Float[Array, "phrases variables match"]
    frequencies: Float[Array, "phrases variables"]
    shares: Float[Array, "phrases variables"]
    absent: Bool[Array, "phrases variables"]
    towers: Params


def table_of(prior: LearnedPrior) -> Table:
    """Of a prior whose codes are cut to their meanings."""
    meanings = prior.codes
    keys = Towers(meanings.shape[1]).apply({"params": prior.towers}, meanings, method="keys")
    return Table(
        meanings, jnp.asarray(keys), prior.frequencies, prior.shares, prior.absent, prior.towers
    )


def draw(
    table: Table,
    chosen: Bool[Array, " variables"],
    weights: Weights,
    differ: Array | bool,
    fill: Array | bool,
    meanings: Latents,
    uniform: Float[Array, "rows variables"],
    rejected: Int[Array, "rows tries variables"],
) -> Int[Array, "rows variables"]:
    """A phrase for each chosen variable in turn, given the rest and those drawn before it.

    With `differ`, a phrase that is there gives way to another. One that is absent may stay so,
    unless `fill`. The `rejected` phrases, by their numbers or -1 for none, aren't drawn again.
    """
    towers, places = Towers(meanings.shape[1]), jnp.arange(meanings.shape[1])

    def draw_one(variable: Array, state: tuple[Latents, Array]) -> tuple[Latents, Array]:
        z, phrases = state
        given = jnp.broadcast_to(~chosen | (places < variable), z.shape[:2])
        query = jnp.asarray(towers.apply({"params": table.towers}, z, given, method="queries"))
        ours, theirs, absent = (
            z[:, variable],
            table.meanings[:, variable],
            table.absent[:, variable],
        )
        same = (ours**2).sum(1, keepdims=True) - 2 * ours @ theirs.T + (theirs**2).sum(1) < SAME
        must_differ = differ & (fill | ~(same & absent).any(axis=1, keepdims=True))
        scores = weights.sharpness * query[:, variable] @ table.keys[:, variable].T
        usual = jnp.where(weights.for_sample, table.shares, table.frequencies)[:, variable]
        scores += weights.commonness * jnp.log(usual)
        was_tried = (rejected[:, :, variable, None] == jnp.arange(len(theirs))).any(axis=1)
        is_banned = was_tried | (must_differ & (same | absent))
        scores += _BANNED * is_banned
        last = jax.lax.top_k(scores, min(FAVOURITES, len(theirs)))[0][:, -1:]
        scores = jnp.where(weights.for_sample | (last < _BANNED / 2), scores, scores.clip(max=last))
        up_to = jax.nn.softmax(scores).cumsum(axis=1)
        drawn = (up_to < uniform[:, variable, None] * up_to[:, -1:]).sum(axis=1)
        return z.at[:, variable].set(theirs[drawn]), phrases.at[:, variable].set(drawn)

    def if_chosen(variable: Array, state: tuple[Latents, Array]) -> tuple[Latents, Array]:
        return jax.lax.cond(chosen[variable], draw_one, lambda _, same: same, variable, state)

    start = meanings, jnp.zeros(uniform.shape, jnp.int32)
    return jnp.asarray(jax.lax.fori_loop(0, len(places), if_chosen, start)[1])
