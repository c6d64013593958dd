"""The two papers' systems: our runs, beside what was published."""

import itertools
from collections.abc import Sequence

from saved import SCORES, groups_in, scores

from advae_jax.sweeps.published import published_figures
from advae_jax.sweeps.scored import Result
from advae_jax.tables import Table

FAMILIES = {
    "advae": "ADVAE-{0.num_variables}",
    "hierarchical": "{0.levels} levels",
    "sequence_vae": "Sequence VAE",
    "transformer_vae": "Transformer VAE",
}
ON_SNLI = ("cpu/paper", "cpu/table1", "cpu/tuned", "cpu/sequence", "cpu/table11", "cpu/table4")
FORERUNNERS = ("cpu/structured", "cpu/structured_short", "cpu/structured_roles")
LEVELS = ("top", "middle", "leaf")
PUBLISHED_LEADERS = {"verb": 10, "subj": 30, "dobj": 35, "pobj": 43}


def _system(runs: Sequence[Result]) -> str:
    settings = runs[0].settings
    return f"{FAMILIES[settings.model.family].format(settings.model)}, {settings.train.beta}"


def _order(runs: Sequence[Result]) -> tuple[int, int, float]:
    model, beta = runs[0].settings.model, runs[0].settings.train.beta
    return list(FAMILIES).index(model.family), model.levels * model.num_variables, beta


def _ours(runs: Sequence[Result]) -> list[str]:
    settings = runs[0].settings
    dropout = " with dropout" * (settings.name == "reduced" and settings.model.dropout > 0)
    return [f"{settings.name}{dropout} ({len(runs)})", f"{settings.train.steps:,}", *scores(runs)]


def _published(run: Result) -> list[str]:
    """As `scores` has ours: only D keeps its deviation."""
    figures = dict.fromkeys(SCORES, "") | published_figures(run.settings)
    return [figures[name] if name[0] == "D" else figures[name].partition(" ")[0] for name in SCORES]


def systems() -> Table:
    rows = []
    for name, alike in itertools.groupby(sorted(groups_in(*ON_SNLI), key=_order), _system):
        groups = list(alike)
        rows.append([name, "published", "14,060", *_published(groups[0][0])])
        rows += [["", *_ours(runs)] for runs in groups]
    return Table(["model, β", "config (seeds)", "steps", *SCORES], rows)


def yelp() -> Table:
    rows = [[_system(runs), *scores(runs)] for runs in groups_in("cpu/table5")]
    return Table(["model, β", *SCORES], rows)


def forerunner() -> Table:
    rows = list(map(_ours, groups_in(*FORERUNNERS)))
    return Table(["config (seeds)", "steps", *SCORES], rows)


def leaders() -> Table:
    """Which of the forerunner's 48 variables changes each role most, and by what lead."""
    runs = [run for group in groups_in(*FORERUNNERS) for run in group]

    def named(variable: int) -> str:
        return f"{LEVELS[variable // runs[0].settings.model.num_variables]} {variable}"

    def leader(run: Result, role: str) -> str:
        decoder = run.metrics["decoder"]
        if round(decoder["gap_interval"][role][0], 2) <= 0:
            return "tie"
        return f"{named(decoder['variable'][role])}: {decoder['gap'][role]:.2f}"

    rows = [["published", *map(named, PUBLISHED_LEADERS.values())]]
    for run in runs:
        label = f"{run.settings.name}, {run.settings.seed}"
        rows.append([label, *(leader(run, role) for role in PUBLISHED_LEADERS)])
    return Table(["config, seed", *PUBLISHED_LEADERS], rows)
