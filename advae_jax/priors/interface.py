"""What every prior offers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import Chosen, HostLatents

Generators = Sequence[np.random.Generator]


class Wanted(NamedTuple):
    """What is to be redrawn in each sentence."""

    chosen: Chosen
    each: int = 1  # draws, which may repeat
    fill: bool = False  # whether an absent phrase must be filled
    ban_unknown: bool = False  # whether the draws will be decoded without <unk>
    distance: float | None = None  # from the old meaning, which only the context prior can aim at


class Prior(Protocol):
    @property
    def note(self) -> str:
        """What every edit must say of its draw, if the model alone didn't make it."""

    def sample(self, noise: HostLatents) -> HostLatents:
        """A whole z for each row of standard normal noise."""

    def redraw(
        self, sentences: Sequence[Sentence], z: HostLatents, wanted: Wanted, rngs: Generators
    ) -> HostLatents:
        """`wanted.each` rows for each sentence in turn: its z, with the chosen variables drawn
        anew. A sentence's draws depend on its own generator and on no other sentence.
        """


def normal_noise(rngs: Generators, count: int, shape: tuple[int, ...]) -> HostLatents:
    """`count` rows from each generator in turn."""
    drawn = [rng.standard_normal((count, *shape), np.float32) for rng in rngs]
    return np.array(drawn, np.float32).reshape(-1, *shape)
