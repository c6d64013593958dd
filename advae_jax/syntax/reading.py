"""Reads the main clauses of strings.

Where the parser misses the verb, a second parse cuts the sentence before a word that may be it:
"Ann phones Bob." is read as "Ann should be ashamed." and "He brings Bob.", where little goes wrong.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.lexicon import FUNCTION_WORDS, lemmas, verb_tags
from advae_jax.syntax.repairs import hang
from advae_jax.syntax.verbs import AUXILIARIES
from advae_jax.syntax.words import SUBJECTS, Reader, Reading, Span, Word, parts

PREDICATE = " should be ashamed."  # it shows no number
STAND_INS = {"VBZ": "brings", "VB": "bring", "VBD": "took"}  # never taken for nouns
SECOND_PARSES, SECOND_WORDS = 3, 36  # at most, for one sentence: a long one gets one try
KEPT_CHARACTERS = 200_000  # of the latest inputs, whose parses are kept for the next call
_ENDS_SUBJECT = ("NN", "PRP", "RB", "CD", "VB", "JJ", "RP")
_OPENS_OBJECT = ("DT", "PRP", "NNP", "CD", "IN", "TO", "RP", "RB", "W", "CC")
_RELATIVES = ("who", "that", "which")
_RELATIVE = re.compile(r" (who|that|which) ([a-z]+)\b")
_POINTER = re.compile(r"(?:^|\b(?:of|about) )(th[ia][st]|th[eo]se|each|some|all) (\w+)", re.I)


def stand_in(word: Word) -> dict[int, str]:
    """A plain verb to show the parser in the word's place, if the word can be a main verb."""
    tags = () if word.lower in AUXILIARIES else verb_tags(word.lower)
    return next(({word.start: verb} for tag, verb in STAND_INS.items() if tag in tags), {})


def as_subject(text: str) -> Reading:
    """A noun phrase in a short sentence, with plain words for those that mislead the parser."""
    plain = {m.start(1): "the" for m in _POINTER.finditer(text) if lemmas(m[2], "NOUN")}
    relative = _RELATIVE.search(text)
    if relative and relative.start(1) not in plain:
        plain |= stand_in(Word(relative[2], relative[2], *relative.span(2), 0))
    return Reading(text + PREDICATE, plain)


def _is_plausible(clause: Clause | None) -> bool:
    return bool(clause and clause.is_finite and clause.agreement == clause.subject_agreement)


def _possible_verbs(words: list[Word], clause: Clause | None) -> list[Word]:
    """Words that may open the verb group, the likeliest first."""
    is_command = clause and "subj" not in clause.phrases and clause.verb.tag == "VB"
    is_caption = clause and "subj" in clause.phrases and clause.group.chain[0].form == "VBG"
    if is_caption and not any(word.tag in ("VBZ", "VBP", "VBD") for word in words):
        return []
    if clause and is_command and clause.verb.index < 2:
        return []
    found = []
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        is_auxiliary = word.lower in AUXILIARIES and word.tag in ("VBZ", "VBP", "VBD", "MD")
        if (
            before.tag.startswith(_ENDS_SUBJECT)
            and before.tag != "PRP$"
            and before.lower not in (*AUXILIARIES, *_RELATIVES, "not", "n't", "most")
            and word.text.islower()
            and word.lower not in FUNCTION_WORDS
            and after.lower != "of"
            and (is_auxiliary or stand_in(word))
        ):
            opens_object = is_auxiliary or after.tag.startswith(_OPENS_OBJECT)
            if opens_object or words[-1].tag == ".":
                found.append((not is_auxiliary, not opens_object, word.index))
        if word.text in ",;:" and found and not is_auxiliary:
            break
    most = max(1, min(SECOND_PARSES, SECOND_WORDS // max(len(words), 1)))
    return [words[index] for *_, index in sorted(found)[:most]]


def _halves(text: str, verb: Word) -> tuple[Reading, Reading]:
    is_singular = "VBZ" in verb_tags(verb.lower) or verb.lower == "was"
    pronoun = ("He" if is_singular else "We")[: verb.start].ljust(verb.start)  # offsets hold
    subject = as_subject(text[: verb.start].rstrip())
    return subject, Reading(pronoun + text[verb.start :], stand_in(verb))


def _joined(text: str, verb: Word, left: list[Word], right: list[Word]) -> Clause | None:
    """The halves as one tree, if each was read as a clause."""
    if len(left) != verb.index + 4 or len(right) < 2 or right[1].start != verb.start:
        return None
    be, (pronoun, *rest) = left[-3], right
    main = pronoun.head
    if be.head or len(be.all(*SUBJECTS)) != 1 or be.child("ccomp") or not main or main.head:
        return None
    main.children.remove(pronoun)
    words = left[: verb.index] + rest
    for index, word in enumerate(words):
        word.index = index
    for word in words[: verb.index]:
        if word.head in left[verb.index :]:
            hang(word, main, word.dep)
    clause = main_clause(text, words)
    return clause if clause and clause.group.words[0] is rest[0] else None


def _read(reader: Reader, texts: Sequence[str]) -> dict[str, Clause | None]:
    sentences = dict(zip(texts, reader.parse([Reading(text) for text in texts]), strict=True))
    clauses = {text: main_clause(text, words) for text, words in sentences.items()}
    doubts = {
        text: _possible_verbs(sentences[text], clause)
        for text, clause in clauses.items()
        if not _is_plausible(clause)
    }
    while tries := [(text, verbs.pop(0)) for text, verbs in doubts.items() if verbs]:
        halves = reader.parse([half for text, verb in tries for half in _halves(text, verb)])
        for (text, verb), left, right in zip(tries, halves[::2], halves[1::2], strict=True):
            if _is_plausible(clause := _joined(text, verb, left, right)):
                clauses[text], doubts[text] = clause, []
    return clauses


class ClauseReader:
    """Reads the main clause of each string's first sentence. Needs the parser.

    Models with the parser's cut were trained on its spans, so those must not change.
    """

    def __init__(self) -> None:
        self.words = Reader()
        self._recent: dict[str, Clause | None] = {}  # the newest first

    def clauses(self, texts: Sequence[str]) -> Iterator[Clause | None]:
        for part in parts([len(text) for text in texts], KEPT_CHARACTERS // 2):
            recent, distinct = self._recent, dict.fromkeys(texts[part])
            found = {text: recent[text] for text in distinct if text in recent}
            found |= _read(self.words, [text for text in distinct if text not in found])
            kept = list((found | recent).items())
            self._recent = dict(kept[next(parts([len(text) for text, _ in kept], KEPT_CHARACTERS))])
            yield from (found[text] for text in texts[part])

    def spans(self, texts: Sequence[str]) -> list[dict[str, Span]]:
        """Where each role stands. Absent roles are left out."""
        return [dict(clause.spans) if clause else {} for clause in self.clauses(texts)]


@cache
def shared_reader() -> ClauseReader:
    """One for the process, since the cutter, a prior and a text edit often read the same text."""
    return ClauseReader()
