"""ADVAE in JAX: sentence representations whose variables hold subject, verb and objects."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from advae_jax._moved import OldNames
from advae_jax.errors import UserError

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

__version__ = "0.1.0"
__all__ = ["UserError", "__version__", "load"]

sys.meta_path.append(OldNames())


def load(workdir: str | Path, step: int | None = None) -> "Run":
    """The trained model in `workdir`, at `step` or at its newest sound checkpoint."""
    from advae_jax.editing.run import load_run  # here, so that `--help` needn't wait for JAX

    return load_run(Path(workdir), step)
