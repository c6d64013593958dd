"""A verb group as a chain of lemmas and forms."""

from typing import NamedTuple

from advae_jax.syntax.lexicon import forms, lemma_of, verb_tags, word_set
from advae_jax.syntax.nouns import FIRST_PERSON, PLURAL, SINGULAR
from advae_jax.syntax.words import Word

PRESENT, PAST, MODAL, BASE, ING, PARTICIPLE = "VBP", "VBD", "MD", "VB", "VBG", "VBN"
FINITE = (PRESENT, PAST, MODAL)


class Verb(NamedTuple):
    lemma: str
    form: str


Chain = tuple[Verb, ...]  # the auxiliaries, then the main verb

_MODALS = word_set("will would can could shall should may might must ought")
_SHORT = {"ca": "can", "wo": "will", "sha": "shall", "'ll": "will", "ll": "will", "'d": "would"}
_SHORT |= {"'s": "is", "s": "is", "'re": "are", "re": "are", "'m": "am", "m": "am", "ai": "is"}
_SHORT |= {"'ve": "have", "ve": "have", "d": "would", "r": "are"}
_BE = {"am": PRESENT, "is": PRESENT, "are": PRESENT, "was": PAST, "were": PAST}
_BE |= {"be": BASE, "being": ING, "been": PARTICIPLE}
_SHOWS = {"am": FIRST_PERSON, "is": SINGULAR, "was": SINGULAR, "are": PLURAL, "were": PLURAL}
_MOSTLY_PAST = word_set("found saw fell felt lay wound ground")
AUXILIARIES = _MODALS | {*_SHORT, *_BE, "have", "has", "had", "do", "does", "did"}


def in_full(words: list[Word]) -> list[str]:
    """The verbs of a group, with contractions spelled out."""
    first, *rest = [word.lower for word in words]
    before_participle = bool(rest) and words[1].tag in (PARTICIPLE, PAST)
    if first in ("'d", "d") and before_participle:
        return ["had", *rest]
    is_perfect = words[0].dep == "aux" or words[-1].child("dobj") or {"been", "got"} & {*rest}
    if first in ("'s", "s") and before_participle and is_perfect:
        return ["has", *rest]
    return [_SHORT.get(word, word) for word in (first, *rest)]


def _first_form(word: str, tag: str, subject: str | None, in_past: bool) -> str:
    """The dictionary overrules the tagger, which often takes one form for another."""
    possible = verb_tags(word) or {tag}
    if BASE in possible and PAST in possible:  # "hurt" is present, unless something says otherwise
        is_past = tag in (PAST, PARTICIPLE) and (in_past or word in _MOSTLY_PAST)
        return PAST if subject == SINGULAR or is_past else PRESENT
    if possible & {BASE, PRESENT, "VBZ"}:
        return PRESENT
    return next((form for form in (PAST, ING, PARTICIPLE) if form in possible), PRESENT)


def chain_of(words: list[Word], subject: str | None, in_past: bool = False) -> Chain:
    """`subject` is its agreement, or None in a command. `in_past`: other words tell the past."""
    chain: list[Verb] = []
    for word, text in zip(words, in_full(words), strict=True):
        if text in _BE:
            chain.append(Verb("be", _BE[text]))
        elif text in _MODALS | {"need", "dare"} and not chain and (words[1:] or word.tag == MODAL):
            chain.append(Verb(text, MODAL))
        else:
            if not chain:
                form = _first_form(text, word.tag, subject, in_past)
            elif chain[-1].form == MODAL or chain[-1].lemma == "do":
                form = BASE
            else:
                form = ING if text.endswith("ing") else PARTICIPLE
            lemma = text if BASE in verb_tags(text) and form == PRESENT else None
            tag = "VBZ" if form == PRESENT and text.endswith("s") else form
            chain.append(Verb(lemma or lemma_of(text, tag), form))
    return tuple(chain)


def spelled(verb: Verb, agreement: str) -> str:
    lemma, form = verb
    if lemma == "be" and form == PRESENT:
        return {SINGULAR: "is", PLURAL: "are", FIRST_PERSON: "am"}[agreement]
    if lemma == "be" and form == PAST:
        return "were" if agreement == PLURAL else "was"
    if form == PRESENT and agreement == SINGULAR:
        return forms(lemma, "VBZ")[0]
    return lemma if form in (MODAL, BASE, PRESENT) else forms(lemma, form)[0]


def shown_agreement(words: list[Word], chain: Chain, subject: str) -> str:
    """The subject's agreement, unless the verb shows another, as in "the team are"."""
    first = in_full(words)[0]
    if spelled(chain[0], subject) == first:
        return subject
    if chain[0].form == PRESENT and first not in _SHOWS:
        return PLURAL if first == chain[0].lemma else SINGULAR
    return _SHOWS.get(first, subject)
