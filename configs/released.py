"""ADVAE as the authors' program has it. docs/differences.md lists what that changes.

python -m advae_jax.train --config=released --workdir=runs/released
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.model.update(
        decoder_width=768,
        embedding_scale=1.0,
        reader_mlp_factor=0,
        query_self_attention=True,
        identifiers_each_layer=True,
        mask_padding=False,
        word_dropout_to="zero",
    )
    config.train.update(damage=1.0, damage_per_batch=True, adam_b2=0.99, reset_adam_at_ramp=True)
    return config
