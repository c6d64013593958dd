"""Random numbers that depend on the seed, the sentence and which copy of it this is.

So a sentence's draw is the same in any list, in a loop and in a file of any length.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable

import numpy as np
from jaxtyping import UInt32

from advae_jax.editing import checks
from advae_jax.priors.interface import Generators


class Draws:
    """It counts copies, so a command hands the same one each part of its input."""

    def __init__(self, seed: int) -> None:
        self.seed = checks.whole_seed(seed)
        self.stream = np.random.default_rng(self.seed)  # for samples, which have no sentence
        self._copies: Counter[int] = Counter()

    def of(self, rows: Iterable[str | bytes]) -> list[np.random.Generator]:
        generators = []
        for row in rows:
            content = row.encode(errors="replace") if isinstance(row, str) else row
            key = int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())
            generators.append(np.random.default_rng([self.seed, key, self._copies[key]]))
            self._copies[key] += 1
        return generators


def seeds(generators: Generators) -> UInt32[np.ndarray, " rows"]:
    """For the decoder's own draws."""
    return np.array([generator.integers(2**32) for generator in generators], np.uint32)
