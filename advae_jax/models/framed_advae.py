"""The phrase model for roles that come in any order. A fifth variable holds the frame: the sentence
with a placeholder where each role stands.

The decoder writes the frame and, at a placeholder, that role's phrase and a start marker:

    <s> last week , <SUBJ> the council <s> <VERB> met <s> . </s>
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from advae_jax.data.vocabulary import END, MARKERS, PAD, PLACEHOLDERS, START
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Encoding, Ids, Tokens
from advae_jax.models.phrase_advae import PhraseADVAE

FRAME, FIRST_PLACEHOLDER = len(PLACEHOLDERS), len(MARKERS)  # a slot, and an id


def places_in_slot(slots: Ids) -> Ids:
    """How many earlier tokens have the same slot."""
    return jnp.tril(slots[:, :, None] == slots[:, None, :], -1).sum(axis=-1)


def framed(tokens: Tokens) -> tuple[Tokens, Ids]:
    """The sentence as the decoder writes it, and the place that each of `tokens` has in it."""
    ids, slots = tokens.ids, tokens.slots
    before = jnp.pad(slots[:, :-1], ((0, 0), (1, 0)), constant_values=FRAME)
    opens, closes = ((slots != before) & (side < FRAME) for side in (slots, before))
    places = jnp.arange(ids.shape[1]) + opens.cumsum(axis=1) + closes.cumsum(axis=1)
    rows, length = jnp.arange(len(ids))[:, None], ids.shape[1] + 2 * FRAME

    def spread(words: Array, opening: Array | int, closing: int, rest: int) -> Array:
        found = jnp.full_like(words, rest, shape=(len(ids), length)).at[rows, places].set(words)
        found = found.at[rows, jnp.where(opens, places - 1, length)].set(opening, mode="drop")
        return found.at[rows, jnp.where(closes, places - 1 - opens, length)].set(
            closing, mode="drop"
        )

    new_ids = spread(ids, FIRST_PLACEHOLDER + slots, START, PAD)
    new_slots = spread(slots, FRAME, FRAME + 2, FRAME + 2)  # no variable's, nor the end marker's
    visible = spread(tokens.visible, True, False, False)
    return Tokens(new_ids, places_in_slot(new_slots), visible, new_slots), places


class FramedADVAE(PhraseADVAE):
    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        """The frame's attention to its placeholders, which are no words, counts for the end."""
        whole, places = framed(tokens)
        encoding = self.read_by_slot(whole, noise)
        assert encoding.attention is not None
        on_words = jnp.take_along_axis(encoding.attention, places[:, None, None, None], axis=-1)
        at_end = (tokens.ids == END)[:, None, None, None]
        return encoding._replace(
            attention=on_words + at_end * (1 - on_words.sum(-1, keepdims=True))
        )

    @property
    def breaks(self) -> int:
        return 2 * FRAME

    def targets(self, tokens: Tokens) -> Ids:
        return framed(tokens)[0].ids

    def turns(self, inputs: Ids) -> tuple[Ids, Ids]:
        """The latest placeholder or start marker says whose turn it is."""
        role = inputs - FIRST_PLACEHOLDER
        turns = jnp.where(inputs == START, FRAME, role)
        is_turn = (inputs == START) | ((role >= 0) & (role < FRAME))
        latest = jax.lax.cummax(jnp.where(is_turn, jnp.arange(inputs.shape[1]), 0), axis=1)
        slots = jnp.take_along_axis(turns, latest, axis=1)
        return slots, places_in_slot(slots)
