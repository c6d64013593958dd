"""Flax modules and decoding. Pure: no files, no global state."""

import jax.numpy as jnp

from advae_jax.data.vocabulary import Forms
from advae_jax.extensions import own
from advae_jax.models.advae import ADVAE
from advae_jax.models.baselines import SequenceVAE, TransformerVAE
from advae_jax.models.guided_advae import GuidedADVAE
from advae_jax.models.hierarchies import HierarchicalADVAE, StructuredVAE
from advae_jax.models.interface import SentenceVAE
from advae_jax.models.phrase_advae import PhraseADVAE
from advae_jax.models.spelled_advae import SpelledADVAE
from advae_jax.settings import ModelSettings

MODELS: dict[str, type[SentenceVAE]] = {
    "advae": ADVAE,
    "phrase_advae": PhraseADVAE,
    "spelled_advae": SpelledADVAE,
    "guided_advae": GuidedADVAE,
    "hierarchical": HierarchicalADVAE,
    "structured": StructuredVAE,
    "sequence_vae": SequenceVAE,
    "transformer_vae": TransformerVAE,
}


def build_model(
    settings: ModelSettings, vocabulary_size: int, precision: str = "float32", forms: Forms = ()
) -> SentenceVAE:
    """The family that `settings` names. Weights are float32 whatever the `precision`."""
    family = MODELS.get(settings.family) or own("family", settings.family, MODELS)
    return family(settings, vocabulary_size, jnp.dtype(precision), forms)
