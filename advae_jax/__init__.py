"""ADVAE in JAX: sentence representations whose variables hold subject, verb and objects."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from advae_jax._moved import OldNames
from advae_jax.errors import UserError

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

__version__ = "0.1.0"
__all__ = ["UserError", "__version__", "load", "pretrained"]

sys.meta_path.append(OldNames())


def load(workdir: str | Path, step: int | str | None = None) -> "Run":
    """The model in a workdir or an export: at `step`, which may be "best" by validation loss, or
    at its newest sound checkpoint.
    """
    from advae_jax.editing.run import load_run  # here, so that `--help` needn't wait for JAX

    return load_run(workdir, step)


def pretrained(name: str = "snli") -> "Run":
    """A model that comes with the package: "snli", the unsupervised default, or "guided", which is
    supervised and needs spaCy's parser.
    """
    from advae_jax.runs.exports import shipped

    return load(shipped(name))
