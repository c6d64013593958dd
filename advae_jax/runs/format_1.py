"""Format 1 kept the chain cutter among the weights, where later formats have `cutter.npz`.

Such a workdir is never rewritten: the cutter is taken out of each checkpoint as it is read, and
put back into each one that a resumed run saves.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from advae_jax.cutting.chain import PLACES, ChainCutter, Weights
from advae_jax.runs.workdir import Workdir

_KEY = "phrase_cutter"
Trees = dict[str, Any]


def holds_cutter(workdir: Workdir) -> bool:
    return workdir.info()["format_version"] == 1 and workdir.settings().model.has_phrases


def _each_copy(change: Callable[[Trees], Trees], trees: Trees) -> Trees:
    """Changes the weights, and Adam's moments, which have their shape."""

    def is_copy(node: object) -> bool:
        return isinstance(node, dict) and "embedding" in node

    return dict(jax.tree.map(lambda x: change(x) if is_copy(x) else x, trees, is_leaf=is_copy))


def with_cutter(workdir: Workdir, trees: Trees, cutter: Any = None) -> Trees:
    """Without a `cutter`, zeros hold its place."""
    states = workdir.settings().model.num_variables * len(PLACES) + 1
    shapes = (states,), (states, states), (len(workdir.vocabulary()), states)
    zeros = Weights(*(np.zeros(shape, np.float32) for shape in shapes))._asdict()
    trees = _each_copy(lambda copy: copy | {_KEY: zeros}, trees)
    if cutter:
        trees["params"][_KEY] = cutter.weights._asdict()
    return trees


def take_cutter(workdir: Workdir, trees: Trees) -> tuple[Trees, ChainCutter]:
    cutter = ChainCutter(workdir.vocabulary(), Weights(**trees["params"][_KEY]))
    return _each_copy(lambda copy: {k: v for k, v in copy.items() if k != _KEY}, trees), cutter
