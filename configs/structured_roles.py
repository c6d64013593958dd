"""The forerunner's network with ADVAE's objective.

    python -m advae_jax.train --config=structured_roles --workdir=runs/structured_roles

It is `structured_short` but for the objective and the queries' self-attention.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("structured_short")
    config.model.query_self_attention = False
    # max_kl charges only the fullest level, so it pays to spread each role over all three.
    config.train.update(objective="beta_vae", beta=0.35)
    return config
