"""What workdirs and exports share. All is JSON, text or arrays, so opening one runs none of it."""

import json
import logging
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from advae_jax import __version__
from advae_jax.data.corpus import fingerprint
from advae_jax.data.pieces import Pieces
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.errors import UserError, first_line
from advae_jax.files import as_path
from advae_jax.metrics import Metrics
from advae_jax.runs import migrate
from advae_jax.runs.records import SavedMetrics
from advae_jax.settings import Settings, flatten

log = logging.getLogger(__name__)

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "ml_collections")


def library_versions() -> dict[str, str]:
    versions = {"advae_jax": __version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in _LIBRARIES}


def metrics_in(folder: Path, quietly: bool = False) -> Metrics | None:
    """Scores can be measured again, so damaged ones stand in the way of nothing."""
    if not (path := folder / "metrics.json").exists():
        return None
    try:
        msgspec.convert(metrics := json.loads(path.read_bytes()), SavedMetrics)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        if not quietly:
            log.warning(f"{path} is damaged ({first_line(error)}). Evaluate again to replace it.")
        return None
    return metrics


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = as_path(path).absolute()

    def info(self) -> dict[str, Any]:
        """The format version, the data's summary and fingerprint, and library versions."""
        raise NotImplementedError

    def read(self, name: str) -> str:
        try:
            return (self.path / name).read_text(encoding="utf-8")
        except PermissionError as error:
            raise UserError(f"No permission to read {self.path / name}. Ask for it.") from error
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, UnicodeError) as error:
            raise self.damaged(name, first_line(error)) from error

    def read_json(self, name: str, shape: Any = dict[str, Any]) -> Any:
        text = self.read(name)
        try:
            msgspec.convert(value := json.loads(text), shape)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise self.damaged(name, first_line(error)) from error
        return value

    def damaged(self, name: str, cause: str) -> UserError:
        return UserError(f"{self.path / name} is damaged ({cause}). Restore it from a copy.")

    def read_info(self, name: str, shape: Any, newest: int) -> dict[str, Any]:
        """The version is checked first: a newer release may have changed the file's shape."""
        version = self.read_json(name).get("format_version")
        if type(version) is not int or version < 1:
            raise self.damaged(name, "it has no format version")
        if version > newest:
            raise UserError(
                f"{self.path} has format version {version}, newer than the "
                f"{newest} that this advae_jax reads. Upgrade advae_jax to open it."
            )
        return migrate.info(self.read_json(name, shape))

    def settings(self) -> Settings:
        trained_with = self.info()["weights_depend_on"]
        settings = migrate.settings(self.read_json("config.json"))
        now = flatten(settings)
        if edits := [f"{k} back to {v!r}" for k, v in trained_with.items() if now.get(k) != v]:
            raise UserError(
                f"{self.path / 'config.json'} was changed after training, and no longer fits the "
                f"weights. Set {', '.join(edits)}."
            )
        return settings

    def vocabulary(self) -> Vocabulary:
        words = self.read("vocabulary.txt").splitlines()
        if fingerprint(words) != self.info()["vocabulary_fingerprint"]:
            raise self.damaged("vocabulary.txt", "it isn't the one that the weights belong to")
        return Pieces(words) if self.settings().data.pieces else Vocabulary(words)
