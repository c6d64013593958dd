"""From noise to latent variables, and from latent variables to sentences."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from advae_jax.data.vocabulary import END, PAD, START, UNKNOWN
from advae_jax.models.framed_advae import within_slot
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Ids, Params, SentenceVAE
from advae_jax.models.softmax import best

NextLogits = Float[Array, "batch vocabulary"]
NextToken = Int[Array, " batch"]
Rule = Callable[[NextLogits, Array], NextToken]  # (logits, position) → token

# Each smaller batch is compiled too, which pays only where sentences differ much in length.
_SHRINK, _FEWEST_ROWS, _LONG = 4, 16, 32


def redraw(
    model: SentenceVAE,
    params: Params,
    z: Latents,
    noise: Latents,
    chosen: Bool[Array, " variables"],
) -> Latents:
    """`z` with the chosen variables drawn from their priors, from the top level down."""
    level_of = jnp.arange(z.shape[1]) // model.settings.num_variables
    for level in range(model.settings.levels):
        prior = model.bind({"params": params}).prior(z)
        z = jnp.where((chosen & (level_of == level))[:, None], prior.sample(noise), z)
    return z


def greedy(logits: NextLogits, position: Array) -> NextToken:
    return best(logits)


def nucleus(row_keys: PRNGKeyArray, temperature: Array, top_p: Array) -> Rule:
    """Samples among the likeliest words whose probabilities first add up to `top_p`."""

    def rule(logits: NextLogits, position: Array) -> NextToken:
        logits = (logits - logits.max(axis=1, keepdims=True)) / temperature
        ranked = -jnp.sort(-logits)
        probabilities = jax.nn.softmax(ranked)
        inside = jnp.cumsum(probabilities, axis=1) - probabilities < top_p
        lowest = ranked.min(axis=1, where=inside, initial=0, keepdims=True)
        keys = jax.vmap(jax.random.fold_in, (0, None))(row_keys, position)
        return jax.vmap(jax.random.categorical)(keys, jnp.where(logits >= lowest, logits, -jnp.inf))

    return rule


def banned_words(model: SentenceVAE, ban_unknown: Array | bool) -> Bool[Array, " vocabulary"]:
    words = jnp.arange(model.vocabulary_size)
    markers = (words == PAD) | ((words == START) & (not model.breaks))
    return markers | ((words == UNKNOWN) & ban_unknown)


class _Decoding(NamedTuple):
    position: Int[Array, ""]
    ids: Ids  # the opener, then what has been written
    done: Bool[Array, " batch"]
    cache: Cache


def write(
    model: SentenceVAE,
    params: Params,
    z: Latents,
    max_length: int,
    rule: Rule = greedy,
    ban_unknown: Array | bool = False,
    opener: NextToken | None = None,
) -> Ids:
    """The decoder's targets for each z, breaks included. End markers fill the rest of its row.

    With `opener`, a model that has a frame writes only the slot which that token opens.
    """
    bound, length = model.bind({"params": params}), max_length + model.breaks
    banned = banned_words(model, ban_unknown)

    def write_one(state: _Decoding) -> _Decoding:
        last = state.ids[:, state.position]
        apply = partial(model.apply, {"params": params}, state.cache, last[:, None], state.position)
        if rule is greedy:  # which may not need every word's logit
            token, cache = apply(banned, ~state.done, method="advance_greedily")
        else:
            logits, cache = apply(method="advance")
            token = rule(jnp.where(banned, -jnp.inf, logits[:, 0]), state.position)
        if opener is not None:
            token = within_slot(state.ids[:, 0], last, token)
        token = jnp.where(state.done, END, token).astype(jnp.int32)
        ids = state.ids.at[:, state.position + 1].set(token)
        return _Decoding(state.position + 1, ids, token == END, cache)

    def finish(state: _Decoding) -> Ids:
        """Once few rows are left, they go on alone. A rule that samples has a key for every row."""
        rows = len(state.ids)
        few = rows // _SHRINK if rule is greedy and length > _LONG and rows > _FEWEST_ROWS else 0
        state = jax.lax.while_loop(
            lambda now: (now.position < length - 1) & ((~now.done).sum() > few), write_one, state
        )
        if not few:
            return state.ids
        left = state.done.argsort()[:few]
        rest = jax.tree.map(lambda x: x[left] if x.ndim else x, state)
        return state.ids.at[left].set(finish(rest))

    ids = jnp.full((len(z), length), END, jnp.int32)
    ids = ids.at[:, 0].set(START if opener is None else opener)
    only_fills_the_batch = ids[:, 0] == UNKNOWN
    start = _Decoding(jnp.int32(0), ids, only_fills_the_batch, bound.start(z, length - 1))
    return finish(start)[:, 1:]
