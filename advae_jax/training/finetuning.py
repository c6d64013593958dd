"""`train.init_from`: a run that starts from another model's weights, and adds its own words."""

import logging
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from advae_jax.cutting import Cutter
from advae_jax.data.conventions import is_raw
from advae_jax.data.corpus import Corpus
from advae_jax.errors import UserError
from advae_jax.extensions import own
from advae_jax.models.interface import Params
from advae_jax.runs import arrays, migrate, state
from advae_jax.runs.exports import SHIPPED, whole_credit
from advae_jax.runs.folder import Folder
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import FAMILIES, Settings, flatten, from_flat, inheritance

log = logging.getLogger(__name__)

FAR_MORE = 3  # times as many sentences


def inherited(settings: Settings, workdir: Workdir) -> tuple[Settings, Folder | None]:
    """The settings with the source's architecture and tokeniser; and the source, if it is needed.

    Once the run has a checkpoint, it stands alone, and the source may go.
    """
    if not (name := settings.train.init_from):
        return settings, None
    source = None if workdir.newest_step() else state.open_folder(state.folder_named(name))
    theirs = (source or workdir).settings()
    ours, taken = flatten(settings), inheritance(settings, theirs)
    if source:  # what taught the source has taught this run too
        taken["model.supervised"] = settings.model.supervised or theirs.model.is_supervised
        if "model.cutter" in taken:
            taken["model.cutter"] = migrate.cutter_for_new_runs(theirs.model.cutter)
    family, settings = settings.model.family, from_flat(ours | taken)
    if family not in FAMILIES and own("family", family).has_spelling != theirs.model.has_frame:
        raise UserError(
            f"{family} can't start from {name}, which is a {theirs.model.family}: only one of them "
            "has a frame and spelling. Subclass the source's family, or give another source."
        )
    new = {k: v for k, v in flatten(settings).items() if not k.startswith("model.backbone_")}
    if changed := [f"{k}={value}" for k, value in new.items() if value != ours.get(k)]:
        log.warning(f"As in {name}, this run has {', '.join(changed)}.")
    return settings, source


def check_tokenizer_fits(corpus: Corpus) -> None:
    texts = [sentence.text for sentence in corpus.splits["train"]]
    if corpus.settings.tokenizer == "spaces" and is_raw(texts):
        raise UserError(
            "train.init_from learned tokenised text, and this text isn't. Tokenise it alike, or "
            "pass --config.data.tokenizer=penn."
        )


def _cutter_sentences(source: Folder) -> int:
    """How many sentences its cutter was fitted to: those of its own source, if it kept that one."""
    info = source.info()
    return int(info.get("source", {}).get("cutter_sentences", info["data"]["sentences"]["train"]))


def keeps_cutter(source: Folder, settings: Settings, corpus: Corpus) -> bool:
    """Unless the user names a cutter, or brings far more text than the source's was fitted to.

    One that is fitted to a few thousand sentences is much worse, and even as much text of one kind
    doesn't match a varied corpus.
    """
    is_same = settings.model.has_phrases and settings.model.cutter == source.settings().model.cutter
    is_far_more = len(corpus.splits["train"]) > FAR_MORE * _cutter_sentences(source)
    return is_same and "model.cutter" in settings.left_open and not is_far_more


def record(source: Folder, settings: Settings, corpus: Corpus) -> dict[str, Any]:
    """What run.json keeps of the source, for exports and for further fine-tuning."""
    kept = keeps_cutter(source, settings, corpus)
    return {
        "name": source.path.name,
        "words": len(source.vocabulary().words),  # with which this run's vocabulary begins
        "public": source.path.parent == SHIPPED or bool(source.info().get("vetted")),
        "credit": whole_credit(source),
        "cutter": kept,
        "cutter_sentences": _cutter_sentences(source) if kept else len(corpus.splits["train"]),
    }


def starting_point(
    settings: Settings, workdir: Workdir, fresh: Params
) -> tuple[Params, Cutter | None]:
    """The source's weights, and its cutter if that is kept. The new words' rows, after its own,
    stay `fresh`, and so does a weight of the user's own family that the source lacks.
    """
    path, about = state.folder_named(settings.train.init_from), workdir.info().get("source", {})
    source, (step, params, cutter) = state.open_folder(path), state.weights_as_saved(path)
    log.info(f"Starting from step {step} of {source.path.name}.")
    added = len(workdir.vocabulary()) - len(source.vocabulary())
    ours = {name: np.array(leaf) for name, leaf in flatten_dict(fresh, sep="/").items()}
    theirs, lacking = flatten_dict(params, sep="/"), []

    def fits(new: np.ndarray, old: np.ndarray) -> bool:
        if settings.model.family in FAMILIES:  # which has all of the source's settings
            return True
        return new.ndim == old.ndim and {*np.subtract(new.shape, old.shape)} <= {0, added}

    for name, weights in ours.items():
        if name in theirs and fits(weights, theirs[name]):
            weights[tuple(map(slice, theirs[name].shape))] = theirs[name]
        else:
            lacking.append(name)
    if lacking:
        log.warning(f"The source lacks these weights, so they start afresh: {', '.join(lacking)}.")
    if unused := [name for name in theirs if name not in ours]:
        log.warning(f"This family has no use for these of its weights: {', '.join(unused)}.")
    kept = (cutter or arrays.load_cutter(source)) if about.get("cutter") else None
    return unflatten_dict(ours, sep="/"), kept
