"""What a text edit is asked to do, and what it answers."""

from collections.abc import Mapping
from typing import NamedTuple

from advae_jax.text_edits.splices import Change

CHOICES = {
    "tense": ("past", "present", "future"),
    "number": ("singular", "plural"),
    "voice": ("active", "passive"),
}


class NewPhrase(NamedTuple):
    """A typed verb stays as typed, and a typed name keeps its capitals. A phrase that isn't typed
    came from another sentence or a model: its verb agrees, and its capitals follow the place."""

    text: str  # "" removes the phrase
    typed: bool = True
    agreement: str | None = None  # of the verb in the sentence that it came from
    doubt: str | None = None  # why it may have been misread there; an edit with it is declined


class Request(NamedTuple):
    text: str
    phrases: Mapping[str, NewPhrase] = {}  # by their role in `text`: subj, verb, dobj, pobj
    tense: str | None = None
    negated: bool | None = None
    number: str | None = None  # of the subject of `text`
    voice: str | None = None


class Outcome(NamedTuple):
    text: str  # the input, unchanged, if there are warnings
    replaced: tuple[Change, ...] = ()  # phrases that were asked for
    mended: tuple[Change, ...] = ()  # words that the grammar changed
    warnings: tuple[str, ...] = ()  # why it was declined
    negation: str | None = None  # "added" or "removed"


class Declined(Exception):
    """The edit can't be made. The message tells the user why."""
