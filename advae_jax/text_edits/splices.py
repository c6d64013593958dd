"""Puts new words into the user's string, with the capitals of their place."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from advae_jax.syntax.lexicon import FUNCTION_WORDS, lemmas
from advae_jax.syntax.words import Phrase, Span

_WORD = re.compile(r"\w+")
_FIRST_WORD = re.compile(r"[^\W\d_]+|\d+(?![.)]\s|\d)")  # a list's "1." is no word
_TOKENISED = re.compile(r"\w [.!?]\s*$| (n't|'s|'re|'m|'ve|'ll|'d)\b")
_ABBREVIATED = re.compile(r"(?i)\b((\w\.){2,}|(inc|ltd|co|corp|jr|sr|st|etc|dr|mrs?|ms)\.)$")
_MARK_AT_END = re.compile(r"""[.!?]+(?=["'”’»)\]]*$)""")
_NATIONAL = ("ese", "ish", "an", "french", "dutch", "greek", "swiss", "i")  # adjectives' endings


def as_first(phrase: str) -> str:
    """With a capital, unless its first word is like "iPhone", "@name" or "<tag>"."""
    word = _WORD.search(phrase)
    if not word or not word[0].islower() or phrase[: word.start()].endswith(tuple("@#<$/.")):
        return phrase
    return phrase[: word.start()] + word[0].capitalize() + phrase[word.end() :]


def new_as_inner(phrase: str, maybe_first: bool) -> str:
    """A new phrase loses its capital only if it is plainly no name: "The dog", not "The Hague".

    `maybe_first`: it was written to open a sentence, so "Dogs" loses its capital too.
    """
    first, *rest = phrase.split() or [""]
    word = first.lower()
    if not first.istitle() or (rest and rest[0][0].isupper() and rest[-1][0].isupper()):
        return phrase
    is_plural = word not in (lemmas(word, "NOUN") or [word])
    is_common = word in FUNCTION_WORDS or (maybe_first and is_plural)
    return phrase[0].lower() + phrase[1:] if is_common else phrase


def as_inner(phrase: Phrase) -> str:
    """A parsed phrase's text, without a capital that it had only for opening its sentence."""
    first, text = phrase.words[0], phrase.text
    if _WORD.search(phrase.source, 0, first.start) or first.text[1:] != first.lower[1:]:
        return text
    is_known = any(lemmas(first.lower, kind) for kind in ("NOUN", "ADJ", "VERB", "ADV"))
    is_known |= first.tag in ("VBN", "VBG") or first.lower.endswith(("ed", "ive", "ous"))
    is_national = first.tag == "JJ" and first.lower.endswith(_NATIONAL)
    is_plural = phrase.words == [first] and first.lower[:-1] in lemmas(first.lower, "NOUN")
    is_common = is_known and not is_national and (is_plural or not first.tag.startswith("NNP"))
    if first.lower != "i" and (is_common or first.lower in FUNCTION_WORDS or first.tag == "CD"):
        return first.text.lower()[0] + text[1:]
    return text


def like(word: str, old: str) -> str:
    """`word` in the case of the word that it replaces."""
    if len(old) > 1 and old.isupper():
        return word.upper()
    return as_first(word) if old[:1].isupper() else word


class Splice(NamedTuple):
    """`new` takes the place of a span of the input, and brings any space that it needs."""

    start: int
    end: int
    new: str
    role: str
    asked: bool = False  # a phrase that the user asked for, as against grammar that follows


class Change(NamedTuple):
    """A phrase that was replaced, or words that were mended. Spans count characters."""

    role: str
    old: str  # "" if the phrase was absent
    new: str  # "" if it was removed
    span: Span  # of `new` in the result
    old_span: Span | None  # of `old` in the input


def is_tokenised(text: str) -> bool:
    return text.islower() and bool(_TOKENISED.search(text))


def is_cased(text: str) -> bool:
    """Whether its writer spells "I" with a capital."""
    return not (text.islower() or text[:1].islower()) or bool(re.search(r"\bI\b", text))


def without_final_mark(phrase: str) -> str:
    return phrase if _ABBREVIATED.search(phrase) else _MARK_AT_END.sub("", phrase).rstrip()


def removal(text: str, span: Span, role: str, asked: bool = False) -> Splice:
    """Takes out a span and the space before it, or after it if no word comes before."""
    start, end = span
    before = text[:start].rstrip()
    if before[-1:].isalnum() or (len(before) < start and _WORD.search(before)):
        return Splice(len(before), end, "", role, asked)
    return Splice(start, len(text) - len(text[end:].lstrip()), "", role, asked)


def final_mark_kept(text: str, splice: Splice, last: int) -> list[Splice]:
    """The sentence, which ends at `last`, keeps one final mark, even one that was in "U.S."."""
    had = _MARK_AT_END.search(text[splice.start : splice.end])
    if had and splice.end == last and not _MARK_AT_END.search(splice.new):
        return [Splice(last, last, had[0], splice.role)]
    if splice.new.endswith(".") and text[splice.end : last] == ".":
        return [Splice(splice.end, last, "", splice.role)]
    return []


def _merged(text: str, splices: Iterable[Splice]) -> list[Splice]:
    """In order, with neighbouring words of a verb as one: "likes" to "does not like"."""
    merged: list[Splice] = []
    for splice in sorted(splices, key=lambda splice: splice[:2]):
        last = merged[-1] if merged else None
        if last and splice.start < last.end:  # two removals claim the same space
            splice = splice._replace(start=last.end, end=max(last.end, splice.end))
        gap = text[last.end : splice.start] if last else ""
        if last and last.role == splice.role == "verb" and not gap.strip() and not last.asked:
            splice = splice._replace(start=last.start, new=last.new + gap + splice.new)
            merged.pop()
        merged.append(splice)
    return merged


def _with_capital(text: str, splices: list[Splice]) -> list[Splice]:
    """If the first word had a capital or was a number, a capital goes to what takes its place."""
    first = _FIRST_WORD.search(text)
    if not first or first[0].islower() or is_tokenised(text):
        return splices
    splices = list(splices)
    for index, splice in enumerate(splices):
        if splice.start <= first.start() <= splice.end:
            following = _WORD.match(text, splice.end)
            is_free = all(other.start > splice.end for other in splices[index + 1 :])
            if following and not splice.new and is_free:
                splice = splice._replace(end=following.end(), new=following[0])
            splices[index] = splice._replace(new=as_first(splice.new))
            break
    return splices


def _trimmed(text: str, start: int, end: int) -> Span:
    start = min(end, end - len(text[start:end].lstrip()))
    return start, start + len(text[start:end].rstrip())


def spliced(text: str, splices: Iterable[Splice]) -> tuple[str, list[tuple[Splice, Change]]]:
    """The new string, and what each splice changed in it."""
    result, read, changes = "", 0, []
    for splice in _with_capital(text, _merged(text, splices)):
        new = splice.new.upper() if text.isupper() and not splice.asked else splice.new
        result += text[read : splice.start] + new
        read = splice.end
        span = _trimmed(result, len(result) - len(new), len(result))
        old_span = _trimmed(text, splice.start, splice.end)
        if new != text[splice.start : splice.end]:
            change = Change(splice.role, text[slice(*old_span)], new.strip(), span, old_span)
            changes.append((splice._replace(new=new), change))
    return result + text[read:], changes


def rewritten(phrase: Phrase, splices: Iterable[Splice]) -> str:
    """A phrase's text with splices that lie inside it, and no capital for standing first."""
    text, start = as_inner(phrase), phrase.span[0]
    for splice in reversed(_merged(phrase.source, splices)):
        text = text[: max(splice.start - start, 0)] + splice.new + text[splice.end - start :]
    return text.strip()
