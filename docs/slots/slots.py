"""ADVAE with slot attention: the variables compete for each word."""

from functools import partial

import jax
from ml_collections import ConfigDict

from advae_jax.config import load_config
from advae_jax.extensions import use_family
from advae_jax.models.advae import ADVAE
from advae_jax.models.latents import LatentReader
from advae_jax.models.layers import Mask, Weights, over_keys


def compete(scores: Weights, mask: Mask | None, temperature: float) -> Weights:
    """Each word is shared out among the variables, and each variable averages over its shares."""
    log_shares = jax.nn.log_softmax(scores / temperature, axis=-2)  # over the variables
    return over_keys(log_shares, mask)


class SlotADVAE(ADVAE):
    def new_reader(self, layers: int, own_heads: bool = False) -> LatentReader:
        weigh = partial(compete, temperature=float(self.settings.options["temperature"]))
        return super().new_reader(layers, own_heads).clone(weigh=weigh)


def get_config() -> ConfigDict:
    config = load_config("tuned")
    use_family(config, SlotADVAE, temperature=1.0)
    config.train.keep_every = 200  # the checkpoints of the history
    config.eval.update(split="valid", samples=1000, judge="")
    return config
