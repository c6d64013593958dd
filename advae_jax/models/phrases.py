"""A sentence as five phrases: one for each role, and the frame, which has a placeholder for each.

    subj     <SUBJ> the council <s>
    verb     <VERB> met <s>
    dobj     <DOBJ> <s>
    pobj     <POBJ> <s>
    frame    <s> last week , <SUBJ> <VERB> <DOBJ> <POBJ> . </s>

An absent role has a placeholder too, so that an edit can add or remove one. A phrase may have a row
to itself. A whole sentence takes one row, with each phrase at its placeholder, and so is padded
once and not five times:

    <s> last week , <SUBJ> the council <s> <VERB> met <s> <DOBJ> <s> <POBJ> <s> . </s>
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from advae_jax.data.vocabulary import MARKERS, PLACEHOLDERS, START
from advae_jax.models.interface import Ids, Tokens, part, places_in_slot

SUBJECT, VERB, FRAME = PLACEHOLDERS.index("<SUBJ>"), PLACEHOLDERS.index("<VERB>"), len(PLACEHOLDERS)
FIRST_PLACEHOLDER = len(MARKERS)  # an id
ROLE_OPENERS = tuple(range(FIRST_PLACEHOLDER, FIRST_PLACEHOLDER + FRAME))
OPENERS = (*ROLE_OPENERS, START)  # of each slot
_UNREAD = FRAME + 2  # the slot of a role's closing marker: no variable's, nor the end marker's


class Phrases(NamedTuple):
    """The decoder's input, with each piece's phrase and its place in that."""

    inputs: Ids
    slots: Ids
    places: Ids

    @property
    def opens_verb(self) -> Bool[Array, "batch length"]:
        """Where the verb's first piece comes next."""
        return (self.slots == VERB) & (self.places == 0)

    def part(self, position: Array | int, count: int) -> "Phrases":
        return Phrases._make(part(x, position, count) for x in self)


def one_to_a_row(inputs: Ids, slots: Int[Array, " batch"]) -> Phrases:
    places = jnp.arange(inputs.shape[1])
    return Phrases(*jnp.broadcast_arrays(inputs, slots[:, None], places))


def of_sentences(inputs: Ids) -> Phrases:
    """A placeholder opens its role's phrase, and a start marker goes back to the frame."""
    opened = jnp.where(inputs == START, FRAME, inputs - FIRST_PLACEHOLDER)
    opens = jnp.isin(inputs, jnp.array(OPENERS))
    latest = jax.lax.cummax(jnp.where(opens, jnp.arange(inputs.shape[1]), 0), axis=1)
    slots = jnp.take_along_axis(opened, latest, axis=1)
    # What the frame has last written there is the placeholder.
    before = jnp.pad(slots[:, :-1], ((0, 0), (1, 0)), constant_values=FRAME)
    inputs = jnp.where((inputs == START) & (before < FRAME), FIRST_PLACEHOLDER + before, inputs)
    return Phrases(inputs, slots, places_in_slot(slots))


def _marker_places(slots: Ids) -> Float[Array, "batch markers"]:
    """Where among the tokens each role's placeholder goes, and then each one's closing marker.

    An absent role stands after those before it in the usual order, or else before all the roles.
    A fraction lies between two tokens.
    """
    roles, at = jnp.arange(FRAME), jnp.arange(slots.shape[1])
    own = slots[:, None, :] == roles[:, None]
    first, last = own.argmax(axis=-1), jnp.where(own, at, -1).max(axis=-1)
    earlier = jax.lax.cummax(last, axis=1)
    before_all = (slots < FRAME).argmax(axis=1, keepdims=True) - 1
    absent = jnp.where(earlier < 0, before_all, earlier) + 0.2 + roles / 10
    opens = jnp.where(last < 0, absent, first - 0.1)
    return jnp.hstack([opens, jnp.where(last < 0, absent + 0.05, last + 0.1)])


def with_markers(tokens: Tokens) -> tuple[Tokens, Ids]:
    """The sentence's row, and the places in it of `tokens` and then of the placeholders."""
    rows, length = tokens.ids.shape
    among_tokens = jnp.broadcast_to(jnp.arange(length), (rows, length))
    order = jnp.hstack([among_tokens, _marker_places(tokens.slots)]).argsort(axis=1)

    def merged(words: Array, markers: Sequence[int]) -> Array:
        both = jnp.hstack([words, jnp.tile(jnp.array(markers, words.dtype), (rows, 1))])
        return jnp.take_along_axis(both, order, axis=1)

    ids = merged(tokens.ids, [*ROLE_OPENERS] + [START] * FRAME)
    slots = merged(tokens.slots, [FRAME] * FRAME + [_UNREAD] * FRAME)
    positions = jnp.where(slots == _UNREAD, 0, places_in_slot(slots))
    visible = merged(tokens.visible, [True] * 2 * FRAME)
    return Tokens(ids, positions, visible, slots), order.argsort(axis=1)[:, : length + FRAME]


def at_places(whole: Tokens, places: Ids) -> Tokens:
    return Tokens(*(jnp.take_along_axis(x, places, axis=1) for x in jax.tree.leaves(whole)))


def joined(phrases: Mapping[int, Sequence[int]]) -> list[int]:
    """The frame, with each role's phrase after the first of its placeholders."""
    left = {OPENERS[slot]: phrase for slot, phrase in phrases.items() if slot != FRAME}
    return [
        index
        for piece in phrases[FRAME]
        for index in ((piece, *left.pop(piece), START) if piece in left else (piece,))
    ]
