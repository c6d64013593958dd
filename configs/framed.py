"""The default network with a fifth variable, the frame, so that roles may come in any order.

    python -m advae_jax.train --config=framed --config.data.path=my.txt --workdir=runs/framed

With --config.model.cutter=parsed_roles the parser finds the roles, and the model is supervised.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.model.update(cutter="roles", num_variables=5)
    return config
