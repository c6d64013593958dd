"""An export: one step of a run, for inference, in a small folder that can be handed on.

It has no optimiser state, no sentence of the training text, no path and no pickle.
"""

import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from advae_jax.cutting import Cutter
from advae_jax.errors import UserError, unknown_name
from advae_jax.files import as_path, file_digest, write_json, write_text
from advae_jax.metrics import Metrics, Scores
from advae_jax.models.interface import Params
from advae_jax.models.prior import LearnedPrior
from advae_jax.runs import arrays
from advae_jax.runs.card import model_card
from advae_jax.runs.records import ExportInfo
from advae_jax.runs.workdir import Workdir, library_versions
from advae_jax.settings import PATH_KEYS, nested

EXPORT_VERSION = 1
INFO, WEIGHTS, PRIOR, ROLE_MAP = "model.json", "weights.npz", "prior.npz", "roles.json"
SHIPPED = Path(__file__).parent.parent / "shipped"


class Learned(NamedTuple):
    step: int
    params: Params
    cutter: Cutter | None
    prior: LearnedPrior | None


class Export(Workdir):
    """It answers as a workdir does, as far as it can."""

    def info(self) -> dict[str, Any]:
        self._check_version(INFO, EXPORT_VERSION)
        info: dict[str, Any] = self._read_json(INFO, ExportInfo)
        return info

    def check_whole(self) -> None:
        for name, digest in self.info()["files"].items():
            if Path(name).name != name:
                raise self.damaged(INFO, f"it lists {name!r}")
            if not (self.path / name).exists():
                raise self.damaged(name, "it is missing")
            if file_digest(self.path / name) != digest:
                raise self.damaged(name, f"its checksum isn't the one in {INFO}")

    def newest_step(self) -> int:
        return int(self.info()["step"])

    def metrics(self, step: int) -> Metrics | None:
        return self.metrics_in(self.path)

    def role_scores(self, step: int) -> Scores | None:
        scores: Scores = self._read_json(ROLE_MAP, Scores)
        return scores

    def held_out(self, split: str) -> list[str]:
        raise UserError(f"{self.path} is an export, and holds no text. Give --sentences=FILE.")

    def prior(self, step: int) -> Path:
        return self.path / PRIOR

    def how_to_get_a_prior(self, step: int) -> str:
        return (
            f"{self.path} has no learned prior. Fit one in the run that it came from, with `python "
            "-m advae_jax.train --workdir=RUN --config.train.learned_prior`, and export it again."
        )


def is_export(path: Path) -> bool:
    signs = (INFO, WEIGHTS)
    return any((path / name).exists() for name in signs) and not (path / "run.json").exists()


def open_folder(path: str | Path) -> Workdir:
    """A workdir, or an export whose every file is as it was written."""
    if not is_export(as_path(path)):
        return Workdir(path)
    export = Export(path)
    export.check_whole()
    return export


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{INFO}"))


def shipped(name: str) -> Path:
    if name not in shipped_names():
        raise unknown_name("pretrained model", name, shipped_names())
    return SHIPPED / name


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name  # which knows both kinds of slash


def _judge_name(judge: str) -> str:
    """A name at Hugging Face has a slash too, and stays whole."""
    return judge if re.fullmatch(r"\w[\w.-]*/[\w.-]+", judge) else _last_part(judge)


def _without_path(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"name": _last_part(data["name"])}


def write(folder: Path, source: Workdir, learned: Learned, roles: Scores, credit: str) -> Path:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} holds something already. Export into a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    settings, info = source.settings(), source.info()
    config, data = nested(settings), _without_path(info["data"])
    for group, key in PATH_KEYS:
        config[group][key] = _last_part(config[group][key])
    config["eval"]["judge"] = _judge_name(settings.eval.judge)
    write_json(folder / "config.json", config)
    write_text(folder / "vocabulary.txt", "\n".join(source.vocabulary().words) + "\n")
    write_json(folder / ROLE_MAP, roles)
    arrays.save_tree(folder / WEIGHTS, learned.params)
    if learned.cutter:
        arrays.save_cutter(folder, learned.cutter)
    if learned.prior:
        arrays.save_prior(folder / PRIOR, learned.prior)
    if metrics := source.metrics(learned.step):
        metrics["data"] = data
        metrics["fluency_judge"] = (
            _judge_name(metrics["fluency_judge"]) if metrics.get("fluency") else ""
        )
        write_text(folder / "metrics.json", json.dumps(metrics) + "\n")
    files = {path.name: file_digest(path) for path in sorted(folder.iterdir())}
    # The card has no checksum, since it is there to be edited.
    card = model_card(settings, data, learned.step, roles, metrics, credit)
    write_text(folder / "README.md", card)
    own = {
        "format": "advae_jax export",
        "format_version": EXPORT_VERSION,
        "step": learned.step,
        "data": data,
        "vocabulary_fingerprint": info["vocabulary_fingerprint"],
        "versions": info["versions"],
        "exported_with": library_versions(),
        "files": files,
    }
    write_json(folder / INFO, own)  # last, since it marks the export as whole
    return folder
