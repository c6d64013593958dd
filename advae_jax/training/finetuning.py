"""`train.init_from`: a run that starts from another model's weights, and adds its own words."""

import dataclasses
import logging
from pathlib import Path

import jax
import numpy as np

from advae_jax.errors import UserError
from advae_jax.files import as_path
from advae_jax.models.interface import Params
from advae_jax.runs import exports, state
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import Settings

log = logging.getLogger(__name__)

_OWN = ("dropout", "inner_dropout", "word_dropout")  # these say how to train, not what


def _source(name: str) -> Path:
    path, shipped = as_path(name), exports.shipped_names()
    if name in shipped and not (Workdir(path).is_run() or exports.is_export(path)):
        return exports.shipped(name)
    if not path.exists():
        raise UserError(
            f"train.init_from: there is no {name}. Give the folder of a run or an export, or one "
            f"of {', '.join(shipped)}."
        )
    return path


def inherited(settings: Settings, workdir: Workdir) -> tuple[Settings, tuple[str, ...]]:
    """The settings with the source's architecture, and the words that begin the vocabulary.

    Once the run has a checkpoint, it stands alone, and the source may go.
    """
    if not settings.train.init_from:
        return settings, ()
    source = (
        workdir if workdir.newest_step() else state.open_folder(_source(settings.train.init_from))
    )
    own = {name: getattr(settings.model, name) for name in _OWN}
    if source is not workdir and source.settings().model.cutter == "chain":  # can't be fitted
        own["cutter"] = settings.model.cutter
    model = dataclasses.replace(source.settings().model, **own)
    if differences := [
        f"model.{name}={value}"
        for name, value in vars(model).items()
        if value != getattr(settings.model, name)
    ]:
        log.warning(f"As in {settings.train.init_from}, this run has {', '.join(differences)}.")
    return dataclasses.replace(settings, model=model), source.vocabulary().words


def starting_weights(name: str, fresh: Params) -> Params:
    """The source's weights. The new words' rows, which follow its own, keep their fresh values."""
    source = state.restore_model(_source(name))
    log.info(f"Starting from step {source.step} of {name}.")

    def overlaid(new: jax.Array, old: np.ndarray) -> np.ndarray:
        weights = np.array(new)
        weights[tuple(map(slice, old.shape))] = old
        return weights

    return jax.tree.map(overlaid, fresh, source.params)
