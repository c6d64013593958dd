"""Several runs' histories in one table and one figure, with the seeds of each group together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from advae_jax.files import replacing, write_text
from advae_jax.scoring.history import numbers
from advae_jax.scoring.outputs import staged
from advae_jax.sweeps.averages import described_groups
from advae_jax.sweeps.scored import Result
from advae_jax.tables import csv_line

TABLE, FIGURE = "histories.csv", "histories.png"
_START = "run,config,data,"  # of a table that we wrote


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """A cell is empty where its row lacks the column, or has None."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return "".join(map(csv_line, [columns, *(map(row.get, columns) for row in rows)]))


def _labels(abouts: Sequence[Mapping[str, Any]]) -> list[str]:
    """What tells each group from the others. A setting goes by the last part of its key."""
    keys = [key for key in abouts[0] if len({str(about[key]) for about in abouts}) > 1]
    short = [key.rpartition(".")[2] for key in keys]
    names = {k: k if short.count(name) > 1 else name for k, name in zip(keys, short, strict=True)}
    return [
        ", ".join(f"{name}={about[key]}" for key, name in names.items() if about[key] != "")
        or about["config"]
        for about in abouts
    ]


def _curves(result: Result, by_rank: bool) -> dict[str, dict[int, float | None]]:
    """Each panel's values by step."""
    rows = list(map(numbers, result.metrics["history"]))
    final = result.metrics["kl_per_variable"]
    order = sorted(range(len(final)), key=lambda index: -final[index] if by_rank else index)
    panels = {"D_enc": "D_enc", "D_dec": "D_dec", "NLL": "nll", "KL": "kl"}
    for rank, index in enumerate(order, 1):
        panels[f"KL of the variable ranked {rank}" if by_rank else f"KL of z{index}"] = (
            f"kl_z{index}"
        )
    return {
        title: {int(row["step"] or 0): row[key] for row in rows} for title, key in panels.items()
    }


def write_histories(results: Sequence[Result], output: Path) -> None:
    from advae_jax.report.figures import rendered, seed_curves  # late, as it brings in Matplotlib

    groups = described_groups(results)
    rows = [
        {"run": str(result.path), **about, "seed": result.settings.seed, **numbers(row)}
        for group, about in groups
        for result in group
        for row in result.metrics["history"]
    ]
    # Without a cutter, one seed's z0 isn't another's, so the variables are ranked by their last KL.
    by_rank = not all(result.settings.model.has_phrases for result in results)
    curves = [
        (label, [_curves(result, by_rank) for result in group])
        for label, (group, _) in zip(_labels([about for _, about in groups]), groups, strict=True)
    ]
    is_ours = (output / TABLE).is_file() and (output / TABLE).read_bytes().startswith(
        _START.encode()
    )
    with staged(output, (TABLE, FIGURE), is_ours) as stage:
        write_text(stage / TABLE, csv_text(rows))
        with replacing(stage / FIGURE) as file:
            file.write(rendered(seed_curves(curves), "png"))
