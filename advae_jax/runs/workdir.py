"""A run's folder. All of it is JSON, text or arrays, so opening one runs none of its contents."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import filelock

from advae_jax import __version__
from advae_jax.data.corpus import HELD_OUT, Corpus, fingerprint
from advae_jax.data.synthetic import Spans
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.errors import UserError, first_line
from advae_jax.evaluation.records import Metrics
from advae_jax.files import PARTIAL, write_json, write_text
from advae_jax.settings import SAFE_TO_CHANGE, Settings, flatten, from_dict, nested

FORMAT_VERSION = 2
_LOCK = ".lock"
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "ml_collections")


class Validation(TypedDict):
    nll: float
    kl: float
    kl_per_variable: list[float]
    loss: float
    perplexity_bound: NotRequired[float]


class LogRecord(TypedDict):
    """What the package reads of a line of logs/metrics.jsonl: means since the line before."""

    step: int
    nll: float
    kl: float
    kl_per_variable: list[float]
    seconds_per_step: float
    valid: NotRequired[Validation]
    schedule_finished: NotRequired[bool]


def library_versions() -> dict[str, str]:
    versions = {"advae_jax": __version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in _LIBRARIES}


def saved_steps(checkpoints: Path) -> list[int]:
    return sorted(int(path.name) for path in checkpoints.glob("*") if path.name.isdecimal())


class Workdir:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self.checkpoints = self.path / "checkpoints"
        self.metrics_log = self.path / "logs" / "metrics.jsonl"
        self.tensorboard = self.path / "logs" / "tensorboard"
        self.evaluation = self.path / "eval"

    def _read(self, name: str) -> str:
        try:
            return (self.path / name).read_text(encoding="utf-8")
        except (OSError, ValueError) as error:
            raise self.damaged(name, first_line(error)) from error

    def _read_json(self, name: str) -> Any:
        try:
            return json.loads(self._read(name))
        except json.JSONDecodeError as error:
            raise self.damaged(name, first_line(error)) from error

    def damaged(self, name: str, cause: str) -> UserError:
        return UserError(f"{self.path / name} is damaged ({cause}). Restore it from a copy.")

    def _is_ours(self) -> bool:
        try:
            return bool(json.loads((self.path / "run.json").read_bytes())["format"] == "advae_jax")
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def is_run(self) -> bool:
        """`create` writes run.json first and config.json last, so a run with both is whole."""
        return self._is_ours() and (self.path / "config.json").exists()

    def info(self) -> dict[str, Any]:
        """The format version, the data's summary and fingerprint, and library versions."""
        if not self._is_ours():
            raise UserError(
                f"{self.path} isn't a run: it has no run.json of advae_jax. "
                "Give a folder that `python -m advae_jax.train --workdir=...` made."
            )
        info: dict[str, Any] = self._read_json("run.json")
        if info.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise UserError(
                f"{self.path} has format version {info.get('format_version')}, newer than the "
                f"{FORMAT_VERSION} that this advae_jax reads. Upgrade advae_jax to open it."
            )
        return info

    def settings(self) -> Settings:
        self.info()
        return from_dict(self._read_json("config.json"))

    def _newer_keys(self) -> set[str]:
        """Settings that didn't exist when the run began. It keeps their old behaviour for good."""
        if not self.is_run():
            return set()
        self.settings()
        return flatten(Settings()).keys() - flatten(self._read_json("config.json")) - SAFE_TO_CHANGE

    def without_newer_keys(self, settings: Settings) -> Settings:
        """So that the command that began a run resumes it, though its config has gained keys."""
        return from_dict(nested(settings, without=self._newer_keys()))

    def vocabulary(self) -> Vocabulary:
        words = self._read("vocabulary.txt").split()
        if fingerprint(words) != self.info()["vocabulary_fingerprint"]:
            raise self.damaged("vocabulary.txt", "it isn't the one that the weights belong to")
        return Vocabulary(words)

    def held_out(self, split: str) -> list[str]:
        return self._read(f"{split}.txt").splitlines()

    def true_spans(self) -> dict[str, Spans]:
        return self._read_json("true_spans.json") if self.info()["data"]["synthetic"] else {}

    def log_records(self) -> list[LogRecord]:
        """The training log. A last line that is still being written, or was torn, is left out."""
        if not self.metrics_log.exists():
            return []
        records = []
        for line in self.metrics_log.read_bytes().splitlines():
            try:
                records.append(json.loads(line))
            except ValueError:
                continue
        return records

    def newest_step(self) -> int:
        return max(saved_steps(self.checkpoints), default=0)

    def earlier_evaluation(self, step: int) -> Path:
        """Where an earlier checkpoint is evaluated, so that it doesn't replace the newest's."""
        return self.evaluation / f"step_{step}"

    def metrics(self, step: int) -> Metrics | None:
        """The evaluation of `step`, if one of the default places has it."""
        for folder in (self.evaluation, self.earlier_evaluation(step)):
            if (path := folder / "metrics.json").exists():
                metrics: Metrics = self._read_json(str(path.relative_to(self.path)))
                if metrics.get("step") == step:
                    return metrics
        return None

    def unfinished(self, evaluated: bool = True, steps: int | None = None) -> str | None:
        """What is left to do, or None if the run is trained and, if asked, evaluated."""
        if not self.is_run():
            return "not started"
        step = self.newest_step()
        steps = steps or self.settings().train.steps
        if step < steps and not any(
            record["step"] == step and record.get("schedule_finished")
            for record in self.log_records()
        ):
            return f"trained to step {step:,} of {steps:,}"
        if evaluated and not self.metrics(step):
            return f"step {step:,} is not evaluated"
        return None

    def check_usable(self, settings: Settings) -> None:
        """Refuses a folder that holds something else, or a run with other settings."""
        if self.is_run():
            saved, wanted = flatten(self.settings()), flatten(self.without_newer_keys(settings))
            differences = [
                f"{key} was {saved[key]!r}, now {wanted[key]!r}"
                for key in saved
                if saved[key] != wanted[key] and key not in SAFE_TO_CHANGE
            ]
            if (step := self.newest_step()) > settings.train.steps:
                differences.append(f"train.steps has reached {step}, now {settings.train.steps}")
            if differences:
                raise UserError(
                    f"{self.path} holds a run with other settings: {'; '.join(differences)}. "
                    "Use the old values, or a new --workdir."
                )
        elif self._is_ours():  # killed while it was being created, unless it has been trained
            self.info()
            if self.checkpoints.exists():
                raise self.damaged("config.json", "it is missing")
        elif self.path.exists() and (not self.path.is_dir() or self._holds_other_files()):
            raise UserError(
                f"{self.path} holds something that isn't a run. Use a new or empty --workdir."
            )

    def _holds_other_files(self) -> bool:
        return any(
            entry.name != _LOCK and not entry.match(f".run.json.*{PARTIAL}")
            for entry in self.path.iterdir()
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other trainers out. The system drops the lock however the process ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK, blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise UserError(
                f"Another trainer is using {self.path}. Wait for it, or use a new --workdir."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def create_or_update(self, settings: Settings, corpus: Corpus) -> None:
        """Call with the lock held."""
        self.check_usable(settings)
        if self.is_run():
            self._check_same_data(corpus)
        else:
            self._create(corpus)
        write_json(self.path / "config.json", nested(settings, without=self._newer_keys()))

    def _check_same_data(self, corpus: Corpus) -> None:
        old, new = self.info()["data"], corpus.summary
        if old["fingerprint"] != new["fingerprint"]:
            before, now = (
                f"{data['name']} ({data['read']:,} sentences, fingerprint {data['fingerprint']})"
                for data in (old, new)
            )
            raise UserError(
                f"{self.path} was trained on other data: {before}, not {now}. "
                "Use the old data, or a new --workdir."
            )

    def _create(self, corpus: Corpus) -> None:
        words = list(corpus.vocabulary.words)
        info = {
            "format": "advae_jax",
            "format_version": FORMAT_VERSION,
            "data": corpus.summary,
            "vocabulary_fingerprint": fingerprint(words),
            "versions": library_versions(),
        }
        write_json(self.path / "run.json", info)
        for name, lines in {"vocabulary": words, **{s: corpus.splits[s] for s in HELD_OUT}}.items():
            write_text(self.path / f"{name}.txt", "\n".join(lines) + "\n")
        if corpus.summary["synthetic"]:
            write_text(self.path / "true_spans.json", json.dumps(corpus.true_spans))
