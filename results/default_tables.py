"""The tables and the heatmap of our default recipe."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from saved import SCORES, mean, results_in, scores, spread

from advae_jax.metrics import Metrics
from advae_jax.report import figures
from advae_jax.report.matrices import matrices
from advae_jax.sweeps.scored import Result
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, number

CORPORA = {"snli": "SNLI", "tanaka": "Tanaka", "yelp": "Yelp", "coco": "COCO"}
JUDGED = {
    "real": "held-out text",
    "reconstructions": "reconstructions",
    "samples": "samples",
    "samples_learned": "samples, learned prior",
    "resamples": "resamples",
    "resamples_learned": "resamples, learned prior",
    "swaps": "swaps",
}


def runs_on(corpus: str, config: str = "advae") -> list[Result]:
    return [run for run in results_in(f"default/{corpus}") if run.settings.name == config]


def in_short() -> Table:
    columns = {
        "rebuilt exactly": ("exact_reconstruction",),
        "clean subject swaps": ("swap", "subj", "clean"),
        "clean verb swaps": ("swap", "verb", "clean"),
        "D_dec": ("decoder", "D"),
        "N_dec": ("decoder", "N"),
    }
    rows = [
        [name, *(mean(runs_on(corpus), *place) for place in columns.values())]
        for corpus, name in CORPORA.items()
    ]
    return Table(["corpus", *columns], rows)


def corpora() -> Table:
    rows = []
    for corpus, name in CORPORA.items():
        runs = runs_on(corpus)
        controls = mean(runs, "untrained", "encoder", "D"), mean(runs, "position_baseline", "D")
        rows.append([name, *scores(runs), *controls])
        rows.append([f"{name}, guided", *scores(runs_on(corpus, "guided")), "", ""])
    return Table(["", *SCORES, "untrained D_enc", "position baseline"], rows)


def swaps() -> Table:
    def clean(runs: Sequence[Result], kind: str) -> list[str]:
        return [(spread if kind == "swap" else mean)(runs, kind, role, "clean") for role in ROLES]

    rows = []
    for corpus, name in CORPORA.items():
        runs = runs_on(corpus)
        agreement = (
            f"{mean(runs, 'agreement', 'latent')} of {runs[0].value(['agreement', 'cases'])}"
        )
        rows.append([name, *clean(runs, "swap"), agreement, mean(runs, "exact_reconstruction")])
        rows.append([f"{name}, splice", *clean(runs, "swap_splice"), "", ""])
    return Table(["", *ROLES, "agreement", "rebuilt exactly"], rows)


def spelled() -> Table:
    def column(corpus: str) -> list[str]:
        runs = results_in(f"framed/{corpus}")

        def beside(own: tuple[str, ...], control: tuple[str, ...]) -> str:
            return f"{mean(runs, *own)} ({mean(runs, *control)})"

        (run,) = runs
        sides = [(side, score) for side in ("encoder", "decoder") for score in "DN"]
        return [
            mean(runs, "exact_reconstruction"),
            *(beside(("swap", r, "clean"), ("swap_splice", r, "clean")) for r in ROLES[:3]),
            f"{mean(runs, 'agreement', 'latent')} of {run.value(['agreement', 'cases'])}",
            *(beside(place, ("untrained", *place)).replace(".00", "") for place in sides),
            *(mean(runs, "likelihood", key) for key in ("nll", "kl")),
        ]

    labels = [
        "rebuilt exactly",
        *(f"clean {role} swaps (splice)" for role in ROLES[:3]),
        "agreement",
        *(f"{score} (untrained)" for score in ("D_enc", "N_enc", "D_dec", "N_dec")),
        "NLL",
        "KL",
    ]
    rows = zip(labels, *map(column, ("prose", "snli", "tanaka")), strict=True)
    return Table(["", "the prose", "SNLI", "Tanaka"], list(map(list, rows)))


def fluency() -> Table:
    rows = []
    for corpus in ("snli", "tanaka"):
        (run,) = (run for run in runs_on(corpus) if run.metrics["fluency"])
        for key, label in JUDGED.items():
            of = run.metrics["fluency"][key]
            cells = [number(of["fluency"]), number(of["mean_length"], digits=1)]
            shares = [number(of["distinct"]), number(of["novel"])]
            rows.append([CORPORA[corpus] * (key == "real"), label, *cells, *shares])
    return Table(["", "", "fluency", "words", "distinct", "not in training"], rows)


def ablation() -> Table:
    default = runs_on("snli")[0].recipe()

    def row(run: Result) -> list[str]:
        changed = [f"{key}={value}" for key, value in run.recipe().items() if value != default[key]]
        label = changed[0] if changed else "(the default)"  # a schedule follows its train.steps
        if run.settings.name != default["name"]:
            label = f"{run.settings.name}, seed {run.settings.seed}"
        return [label, *scores([run]), *(mean([run], "swap", role, "clean") for role in ROLES[:2])]

    rows = sorted(map(row, results_in("ablation")))
    return Table(["", *SCORES, "clean subj", "clean verb"], rows)


def heatmap() -> Figure:
    """Γ_dec, averaged over the seeds. The cutter gives them all one order of variables."""
    runs = runs_on("snli")
    influence = {
        role: np.mean([run.value(["decoder", "influence", role]) for run in runs], axis=0).tolist()
        for role in ROLES
    }
    metrics = cast(Metrics, runs[0].metrics)
    matrix = next(matrix for matrix in matrices(metrics) if matrix.name == "decoder")
    return figures.heatmap(matrix._replace(scores=matrix.scores | {"influence": influence}))
