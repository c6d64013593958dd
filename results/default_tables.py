"""The tables and the heatmap of our default recipe."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from saved import cell, results_in, seeds_of

from advae_jax.evaluation.records import Metrics
from advae_jax.evaluation.roles import ROLES
from advae_jax.report import figures
from advae_jax.report.matrices import matrices
from advae_jax.settings import Settings
from advae_jax.sweeps.averages import COLUMNS
from advae_jax.sweeps.published import published_figures
from advae_jax.sweeps.scored import Result
from advae_jax.tables import Table

SCORES = {
    **{name: COLUMNS["main"][name] for name in ("D_enc", "N_enc", "D_dec", "N_dec", "NLL", "KL")},
    **{f"clean {role}": ("swap", role, "clean") for role in ("subj", "verb")},
}


def scores(runs: Sequence[Result]) -> list[str]:
    vocabulary = f"{runs[0].metrics['vocabulary_size']:,}"
    return [*(cell(runs, *place) for place in SCORES.values()), vocabulary]


def padded(rows: list[list[str]]) -> Table:
    headers = ["", *SCORES, "vocabulary"]
    return Table(headers, [row + [""] * (len(headers) - len(row)) for row in rows])


def headline() -> Table:
    runs = seeds_of("default")
    return padded(
        [
            [f"our default, {len(runs)} seeds", *scores(runs)],
            ["position baseline", *(cell(runs[:1], "position_baseline", key) for key in "DN")],
            ["published, β = 0.3, 5 seeds", *published_figures(Settings()).values()],
        ]
    )


def untrained() -> Table:
    runs = seeds_of("default")
    cells = [cell(runs, "untrained", side, key) for side in ("encoder", "decoder") for key in "DN"]
    return Table(["", *list(SCORES)[:4]], [["cutter fitted, network untrained", *cells]])


def roles() -> Table:
    runs = seeds_of("default")
    rows = [
        [f"{side} gap", *(cell(runs, side, "gap", role) for role in ROLES)]
        for side in ("encoder", "decoder")
    ] + [
        [f"swap: {kind}", *(cell(runs, "swap", role, kind) for role in ROLES)]
        for kind in ("transfer", "clean")
    ]
    return Table(["", *ROLES], rows)


def ablation() -> Table:
    default = seeds_of("default")[0].recipe()

    def label(run: Result) -> str:
        if run.settings.name != default["name"]:
            return f"the {run.settings.name} config, seed {run.settings.seed}"
        changed = [f"{key}={value}" for key, value in run.recipe().items() if value != default[key]]
        return ", ".join(changed) or "(the default)"

    return padded(sorted([label(run), *scores([run])] for run in results_in("ablation")))


def heatmap() -> Figure:
    """Γ_dec, averaged over the seeds. The cutter gives them all one order of variables."""
    runs = seeds_of("default")
    mean = {
        role: np.mean([run.value(["decoder", "influence", role]) for run in runs], axis=0).tolist()
        for role in ROLES
    }
    metrics = cast(Metrics, runs[0].metrics)
    matrix = next(matrix for matrix in matrices(metrics) if matrix.name == "decoder")
    return figures.heatmap(matrix._replace(scores=matrix.scores | {"influence": mean}))
