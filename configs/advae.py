"""Our default ADVAE: each of 4 variables reads and writes one phrase of the sentence.

python -m advae_jax.train --config=advae --workdir=runs/a
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    return base_config()
