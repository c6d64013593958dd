"""A small ADVAE without phrases: its variables attend freely, and damaged input separates them.

python -m advae_jax.train --config=damaged --workdir=runs/damaged
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    return base_config()
