"""The folder that an evaluation goes to, and whether one that is there will do."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from advae_jax.data.corpus import fingerprint
from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import is_named
from advae_jax.evaluation.protocol import Options
from advae_jax.metrics import MadeFrom, Metrics
from advae_jax.runs.folder import metrics_in
from advae_jax.settings import EvalSettings
from advae_jax.syntax.parses import Parser

if TYPE_CHECKING:  # sweeps ask what is done without waiting for JAX
    from advae_jax.editing.run import Run
    from advae_jax.scoring.texts import Text


def judge_fingerprint(config: EvalSettings) -> str:
    """Not the name itself, which may be a private path."""
    return fingerprint([config.judge, str(config.judged)])


def _same_judge(saved: Metrics, config: EvalSettings) -> bool:
    if "made_from" in saved:  # even if it couldn't be loaded, or a sweep would never be done
        return saved["made_from"]["judge"] == judge_fingerprint(config)
    if fluency := saved.get("fluency"):
        asked = config.judge, config.judged
        return (saved["fluency_judge"], fluency["samples"]["sentences"]) == asked
    return True


def answers(saved: Metrics, config: EvalSettings) -> bool:
    """Whether this is the evaluation that `config` asks for, or a fuller one."""
    return (
        saved["evaluated_on"] == f"the {config.split} split"
        and is_named(saved["parser"], config.parser)
        and saved["samples"]["count"] == config.samples
        and saved["samples"]["resamplings"] >= config.resamplings
        and ("structure" in saved or not config.full)
        and not saved["redraw_below"]
        and (not config.judge or _same_judge(saved, config))
    )


def _arrays_fingerprint(tree: object) -> str:
    import jax  # late: sweeps ask what is done without waiting for it

    digest = hashlib.sha256()
    for array in jax.tree.leaves(tree):
        digest.update(np.asarray(array).tobytes())
    return digest.hexdigest()[:16]


def made_from(run: "Run") -> MadeFrom:
    return {
        "weights": _arrays_fingerprint(run.params),
        "prior": _arrays_fingerprint(run.network.prior),
        "judge": judge_fingerprint(run.settings.eval),
    }


def has_changed(run: "Run", saved: Metrics, part: Literal["weights", "prior"]) -> bool:
    """Since `saved` was measured, as far as that tells."""
    return "made_from" in saved and saved["made_from"][part] != made_from(run)[part]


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
    context: bool,
) -> Path:
    """Nor does an earlier step, a smaller trial or another seed replace what is there."""
    place = place_of_text(run, text, parser)
    if run.workdir and run.step != run.workdir.newest_step():
        place /= run.workdir.earlier_evaluation(run.step).name
    saved = metrics_in(place)
    if not saved or saved["step"] != run.step or has_changed(run, saved, "weights"):
        return place
    had_more = (
        "structure" in saved and not options.full,
        saved.get("fluency") and not run.settings.eval.judge,
        "context" in (saved.get("fit") or ()) and not context,
        # Before `made_from`, every evaluation had the bound, though nobody had asked for it.
        "made_from" in saved and saved["likelihood"]["nll_bound"] and not importance_samples,
    )
    differences = {
        "brief": any(had_more) or options.resamplings < saved["samples"]["resamplings"],
        f"samples_{options.samples}": options.samples < saved["samples"]["count"],
        f"importance_{importance_samples}": 0
        < importance_samples
        < saved["likelihood"]["importance_samples"],
        f"seed_{options.seed}": options.seed != saved["seed"],
        "redraw_below" if redraw_below else "held_below": redraw_below != saved["redraw_below"],
    }
    name = "-".join(name for name, differs in differences.items() if differs)
    return place / name if name else place
