"""ADVAE in JAX: sentence representations whose variables hold subject, verb and objects."""

from pathlib import Path
from typing import TYPE_CHECKING

from advae_jax.errors import UserError

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

__version__ = "0.1.0"
__all__ = ["UserError", "__version__", "load", "pretrained"]


def load(workdir: str | Path, step: int | str | None = None) -> "Run":
    """The model in a workdir or an export: at `step`, which may be "best" by validation loss, or
    at its newest sound checkpoint. Step 0 is the untrained network, with the fitted cutter.
    A checkpoint's own folder, `WORKDIR/checkpoints/STEP`, will do too.
    """
    # Imported here, so that `--help` needn't wait for JAX.
    from advae_jax.editing.run import Run
    from advae_jax.runs.state import restore_model

    return Run(restore_model(workdir, step))


def pretrained(name: str = "snli", step: int | None = None) -> "Run":
    """A model that comes with the package: "english" for ordinary prose, or "snli" for short
    captions, both unsupervised; or "guided", which is supervised and needs spaCy's parser.
    `step=0` gives it untrained.
    """
    from advae_jax.runs.exports import shipped

    return load(shipped(name), step)
