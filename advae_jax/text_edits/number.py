"""A noun phrase in the other number."""

from advae_jax.syntax import nouns
from advae_jax.syntax.lexicon import lemmas, word_set
from advae_jax.syntax.nouns import PLURAL, SINGULAR
from advae_jax.syntax.words import Phrase, Word
from advae_jax.text_edits.forms import article, noun_in
from advae_jax.text_edits.requests import Declined
from advae_jax.text_edits.splices import Splice, like, removal, rewritten

_MANY = word_set("dozens hundreds thousands millions billions tons loads")
_UNCOUNTABLE = word_set(
    """information advice equipment furniture luggage evidence research knowledge music weather
    traffic homework money staff stuff feedback software progress data media"""
)
_TO_PLURAL = {"this": "these", "that": "those", "every": "all", "each": "all", "another": "other"}
_TO_SINGULAR = {"these": "this", "those": "that", "all": "every", "both": "each"}
_WHOLE_PLURALS = {"this": "these", "that": "those", "something": "some things"}
_WHOLE_PLURALS |= {"somebody": "some people", "anybody": "any people", "everybody": "all people"}
_WHOLE_PLURALS |= {"someone": "some people", "anyone": "any people", "everyone": "all people"}
_WHOLE_PLURALS |= {"no one": "no people", "nobody": "no people", "everything": "all things"}
_WHOLES = _WHOLE_PLURALS | {plural: singular for singular, plural in _WHOLE_PLURALS.items()}
_AMOUNTS = word_set("some many several few various numerous multiple most more")


def _determiners(phrase: Phrase, number: str, noun: str) -> list[Splice]:
    """What stands before the noun: "a" goes or comes, "this" becomes "these", a count goes."""
    head, source = phrase.head, phrase.source
    before = [word for word in phrase.words if word.index < head.index]
    own = [word for word in before if word.head is head]
    table = _TO_PLURAL if number == PLURAL else _TO_SINGULAR
    counts = [w for w in own if w.dep in ("nummod", "predet") or w.lower in _AMOUNTS]
    counts = [word for word in counts if word.lower != "such"]
    gone = [word for count in counts for word in count.subtree() if word in before]
    if any(word.tag == "$" or word.text == "+" for word in gone):  # "$8 meals" are not eight
        raise Declined(f"It isn't clear what the number in “{phrase.text}” counts.")
    gone += [w for w in own if w.lower in ("a", "an") and w not in gone]
    kept = [word for word in before if word not in gone]
    splices = [removal(source, (word.start, word.end), "subj") for word in gone]
    turned = [word for word in kept if word.head is head and word.lower in table]
    splices += [Splice(word.start, word.end, table[word.lower], "subj") for word in turned]
    if number == SINGULAR and not any(word.dep in ("det", "poss") for word in kept):
        first = next((word for word in kept if word.lower != "such"), head)  # "such a case"
        if first.lower == "other":
            return [*splices, Splice(first.start, first.end, "another", "subj")]
        after = noun if first is head else source[first.start : head.end]
        if not (a := article(after)):
            raise Declined(f"It isn't clear whether “a” or “an” stands before “{after}”.")
        splices.append(Splice(first.start, first.start, f"{a} ", "subj"))
    return splices


def _renumbered_part(phrase: Phrase, whole: Word) -> str | None:
    """For "one of the boys" and "some of the boys". None if what follows "of" can't be counted."""
    head, of = phrase.head, whole.head or whole
    is_part = head.tag == "CD" or head.lower in nouns.PARTS | _AMOUNTS | _MANY | {"each", "both"}
    is_definite = whole.child("det", "poss") or whole.tag == "PRP"
    if (
        not (is_part and is_definite and nouns.head_agreement(whole) == PLURAL)
        or head.lower == "none"
    ):
        return None
    part = {"each": "all", "all": "each", "both": "each", "one": "some"}.get(head.lower, "one")
    return f"{part} {phrase.source[of.start : phrase.span[1]]}"


def in_number(phrase: Phrase, number: str, inner_verbs: list[Splice]) -> str:
    """A noun phrase in the other number. `inner_verbs` mends its relative clause."""
    head = phrase.head
    word, whole = head.lower, nouns.whole_of(head)
    if text := _WHOLES.get(phrase.text.lower()) or (whole and _renumbered_part(phrase, whole)):
        return text
    determiners = {other.lower for other in head.all("det", "poss", "nummod")}
    is_name = head.tag == "NNP" and not (determiners and lemmas(word, "NOUN"))
    is_name |= head.tag == "NNP" and head.text.istitle() and bool(head.child("compound"))
    is_member = head.text.istitle() and determiners & {"a", "an", "this", "that"}  # "an Iraqi"
    if (
        ((is_name or not head.tag.startswith("NN")) and not is_member)
        or not word.isalpha()
        or (number == PLURAL and not determiners)  # a mass, as in "Water boils"
        or word in _UNCOUNTABLE | nouns.SINGULAR_IN_S | nouns.PLURAL_WORDS
        or (word in nouns.PARTS | nouns.SEVERAL | _MANY and whole)
        or len(nouns.conjuncts_of(phrase)) > 1
        or head.child("appos")
    ):
        raise Declined(f"“{phrase.text}” has no {number} that can be worked out.")
    if not (noun := noun_in(number, word)):
        raise Declined(f"“{head.text}” has no {number} that can be worked out.")
    # "CEO" and "CEOs" keep their capitals.
    if head.index > 0 or head.tag.startswith("NNP") or head.text[1:] != word[1:]:
        regular = {word + "s": head.text + "s", word.removesuffix("s"): head.text[:-1]}
        noun = regular[noun] if noun in regular and noun != word else like(noun, head.text)
    splices = [*_determiners(phrase, number, noun), Splice(head.start, head.end, noun, "subj")]
    return rewritten(phrase, splices + inner_verbs)
