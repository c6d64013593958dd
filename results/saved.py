"""Reads the result files beside it, and turns their scores into cells."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from advae_jax.sweeps.averages import COLUMNS, mean_and_sd, seed_groups
from advae_jax.sweeps.scored import Result, collect

SCORES = {name: COLUMNS["main"][name] for name in ("D_enc", "N_enc", "D_dec", "N_dec", "NLL", "KL")}


def results_in(folder: str) -> list[Result]:
    return collect(sorted((Path(__file__).parent / folder).glob("*.json")))[0]


def groups_in(*folders: str) -> list[list[Result]]:
    """The seeds of each recipe."""
    return [runs for folder in folders for runs in seed_groups(results_in(folder))]


def mean(runs: Sequence[Result], *place: str) -> str:
    """Empty where the model has no such score."""
    values = [run.value(place) for run in runs]
    return "" if None in values else f"{statistics.fmean(values):.2f}"


def spread(runs: Sequence[Result], *place: str) -> str:
    """The mean with its standard deviation."""
    return mean(runs, *place) and mean_and_sd([run.value(place) for run in runs])


def scores(runs: Sequence[Result]) -> list[str]:
    """A cell for each of SCORES. Only D has its deviation, to keep the tables narrow."""
    return [(spread if place[-1] == "D" else mean)(runs, *place) for place in SCORES.values()]
