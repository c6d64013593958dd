"""Draws from the learned prior (`models/prior.py`), and keeps those that read well."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.models import trigrams
from advae_jax.models.prior import SAME, Weights
from advae_jax.priors.interface import Generators, Wanted

TRIES, FEWEST_TRIES = 16, 4  # behind a lone draw, and behind each of many
KEPT = 2  # of the tries; the best alone would be the same for many seeds
SAMPLING, REDRAWING = Weights(1.3, 2.2), Weights(1.3, 1.5)


@dataclass(frozen=True)
class Learned:
    network: Network
    note = ""

    def sample(self, noise: HostLatents) -> HostLatents:
        everything = np.ones(noise.shape[1], bool)
        return self.network.learned_draw(noise, ndtr(noise[..., 0]), everything, SAMPLING, False)

    def draw_once(self, z: HostLatents, noise: HostLatents, chosen: Chosen) -> HostLatents:
        """As the protocol redraws a sample's variable."""
        return self.network.learned_draw(z, ndtr(noise[..., 0]), chosen, SAMPLING)

    def ease(self, sentences: Sequence[Sentence]) -> Float[np.ndarray, " sentences"]:
        """How well sentences of any length read to the prior's trigrams."""
        prior, vocabulary = self.network.prior, self.network.vocabulary
        assert prior
        return trigrams.ease(prior.trigrams, vocabulary.encode(sentences), len(vocabulary))

    def redraw(
        self, sentences: Sequence[Sentence], z: HostLatents, wanted: Wanted, rngs: Generators
    ) -> HostLatents:
        """Each draw is one of the few tries whose sentences read best.

        The first try alone settles whether an absent phrase stays so, since the best of many would
        nearly always fill it, or never.
        """
        network, tries = self.network, max(FEWEST_TRIES, TRIES // wanted.each)
        many = np.repeat(z, wanted.each * tries, axis=0)
        uniform = np.reshape(
            [rng.random((wanted.each * tries, z.shape[1])) for rng in rngs], many.shape[:2]
        )
        drawn = network.learned_draw(many, uniform, wanted.chosen, REDRAWING, fill=wanted.fill)
        unedited, written = (
            network.generate(x, ban_unknown=wanted.ban_unknown) for x in (z, drawn)
        )
        eases, stays = self.ease(written), ((drawn - many) ** 2).sum(axis=(1, 2)) < SAME

        def pick(draw: int) -> int:
            if stays[first := draw * tries]:
                return first
            rows = {written[row]: row for row in range(first, first + tries) if not stays[row]}
            old = set(unedited[draw // wanted.each].split())
            with_a_new_word = [row for text, row in rows.items() if {*text.split()} - old]
            best = sorted(with_a_new_word or rows.values(), key=lambda row: -eases[row])
            return int(rngs[draw // wanted.each].choice(best[:KEPT]))

        return drawn[list(map(pick, range(len(z) * wanted.each)))]
