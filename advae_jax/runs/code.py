"""Copies of the user's config file, kept in a workdir as a record. They are never run.

`code/` has the files that the run began with, and `code/from_step_N/` those that had been changed
when it went on from step N.
"""

import functools
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from advae_jax.data.corpus import fingerprint
from advae_jax.extensions import files_behind
from advae_jax.files import replacing
from advae_jax.runs.records import Lineage
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import Settings

log = logging.getLogger(__name__)

_LATER = "from_step_"


def _files_in(folder: Path) -> list[Path]:
    """Less the hidden ones, which a write that was cut short or an editor has left."""
    return sorted(p for p in folder.glob("*") if p.is_file() and not p.name.startswith("."))


def _write(folder: Path, files: Mapping[Path, bytes]) -> None:
    """No copy is written over: another text of the same name gets a longer one."""
    for source, text in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / source.name.lstrip(".")
        while path.exists() and path.read_bytes() != text:
            path = folder / f"_{path.name}"
        with replacing(path) as file:
            file.write(text)


def _later_folders(workdir: Workdir, before: int) -> list[Path]:
    steps = {path: path.name.removeprefix(_LATER) for path in workdir.code.glob(f"{_LATER}*")}
    return [path for path, step in steps.items() if step.isdecimal() and int(step) < before]


def _in_use(settings: Settings) -> dict[Path, bytes]:
    parts = [("family", settings.model.family), ("cutter", settings.model.cutter)]
    parts += [("optimizer", settings.train.optimizer), *(("loss", n) for n in settings.losses)]
    # The file that defines the parts counts, under any name. Without parts, the name tells.
    return files_behind(parts) or files_behind([("config", settings.name.partition(":")[0])])


def _differing(workdir: Workdir, settings: Settings) -> dict[Path, bytes]:
    """Only the text counts: a file may move, be renamed, or get another system's line ends."""
    copies = [path.read_bytes().splitlines() for path in _files_in(workdir.code)]
    files = _in_use(settings).items() if copies else ()
    return {path: text for path, text in files if text.splitlines() not in copies}


def keep_first(workdir: Workdir, settings: Settings, source: Workdir | None, step: int) -> None:
    """For a new run. A branch takes over what its `source` had kept up to `step`."""
    for path in _files_in(workdir.code):  # of a start that failed before its first step
        path.unlink()
    if not (source and _files_in(source.code)):
        _write(workdir.code, _in_use(settings))
        return
    for folder in (source.code, *_later_folders(source, step)):
        target = workdir.code if folder == source.code else workdir.code / folder.name
        _write(target, {path: path.read_bytes() for path in _files_in(folder)})


def keep_changed(workdir: Workdir, settings: Settings, step: int) -> None:
    """For a run that is about to train on from `step`."""
    _write(workdir.code / f"{_LATER}{step}", _differing(workdir, settings))


def changed(workdir: Workdir, settings: Settings, step: int) -> list[str]:
    """The names of the files that differ from their copies now, or did in training up to `step`."""
    trained_with = (path for folder in _later_folders(workdir, step) for path in _files_in(folder))
    return sorted({path.name for path in (*_differing(workdir, settings), *trained_with)})


def fingerprint_of(workdir: Workdir) -> str:
    """Of the code that it began with, by which two seeds can be told to have had the same."""
    texts = sorted(repr(path.read_bytes().splitlines()) for path in _files_in(workdir.code))
    return fingerprint(texts) if texts else ""


def lineage(workdir: Workdir | None, settings: Settings, step: int) -> Lineage:
    if not workdir:
        return {"code_fingerprint": "", "changed_code": [], "branched": ""}
    return {
        "code_fingerprint": fingerprint_of(workdir),
        "changed_code": changed(workdir, settings, step),
        "branched": workdir.branched(),
    }


def caveat(names: Iterable[str]) -> str:
    return (
        f"{', '.join(names)} has changed since this run began, so results may differ from those of "
        "the code that it began with. The workdir's code/ folder has that code."
    )


@functools.cache  # a history opens every checkpoint of one run
def _warn_once(workdir: str, files: tuple[tuple[Path, bytes], ...]) -> None:
    log.warning(caveat(path.name for path, _ in files))


def warn_if_changed(workdir: Workdir, settings: Settings) -> None:
    if files := _differing(workdir, settings):
        _warn_once(str(workdir.path), tuple(files.items()))
