"""The paper's Transformer baseline: mean pooling, z as the first token, 16 one-number variables.

python -m advae_jax.train --config=transformer_vae --workdir=runs/transformer_vae
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.model.update(family="transformer_vae", num_variables=16, variable_size=1, latent_size=0)
    config.train.update(damage=1.0, damage_per_batch=True)
    return config
