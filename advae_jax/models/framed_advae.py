"""The phrase model for roles that come in any order. A fifth variable holds the frame: the sentence
with a placeholder where each role stands.

The decoder writes the frame and, at a placeholder, that role's phrase and a start marker:

    <s> last week , <SUBJ> the council <s> <VERB> met <s> <DOBJ> <s> <POBJ> <s> . </s>

An absent role has a placeholder too, so that an edit can add or remove one. The decoder attends
within the frame or within one phrase, so a variable can change no words but its own.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from advae_jax.data.vocabulary import END, MARKERS, PLACEHOLDERS, START
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Encoding, Ids, Tokens
from advae_jax.models.phrase_advae import PhraseADVAE, places_in_slot

FRAME, FIRST_PLACEHOLDER = len(PLACEHOLDERS), len(MARKERS)  # a slot, and an id
UNREAD = FRAME + 2  # the start markers' slot: no variable's, nor the end marker's


def is_placeholder(ids: Ids) -> Array:
    return (ids >= FIRST_PLACEHOLDER) & (ids < FIRST_PLACEHOLDER + FRAME)


def within_slot(opener: Array, last: Array, token: Array) -> Array:
    """The next token where one slot is written alone: the frame skips each phrase, and a phrase
    ends with its turn.
    """
    of_frame = jnp.where(is_placeholder(last), START, token)
    of_phrase = jnp.where((token == START) | is_placeholder(token), END, token)
    return jnp.where(opener == START, of_frame, of_phrase)


def _marker_places(slots: Ids) -> Float[Array, "batch markers"]:
    """Where among the tokens each role's placeholder goes, and then each one's start marker.

    An absent role stands after those before it in the usual order, or else before all the roles.
    """
    roles, at = jnp.arange(FRAME), jnp.arange(slots.shape[1])
    own = slots[:, None, :] == roles[:, None]
    first, last = own.argmax(axis=-1), jnp.where(own, at, -1).max(axis=-1)
    earlier = jax.lax.cummax(last, axis=1)
    before_all = (slots < FRAME).argmax(axis=1, keepdims=True) - 1
    absent = jnp.where(earlier < 0, before_all, earlier) + 0.2 + roles / 10
    opens = jnp.where(last < 0, absent, first - 0.1)
    return jnp.hstack([opens, jnp.where(last < 0, absent + 0.05, last + 0.1)])


def framed(tokens: Tokens) -> tuple[Tokens, Ids]:
    """The sentence as the decoder writes it, and the places in it of `tokens` and placeholders."""
    rows, length = tokens.ids.shape
    among_tokens = jnp.broadcast_to(jnp.arange(length), (rows, length))
    order = jnp.hstack([among_tokens, _marker_places(tokens.slots)]).argsort(axis=1)

    def merged(words: Array, markers: Sequence[int]) -> Array:
        both = jnp.hstack([words, jnp.tile(jnp.array(markers, words.dtype), (rows, 1))])
        return jnp.take_along_axis(both, order, axis=1)

    ids = merged(
        tokens.ids, [*range(FIRST_PLACEHOLDER, FIRST_PLACEHOLDER + FRAME)] + [START] * FRAME
    )
    slots = merged(tokens.slots, [FRAME] * FRAME + [UNREAD] * FRAME)
    positions = jnp.where(slots == UNREAD, 0, places_in_slot(slots))
    visible = merged(tokens.visible, [True] * 2 * FRAME)
    return Tokens(ids, positions, visible, slots), order.argsort(axis=1)[:, : length + FRAME]


def at_places(whole: Tokens, places: Ids) -> Tokens:
    return Tokens._make(jnp.take_along_axis(x, places, axis=1) for x in whole)


class FramedADVAE(PhraseADVAE):
    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        return self.read_framed(*framed(tokens), noise)

    def read_framed(self, whole: Tokens, places: Ids, noise: Latents) -> Encoding:
        """No variable reads a start marker. Attention to a placeholder counts for the end."""
        tokens = at_places(whole, places)
        encoding = self.read_by_slot(tokens, noise)
        assert encoding.attention is not None
        on_words = encoding.attention[..., :-FRAME]
        at_end = (tokens.ids[:, :-FRAME] == END)[:, None, None, None]
        return encoding._replace(
            attention=on_words + at_end * (1 - on_words.sum(-1, keepdims=True))
        )

    @property
    def breaks(self) -> int:
        return 2 * FRAME

    def targets(self, tokens: Tokens) -> Ids:
        return framed(tokens)[0].ids

    def turns(self, inputs: Ids) -> Ids:
        """The latest placeholder or start marker says whose turn it is."""
        turns = jnp.where(inputs == START, FRAME, inputs - FIRST_PLACEHOLDER)
        is_turn = (inputs == START) | is_placeholder(inputs)
        latest = jax.lax.cummax(jnp.where(is_turn, jnp.arange(inputs.shape[1]), 0), axis=1)
        return jnp.take_along_axis(turns, latest, axis=1)

    def context(self, inputs: Ids, slots: Ids) -> tuple[Ids, Ids]:
        """After a phrase, the frame goes on from that phrase's placeholder."""
        before = jnp.pad(slots[:, :-1], ((0, 0), (1, 0)), constant_values=FRAME)
        resumes = (inputs == START) & (before < FRAME)
        return jnp.where(resumes, FIRST_PLACEHOLDER + before, inputs), slots
