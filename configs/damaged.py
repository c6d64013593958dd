"""A small ADVAE without phrases: its variables attend freely, and damaged input separates them.

    python -m advae_jax.train --config=damaged --workdir=runs/damaged

On SNLI: about 12 minutes on 2 CPU cores. Expect D_enc 2.0 and D_dec 1.0, with N of 3 or 4.
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    return base_config()
