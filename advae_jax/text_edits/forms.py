"""The spelling of a word that an edit writes. Where that would be a guess, the edit is declined.

lemminflect lists rare forms beside the usual ones, and sometimes first. The tables here overrule
it for edits only: the clause reader must go on reading as stored models were trained.
"""

import re

from advae_jax.syntax import verbs
from advae_jax.syntax.lexicon import forms, lemma_of, lemmas, word_set
from advae_jax.syntax.nouns import SAME_IN_BOTH, SINGULAR
from advae_jax.syntax.verbs import ING, PARTICIPLE, PAST, PRESENT, Verb
from advae_jax.text_edits.requests import Declined


def _pairs(table: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in table.split())


_PASTS = _pairs(  # which are participles too
    """bid:bid bide:bided broadcast:broadcast can:canned clad:clad diagram:diagrammed
    enrol:enrolled fee:feed forecast:forecast gown:gowned jell:jelled light:lit mimic:mimicked
    mow:mowed outcrop:outcropped program:programmed quit:quit reprogram:reprogrammed saw:sawed
    shoe:shod tar:tarred wed:wed wet:wet will:willed"""
)
_USUAL = {
    PAST: _PASTS | _pairs("bestride:bestrode forgo:forwent joyride:joyrode weave:wove"),
    PARTICIPLE: _PASTS | _pairs("forego:foregone joyride:joyridden okay:okayed wake:woken"),
    ING: _pairs(
        """awe:awing enrol:enrolling forgo:forgoing mimic:mimicking outcrop:outcropping
        program:programming reprogram:reprogramming sting:stinging tar:tarring"""
    ),
    "VBZ": _pairs("can:cans forego:foregoes instill:instills okay:okays torpedo:torpedoes"),
    "NNS": _pairs(
        """aqua:aquas beef:beefs corpus:corpora die:dice discus:discuses lemma:lemmas locus:loci
        okay:okays opus:opuses patina:patinas retina:retinas tech:techs tuba:tubas"""
    ),
}
_SINGULARS = _pairs("chilies:chili leaves:leaf")
# These have none, or two: "bases" is the plural of "base" and of "basis".
_NO_CLEAR_SINGULAR = word_set("axes bases ellipses staves glasses goods pants panties shorts")
_UNCHANGING = SAME_IN_BOTH | word_set(
    """bison carp caribou cod elk halibut reindeer shrimp squid swine trout tuna hovercraft
    watercraft"""
)

_NUMBER = re.compile(r"\d+(?=(,\d{3})*(?![\d,]))")
_AN_ALWAYS, _A_ALWAYS = "ai", "bcdgjkpqtvwz"  # whether the letter is named or sounded
_KNOWN_ARTICLES = _pairs(
    "faq:an led:an nasa:a nato:a seo:an suv:an ufo:a un:a url:a us:a usb:a usher:an"
)
_EITHER_ARTICLE = ("herb", "histor", "homage")
# No English word begins like "FBI" or "MRI", so the letters are named, and the first as a vowel.
_NAMED_LETTERS = re.compile(r"f[^aeioulrjy]|[hlmnr][^aeiouyhc]|s[bdfgjrsxz]|x[^aeiouy]")


def _usual(lemma: str, tag: str) -> str:
    prefix, hyphen, last = lemma.rpartition("-")
    form = _USUAL[tag].get(last) or re.sub("[- ]", "", forms(last, tag)[0])  # not "over shot"
    return prefix + hyphen + form


def check_known(lemma: str) -> None:
    """Only the dictionary can tell "sautéed" from "agreed", and "vlogged" from "visited"."""
    last = lemma.rpartition("-")[2]
    if last not in lemmas(last, "VERB") + lemmas(last, "NOUN"):
        raise Declined("The verb isn't in the dictionary, so its other forms aren't known.")


def spelled(verb: Verb, agreement: str) -> str:
    lemma, form = verb
    if lemma != "be" and form == PRESENT and agreement == SINGULAR:
        return _usual(lemma, "VBZ")
    if lemma == "be" or form not in _USUAL:
        return verbs.spelled(verb, agreement)
    check_known(lemma)
    if lemma == "lie" and form != ING:
        raise Declined("“Lie” is two verbs, so its past may be “lay” or “lied”.")
    past, own = _usual(lemma, PAST), _usual(lemma, form)
    # A regular past is the participle too ("smelled", not "smelt"), unless that is like "shown".
    return past if form == PARTICIPLE and past.endswith("ed") and own[-1] != "n" else own


def is_same_in_both(noun: str) -> bool:
    return noun in _UNCHANGING or noun.endswith("fish")


def noun_in(number: str, noun: str) -> str | None:
    """A noun of the other number in this one. None if it has no such form, or that isn't known."""
    if is_same_in_both(noun):
        return noun
    if number == SINGULAR:
        new = _SINGULARS.get(noun) or lemma_of(noun, "NNS")
    else:
        new = _usual(noun, "NNS")
    is_guess = not lemmas(noun, "NOUN") and noun + "s" != new and new + "s" != noun
    return None if new == noun or is_guess or noun in _NO_CLEAR_SINGULAR else new


def article(text: str) -> str | None:
    """Either "a" or "an", to stand before `text`. None if its spelling doesn't tell its sound."""
    start = text.lstrip("\"'“‘($£€")
    if number := _NUMBER.match(start):  # "an 8", "an 11,000", "an 1850s", but "a 110"
        digits = number[0]
        is_teen = digits[:2] in ("11", "18") and len(digits) in (2, 4, 5)
        return "an" if digits[0] == "8" or is_teen else "a"
    if not (first := re.match("[A-Za-z]+", start)):
        return None
    word, is_abbreviation = first[0].lower(), len(first[0]) == 1 or first[0][1].isupper()
    if word[0] in _AN_ALWAYS + _A_ALWAYS:
        return "an" if word[0] in _AN_ALWAYS else "a"
    if word in _KNOWN_ARTICLES:
        return _KNOWN_ARTICLES[word]
    if len(word) == 1:  # "an X-ray", "a U.S. citizen"
        return "a" if word in "uy" else "an"
    is_known = any(lemmas(word, kind) for kind in ("NOUN", "ADJ", "VERB", "ADV")) or word == "one"
    if _NAMED_LETTERS.match(word) and (is_abbreviation or len(word) <= 4):
        return "an"
    if is_abbreviation or word.startswith(_EITHER_ARTICLE) or not (is_known or len(word) > 4):
        return None
    if word[0] not in "euhoxy":
        return "a"
    if word[0] in "ux" and not is_known:  # "an Uber", but "a Ugandan"
        return None
    import inflect  # it takes seconds, so only where it is needed

    return inflect.engine().a(word).split()[0]
