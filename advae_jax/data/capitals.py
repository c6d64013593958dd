"""Whether a sentence's first word has its capital as a name does, or only for coming first.

Inside a sentence, the training text shows which it is. Each piece keeps three log odds from there,
in tenths: that it is capitalised as a whole word, that it is so before another capital ("New York",
but "the Senate"), and that a word which has it among several pieces is.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

Split = Callable[[str], list[int]]  # a word → its pieces

_LETTERS = re.compile(r" [^\W\d_]+")
_DOUBT = -20  # chosen on the prose's validation split and EWT's development split
_LEAST_WEIGHT = 0.002  # of a use, whatever it follows


class Odds(NamedTuple):
    alone: int = 0
    before_capital: int = 0
    as_part: int = 0


def head(word: str) -> str:
    """Its space and its first letters: " Well" of " Well-known"."""
    found = _LETTERS.match(word)
    return found[0] if found else ""


def lowered(word: str) -> str:
    return word[:2].lower() + word[2:]


def _is_capitalised(word: str) -> bool:
    """A lone letter, such as "I", is no sign of a name in the word before it."""
    return word[1:2].isupper() and len(head(word)) > 2


class Uses(NamedTuple):
    """Of each word inside sentences, by its lower-case head and whether it had a capital."""

    anywhere: Counter[tuple[str, bool]]
    # Weighted by how much the place is like a sentence's start. "An apple" says little about
    # "Apple sells phones", where the word stands with no article.
    alone: Mapping[tuple[str, bool], float]
    before_capital: Counter[tuple[str, bool]]

    def is_name(self, word: str) -> bool:
        key = lowered(head(word))
        return self.anywhere[key, True] > self.anywhere[key, False]


def uses_inside(sentences: Sequence[Sequence[str]]) -> Uses:
    """Each sentence is its words, from the first that is no mark."""
    opener = max(
        firsts := Counter(lowered(words[0]) for words in sentences), key=firsts.__getitem__
    )
    pairs = Counter(
        pair for words in sentences for pair in pairwise([lowered(words[0]), *words[1:]])
    )
    followed, alone = Counter[str](), dict[tuple[str, bool], float]()
    anywhere, before_capital = Counter[tuple[str, bool]](), Counter[tuple[str, bool]]()
    for (before, _), count in pairs.items():
        followed[before] += count
    for (before, word), count in pairs.items():
        if any(map(str.isalnum, before)) or before == ",":  # after other marks a sentence may begin
            key = lowered(head(word)), word[1:2].isupper()
            like_a_start = pairs[before, opener] / followed[before] + _LEAST_WEIGHT
            anywhere[key] += count
            alone[key] = alone.get(key, 0) + count * like_a_start
    for words in sentences:
        for word, following in pairwise(words[1:]):
            if _is_capitalised(following):
                before_capital[lowered(head(word)), word[1:2].isupper()] += 1
    return Uses(anywhere, alone, before_capital)


def _tenths(capital: float, lower: float, least: float) -> int:
    return round(10 * log((capital + least) / (lower + least)))


def odds_of_pieces(uses: Uses, split: Split) -> dict[int, Odds]:
    """Empty if the text has no capitals inside its sentences."""
    if not any(is_capital for _, is_capital in uses.anywhere):
        return {}
    whole, parts = {}, Counter[tuple[int, bool]]()
    for word, is_capital in uses.anywhere:
        if len(pieces := split(word)) > 1:
            parts.update((piece, is_capital) for piece in pieces)
        elif word:
            capital, lower = (word, True), (word, False)
            whole[pieces[0]] = (
                _tenths(uses.alone.get(capital, 0), uses.alone.get(lower, 0), 0.001),
                _tenths(uses.before_capital[capital], uses.before_capital[lower], 0.5),
            )
    return {
        piece: Odds(*whole.get(piece, (0, 0)), _tenths(parts[piece, True], parts[piece, False], 1))
        for piece in {*whole, *(piece for piece, _ in parts)}
    }


def is_name(word: str, following: str, odds: Mapping[int, Odds], split: Split) -> bool:
    """Of a sentence's first word, which has a capital."""
    if not odds:  # then only a common word is known to be no name
        return len(whole := split(lowered(word))) > 1 or (
            len(own := split(word)) == 1 and own <= whole
        )
    if not lowered(head(word)).islower():  # NASA, McDonald
        return True
    own, plain = split(head(word)), split(lowered(head(word)))
    if len(plain) == 1:
        known = odds.get(plain[0], Odds())
        return known.before_capital >= 0 if _is_capitalised(following) else known.alone > 0
    if len(own) == 1 or _is_capitalised(following):
        return True
    # The ending says most, so it counts twice. In doubt, a rare word that stands alone is a name.
    return sum(odds.get(piece, Odds()).as_part for piece in [*plain, plain[-1]]) > _DOUBT
