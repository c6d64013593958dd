"""From noise to latent variables, and from latent variables to sentences."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from advae_jax.data.vocabulary import END, PAD, START, UNKNOWN
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Ids, Params, SentenceVAE
from advae_jax.models.softmax import best

NextLogits = Float[Array, "batch vocabulary"]
NextToken = Int[Array, " batch"]
Rule = Callable[[NextLogits, Array], NextToken]  # (logits, position) → token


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
    rows: Any,
    wanted: Bool[Array, " rows"],
    length: int,
    rule: Rule = greedy,
    ban_unknown: Array | bool = False,
) -> Ids:
    """Up to `length` targets for each wanted one of `model.rows`. End markers fill the rest."""
    cache, openers = model.bind({"params": params}).start_rows(rows, length)
    banned = banned_words(model, ban_unknown)

    def write_one(state: _Decoding) -> _Decoding:
        last = state.ids[:, state.position, None]
        apply = partial(model.apply, {"params": params}, state.cache, last, state.position)
        if rule is greedy:  # which may not need every word's logit
            token, cache = apply(banned, ~state.done, method="advance_greedily")
        else:
            logits, cache = apply(method="advance")
            token = rule(jnp.where(banned, -jnp.inf, logits[:, 0]), state.position)
        done = state.done | model.ends_row(openers, token)
        token = token.astype(jnp.int32)
        ids = state.ids.at[:, state.position + 1].set(jnp.where(done, END, token))
        return _Decoding(state.position + 1, ids, done, cache)

    ids = jnp.full((len(wanted), length + 1), END, jnp.int32).at[:, 0].set(openers)
    start = _Decoding(jnp.int32(0), ids, ~wanted, cache)
    end = jax.lax.while_loop(
        lambda now: (now.position < length) & ~now.done.all(), write_one, start
    )
    return end.ids[:, 1:]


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
    length: int,
    beams: int,
    ban_unknown: Array | bool = False,
) -> Ids:
    """Up to `length` targets of the likeliest sentence among a few that are written side by side.

    There is no reward for length: z says how long the sentence is.
    """
    count, size = len(z), model.vocabulary_size
    banned, only_the_end = banned_words(model, ban_unknown), jnp.log(jnp.arange(size) == END)

    def unfinished(state: _Search) -> Array:
        return (state.position < length) & (state.ids[::beams, state.position] != END).any()

    def extend(state: _Search) -> _Search:
        last = state.ids[:, state.position, None]
        logits, cache = model.apply(
            {"params": params}, state.cache, last, state.position, method="advance"
        )
        following = jnp.where(banned, -jnp.inf, jax.nn.log_softmax(logits[:, 0]))
        totals = state.log_p.reshape(-1, 1) + jnp.where(last == END, only_the_end, following)
        log_p, best = jax.lax.top_k(totals.reshape(count, -1), beams)
        parents, words = (
            (beams * jnp.arange(count)[:, None] + best // size).ravel(),
            (best % size).ravel(),
        )
        ids = state.ids[parents].at[:, state.position + 1].set(words)
        return _Search(state.position + 1, ids, log_p, jax.tree.map(lambda x: x[parents], cache))

    ids = jnp.full((count * beams, length + 1), END, jnp.int32).at[:, 0].set(START)
    cache = model.bind({"params": params}).start(jnp.repeat(z, beams, axis=0), length)
    log_p = jnp.full((count, beams), -jnp.inf, jnp.float32).at[:, 0].set(0)
    found = jax.lax.while_loop(unfinished, extend, _Search(jnp.int32(0), ids, log_p, cache))
    return found.ids[::beams, 1:]
