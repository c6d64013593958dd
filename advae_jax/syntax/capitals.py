"""Capitals follow the place: a sentence's first word has one, and a name keeps its own."""

import re

from advae_jax.syntax.lexicon import FUNCTION_WORDS, lemmas
from advae_jax.syntax.words import Phrase

_WORD = re.compile(r"\w+")
_NATIONAL = ("ese", "ish", "an", "french", "dutch", "greek", "swiss", "i")  # adjectives' endings


def as_first(phrase: str) -> str:
    """With a capital, unless its first word is like "iPhone", "@name" or "<tag>"."""
    word = _WORD.search(phrase)
    if not word or not word[0].islower() or phrase[: word.start()].endswith(tuple("@#<$/.")):
        return phrase
    return phrase[: word.start()] + word[0].capitalize() + phrase[word.end() :]


def new_as_inner(phrase: str, maybe_first: bool) -> str:
    """A new phrase loses its capital only if it is plainly no name: "The dog", not "The Hague".

    `maybe_first`: it was written to open a sentence, so "Young girls" and "Dogs" lose theirs too.
    """
    first, *rest = phrase.split() or [""]
    word = first.lower()
    if not first.istitle() or (rest and rest[0][0].isupper() and rest[-1][0].isupper()):
        return phrase
    is_plural = word not in (lemmas(word, "NOUN") or [word])
    is_adjective = rest and lemmas(word, "ADJ") and not word.endswith(_NATIONAL)
    is_common = word in FUNCTION_WORDS or (maybe_first and (is_plural or is_adjective))
    return phrase[0].lower() + phrase[1:] if is_common else phrase


def as_inner(phrase: Phrase) -> str:
    """A parsed phrase's text, without a capital that it had only for opening its sentence."""
    first, text = phrase.words[0], phrase.text
    if _WORD.search(phrase.source, 0, first.start) or first.text[1:] != first.lower[1:]:
        return text
    is_known = any(lemmas(first.lower, kind) for kind in ("NOUN", "ADJ", "VERB", "ADV"))
    is_known |= first.tag in ("VBN", "VBG") or first.lower.endswith(("ed", "ive", "ous"))
    is_national = first.tag == "JJ" and first.lower.endswith(_NATIONAL)
    is_common = is_known and not is_national and not first.tag.startswith("NNP")
    if first.lower != "i" and (is_common or first.lower in FUNCTION_WORDS or first.tag == "CD"):
        return first.text.lower()[0] + text[1:]
    return text


def like(word: str, old: str) -> str:
    """`word` in the case of the word that it replaces."""
    if len(old) > 1 and old.isupper():
        return word.upper()
    return as_first(word) if old[:1].isupper() else word
