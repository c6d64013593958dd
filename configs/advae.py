"""Our default ADVAE, for short sentences: a variable for each of four roles, and one for the frame.

python -m advae_jax.train --config=advae --workdir=runs/a
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    return base_config()
