"""Scores every checkpoint of a run: when do the roles separate?"""

import logging
from pathlib import Path
from typing import Any

from tqdm import tqdm

from advae_jax.errors import UserError
from advae_jax.evaluation.parses import ParseOnce, Parser
from advae_jax.evaluation.protocol import Options, score_decoder, score_encoder
from advae_jax.files import write_text
from advae_jax.report.figures import history_curves
from advae_jax.report.page import save_figure
from advae_jax.report.tables import csv_line
from advae_jax.runs.assessment import Text
from advae_jax.runs.measures import likelihood_of, protocol_model
from advae_jax.runs.run import load_run
from advae_jax.runs.workdir import Workdir, saved_steps

log = logging.getLogger(__name__)


def score_history(
    workdir: Workdir, text: Text, parser: Parser, samples: int, seed: int, output: Path
) -> list[dict[str, Any]]:
    """Writes history.csv, and its plot as figures/history.png and .pdf."""
    (output / "figures").mkdir(parents=True, exist_ok=True)
    parser, options = ParseOnce(parser), Options(samples, seed=seed)
    parses = (text.gold or parser).parse(text.sentences)
    history = []
    for step in tqdm(saved_steps(workdir.checkpoints), desc="Checkpoints"):
        try:
            run = load_run(workdir.path, step)
        except UserError as error:  # damaged, or a live trainer has since removed it
            log.warning("Step %d is left out. %s", step, error)
            continue
        model = protocol_model(run.network, run.vocabulary)
        scores = score_encoder(model, parses, options) | score_decoder(model, parser, options)
        ids = run.vocabulary.encode(text.sentences, run.network.max_length)
        fit = likelihood_of(run.network, ids, 1, seed)
        row = {"step": step, "nll": fit["nll"], "kl": fit["kl"]}
        for side in ("encoder", "decoder"):
            found, name = scores[side] or {}, side[:3]
            low, high = found.get("D_interval") or (None, None)
            row |= {f"D_{name}": found.get("D"), f"D_{name}_low": low, f"D_{name}_high": high}
            row[f"N_{name}"] = found.get("N")
        history.append(row | {"D_position": scores["position_baseline"]["D"]})

    if not history:
        raise UserError(f"{workdir.path} has no checkpoint that can be scored.")
    lines = map(csv_line, [history[0], *(row.values() for row in history)])
    write_text(output / "history.csv", "".join(lines))
    figure = history_curves(history, workdir.info()["data"]["synthetic"])
    save_figure(figure, output / "figures" / "history")
    log.info("Scores: %s. Plot: %s", output / "history.csv", output / "figures" / "history.png")
    return history
