"""A run's folder: where each thing lies, and how far the run has come."""

import json
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from advae_jax.data.corpus import fingerprint
from advae_jax.data.sentence import Sentence
from advae_jax.data.synthetic import Spans
from advae_jax.errors import UserError
from advae_jax.files import as_path, in_bucket, set_aside
from advae_jax.metrics import Metrics, Scores
from advae_jax.runs.folder import Folder, metrics_in
from advae_jax.runs.records import HistoryRow, LogRecord, RunInfo

FORMAT_VERSION = 4
COMMITTED = "commit_success.txt"  # Orbax's mark of a whole checkpoint
HISTORY = "history.json"
HASHES = "train_hashes.npy"
WRITTEN = "written.json"  # held-out sentences as they were written, where that isn't their words
ENOUGH_SAMPLES = 200  # with fewer, a role may get the wrong variable


def saved_steps(checkpoints: Path) -> list[int]:
    """On a disk a step's folder appears whole, by a rename. A bucket has no such thing."""
    if in_bucket(checkpoints):
        folders = [mark.parent for mark in checkpoints.glob(f"*/{COMMITTED}")]
    else:
        folders = list(checkpoints.glob("*"))
    return sorted(int(path.name) for path in folders if path.name.isdecimal())


def run_and_step(path: str | Path) -> tuple[Path, int | None]:
    """Of a checkpoint's folder, RUN/checkpoints/STEP. Any other path has no step."""
    whole = as_path(path).absolute()
    if whole.parent.name == "checkpoints" and whole.name.isdecimal():
        run = whole.parent.parent
        if (run / "run.json").exists():  # a user's own `checkpoints` folder may hold whole runs
            return run, int(whole.name)
    return as_path(path), None


def branch_point(path: str | Path) -> tuple["Workdir", int]:
    """The run and the step that `--branch` names, whether or not they are still there."""
    whole = as_path(path).absolute()
    if whole.parent.name != "checkpoints" or not whole.name.isdecimal():
        raise UserError(f"--branch takes a checkpoint's folder, RUN/checkpoints/STEP, not {path}.")
    return Workdir(whole.parent.parent), int(whole.name)


def history_in(folder: Path) -> list[HistoryRow]:
    """It can be measured again, so one that is damaged or lacks a measure counts as none."""
    try:
        msgspec.convert(rows := json.loads((folder / HISTORY).read_bytes()), list[HistoryRow])
    except (FileNotFoundError, ValueError, RecursionError, msgspec.ValidationError):
        return []
    return list(rows)


class Workdir(Folder):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.checkpoints = self.path / "checkpoints"
        self.metrics_log = self.path / "logs" / "metrics.jsonl"
        self.tensorboard = self.path / "logs" / "tensorboard"
        self.evaluation = self.path / "eval"
        self.code = self.path / "code"

    def is_ours(self) -> bool:
        """Even if run.json is too damaged to say so, a run's other files do."""
        if not (self.path / "run.json").exists():
            return False
        if all((self.path / name).exists() for name in ("config.json", "vocabulary.txt")):
            return True
        try:
            return self.read_json("run.json").get("format") == "advae_jax"
        except UserError:
            return False

    def is_run(self) -> bool:
        """`create` writes run.json first and config.json last, so a run with both is whole."""
        return self.is_ours() and (self.path / "config.json").exists()

    def is_claimed(self) -> bool:
        """A run that failed before its first step holds nothing, and may be begun afresh."""
        places = self.checkpoints, self.evaluation
        return self.is_run() and (any(p.exists() for p in places) or bool(self.log_records()))

    def info(self) -> dict[str, Any]:
        if not self.is_ours():
            raise UserError(
                f"{self.path} isn't a run: it has no run.json of advae_jax. "
                "Give a folder that `python -m advae_jax.train --workdir=...` made."
            )
        return self.read_info("run.json", RunInfo, FORMAT_VERSION)

    def branched(self) -> str:
        """The settings that it had before it branched, which its own don't show."""
        return "; ".join(
            f"{', '.join(f'{k}={v}' for k, v in one['before'].items())} up to step {one['step']}"
            for one in self.info().get("branches", [])
            if one["before"]
        )

    def held_out(self, split: str) -> list[Sentence]:
        sentences, info = self.read(f"{split}.txt").splitlines(), self.info()
        found, count = fingerprint(sentences), info["data"]["sentences"][split]
        if len(sentences) != count or info["held_out"].get(split, found) != found:
            raise self.damaged(f"{split}.txt", f"it isn't the {count:,} sentences held out")
        if (spans := self.true_spans()) and not spans.keys() >= set(sentences):
            raise self.damaged(f"{split}.txt", "it doesn't fit true_spans.json")
        texts = self.read_json(WRITTEN, dict[str, str]) if (self.path / WRITTEN).exists() else {}
        return [Sentence(words, texts.get(words)) for words in sentences]

    def true_spans(self) -> dict[str, Spans]:
        if not self.info()["data"]["synthetic"]:
            return {}
        return self.read_json("true_spans.json", dict[str, Spans])

    def training_hashes(self) -> np.ndarray | None:
        """`sentence_hashes` of the training text. Training writes them if they are missing."""
        try:
            with (self.path / HASHES).open("rb") as file:
                return np.load(file, allow_pickle=False)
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
        return (
            f"Step {step} has no learned prior. `python -m advae_jax.fit_prior "
            f"--workdir={self.path} --step={step}` fits one to the training text."
        )

    def newest_step(self) -> int:
        return max(saved_steps(self.checkpoints), default=0)

    def earlier_evaluation(self, step: int) -> Path:
        """Where an earlier checkpoint is evaluated, so that it doesn't replace the newest's."""
        return self.evaluation / f"step_{step}"

    def set_aside_scores_after(self, step: int) -> None:
        """Training is about to make new weights for the later steps, so their scores are stale."""
        for folder in (self.evaluation, *self.evaluation.glob("step_*")):
            if (metrics := metrics_in(folder, quietly=True)) and metrics["step"] > step:
                set_aside(folder, [path for path in folder.iterdir() if path.is_file()])

    def metrics(self, step: int) -> Metrics | None:
        """The evaluation of `step`, if one of the default places has it."""
        for folder in (self.evaluation, self.earlier_evaluation(step)):
            if (metrics := metrics_in(folder)) and metrics["step"] == step:
                return metrics
        return None

    def role_scores(self, step: int) -> Scores | None:
        """Γ_dec at `step`, unless it is unknown or comes from a trial too small to trust."""
        metrics, enough = self.metrics(step), min(ENOUGH_SAMPLES, self.settings().eval.samples)
        return metrics["decoder"] if metrics and metrics["samples"]["count"] >= enough else None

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
