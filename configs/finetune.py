"""A short schedule for adapting a trained model to a few thousand sentences of your own.

    python -m advae_jax.train --config=finetune --config.data.path=my.txt --workdir=runs/mine

It starts from the shipped `english`; `train.init_from` names another.
"""

from ml_collections import ConfigDict

from advae_jax.config import SCHEDULE, leave_open, load_config


def get_config() -> ConfigDict:
    config = load_config("advae")
    config.data.min_count = 2
    config.train.update(
        init_from="english",
        steps=300,
        batch_size=64,
        ramp_steps=0,
        warmup_steps=20,
        decay_start=100,
        decay_steps=200,
        length_buckets=1,
        validate_every=100,
    )
    leave_open(config, *SCHEDULE)
    return config
