"""Rewrites the tables of docs/results.md and README.md from the result files beside it.

python results/tables.py
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from advae_jax.evaluation.roles import ROLES
from advae_jax.report.tables import Table, to_markdown
from advae_jax.settings import Settings
from advae_jax.sweeps.averages import COLUMNS, check_comparable, mean_and_sd
from advae_jax.sweeps.published import published_figures
from advae_jax.sweeps.scored import Result, collect

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "docs" / "results.md", ROOT / "README.md")
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

SCORES = {
    **{name: COLUMNS["main"][name] for name in ("D_enc", "N_enc", "D_dec", "N_dec", "NLL", "KL")},
    **{f"clean {role}": ("swap", role, "clean") for role in ("subj", "verb")},
}


def results_in(folder: str) -> list[Result]:
    return collect(sorted((ROOT / "results" / folder).glob("*.json")))[0]


def seeds_of(folder: str) -> list[Result]:
    runs = results_in(folder)
    check_comparable(runs)
    assert all(run.recipe() == runs[0].recipe() for run in runs), f"{folder} mixes recipes"
    return runs


def cell(runs: Sequence[Result], *place: str) -> str:
    return mean_and_sd([run.value(place) for run in runs])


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


TABLES: dict[str, Callable[[], Table]] = {
    "headline": headline,
    "untrained": untrained,
    "roles": roles,
    "ablation": ablation,
}


def with_fresh_tables(page: str) -> str:
    return BLOCK.sub(lambda m: f"{m[1]}{to_markdown(TABLES[m[2]]())}\n{m[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_fresh_tables(path.read_text("utf-8")), "utf-8")
