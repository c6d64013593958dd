"""The paper's LSTM baseline, with 16 one-number variables.

    python -m advae_jax.train --config=sequence_vae --workdir=runs/sequence_vae

On SNLI: about 4 hours on one CPU core, going by its step time. We haven't run it to the end; the
paper reports D_dec 0.60, with N of 2.4.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("transformer_vae")
    config.model.update(family="sequence_vae", width=256)
    return config
