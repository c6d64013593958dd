"""Checkpoints: the only code that calls Orbax.

`checkpoints/STEP/` holds the trees `params` and `optimizer`, unreplicated so that any number of
devices can go on from them, and `progress`: the β schedule and a checksum of each tree.
"""

import itertools
import logging
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as policies

from advae_jax.errors import UserError, first_line
from advae_jax.runs.workdir import saved_steps

log = logging.getLogger(__name__)

LATEST_KEPT = 3
_UNFINISHED = "*.orbax-checkpoint-tmp*"


class Checkpoint(NamedTuple):
    step: int
    trees: dict[str, Any]
    schedule: dict[str, Any]


def _checksum(tree: Any) -> int:
    total = 0
    for leaf in jax.tree.leaves(tree):
        total = zlib.crc32(np.asarray(leaf).tobytes(), total)
    return total


def _quiet_about_closed_loops(problem: Any) -> None:
    """After a failure, each read or write still pending prints that Orbax's loop has closed."""
    if str(problem.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(problem)


@contextmanager
def _quietly() -> Iterator[None]:
    """Orbax logs tracebacks for failures that it also raises; we report each once.

    Its abandoned threads go on complaining after a failure, so only success lifts the silence.
    """
    levels = {name: logging.getLogger(name).level for name in ("absl", "asyncio")}
    for name in levels:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    hook, sys.unraisablehook = sys.unraisablehook, _quiet_about_closed_loops
    yield
    sys.unraisablehook = hook
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)


def _manager(folder: Path) -> ocp.CheckpointManager:
    marked = [int(path.stem) for path in folder.glob("*.keep") if path.stem.isdecimal()]
    kept = [policies.LatestN(LATEST_KEPT), policies.CustomSteps(marked)]
    options = ocp.CheckpointManagerOptions(
        preservation_policy=policies.AnyPreservationPolicy(kept),
        enable_async_checkpointing=False,
        save_root_metadata=False,
        lightweight_initialize=True,
    )
    return ocp.CheckpointManager(folder, options=options)


def save(folder: Path, checkpoint: Checkpoint, keep: bool) -> None:
    """Every process must call this. The step's folder appears only once it is whole."""
    step, trees, schedule = checkpoint
    progress = {
        "schedule": schedule,
        "checksums": {name: _checksum(tree) for name, tree in trees.items()},
    }
    items = {name: ocp.args.StandardSave(tree) for name, tree in trees.items()}
    try:
        if keep:  # marked on disk, so that it stays whatever train.keep_every later becomes
            folder.mkdir(exist_ok=True)
            (folder / f"{step}.keep").touch()
        with _quietly(), _manager(folder) as manager:
            manager.save(
                step, args=ocp.args.Composite(progress=ocp.args.JsonSave(progress), **items)
            )
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
        _remove_unfinished(folder)
        raise UserError(
            f"Can't save step {step} in {folder} ({first_line(error)}). Earlier checkpoints are "
            "intact: free some disk space, then run the same command to resume."
        ) from error


def _remove_unfinished(folder: Path) -> None:
    for path in folder.glob(_UNFINISHED):
        shutil.rmtree(path, ignore_errors=True)


def _restore(folder: Path, step: int, shapes: dict[str, Any]) -> Checkpoint:
    targets = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), shapes)
    items = {name: ocp.args.StandardRestore(tree) for name, tree in targets.items()}
    with _quietly(), ocp.Checkpointer(ocp.CompositeCheckpointHandler()) as checkpointer:
        restored = checkpointer.restore(
            folder / str(step), ocp.args.Composite(progress=ocp.args.JsonRestore(), **items)
        )
    trees = {name: restored[name] for name in shapes}
    # Orbax checks neither the shapes of NumPy targets nor the bytes of what it reads.
    if jax.tree.map(np.shape, trees) != jax.tree.map(np.shape, targets):
        raise ValueError("its shapes aren't those of config.json")
    for name, tree in trees.items():
        if _checksum(tree) != restored["progress"]["checksums"][name]:
            raise ValueError(f"the checksum of '{name}' is wrong")
    return Checkpoint(step, trees, restored["progress"]["schedule"])


def restore(folder: Path, shapes: dict[str, Any], step: int | None = None) -> Checkpoint:
    """The trees named in `shapes`, at `step` or at the newest step that is sound."""
    steps = saved_steps(folder)
    if not steps:
        raise UserError(f"{folder.parent} has no checkpoint yet. Train it first, or wait for one.")
    if step is not None and step not in steps:
        raise UserError(f"No checkpoint at step {step}. Saved steps: {', '.join(map(str, steps))}.")
    candidates = steps[::-1] if step is None else [step]
    for candidate in candidates:
        try:
            return _restore(folder, candidate, shapes)
        except Exception as error:  # damaged files raise errors of many kinds
            problem = f"Checkpoint {folder / str(candidate)} is damaged ({first_line(error)})."
            if candidate != candidates[-1]:
                log.warning("%s Falling back to the one before it.", problem)
    raise UserError(
        f"{problem} Nothing was deleted. Restore it from a copy, or use another step or workdir."
    )


def set_aside_after(folder: Path, step: int) -> None:
    """Renames the damaged checkpoints that `restore` passed over, to make room for new ones."""
    _remove_unfinished(folder)
    for later in (saved for saved in saved_steps(folder) if saved > step):
        names = (folder / f"{later}.damaged-{number}" for number in itertools.count(1))
        target = (folder / str(later)).rename(next(name for name in names if not name.exists()))
        log.warning("The damaged checkpoint is kept as %s.", target)
