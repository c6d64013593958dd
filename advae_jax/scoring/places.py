"""The folder that an evaluation goes to, and whether one that is there will do."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from advae_jax.data.corpus import fingerprint
from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import is_named
from advae_jax.evaluation.protocol import Options
from advae_jax.metrics import Metrics
from advae_jax.runs.folder import metrics_in
from advae_jax.settings import EvalSettings
from advae_jax.syntax.parses import Parser

if TYPE_CHECKING:  # sweeps ask what is done without waiting for JAX
    from advae_jax.editing.run import Run
    from advae_jax.scoring.texts import Text


def answers(saved: Metrics, config: EvalSettings) -> bool:
    """Whether this is the evaluation that `config` asks for, or a fuller one."""
    return (
        saved["evaluated_on"] == f"the {config.split} split"
        and is_named(saved["parser"], config.parser)
        and saved["samples"]["count"] == config.samples
        and saved["samples"]["resamplings"] >= config.resamplings
        and ("structure" in saved or not config.full)
        and not saved["redraw_below"]
    )


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]


def is_inside_evaluation(run: "Run", output: Path) -> bool:
    output = output.absolute()
    return bool(run.workdir and run.workdir.evaluation in (output, *output.parents))


def place_of_text(run: "Run", text: "Text", parser: Parser) -> Path:
    """eval/ holds the config's own split and parser. Anything else has a folder inside it."""
    if not run.workdir:
        raise UserError("Nothing is written into an export. Give --output=DIR.")
    parts = []
    if split := re.fullmatch(r"the (\w+) split", text.name):
        parts += [split[1]] * (split[1] != run.settings.eval.split)
    else:
        parts += [_plain(text.name), fingerprint(text.sentences)[:8], *["gold"] * bool(text.gold)]
    if not is_named(parser.name, run.settings.eval.parser):
        parts.append(_plain(parser.name.partition(" ")[0]))
    return run.workdir.evaluation / "-".join(parts) if parts else run.workdir.evaluation


def place_of_scores(
    run: "Run",
    text: "Text",
    parser: Parser,
    options: Options,
    importance_samples: int,
    redraw_below: bool,
) -> Path:
    """Nor does an earlier step, a smaller trial or another seed replace what is there."""
    place = place_of_text(run, text, parser)
    if run.workdir and run.step != run.workdir.newest_step():
        place /= run.workdir.earlier_evaluation(run.step).name
    saved = metrics_in(place)
    if not saved or saved["step"] != run.step:
        return place
    had_more = (
        "structure" in saved and not options.full,
        saved.get("fluency") and not run.settings.eval.judge,
    )
    differences = {
        "brief": any(had_more) or options.resamplings < saved["samples"]["resamplings"],
        f"samples_{options.samples}": options.samples < saved["samples"]["count"],
        f"importance_{importance_samples}": importance_samples
        < saved["likelihood"]["importance_samples"],
        f"seed_{options.seed}": options.seed != saved["seed"],
        "redraw_below" if redraw_below else "held_below": redraw_below != saved["redraw_below"],
    }
    name = "-".join(name for name, differs in differences.items() if differs)
    return place / name if name else place
