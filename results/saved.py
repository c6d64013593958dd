"""Reads the result files beside it."""

from collections.abc import Sequence
from pathlib import Path

from advae_jax.sweeps.averages import mean_and_sd, seed_groups
from advae_jax.sweeps.scored import Result, collect


def results_in(folder: str) -> list[Result]:
    return collect(sorted((Path(__file__).parent / folder).glob("*.json")))[0]


def seeds_of(folder: str) -> list[Result]:
    (runs,) = seed_groups(results_in(folder))
    return runs


def cell(runs: Sequence[Result], *place: str) -> str:
    return mean_and_sd([run.value(place) for run in runs])
