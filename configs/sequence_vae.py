"""The paper's LSTM baseline, with 16 one-number variables.

python -m advae_jax.train --config=sequence_vae --workdir=runs/sequence_vae
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("transformer_vae")
    config.model.update(family="sequence_vae", width=256)
    return config
