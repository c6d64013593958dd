"""Our model: an ADVAE in which each variable reads and writes one phrase of the sentence.

A cutter (`advae_jax.cutting`) gives each token its slot. The decoder opens every phrase
with a start marker, so the markers so far say whose turn it is:

    <s> two dogs <s> are running <s> <s> on the beach . </s>

It still sees all the words that it has written, so that a verb can agree with a new subject.
With `read_phrases` or `write_phrases` off, that half is the paper's.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.data.vocabulary import PAD, START
from advae_jax.models.advae import ADVAE
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Encoding, Ids, Tokens
from advae_jax.models.layers import States
from advae_jax.models.tokens import DecoderCache


def part(x: Ids, position: Array | int, count: int) -> Ids:
    return jax.lax.dynamic_slice_in_dim(x, position, count, 1)


def places_in_slot(slots: Ids, position: Array | int = 0, count: int = 0) -> Ids:
    """How many earlier tokens have the same slot: for all, or for `count` from `position` on."""
    count = count or slots.shape[1]
    earlier = jnp.arange(slots.shape[1]) < position + jnp.arange(count)[:, None]
    return ((part(slots, position, count)[:, :, None] == slots[:, None, :]) & earlier).sum(axis=-1)


def readable(
    phrases: Ids, visible: Bool[Array, "batch length"], count: int
) -> Bool[Array, "batch variables length"]:
    """A variable's own phrase or, if that is empty, the end marker."""
    own = (phrases[:, None, :] == jnp.arange(count)[:, None]) & visible[:, None, :]
    end_marker = (phrases == count) & visible
    return jnp.where(own.any(axis=-1, keepdims=True), own, end_marker[:, None, :])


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

    def read_by_slot(self, tokens: Tokens, noise: Latents) -> Encoding:
        together = tokens.slots[:, :, None] == tokens.slots[:, None, :]
        encoded = self.token_encoder(self.embedding(tokens.ids), tokens, together)
        mask = readable(tokens.slots, tokens.visible, self.settings.num_variables)
        posterior, attention = self.latent_reader(encoded, mask)
        return Encoding(posterior, posterior.sample(noise), attention)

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

    def turns(self, inputs: Ids) -> Ids:
        """The slot whose turn it is at each of the decoder's inputs."""
        return jnp.clip((inputs == START).cumsum(axis=1) - 1, 0, self.breaks)

    def context(self, inputs: Ids, slots: Ids) -> tuple[Ids, Ids]:
        """What the decoder is shown of its inputs, and their groups. Attention stays in a group."""
        return inputs, jnp.zeros_like(slots)

    def read(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[States, Cache]:
        """In place of cross-attention, each input has its own phrase's variable added to it."""
        if not self.settings.write_phrases:
            return super().read(cache, inputs, position)
        so_far = jax.lax.dynamic_update_slice_in_dim(cache.inputs, inputs, position, 1)
        turns, new = self.turns(so_far), (position, inputs.shape[1])
        shown, groups = self.context(so_far, turns)
        slots, shown, own = (part(whole, *new) for whole in (turns, shown, groups))
        x = self.token_decoder.input(self.embedding.with_word_dropout(shown))
        x += jnp.take_along_axis(cache.sources, slots[..., None], 1)
        places, together = places_in_slot(turns, *new), own[:, :, None] == groups[:, None, :]
        x, tokens = self.token_decoder.through_layers(cache.tokens, x, places, position, together)
        return x, PhraseCache(tokens, cache.sources, so_far)
