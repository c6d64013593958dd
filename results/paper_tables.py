"""The papers' tables: our runs, each with the published row under it."""

import math
from collections.abc import Sequence

from saved import cell, results_in

from advae_jax.sweeps.averages import COLUMNS, mean_and_sd, seed_groups
from advae_jax.sweeps.published import all_published_figures
from advae_jax.sweeps.scored import Result
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table

Columns = dict[str, tuple[str, ...]]

SCORES = {name: place for name, place in COLUMNS["main"].items() if name != "D_position"}
PERPLEXITY = {"perplexity": COLUMNS["likelihood"]["perplexity"]}


def model_name(run: Result) -> str:
    model = run.settings.model
    return {
        "advae": f"ADVAE, {model.num_variables} variables",
        "hierarchical": f"{model.levels} levels of {model.num_variables}",
        "structured": f"structured, {model.levels} levels of {model.num_variables}",
        "sequence_vae": "Sequence VAE",
        "transformer_vae": "Transformer VAE",
    }[model.family]


def _cells(runs: Sequence[Result], columns: Columns) -> list[str]:
    return [cell(runs, *place).replace("n/a", "") for place in columns.values()]


def compared(folder: str, columns: Columns = SCORES, published: bool = True) -> Table:
    rows = []
    for runs in seed_groups(results_in(folder)):
        settings, seeds = runs[0].settings, f"{len(runs)} seed" + "s" * (len(runs) > 1)
        rows.append([model_name(runs[0]), str(settings.train.beta), seeds, *_cells(runs, columns)])
        if published:
            figures = all_published_figures(settings)
            rows.append(["", "", "published", *(figures.get(name, "") for name in columns)])
    return Table(["model", "β", "runs", *columns], rows)


def with_position_baseline(table: Table, folder: str) -> Table:
    """Its scores go in the encoder's columns."""
    places = {
        "D_enc": ["D"],
        "N_enc": ["N"],
        **{f"{role}_enc": ["gap", role] for role in ROLES},
    }
    run = results_in(folder)[:1]
    cells = [
        cell(run, "position_baseline", *places[name]) if name in places else ""
        for name in table.headers[1:]
    ]
    return table._replace(rows=[*table.rows, ["position baseline", *cells]])


def table1(folder: str = "cpu/table1") -> Table:
    return with_position_baseline(compared(folder, SCORES | PERPLEXITY), folder)


def gaps() -> Table:
    return with_position_baseline(compared("cpu/table1", COLUMNS["gaps"]), "cpu/table1")


def _authors_perplexity(run: Result) -> float:
    """They count the start marker as one more token."""
    fit = run.metrics["likelihood"]
    tokens = fit["nll_bound"] / math.log(fit["perplexity_bound"])
    return math.exp(fit["nll_bound"] / (tokens + 1))


def as_written() -> Table:
    """With perplexity both ways."""
    table = with_position_baseline(compared("cpu/paper", SCORES | PERPLEXITY), "cpu/paper")
    ours, published, baseline = map(list, table.rows)
    theirs = mean_and_sd([_authors_perplexity(run) for run in results_in("cpu/paper")])
    rows = [[*ours, theirs], [*published[:-1], "", published[-1]], [*baseline, ""]]
    return Table([*table.headers, "counting the start marker"], rows)


def sizes() -> Table:
    return compared("cpu/table11")


def depths() -> Table:
    return compared("cpu/table4")


def yelp() -> Table:
    return with_position_baseline(compared("cpu/table5", published=False), "cpu/table5")
