"""Checkpoints: the only code that calls Orbax.

`checkpoints/STEP/` holds the trees `params` and `optimizer`, unreplicated so that any number of
devices can go on from them, and `progress`: the β schedule and a checksum of each tree.

Every process reads on its own, and one writes, so none waits at a barrier of Orbax's. A bucket's
checkpoints pass through a local folder. A checkpoint gets its name only once it has been read
back, and only then are older ones removed.
"""

import functools
import gc
import itertools
import logging
import re
import shutil
import sys
import tempfile
import traceback
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from etils import epath

from advae_jax.errors import UserError, first_line
from advae_jax.files import copy_folder, in_bucket
from advae_jax.runs import migrate
from advae_jax.runs.workdir import COMMITTED, saved_steps

log = logging.getLogger(__name__)

LATEST_KEPT = 3
# A checkpoint that is being written or removed, under our name for it or Orbax's.
_UNFINISHED = re.compile(r"\d+\.(tmp|orbax-checkpoint-tmp).*")
# TensorStore reports everything as a ValueError. These say nothing against the files.
_NOT_THE_FILES = re.compile("PERMISSION_DENIED|RESOURCE_EXHAUSTED|UNAVAILABLE|Too many open")


class Checkpoint(NamedTuple):
    step: int
    trees: dict[str, Any]
    schedule: dict[str, Any]


def _checksum(tree: Any) -> int:
    total = 0
    for leaf in jax.tree.leaves(tree):
        total = zlib.crc32(np.asarray(leaf).tobytes(), total)
    return total


class _Damaged(Exception):
    """The files themselves are wrong, so an older checkpoint may do."""


def _is_abandoned(record: logging.LogRecord) -> bool:
    text = f"{record.getMessage()} {record.exc_info}"
    return "Event loop is closed" in text or "_SignalingThread.run() raised" in text


@functools.cache
def _hush_abandoned_work() -> None:
    """After a failure, each read or write still pending says, at any later time, that it has failed
    too, or that Orbax's loop has closed. Nothing else is silenced.
    """
    earlier_hook = sys.unraisablehook

    def hook(problem: Any) -> None:
        if str(problem.exc_value) != "Event loop is closed":
            earlier_hook(problem)

    sys.unraisablehook = hook
    for name in ("absl", "asyncio"):
        logging.getLogger(name).addFilter(lambda record: not _is_abandoned(record))


@contextmanager
def _quietly() -> Iterator[None]:
    """Orbax logs tracebacks for failures that it also raises; we report each once."""
    _hush_abandoned_work()
    levels = {name: logging.getLogger(name).level for name in ("absl", "asyncio")}
    for name in levels:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        yield
    except Exception as error:
        traceback.clear_frames(error.__traceback__)
        gc.collect()  # its failed tasks complain as they are collected
        raise
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def _alone() -> ocp.options.MultiprocessingOptions:
    index = jax.process_index()
    return ocp.options.MultiprocessingOptions(index, {index}, f"process_{index}")


def _handlers() -> ocp.handlers.DefaultCheckpointHandlerRegistry:
    registry = ocp.handlers.DefaultCheckpointHandlerRegistry()
    trees = ocp.StandardCheckpointHandler(multiprocessing_options=_alone())
    progress = ocp.JsonCheckpointHandler(multiprocessing_options=_alone())
    for arguments in (ocp.args.StandardSave, ocp.args.StandardRestore):
        registry.add(None, arguments, trees)
    for arguments in (ocp.args.JsonSave, ocp.args.JsonRestore):
        registry.add(None, arguments, progress)
    return registry


class _LiteralPath(type(epath.Path())):  # type: ignore[misc]
    """Orbax looks for the arrays that it has written with epath's `glob`. That takes a folder's own
    name for a pattern too, and so finds nothing under "Thesis [2027]". pathlib's doesn't.
    """

    def glob(self, pattern: str) -> Iterator["_LiteralPath"]:
        return map(_LiteralPath, Path(self).glob(pattern))


@contextmanager
def _checkpointer() -> Iterator[ocp.Checkpointer]:
    handler = ocp.CompositeCheckpointHandler(
        handler_registry=_handlers(), composite_options=ocp.CompositeOptions(_alone())
    )
    with _quietly(), ocp.Checkpointer(handler, multiprocessing_options=_alone()) as checkpointer:
        yield checkpointer


def _write(path: Path, checkpoint: Checkpoint) -> None:
    """Orbax can report success and leave something that it can't read, so we read it."""
    _, trees, schedule = checkpoint
    progress = {
        "schedule": schedule,
        "checksums": {name: _checksum(tree) for name, tree in trees.items()},
    }
    items = {name: ocp.args.StandardSave(tree) for name, tree in trees.items()}
    with _checkpointer() as checkpointer:
        checkpointer.save(
            _LiteralPath(path), ocp.args.Composite(progress=ocp.args.JsonSave(progress), **items)
        )
    if None in _checked(path, trees)[0].values():
        raise _Damaged("its arrays have other shapes")


def _is_beyond_orbax(path: Path) -> bool:
    """We give it no bucket, and it would take a backslash in a folder's name for a slash."""
    return in_bucket(path) or "\\" in path.as_posix()


def _write_anywhere(path: Path, checkpoint: Checkpoint) -> None:
    if not _is_beyond_orbax(path):
        _write(path, checkpoint)
        return
    with tempfile.TemporaryDirectory() as scratch:
        _write(local := Path(scratch) / path.name, checkpoint)
        (local / COMMITTED).touch()  # not every Orbax leaves it on a disk
        copy_folder(local, path, last=COMMITTED)


def _add(path: Path, checkpoint: Checkpoint) -> None:
    if in_bucket(path):
        if path.exists():  # the remains of an upload that was cut off
            _remove(path)
        _write_anywhere(path, checkpoint)
    else:
        _write_anywhere(path.with_suffix(".tmp"), checkpoint)
        path.with_suffix(".tmp").rename(path)


def _remove(path: Any) -> None:
    """It stops counting as a checkpoint first, so that a kill leaves no half of one in use."""
    if in_bucket(path):
        (path / COMMITTED).unlink(missing_ok=True)
        path.rmdir(recursive=True)
    else:
        shutil.rmtree(path.rename(path.with_suffix(".tmp")), ignore_errors=True)


def save(folder: Path, checkpoint: Checkpoint, keep: bool, best: int | None = None) -> None:
    """One process calls this. The step appears only once it is whole, and `best` stays."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if keep:  # marked on disk, so that it stays whatever train.keep_every later becomes
            (folder / f"{checkpoint.step}.keep").write_bytes(b"")
        _add(folder / str(checkpoint.step), checkpoint)
    except (OSError, ValueError, _Damaged) as error:  # TensorStore's full disk is a ValueError
        _remove_unfinished(folder)
        problem, advice = first_line(error), "free some disk space"
        if isinstance(error, _Damaged):
            problem, advice = f"it can't be read back: {problem}", "move the run to another disk"
        raise UserError(
            f"Can't save step {checkpoint.step} in {folder} ({problem}). Earlier "
            f"checkpoints are intact: {advice}, then run the same command to resume."
        ) from error
    for step in saved_steps(folder)[:-LATEST_KEPT]:
        if step != best and not (folder / f"{step}.keep").exists():
            _remove(folder / str(step))


def _remove_unfinished(folder: Path) -> None:
    for path in folder.glob("*"):
        if _UNFINISHED.fullmatch(path.name):
            shutil.rmtree(path, ignore_errors=True)


def _read(path: Path, names: Iterable[str]) -> Any:
    """The arrays as they were saved, whatever is expected of them, in dictionaries and lists."""
    items = {name: ocp.args.StandardRestore() for name in names}
    with _checkpointer() as checkpointer:
        return checkpointer.restore(
            _LiteralPath(path), ocp.args.Composite(progress=ocp.args.JsonRestore(), **items)
        )


def _check_readable(folder: Path) -> None:
    """Orbax takes a file that it may not read for one that is missing."""
    for path in folder.iterdir():
        if path.is_dir():
            _check_readable(path)
        else:
            path.open("rb").close()


def _by_name(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _shaped_like(shapes: Any, saved: Any) -> Any | None:
    if shapes is None:
        return saved
    found, wanted = _by_name(saved), _by_name(shapes)
    if jax.tree.map(np.shape, found) != jax.tree.map(np.shape, wanted):
        return None
    return jax.tree.unflatten(jax.tree.structure(shapes), [found[name] for name in wanted])


def _checked(path: Path, shapes: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """The trees, with None for one that has other shapes; and the schedule."""
    try:
        _check_readable(path)
        saved = _read(path, shapes)
        shapes = migrate.shapes_as_saved(shapes, saved["params"])
        trees = {name: _shaped_like(tree, saved[name]) for name, tree in shapes.items()}
        # Orbax doesn't check the bytes that it reads. Weights can be checked whatever their shapes.
        for name, tree in (trees | {"params": saved["params"]}).items():
            if tree is not None and _checksum(tree) != saved["progress"]["checksums"][name]:
                raise ValueError(f"the checksum of '{name}' is wrong")
        return trees, saved["progress"]["schedule"]
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        if _NOT_THE_FILES.search(str(error)):
            raise OSError(first_line(error)) from error
        raise _Damaged(first_line(error)) from error


def _unmerged(path: Path) -> list[Path]:
    """Orbax writes a tree's arrays to a store in a subfolder, then indexes them in the tree's own.
    These are the stores that never got that index, as when `glob` had missed them.
    """
    stores = path.glob("*/ocdbt.process_0")
    return [store for store in stores if not (store.parent / "manifest.ocdbt").exists()]


@contextmanager
def _as_orbax_reads_it(path: Path) -> Iterator[Path]:
    """The checkpoint or, if Orbax can't reach it or it lacks an index, a copy that will do."""
    if not (_is_beyond_orbax(path) or _unmerged(path)):
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy_folder(path, local := Path(scratch) / path.name)
        for store in _unmerged(local):  # it has an index of its own, and can stand in for the tree
            copy_folder(store, store.parent)
        yield local


def _restore(folder: Path, step: int, shapes: dict[str, Any]) -> Checkpoint:
    path = folder / str(step)
    try:
        with _as_orbax_reads_it(path) as local:
            trees, schedule = _checked(local, shapes)
    except OSError as error:
        raise UserError(
            f"Can't read checkpoint {path} ({first_line(error)}), though it may be sound. "
            "Check its permissions, and this machine's memory and limits."
        ) from error
    if any(tree is None for tree in trees.values()):
        raise UserError(
            f"Checkpoint {path} is sound, but isn't of the model that config.json describes. "
            "Undo any change to config.json."
        )
    return Checkpoint(step, trees, schedule)


def restore(folder: Path, shapes: dict[str, Any], step: int | None = None) -> Checkpoint:
    """The trees named in `shapes`, at `step` or at the newest step that is sound.

    A tree whose shapes are None comes as it was saved.
    """
    steps = saved_steps(folder)
    if not steps:
        raise UserError(f"{folder.parent} has no checkpoint yet. Train it first, or wait for one.")
    if step is not None and step not in steps:
        raise UserError(f"No checkpoint at step {step}. Saved steps: {', '.join(map(str, steps))}.")
    candidates = steps[::-1] if step is None else [step]
    for candidate in candidates:
        try:
            return _restore(folder, candidate, shapes)
        except _Damaged as error:
            problem = f"Checkpoint {folder / str(candidate)} is damaged ({error})."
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
