"""A smaller, quicker model of lower-cased words: 4 consecutive phrases, and no spelling.

python -m advae_jax.train --config=phrases --workdir=runs/phrases
"""

from ml_collections import ConfigDict

from advae_jax.config import SCHEDULE, base_config, leave_open


def get_config() -> ConfigDict:
    config = base_config()
    config.data.pieces = 0
    config.model.update(
        family="phrase_advae", cutter="automaton", num_variables=4, spelling_blocks=0
    )
    config.train.update(
        beta=0.32, steps=1500, ramp_steps=500, decay_start=600, decay_steps=900, length_buckets=3
    )
    leave_open(config, "model.cutter", *SCHEDULE)
    return config
