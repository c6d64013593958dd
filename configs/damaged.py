"""A small ADVAE without phrases: its variables attend freely, and damaged input separates them.

python -m advae_jax.train --config=damaged --workdir=runs/damaged
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("phrases")
    config.data.max_length = 16
    config.model.update(
        family="advae",
        read_phrases=False,
        write_phrases=False,
        frequent_words=0,
        encoder_layers=2,
        reader_layers=2,
        embedding_size=128,
        dropout=0.1,
        word_dropout=0.1,
    )
    config.train.update(
        steps=4000,
        beta=0.3,
        damage=0.75,
        ramp_start=800,
        ramp_steps=800,
        optimizer="adam",
        learning_rate=1e-3,
        warmup_steps=150,
        decay_start=2800,
        decay_steps=1200,
        length_buckets=4,
        learned_prior=False,
    )
    return config
