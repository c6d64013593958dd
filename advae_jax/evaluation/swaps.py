"""Swap rates: give one sentence another's value of a role's variable, and see what arrives."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from advae_jax.evaluation.decoder import parse_generated, realisations
from advae_jax.evaluation.model import Latents, Model, decode_checked
from advae_jax.evaluation.parses import Parse, Parser
from advae_jax.evaluation.records import SwapRates
from advae_jax.evaluation.roles import core_roles
from advae_jax.evaluation.scores import rate


class Swap(NamedTuple):
    role: str
    variable: int
    sentence: str
    other: str
    reconstruction: str
    result: str
    transfer: bool
    clean: bool


def judge(role: str, a: Parse, b: Parse, result: Parse) -> tuple[bool, bool]:
    """Transfer: the role's words are b's. Clean: also, a's roles outside that span are intact."""
    spans, found = core_roles(a), realisations(result)
    transfer = found.get(role) == realisations(b)[role]
    apart = [other for other, span in spans.items() if set(span).isdisjoint(spans[role])]
    return transfer, transfer and all(found.get(other) == a.text(spans[other]) for other in apart)


def neighbour_swaps(
    model: Model,
    parser: Parser,
    role_variables: dict[str, int | None],
    parses: Sequence[Parse],
    z: Latents,
    reconstructions: Sequence[str],
) -> Iterator[Swap]:
    """Each sentence with the next, for each role that both have and in which they differ."""
    words = [realisations(parse) for parse in parses]
    for role, variable in role_variables.items():
        rows = [
            row
            for row in range(len(parses) - 1)
            if role in words[row] and words[row + 1].get(role) not in (None, words[row][role])
        ]
        if variable is None or not rows:
            continue
        swapped = z[rows]
        swapped[:, variable] = z[1:][rows, variable]
        results = decode_checked(model, swapped)
        for row, text, parse in zip(rows, results, parse_generated(parser, results), strict=True):
            a, b = parses[row], parses[row + 1]
            yield Swap(
                role,
                variable,
                " ".join(a.words),
                " ".join(b.words),
                reconstructions[row],
                text,
                *judge(role, a, b, parse),
            )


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
