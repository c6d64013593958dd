"""Scores every checkpoint of a run: when do the roles separate?"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from advae_jax import load
from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import is_named
from advae_jax.evaluation.protocol import Options, score_decoder, score_encoder
from advae_jax.files import write_json, write_text
from advae_jax.metrics import SIDES
from advae_jax.runs import code
from advae_jax.runs.records import HistoryRow
from advae_jax.runs.workdir import HISTORY, Workdir, history_in, saved_steps
from advae_jax.scoring.outputs import staged
from advae_jax.settings import EvalSettings
from advae_jax.syntax.parses import ParseOnce, Parser
from advae_jax.tables import csv_line

if TYPE_CHECKING:  # sweeps ask what is done without waiting for JAX
    from advae_jax.scoring.texts import Text

log = logging.getLogger(__name__)

FILES = (HISTORY, "history.csv", *(f"figures/{n}.p[nd][gf]" for n in ("history", "gaps", "strip")))


def has_history(workdir: Workdir, config: EvalSettings, samples: int) -> bool:
    """Whether eval/ has the history that the config asks for, up to the newest checkpoint."""
    return any(
        (row["step"], row["samples"]) == (workdir.newest_step(), samples)
        and row["evaluated_on"] == f"the {config.split} split"
        and is_named(row["parser"], config.parser)
        for row in history_in(workdir.evaluation)
    )


def numbers(row: HistoryRow) -> dict[str, float | None]:
    """A checkpoint's line in history.csv."""
    found: dict[str, float | None] = {"step": row["step"], "nll": row["nll"], "kl": row["kl"]}
    for side in SIDES:
        name, scores = side[:3], row[side]
        low, high = (scores and scores["D_interval"]) or (None, None)
        found |= {f"D_{name}": scores and scores["D"], f"D_{name}_low": low, f"D_{name}_high": high}
        found[f"N_{name}"] = scores and scores["N"]
    found["D_position"] = row["D_position"]
    return found | {f"kl_z{index}": kl for index, kl in enumerate(row["kl_per_variable"])}


def score_history(
    workdir: Workdir, text: "Text", parser: Parser, samples: int, seed: int, output: Path
) -> None:
    """Writes history.csv, history.json with the whole matrices, and figures of both."""
    from advae_jax.report import figures
    from advae_jax.report.page import add_history, gap_plot, save_figure

    with staged(output, FILES, is_ours=bool(gap_plot(output))) as stage:
        history = _scores(workdir, text, parser, samples, seed)
        rows = list(map(numbers, history))
        lines = map(csv_line, [rows[0], *(row.values() for row in rows)])
        write_text(stage / "history.csv", "".join(lines))
        write_json(stage / HISTORY, history)
        (stage / "figures").mkdir()
        synthetic, gaps = workdir.info()["data"]["synthetic"], figures.gap_curves(history)
        save_figure(figures.history_curves(rows, synthetic), stage / "figures" / "history")
        save_figure(figures.matrix_strip(history), stage / "figures" / "strip")
        save_figure(gaps, stage / "figures" / "gaps")
    add_history(output / "report.html", gaps)
    log.info("Scores: %s. Plots: %s", output / "history.csv", output / "figures")


def _scores(
    workdir: Workdir, text: "Text", parser: Parser, samples: int, seed: int
) -> list[HistoryRow]:
    from advae_jax.inference.likelihood import likelihood_of
    from advae_jax.studies.measures import protocol_model

    parser, options = ParseOnce(parser), Options(samples, seed=seed)
    parses = (text.gold or parser).parse(text.sentences)
    history: list[HistoryRow] = []
    for step in tqdm([0, *saved_steps(workdir.checkpoints)], desc="Checkpoints"):
        try:
            run = load(workdir.path, step)
        except UserError as error:  # damaged, or a live trainer has since removed it
            log.warning("Step %d is left out. %s", step, error)
            continue
        model = protocol_model(run.network, text.sentences)
        encoder = score_encoder(model, parses, options)
        fit = likelihood_of(run.network, run.network.batch(text.sentences), 1, seed)
        history.append(
            {
                "step": step,
                "encoder": encoder["encoder"],
                "decoder": score_decoder(model, parser, options)["decoder"],
                "D_position": encoder["position_baseline"]["D"],
                "nll": fit["nll"],
                "kl": fit["kl"],
                "kl_per_variable": fit["kl_per_variable"],
                "evaluated_on": text.name,
                "parser": parser.name,
                "samples": samples,
                "changed_code": code.changed(workdir, run.settings, step),
            }
        )

    if not history:
        raise UserError(f"{workdir.path} has no checkpoint that can be scored.")
    return history
