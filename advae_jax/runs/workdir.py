"""A run's folder. All of it is JSON, text or arrays, so opening one runs none of its contents."""

import json
import logging
import math
import platform
from contextlib import AbstractContextManager
from importlib import metadata
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from advae_jax import __version__
from advae_jax.data.corpus import HELD_OUT, Corpus, fingerprint, sentence_hashes
from advae_jax.data.synthetic import Spans
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.errors import UserError, first_line
from advae_jax.files import PARTIAL, absolute, as_path, in_bucket, replacing, write_json, write_text
from advae_jax.metrics import Metrics, Scores
from advae_jax.runs import lock
from advae_jax.runs.records import LogRecord, RunInfo, SavedMetrics
from advae_jax.settings import SAFE_TO_CHANGE, Settings, flatten, from_dict, nested

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
COMMITTED = "commit_success.txt"  # Orbax's mark of a whole checkpoint
# What the default config had in the release that wrote format 1, and what it has now.
RECIPE_SINCE_FORMAT_1 = {
    ("model", "reader_layers"): (2, 1),
    ("train", "steps"): (2000, 1500),
    ("train", "beta"): (0.3, 0.32),
    ("train", "ramp_steps"): (800, 500),
    ("train", "learning_rate"): (3e-3, 4e-3),
    ("train", "warmup_steps"): (150, 50),
    ("train", "decay_start"): (1200, 600),
    ("train", "decay_steps"): (800, 900),
    ("train", "length_buckets"): (4, 3),
}
ENOUGH_SAMPLES = 200  # with fewer, a role may get the wrong variable
_HASHES = "train_hashes.npy"
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "ml_collections")
_READING = ("data.max_length", "data.tokenizer", "data.unknown_word")


def library_versions() -> dict[str, str]:
    versions = {"advae_jax": __version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in _LIBRARIES}


def saved_steps(checkpoints: Path) -> list[int]:
    """On a disk a step's folder appears whole, by a rename. A bucket has no such thing."""
    if in_bucket(checkpoints):
        folders = [mark.parent for mark in checkpoints.glob(f"*/{COMMITTED}")]
    else:
        folders = list(checkpoints.glob("*"))
    return sorted(int(path.name) for path in folders if path.name.isdecimal())


def weights_depend_on(settings: Settings) -> dict[str, Any]:
    """The settings that would give wrong results in silence if they were edited."""
    flat = flatten(settings)
    return {key: flat[key] for key in flat if key.startswith("model.") or key in _READING}


class Workdir:
    def __init__(self, path: str | Path) -> None:
        self.path = absolute(as_path(path))
        self.checkpoints = self.path / "checkpoints"
        self.metrics_log = self.path / "logs" / "metrics.jsonl"
        self.tensorboard = self.path / "logs" / "tensorboard"
        self.evaluation = self.path / "eval"

    def _read(self, name: str) -> str:
        try:
            return (self.path / name).read_text(encoding="utf-8")
        except PermissionError as error:
            raise UserError(f"No permission to read {self.path / name}. Ask for it.") from error
        except (OSError, ValueError) as error:
            raise self.damaged(name, first_line(error)) from error

    def _read_json(self, name: str, shape: Any = dict[str, Any]) -> Any:
        text = self._read(name)
        try:
            msgspec.convert(value := json.loads(text), shape)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise self.damaged(name, first_line(error)) from error
        return value

    def damaged(self, name: str, cause: str) -> UserError:
        return UserError(f"{self.path / name} is damaged ({cause}). Restore it from a copy.")

    def _is_ours(self) -> bool:
        """Even if run.json is too damaged to say so, a run's other files do."""
        if not (self.path / "run.json").exists():
            return False
        if all((self.path / name).exists() for name in ("config.json", "vocabulary.txt")):
            return True
        try:
            return bool(self._read_json("run.json").get("format") == "advae_jax")
        except UserError:
            return False

    def is_run(self) -> bool:
        """`create` writes run.json first and config.json last, so a run with both is whole."""
        return self._is_ours() and (self.path / "config.json").exists()

    def is_claimed(self) -> bool:
        """A run that failed before its first step holds nothing, and may be begun afresh."""
        places = self.checkpoints, self.evaluation
        return self.is_run() and (any(p.exists() for p in places) or bool(self.log_records()))

    def _check_version(self, name: str, newest: int) -> None:
        """Before the file's shape, which a newer release may have changed."""
        version = self._read_json(name).get("format_version")
        if type(version) is not int or version < 1:
            raise self.damaged(name, "it has no format version")
        if version > newest:
            raise UserError(
                f"{self.path} has format version {version}, newer than the "
                f"{newest} that this advae_jax reads. Upgrade advae_jax to open it."
            )

    def info(self) -> dict[str, Any]:
        """The format version, the data's summary and fingerprint, and library versions."""
        if not self._is_ours():
            raise UserError(
                f"{self.path} isn't a run: it has no run.json of advae_jax. "
                "Give a folder that `python -m advae_jax.train --workdir=...` made."
            )
        self._check_version("run.json", FORMAT_VERSION)
        info: dict[str, Any] = self._read_json("run.json", RunInfo)
        return info

    def settings(self) -> Settings:
        trained_with = self.info().get("weights_depend_on", {})
        settings = from_dict(self._read_json("config.json"))
        now = flatten(settings)
        if edits := [f"{k} back to {v!r}" for k, v in trained_with.items() if now.get(k) != v]:
            raise UserError(
                f"{self.path / 'config.json'} was changed after training, and no longer fits the "
                f"weights. Set {', '.join(edits)}."
            )
        return settings

    def _newer_keys(self) -> set[str]:
        """Settings that didn't exist when the run began. It keeps their old behaviour for good."""
        if not self.is_claimed():
            return set()
        self.settings()
        return flatten(Settings()).keys() - flatten(self._read_json("config.json")) - SAFE_TO_CHANGE

    def without_newer_keys(self, settings: Settings) -> Settings:
        """So that the command that began a run resumes it, though its config has since changed."""
        values = nested(settings, without=self._newer_keys())
        if self.is_claimed() and self.info()["format_version"] == 1:
            saved = self.settings()
            for (group, name), (then, now) in RECIPE_SINCE_FORMAT_1.items():
                began_so = saved.model.has_phrases and getattr(getattr(saved, group), name) == then
                if began_so and values[group].get(name) == now:
                    values[group][name] = then
        return from_dict(values)

    def vocabulary(self) -> Vocabulary:
        words = self._read("vocabulary.txt").split()
        if fingerprint(words) != self.info()["vocabulary_fingerprint"]:
            raise self.damaged("vocabulary.txt", "it isn't the one that the weights belong to")
        return Vocabulary(words)

    def held_out(self, split: str) -> list[str]:
        """Format 1 has no fingerprints of these, only their sizes."""
        sentences, info = self._read(f"{split}.txt").splitlines(), self.info()
        found, count = fingerprint(sentences), info["data"]["sentences"][split]
        if len(sentences) != count or info.get("held_out", {}).get(split, found) != found:
            raise self.damaged(f"{split}.txt", f"it isn't the {count:,} sentences held out")
        if (spans := self.true_spans()) and not spans.keys() >= set(sentences):
            raise self.damaged(f"{split}.txt", "it doesn't fit true_spans.json")
        return sentences

    def true_spans(self) -> dict[str, Spans]:
        if not self.info()["data"]["synthetic"]:
            return {}
        spans: dict[str, Spans] = self._read_json("true_spans.json", dict[str, Spans])
        return spans

    def training_hashes(self) -> np.ndarray | None:
        """`sentence_hashes` of the training text. An older run gets them when it is resumed."""
        try:
            with (self.path / _HASHES).open("rb") as file:
                return np.asarray(np.load(file, allow_pickle=False))
        except (FileNotFoundError, EOFError, ValueError):
            return None

    def log_records(self) -> list[LogRecord]:
        """The training log. A last line that is still being written, or was torn, is left out."""
        if not self.metrics_log.exists():
            return []
        records = []
        for line in self.metrics_log.read_bytes().splitlines():
            try:
                msgspec.convert(record := json.loads(line), LogRecord)
            except (ValueError, msgspec.ValidationError):
                continue
            records.append(record)
        return records

    def best_step(self, also: int | None = None) -> int | None:
        """Of the saved steps and `also`, that with the lowest validation loss at the final β."""
        records, steps = self.log_records(), {*saved_steps(self.checkpoints), also}
        ramp_end = self.settings().train.ramp_end
        losses = {
            record["step"]: record["valid"]["loss"]
            for record in records
            if "valid" in record and record["step"] in steps and record["step"] >= ramp_end
            if math.isclose(record["beta"], records[-1]["beta"], rel_tol=1e-3)
        }
        return min(losses, key=losses.__getitem__, default=None)

    def prior(self, step: int) -> Path:
        return self.path / "priors" / f"{step}.npz"

    def how_to_get_a_prior(self, step: int) -> str:
        newest = self.newest_step()
        return (
            f"Step {step} has no learned prior. `python -m advae_jax.train --workdir={self.path} "
            f"--config.train.learned_prior` fits one to the training text, for step {newest}."
        )

    def newest_step(self) -> int:
        return max(saved_steps(self.checkpoints), default=0)

    def earlier_evaluation(self, step: int) -> Path:
        """Where an earlier checkpoint is evaluated, so that it doesn't replace the newest's."""
        return self.evaluation / f"step_{step}"

    def metrics(self, step: int) -> Metrics | None:
        """The evaluation of `step`, if one of the default places has it."""
        for folder in (self.evaluation, self.earlier_evaluation(step)):
            if (metrics := self.metrics_in(folder)) and metrics["step"] == step:
                return metrics
        return None

    def role_scores(self, step: int) -> Scores | None:
        """Γ_dec at `step`, unless it is unknown or comes from a trial too small to trust."""
        metrics, enough = self.metrics(step), min(ENOUGH_SAMPLES, self.settings().eval.samples)
        return metrics["decoder"] if metrics and metrics["samples"]["count"] >= enough else None

    def metrics_in(self, folder: Path) -> Metrics | None:
        """Scores can be measured again, so damaged ones stand in the way of nothing."""
        if not (path := folder / "metrics.json").exists():
            return None
        try:
            msgspec.convert(metrics := json.loads(path.read_bytes()), SavedMetrics)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            log.warning(f"{path} is damaged ({first_line(error)}). Evaluate again to replace it.")
            return None
        return cast(Metrics, metrics)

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
        if self.is_claimed():
            saved, wanted = flatten(self.settings()), flatten(self.without_newer_keys(settings))
            differences = [
                f"{key} was {saved[key]!r}, now {wanted[key]!r}"
                for key in saved
                if saved[key] != wanted[key] and key not in SAFE_TO_CHANGE
            ]
            if (step := self.newest_step()) > wanted["train.steps"]:
                differences.append(f"train.steps has reached {step}, now {settings.train.steps}")
            if differences:
                raise UserError(
                    f"{self.path} holds a run with other settings: {'; '.join(differences)}. "
                    "Use the old values, leave out --config, or use a new --workdir."
                )
        elif self._is_ours():  # it failed or was killed at its start, unless it has been trained
            self.info()
            if self.checkpoints.exists():
                raise self.damaged("config.json", "it is missing")
        elif self.path.exists() and (not self.path.is_dir() or self._holds_other_files()):
            raise UserError(
                f"{self.path} holds something that isn't a run. Use a new or empty --workdir."
            )

    def _holds_other_files(self) -> bool:
        return any(
            entry.name != lock.NAME and not entry.match(f".run.json.*{PARTIAL}")
            for entry in self.path.iterdir()
        )

    def locked(self) -> AbstractContextManager[None]:
        return lock.held(self.path)

    def create_or_update(self, settings: Settings, corpus: Corpus) -> None:
        """Call with the lock held."""
        self.check_usable(settings)
        if self.is_claimed():
            self._check_same_data(corpus)
        else:
            (self.path / "config.json").unlink(missing_ok=True)
            self._create(settings, corpus)
        if self.training_hashes() is None or not self.is_run():
            with replacing(self.path / _HASHES) as file:
                np.save(file, np.unique(sentence_hashes(corpus.splits["train"])))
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

    def _create(self, settings: Settings, corpus: Corpus) -> None:
        words = list(corpus.vocabulary.words)
        info = {
            "format": "advae_jax",
            "format_version": FORMAT_VERSION,
            "data": corpus.summary,
            "vocabulary_fingerprint": fingerprint(words),
            "held_out": {split: fingerprint(corpus.splits[split]) for split in HELD_OUT},
            "weights_depend_on": weights_depend_on(settings),
            "versions": library_versions(),
        }
        write_json(self.path / "run.json", info)
        for name, lines in {"vocabulary": words, **{s: corpus.splits[s] for s in HELD_OUT}}.items():
            write_text(self.path / f"{name}.txt", "\n".join(lines) + "\n")
        if corpus.summary["synthetic"]:
            write_text(self.path / "true_spans.json", json.dumps(corpus.true_spans))
