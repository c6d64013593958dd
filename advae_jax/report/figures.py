"""The figures, drawn without pyplot and so without a screen or global state."""

import io
import itertools
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from advae_jax.editing.results import Attention
from advae_jax.metrics import SIDES, Metrics, Scores
from advae_jax.report.matrices import SUBSCRIPT, TITLES, Matrix
from advae_jax.runs.records import HistoryRow, LogRecord
from advae_jax.syntax.roles import ROLE_NAMES

if TYPE_CHECKING:
    from advae_jax.editing.probes import Probes

Curves = Mapping[str, Mapping[int, float | None]]  # by measure and step
MOST_IN_STRIP = 13
_COLORS = matplotlib.colormaps["Blues"].with_extremes(bad="#e4e4e4")


def rendered(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the HTML report has every glyph
        undated = {"CreationDate": None} if kind == "pdf" else None  # so a repeat is the same file
        figure.savefig(buffer, format=kind, dpi=110, bbox_inches="tight", metadata=undated)
    return buffer.getvalue()


def _typeset(text: str) -> str:
    return SUBSCRIPT.sub(r"\1$_\\mathrm{\2}$", text)


def _grid(
    values: np.ndarray, rows: Sequence[str], columns: Sequence[str], title: str, scale: str
) -> tuple[Figure, Axes]:
    """The figure grows with the matrix, so that cells and labels keep their size."""
    cell = 0.6 if max(values.shape) <= 16 else 0.36
    width, height = cell * len(columns), 0.75 * cell * len(rows)
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    image = axes.imshow(values, cmap=_COLORS, vmin=0, vmax=1, aspect="auto")
    bar = figure.add_axes((1 + 0.12 / width, 0, 0.14 / width, min(1, 3 / height)))
    figure.colorbar(image, cax=bar, label=scale, ticks=[0, 0.5, 1])
    # parse_math=False: a `$` in a user's sentence is a dollar sign.
    upright = max(map(len, columns)) > 4
    axes.set_xticks(range(len(columns)), columns, parse_math=False, rotation=90 if upright else 0)
    axes.set_yticks(range(len(rows)), rows, parse_math=False)
    axes.set_title(_typeset(title), fontsize=11)
    axes.tick_params(length=0, labelsize=9)
    return figure, axes


def probe_heatmap(probes: "Probes") -> Figure:
    """Each probe's accuracy and, beside it, those of its two controls."""
    labels = list(dict.fromkeys(row.label for row in probes.rows))
    variables = list(dict.fromkeys(row.variable for row in probes.rows))
    titles = {"trained": "Trained", "untrained": "Untrained", "shuffled": "Shuffled labels"}
    size = (2.5 + 1.6 * len(variables), 1.6 + 0.36 * len(labels))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(titles), sharey=True)
    for axes, (condition, title) in zip(panels, titles.items(), strict=True):
        values = np.reshape(
            [getattr(row, condition).value for row in probes.rows], (len(labels), -1)
        )
        image = axes.imshow(values, cmap=_COLORS, vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(variables)), variables, rotation=90)
        axes.set_yticks(range(len(labels)), labels, parse_math=False)
        axes.set(title=title, xlabel="latent variable")
        _write_values(axes, values)
    figure.colorbar(image, label="balanced accuracy" if probes.balanced else "accuracy")
    return figure


def heatmap(matrix: Matrix) -> Figure:
    influence = matrix.scores["influence"]
    values = np.array(list(influence.values()), float)
    rows = [ROLE_NAMES[label] if matrix.down == "role" else label for label in influence]
    figure, axes = _grid(values, rows, matrix.columns, matrix.title, "share of cases")
    axes.set(xlabel=matrix.across, ylabel=matrix.down)
    _write_values(axes, values)
    return figure


def _write_values(axes: Axes, values: np.ndarray) -> None:
    for (row, column), value in np.ndenumerate(values):
        text = "n/a" if np.isnan(value) else f"{value:.2f}"
        color = "white" if value > 0.55 else "black"
        size = 10 if max(values.shape) <= 16 else 7.5
        axes.text(
            column, row, text, ha="center", va="center", color=color, size=size, in_layout=False
        )


def attention_map(attention: Attention, variables: Sequence[int]) -> Figure:
    """The forerunner's figures 8 and 9: a row for each variable and layer."""
    weights, columns = attention.by_head.mean(axis=1), list(attention.tokens)
    if attention.to_latents.any():
        weights = np.concatenate([weights, attention.to_latents[..., None]], axis=-1)
        columns.append("earlier variables")
    layers = range(len(weights))
    rows = [f"{attention.names[v]}, layer {layer + 1}" for v in variables for layer in layers]
    values = np.array([weights[layer, v] for v in variables for layer in layers])
    figure, axes = _grid(values, rows, columns, "Attention", "weight")
    axes.set(xlabel="token", ylabel="latent variable")
    return figure


def strongest_variables(metrics: Metrics) -> Figure:
    """The forerunner's figure 5: for each label, the variable that moves it most, by number."""
    labels = sorted(metrics["dep_appear"]["influence"])
    figure = Figure(figsize=(2 + 0.65 * len(labels), 4.5))
    axes = figure.subplots()
    for index, name in enumerate(("root_dep_appear", "dep_appear", "dep_alter")):
        scores, color = cast(Scores, metrics.get(name)), f"C{index}"
        axes.scatter([], [], color=color, s=14, label=TITLES[name][0])
        for label, variable in scores["variable"].items():
            if variable is not None:
                x = labels.index(label) + 0.25 * (index - 1)
                point = x, scores["influence"][label][variable] or 0
                axes.scatter(*point, color=color, s=14)
                axes.annotate(f" {variable}", point, color=color, size=7, ha="center", va="bottom")
    axes.set_xticks(range(len(labels)), labels, rotation=90, parse_math=False)
    axes.set(
        xlabel="dependency label", ylabel="influence of the strongest variable", ylim=(0, None)
    )
    axes.grid(axis="x", alpha=0.2)
    axes.legend()
    return figure


def _three_panels(titles: Sequence[str]) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    panels = figure.subplots(1, 3)
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="step", ylabel="nats a sentence")
        axes.grid(alpha=0.2)
    return figure, panels


def _fit_later_steps(axes: Axes) -> None:
    """Until its weight comes in, KL may be far off the scale of what follows."""
    curves = [np.asarray(line.get_ydata(), float) for line in axes.lines]
    later, highest = [y[len(y) // 3 :] for y in curves], np.nanmax(np.concatenate(curves))
    axes.set_ylim(0, min(1.05 * highest, 2.5 * np.nanmax(np.concatenate(later))) or 1)


def training_curves(records: Sequence[LogRecord]) -> Figure:
    figure, (nll, kl, each) = _three_panels(["NLL", "KL", "KL of each variable"])
    valid = {record["step"]: record["valid"] for record in records if "valid" in record}
    steps = [record["step"] for record in records]
    nll.plot(steps, [record["nll"] for record in records], label="training")
    nll.plot(list(valid), [terms["nll"] for terms in valid.values()], "o-", label="validation")
    kl.plot(steps, [record["kl"] for record in records])
    kl.plot(list(valid), [terms["kl"] for terms in valid.values()], "o-")
    nll.legend()
    lines = each.plot(steps, [r["kl_per_variable"] for r in records])
    if len(lines) <= 8:
        each.legend(lines, [f"z{index}" for index in range(len(lines))], ncols=2)
    for axes in (kl, each):
        _fit_later_steps(axes)
    return figure


def new_leaders(history: Sequence[Mapping[str, Any]], side: str, role: str) -> list[int]:
    """The places in a history at which the role's leading variable isn't the one before."""
    led = [(at, row[side]["variable"][role]) for at, row in enumerate(history)]
    led = [(at, variable) for at, variable in led if variable is not None]
    return [at for (_, old), (at, new) in itertools.pairwise(led) if new != old]


def matrix_strip(history: Sequence[HistoryRow]) -> Figure:
    """Γ at each checkpoint, or at evenly spread ones. A role's leading variable has a frame, which
    is red if another led in the heatmap before.
    """
    places = np.unique(np.linspace(0, len(history) - 1, MOST_IN_STRIP).round().astype(int))
    shown: list[Mapping[str, Any]] = [history[place] for place in places]
    sides, count = [side for side in SIDES if shown[0][side]], len(shown[0]["kl_per_variable"])
    size = 2.4 + len(shown) * min(0.3 + 0.25 * count, 2.4), 0.8 + 1.35 * len(sides)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(len(sides), len(shown), sharex=True, sharey=True, squeeze=False)
    for side, line in zip(sides, panels, strict=True):
        line[0].set_ylabel(_typeset(f"Γ_{side[:3]}"))
        for at, (row, axes) in enumerate(zip(shown, line, strict=True)):
            values = np.array([row[side]["influence"][role] for role in ROLE_NAMES], float)
            image = axes.imshow(values, cmap=_COLORS, vmin=0, vmax=1, aspect="auto")
            axes.tick_params(length=0, labelsize=8)
            for y, role in enumerate(ROLE_NAMES):
                if (x := row[side]["variable"][role]) is not None:
                    is_new = at in new_leaders(shown, side, role)
                    style: Any = {"color": "red", "lw": 2, "zorder": 4} if is_new else {"lw": 0.8}
                    axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, **style))
    for row, axes in zip(shown, panels[0], strict=True):
        axes.set_title(f"step {row['step']:,}", fontsize=10)
    ticks = range(0, count, 1 + (count - 1) // 8)
    panels[0, 0].set_xticks(ticks, [f"z{index}" for index in ticks])
    panels[0, 0].set_yticks(range(len(ROLE_NAMES)), ROLE_NAMES.values())
    figure.colorbar(image, ax=panels, label="share of cases", ticks=[0, 0.5, 1], pad=0.01)
    figure.supxlabel("A frame marks a role's leading variable; red, a new one.", fontsize=9)
    return figure


def gap_curves(history: Sequence[Mapping[str, Any]]) -> Figure:
    """Each role's gap over a run's checkpoints, with 95% intervals. Where the role goes to another
    variable, its line is dotted and the new variable is named.
    """
    sides = [side for side in SIDES if history[0][side]]
    figure = Figure(figsize=(5 * len(sides), 3.4), layout="constrained")
    steps = [row["step"] for row in history]
    for axes, side in zip(figure.subplots(1, len(sides), squeeze=False)[0], sides, strict=True):
        for role, name in ROLE_NAMES.items():
            gaps = np.array([row[side]["gap"][role] for row in history], float)
            ends = np.array(
                [row[side]["gap_interval"][role] or [None] * 2 for row in history], float
            )
            (line,) = axes.plot(steps, gaps, "o:", label=name, markersize=3)
            color, changes = line.get_color(), new_leaders(history, side, role)
            for same in np.split(np.arange(len(steps)), changes):
                axes.plot(np.take(steps, same), gaps[same], color=color)
            axes.fill_between(steps, *ends.T, alpha=0.2, color=color, linewidth=0)
            for at in changes:
                point, new = (steps[at], gaps[at]), history[at][side]["variable"][role]
                axes.plot(*point, "D", color=color, markerfacecolor="white", clip_on=False)
                axes.annotate(f"z{new}", point, (5, 3), textcoords="offset points", color=color)
        axes.set(title=_typeset(TITLES[side][0]), xlabel="step", ylabel="gap", ylim=(0, 1))
        axes.grid(alpha=0.2)
    axes.plot([], [], "D", color="gray", markerfacecolor="white", label="a new variable leads")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def seed_curves(groups: Sequence[tuple[str, Sequence[Curves]]]) -> Figure:
    """A panel a measure. Each seed is faint, under its group's mean at the steps that all have."""
    titles = list(dict.fromkeys(title for _, runs in groups for run in runs for title in run))
    lines = math.ceil(len(titles) / 4)
    figure = Figure(figsize=(12, 2.7 * lines + 0.5), layout="constrained")
    colors = matplotlib.colormaps["tab10" if len(groups) <= 10 else "tab20"]
    styles: list[dict[str, Any]] = [
        {"color": colors(at % colors.N), "linestyle": ("-", "--", ":")[at // colors.N % 3]}
        for at in range(len(groups))
    ]
    for place, title in enumerate(titles, 1):
        axes = figure.add_subplot(lines, 4, place)
        for (_, runs), style in zip(groups, styles, strict=True):
            seeds = [run.get(title, {}) for run in runs]
            for seed in seeds:
                axes.plot(list(seed), np.array([*seed.values()], float), alpha=0.3, lw=0.9, **style)
            steps = [step for step in seeds[0] if all(step in seed for seed in seeds)]
            values = np.array([[seed[step] for step in steps] for seed in seeds], float)
            axes.plot(steps, values.mean(axis=0), marker="o", markersize=3, lw=2, zorder=3, **style)
        unit = "sum of the four gaps" if title.startswith("D_") else "nats a sentence"
        axes.set(title=_typeset(title), xlabel="step", ylabel=unit, ylim=(0, None))
        axes.grid(alpha=0.2)
        if not title.startswith("D_"):
            _fit_later_steps(axes)
    labels = [f"{label} ({len(runs)} seed{'s' * (len(runs) > 1)})" for label, runs in groups]
    handles = [Line2D([], [], lw=2, **style) for style in styles]
    columns = max(1, min(4, 110 // max(map(len, labels))))
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def history_curves(history: Sequence[dict[str, float | None]], synthetic: bool) -> Figure:
    """D, NLL and KL over a run's checkpoints."""
    title = "D, with 95% intervals" + (" (synthetic corpus)" if synthetic else "")
    figure, (separation, nll, kl) = _three_panels([title, "NLL", "KL"])

    def column(key: str) -> np.ndarray:
        return np.array([row[key] for row in history], float)

    steps = column("step")
    for side in ("D_enc", "D_dec"):
        separation.plot(steps, column(side), "o-", label=_typeset(side), markersize=3)
        separation.fill_between(steps, column(f"{side}_low"), column(f"{side}_high"), alpha=0.25)
    separation.plot(steps, column("D_position"), ":", color="gray", label="position baseline")
    separation.set(ylabel="sum of the four gaps", ylim=(0, 4))
    separation.legend()
    for axes, key in ((nll, "nll"), (kl, "kl")):
        axes.plot(steps, column(key), "o-", markersize=3)
        _fit_later_steps(axes)
    return figure
