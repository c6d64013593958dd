"""A sentence, tokenised once. Every later step takes this record."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import Self

from advae_jax.data.tokenizer import COLOUR, normalize, tokenize_as
from advae_jax.settings import DataSettings

Span = tuple[int, int]  # characters, as a slice has them


class Sentence(str):
    """Its value as a string is its words joined by spaces, which the protocol and cutters take."""

    text: str  # as it was written

    def __new__(cls, words: str, text: str | None = None) -> Self:
        """Without `text`, the words are all that there is, as of what a model wrote."""
        sentence = super().__new__(cls, words)
        sentence.text = words if text is None else text
        return sentence

    @property
    def words(self) -> list[str]:
        return self.split()

    @cached_property
    def offsets(self) -> list[Span]:
        """Of each word in `text`. Words are its normalised characters, in order."""
        origins = _origins(self.text)
        ends = accumulate(map(len, words := self.words))
        return [
            (origins[end - len(word)][0], origins[end - 1][1])
            for word, end in zip(words, ends, strict=True)
        ]


def tokenized(texts: Iterable[str], settings: DataSettings) -> list[Sentence]:
    return [Sentence(tokenize_as(text, settings), text) for text in texts]


def _origins(text: str) -> list[Span]:
    """Where each normalised character comes from. One may give several, and several one."""
    origins: list[Span] = []
    plain = COLOUR.sub(lambda code: "\u200b" * len(code[0]), text)  # invisible, but as long
    for chunk in re.finditer(r"\S+", plain):
        word, start = chunk[0], chunk.start()
        if word.isascii() and word.isprintable():
            origins += ((at, at + 1) for at in range(*chunk.span()))
            continue
        sizes = [len("".join(normalize(word[: end + 1]).split())) for end in range(len(word))]
        for count in range(sizes[-1]):
            first = bisect_right(sizes, count)
            origins.append((start + first, start + bisect_right(sizes, sizes[first])))
    return origins
