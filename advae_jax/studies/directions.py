"""Directions in the latent space."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import Chosen, Network

Direction = Float[np.ndarray, "variables size"]

_AT_ONCE = 2048  # sentences


def direction(
    network: Network, starts: Sequence[Sentence], ends: Sequence[Sentence], chosen: Chosen
) -> Direction:
    """From one list's mean to the other's. The sums go a part at a time, as spelling is large."""

    def centre(sentences: Sequence[Sentence]) -> Direction:
        parts = (sentences[at : at + _AT_ONCE] for at in range(0, len(sentences), _AT_ONCE))
        return np.sum([network.means(part).sum(axis=0) for part in parts], 0) / len(sentences)

    return (centre(ends) - centre(starts)) * chosen[:, None]
