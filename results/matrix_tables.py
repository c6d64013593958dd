"""What the main paper says of its heatmaps, as numbers from ADVAE with 4 variables."""

from collections.abc import Callable, Sequence

import numpy as np
from saved import results_in

from advae_jax.sweeps.averages import mean_and_sd, seed_groups
from advae_jax.sweeps.scored import Result
from advae_jax.tables import Table


def _stray_influence(run: Result, matrix: str) -> float:
    """The mean influence on a role of the variables that don't lead in it. Low is sparse."""
    rows = np.array(list(run.metrics[matrix]["influence"].values()))
    return float(np.sort(rows, axis=1)[:, :-1].mean())


def _leader(run: Result, matrix: str, role: str) -> int:
    return int(run.metrics[matrix]["variable"][role])


def _objects_share(run: Result) -> bool:
    return all(_leader(run, m, "dobj") == _leader(run, m, "pobj") for m in ("encoder", "decoder"))


def _verb_adds_or_removes(run: Result, role: str) -> bool:
    return _leader(run, "structure", role) == _leader(run, "decoder", "verb")


MEASURES: dict[str, Callable[[Result], float | bool]] = {
    "dobj and pobj have the same variable, in both matrices": _objects_share,
    "mean Γ_enc of a role's other variables": lambda run: _stray_influence(run, "encoder"),
    "mean Γ_dec of a role's other variables": lambda run: _stray_influence(run, "decoder"),
    "the verb's variable adds or removes dobj most": lambda run: _verb_adds_or_removes(run, "dobj"),
    "the verb's variable adds or removes pobj most": lambda run: _verb_adds_or_removes(run, "pobj"),
    "D_enc of layer 1": lambda run: run.metrics["encoder_by_layer"][0]["D"],
    "D_enc of layer 2": lambda run: run.metrics["encoder_by_layer"][1]["D"],
}


def _summary(values: Sequence[float | bool]) -> str:
    if not isinstance(values[0], bool):
        return mean_and_sd(values)
    if len(values) == 1:
        return "yes" if values[0] else "no"
    return f"{sum(values)} of {len(values)} seeds"


def patterns() -> Table:
    reduced = [run for run in results_in("cpu/table1") if run.settings.eval.full]
    groups = seed_groups(reduced) + seed_groups(results_in("cpu/paper"))
    headers = [f"{runs[0].settings.name}, β = {runs[0].settings.train.beta}" for runs in groups]
    rows = [
        [name, *(_summary([measure(run) for run in runs]) for runs in groups)]
        for name, measure in MEASURES.items()
    ]
    return Table(["", *headers], rows)
