"""`reduced` with the default's optimiser, under which neither Yelp nor a baseline collapses.

    python -m advae_jax.train --config=tuned --workdir=runs/tuned

On SNLI, launch/sweeps/cpu/tuned.toml's runs take 5 to 9 minutes each on one CPU core. Expect
D_enc 2.0 and D_dec 1.0 with 8 variables, and a D_dec of 0.1 or less from the baselines.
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
