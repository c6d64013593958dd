"""Our default ADVAE: each of 4 variables reads and writes one phrase of the sentence.

python -m advae_jax.train --config=advae --workdir=runs/a
"""

from ml_collections import ConfigDict

from advae_jax.config import base_config


def get_config() -> ConfigDict:
    config = base_config()
    config.model.update(
        read_phrases=True,
        write_phrases=True,
        cutter="automaton",
        frequent_words=384,
        encoder_layers=1,
        reader_layers=1,
        embedding_size=64,
        dropout=0.0,
        word_dropout=0.0,
    )
    config.train.update(
        steps=1500,
        beta=0.32,
        damage=0.0,
        ramp_start=0,
        ramp_steps=500,
        optimizer="muon",
        learning_rate=4e-3,
        warmup_steps=50,
        decay_start=600,
        decay_steps=900,
        length_buckets=3,
        learned_prior=True,
    )
    return config
