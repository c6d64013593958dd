"""Fluency: the share of sentences that an outside language model finds as likely as real ones."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool

from advae_jax.data.detokenizer import detokenize
from advae_jax.evaluation.judge import Judge, judged
from advae_jax.evaluation.scores import rate
from advae_jax.metrics import Fluency

REAL = "real"
PERCENTILE = 90


def as_written(tokens: str) -> str:
    text = detokenize(tokens)
    return text[:1].upper() + text[1:]


def fluency(
    sets: Mapping[str, Sequence[str]],
    judge: Judge,
    is_novel: Callable[[Sequence[str]], Bool[np.ndarray, " sentences"]] | None = None,
    seed: int = 0,
    progress: bool = False,
    text_of: Callable[[Any], str] = as_written,
) -> dict[str, Fluency]:
    """Of each set of sentences. `sets[REAL]` are held-out ones, and so score 0.90."""
    written = {name: list(map(text_of, found)) for name, found in sets.items()}
    texts = (text for found in written.values() for text in found if text)
    nll = {text: -of.mean() for text, of in judged(texts, judge, "Fluency", progress).items()}
    nll[""] = np.inf
    limit = np.percentile([nll[text] for text in written[REAL]], PERCENTILE)

    def of(name: str, found: Sequence[str]) -> Fluency:
        share, interval = rate([nll[text] <= limit for text in written[name]], seed)
        return {
            "fluency": share,
            "fluency_interval": interval,
            "sentences": len(found),
            "mean_length": float(np.mean([len(text.split()) for text in found])),
            "distinct": len(set(found)) / len(found),
            "novel": float(is_novel(found).mean()) if is_novel else None,
        }

    return {name: of(name, found) for name, found in sets.items() if found}
