"""Reads the main clauses of inputs, and reads results back to see that their roles are as meant.

Where the parser misses the verb, a second parse cuts the sentence before a word that may be it:
"Ann phones Bob." is read as "Ann should be ashamed." and "He brings Bob.", where little goes wrong.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.lexicon import FUNCTION_WORDS, lemmas, verb_tags
from advae_jax.syntax.repairs import hang
from advae_jax.syntax.verbs import AUXILIARIES, LINKING
from advae_jax.syntax.words import SUBJECTS, Phrase, Reader, Reading, Span, Word

PREDICATE = " should be ashamed."  # it shows no number
STAND_INS = {"VBZ": "brings", "VB": "bring", "VBD": "took"}  # never taken for nouns
SECOND_PARSES, SECOND_WORDS = 3, 36  # at most, for one sentence: a long one gets one try
_ENDS_SUBJECT = ("NN", "PRP", "RB", "CD", "VB", "JJ", "RP")
_OPENS_OBJECT = ("DT", "PRP", "NNP", "CD", "IN", "TO", "RP", "RB", "W", "CC")
_RELATIVES = ("who", "that", "which")
_RELATIVE = re.compile(r" (who|that|which) ([a-z]+)\b")
_POINTER = re.compile(r"(?:^|\b(?:of|about) )(th[ia][st]|th[eo]se|each|some|all) (\w+)", re.I)


def stand_in(word: Word) -> dict[int, str]:
    """A plain verb to show the parser in the word's place, if the word can be a main verb."""
    tags = () if word.lower in AUXILIARIES else verb_tags(word.lower)
    return next(({word.start: verb} for tag, verb in STAND_INS.items() if tag in tags), {})


def _as_subject(text: str) -> Reading:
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
    subject = _as_subject(text[: verb.start].rstrip())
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


def read_clauses(reader: Reader, texts: Sequence[str]) -> dict[str, Clause | None]:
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


def read_noun_phrases(reader: Reader, texts: Sequence[str]) -> dict[str, Phrase]:
    """Each is parsed as the subject of a short sentence."""
    readings = [_as_subject(text) for text in texts]
    phrases = {}
    for text, reading, words in zip(texts, readings, reader.parse(readings), strict=True):
        if own := [word for word in words if word.end <= len(text)]:
            tops = [word for word in own if not word.head or word.head.end > len(text)]
            # Where the parse is broken, the first noun with no noun after it is the best guess.
            nouns = [word for word in own if word.tag.startswith(("NN", "PRP"))]
            nouns = [word for word in nouns if word.dep not in ("compound", "poss")]
            head = (tops if len(tops) == 1 and tops[0].dep in SUBJECTS else nouns or own)[0]
            phrases[text] = Phrase(reading.text, head, own)
    return phrases


class Intended(NamedTuple):
    text: str
    spans: Mapping[str, Span]  # of the verb, and of the other roles that changed
    pronoun: str | None  # that can stand for the subject, if that is known to be a noun phrase


def _inside(words: list[Word], span: Span) -> list[Word]:
    return [w for w in words if span[0] <= w.start < span[1] and any(map(str.isalnum, w.text))]


def _fits(clause: Clause, role: str, span: Span) -> bool:
    inside, phrase = _inside(clause.words, span), clause.phrases.get(role)
    found = _inside(clause.words, phrase.span) if phrase else []
    if not inside or role == "verb":
        return any(word in inside for word in clause.group.words)
    if role == "subj" and not clause.there:
        return found == inside
    on_verb = [word for word in inside if word.head is clause.verb]
    if role == "pobj":  # it may well hang on the object, and read the same
        is_other = any(p.head in inside for name, p in clause.phrases.items() if name != role)
        return not is_other and bool(on_verb or inside[0].tag.startswith(("IN", "TO", "RB", "RP")))
    if not phrase or inside[0] not in found:
        return any(word.tag.startswith(("NN", "PRP", "CD")) for word in on_verb)
    is_adjective = phrase.head.tag == "JJ" and not phrase.head.child("det")
    return not is_adjective or clause.group.chain[-1].lemma in LINKING  # not "holds happy"


def _fault(text: str, spans: Mapping[str, Span], words: list[Word]) -> str | None:
    clause = main_clause(text, words)
    return next((r for r, span in spans.items() if not (clause and _fits(clause, r, span))), None)


def _simplified(intended: Intended, words: list[Word]) -> Reading:
    """The result with a pronoun for its subject and a plain verb, which the parser reads better."""
    text, spans, pronoun = intended
    start, end = spans.get("subj", (0, 0))
    verbs = [word for word in _inside(words, spans["verb"]) if not start <= word.start < end]
    is_simple = len(verbs) == 1 or (verbs and verbs[0].lower in ("do", "does", "did"))
    if pronoun and len(pronoun) <= end - start:
        pronoun = pronoun.capitalize() if start == 0 and not text.islower() else pronoun
        text = text[:start] + pronoun.ljust(end - start) + text[end:]
    return Reading(text, stand_in(verbs[-1]) if is_simple else {})


def faults(reader: Reader, results: Sequence[Intended]) -> list[str | None]:
    """For each result, the first role that it doesn't parse back to."""
    texts = list(dict.fromkeys(result.text for result in results))
    parses = dict(zip(texts, reader.parse([Reading(text) for text in texts]), strict=True))
    found = [_fault(text, spans, parses[text]) for text, spans, _ in results]
    again = {i: _simplified(r, parses[r.text]) for i, r in enumerate(results) if found[i]}
    for (index, reading), words in zip(again.items(), reader.parse([*again.values()]), strict=True):
        found[index] = _fault(reading.text, results[index].spans, words)
    return found
