"""The hierarchical ADVAE of the paper's appendix A: levels of 4 variables, learned priors.

python -m advae_jax.train --config=hierarchical --config.model.levels=3 --workdir=runs/deep
"""

from ml_collections import ConfigDict

from advae_jax.config import load_config


def get_config() -> ConfigDict:
    config = load_config("paper")
    config.model.update(family="hierarchical", levels=2)
    config.train.update(damage=1.0, damage_per_batch=True)
    return config
