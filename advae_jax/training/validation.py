"""The likelihood of some validation sentences, during training."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from advae_jax.batching import in_batches
from advae_jax.data.batches import Batch
from advae_jax.evaluation.likelihood import likelihood
from advae_jax.metrics import Fit
from advae_jax.models.interface import Params, SentenceVAE
from advae_jax.models.likelihood import undamaged_terms

MOST_SENTENCES = 1024


def some_of(sentences: Sequence[str]) -> list[str]:
    """The same ones in every run."""
    rows = np.random.default_rng(0).permutation(len(sentences))[:MOST_SENTENCES]
    return [sentences[row] for row in rows]


def validate(model: SentenceVAE, params: Params, batch: Batch, samples: int) -> Fit:
    terms = partial(in_batches, partial(undamaged_terms, model, params))
    return likelihood(
        lambda rows, noise: terms(batch.take(rows), noise)[:3],
        batch.lengths(),
        model.settings.latent_shape,
        model.settings.levels,
        samples,
    )
