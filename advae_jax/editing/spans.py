"""Where each token and each phrase lies in the user's own string."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from advae_jax.cutting.interface import Cut
from advae_jax.data.tokenizer import ABBREVIATION, COLOUR, normalize

Span = tuple[int, int]  # characters, as a slice has them

FINAL_MARK = re.compile(r"\s*[.!?…]+")
# What a phrase is made of: words, and whatever stands between a pair of marks. Any other mark at
# its edge, such as a comma, a lone quote, an emoji or the full stop, belongs to the sentence.
_PIECE = re.compile(
    rf"""
    "[^"]*" | “[^”]*” | «[^»]*» | \([^)]*\) | \[[^\]]*\] | <[^>]*> | ,\s[^,]*,
    | (?<!\w)['‘](?!(s|re|ve|ll|d|m)\b)[^'’]*['’](?!\w)
    | \b({ABBREVIATION.pattern})(?<=[\w.]\w\.)
    | ([$#@€£]|['’](?=(s|re|ve|ll|d|m)\b))?\w[\w\u0300-\u036f]*([%+\#€£°/]+|(?<=s)['’])?
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Phrased(NamedTuple):
    """A sentence as it was written, with its tokens and its phrases."""

    text: str
    tokens: list[str]
    starts: list[int]  # of the tokens in `text`
    cut: Cut
    spans: list[Span]  # of the phrases; an absent one is the empty span at which it would stand

    def phrase(self, index: int) -> str:
        return self.text[slice(*self.spans[index])]

    def shown(self, index: int) -> str:
        """The phrase and, if it is the sentence's last, the final mark."""
        start, end = self.spans[index]
        is_last = start < end == self.spans[-1][1]
        return self.text[
            start : mark.end() if is_last and (mark := FINAL_MARK.match(self.text, end)) else end
        ]

    def token_range(self, index: int) -> range:
        start, end = self.spans[index]
        return range(bisect_left(self.starts, start), bisect_left(self.starts, end))


def _size(text: str) -> int:
    return len("".join(normalize(text).split()))


def token_starts(text: str, tokens: Sequence[str]) -> list[int]:
    """Tokens are the normalised characters of the text, in order; a character may give several."""
    origins: list[int] = []
    for chunk in re.finditer(r"\S+", _without_colours(text)):
        if chunk[0].isascii() and chunk[0].isprintable():
            origins += range(*chunk.span())
        else:
            sizes = [_size(chunk[0][: end + 1]) for end in range(len(chunk[0]))]
            origins += [chunk.start() + bisect_right(sizes, count) for count in range(sizes[-1])]
    return [origins[count] for count in accumulate(map(len, tokens[:-1]), initial=0) if tokens]


def _without_colours(text: str) -> str:
    """A terminal's colour codes become as many invisible characters."""
    return COLOUR.sub(lambda code: "\u200b" * len(code[0]), text)


def phrased(text: str, tokens: list[str], cut: Cut, count: int) -> Phrased:
    starts, plain = token_starts(text, tokens), _without_colours(text)
    bounds = [[*starts, len(text)][bisect_left(cut, index)] for index in range(count + 1)]
    found: list[Span | None] = []
    for index in range(count):
        pieces = list(_PIECE.finditer(plain, bounds[index], bounds[index + 1]))
        found.append((pieces[0].start(), pieces[-1].end()) if pieces else None)
    place = next((span[0] for span in found if span), 0)
    spans = []
    for span in found:
        spans.append(span or (place, place))
        place = spans[-1][1]
    return Phrased(text, tokens, starts, cut, spans)
