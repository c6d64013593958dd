"""`train.init_from`: a run that starts from another model's weights, and adds its own words."""

import logging

import jax
import numpy as np

from advae_jax.data.conventions import is_raw
from advae_jax.data.corpus import Corpus
from advae_jax.errors import UserError
from advae_jax.models.interface import Params
from advae_jax.runs import state
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import Settings, flatten, from_flat, inheritance

log = logging.getLogger(__name__)


def inherited(settings: Settings, workdir: Workdir) -> tuple[Settings, tuple[str, ...]]:
    """The settings with the source's architecture and tokeniser, and the source's words.

    Once the run has a checkpoint, it stands alone, and the source may go.
    """
    if not settings.train.init_from:
        return settings, ()
    name = settings.train.init_from
    source = workdir if workdir.newest_step() else state.open_folder(state.folder_named(name))
    ours, taken = flatten(settings), inheritance(settings, source.settings())
    is_chosen = ours["model.cutter"] not in ("roles", "automaton")
    if source is not workdir and (is_chosen or taken["model.cutter"] == "chain"):  # can't be fitted
        del taken["model.cutter"]
    if source is not workdir:  # what taught the source has taught this run too
        taken["model.supervised"] = (
            settings.model.supervised or source.settings().model.is_supervised
        )
    if differences := [f"{key}={value}" for key, value in taken.items() if value != ours[key]]:
        log.warning(f"As in {name}, this run has {', '.join(differences)}.")
    return from_flat(ours | taken), source.vocabulary().words


def check_tokenizer_fits(corpus: Corpus) -> None:
    texts = [sentence.text for sentence in corpus.splits["train"]]
    if corpus.settings.tokenizer == "spaces" and is_raw(texts):
        raise UserError(
            "train.init_from learned tokenised text, and this text isn't. Tokenise it alike, or "
            "pass --config.data.tokenizer=penn."
        )


def starting_weights(name: str, fresh: Params) -> Params:
    """The source's weights. The new words' rows, which follow its own, keep their fresh values."""
    source = state.restore_model(state.folder_named(name))
    log.info(f"Starting from step {source.step} of {name}.")

    def overlaid(new: jax.Array, old: np.ndarray) -> np.ndarray:
        weights = np.array(new)
        weights[tuple(map(slice, old.shape))] = old
        return weights

    return jax.tree.map(overlaid, fresh, source.params)
