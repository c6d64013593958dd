"""Writes an evaluation's report, figures and matrices."""

import base64
import html
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from advae_jax.editing.results import Attention
from advae_jax.evaluation.decoder import Pair
from advae_jax.evaluation.swaps import Swap
from advae_jax.files import replacing, write_text
from advae_jax.metrics import Metrics
from advae_jax.report import figures, summary
from advae_jax.report.matrices import SUBSCRIPT, TITLES, matrices, matrix_csv
from advae_jax.runs.records import LogRecord
from advae_jax.runs.workdir import HISTORY
from advae_jax.syntax.roles import variable_names
from advae_jax.tables import number, to_html

_HISTORY_SLOT = re.compile(r'(<div id="gaps">).*?(</div>)', re.DOTALL)
_MOST_VARIABLES_SHOWN = 6  # in examples; with more, only the roles' variables are shown
_MATRICES = (*TITLES, "encoder_layer_[0-9]*")
_FIGURES = (*_MATRICES, "training", "strongest_variables", "attention_[0-9]")
REPORT_FILES = (
    "report.html",
    *(f"matrices/{name}.csv" for name in _MATRICES),
    *(f"figures/{name}.{kind}" for name in _FIGURES for kind in ("png", "pdf")),
)


class Examples(NamedTuple):
    pairs: Sequence[Pair]
    swaps: Sequence[Swap]
    attention: Sequence[Attention]
    faithful_swaps: Sequence[Swap]


def _address(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def save_figure(figure: Figure, stem: Path) -> str:
    """Saves PNG and PDF, and returns the PNG as an address that a page can hold."""
    images = {kind: figures.rendered(figure, kind) for kind in ("png", "pdf")}
    for kind, image in images.items():
        with replacing(stem.with_suffix(f".{kind}")) as file:
            file.write(image)
    return _address(images["png"])


def _subscripted(markup: str) -> str:
    return SUBSCRIPT.sub(r"\1<sub>\2</sub>", markup)


def _shown_variables(metrics: Metrics) -> list[int]:
    first = list(range(min(metrics["num_variables"], _MOST_VARIABLES_SHOWN)))
    if metrics["num_variables"] <= _MOST_VARIABLES_SHOWN:
        return first
    return sorted({v for v in metrics["decoder"]["variable"].values() if v is not None}) or first


def _figures(
    metrics: Metrics, examples: Examples, records: Sequence[LogRecord]
) -> Iterator[tuple[str, Figure]]:
    for matrix in matrices(metrics):
        yield matrix.name, figures.heatmap(matrix)
    if records:
        yield "training", figures.training_curves(records)
    if "dep_appear" in metrics:
        yield "strongest_variables", figures.strongest_variables(metrics)
        for index, attention in enumerate(examples.attention, 1):
            yield f"attention_{index}", figures.attention_map(attention, _shown_variables(metrics))


def write_report(
    output: Path, metrics: Metrics, examples: Examples, records: Sequence[LogRecord]
) -> None:
    for folder in ("figures", "matrices"):
        (output / folder).mkdir(exist_ok=True)
    for matrix in matrices(metrics):
        write_text(output / "matrices" / f"{matrix.name}.csv", matrix_csv(matrix))
    images = {
        name: save_figure(figure, output / "figures" / name)
        for name, figure in _figures(metrics, examples, records)
    }

    names = variable_names(metrics["num_variables"], metrics["decoder"]["variable"])
    shown = _shown_variables(metrics)
    tables = {
        "roles": summary.role_table(metrics),
        "scores": summary.score_table(metrics),
        "context": summary.context_table(metrics),
        "swap_rates": summary.swap_rate_table(metrics),
        "fit": summary.fit_table(metrics),
        "fluency": summary.fluency_table(metrics),
        "provenance": summary.provenance_table(metrics),
    }
    if metrics["swap_faithful"]:
        tables["text_swap_rates"] = summary.swap_rate_table(metrics, kinds=["faithful"])
    if "by_verb" in metrics["agreement"]:
        tables["agreement"] = summary.agreement_table(metrics)
    if metrics.get("factors"):
        tables["factors"] = summary.factor_table(metrics)
    sentences = {
        "resampling": summary.resampling_table(examples.pairs, names, shown),
        "swaps": summary.swap_table(examples.swaps),
        "text_swaps": summary.swap_table(examples.faithful_swaps, as_text=True),
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["subscripted"] = lambda text: Markup(_subscripted(html.escape(text)))
    page = templates.get_template("page.html").render(
        metrics=metrics,
        tables={name: _subscripted(to_html(table)) for name, table in tables.items()}
        | {name: to_html(table, labelled=True) for name, table in sentences.items()},
        matrices=list(matrices(metrics)),
        images=images,
        attention=examples.attention,
        shown=shown,
        number=number,
    )
    write_text(output / "report.html", page)


def gap_plot(folder: Path) -> Figure | None:
    """Of its history.json, if it has one of ours."""
    try:
        return figures.gap_curves(json.loads((folder / HISTORY).read_bytes()))
    except (FileNotFoundError, ValueError, KeyError, TypeError, IndexError):
        return None


def add_history(report: Path, plot: Figure | None) -> None:
    """Puts the plot into its place in a report of ours."""
    page = report.read_bytes().decode(errors="replace") if plot and report.exists() else ""
    if plot and _HISTORY_SLOT.search(page):
        address = _address(figures.rendered(plot, "png"))
        image = f'<img src="{address}" alt="Each role\'s gap against the step">'
        write_text(report, _HISTORY_SLOT.sub(rf"\1{image}\2", page))
