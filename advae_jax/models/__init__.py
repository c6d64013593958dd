"""Flax modules and decoding. Pure: no files, no global state."""

import jax.numpy as jnp

from advae_jax.data.vocabulary import Forms
from advae_jax.models.advae import ADVAE
from advae_jax.models.baselines import SequenceVAE, TransformerVAE
from advae_jax.models.framed_advae import FramedADVAE
from advae_jax.models.hierarchies import HierarchicalADVAE, StructuredVAE
from advae_jax.models.interface import SentenceVAE
from advae_jax.models.phrase_advae import PhraseADVAE
from advae_jax.models.spelled_advae import SpelledADVAE
from advae_jax.settings import ModelSettings

MODELS: dict[str, type[SentenceVAE]] = {
    "advae": ADVAE,
    "hierarchical": HierarchicalADVAE,
    "structured": StructuredVAE,
    "sequence_vae": SequenceVAE,
    "transformer_vae": TransformerVAE,
}


def build_model(
    settings: ModelSettings, vocabulary_size: int, precision: str = "float32", forms: Forms = ()
) -> SentenceVAE:
    """The family that `settings` names. Weights are float32 whatever the `precision`."""
    family = PhraseADVAE if settings.has_phrases else MODELS[settings.family]
    family = FramedADVAE if settings.has_frame else family
    family = SpelledADVAE if settings.spelling_blocks else family
    return family(settings, vocabulary_size, jnp.dtype(precision), forms)
