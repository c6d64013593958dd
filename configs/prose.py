"""The default, with a size and a schedule for long sentences and a large vocabulary.

python -m advae_jax.train --config=prose --config.data.path=my.txt --workdir=runs/prose
"""

from ml_collections import ConfigDict

from advae_jax.config import SCHEDULE, leave_open, load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.data.pieces = 16_384
    config.model.update(spelling_blocks=56, decoder_width=192, frequent_words=768)
    config.train.update(
        steps=4000,
        batch_size=64,
        beta=0.72,
        learning_rate=3e-3,
        ramp_steps=800,
        decay_start=1600,
        decay_steps=2400,
        length_buckets=4,
    )
    leave_open(config, *SCHEDULE)
    return config
