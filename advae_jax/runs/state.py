"""What a run has learned (weights, cutter and prior), from a workdir or an export."""

from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.cutting import Cutter, cutter_class
from advae_jax.errors import UserError
from advae_jax.files import as_path
from advae_jax.models import build_model
from advae_jax.models.interface import Params, param_shapes
from advae_jax.models.prior import LearnedPrior
from advae_jax.runs import arrays, checkpoints, exports, migrate
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.exports import Export
from advae_jax.runs.workdir import Workdir


class Learned(NamedTuple):
    folder: Workdir | Export
    step: int
    params: Params
    cutter: Cutter | None
    prior: LearnedPrior | None


def open_folder(path: str | Path) -> Workdir | Export:
    return Export(path) if exports.is_export(as_path(path)) else Workdir(path)


def restore(
    workdir: Workdir, shapes: dict[str, Any], step: int | None = None
) -> tuple[Checkpoint, Cutter | None]:
    """The trees named in `shapes`, at `step` or at the newest step that is sound."""
    saved, settings = checkpoints.restore(workdir.checkpoints, shapes, step), workdir.settings()
    trees, found = migrate.checkpoint(saved.trees, workdir.vocabulary())
    if not found:
        return saved, arrays.load_cutter(workdir)
    return saved._replace(trees=trees), cutter_class("chain").from_arrays(found, settings)


def restore_model(path: str | Path, step: int | str | None = None) -> Learned:
    folder = open_folder(path)
    shapes = param_shapes(build_model(folder.settings().model, len(folder.vocabulary())))
    if isinstance(folder, Export):
        if step not in (None, "best", only := folder.info()["step"]):
            raise UserError(f"{folder.path} is an export, and holds only step {only}.")
        params = arrays.load_tree(folder, exports.WEIGHTS, shapes)
        prior = arrays.load_prior(folder, folder.path / exports.PRIOR)
        return Learned(folder, only, params, arrays.load_cutter(folder), prior)
    if step == "best" and (step := folder.best_step()) is None:
        raise UserError(
            f"{folder.path} has no checkpoint that was validated at the final β, which begins at "
            f"step {folder.settings().train.ramp_end}. Train on, or give a step's number."
        )
    if isinstance(step, str):
        raise UserError(f"step must be a whole number or 'best', not {step!r}.")
    saved, cutter = restore(folder, {"params": shapes}, step)
    prior = arrays.load_prior(folder, folder.prior(saved.step))
    return Learned(folder, saved.step, saved.trees["params"], cutter, prior)
