"""The forerunner: three levels of 16 variables, with a structured posterior and prior.

    python -m advae_jax.train --config=structured --workdir=runs/structured

Training ends when perplexity stops falling at the last β, or at `train.steps`.

On SNLI: 1 to 2 seconds a step on one CPU core, or 14 to 28 hours for all its steps. We haven't run
it to the end. With a smaller vocabulary, launch/sweeps/cpu/structured.toml takes 25,308 steps in
4 hours, down to β = 4: expect D_enc 0.25 and D_dec 0.4, with one variable leading in three roles.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.model.update(
        family="structured",
        levels=3,
        num_variables=16,
        variable_size=48,
        latent_size=0,
        width=48,
        identifier_size=48,
        latent_layers=3,
        decoder_layers=3,
        query_self_attention=True,
        dropout=0.0,
        inner_dropout=0.0,
        word_dropout=0.0,
    )
    config.train.update(
        steps=50_000, objective="max_kl", beta=6.0, adam_b2=0.85, clip_norm=100.0, length_buckets=2
    )
    return config
