"""The encoder side of the protocol (paper, section 5.3): where do the variables look?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from advae_jax.errors import UserError
from advae_jax.evaluation.influence import attention_peaks, encoder_counts, median_positions
from advae_jax.evaluation.scores import score
from advae_jax.metrics import Scores
from advae_jax.syntax.parses import Spans
from advae_jax.syntax.roles import ROLES


def peaks_of(attention: Any, sentences: int) -> Int[np.ndarray, "views sentences variables"]:
    """Checks an attention array, with or without a layer axis, and finds its peaks."""
    attention = np.asarray(attention)
    if attention.ndim not in (3, 4) or len(attention) != sentences or np.isnan(attention).any():
        raise UserError(
            f"Attention must be ({sentences}, variables, positions) or ({sentences}, layers, "
            f"variables, positions), without NaN; it has shape {attention.shape}."
        )
    return attention_peaks(attention[:, None] if attention.ndim == 3 else attention)


def score_peaks(
    peaks: Int[np.ndarray, "sentences variables"],
    spans: Sequence[Spans],
    labels: Sequence[str] | None = ROLES,
    seed: int = 0,
) -> Scores:
    return score(encoder_counts(peaks, spans), peaks.shape[1], labels, seed)


def position_baseline(spans: Sequence[Spans], seed: int = 0) -> Scores:
    """One pseudo-variable a role, which always looks at that role's median position."""
    positions = median_positions(spans, ROLES)
    peaks = np.tile(np.array(list(positions.values()), int), (len(spans), 1))
    return score_peaks(peaks, spans, seed=seed) | {"positions": positions}


def agreement(parsed: Sequence[Spans], true: Sequence[Spans]) -> dict[str, float]:
    """For each role, the share of sentences with just the true span, or rightly with none."""
    pairs = list(zip(parsed, true, strict=True))
    return {
        role: float(np.mean([a.get(role, ()) == tuple(b.get(role, ())) for a, b in pairs]))
        for role in ROLES
    }
