"""Brings what an earlier release stored up to date, in memory. No other file knows an old format.

Workdir 1 lacks fingerprints and some settings, and keeps its chain cutter among the weights of each
checkpoint. Workdirs 1 and 2 and export 1 may have settings that are gone. Up to workdir 3 and
export 2, three models had the family "advae", and a learned prior held trigrams.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from advae_jax.cutting import Cutter
from advae_jax.cutting.older.chain import ChainCutter
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.settings import Settings, flatten, from_flat

Trees = dict[str, Any]

# What a run did before there was a setting for it, where that isn't today's default.
_BEFORE_THE_SETTING = {
    "data.format": "by_name",
    "data.tokenizer": "penn",
    "data.unknown_word": "",
    "data.pieces": 0,
    "model.spelling_blocks": 0,
    "model.frequent_words": 0,
    "model.read_phrases": False,
    "model.write_phrases": False,
    "model.cutter": "chain",
    "train.optimizer": "adam",
    "train.learned_prior": False,
}
_GONE = ("train.edge_cues", "train.short_second_phrase")  # they steered the chain cutter's fit
_CUTTER = "phrase_cutter"


def _with_the_cutter_in_use(flat: dict[str, Any]) -> dict[str, Any]:
    """A model without phrases named the cutter that was then the default."""
    unused = not (flat.get("model.read_phrases") or flat.get("model.write_phrases"))
    if unused and flat.get("model.cutter") == "chain":
        return flat | {"model.cutter": "automaton"}
    return flat


def _with_its_own_family(flat: dict[str, Any]) -> dict[str, Any]:
    """Our two models were stored under the name of the paper's."""
    has_phrases = flat.get("model.read_phrases") or flat.get("model.write_phrases")
    if flat.get("model.family") != "advae" or not has_phrases:
        return flat
    family = "spelled_advae" if flat.get("model.spelling_blocks") else "phrase_advae"
    return flat | {"model.family": family}


def settings(config: dict[str, Any]) -> Settings:
    flat = _BEFORE_THE_SETTING | flatten(config)
    if flat["data.format"] == "by_name":  # which read a .txt file in whole lines, but for SNLI's
        path = str(flat.get("data.path"))
        is_plain = path.endswith(".txt") and "snli_1.0" not in path and not flat.get("data.column")
        flat["data.format"] = "text" if is_plain else "detect"
    flat = _with_its_own_family(_with_the_cutter_in_use(flat))
    return from_flat({key: value for key, value in flat.items() if key not in _GONE})


def cutter_for_new_runs(name: str) -> str:
    """The chain cutter can't be fitted any more, so a new run has its successor."""
    return "automaton" if name == "chain" else name


def info(saved: dict[str, Any]) -> dict[str, Any]:
    """Of run.json or model.json."""
    fixed = _with_its_own_family(_with_the_cutter_in_use(saved.get("weights_depend_on", {})))
    return {"held_out": {}} | saved | {"weights_depend_on": fixed}


def prior(arrays: Trees) -> Trees:
    """Its trigrams ranked its draws, and nothing reads them now. It stored only scaled shares."""
    kept = {name: value for name, value in arrays.items() if name != "trigrams"}
    return {"frequencies": arrays["shares"]} | kept


def _each_copy(change: Callable[[Trees], Trees], trees: Trees) -> Trees:
    """Changes the weights, and Adam's moments, which have their shape."""
    import jax  # late, since settings are read before it is needed

    def is_copy(node: object) -> bool:
        return isinstance(node, dict) and "embedding" in node

    return dict(jax.tree.map(lambda x: change(x) if is_copy(x) else x, trees, is_leaf=is_copy))


def shapes_as_saved(shapes: Trees, params: Trees) -> Trees:
    """What to expect of the checkpoint that has these `params`."""
    if _CUTTER not in params:
        return shapes
    return _each_copy(lambda copy: copy | {_CUTTER: params[_CUTTER]}, shapes)


def checkpoint(trees: Trees, vocabulary: Vocabulary) -> tuple[Trees, Cutter | None]:
    """The trees, and the cutter if it was among them."""
    if _CUTTER not in trees["params"]:
        return trees, None
    words = np.array(" ".join(vocabulary.words))
    cutter = ChainCutter(trees["params"][_CUTTER] | {"vocabulary": words})
    return _each_copy(lambda copy: {k: v for k, v in copy.items() if k != _CUTTER}, trees), cutter
