"""Random numbers that depend on the seed, the sentence and which copy of it this is.

So a sentence's draw is the same in any list, in a loop and in a file of any length.
"""

import hashlib
import sqlite3
import weakref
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
        # A database with no name moves to a temporary file past 2 MB, so memory doesn't grow.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (key BLOB PRIMARY KEY, copies INTEGER) WITHOUT ROWID")
        weakref.finalize(self, self._seen.close)

    def of(self, rows: Iterable[str | bytes]) -> list[np.random.Generator]:
        generators = []
        for row in rows:
            content = row.encode(errors="replace") if isinstance(row, str) else row
            key = hashlib.blake2b(content, digest_size=8).digest()
            entropy = [self.seed, int.from_bytes(key), self._count(key)]
            generators.append(np.random.default_rng(entropy))
        return generators

    def _count(self, key: bytes) -> int:
        """Counts a copy, and gives the number that came before it."""
        found = self._seen.execute("SELECT copies FROM seen WHERE key = ?", [key]).fetchone()
        before: int = found[0] if found else 0
        self._seen.execute("REPLACE INTO seen VALUES (?, ?)", [key, before + 1])
        return before


def seeds(generators: Generators) -> UInt32[np.ndarray, " rows"]:
    """For the decoder's own draws."""
    return np.array([generator.integers(2**32) for generator in generators], np.uint32)
