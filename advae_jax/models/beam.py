"""Beam search: the likeliest sentence among a few that are written side by side."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from advae_jax.data.vocabulary import END, START
from advae_jax.models.gaussian import Latents
from advae_jax.models.generation import banned_words
from advae_jax.models.interface import Cache, Ids, Params, SentenceVAE


class _Search(NamedTuple):
    """A sentence's beams are in consecutive rows, the likeliest first."""

    position: Int[Array, ""]
    ids: Ids
    log_p: Float[Array, "sentences beams"]
    cache: Cache


def beam_search(
    model: SentenceVAE,
    params: Params,
    z: Latents,
    max_length: int,
    beams: int,
    ban_unknown: Array | bool = False,
) -> Ids:
    """As `generation.write`. There is no reward for length: z says how long the sentence is."""
    count, size, length = len(z), model.vocabulary_size, max_length + model.breaks
    banned, only_the_end = banned_words(model, ban_unknown), jnp.log(jnp.arange(size) == END)

    def unfinished(state: _Search) -> Array:
        return (state.position < length - 1) & (state.ids[::beams, state.position] != END).any()

    def extend(state: _Search) -> _Search:
        last = state.ids[:, state.position, None]
        logits, cache = model.apply(
            {"params": params}, state.cache, last, state.position, method="advance"
        )
        following = jnp.where(banned, -jnp.inf, jax.nn.log_softmax(logits[:, 0]))
        totals = state.log_p.reshape(-1, 1) + jnp.where(last == END, only_the_end, following)
        log_p, best = jax.lax.top_k(totals.reshape(count, -1), beams)
        parents = (beams * jnp.arange(count)[:, None] + best // size).ravel()
        ids = state.ids[parents].at[:, state.position + 1].set((best % size).ravel())
        return _Search(state.position + 1, ids, log_p, jax.tree.map(lambda x: x[parents], cache))

    ids = jnp.full((count * beams, length), END, jnp.int32).at[:, 0].set(START)
    log_p = jnp.full((count, beams), -jnp.inf, jnp.float32).at[:, 0].set(0)
    cache = model.bind({"params": params}).start(jnp.repeat(z, beams, axis=0), length - 1)
    found = jax.lax.while_loop(unfinished, extend, _Search(jnp.int32(0), ids, log_p, cache))
    return found.ids[::beams, 1:]
