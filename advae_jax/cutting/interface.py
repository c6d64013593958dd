"""What every cutter offers."""

from collections.abc import Container, Mapping, Sequence
from typing import ClassVar, Protocol, Self

import numpy as np

from advae_jax.data.sentence import Sentence, Span
from advae_jax.settings import Settings

Cut = Sequence[int]  # a slot for each word: the number of its variable


class Cutter(Protocol):
    """Cuts sentences into phrases, one for each variable. Some may be empty."""

    in_role_order: ClassVar[bool]  # phrases 0 to 3 are meant as subj, verb, dobj and pobj

    @classmethod
    def fit(cls, sentences: Sequence[Sentence], settings: Settings) -> Self:
        """Learns from the training sentences. Every host must come to the same cutter."""

    def cut(self, sentences: Sequence[Sentence]) -> Sequence[Cut]:
        """Numbers from 0 to `model.num_variables - 1`. With a frame, each but the last is one run
        of words. Without, they never fall along a sentence.
        """

    def arrays(self) -> dict[str, np.ndarray]:
        """All that has to be saved, as arrays of numbers or strings."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        """The cutter that `arrays()` came from."""

    def knowing_only(self, words: Container[str]) -> Self:
        """A copy that has forgotten all other words, for an export. This method is optional."""


def runs_of(sentence: Sentence, cut: Cut, count: int) -> list[list[Span]]:
    """For each of `count` slots, each run of its words, as characters of the text."""
    runs: list[list[Span]] = [[] for _ in range(count)]
    for at, (slot, (start, end)) in enumerate(zip(cut, sentence.offsets, strict=True)):
        goes_on = at and cut[at - 1] == slot
        runs[slot].append((runs[slot].pop()[0] if goes_on else start, end))
    return runs


def show_cut(sentence: Sentence, cut: Cut, count: int) -> str:
    """As in `two dogs | are running | - | on the beach .`"""
    tokens = list(zip(sentence.words, cut, strict=True))
    phrases = (" ".join(word for word, at in tokens if at == index) for index in range(count))
    return " | ".join(phrase or "-" for phrase in phrases)
