"""A decoder that writes one phrase after another, with only that phrase's variable at its input.

The start marker opens every phrase, so the markers so far say whose turn it is:

    <s> two dogs <s> are running <s> <s> on the beach . </s>

It still sees all the words that it has written, so that a verb can agree with a new subject.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.data.vocabulary import START
from advae_jax.models.interface import Ids
from advae_jax.models.layers import States
from advae_jax.models.phrases import places_in_phrase
from advae_jax.models.tokens import DecoderCache, TokenDecoder, sinusoids


def with_breaks(ids: Ids, phrase: Ids, count: int) -> Ids:
    """What the decoder is to write: the sentence, with a start marker between its phrases."""
    rows, length = ids.shape
    places = jnp.arange(length) + jnp.minimum(phrase, count - 1)
    return (
        jnp.full((rows, length + count - 1), START).at[jnp.arange(rows)[:, None], places].set(ids)
    )


class PhraseCache(NamedTuple):
    tokens: DecoderCache
    sources: Float[Array, "batch variables width"]
    opens: Bool[Array, "batch length"]  # where the inputs so far have a start marker


class PhraseDecoder(TokenDecoder):
    def start_phrases(self, length: int, sources: States) -> PhraseCache:
        batch = len(sources)
        return PhraseCache(
            self.start(batch, length, None), sources, jnp.zeros((batch, length), bool)
        )

    def advance(
        self, cache: PhraseCache, inputs: Ids, embedded: States, position: Array | int
    ) -> tuple[States, PhraseCache]:
        def at_inputs(x: Array) -> Array:
            return jax.lax.dynamic_slice_in_dim(x, position, inputs.shape[1], 1)

        opens = jax.lax.dynamic_update_slice_in_dim(cache.opens, inputs == START, position, 1)
        phrase = jnp.clip(opens.cumsum(axis=1) - 1, 0, cache.sources.shape[1] - 1)
        x = self.input(embedded) + jnp.take_along_axis(
            cache.sources, at_inputs(phrase)[..., None], 1
        )
        x += sinusoids(at_inputs(places_in_phrase(phrase)), self.sizes.width).astype(x.dtype)
        x, tokens = self.through_layers(cache.tokens, x, position)
        return x, PhraseCache(tokens, cache.sources, opens)
