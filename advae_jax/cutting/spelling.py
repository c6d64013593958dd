"""A sentence as the role cutter reads it: what its capitals, digits and marks say of each word."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

from advae_jax.cutting.lexicon import Lexicon
from advae_jax.data.sentence import Sentence

# A sign stands for a whole class of tokens. It is in capitals, which no word is.
SIGNS = "ASKS", "BREAK", "COMMA", "NAME", "NUMBER", "QUOTED"
ASKS, BREAK, COMMA, NAME, NUMBER, QUOTED = SIGNS
_QUOTE, _OPEN, _CLOSE = "QUOTE", "OPEN", "CLOSE"  # these are not read
_MARKS = {COMMA, BREAK, _QUOTE, _OPEN, _CLOSE}
_BY_CHARACTER = {",": COMMA} | dict.fromkeys(".!?;:-", BREAK) | dict.fromkeys("\"'`", _QUOTE)
_BY_CATEGORY = {"Ps": _OPEN, "Pe": _CLOSE}
MOST_WORDS = 16_000


class Spelling(NamedTuple):
    words: list[str]  # all of them
    tokens: list[str]  # what is read: signs and words, with any capital that their place explains
    positions: list[int]  # of each token among the words; -1 for ASKS or QUOTED, which come first


@lru_cache(2**16)
def _sign(word: str) -> str:
    """The word itself, if it has no sign."""
    if any(map(str.isalpha, word)):
        return word
    if any(map(str.isdigit, word)):
        return NUMBER
    return _BY_CHARACTER.get(word[0]) or _BY_CATEGORY.get(unicodedata.category(word[0]), word)


def _capitals(sentence: str, words: list[str]) -> list[bool]:
    """Where every word begins with one, they say nothing."""
    if not isinstance(sentence, Sentence) or sentence.text.islower():
        return [False] * len(words)
    text, starts = "".join(sentence.text.split()), [0, *accumulate(map(len, words))]
    if starts.pop() != len(text):  # `offsets` is always right, but takes as long as the cut
        text, starts = sentence.text, [start for start, _ in sentence.offsets]
    initials = [text[start] for start in starts]
    telling = any(map(str.islower, initials))
    return list(map(str.isupper, initials)) if telling else [False] * len(words)


def past_aside(words: Sequence[str], at: int) -> int:
    """The position after the brackets that open at `at`; or `at`, if none do."""
    if at < len(words) and _sign(words[at]) == _OPEN:
        return next((i + 1 for i in range(at, len(words)) if _sign(words[i]) == _CLOSE), at)
    return at


def _past_speech(signs: list[str]) -> int:
    """The position after a quotation that opens the sentence, has a pause at its end, and isn't
    all of it; or else 0."""
    if signs[:1] != [_QUOTE]:
        return 0
    for at in range(2, len(signs) - 2):
        if signs[at] == _QUOTE and (signs[at - 1] in (COMMA, BREAK) or signs[at + 1] == COMMA):
            return at + 1 if set(signs[at:]) - _MARKS else 0
    return 0


def spell(sentence: str) -> Spelling:
    """Leaves out opening speech, quotation marks, asides, and the marks at either end."""
    words = sentence.split()
    signs, capitals = list(map(_sign, words)), _capitals(sentence, words)
    tokens: list[str] = []
    positions: list[int] = []
    resume = speech = _past_speech(signs)
    opening = not speech
    for at, token in enumerate(signs):
        if token == _OPEN and tokens and at >= resume:
            resume = past_aside(words, at)
        if at < resume:
            continue
        if token in _MARKS:
            if words[at] == "." and at and capitals[at - 1] and len(words[at - 1]) <= 4:
                continue  # an abbreviation's, as in "Acme Corp. fell"
            opening = opening or token != COMMA
            if token not in SIGNS or not tokens or tokens[-1] in _MARKS:
                continue
        else:
            if capitals[at] and len(token) > 1:  # "I" is no name
                token = token.capitalize() if opening else NAME
            opening = False
        tokens.append(token)
        positions.append(at)
    if tokens and tokens[-1] in _MARKS:
        del tokens[-1], positions[-1]
    if tokens and (speech or "?" in words[positions[-1] + 1 :]):
        return Spelling(words, [QUOTED if speech else ASKS, *tokens], [-1, *positions])
    return Spelling(words, tokens, positions)


def lexicon_of(spellings: Sequence[Spelling]) -> Lexicon:
    """The signs, then in alphabetical order the words that aren't nearly always names."""
    tokens = Counter(chain.from_iterable(spelling.tokens for spelling in spellings))
    names = Counter(
        words[at]
        for words, read, positions in spellings
        for token, at in zip(read, positions, strict=True)
        if token == NAME
    )
    uses: Counter[str] = Counter()
    for token, count in tokens.items():
        if token not in SIGNS and names[word := token.lower()] <= 5 * tokens[word]:
            uses[word] += count
    found = Lexicon.from_uses(uses, most=MOST_WORDS)
    return Lexicon([*SIGNS, *sorted(found.words)], sorted(found.endings), letters=[])


def encode(spellings: Iterable[Spelling], lexicon: Lexicon) -> list[list[int]]:
    index = lexicon.index()

    @cache
    def entry(token: str) -> int:
        if token in SIGNS or token == token.lower():
            return index(token)
        found = index(token.lower())  # an opening capital makes a name only of an unknown word
        return found if found < len(lexicon.words) else index(NAME)

    return [list(map(entry, spelling.tokens)) for spelling in spellings]
