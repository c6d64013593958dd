"""Draws from the learned prior (`models/prior.py`): the training text's own phrases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool
from scipy.special import ndtr

from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.models.prior import SAME, Weights
from advae_jax.priors.interface import Generators, Wanted

# A sample has no sentence to suit, and reads better with common phrases.
SAMPLING = Weights(commonness=1.3, sharpness=2.2, by_length=True)
# These were chosen by fit and by the share of the commonest draws, on validation sentences.
REDRAWING = Weights(commonness=0.5, sharpness=5.0, by_length=False)


@dataclass(frozen=True)
class Learned:
    network: Network
    note = ""

    def sample(self, noise: HostLatents) -> HostLatents:
        everything = np.ones(noise.shape[1], bool)
        return self.network.learned_draw(noise, ndtr(noise[..., 0]), everything, SAMPLING, False)

    def vary_sample(self, z: HostLatents, noise: HostLatents, chosen: Chosen) -> HostLatents:
        """As the protocol redraws a sample's variable."""
        return self.network.learned_draw(z, ndtr(noise[..., 0]), chosen, SAMPLING)

    def redraw(
        self, sentences: Sequence[Sentence], z: HostLatents, wanted: Wanted, rngs: Generators
    ) -> HostLatents:
        """An absent phrase stays so unless it is to be filled, as with the context prior."""
        many = np.repeat(z, wanted.each, axis=0)
        uniform = [rng.random((wanted.each, z.shape[1])) for rng in rngs]
        drawn = self.network.learned_draw(
            many, np.reshape(uniform, many.shape[:2]), wanted.chosen, REDRAWING, fill=wanted.fill
        )
        return drawn if wanted.fill else np.where(self._is_absent(many)[..., None], many, drawn)

    def _is_absent(self, z: HostLatents) -> Bool[np.ndarray, "rows variables"]:
        prior, size = self.network.prior, self.network.settings.model.meaning_size
        assert prior
        found = np.zeros(z.shape[:2], bool)
        for phrase, variable in np.argwhere(prior.absent):
            distances = (z[:, variable, :size] - prior.codes[phrase, variable, :size]) ** 2
            found[:, variable] |= distances.sum(axis=1) < SAME
        return found
