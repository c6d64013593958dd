"""The forerunner's network with ADVAE's objective, which gives more of its roles a variable each.

    python -m advae_jax.train --config=structured_roles --workdir=runs/structured_roles

It is `structured_short` but for the objective and the queries' self-attention.

On SNLI: about 5 minutes on one CPU core, and 5 more for the forerunner's full evaluation. Expect
D_dec 0.8, with a variable each for the verb, the subject and dobj, all in the leaf level.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("structured_short")
    config.model.query_self_attention = False
    # max_kl charges only the fullest level, so it pays to spread each role over all three.
    config.train.update(objective="beta_vae", beta=0.35)
    return config
