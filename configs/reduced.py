"""The authors' objective and input damage, at the default's width, for 2,000 steps.

python -m advae_jax.train --config=reduced --workdir=runs/reduced
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("damaged")
    config.model.update(variable_size=0, latent_size=128, dropout=0.0)
    config.train.update(
        steps=2000,
        damage=1.0,
        ramp_start=427,  # the paper's 3,000 and 3,000 of 14,060 steps, scaled
        ramp_steps=427,
        learning_rate=2e-3,
        decay_start=1400,
        decay_steps=600,
    )
    return config
