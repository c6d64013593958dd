"""ADVAE as the paper's text describes it (section 4, appendix E). Its input is not damaged.

    python -m advae_jax.train --config=paper --config.model.num_variables=8 --workdir=runs/paper

The 768 latent dimensions are shared out among any number of variables, rounded down.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("damaged")
    config.data.min_count = 1
    config.model.update(
        variable_size=0,
        latent_size=768,
        width=192,
        latent_layers=2,
        identifier_size=192,
        reader_mlp_factor=1,
        dropout=0.3,
        inner_dropout=0.3,
    )
    config.train.update(
        steps=14_060,  # 20 epochs of 90,000 sentences
        ramp_start=3000,
        ramp_steps=3000,
        damage=0.0,
        learning_rate=2e-4,
        warmup_steps=0,
        decay_steps=0,
        adam_b2=0.999,
    )
    return config
