"""Scores every checkpoint of a run: when do the roles separate?"""

import logging
from pathlib import Path
from typing import Any

from tqdm import tqdm

from advae_jax import load
from advae_jax.errors import UserError
from advae_jax.evaluation.protocol import Options, score_decoder, score_encoder
from advae_jax.files import write_json, write_text
from advae_jax.inference.likelihood import likelihood_of
from advae_jax.metrics import SIDES
from advae_jax.report.figures import gap_curves, history_curves
from advae_jax.report.page import HISTORY, add_history, gap_plot, save_figure
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.scoring.outputs import staged
from advae_jax.scoring.texts import Text
from advae_jax.studies.measures import protocol_model
from advae_jax.syntax.parses import ParseOnce, Parser
from advae_jax.tables import csv_line

log = logging.getLogger(__name__)

FILES = (HISTORY, "history.csv", "figures/history.p[nd][gf]", "figures/gaps.p[nd][gf]")


def score_history(
    workdir: Workdir, text: Text, parser: Parser, samples: int, seed: int, output: Path
) -> None:
    """Writes history.csv, history.json with the whole matrices, and figures of both."""
    with staged(output, FILES, is_ours=bool(gap_plot(output))) as stage:
        history, matrices = _scores(workdir, text, parser, samples, seed)
        lines = map(csv_line, [history[0], *(row.values() for row in history)])
        write_text(stage / "history.csv", "".join(lines))
        write_json(stage / HISTORY, matrices)
        (stage / "figures").mkdir()
        synthetic, gaps = workdir.info()["data"]["synthetic"], gap_curves(matrices)
        save_figure(history_curves(history, synthetic), stage / "figures" / "history")
        save_figure(gaps, stage / "figures" / "gaps")
    add_history(output / "report.html", gaps)
    log.info("Scores: %s. Plot: %s", output / "history.csv", output / "figures" / "history.png")


def _scores(
    workdir: Workdir, text: Text, parser: Parser, samples: int, seed: int
) -> tuple[list[dict[str, float | None]], list[dict[str, Any]]]:
    parser, options = ParseOnce(parser), Options(samples, seed=seed)
    parses = (text.gold or parser).parse(text.sentences)
    history: list[dict[str, float | None]] = []
    matrices: list[dict[str, Any]] = []
    for step in tqdm(saved_steps(workdir.checkpoints), desc="Checkpoints"):
        try:
            run = load(workdir.path, step)
        except UserError as error:  # damaged, or a live trainer has since removed it
            log.warning("Step %d is left out. %s", step, error)
            continue
        model = protocol_model(run.network, text.sentences)
        encoder = score_encoder(model, parses, options)
        decoder = score_decoder(model, parser, options)["decoder"]
        matrices.append({"step": step, "encoder": encoder["encoder"], "decoder": decoder})
        fit = likelihood_of(run.network, run.network.batch(text.sentences), 1, seed)
        row = {"step": step, "nll": fit["nll"], "kl": fit["kl"]}
        for side in SIDES:
            name, found = side[:3], matrices[-1][side] or {}
            low, high = found.get("D_interval") or (None, None)
            row |= {f"D_{name}": found.get("D"), f"D_{name}_low": low, f"D_{name}_high": high}
            row[f"N_{name}"] = found.get("N")
        history.append(row | {"D_position": encoder["position_baseline"]["D"]})

    if not history:
        raise UserError(f"{workdir.path} has no checkpoint that can be scored.")
    return history, matrices
