"""A sweep file → its runs: configs × overrides × seeds."""

import functools
import itertools
import re
import sys
import tomllib
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.corpus import load_corpus
from advae_jax.data.folders import find_splits
from advae_jax.errors import UserError, first_line
from advae_jax.files import as_path, in_bucket
from advae_jax.runs import code
from advae_jax.runs.claiming import check_usable
from advae_jax.runs.workdir import Workdir
from advae_jax.scoring.history import has_history
from advae_jax.scoring.places import answers
from advae_jax.settings import (
    MOST_SAMPLES,
    DataSettings,
    Settings,
    as_decided,
    flatten,
    from_flat,
    inheritance,
)


def _fingerprint_now(data: DataSettings, words: tuple[str, ...]) -> str:
    """Of the text as a trainer would read it today, to resume a run with these words."""
    return str(load_corpus(data, words, resumed=True).summary["fingerprint"])


class Job(NamedTuple):
    workdir: Path
    command: list[str]
    settings: Settings
    evaluate: bool
    history: int = 0  # its number of samples, if one is wanted

    @property
    def log(self) -> Path:
        """Not in the workdir, which must start empty; hidden, so that `ROOT/*` is just the runs."""
        return self.workdir.parent / ".logs" / f"{self.workdir.name}.log"

    def is_done(self, fingerprint_now: Callable[..., str] = _fingerprint_now) -> bool:
        """A run with other settings or text is never done: `train` will refuse it, and say why."""
        workdir = Workdir(self.workdir)
        try:
            wanted = as_decided(self.settings, workdir.settings())
            if wanted.train.init_from:
                wanted = from_flat(flatten(wanted) | inheritance(wanted, workdir.settings()))
            check_usable(workdir, wanted)
            code.warn_if_changed(workdir, wanted)  # a run that is done has no trainer to say so
            if workdir.unfinished(self.evaluate, wanted.train.steps):
                return False
            saved = workdir.settings()  # only `train` can tell moved data from other data
            # The config is saved before the evaluation begins, so it doesn't show that it ended.
            metrics = workdir.metrics(workdir.newest_step())
            scored = not self.evaluate or bool(metrics and answers(metrics, wanted.eval))
            if self.history and not has_history(workdir, wanted.eval, self.history):
                return False
            fitted = not wanted.train.learned_prior or workdir.prior(workdir.newest_step()).exists()
            if (saved.data, saved.eval) != (wanted.data, wanted.eval) or not (scored and fitted):
                return False
            if not saved.data.path:  # a named dataset doesn't change
                return True
            now = fingerprint_now(saved.data, tuple(workdir.vocabulary().words))
            return bool(now == workdir.info()["data"]["fingerprint"])
        except UserError:
            return False

    def note(self, line: str) -> None:
        """Says in the log how the trainer ended, where it couldn't say so itself."""
        with self.log.open("a", encoding="utf-8") as file:
            file.write(f"\n{line}\n")  # after whatever was left of the progress bar


def not_done(jobs: Sequence[Job]) -> list[Job]:
    """A text that several runs share is read once."""
    fingerprint_now = functools.cache(_fingerprint_now)
    return [job for job in jobs if not job.is_done(fingerprint_now)]


def check_data(jobs: Sequence[Job]) -> None:
    """Refuses data that no run could find."""
    for path in sorted({job.settings.data.path for job in jobs} - {""}):
        find_splits(as_path(path))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(
            f"Can't read {path} ({first_line(error)}). See launch/sweeps/ for examples."
        ) from error


def _grids(path: Path, sweep: dict[str, Any]) -> Iterator[dict[str, list[Any]]]:
    grids = sweep.pop("grid", None)
    seeds = sweep.pop("seeds", [0])
    if sweep or not isinstance(grids, list) or not all(isinstance(g, dict) for g in grids):
        raise UserError(
            f"{path} must hold `seeds = [...]` and perhaps `history = true`, then [[grid]] tables, "
            "and nothing else."
        )
    for grid in grids:
        given = flatten({"config": "advae", "seed": seeds, **grid})
        axes = {key: value if isinstance(value, list) else [value] for key, value in given.items()}
        if empty := [key for key, values in axes.items() if not values]:
            raise UserError(f"{path}: {empty[0]} has no values. Give it some, or remove it.")
        yield axes


def _folder_name(config: str, point: Mapping[str, Any]) -> str:
    """Every key of the grid is in the name, so adding values to a grid renames no run."""
    parts = [re.sub(r"\.py\b", "", Path(config).name).replace(":", "-")]
    for key, value in sorted(point.items(), key=lambda item: item[0] == "seed"):
        text = str(value)
        if not re.fullmatch(r"[\w.+-]+", text):  # a path, say
            text = f"{zlib.crc32(text.encode()):08x}"
        parts.append(f"{key.rpartition('.')[2]}={text}")
    return "-".join(parts)


def plan(path: Path, root: Path, overrides: Mapping[str, str], evaluate: bool) -> list[Job]:
    """Every run's settings are checked here, before any run starts. `overrides` apply to all."""
    if in_bucket(root):
        raise UserError("A sweep keeps its logs in --root. Give a local folder, or a mount.")
    jobs: dict[Path, Job] = {}
    history = (sweep := _read(path)).pop("history", False)
    if not isinstance(history, int) or not 0 <= history <= MOST_SAMPLES:
        raise UserError(f"{path}: history is true, false, or a number of samples, not {history}.")
    for axes in _grids(path, sweep):
        axes |= {key: [overrides[key]] for key in axes.keys() & overrides.keys()}
        for values in itertools.product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            config = str(point.pop("config"))
            workdir = root.expanduser().absolute() / _folder_name(config, point)
            flags = {key: str(value) for key, value in (point | dict(overrides)).items()}
            settings = to_settings(with_overrides(load_config(config), flags))
            command = [sys.executable, "-m", "advae_jax.train", f"--config={config}"]
            command += [f"--workdir={workdir}", *(f"--config.{k}={v}" for k, v in flags.items())]
            samples = (settings.eval.samples if history is True else history) * evaluate
            command += [f"--history={samples}"] * bool(samples) + ["--noevaluate"] * (not evaluate)
            job = Job(workdir, command, settings, evaluate, samples)
            if jobs.setdefault(workdir, job).settings != settings:
                raise UserError(
                    f"{path}: two runs would share {workdir.name}. Rename a config file."
                )
    return list(jobs.values())
