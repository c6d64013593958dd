"""A smaller default, on the built-in synthetic corpus. It needs no download.

python -m advae_jax.train --config=quickstart --workdir=runs/quickstart
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.data.source = "synthetic"
    config.model.update(width=64, variable_size=16, identifier_size=32)
    config.train.update(batch_size=64, length_buckets=1)
    config.eval.samples = 1000
    return config
