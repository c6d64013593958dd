"""A sentence, tokenised once. Every later step takes this record."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Self

from advae_jax.data.tokenizer import COLOUR, normalize, tokenize_as
from advae_jax.settings import DataSettings

Span = tuple[int, int]  # characters, as a slice has them


class Sentence(str):
    """Its value as a string is its words joined by spaces, which the protocol and cutters take."""

    __slots__ = ("text",)  # a corpus may have millions
    text: str  # as it was written

    def __new__(cls, words: str, text: str | None = None) -> Self:
        """Without `text`, the words are all that there is, as of what a model wrote."""
        sentence = super().__new__(cls, words)
        sentence.text = words if text is None else text
        return sentence

    @property
    def words(self) -> list[str]:
        return self.split()

    @property
    def offsets(self) -> list[Span]:
        """Of each word in `text`. Words are its normalised characters, in order."""
        if self.text.isascii() and self.text.isprintable():  # the usual case, and much quicker
            plain, words, end = self.text.lower(), self.lower().split(), 0
            return [(start := plain.index(word, end), end := start + len(word)) for word in words]
        starts, ends = _origins(self.text)
        counts = accumulate(map(len, self.words), initial=0)
        return [(starts[before], ends[after - 1]) for before, after in pairwise(counts)]


def plain_form(text: str) -> str:
    """The same for texts that differ only in their spaces or in Unicode's form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def tokenized(texts: Iterable[str], settings: DataSettings) -> list[Sentence]:
    return [Sentence(tokenize_as(text, settings), text) for text in texts]


def _origins(text: str) -> tuple[list[int], list[int]]:
    """Where each normalised character starts and ends. One may give several, and several one."""
    starts: list[int] = []
    ends: list[int] = []
    plain = COLOUR.sub(lambda code: "\u200b" * len(code[0]), text)  # invisible, but as long
    for chunk in re.finditer(r"\S+", plain):
        word, (start, end) = chunk[0], chunk.span()
        if word.isascii() and word.isprintable():
            starts += range(start, end)
            ends += range(start + 1, end + 1)
            continue
        sizes = [len("".join(normalize(word[: at + 1]).split())) for at in range(len(word))]
        for count in range(sizes[-1]):
            starts.append(start + (first := bisect_right(sizes, count)))
            ends.append(start + bisect_right(sizes, sizes[first]))
    return starts, ends
