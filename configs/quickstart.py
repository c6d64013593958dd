"""A small ADVAE on the built-in synthetic corpus. It needs no download.

python -m advae_jax.train --config=quickstart --workdir=runs/quickstart
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    config = base_config()
    config.data.source = "synthetic"
    config.model.update(width=64, embedding_size=64, variable_size=16, identifier_size=32)
    config.train.update(
        steps=3000,
        batch_size=64,
        learning_rate=2e-3,
        ramp_start=600,
        ramp_steps=800,
        decay_start=2100,
        decay_steps=900,
        length_buckets=1,
    )
    config.eval.samples = 1000
    return config
