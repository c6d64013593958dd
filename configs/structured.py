"""The forerunner: three levels of 16 variables, with a structured posterior and prior.

    python -m advae_jax.train --config=structured --workdir=runs/structured

Training ends when perplexity stops falling at the last β, or at `train.steps`.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.model.update(
        family="structured",
        levels=3,
        num_variables=16,
        variable_size=48,
        latent_size=0,
        width=48,
        identifier_size=48,
        latent_layers=3,
        decoder_layers=3,
        query_self_attention=True,
        dropout=0.0,
        inner_dropout=0.0,
        word_dropout=0.0,
    )
    config.train.update(
        steps=50_000, objective="max_kl", beta=6.0, adam_b2=0.85, clip_norm=100.0, length_buckets=2
    )
    return config
