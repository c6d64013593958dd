"""A short recipe for the forerunner, with its own objective and damaged input.

    python -m advae_jax.train --config=structured_short --workdir=runs/structured_short

It keeps the three levels of 16 variables, the posterior, the prior's graph and the objective.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("structured")
    config.data.min_count = 5
    config.model.update(latent_layers=0, frequent_words=384)
    config.train.update(
        steps=1600,
        batch_size=64,
        damage=1.0,  # without it, one variable leads in three roles
        ramp_start=650,  # much sooner, and each level spreads what it carries over its variables
        ramp_steps=350,
        optimizer="muon",
        learning_rate=4e-3,
        adam_b2=0.99,
        warmup_steps=50,
        decay_start=1100,
        decay_steps=500,
    )
    return config
