"""A small ADVAE without phrases: its variables attend freely, and damaged input separates them.

python -m advae_jax.train --config=damaged --workdir=runs/damaged
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.data.min_count = 5
    config.model.update(
        variable_size=32,
        latent_size=0,
        width=128,
        latent_layers=0,
        identifier_size=64,
        reader_mlp_factor=2,
        dropout=0.1,
        inner_dropout=0.0,
    )
    config.train.update(
        steps=4000,
        damage=0.75,
        ramp_start=800,
        ramp_steps=800,
        learning_rate=1e-3,
        warmup_steps=150,
        decay_start=2800,
        decay_steps=1200,
        adam_b2=0.99,
    )
    return config
