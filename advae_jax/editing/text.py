"""Text edits of the user's own string. The parser and the grammar make them, for any model.

Only a resampled phrase comes from the model.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from advae_jax.data.detokenizer import detokenize
from advae_jax.data.sentence import Sentence
from advae_jax.editing import candidates, draws
from advae_jax.editing.results import Change, Edits, FaithfulEdit, negation
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.priors.interface import Generators, Wanted
from advae_jax.studies.similarity import distances
from advae_jax.syntax.lexicon import FUNCTION_WORDS
from advae_jax.syntax.roles import ROLE_NAMES, ROLES
from advae_jax.text_edits.editor import Editor, NewPhrase, Outcome, Request, Span

_ABSENT = NewPhrase("", typed=False)
_HELPERS = {"am", "is", "are", "was", "were", "has", "have", "do", "does", "'m", "'s", "'re", "'ve"}


def _with_regular_verbs_left(outcome: Outcome) -> Outcome:
    """Takes back what the grammar did to verbs like "walks"."""
    text, replaced, mended = outcome.text, list(outcome.replaced), list(outcome.mended)
    for word in sorted(mended, key=lambda word: word.span, reverse=True):
        stem = word.old.lower().replace("’", "'").removesuffix("n't")
        if word.role == "verb" and stem not in _HELPERS:
            (start, end), growth = word.span, len(word.old) - len(word.new)
            text = text[:start] + word.old + text[end:]
            mended.remove(word)
            for changes in (replaced, mended):
                for index, (role, old, _, (a, b), old_span) in enumerate(changes):
                    span = a + growth * (a >= end), b + growth * (b >= end)
                    changes[index] = type(word)(role, old, text[slice(*span)], span, old_span)
    return outcome._replace(text=text, replaced=tuple(replaced), mended=tuple(mended))


def _code(network: Network, text: str) -> HostLatents:
    (sentence,) = network.sentences([text])
    if not network.can_read(sentence):
        return np.full(network.settings.model.latent_shape, np.nan, np.float32)
    return network.means([sentence])[0]


def _distance(network: Network, request: Request, text: str) -> float:
    """In the variables of the roles that were asked for, if the model has such; else in all."""
    own = [network.phrase_of[role] for role in request.phrases] if network.phrase_of else []
    chosen = np.isin(range(network.settings.model.latent_shape[0]), own) | (not own)
    old, new = (_code(network, one)[None] for one in (request.text, text))
    return float(distances(network, old, new, chosen)[0])


def result(
    network: Network,
    request: Request,
    outcome: Outcome,
    change: str,
    inflect: bool,
    other: str | None = None,
) -> FaithfulEdit:
    outcome = outcome if inflect else _with_regular_verbs_left(outcome)
    replaced, mended = (
        tuple(Change(ROLES.index(c.role) if c.role in ROLES else -1, *c[1:]) for c in changes)
        for changes in (outcome.replaced, outcome.mended)
    )
    old, new = (" ".join(side) for side in ((c.old for c in replaced), (c.new for c in replaced)))
    return FaithfulEdit(
        text=outcome.text,
        sentence=request.text,
        reconstruction=request.text,
        change=change,
        variables=tuple(sorted(map(ROLES.index, request.phrases))),
        other=other,
        notes=(),
        changed=outcome.text != request.text,
        negation=outcome.negation or negation(old, new),
        z=partial(_code, network, outcome.text),  # type: ignore[arg-type]
        distance=partial(_distance, network, request, outcome.text),  # type: ignore[arg-type]
        replaced=replaced,
        mended=mended,
        warnings=outcome.warnings,
    )


def swaps(
    network: Network,
    editor: Editor,
    firsts: Sequence[str],
    seconds: Sequence[str],
    roles: Sequence[str],
    inflect: bool,
) -> Edits:
    """An object that the second sentence lacks is removed from the first."""
    taken = {role: editor.taken(seconds, role) for role in roles}
    requests = [
        Request(text, {role: taken[role][row] or _ABSENT for role in roles})
        for row, text in enumerate(firsts)
    ]
    outcomes, change = editor.edit(requests), f"swap {' + '.join(roles)}"
    for row, (text, found) in enumerate(zip(firsts, editor.spans(seconds), strict=True)):
        if lacking := [r for r in roles if r not in found and (r in ROLES[:2] or not found)]:
            why = f"The other sentence has no {ROLE_NAMES[lacking[0]]}."
            outcomes[row] = Outcome(text, warnings=(why,))
    rows = zip(requests, outcomes, seconds, strict=True)
    return Edits(result(network, asked, got, change, inflect, other) for asked, got, other in rows)


def _clause(network: Network, text: str, found: Mapping[str, Span]) -> Sentence:
    """What a phrase is drawn for: the main clause's roles, each shortened if they don't fit.

    A model with a frame has met sentences as they are written, and gets the whole.
    """
    if "frame" in network.slot_names and network.can_read(whole := network.sentences([text])[0]):
        return whole
    phrases = network.sentences(text[slice(*found[role])] for role in ROLES if role in found)
    most = network.max_length - 1
    each = most if sum(len(phrase.words) for phrase in phrases) < most else max(1, most // 4)
    words = [word for phrase in phrases for word in phrase.words[:each]]
    shorter = (Sentence(" ".join([*words, "."][:count])) for count in range(most, 0, -1))
    return next(filter(network.can_read, shorter), Sentence("."))


class _Read(NamedTuple):
    """A sentence, and where the parser finds its roles."""

    text: str
    spans: Mapping[str, Span]

    def phrase(self, role: str) -> str:
        return self.text[slice(*self.spans.get(role, (0, 0)))]


class _Try(NamedTuple):
    """One draw, put into the user's sentence."""

    request: Request
    outcome: Outcome
    drew: bool  # some phrase that the model doesn't write without the draw
    is_usable: bool


def _read(editor: Editor, texts: Sequence[str]) -> list[_Read]:
    return list(map(_Read, texts, editor.spans(texts)))


def _drawn_phrase(phrase: NewPhrase, role: str, drawn: _Read, unedited: _Read) -> NewPhrase:
    """The parser's phrase in a drawn sentence, less the words that stood around the old one.

    If "holds a box in Oslo" became "holds a job in Oslo", the parser may now say "a job in Oslo".
    """
    text = phrase.text
    if role in drawn.spans and role in unedited.spans:
        (start, end), (old_start, old_end) = drawn.spans[role], unedited.spans[role]
        before, after = unedited.text[:old_start], unedited.text[old_end:]
        if drawn.text.endswith(after):
            text = text.removesuffix(drawn.text[len(drawn.text) - len(after) : end])
        surplus = before[start:]
        if drawn.text.startswith(before) and text.lower().startswith(surplus.lower()):
            text = text[len(surplus) :]
    # The model's verb may not agree with its new subject, so it is no evidence of the number.
    return phrase._replace(text=text, agreement=None if role == "subj" else phrase.agreement)


def _doubles(edited: str, *sources: str) -> bool:
    """Whether it says something more often than the texts that it was put together from do."""

    def counts(text: str) -> Counter[str]:
        words = re.findall(r"\w+", text.lower())
        # Words like "in" recur in any sentence, so they count only side by side.
        stutters = [word for pair in pairwise(words) if pair[0] == pair[1] for word in pair]
        return Counter([word for word in words if word not in FUNCTION_WORDS] + stutters)

    known = list(map(counts, sources))
    return any(n > max(1, *(c[word] for c in known)) for word, n in counts(edited).items())


def _tries(
    editor: Editor,
    roles: Sequence[str],
    originals: Sequence[_Read],
    unedited: Sequence[_Read],
    drawn: Sequence[_Read],
) -> list[_Try]:
    """A row has the user's sentence, and what the model writes for it without and with a draw."""
    taken = {role: editor.taken([one.text for one in drawn], role) for role in roles}
    requests, drew = [], []
    for row, (own, old, new) in enumerate(zip(originals, unedited, drawn, strict=True)):
        phrases = {r: _drawn_phrase(taken[r][row] or _ABSENT, r, new, old) for r in roles}
        # A phrase that the draw left alone stays the user's, even if the model misspells it.
        now = {r: (new.phrase(r).lower(), phrases[r].text.lower()) for r in roles}
        left = [role for role in roles if old.phrase(role).lower() in now[role]]
        drew.append(any(phrases[role].text for role in roles if role not in left))
        requests.append(Request(own.text, phrases | {r: NewPhrase(own.phrase(r)) for r in left}))
    tries = []
    for row, (request, outcome) in enumerate(zip(requests, editor.edit(requests), strict=True)):
        own = originals[row]
        is_whole = all(request.phrases[role].text for role in roles if role in own.spans)
        is_new = drew[row] and outcome.text.lower() != own.text.lower()
        is_usable = is_whole and is_new and not _doubles(outcome.text, own.text, drawn[row].text)
        tries.append(_Try(request, outcome, drew[row], is_usable))
    return tries


def resamples(
    network: Network,
    editor: Editor,
    texts: Sequence[str],
    roles: Sequence[str],
    chosen: Chosen,
    rngs: Generators,
    how: candidates.Redraw,
    inflect: bool,
    decoding: Mapping[str, Any],
) -> list[Edits]:
    """For each sentence, its edits with drawn phrases: one, unless candidates are wanted.

    The model rewrites the main clause, and the parser finds the new phrase in it. A draw may be
    costly, so a lone resample asks for one, and for more only where that was of no use.
    """
    originals = _read(editor, texts)
    clauses = [_clause(network, *one) for one in originals]
    means = network.means(clauses)

    def written(z: HostLatents, **options: Any) -> list[_Read]:
        sentences = network.generate(z, **{**options, "ban_unknown": True})
        has_pieces = network.settings.data.pieces
        return _read(editor, [one.text if has_pieces else detokenize(one) for one in sentences])

    unedited = written(means)

    def tried(rows: list[int], each: int) -> list[list[_Try]]:
        wanted = Wanted(chosen, each, how.fill, ban_unknown=True, distance=how.distance)
        z = how.prior.redraw(
            [clauses[r] for r in rows], means[rows], wanted, [rngs[r] for r in rows]
        )
        of = [row for row in rows for _ in range(each)]
        drawn = written(z, seeds=draws.seeds([rngs[row] for row in of]), **decoding)
        # A prior gives z back if nothing fits, and then the decoder's own randomness is no draw.
        drawn = [
            unedited[row] if np.array_equal(own, means[row]) else one
            for row, own, one in zip(of, z, drawn, strict=True)
        ]
        tries = _tries(editor, roles, [originals[r] for r in of], [unedited[r] for r in of], drawn)
        return [tries[first : first + each] for first in range(0, len(tries), each)]

    def stays_absent(row: int) -> bool:
        spans = originals[row].spans
        return bool(spans) and not (spans.keys() & roles or how.fill or groups[row][0].drew)

    groups = tried(list(range(len(texts))), how.each)
    again = [
        row
        for row, (first, *_) in enumerate(groups)
        if originals[row].spans and not (how.most or first.is_usable or stays_absent(row))
    ]
    for row, more in zip(again, tried(again, candidates.DRAWS) if again else [], strict=True):
        groups[row] += more

    def edits_of(row: int) -> Edits:
        first, change = groups[row][0], f"resample {' + '.join(roles)}"
        usable = list({one.outcome.text: one for one in groups[row] if one.is_usable}.values())
        why = first.outcome.warnings[:1] or ("The model drew no other phrase that fits.",)
        if not usable or stays_absent(row):
            unchanged = Outcome(texts[row], warnings=() if stays_absent(row) else why)
            usable = [first._replace(outcome=unchanged)]
        kept = usable[: how.most or 1]
        return Edits(result(network, one.request, one.outcome, change, inflect) for one in kept)

    return list(map(edits_of, range(len(texts))))
