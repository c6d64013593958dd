"""Damage to the encoder's input in training, while the target stays whole.

One end of the sentence is hidden and the rest is moved, so a variable can't find its words by
position. The paper doesn't mention it, but the authors' program does it. Roles separate without
it too, as in `paper`, and our default has none.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import END, PAD, UNKNOWN
from advae_jax.models.interface import Tokens, whole_sentences

# The most tokens dropped from the start, or kept at the start, at a limit of 16 positions.
MOST_DROPPED, MOST_KEPT = 6, 11


def draw_shift(key: PRNGKeyArray, rate: float, max_length: int) -> Int[Array, ""]:
    """How far the tokens move to the right. Those pushed past either end are lost."""
    damaged_key, side_key, amount_key = jax.random.split(key, 3)
    dropped = jax.random.randint(amount_key, (), 0, round(MOST_DROPPED * max_length / 16) + 1)
    kept = jax.random.randint(amount_key, (), 0, round(MOST_KEPT * max_length / 16) + 1)
    shift = jnp.where(jax.random.bernoulli(side_key), -dropped, max_length - kept)
    return jnp.where(jax.random.bernoulli(damaged_key, rate), shift, 0)


def shifted(batch: Batch, shift: Int[Array, " batch"], max_length: int, masked: bool) -> Tokens:
    ids, slots, features = batch
    if masked:  # Tokens stay where they are, with new position ids; lost ones are masked.
        positions = jnp.arange(ids.shape[1]) + shift[:, None]
        inside = (positions >= 0) & (positions < max_length)
        visible = (inside & (ids != PAD)) | (ids == END)
        return Tokens(ids, jnp.maximum(positions, 0), visible, slots, features)
    # Tokens really move, and freed places get the unknown word. Here padding is input too, so a
    # short batch gets all of it back; the decoder, being causal, can still do without.
    ids = jnp.pad(ids, ((0, 0), (0, max_length - ids.shape[1])), constant_values=PAD)
    origins = jnp.arange(max_length) - shift[:, None]
    inside = (origins >= 0) & (origins < max_length)
    ids, slots = (jnp.take_along_axis(x, origins, axis=1, mode="clip") for x in (ids, slots))
    return whole_sentences(Batch(jnp.where(inside, ids, UNKNOWN), slots), mask_padding=False)
