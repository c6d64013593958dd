"""A sentence as the role cutter reads it: what its capitals, digits and marks say of each word."""

import unicodedata
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from advae_jax.data.sentence import Sentence

# Signs stand for whole classes of tokens. They are in capitals, which no word is.
SIGNS = NAME, NUMBER, COMMA, BREAK, ASKS = "NAME", "NUMBER", "COMMA", "BREAK", "ASKS"
QUOTE, OPEN, CLOSE = "QUOTE", "OPEN", "CLOSE"  # these are not read
MARKS = {COMMA, BREAK, QUOTE, OPEN, CLOSE}


class Spelling(NamedTuple):
    tokens: list[str]  # words and signs
    positions: list[int]  # of each among the sentence's words; -1 for ASKS, which is put first


@lru_cache(2**16)
def sign_of(word: str) -> str:
    """The word itself, if it has no sign."""
    if any(map(str.isalpha, word)):
        return word
    if any(map(str.isdigit, word)):
        return NUMBER
    if word[0] in "\"'`":
        return QUOTE
    if word[0] in ".!?;:-":
        return BREAK
    return COMMA if word == "," else {"Ps": OPEN, "Pe": CLOSE}.get(unicodedata.category(word[0]), word)


def _capitals(sentence: str, words: list[str]) -> list[bool]:
    if not isinstance(sentence, Sentence) or sentence.text.islower():
        return [False] * len(words)
    text, starts = "".join(sentence.text.split()), [0, *accumulate(map(len, words))]
    if starts.pop() != len(text):  # `offsets` is always right, but takes longer than the cut
        text, starts = sentence.text, [start for start, _ in sentence.offsets]
    capitals = [text[start].isupper() for start in starts]
    shouted = not any(text[start].islower() for start in starts)
    return [False] * len(words) if shouted else capitals


def spell(sentence: str) -> Spelling:
    """Without quotation marks, asides in brackets, and the marks at either end.

    A capital makes a name, unless its place explains it. Such a word is given with its capital.
    """
    words = sentence.split()
    signs = list(map(sign_of, words))
    tokens: list[str] = []
    positions: list[int] = []
    resume, opening = 0, True
    for at, (sign, capital) in enumerate(zip(signs, _capitals(sentence, words), strict=True)):
        if at < resume:
            continue
        if sign in MARKS:
            if sign == OPEN and tokens and CLOSE in signs[at:]:
                resume = signs.index(CLOSE, at) + 1
                continue
            opening = opening or sign != COMMA
            if sign not in (COMMA, BREAK) or not tokens or tokens[-1] in MARKS:
                continue
        else:
            if capital and len(sign) > 1:
                sign = sign.capitalize() if opening else NAME
            opening = False
        tokens.append(sign)
        positions.append(at)
    if tokens and tokens[-1] in MARKS:
        del tokens[-1], positions[-1]
    if tokens and any("?" in word for word in words[positions[-1] + 1 :]):
        return Spelling([ASKS, *tokens], [-1, *positions])
    return Spelling(tokens, positions)
