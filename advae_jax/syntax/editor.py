"""Text edits: the parser's roles and the dictionary's grammar, applied to the user's string."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from advae_jax.errors import unknown_name
from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.drafts import draft, taken_from, wanted
from advae_jax.syntax.reading import read_clauses, read_noun_phrases, stand_in
from advae_jax.syntax.requests import CHOICES, NewPhrase, Outcome, Request
from advae_jax.syntax.roles import ROLE_NAMES, ROLES
from advae_jax.syntax.splices import Change, spliced
from advae_jax.syntax.words import Declined, Phrase, Reader, Reading, Span, Word

__all__ = ["CHOICES", "Change", "Editor", "NewPhrase", "Outcome", "Request", "Span"]

KEPT_CHARACTERS = 200_000  # of text whose parses are held at a time
_LETTERS = re.compile(r"\w.*\w|\w", re.DOTALL)


class _Draft(NamedTuple):
    outcome: Outcome
    intended: dict[str, Span] = {}  # noqa: RUF012  # where the result must have these roles


def _validate(request: Request) -> None:
    for role in request.phrases:
        if role not in ROLES:
            raise unknown_name("role", role, ROLES)
    for name, choices in CHOICES.items():
        if getattr(request, name) not in (None, *choices):
            raise unknown_name(name, getattr(request, name), choices)


def _drafted(request: Request, clause: Clause | None, noun_phrases: dict[str, Phrase]) -> _Draft:
    if request == Request(request.text):
        return _Draft(Outcome(request.text))
    try:
        if clause is None:
            raise Declined("No main verb was found in the sentence.")
        splices, negated = draft(clause, request, noun_phrases)
    except Declined as reason:
        return _Draft(Outcome(request.text, warnings=(str(reason),)))
    text, changes = spliced(request.text, splices)
    if text == request.text:
        return _Draft(Outcome(text))
    replaced = tuple(change for splice, change in changes if splice.asked)
    mended = tuple(change for splice, change in changes if not splice.asked)
    negation = None if negated == bool(clause.group.negation) else "added" if negated else "removed"

    start, end = clause.group.words[0].start, clause.spans["verb"][1]
    end = max(end, clause.inverted.end if clause.inverted else 0)
    growth = [(s.start, s.end, len(s.new) - (s.end - s.start)) for s, _ in changes]
    start += sum(more for _, last, more in growth if last < start)
    end += sum(more for first, _, more in growth if first <= end)
    near = [c.span for _, c in changes if c.role == "verb" and c.span[0] < end + 20]
    intended = {"verb": (min([start, *(a for a, _ in near)]), max([end, *(b for _, b in near)]))}
    for splice, change in reversed(changes):
        if (
            _LETTERS.search(change.new)
            and change.role != "verb"
            and (splice.asked or change.role == "subj")
        ):
            intended[change.role] = change.span
    return _Draft(Outcome(text, replaced, mended, (), negation), intended)


def _misread(draft: _Draft, words: list[Word]) -> str | None:
    """The first role that the result's parse doesn't have where it was meant to be."""
    text = draft.outcome.text
    clause = main_clause(text, words)
    if clause is None:
        return "verb"
    for role, (start, end) in draft.intended.items():
        inside = [
            word for word in words if start <= word.start < end and _LETTERS.search(word.text)
        ]
        phrase = clause.phrases.get(role)
        found = [word for word in phrase.words if _LETTERS.search(word.text)] if phrase else []
        if role == "verb":
            fits = clause.verb in inside
        elif role == "subj" and not clause.there:
            fits = found == inside
        elif role == "pobj":  # it may well hang on the object, and read the same
            fits = bool(inside) and not any(
                p.head in inside for r, p in clause.phrases.items() if r != role
            )
            fits = fits and (
                inside[0].tag.startswith(("IN", "TO", "RB", "RP"))
                or any(w.head is clause.verb for w in inside)
            )
        else:
            fits = bool(inside) and (
                inside[0] in found
                or any(
                    w.head is clause.verb
                    and w.dep in ("dobj", "dative", "npadvmod", "advmod", "attr")
                    for w in inside
                )
            )
        if not fits or end > words[-1].end:
            return role
    return None


def _second_reading(draft: _Draft, words: list[Word]) -> Reading | None:
    start, end = draft.intended["verb"]
    for word in words:
        if start <= word.start < end and word.lower not in ("not", "n't", "never"):
            verb = stand_in(word)
            return Reading(draft.outcome.text, {word.start: verb}) if verb else None
    return None


def _parts(sizes: Sequence[int]) -> Iterator[slice]:
    start = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if total >= KEPT_CHARACTERS // 2 or end == len(sizes):
            yield slice(start, end)
            start, total = end, 0


class Editor:
    """Edits the main clause of each string's first sentence. Needs the parser."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._recent: dict[str, Clause | None] = {}  # the oldest first

    def _clauses(self, texts: Sequence[str]) -> list[Clause | None]:
        recent = self._recent
        found = {text: recent[text] for text in texts if text in recent}
        found |= read_clauses(self._reader, [t for t in dict.fromkeys(texts) if t not in found])
        recent = {text: clause for text, clause in recent.items() if text not in found} | found
        excess = sum(map(len, recent)) - KEPT_CHARACTERS
        for text in list(recent):
            if excess <= 0:
                break
            excess -= len(text)
            del recent[text]
        self._recent = recent
        return [found[text] for text in texts]

    def _each_clause(self, texts: Sequence[str]) -> Iterator[Clause | None]:
        for part in _parts([len(text) for text in texts]):
            yield from self._clauses(texts[part])

    def spans(self, texts: Sequence[str]) -> list[dict[str, Span]]:
        """Where each role stands. Absent roles are left out."""
        return [dict(clause.spans) if clause else {} for clause in self._each_clause(texts)]

    def taken(self, texts: Sequence[str], role: str) -> list[NewPhrase | None]:
        """Each text's phrase in that role, ready to move into another sentence."""
        if role not in ROLES:
            raise unknown_name("role", role, ROLES)
        return [clause and taken_from(clause, role) for clause in self._each_clause(texts)]

    def edit(self, requests: Sequence[Request], check: bool = True) -> list[Outcome]:
        """`check=False` skips parsing the results, to rank many drafts cheaply."""
        for request in requests:
            _validate(request)
        outcomes = []
        for part in _parts([len(request.text) for request in requests]):
            drafts = self._drafts(requests[part])
            faults = self._faults(drafts) if check else {}
            for index, (request, each) in enumerate(zip(requests[part], drafts, strict=True)):
                if role := faults.get(index):
                    warning = (
                        f"The result wouldn't read as meant: its {ROLE_NAMES[role]} is unclear."
                    )
                    outcomes.append(Outcome(request.text, warnings=(warning,)))
                else:
                    outcomes.append(each.outcome)
        return outcomes

    def _drafts(self, requests: Sequence[Request]) -> list[_Draft]:
        clauses = self._clauses([request.text for request in requests])
        requests = list(map(wanted, requests, clauses))
        subjects = {
            phrase.text.removeprefix("by ") if role == "pobj" else phrase.text: None
            for request in requests
            for role, phrase in request.phrases.items()
            if role == "subj" or (request.voice and role != "verb")
        }
        noun_phrases = read_noun_phrases(self._reader, list(subjects))
        return [_drafted(*pair, noun_phrases) for pair in zip(requests, clauses, strict=True)]

    def _faults(self, drafts: list[_Draft]) -> dict[int, str | None]:
        """By draft, the role that its result doesn't parse back to."""
        changed = {index: each for index, each in enumerate(drafts) if each.intended}
        texts = list(dict.fromkeys(each.outcome.text for each in changed.values()))
        parses = dict(zip(texts, self._reader.parse(list(map(Reading, texts))), strict=True))
        faults = {i: _misread(each, parses[each.outcome.text]) for i, each in changed.items()}
        again = {
            index: reading
            for index, each in changed.items()
            if faults[index] and (reading := _second_reading(each, parses[each.outcome.text]))
        }
        for index, words in zip(again, self._reader.parse(list(again.values())), strict=True):
            faults[index] = _misread(changed[index], words)
        return faults
