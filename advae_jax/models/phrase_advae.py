"""An ADVAE in which each variable reads and writes one of a sentence's consecutive phrases.

A cutter (`advae_jax.cutting`) gives each token its slot. The decoder opens every phrase
with a start marker, so the markers so far say whose turn it is:

    <s> two dogs <s> are running <s> <s> on the beach . </s>

It still sees all the words that it has written, so that a verb can agree with a new subject.
With `read_phrases` or `write_phrases` off, that half is the paper's.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from advae_jax.data.vocabulary import PAD, START
from advae_jax.models.advae import ADVAE
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Encoding, Ids, Tokens, part, places_in_slot
from advae_jax.models.layers import States
from advae_jax.models.tokens import DecoderCache


class PhraseCache(NamedTuple):
    tokens: DecoderCache
    sources: Float[Array, "batch variables width"]
    inputs: Ids  # so far


class PhraseADVAE(ADVAE):
    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        """Nothing outside its phrase reaches a variable, not even where the phrase stands."""
        if not self.settings.read_phrases:
            return super().encode(tokens, noise)
        return self.read_by_slot(tokens._replace(positions=places_in_slot(tokens.slots)), noise)

    @property
    def breaks(self) -> int:
        return self.settings.num_variables - 1 if self.settings.write_phrases else 0

    def targets(self, tokens: Tokens) -> Ids:
        """The sentence, with a start marker between its phrases."""
        rows, length = tokens.ids.shape
        places = jnp.arange(length) + jnp.minimum(tokens.slots, self.breaks)
        markers = jnp.full((rows, length + self.breaks), START)
        return markers.at[jnp.arange(rows)[:, None], places].set(tokens.ids)

    def start(self, z: Latents, length: int) -> Cache:
        if not self.settings.write_phrases:
            return super().start(z, length)
        tokens = self.token_decoder.start(len(z), length, None)
        no_inputs = jnp.full((len(z), length), PAD, jnp.int32)
        return PhraseCache(tokens, self.latent_encoder(z), no_inputs)

    def read(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[States, Cache]:
        """In place of cross-attention, each input has its own phrase's variable added to it."""
        if not self.settings.write_phrases:
            return super().read(cache, inputs, position)
        so_far = jax.lax.dynamic_update_slice_in_dim(cache.inputs, inputs, position, 1)
        turns = jnp.clip((so_far == START).cumsum(axis=1) - 1, 0, self.breaks)  # whose phrase it is
        x = self.token_decoder.input(self.embedding.with_word_dropout(inputs))
        x += jnp.take_along_axis(
            cache.sources, part(turns, position, inputs.shape[1])[..., None], 1
        )
        places = places_in_slot(turns, position, inputs.shape[1])
        x, tokens = self.token_decoder.through_layers(cache.tokens, x, places, position)
        return x, PhraseCache(tokens, cache.sources, so_far)
