"""Agreement: with a new subject, does "is" become "are" where it should, and "thought" stay?

Few random pairs of sentences put that at stake, so the pairs are chosen for it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np

from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.parses import ROOT, Parse, Span

PERSONS = ("I", "singular", "plural")
VERB_KINDS, PAST = ("auxiliary", "regular", "I"), "past"
CASES, PAST_CASES = 600, 300  # at most
_ROUNDS = 10  # a sentence gives its subject at most this often, for each of the two measures

Forms = tuple[str, str, str]  # of one verb, for each of PERSONS
_AUXILIARIES = {
    word: forms
    for forms in [
        ("am", "is", "are"),
        ("was", "was", "were"),
        ("have", "has", "have"),
        ("do", "does", "do"),
    ]
    for word in forms
}
_SAME_IN_THE_PAST = word_set(  # so nobody can tell whether they should change
    "beat bet burst cast cost cut fit hit hurt let put quit read set shed shut split spread upset"
)
_PERSON_OF_PRONOUN = dict.fromkeys(["he", "she", "it"], "singular")
_PERSON_OF_PRONOUN |= dict.fromkeys(["we", "you", "they"], "plural") | {"i": "I"}
_PERSON_OF_TAG = {"NN": "singular", "NNP": "singular", "NNS": "plural", "NNPS": "plural"}


class Clause(NamedTuple):
    """A main clause's subject, and the first verb after it."""

    words: tuple[str, ...]
    subject: Span
    person: str
    verb: int
    forms: Forms | None  # None for a modal, a participle or a contraction

    def form(self, person: str) -> str | None:
        return self.forms and self.forms[PERSONS.index(person)]

    @property
    def is_past(self) -> bool:
        """Of a past tense that is the same for every subject."""
        return self.forms is not None and len(set(self.forms)) == 1


def _forms(word: str, tag: str) -> Forms | None:
    if word in _AUXILIARIES or word in _SAME_IN_THE_PAST or not word.isalpha():
        return _AUXILIARIES.get(word)
    if tag == "VBP":
        stem = re.sub(r"(?<=[^aeiou])y$", "ie", word)
        return word, stem + ("es" if re.search(r"(s|x|z|ch|sh|[^o]o)$", stem) else "s"), word
    if tag == "VBZ":
        stem = re.sub(r"(?<=..)ies$", "ys", word)
        stem = re.sub(r"(ss|x|zz|ch|sh|o|focus)es$|s$", r"\1", stem)
        return (stem, word, stem) if stem != word else None
    return (word, word, word) if tag == "VBD" else None


def main_clause(parse: Parse) -> Clause | None:
    """None if the subject's person is unknown, or its noun and its verb disagree about that."""
    root = parse.first(ROOT)
    heads = [] if root is None else parse.children(root, "nsubj", "nsubjpass", "nsubj:pass")
    if root is None or not heads:
        return None
    head, subject = heads[0], parse.subtree(heads[0])
    verb = min([root, *parse.children(root, "aux", "auxpass", "aux:pass", "cop")])
    words = tuple(word.lower() for word in parse.words)
    tags = parse.fine_tags or ("",) * len(words)
    forms = _forms(words[verb], tags[verb])
    by_noun = _PERSON_OF_PRONOUN.get(words[head]) or _PERSON_OF_TAG.get(tags[head])
    by_noun = "plural" if parse.children(head, "conj") else by_noun
    persons = [by_noun] if by_noun else ["singular", "plural"]
    persons = [one for one in persons if not forms or forms[PERSONS.index(one)] == words[verb]]
    if len(persons) != 1 or verb < subject[-1]:
        return None
    return Clause(words, subject, persons[0], verb, forms)


class Case(NamedTuple):
    """Sentence `a` is to get the subject of sentence `b`."""

    kind: str  # one of VERB_KINDS, or PAST
    a: int
    b: int
    expected: str  # a's verb, as it should then be
    forms: Forms
    earlier: int  # how many of those forms should come before it

    def is_right(self, result: str) -> bool:
        found = [word for word in result.lower().split() if word in self.forms]
        return found[self.earlier : self.earlier + 1] == [self.expected]


def _is_at_stake(a: Clause, person: str) -> bool:
    if a.is_past:
        return person != a.person
    is_negated = "".join(a.words[a.verb + 1 : a.verb + 2]) in ("n't", "n’t")
    if a.form(person) == "am" and is_negated:  # there is no "amn't"
        return False
    return a.form(person) != a.form(a.person)


def _case(rows: tuple[int, int], a: Clause, b: Clause) -> Case:
    assert a.forms
    kind = "auxiliary" if a.words[a.verb] in _AUXILIARIES else "regular"
    kind = PAST if a.is_past else "I" if "I" in (a.person, b.person) else kind
    before = [word for at, word in enumerate(a.words[: a.verb]) if at not in a.subject]
    earlier = sum(word in a.forms for word in [*before, *(b.words[at] for at in b.subject)])
    return Case(kind, *rows, a.forms[PERSONS.index(b.person)], a.forms, earlier)


def agreement_cases(parses: Sequence[Parse], seed: int) -> list[Case]:
    """Random pairs in which the verb must change, in equal numbers of each kind as far as the text
    has them; then pairs whose past tense must stay, though the subject's person changes.
    """
    rng = np.random.default_rng(seed)
    clauses = {row: clause for row, parse in enumerate(parses) if (clause := main_clause(parse))}
    sides = [
        (
            [row for row, a in clauses.items() if a.is_past == past and _is_at_stake(a, person)],
            [row for row, b in clauses.items() if b.person == person],
        )
        for past, person in product((False, True), PERSONS)
    ]
    by_kind: dict[str, dict[Case, None]] = defaultdict(dict)
    for _ in range(_ROUNDS):
        shuffled = ([rng.permutation(rows).tolist()[: 2 * CASES] for rows in two] for two in sides)
        pairs = [pair for takers, givers in shuffled for pair in zip(takers, givers, strict=False)]
        for a, b in (pairs[at] for at in rng.permutation(len(pairs))):
            case = _case((a, b), clauses[a], clauses[b])
            by_kind[case.kind][case] = None
    in_turn = zip_longest(*(by_kind[kind] for kind in VERB_KINDS))
    return [case for some in in_turn for case in some if case][:CASES] + [*by_kind[PAST]][
        :PAST_CASES
    ]
