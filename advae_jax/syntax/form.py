"""A phrase in two parts: its words with the head as a lemma, and its form.

    these doctors             →  "this doctor"   plural, takes a plural verb
    has not been prescribed   →  "prescribe"     perfect, passive, negated

A sentence encoder makes little of an ending, so a model that is to change a tense or a number needs
them apart. Stored models were trained on these readings, so they must not change.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from advae_jax.syntax import nouns, verbs
from advae_jax.syntax.clauses import Clause
from advae_jax.syntax.lexicon import lemma_of
from advae_jax.syntax.words import Span, Word

_MODALS = ("will", "would", "can", "could", "shall", "should", "may", "might", "must")
_OF_FIRST_VERB = {
    verbs.PAST: "past",
    verbs.BASE: "bare",
    verbs.ING: "gerund",
    verbs.PARTICIPLE: "participle",
}
_OF_SUBJECT = {nouns.PLURAL: "takes a plural verb", nouns.FIRST_PERSON: "first person"}
_SINGULAR_OF = {"they": "it", "them": "it", "we": "I", "us": "me", "these": "this", "those": "that"}
# In the order of their dimensions.
FORMS = (
    *_OF_FIRST_VERB.values(),
    *("perfect", "progressive", "passive", "negated", "emphatic", "contracted"),
    *_MODALS,
    *("plural", "name", *_OF_SUBJECT.values(), "question"),
)


class Lemmatised(NamedTuple):
    text: str  # empty if the phrase is absent
    forms: frozenset[str] = frozenset()


def head_word(clause: Clause, role: str) -> Word | None:
    """A preposition's object stands for it."""
    if role == "verb":
        return clause.verb
    if role not in clause.phrases:
        return None
    head = clause.phrases[role].head
    return (head.child("pobj", "pcomp") if role == "pobj" else None) or head


def _holding(**forms: object) -> set[str]:
    return {name for name, holds in forms.items() if holds}


def _verb_group(clause: Clause, words: Sequence[Word]) -> Lemmatised:
    """In a question, the first auxiliary stands outside the phrase, and is no part of its form."""
    group = zip(clause.group.words, clause.group.chain, strict=True)
    chain = {word: verb for word, verb in group if word in words}
    first, steps = next(iter(chain.values())), list(pairwise(chain.values()))
    helped = {(helper.lemma, verb.form) for helper, verb in steps}
    negation = clause.group.negation
    is_negated = negation in words and negation is not None and negation.lower != "never"
    forms = _holding(
        perfect=("have", verbs.PARTICIPLE) in helped,
        progressive=any(form == verbs.ING for _, form in helped),
        passive=any(form == verbs.PARTICIPLE and lemma != "have" for lemma, form in helped),
        negated=is_negated,
        emphatic=("do", verbs.BASE) in helped and not is_negated,
        contracted=any("'" in word.lower for word in words),
    )
    forms.add(
        first.lemma if steps and first.lemma in _MODALS else _OF_FIRST_VERB.get(first.form, "")
    )

    def is_form(word: Word) -> bool:
        helps = word in chain and word is not clause.verb
        return (helps and chain[word].lemma in ("be", "have", "do", *_MODALS)) or (
            is_negated and word is negation
        )

    kept = (
        chain[word].lemma if word in chain else word.text for word in words if not is_form(word)
    )
    return Lemmatised(" ".join(kept), frozenset(forms - {""}))


def _noun_phrase(clause: Clause, role: str, head: Word, span: Span) -> Lemmatised:
    """A plural pronoun or determiner is read as its singular too, so that a phrase differs from its
    plural in the form alone.
    """
    singular = {
        word: _SINGULAR_OF[word.lower]
        for word in [*head.all("det"), head]
        if word.lower in _SINGULAR_OF and word.text != "US" and span[0] <= word.start < span[1]
    }
    if head.tag == "NNS" and (lemma := lemma_of(head.lower, "NNS")) != head.lower:
        singular[head] = lemma
    forms = _holding(plural=singular, name=head.tag.startswith("NNP") and not head.text.islower())
    if role == "subj" and clause.subject_agreement in _OF_SUBJECT:
        forms.add(_OF_SUBJECT[clause.subject_agreement])
    if role == "subj" and head.lower == "we":
        forms.add("first person")
    text = clause.text[: span[1]]
    for word in sorted(singular, key=lambda word: -word.start):
        text = text[: word.start] + singular[word] + text[word.end :]
    return Lemmatised(text[span[0] :], frozenset(forms))


def lemmatised(text: str, role: str, runs: Sequence[Span], clause: Clause | None) -> Lemmatised:
    """Of the phrase that has these `runs` of characters; only the frame has several.

    Where the parser's head isn't among them, the words stay as they are written.
    """
    written = " ".join(text[start:end] for start, end in runs)
    if role == "frame":
        return Lemmatised(written, frozenset(_holding(question="?" in written)))
    if not (runs and clause):
        return Lemmatised(written)
    span = runs[0][0], runs[-1][1]
    words = [word for word in clause.words if span[0] <= word.start and word.end <= span[1]]
    head = head_word(clause, role)
    if head is None or head not in words:
        return Lemmatised(written)
    return _verb_group(clause, words) if role == "verb" else _noun_phrase(clause, role, head, span)
