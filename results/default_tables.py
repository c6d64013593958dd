"""The tables and the heatmap of our default recipe."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from saved import SCORES, mean, results_in, spread

from advae_jax.metrics import FIT_ROLES, Metrics
from advae_jax.report import figures
from advae_jax.report.matrices import matrices
from advae_jax.report.summary import PRIOR_NAMES
from advae_jax.sweeps.scored import Result
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, number

CORPORA = {"snli": "SNLI", "tanaka": "Tanaka", "yelp": "Yelp", "coco": "COCO"}
DEFAULT = {"prose": "prose/prose"} | {name: f"default/{key}" for key, name in CORPORA.items()}
JUDGED = {
    "samples": "samples, N(0, I)",
    "samples_learned": "samples, learned prior",
    "swaps": "swaps",
}
OF_PHRASES = {
    "rebuilt exactly": ("exact_reconstruction",),
    "clean subject swaps": ("swap", "subj", "clean"),
    "clean verb swaps": ("swap", "verb", "clean"),
    "D_dec": ("decoder", "D"),
    "N_dec": ("decoder", "N"),
    "agreement": ("agreement", "latent"),
    "KL": ("likelihood", "kl"),
}


def in_short() -> Table:
    rows = []
    for label, corpus in (("prose", "prose"), ("SNLI's captions", "SNLI")):
        runs = results_in(DEFAULT[corpus])
        (fits,) = (run.metrics["fit"]["learned"] for run in runs if run.metrics.get("fit"))
        swaps = (
            " / ".join(mean(runs, kind, role, "clean") for kind in ("swap", "swap_splice"))
            for role in FIT_ROLES
        )
        low, *_, high = sorted(of["fit"] for of in fits.values())
        fit = f"{number(low)} to {number(high)}"
        rows.append([label, mean(runs, "exact_reconstruction"), *swaps, fit])
    swapped = (f"{role} swaps / splice" for role in ("subject", "verb", "object"))
    return Table(["text", "rebuilt exactly", *swapped, "fit"], rows)


def phrases() -> Table:
    rows = [
        [name, *(mean(results_in(f"phrases/{corpus}"), *place) for place in OF_PHRASES.values())]
        for corpus, name in CORPORA.items()
    ]
    return Table(["corpus", *OF_PHRASES], rows)


def default() -> Table:
    def column(runs: Sequence[Result]) -> dict[str, str]:
        def beside(own: tuple[str, ...], control: tuple[str, ...]) -> str:
            return f"{spread(runs, *own)} / {mean(runs, *control)}"

        cases = runs[0].value(["agreement", "cases"])
        cells = {"seeds": str(len(runs)), "rebuilt exactly": mean(runs, "exact_reconstruction")}
        for role in ROLES:
            places = ("swap", role, "clean"), ("swap_splice", role, "clean")
            cells[f"clean {role} swaps / splice"] = beside(*places)
        cells["agreement"] = f"{mean(runs, 'agreement', 'latent')} of {cases}"
        for name in ("D_enc", "D_dec", "N_dec"):
            cells[f"{name} / untrained"] = beside(SCORES[name], ("untrained", *SCORES[name]))
        cells["position baseline"] = mean(runs, "position_baseline", "D")
        return cells | {name: mean(runs, *SCORES[name]) for name in ("NLL", "KL")}

    columns = [column(results_in(folder)) for folder in DEFAULT.values()]
    return Table(["", *DEFAULT], [[name, *(of[name] for of in columns)] for name in columns[0]])


def fluency() -> Table:
    rows = []
    for corpus in ("prose", "SNLI"):
        (run,) = (run for run in results_in(DEFAULT[corpus]) if run.metrics["fluency"])
        for key, label in JUDGED.items():
            of = run.metrics["fluency"][key]
            cells = [number(of["fluency"]), number(of["mean_length"], digits=1)]
            shares = [number(of["distinct"]), number(of["novel"])]
            rows.append([corpus * (key == "samples"), label, *cells, *shares])
    return Table(["", "", "fluency", "words", "distinct", "not in training"], rows)


def fit() -> Table:
    """Of the runs that were judged. Each cell has the share of the eight commonest draws too."""
    rows = [
        [
            corpus,
            PRIOR_NAMES.get(prior, prior),
            *(
                f"{number(of['fit'], of['fit_interval'])} / {number(of['commonest'])}"
                for of in (roles[role] for role in FIT_ROLES)
            ),
        ]
        for corpus, folder in DEFAULT.items()
        for run in results_in(folder)
        for prior, roles in (run.metrics.get("fit") or {}).items()
    ]
    return Table(["fit / eight commonest", "prior", *FIT_ROLES], rows)


def heatmap() -> Figure:
    """Γ_dec, averaged over the seeds. The cutter gives them all one order of variables."""
    runs = results_in(DEFAULT["SNLI"])
    influence = {
        role: np.mean([run.value(["decoder", "influence", role]) for run in runs], axis=0).tolist()
        for role in ROLES
    }
    metrics = cast(Metrics, runs[0].metrics)
    matrix = next(matrix for matrix in matrices(metrics) if matrix.name == "decoder")
    return figures.heatmap(matrix._replace(scores=matrix.scores | {"influence": influence}))
