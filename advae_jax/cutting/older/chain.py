"""The chain cutter, a left-to-right hidden Markov model. Saved runs have it; none is fitted.

A phrase has three states: its first word, its inner words and its last word, which may be its only
one. A closing state, the last, takes the full stop and the end marker.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from advae_jax.cutting.hmm import forward_backward
from advae_jax.cutting.interface import Cut
from advae_jax.data.batches import grouped
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import END, Vocabulary
from advae_jax.errors import UserError
from advae_jax.settings import Settings

STATES_A_PHRASE = 3


@dataclass(frozen=True)
class ChainCutter:
    in_role_order: ClassVar[bool] = False
    saved: Mapping[str, np.ndarray]  # its vocabulary, and the logs of its start, moves and words

    @classmethod
    def fit(cls, sentences: Sequence[Sentence], settings: Settings) -> Self:
        raise UserError("Only saved runs can have model.cutter=chain. Use automaton.")

    def cut(self, sentences: Sequence[Sentence]) -> list[Cut]:
        """A token's phrase is the median of its posterior. The full stop joins the last phrase."""
        vocabulary = Vocabulary(self.saved["vocabulary"].item().split())
        start, moves, words = (
            np.exp(self.saved[name], dtype=float) for name in ("start", "moves", "words")
        )
        cuts: dict[int, Cut] = {}
        tokens = [[*vocabulary.ids(sentence), END] for sentence in sentences]
        for rows, entries in grouped(tokens):
            lattice = words[entries]
            # No path leaves the closing state, so it is barred while an ordinary word is to come.
            lattice[..., -1] = np.minimum.accumulate(lattice[::-1, :, -1])[::-1]
            posterior, _ = forward_backward(start, moves, lattice)
            states = np.minimum((posterior[:-1].cumsum(axis=-1) < 0.5).sum(axis=-1), len(start) - 2)
            phrases = np.maximum.accumulate(states // STATES_A_PHRASE)  # rounding can't lower it
            cuts.update(zip(rows, phrases.T.tolist(), strict=True))
        return [cuts[row] for row in range(len(sentences))]

    def knowing_only(self, words: Container[str]) -> Self:
        """Its words are all in the model's vocabulary."""
        return self

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(self.saved)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        return cls({name: arrays[name] for name in ("vocabulary", "start", "moves", "words")})
