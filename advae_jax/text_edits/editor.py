"""Text edits: the parser's roles and the dictionary's grammar, applied to the user's string."""

from collections.abc import Iterator, Sequence

from advae_jax.syntax.clauses import Clause
from advae_jax.syntax.reading import KEPT_CHARACTERS, shared_reader
from advae_jax.syntax.roles import ROLE_NAMES
from advae_jax.syntax.words import Phrase, Reader, Reading, Span, parts
from advae_jax.text_edits.drafts import draft
from advae_jax.text_edits.guards import (
    Intended,
    faults,
    misleading,
    plain,
    plain_request,
    reads_alike,
)
from advae_jax.text_edits.new_phrases import taken_from, wanted
from advae_jax.text_edits.requests import Declined, NewPhrase, Outcome, Request
from advae_jax.text_edits.splices import Change, Splice, spliced
from advae_jax.text_edits.subjects import read_noun_phrases
from advae_jax.text_edits.voice import without_by

__all__ = ["Editor", "NewPhrase", "Outcome", "Request", "Span"]


def _intended_spans(clause: Clause, changes: list[tuple[Splice, Change]]) -> dict[str, Span]:
    """Where the result has its verb, a new subject, and the phrases that were asked for."""
    start, end = clause.group.words[0].start, clause.spans["verb"][1]
    # The group may grow past a question's subject or an adverb: "will always be".
    end = max([end, *(s.end for s, _ in changes if s.role == "verb" and s.start == s.end)])
    start = min([start, *(splice.start for splice, _ in changes if splice.role == "verb")])
    shift = growth = 0
    spans: dict[str, Span] = {}
    for splice, change in changes:
        more = len(splice.new) - (splice.end - splice.start)
        if splice.start <= end and (splice.role == "verb" or splice.start >= start):
            growth += more * (splice.role == "verb" or splice.start < end)
        elif splice.end <= start:
            shift += more
        is_phrase = splice.role == "subj" or (splice.asked and splice.role != "verb")
        if is_phrase and any(map(str.isalnum, change.new)):
            spans.setdefault(splice.role, change.span)
    return spans | {"verb": (start + shift, end + shift + growth)}


def _edited(
    request: Request, clause: Clause | None, noun_phrases: dict[str, Phrase]
) -> tuple[Outcome, Intended | None]:
    if request == Request(request.text):
        return Outcome(request.text), None
    try:
        if clause is None:
            raise Declined("No main verb was found in the sentence.")
        splices, negated, pronoun = draft(clause, request, noun_phrases)
    except Declined as reason:
        return Outcome(request.text, warnings=(str(reason),)), None
    text, changes = spliced(request.text, splices)
    if text == request.text:
        return Outcome(text), None
    negation = "added" if negated else "removed"
    outcome = Outcome(
        text,
        replaced=tuple(change for splice, change in changes if splice.asked),
        mended=tuple(change for splice, change in changes if not splice.asked),
        negation=None if negated == bool(clause.group.negation) else negation,
    )
    return outcome, Intended(text, _intended_spans(clause, changes), pronoun)


def _why_unclear(reader: Reader, request: Request, role: str) -> str:
    phrase = request.phrases.get(role)
    if role == "pobj" and phrase and phrase.typed:
        (words,) = reader.parse([Reading(phrase.text)])
        if words and words[0].tag not in ("IN", "TO"):
            return f"Add the preposition to “{phrase.text}”, as in “in {phrase.text}”."
    return f"The result wouldn't read as meant: its {ROLE_NAMES[role]} is unclear."


def _new_subjects(requests: Sequence[Request]) -> Iterator[str]:
    for request in requests:
        for role, phrase in request.phrases.items():
            if role == "subj" or (request.voice and role != "verb"):
                yield (phrase if role == "subj" else without_by(phrase)).text


def _doubted(text: str, phrase: NewPhrase | None, plainly: NewPhrase | None) -> NewPhrase | None:
    """The phrase, with a doubt if the plain form of its text has another in that role."""
    if reads_alike(*(one.text if one else "" for one in (phrase, plainly))):
        return phrase
    return (phrase or NewPhrase("", typed=False))._replace(doubt=misleading(text))


class Editor:
    """Edits the main clause of each string's first sentence. Needs the parser."""

    def __init__(self) -> None:
        self._reader = shared_reader()

    def spans(self, texts: Sequence[str]) -> list[dict[str, Span]]:
        """Where each role stands. Absent roles are left out."""
        return self._reader.spans(texts)

    def taken(self, texts: Sequence[str], role: str) -> list[NewPhrase | None]:
        """Each text's phrase in that role, ready to move into another sentence."""
        found, plainly = (
            [taken_from(clause, role) for clause in self._reader.clauses(each)]
            for each in (texts, list(map(plain, texts)))
        )
        return list(map(_doubted, texts, found, plainly))

    def edit(self, requests: Sequence[Request], check: bool = True) -> list[Outcome]:
        """`check=False` skips parsing the results, to rank many drafts cheaply."""
        sizes = [len(r.text) + sum(len(p.text) for p in r.phrases.values()) for r in requests]
        batches = (requests[part] for part in parts(sizes, KEPT_CHARACTERS // 2))
        return [outcome for batch in batches for outcome in self._edit(batch, check)]

    def _edit(self, requests: Sequence[Request], check: bool) -> list[Outcome]:
        """An edit stands only if the plain form of its text comes out the same."""
        requests, outcomes = self._as_typed(requests, check)
        twins = {row: twin for row, r in enumerate(requests) if (twin := plain_request(r)) != r}
        _, plainly = self._as_typed(list(twins.values()), check=False)
        for row, other in zip(twins, plainly, strict=True):
            text, phrases, *_ = requests[row]
            if not reads_alike(outcomes[row].text, other.text):
                warning = misleading(text, *(phrase.text for phrase in phrases.values()))
                outcomes[row] = Outcome(text, warnings=(warning,))
        return outcomes

    def _as_typed(
        self, requests: Sequence[Request], check: bool
    ) -> tuple[list[Request], list[Outcome]]:
        """The requests less what changes nothing, and their outcomes."""
        clauses = list(self._reader.clauses([request.text for request in requests]))
        reader = self._reader.words
        requests = list(map(wanted, requests, clauses))
        subjects = read_noun_phrases(reader, list(dict.fromkeys(_new_subjects(requests))))
        edits = [_edited(*pair, subjects) for pair in zip(requests, clauses, strict=True)]
        outcomes = [outcome for outcome, _ in edits]
        results = {index: result for index, (_, result) in enumerate(edits) if result and check}
        for index, role in zip(results, faults(reader, [*results.values()]), strict=True):
            if role:
                warning = _why_unclear(reader, requests[index], role)
                outcomes[index] = Outcome(requests[index].text, warnings=(warning,))
        return requests, outcomes
