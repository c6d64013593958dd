"""Replaces phrases as text. No network is involved."""

import re
from bisect import bisect_right
from collections.abc import Container, Mapping
from typing import NamedTuple

from advae_jax.data.detokenizer import CLITIC
from advae_jax.data.tokenizer import ABBREVIATION, tokenize_as
from advae_jax.editing import capitals
from advae_jax.editing.spans import FINAL_MARK, Phrased, Span, token_starts
from advae_jax.settings import DataSettings

_MARK_AT_END = re.compile(rf"""{FINAL_MARK.pattern}(?=["'”’»)\]]*$)""")
_ENDS_ABBREVIATED = re.compile(rf"\b({ABBREVIATION.pattern})(?<=[\w.]\w\.)$", re.IGNORECASE)
_TOKENISED = re.compile(rf" [.!?]$| {CLITIC.pattern}")
VERB = 1  # the phrase that the cutters give the verb


class NewPhrase(NamedTuple):
    text: str  # "" removes the phrase
    maybe_first: bool = True  # so its capital may be only a sentence's
    source: Phrased | None = None  # the sentence that it was taken from


def taken_from(sentence: Phrased, index: int) -> NewPhrase:
    first = not any(map(sentence.phrase, range(index)))
    return NewPhrase(sentence.phrase(index), first, sentence)


def without_final_mark(phrase: str) -> str:
    return phrase if _ENDS_ABBREVIATED.search(phrase) else _MARK_AT_END.sub("", phrase)


def _in_their_places(
    old: list[str], new: Mapping[int, NewPhrase], vocabulary: Container[str]
) -> list[str]:
    """The phrases of the result, with the capitals and final marks that their places call for."""
    phrases = [
        without_final_mark(new[index].text.strip()) if index in new else phrase
        for index, phrase in enumerate(old)
    ]
    was_first, first = (next((i for i, x in enumerate(xs) if x), 0) for xs in (old, phrases))
    capital = capitals.begins_with_capital(old[was_first])
    for index, phrase in enumerate(phrases):
        changed = phrase != old[index]
        if not changed and (index == was_first) == (index == first):
            continue
        if index == first and capital:
            phrases[index] = capitals.as_first(phrase)
        elif new[index].maybe_first if changed else index == was_first:
            typed = changed and not new[index].source  # its capital may well be meant
            phrases[index] = capitals.as_inner(phrase, () if typed else vocabulary, index == VERB)
    return phrases


def _joined(sentence: Phrased, phrases: list[str]) -> tuple[str, list[Span]]:
    """The phrases, with all that stood between the old ones."""
    text, gap, spans = "", "", []
    read, begun, disturbed = 0, False, False
    for index, (phrase, (start, end)) in enumerate(zip(phrases, sentence.spans, strict=True)):
        changed = phrase != sentence.phrase(index)
        between, read = sentence.text[read:start], end
        gap += between.lstrip(" ,") if disturbed and not begun else between
        disturbed |= changed
        if not phrase:
            gap = gap.rstrip(" ,") if changed and begun else gap
            spans.append((len(text), len(text)))
            continue
        if begun and disturbed and CLITIC.match(phrase) and not _TOKENISED.search(sentence.text):
            gap = gap.rstrip()
        elif begun and disturbed and not gap:
            gap = " "
        text += gap + phrase
        spans.append((len(text) - len(phrase), len(text)))
        gap, begun, disturbed = "", True, changed
    return text + _ending(sentence, text, gap + sentence.text[read:]), spans


def _ending(sentence: Phrased, text: str, ending: str) -> str:
    """The sentence keeps one final mark, even if that was part of "U.S." or inside quotes."""
    old = sentence.text[: sentence.spans[-1][1]]
    had, has = _MARK_AT_END.search(old), _MARK_AT_END.search(text)
    if had and not has and not FINAL_MARK.search(ending):
        return had[0] + ending
    return ending.removeprefix(".") if text.endswith(".") and not had else ending


def with_spans(text: str, spans: list[Span], data: DataSettings) -> Phrased:
    """A sentence whose phrases are given. What follows the last goes with the last variable."""
    tokens = tokenize_as(text, data).split()
    starts, ends = token_starts(text, tokens), [end for _, end in spans]
    cut = [min(bisect_right(ends, start), len(spans) - 1) for start in starts]
    return Phrased(text, tokens, starts, cut, spans)


def paste(
    sentence: Phrased, new: Mapping[int, NewPhrase], vocabulary: Container[str], data: DataSettings
) -> Phrased:
    old = [sentence.phrase(index) for index in range(len(sentence.spans))]
    new = {i: x for i, x in new.items() if x.text not in (old[i], sentence.shown(i))}
    if not new:
        return sentence
    return with_spans(*_joined(sentence, _in_their_places(old, new, vocabulary)), data)
