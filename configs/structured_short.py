"""A short recipe with the forerunner's objective, in which two roles get variables of their own.

    python -m advae_jax.train --config=structured_short --workdir=runs/structured_short

It keeps the three levels of 16 variables, the posterior, the prior's graph and the objective.

On SNLI: about 6 minutes on one CPU core, and 7 more for the forerunner's full evaluation. Expect
D_dec 0.8, with a variable each for the verb and the subject. The objects are spread over several:
`structured_roles` gives dobj one too.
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
