"""The encoder side of the protocol (paper, section 5.3): where do the variables look?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from advae_jax.errors import UserError
from advae_jax.evaluation.influence import encoder_counts
from advae_jax.evaluation.scores import score
from advae_jax.metrics import Scores
from advae_jax.syntax.parses import Spans
from advae_jax.syntax.roles import ROLES


def peaks_of(attention: Any, sentences: int) -> Int[np.ndarray, "views sentences variables"]:
    """Each variable's most attended position: in the mean over layers, then in each layer."""
    attention = np.asarray(attention)
    if attention.ndim not in (3, 4) or len(attention) != sentences or np.isnan(attention).any():
        raise UserError(
            f"Attention must be ({sentences}, variables, positions) or ({sentences}, layers, "
            f"variables, positions), without NaN; it has shape {attention.shape}."
        )
    layers = attention[:, None] if attention.ndim == 3 else attention
    views = np.concatenate([layers.mean(axis=1, keepdims=True), layers], axis=1)
    return views.argmax(axis=-1).swapaxes(0, 1)


def score_peaks(
    peaks: Int[np.ndarray, "sentences variables"],
    spans: Sequence[Spans],
    labels: Sequence[str] | None = ROLES,
    seed: int = 0,
) -> Scores:
    return score(encoder_counts(peaks, spans), peaks.shape[1], labels, seed)


def position_baseline(spans: Sequence[Spans], seed: int = 0) -> Scores:
    """One pseudo-variable a role, which always looks at the median of all its tokens' positions."""
    pooled = {role: [p for found in spans for p in found.get(role, ())] for role in ROLES}
    positions = {role: int(np.median(found)) for role, found in pooled.items() if found}
    peaks = np.tile(np.array(list(positions.values()), int), (len(spans), 1))
    return score_peaks(peaks, spans, seed=seed) | {"positions": positions}


def agreement(parsed: Sequence[Spans], true: Sequence[Spans]) -> dict[str, float]:
    """For each role, the share of sentences with just the true span, or rightly with none."""
    pairs = list(zip(parsed, true, strict=True))
    return {
        role: float(np.mean([a.get(role, ()) == tuple(b.get(role, ())) for a, b in pairs]))
        for role in ROLES
    }
