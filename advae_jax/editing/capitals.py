"""Capitals follow the place: a sentence's first word has one, and a name keeps its own.

The model's vocabulary is in lower case, so it can't tell "Tom" from "The". These are rules of
English spelling, applied to the finished text. Where they are unsure, the capital stays.
"""

import re
from collections.abc import Container

_NEVER_NAMES = frozenset(
    """a an the this that these those some any no every each all both either neither another other
    many much more most few several such one two three four five six seven eight nine ten
    he she it we you they me him her us them my your his its our their there here
    someone somebody something anyone anybody anything everyone everybody everything nobody nothing
    people men women children who whom whose what which when where why how
    in on at by for from to of with without into onto over under near behind beside between through
    across along around about above below after before during against up down out off outside inside
    and but or so if because while although as not never always often sometimes now then today
    yesterday tomorrow please am is are was were be has have had do does did can could would should
    must might don doesn didn isn aren let""".split()  # noqa: SIM905
)
_WORD = re.compile(r"\w+")


def begins_with_capital(text: str) -> bool:
    return bool((word := _WORD.search(text)) and not word[0].islower())


def as_first(phrase: str) -> str:
    """With a capital, unless its first word is like "iPhone", "@name" or "<tag>"."""
    word = _WORD.search(phrase)
    if not word or not word[0].islower() or phrase[: word.start()].endswith(tuple("@#<$/.")):
        return phrase
    return phrase[: word.start()] + word[0].capitalize() + phrase[word.end() :]


def as_inner(phrase: str, vocabulary: Container[str], is_verb: bool) -> str:
    """Without the capital that it may have had only for standing first."""
    word = _WORD.match(phrase)
    if not word or word[0] != word[0].capitalize():
        return phrase
    lower, following = word[0].lower(), "".join(phrase.split()[1:2])
    plural = lower.endswith("s") and lower[:-1] in vocabulary and not following.istitle()
    modifier = following.islower() and following not in _NEVER_NAMES  # "Young girls"
    common = lower in vocabulary and lower != "i" and (plural or modifier)
    return lower + phrase[word.end() :] if lower in _NEVER_NAMES or is_verb or common else phrase


def like(word: str, old: str) -> str:
    """`word` in the case of the word that it replaces."""
    return word.upper() if old.isupper() else word.capitalize() if old.istitle() else word
