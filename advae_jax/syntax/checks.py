"""Parses an edit's result, to see that its roles are the ones intended."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.reading import stand_in
from advae_jax.syntax.verbs import LINKING
from advae_jax.syntax.words import Reader, Reading, Span, Word

_PREPOSITIONS = ("IN", "TO", "RB", "RP")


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
        return not is_other and bool(on_verb or inside[0].tag.startswith(_PREPOSITIONS))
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
