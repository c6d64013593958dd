"""The tables and the heatmap of our default recipe."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from saved import cell, results_in

from advae_jax.metrics import SWAP_KINDS, Metrics
from advae_jax.report import figures
from advae_jax.report.matrices import matrices
from advae_jax.report.summary import FLUENCY_NAMES
from advae_jax.settings import Settings
from advae_jax.sweeps.averages import COLUMNS
from advae_jax.sweeps.published import published_figures
from advae_jax.sweeps.scored import Result
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, number

CORPORA = {"snli": "SNLI", "tanaka": "Tanaka", "yelp": "Yelp", "coco": "COCO"}
GUIDED = "guided (supervised)"
SCORES = {name: COLUMNS["main"][name] for name in ("D_enc", "N_enc", "D_dec", "N_dec", "NLL", "KL")}


def runs_on(corpus: str, config: str = "advae") -> list[Result]:
    return [run for run in results_in(f"default/{corpus}") if run.settings.name == config]


def _mean(runs: Sequence[Result], *place: str, digits: int = 2) -> str:
    return number(float(np.mean([run.value(place) for run in runs])), digits=digits)


def _clean(runs: Sequence[Result], kind: str) -> list[str]:
    return [cell(runs, SWAP_KINDS[kind], role, "clean") for role in ROLES]


def _padded(headers: list[str], rows: list[list[str]]) -> Table:
    return Table(headers, [row + [""] * (len(headers) - len(row)) for row in rows])


def in_short() -> Table:
    def swaps(runs: Sequence[Result]) -> str:
        return " ".join(_mean(runs, "swap_faithful", role, "clean") for role in ROLES)

    rows = []
    for corpus, name in CORPORA.items():
        runs = runs_on(corpus)
        separation = f"{_mean(runs, 'decoder', 'D')} ({_mean(runs, 'decoder', 'N', digits=1)})"
        encoders = [("encoder",), ("untrained", "encoder"), ("position_baseline",)]
        by_encoder = " / ".join(_mean(runs, *place, "D") for place in encoders)
        rows.append([name, swaps(runs), swaps(runs_on(corpus, "guided")), separation, by_encoder])
    headers = ["", "clean faithful swaps", f"the same, {GUIDED}", "D_dec (N)"]
    return Table([*headers, "D_enc / untrained / position baseline"], rows)


def corpora() -> Table:
    rows = []
    for corpus, name in CORPORA.items():
        runs = runs_on(corpus)
        for label, found in (("default", runs), (GUIDED, runs_on(corpus, "guided"))):
            scores = (cell(found, *place) for place in SCORES.values())
            rows.append([name * (found is runs), label, *scores, *_clean(found, "faithful")])
        sides = ((side, key) for side in ("encoder", "decoder") for key in "DN")
        rows.append(["", "untrained", *(cell(runs, "untrained", *place) for place in sides)])
        rows.append(
            ["", "position baseline", *(cell(runs[:1], "position_baseline", k) for k in "DN")]
        )
        if corpus == "snli":
            rows.append(["", "published", *published_figures(Settings()).values()])
    return _padded(["", "", *SCORES, *ROLES], rows)


def swaps() -> Table:
    rows = []
    for corpus, name in CORPORA.items():
        runs = runs_on(corpus)
        for kind in ("latent", "splice", "faithful"):
            first = kind == "latent"
            agreement = cell(runs, "agreement", kind), str(runs[0].value(["agreement", "cases"]))
            exact = cell(runs, "exact_reconstruction") * first
            rows.append(
                [name * first, kind, *_clean(runs, kind), agreement[0], agreement[1] * first, exact]
            )
    return Table(["", "swap", *ROLES, "agreement", "its pairs", "rebuilt exactly"], rows)


def roles() -> Table:
    runs = runs_on("snli")
    sides = ("encoder", "decoder")
    rows = [[f"{side} gap", *(cell(runs, side, "gap", role) for role in ROLES)] for side in sides]
    return Table(["SNLI", *ROLES], rows)


def fluency() -> Table:
    rows = []
    for corpus in ("snli", "tanaka"):
        (run,) = (run for run in runs_on(corpus) if run.metrics["fluency"])
        for key, label in FLUENCY_NAMES.items():
            of = run.metrics["fluency"][key]
            shares = [number(of[k]) if k in of else "" for k in ("distinct", "novel", "changed")]
            matrix = {"resamples": "decoder", "resamples_learned": "decoder_learned_prior"}.get(key)
            scores = [number(of["fluency"]), number(of["mean_length"], digits=1), *shares]
            separation = cell([run], matrix, "D") if matrix else ""
            rows.append([CORPORA[corpus] * (key == "real"), label, *scores, separation])
    return Table(
        ["", "", "fluency", "words", "distinct", "not in training", "role changed", "D_dec"], rows
    )


def ablation() -> Table:
    default = runs_on("snli")[0].recipe()

    def row(run: Result) -> list[str]:
        changed = [f"{key}={value}" for key, value in run.recipe().items() if value != default[key]]
        label = ", ".join(changed) or "(the default)"
        if run.settings.name != default["name"]:
            label = f"the {run.settings.name} config, seed {run.settings.seed}"
        return [label, *(cell([run], *at) for at in SCORES.values()), *_clean([run], "latent")[:2]]

    rows = sorted(map(row, results_in("ablation")))
    return Table(["", *SCORES, "latent clean subj", "latent clean verb"], rows)


def heatmap() -> Figure:
    """Γ_dec, averaged over the seeds. The cutter gives them all one order of variables."""
    runs = runs_on("snli")
    mean = {
        role: np.mean([run.value(["decoder", "influence", role]) for run in runs], axis=0).tolist()
        for role in ROLES
    }
    metrics = cast(Metrics, runs[0].metrics)
    matrix = next(matrix for matrix in matrices(metrics) if matrix.name == "decoder")
    return figures.heatmap(matrix._replace(scores=matrix.scores | {"influence": mean}))
