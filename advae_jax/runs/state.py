"""What a run has learned, a checkpoint and a cutter, to and from a workdir of any format."""

import zipfile
from typing import Any

import numpy as np

from advae_jax.cutting import Cutter, cutter_class
from advae_jax.errors import first_line
from advae_jax.files import replacing
from advae_jax.runs import checkpoints, format_1
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.workdir import Workdir

CUTTER = "cutter.npz"


def save_cutter(workdir: Workdir, cutter: Cutter) -> None:
    arrays: Any = cutter.arrays()
    with replacing(workdir.path / CUTTER) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _load_cutter(workdir: Workdir) -> Cutter | None:
    settings = workdir.settings()
    if not settings.model.has_phrases:
        return None
    kind = cutter_class(settings.model.cutter)
    try:
        with np.load(workdir.path / CUTTER, allow_pickle=False) as arrays:
            return kind.from_arrays(dict(arrays), settings)
    except (FileNotFoundError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise workdir.damaged(CUTTER, first_line(error)) from error


def save(workdir: Workdir, checkpoint: Checkpoint, cutter: Cutter | None, keep: bool) -> None:
    if format_1.holds_cutter(workdir):
        trees = format_1.with_cutter(workdir, checkpoint.trees, cutter)
        checkpoint = checkpoint._replace(trees=trees)
    checkpoints.save(workdir.checkpoints, checkpoint, keep)


def restore(
    workdir: Workdir, shapes: dict[str, Any], step: int | None = None
) -> tuple[Checkpoint, Cutter | None]:
    """The trees named in `shapes`, at `step` or at the newest step that is sound."""
    if not format_1.holds_cutter(workdir):
        return checkpoints.restore(workdir.checkpoints, shapes, step), _load_cutter(workdir)
    saved = checkpoints.restore(workdir.checkpoints, format_1.with_cutter(workdir, shapes), step)
    trees, cutter = format_1.take_cutter(workdir, saved.trees)
    return saved._replace(trees=trees), cutter
