"""Reasons to decline an edit: a doubtful parse, or a result that doesn't parse back as meant."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.lexicon import lemmas
from advae_jax.syntax.reading import stand_in
from advae_jax.syntax.repairs import COMPLEMENTS, is_free, reports
from advae_jax.syntax.words import SUBJECTS, Phrase, Reader, Reading, Span, Word
from advae_jax.text_edits.chains import LINKING


def is_doubtful(subject: Phrase, verb: Word, sentence: list[Word]) -> bool:
    """Weaker signs than `is_misread`'s: the verb may be right, but the subject's ends are not."""
    first, head = subject.words[0], subject.head
    before = sentence[: min(first.index, (verb.child("aux", "auxpass") or verb).index)]
    is_late = first.index > verb.index and not verb.child("expl")
    last = sentence[first.index - 1] if is_late else before[-1] if before else verb
    runs_on = any(is_free(word) and word.dep != "advcl" for word in before)
    runs_on &= first.lower == "i" or not reports(verb)
    lost_start = last.tag.startswith(("NN", "JJ")) and last.dep not in ("pobj", "npadvmod", "ROOT")
    lost_start |= last.tag in ("IN", "TO", "RP") or len(verb.all(*SUBJECTS)) > 1
    lost_end = any(word not in subject.words for word in head.all("relcl") + verb.all("relcl"))
    may_be_noun = verb.lower in lemmas(verb.lower, "NOUN") and not verb.child("aux", "auxpass")
    lost_end |= may_be_noun and subject.words[-1].lower in ("that", "this")  # "of that play"
    asked_for = first.tag.startswith("W") and first is not head and sentence[-1].lower == "?"
    took_clause = any(is_free(word) and word.dep != "acl" for word in subject.words[1:])
    has_rest = verb.child("expl", *COMPLEMENTS, "advmod", "prep", "ccomp", "dep")
    took_all = is_late and verb.dep == "ROOT" and not has_rest
    return runs_on or lost_start or lost_end or asked_for or took_clause or took_all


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
