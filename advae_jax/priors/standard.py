"""The prior that the model was trained with: N(0, I), or a hierarchy's conditional Gaussians."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import HostLatents, Network
from advae_jax.priors.interface import Generators, Wanted, normal_noise


@dataclass(frozen=True)
class Standard:
    network: Network
    note = ""

    def sample(self, noise: HostLatents) -> HostLatents:
        return self.network.prior_sample(noise)

    def redraw(
        self, sentences: Sequence[Sentence], z: HostLatents, wanted: Wanted, rngs: Generators
    ) -> HostLatents:
        noise = normal_noise(rngs, wanted.each, z.shape[1:])
        return self.network.redraw(np.repeat(z, wanted.each, axis=0), noise, wanted.chosen)
