"""The main clause of a parsed sentence, and its roles."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from advae_jax.syntax import nouns, verbs
from advae_jax.syntax.lexicon import verb_tags, word_set
from advae_jax.syntax.repairs import is_finite, is_misread, main_verb
from advae_jax.syntax.verbs import Chain
from advae_jax.syntax.words import SUBJECTS, Phrase, Span, Word

NEGATIONS = word_set("not n't nt never")
_CLOSERS = {"(": ")", "[": "]", '"': '"', "'": "'", "<": ">", "«": "»"}
_PAST_TIMES = word_set("yesterday ago last then earlier")
_PLACES = word_set("in on at near under behind beside inside outside during across along through")


class Group(NamedTuple):
    """A verb with its auxiliaries."""

    words: list[Word]
    chain: Chain
    negation: Word | None


@dataclass(frozen=True)
class Clause:
    text: str
    words: list[Word]
    group: Group
    phrases: dict[str, Phrase]  # subj, dobj and pobj, where it has them
    there: Word | None  # of "there is"

    @property
    def verb(self) -> Word:
        return self.group.words[-1]

    @property
    def is_finite(self) -> bool:
        return "subj" in self.phrases and self.group.chain[0].form in verbs.FINITE

    @cached_property
    def subject_agreement(self) -> str:
        return nouns.agreement(self.phrases["subj"]) if "subj" in self.phrases else nouns.PLURAL

    @cached_property
    def agreement(self) -> str:
        """The verb's, which is the subject's unless the writer or the parser has it otherwise."""
        return verbs.shown_agreement(self.group.words, self.group.chain, self.subject_agreement)

    @cached_property
    def inverted(self) -> Word | None:
        """In a question, the last word of the subject that follows the first verb."""
        subject, first = self.phrases.get("subj"), self.group.words[0]
        last = self.there or (subject and subject.words[-1])
        if not last or last.index < first.index:
            return None
        asks = any("?" in word.text for word in self.words[-2:]) or first.index == 0
        is_be = self.group.chain[0].lemma == "be"
        return last if last.index < self.verb.index or (asks and is_be) else None

    @cached_property
    def verb_words(self) -> list[Word]:
        """The group with its "not" and its particle; in a question, what follows the subject."""
        first, last = self.group.words[0].index, self.verb.index
        if self.inverted and self.inverted.index < last:
            first = min(w.index for w in self.group.words if w.index > self.inverted.index)
        for word in self.words[last + 1 : last + 3]:
            is_own = word is self.group.negation or (word.dep == "prt" and word.head is self.verb)
            last += is_own and word.index == last + 1
        return self.words[first : last + 1]

    @cached_property
    def spans(self) -> dict[str, Span]:
        spans = {role: phrase.span for role, phrase in self.phrases.items()}
        spans["verb"] = self.verb_words[0].start, self.verb_words[-1].end
        return {role: spans[role] for role in ("subj", "verb", "dobj", "pobj") if role in spans}


def group_of(verb: Word, sentence: list[Word], subject: str | None) -> Group:
    words = [w for w in verb.all("aux", "auxpass") if w.index < verb.index and w.tag != "TO"]
    words.append(verb)
    # After "be", the parser may hang "not" on the complement.
    near = [*sentence[words[0].index + 1 : words[0].index + 2], *verb.children]
    only = {sentence[word.index - 1] for word in sentence if word.lower == "only"}  # "not only"
    negation = next((word for word in near if word.lower in NEGATIONS and word not in only), None)
    in_past = any(w.lower in _PAST_TIMES or (w.tag == "VBD" and w not in words) for w in sentence)
    return Group(words, verbs.chain_of(words, subject, in_past), negation)


def _is_mark(word: Word) -> bool:
    return word.tag != "POS" and not any(c.isalnum() or c in "$£€%#+" for c in word.text)


def _with_pairs(sentence: list[Word], first: int, last: int) -> tuple[int, int]:
    """Widens a range of words over the quotes and brackets that it opens, closes or stands in."""
    for opener, closer in _CLOSERS.items():
        opened = first > 0 and sentence[first - 1].lower == opener
        after = [word.lower for word in sentence[last + 1 : last + 3]]
        closed = after[:1] == [closer] or (after[1:] == [closer] and after[0] in ".,!?")
        marks = [word.lower for word in sentence[first : last + 1] if word.tag != "POS"]
        is_unpaired = sum(mark in (opener, closer) for mark in marks) % 2
        if closed and (is_unpaired or opened):
            first, last = first - (not is_unpaired), last + 1 + after.index(closer)
        elif opened and is_unpaired:
            first -= 1
    return first, last


def phrase_of(text: str, sentence: list[Word], head: Word, taken: set[Word]) -> Phrase:
    """The unbroken part of its subtree, less the words `taken` and loose marks at its ends."""
    own = set(head.subtree()) - taken
    ends = []
    for side in (reversed(sentence[: head.index]), sentence[head.index + 1 :]):
        run = takewhile(lambda word: word in own or _is_mark(word), side)
        solid = [word for word in run if not _is_mark(word) and word.dep != "cc"]
        ends.append((solid or [head])[-1].index)
    first, last = _with_pairs(sentence, *ends)
    return Phrase(text, head, sentence[first : last + 1])


def _subject_of(verb: Word, there: Word | None) -> Word | None:
    subjects = verb.all(*SUBJECTS)
    before = [word for word in subjects if word.index < verb.index]
    before = [w for w in before if w.children or w.tag not in ("VBN", "RB")]  # "Attached is"
    if before:
        return before[-1]
    late = [word for word in subjects if word.index > verb.index] + verb.all("attr")
    return next(iter(late + verb.all("acomp", "dobj") if there else late), None)


def _objects(verb: Word) -> list[Word]:
    """What may be the object or complement, the likeliest first."""
    small_clauses = [word for word in verb.all("ccomp") if not is_finite(word)]  # "let us go"
    inner = [subject for word in small_clauses for subject in word.all("nsubj", "nsubjpass")]
    inner = [word for word in inner if word.index > verb.index]
    return verb.all("dobj") + verb.all("attr", "acomp", "oprd") + inner + verb.all("xcomp")


def main_clause(text: str, sentence: list[Word]) -> Clause | None:
    if not sentence:
        return None
    verb = main_verb(next((word for word in sentence if not word.head), sentence[0]))
    there = next((word for word in verb.all("expl") if word.lower == "there"), None)
    subject, phrases = _subject_of(verb, there), {}
    taken = {verb, *verb.all("aux", "auxpass", "neg")}
    if not verb.tag.startswith(("VB", "MD")) and not (subject and verb_tags(verb.lower)):
        participles = [word for word in verb.all("acl") if word.tag == "VBG"]
        if not participles or not verb.tag.startswith("NN"):
            return None
        subject, verb = verb, participles[0]  # a caption: "A man holding a box."
        taken = set(verb.subtree())
    if subject:
        phrases["subj"] = phrase_of(text, sentence, subject, taken)
        if is_misread(phrases["subj"], verb, sentence):
            return None
    group = group_of(verb, sentence, nouns.agreement(phrases["subj"]) if subject else None)

    def add(role: str, heads: list[Word]) -> None:
        taken = {*group.words, *(word for phrase in phrases.values() for word in phrase.words)}
        if free := [head for head in heads if head not in taken and head is not group.negation]:
            phrases[role] = phrase_of(text, sentence, free[0], taken | {group.negation or verb})

    add("dobj", [] if there else _objects(verb))
    later = [word for word in verb.all("prep", "agent", "dative") if word.index > verb.index]
    add("pobj", [word for word in later if word.child("pobj", "pcomp", "prep")])
    # The parser often gives a noun the verb's place: "is holding a box in Oslo".
    role = "subj" if there else "dobj"
    if "pobj" not in phrases and role in phrases and (there or phrases[role].head.dep == "dobj"):
        _, head, words = phrases[role]
        places = [w for w in head.all("prep") if w.lower in _PLACES and w in words[1:]]
        is_short_end = places and len(sentence) - places[0].index <= 6
        if places and (there or is_short_end or verb.tag == "VBG"):
            before = set(words) - set(sentence[places[0].index :])
            phrases[role] = phrase_of(text, sentence, head, set(sentence) - before)
            add("pobj", places)
    return Clause(text, sentence, group, phrases, there)
