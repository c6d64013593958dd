"""The default network, with its phrases cut by spaCy's parser. It is supervised.

    python -m advae_jax.train --config=guided --workdir=runs/guided

It is the ceiling for the unsupervised default. The parser that taught it also scores it.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.model.cutter = "parser"
    return config
