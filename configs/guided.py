"""The default network, with its phrases cut by spaCy's parser. It is supervised.

    python -m advae_jax.train --config=guided --workdir=runs/guided

It is for edits on any English, and is the ceiling for the unsupervised default. Its scores come
from the parser that taught it. On SNLI, parsing adds about 2 minutes to a run. Expect
D_enc 3.2 and D_dec 1.7, with N of 4.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.model.cutter = "parser"
    return config
