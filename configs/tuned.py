"""`reduced` with the default's optimiser, for the runs that collapse under Adam.

python -m advae_jax.train --config=tuned --workdir=runs/tuned
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("reduced")
    config.model.frequent_words = 384
    config.train.update(
        steps=1200,
        ramp_start=250,
        ramp_steps=250,
        optimizer="muon",
        learning_rate=4e-3,
        warmup_steps=50,
        decay_start=700,
        decay_steps=500,
        length_buckets=2,
    )
    return config
