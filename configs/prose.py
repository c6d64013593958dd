"""`framed`, with a size and a schedule for long sentences and a large vocabulary.

python -m advae_jax.train --config=prose --config.data.path=my.txt --workdir=runs/prose
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("framed")
    config.data.pieces = 8192
    config.model.update(spelling_blocks=56, decoder_width=192, frequent_words=768)
    config.train.update(
        steps=7000,
        batch_size=64,
        beta=0.65,
        learning_rate=3e-3,
        ramp_steps=1000,
        decay_start=2500,
        decay_steps=4500,
        length_buckets=5,
    )
    return config
