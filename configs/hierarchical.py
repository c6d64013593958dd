"""The hierarchical ADVAE of the paper's appendix A: levels of 4 variables, learned priors.

    python -m advae_jax.train --config=hierarchical --config.model.levels=3 --workdir=runs/deep

On SNLI: about 3 hours on one CPU core, going by its step time. We haven't run it to the end; the
paper reports D_enc 0.79 and D_dec 0.51 for 2 levels.
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.model.update(family="hierarchical", levels=2)
    config.train.update(damage=1.0, damage_per_batch=True)
    return config
