"""Swap rates: give one sentence another's value of a role's variable, and see what arrives."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from advae_jax.evaluation.agreement import PAST, VERB_KINDS, Case
from advae_jax.evaluation.decoder import expect_generated, parse_generated, realisations
from advae_jax.evaluation.model import Latents, Model, decode_checked
from advae_jax.evaluation.scores import rate
from advae_jax.metrics import SWAP_KINDS, Agreement, LatentShare, SwapRates
from advae_jax.syntax.parses import Parse, Parser
from advae_jax.syntax.roles import core_roles


class Swap(NamedTuple):
    role: str
    variable: int
    sentence: str
    other: str
    reconstruction: str
    result: str
    transfer: bool
    clean: bool


class Agreed(NamedTuple):
    """A latent swap of the subject, and what it did to the verb."""

    kind: str
    sentence: str
    other: str
    result: str
    expected: str
    right: bool


def judge(role: str, a: Parse, b: Parse, result: Parse) -> tuple[bool, bool]:
    """Transfer: the role's words are b's. Clean: also, a's roles outside that span are intact."""
    spans, found = core_roles(a), realisations(result)
    transfer = found.get(role) == realisations(b)[role]
    apart = [other for other, span in spans.items() if set(span).isdisjoint(spans[role])]
    return transfer, transfer and all(found.get(other) == a.text(spans[other]) for other in apart)


def neighbour_swaps(
    model: Model,
    parser: Parser,
    role_variables: Mapping[str, int | None],
    parses: Sequence[Parse],
    z: Latents,
    reconstructions: Sequence[str],
    kind: str,
) -> Iterator[Swap]:
    """Each sentence with the next, for each role that both have and in which they differ.

    The results are written at once, and judged as they are asked for.
    """
    texts, words = [" ".join(p.words) for p in parses], [realisations(p) for p in parses]
    as_text = {"faithful": model.faithful_swap, "splice": model.splice}.get(kind)
    written = []
    for role, variable in ((as_text and model.phrase_of) or role_variables).items():
        rows = [
            row
            for row in range(len(parses) - 1)
            if role in words[row] and words[row + 1].get(role) not in (None, words[row][role])
        ]
        if variable is None or not rows:
            continue
        if as_text:
            results = as_text([texts[r] for r in rows], [texts[r + 1] for r in rows], variable)
        else:
            swapped = z[rows]
            swapped[:, variable] = z[1:][rows, variable]
            results = decode_checked(model, swapped)
        expect_generated(parser, results)
        written.append((role, variable, rows, results))

    def judged() -> Iterator[Swap]:
        for role, variable, rows, results in written:
            found = parse_generated(parser, results)
            for row, text, parse in zip(rows, results, found, strict=True):
                unedited = texts[row] if as_text else reconstructions[row]
                outcome = judge(role, parses[row], parses[row + 1], parse)
                yield Swap(role, variable, texts[row], texts[row + 1], unedited, text, *outcome)

    return judged()


def subject_swaps(
    model: Model,
    variable: int | None,
    cases: Sequence[Case],
    sentences: Sequence[str],
    codes: Mapping[int, np.ndarray],
    kind: str,
) -> Sequence[str]:
    """What each case comes to. `codes` has the posterior means of the cases' sentences, by row."""
    as_text = {"faithful": model.faithful_swap, "splice": model.splice}.get(kind)
    variable = model.phrase_of["subj"] if as_text and model.phrase_of else variable
    if variable is None or not cases:
        return []
    if as_text:
        return as_text([sentences[c.a] for c in cases], [sentences[c.b] for c in cases], variable)
    z = np.stack([codes[case.a] for case in cases])
    z[:, variable] = [codes[case.b][variable] for case in cases]
    return decode_checked(model, z)


def agreement_rates(
    cases: Sequence[Case], results: Mapping[str, Sequence[str]], seed: int
) -> Agreement:
    """`results` has those of `subject_swaps` for each kind of swap."""

    def outcomes(swap: str, verbs: Sequence[str]) -> list[bool]:
        pairs = zip(cases, results.get(swap, ()), strict=False)
        return [case.is_right(result) for case, result in pairs if case.kind in verbs]

    def latent(verb: str) -> LatentShare:
        share, interval = rate(found := outcomes("latent", [verb]), seed)
        return {"cases": len(found), "latent": share, "latent_interval": interval}

    shares: Any = {"cases": max(len(outcomes(swap, VERB_KINDS)) for swap in SWAP_KINDS)}
    for swap in SWAP_KINDS:
        shares[swap], shares[f"{swap}_interval"] = rate(outcomes(swap, VERB_KINDS), seed)
    shares["by_verb"] = {verb: latent(verb) for verb in VERB_KINDS}
    shares["past_unchanged"] = latent(PAST)
    return shares


def swap_rates(outcomes: Sequence[tuple[bool, bool]], seed: int) -> SwapRates:
    """From (transfer, clean) of each swap of one role."""
    (transfer, transfer_interval), (clean, clean_interval) = (
        rate([both[index] for both in outcomes], seed) for index in range(2)
    )
    return {
        "cases": len(outcomes),
        "transfer": transfer,
        "transfer_interval": transfer_interval,
        "clean": clean,
        "clean_interval": clean_interval,
    }
