"""Text edits of the user's own string. The parser and the grammar make them, for any model.

Only a resampled phrase comes from the model.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from advae_jax.data.detokenizer import detokenize
from advae_jax.data.sentence import Sentence
from advae_jax.editing import candidates, draws
from advae_jax.editing.results import Change, Edits, FaithfulEdit, negation
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.priors.interface import Generators, Wanted
from advae_jax.syntax.roles import ROLE_NAMES, ROLES
from advae_jax.text_edits.editor import Editor, NewPhrase, Outcome, Request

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
        replaced=replaced,
        mended=mended,
        warnings=outcome.warnings,
    )


def swap_requests(
    editor: Editor, firsts: Sequence[str], seconds: Sequence[str], roles: Sequence[str]
) -> list[Request]:
    """A role that the second sentence lacks is removed from the first."""
    taken = {role: editor.taken(seconds, role) for role in roles}
    return [
        Request(text, {role: taken[role][row] or NewPhrase("", typed=False) for role in roles})
        for row, text in enumerate(firsts)
    ]


def swaps(
    network: Network,
    editor: Editor,
    firsts: Sequence[str],
    seconds: Sequence[str],
    roles: Sequence[str],
    inflect: bool,
) -> Edits:
    requests, change = swap_requests(editor, firsts, seconds, roles), f"swap {' + '.join(roles)}"
    outcomes = editor.edit(requests)
    for row, (text, found) in enumerate(zip(firsts, editor.spans(seconds), strict=True)):
        if lacking := [r for r in roles if r not in found and (r in ROLES[:2] or not found)]:
            why = f"The other sentence has no {ROLE_NAMES[lacking[0]]}."
            outcomes[row] = Outcome(text, warnings=(why,))
    rows = zip(requests, outcomes, seconds, strict=True)
    return Edits(result(network, asked, got, change, inflect, other) for asked, got, other in rows)


def _clause(network: Network, text: str, found: Mapping[str, tuple[int, int]]) -> Sentence:
    """What a phrase is drawn for: the main clause's roles, each shortened if they don't fit.

    A model with a frame has met sentences as they are written, and gets the whole.
    """
    if network.settings.model.has_frame and network.can_read(whole := network.sentences([text])[0]):
        return whole
    phrases = network.sentences(text[slice(*found[role])] for role in ROLES if role in found)
    most = network.max_length - 1
    each = most if sum(len(phrase.words) for phrase in phrases) < most else max(1, most // 4)
    words = [word for phrase in phrases for word in phrase.words[:each]]
    shorter = (Sentence(" ".join([*words, "."][:count])) for count in range(most, 0, -1))
    return next(filter(network.can_read, shorter), Sentence("."))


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

    The model rewrites the main clause several times, and the parser finds the new phrase in each.
    """
    tries = max(how.each, candidates.DRAWS)
    spans = editor.spans(texts)
    clauses = [_clause(network, *pair) for pair in zip(texts, spans, strict=True)]
    wanted = Wanted(chosen, tries, how.fill, ban_unknown=True)
    z = how.prior.redraw(clauses, network.means(clauses), wanted, rngs)
    each_try = [rng for rng in rngs for _ in range(tries)]
    written = network.generate(z, seeds=draws.seeds(each_try), **{**decoding, "ban_unknown": True})
    repeated = [text for text in texts for _ in range(tries)]
    drawn_texts = [one.text if network.settings.data.pieces else detokenize(one) for one in written]
    requests = swap_requests(editor, repeated, drawn_texts, roles)
    outcomes, change = editor.edit(requests), f"resample {' + '.join(roles)}"

    def edit_at(row: int) -> FaithfulEdit:
        return result(network, requests[row], outcomes[row], change, inflect)

    def edits_of(index: int) -> Edits:
        text, had, first = texts[index], spans[index].keys() & roles, index * tries
        drawn = [
            {r for r, new in asked.phrases.items() if new.text}
            for asked in requests[first : first + tries]
        ]
        if spans[index] and not (had or drawn[0] or how.fill):  # it was absent, and stays so
            return Edits([edit_at(first)])
        good = {
            outcomes[row].text: row
            for row, has in enumerate(drawn, first)
            if has and has >= had and outcomes[row].text.lower() != text.lower()
        }
        rows = list(good.values())
        if not rows:
            why = outcomes[first].warnings or ("The model drew no other phrase that fits.",)
            outcomes[first] = Outcome(text, warnings=why[:1])
            return Edits([edit_at(first)])
        return Edits(map(edit_at, rows[: how.most or 1]))

    return list(map(edits_of, range(len(texts))))
