"""What a run has learned (weights, cutter and prior), to and from a folder of any format."""

import logging
from typing import Any

from advae_jax.cutting import Cutter
from advae_jax.errors import UserError
from advae_jax.models import build_model
from advae_jax.models.interface import Params, param_shapes
from advae_jax.models.prior import LearnedPrior
from advae_jax.runs import arrays, checkpoints, format_1
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.exports import WEIGHTS, Export
from advae_jax.runs.workdir import Workdir

log = logging.getLogger(__name__)


def save_prior(workdir: Workdir, step: int, prior: LearnedPrior) -> None:
    workdir.prior(step).parent.mkdir(parents=True, exist_ok=True)
    arrays.save_prior(workdir.prior(step), prior)


def load_prior(workdir: Workdir, step: int) -> LearnedPrior | None:
    """It can be fitted again, so a damaged one doesn't keep the weights from loading."""
    if not workdir.prior(step).exists():
        return None
    try:
        return arrays.load_prior(workdir, str(workdir.prior(step).relative_to(workdir.path)))
    except UserError as error:
        log.warning("%s", error)
        return None


def save(workdir: Workdir, checkpoint: Checkpoint, cutter: Cutter | None, keep: bool) -> None:
    if format_1.holds_cutter(workdir):
        trees = format_1.with_cutter(workdir, checkpoint.trees, cutter)
        checkpoint = checkpoint._replace(trees=trees)
    checkpoints.save(workdir.checkpoints, checkpoint, keep, workdir.best_step(checkpoint.step))


def restore(
    workdir: Workdir, shapes: dict[str, Any], step: int | None = None
) -> tuple[Checkpoint, Cutter | None]:
    """The trees named in `shapes`, at `step` or at the newest step that is sound."""
    if not format_1.holds_cutter(workdir):
        return checkpoints.restore(workdir.checkpoints, shapes, step), arrays.load_cutter(workdir)
    saved = checkpoints.restore(workdir.checkpoints, format_1.with_cutter(workdir, shapes), step)
    trees, cutter = format_1.take_cutter(workdir, saved.trees)
    return saved._replace(trees=trees), cutter


def restore_weights(
    workdir: Workdir, step: int | str | None = None
) -> tuple[int, Params, Cutter | None]:
    """The step, its weights and the cutter, from a workdir or an export."""
    shapes = param_shapes(build_model(workdir.settings().model, len(workdir.vocabulary())))
    if isinstance(workdir, Export):
        if step not in (None, "best", only := workdir.newest_step()):
            raise UserError(f"{workdir.path} is an export, and holds only step {only}.")
        return only, arrays.load_tree(workdir, WEIGHTS, shapes), arrays.load_cutter(workdir)
    if step == "best" and (step := workdir.best_step()) is None:
        raise UserError(
            f"{workdir.path} has no checkpoint that was validated at the final β, which begins at "
            f"step {workdir.settings().train.ramp_end}. Train on, or give a step's number."
        )
    if isinstance(step, str):
        raise UserError(f"step must be a whole number or 'best', not {step!r}.")
    saved, cutter = restore(workdir, {"params": shapes}, step)
    return saved.step, saved.trees["params"], cutter
