"""Our default ADVAE: 4 variables, small and quick, with the encoder's input damaged.

python -m advae_jax.train --config=advae --workdir=runs/a
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    return base_config()
