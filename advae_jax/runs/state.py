"""What a run has learned (weights, cutter and prior), from a workdir or an export."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from advae_jax.cutting import Cutter
from advae_jax.data.corpus import load_corpus
from advae_jax.data.sentence import Sentence
from advae_jax.errors import UserError
from advae_jax.files import as_path
from advae_jax.models import build_model
from advae_jax.models.interface import Params, param_shapes, untrained_params
from advae_jax.models.prior import LearnedPrior
from advae_jax.runs import arrays, code, exports, migrate
from advae_jax.runs.exports import Export
from advae_jax.runs.workdir import Workdir, run_and_step
from advae_jax.runtime import refuse_forked_child
from advae_jax.settings import FAMILIES

if TYPE_CHECKING:
    from advae_jax.runs.checkpoints import Checkpoint


class Learned(NamedTuple):
    folder: Workdir | Export
    step: int
    params: Params
    cutter: Cutter | None
    prior: LearnedPrior | None


def open_folder(path: str | Path) -> Workdir | Export:
    """For a checkpoint's folder, its run."""
    path = run_and_step(path)[0]
    return Export(path) if exports.is_export(as_path(path)) else Workdir(path)


def folder_named(name: str) -> Path:
    """A run's, an export's or, if there is no such thing here, a shipped model's."""
    path, shipped = as_path(name), exports.shipped_names()
    if name in shipped and not (Workdir(path).is_run() or exports.is_export(path)):
        return exports.shipped(name)
    if not run_and_step(path)[0].exists():
        raise UserError(
            f"There is no {name}. Give the folder of a run or an export, or one of "
            f"{', '.join(shipped)}."
        )
    return path


def restore(
    workdir: Workdir, shapes: dict[str, Any], step: int | None = None
) -> tuple["Checkpoint", Cutter | None]:
    """The trees named in `shapes`, at `step` or at the newest step that is sound."""
    from advae_jax.runs import checkpoints  # late, as it brings in Orbax

    saved = checkpoints.restore(workdir.checkpoints, shapes, step)
    trees, cutter = migrate.checkpoint(saved.trees, workdir.vocabulary())
    return saved._replace(trees=trees), cutter or arrays.load_cutter(workdir)


def weights_as_saved(path: Path) -> tuple[int, Params, Cutter | None]:
    """The step, its weights, and the cutter if an old format keeps it among them.

    No model is built, so the family that saved them needn't be known, or be as it was.
    """
    from advae_jax.runs import checkpoints  # late, as it brings in Orbax

    if isinstance(folder := open_folder(path), Export):
        return folder.info()["step"], arrays.load_tree(folder, exports.WEIGHTS, None), None
    saved = checkpoints.restore(folder.checkpoints, {"params": None}, run_and_step(path)[1])
    trees, cutter = migrate.checkpoint(saved.trees, folder.vocabulary())
    return saved.step, trees["params"], cutter


def restore_model(path: str | Path, step: int | str | None = None) -> Learned:
    refuse_forked_child()
    path, named = run_and_step(path)
    if named is not None and step not in (None, named):
        raise UserError(f"That folder is step {named}. For step {step}, give {path}.")
    folder, step = open_folder(path), step if named is None else named
    settings, vocabulary = folder.settings(), folder.vocabulary()
    if isinstance(folder, Workdir):
        code.warn_if_changed(folder, settings)
    model = build_model(settings.model, len(vocabulary), forms=vocabulary.forms)
    if step == 0:
        latest = restore_model(path)
        untrained = untrained_params(model, settings.seed, latest.params)
        return latest._replace(step=0, params=untrained, prior=None)
    if isinstance(folder, Export):
        if step not in (None, "best", only := folder.info()["step"]):
            raise UserError(f"{folder.path} is an export, and holds only step {only}.")
        # Checksums tie the weights to the settings, but not to the code of a user's own family.
        shapes = None if folder.settings().model.family in FAMILIES else param_shapes(model)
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
    saved, cutter = restore(folder, {"params": param_shapes(model)}, step)
    prior = arrays.load_prior(folder, folder.prior(saved.step), saved.trees["params"])
    return Learned(folder, saved.step, saved.trees["params"], cutter, prior)


def training_text(folder: Workdir | Export, moved_to: str) -> list[Sentence]:
    """A folder keeps none of it, so it is read again."""
    settings = folder.settings().data
    moved = dataclasses.replace(settings, path=moved_to or settings.path)
    try:
        corpus = load_corpus(moved, folder.vocabulary().words, resumed=True)
        if corpus.summary["fingerprint"] != folder.info()["data"]["fingerprint"]:
            raise UserError(
                f"{corpus.summary['name']} isn't the text that the model was trained on."
            )
    except UserError as error:
        raise UserError(f"{error} Name it with --data.") from error
    return corpus.splits["train"]
