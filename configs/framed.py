"""Short sentences as they are written: pieces of words, five variables, and their spelling.

    python -m advae_jax.train --config=framed --config.data.path=my.txt --workdir=runs/framed

With --config.model.cutter=parsed_roles the parser finds the roles, and the model is supervised.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.data.pieces = 8192
    config.model.update(cutter="roles", num_variables=5, spelling_blocks=16)
    config.train.beta = 0.4
    return config
