"""A pronoun's case and number, and the reflexive that a subject takes."""

import re

from advae_jax.syntax.lexicon import lemmas, word_set
from advae_jax.syntax.nouns import PLURAL
from advae_jax.syntax.words import Phrase, Word
from advae_jax.text_edits.requests import Declined

_OBJECT_CASE = {"i": "me", "he": "him", "she": "her", "we": "us", "they": "them"}
_SUBJECT_CASE = {object_: subject for subject, object_ in _OBJECT_CASE.items()}
_REFLEXIVE = {"i": "myself", "you": "yourself", "he": "himself", "she": "herself", "it": "itself"}
_REFLEXIVE |= {"we": "ourselves", "they": "themselves"}
PERSONAL = frozenset(_REFLEXIVE)
REFLEXIVES = frozenset(_REFLEXIVE.values()) | {"yourselves", "themself"}
OTHER_NUMBER = {"i": "we", "we": "i", "he": "they", "she": "they", "it": "they", "you": "you"}

# A pronoun that is the whole phrase, one of its conjuncts, or comes before "all" or "both".
_PRONOUN = re.compile(
    r"(?i)(?:^|(?<= and )|(?<= or ))(i|me|him|s?he|her|we|us|the[ym])(?=$| and | or | all$| both$)"
)
_MALE = word_set(
    """man boy guy gentleman father dad son brother uncle nephew husband boyfriend grandfather
    grandpa king prince lord sir mr mr. actor waiter monk groom male lad adam alan andrew bill bob
    brian carl charles daniel david edward eric frank george henry jack james john joseph mark
    michael omar patrick paul peter richard robert stephen steve thomas tom william"""
)
_FEMALE = word_set(
    """woman girl lady mother mom mum daughter sister aunt niece wife girlfriend grandmother grandma
    queen princess mrs mrs. ms ms. miss actress waitress nun bride female widow alice amy ann anna
    anne barbara carol diana elizabeth emily emma eva helen jane jennifer jessica julia karen kate
    laura lena linda lisa lucy margaret maria mary nancy paula rachel sara sarah sophie susan"""
)
_PEOPLE = word_set(
    """person child kid baby toddler teenager adult friend student teacher doctor nurse chef cook
    driver worker player dancer singer artist author writer engineer scientist lawyer customer
    patient guest cousin parent neighbour neighbor manager officer president senator soldier athlete
    coach owner cashier someone somebody everyone everybody nobody anyone anybody who"""
)
_THINGS = word_set(
    """dog cat puppy kitten bird horse cow lion bear monkey elephant mouse fish animal robot machine
    computer car door program system cell virus company firm government committee council team group
    band school bank country nation city state party history problem story this that something
    everything nothing"""
)


def in_case(phrase: str, is_subject: bool, cased: bool) -> str:
    """As a subject, "him" is "he". `cased` is False in text that writes "i" for "I"."""
    table = _SUBJECT_CASE if is_subject else _OBJECT_CASE

    def changed(match: re.Match[str]) -> str:
        new = "US" if match[0] == "US" else table.get(match[0].lower(), match[0])
        return "I" if new == "i" and cased else new

    return _PRONOUN.sub(changed, phrase)


def pronoun_for(noun: Word) -> str | None:
    """One of "he", "she" and "it"; "they" for a person of either gender; None if it is unknown."""
    names = [word.lower for word in noun.all("compound") if noun.tag == "NNP"]
    for word in [*names, noun.lower, *lemmas(noun.lower, "NOUN")]:
        for pronoun, nouns in ("she", _FEMALE), ("he", _MALE), ("they", _PEOPLE), ("it", _THINGS):
            if word in nouns:
                return pronoun
    return None


def reflexive(subject: Phrase, text: str, agreement: str, old: str) -> str:
    """What takes the place of the reflexive `old`, once the subject reads `text`."""
    if text.lower() in PERSONAL:
        return _REFLEXIVE[text.lower()]
    if agreement == PLURAL:
        joined = {word.lower for word in [subject.head, *subject.head.all("conj")]}
        return "ourselves" if joined & {"i", "me", "we", "us"} else "themselves"
    pronoun = pronoun_for(subject.head)
    if not pronoun:
        raise Declined(f"“{old}” must change, and “{text}” may be a he, a she or an it.")
    return old if pronoun == "they" and old in ("himself", "herself") else _REFLEXIVE[pronoun]
