"""How alike two sentences are, role by role."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from advae_jax.cutting.interface import Cut
from advae_jax.cutting.parsed_roles import ParsedCut
from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import HostLatents, Network

# Of subj, verb, dobj, pobj and the frame in the total. These three were chosen on STS3k's
# validation pairs.
WEIGHTS = np.array([1, 1, 1, 0.5, 0.1])
ONE_SIDED = 0.5  # on the weight of a role that only one of the two has, and whose cosine is 0
WHOLE = 0.5  # the share of the backbone's cosine of the whole sentences, where there is a backbone

# Which variables of a passive hold what subj, verb, dobj, pobj and the frame of its active would.
_WITH_DOER, _WITHOUT_DOER = [3, 1, 0, 2, 4], [2, 1, 0, 3, 4]


class Encoded(NamedTuple):
    meanings: HostLatents
    present: Bool[np.ndarray, "rows variables"]  # whether the variable has a word to read


class Likeness(NamedTuple):
    by_role: Float[np.ndarray, "pairs variables"]  # cosines; NaN where neither has the role
    of_roles: Float[np.ndarray, " pairs"]  # their weighted mean
    of_whole: Float[np.ndarray, " pairs"] | None  # the backbone's, which knows no roles

    @property
    def total(self) -> Float[np.ndarray, " pairs"]:
        if self.of_whole is None:
            return self.of_roles
        return (1 - WHOLE) * self.of_roles + WHOLE * self.of_whole


def unit(vectors: Float[np.ndarray, "*rows size"]) -> Float[np.ndarray, "*rows size"]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def encoded(network: Network, sentences: Sequence[Sentence], cuts: Sequence[Cut]) -> Encoded:
    meanings = network.meanings(network.batch(sentences, cuts=cuts))
    present = np.full(meanings.shape[:2], not network.cutter)
    for has, cut in zip(present, cuts, strict=True):
        has[list(cut)] = True
    return Encoded(meanings, present)


def _as_active(cut: Cut) -> list[int] | None:
    """None unless the parser has cut it, and finds it passive."""
    if not isinstance(cut, ParsedCut) or "passive" not in cut.phrases[1].forms:
        return None
    return _WITH_DOER if cut.phrases[3].text.lower().startswith("by ") else _WITHOUT_DOER


def likeness(network: Network, firsts: Sequence[Sentence], seconds: Sequence[Sentence]) -> Likeness:
    """Beside an active sentence, a passive's doer counts as its subject."""
    both, count = [*firsts, *seconds], len(firsts)
    cuts = list(network.cuts(both))
    meanings, present = encoded(network, both, cuts)
    for row, cut in enumerate(cuts):
        if (order := _as_active(cut)) and not _as_active(cuts[row - count]):
            meanings[row], present[row] = meanings[row, order], present[row, order]
    (ours, theirs), has = np.split(unit(meanings), 2), np.add(*np.split(present, 2), dtype=int)
    cosines = np.where(has == 2, (ours * theirs).sum(axis=-1).clip(-1, 1), 0)
    weights = WEIGHTS * np.array([0, ONE_SIDED, 1])[has]
    of_roles, of_whole = (weights * cosines).sum(axis=1) / weights.sum(axis=1), None
    if network.settings.model.backbone:
        whole = np.split(network.backbone.embed([sentence.text for sentence in both]), 2)
        of_whole = (whole[0] * whole[1]).sum(axis=1).clip(-1, 1)
    return Likeness(np.where(has, cosines, np.nan), of_roles, of_whole)


def distances(
    network: Network, z: HostLatents, moved: HostLatents, chosen: np.ndarray
) -> np.ndarray:
    """1 − the cosine of the chosen variables' meanings, row by row."""
    size = network.settings.model.meaning_size
    old, new = (x[:, chosen, :size].reshape(len(x), chosen.sum() * size) for x in (z, moved))
    return np.where((old == new).all(axis=1), 0, 1 - (unit(old) * unit(new)).sum(axis=1)).clip(0)
