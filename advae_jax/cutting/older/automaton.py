"""The automaton cutter: a hidden Markov model whose states form a small grammar of English.

`grammar.py` has the states and moves, and `lexicon.py` the counts from which the fit starts. The
fit is expectation maximisation on the training text alone, and draws no random number.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from jaxtyping import Int

from advae_jax.cutting.automaton import (
    Automaton,
    expected_counts,
    move_table,
    related_kinds,
    shares,
)
from advae_jax.cutting.hmm import Lattice, one_thread
from advae_jax.cutting.interface import Cut
from advae_jax.cutting.lexicon import LINKS, VERBS, Lexicon, Usage
from advae_jax.cutting.older.grammar import PHRASES, REST, sentence_moves
from advae_jax.data.batches import grouped
from advae_jax.settings import Settings

ROUNDS = 25
MOST_TOKENS = 300_000  # that the fit reads; three times as many hardly improve the cuts
# Kinds in one family have much the same words. Any other kind is a family by itself.
FAMILIES = ({"modifier", "noun", "lone", "adjective"}, VERBS, LINKS)
# How hard each round pushes a word towards the family that it is most used in. At 0, not at all.
LEANING = 0.6
GUESS_FLOOR, WORD_SMOOTHING, MOVE_SMOOTHING = 0.003, 0.04, 0.1
JOINING = {"link", "noun link", "conjunction", "infinitive"}  # kinds that begin a part of the rest


@one_thread
def _fit(rows: Sequence[Sequence[int]], usage: Usage) -> Automaton:
    states, first_moves = move_table(sentence_moves())
    names = [state.kind for state in states]
    kinds = sorted(set(names))  # a kind has the same words in every place
    related = related_kinds(kinds, FAMILIES)
    guess = usage.first_guess()
    suits = np.column_stack([guess[kind] + GUESS_FLOOR for kind in kinds])
    limits = np.column_stack([usage.limit(kind) for kind in kinds])

    automaton = Automaton(
        shares(first_moves, 1),
        shares(suits * usage.uses[:, None], 0) * limits,
        np.array([kinds.index(name) for name in names]),
        np.array([state.phrase for state in states]),
        np.array([name in JOINING for name in names]),
    )
    groups = grouped(rows)
    for _ in range(ROUNDS):
        moves, words = expected_counts(automaton, groups)
        # Without this push, a kind that the text hardly needs fills up with any frequent word.
        words += 1e-9
        words = shares(words * (words @ related) ** LEANING, 1) * words.sum(1, keepdims=True)
        words += WORD_SMOOTHING * shares(words.sum(axis=0) + 1, 0)
        automaton = automaton._replace(
            moves=shares(moves + MOVE_SMOOTHING * first_moves, 1),
            words=(shares(words, 0) * limits).astype(np.float32),
        )
    return automaton


@dataclass(frozen=True)
class AutomatonCutter:
    in_role_order: ClassVar[bool] = True
    lexicon: Lexicon
    automaton: Automaton
    count: int  # of phrases

    @classmethod
    def fit(cls, sentences: Sequence[str], settings: Settings) -> Self:
        tokens = sum(sentence.count(" ") + 1 for sentence in sentences)
        sentences = sentences[:: 1 + tokens // MOST_TOKENS]
        lexicon = Lexicon.from_sentences(sentences)
        rows = lexicon.encode(sentences)
        return cls(lexicon, _fit(rows, Usage(rows, lexicon)), settings.model.num_variables)

    def _phrases(self, posterior: Lattice) -> Int[np.ndarray, "length sentences"]:
        """Each token's median phrase. Spare variables take the further parts of the rest."""
        up_to = posterior @ (self.automaton.phrases[:, None] <= np.array(PHRASES[:-1]))
        phrases = np.maximum.accumulate((up_to < 0.5).sum(axis=-1))  # rounding can't lower it
        joins = posterior @ self.automaton.joining > 0.5
        phrases[1:] += np.cumsum(joins[1:] & ~joins[:-1] & (phrases[:-1] == REST), axis=0)
        return np.asarray(np.minimum(phrases, self.count - 1))

    @one_thread
    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        """The closing marks join the last phrase."""
        groups = grouped(self.lexicon.encode(sentences))
        cuts = [[self.count - 1] * len(sentence.split()) for sentence in sentences]
        for (rows, _), (posterior, _) in zip(groups, self.automaton.read(groups), strict=True):
            for row, phrases in zip(rows, self._phrases(posterior).T.tolist(), strict=True):
                cuts[row][: len(phrases)] = phrases
        return list(cuts)

    def knowing_only(self, words: Container[str]) -> Self:
        """Sorted, since words that are equally common stood in the text's own order."""
        known = self.lexicon.words
        kept = sorted((word, entry) for entry, word in enumerate(known) if word in words)
        entries = [entry for _, entry in kept] + list(range(len(known), len(self.lexicon)))
        return replace(
            self,
            lexicon=replace(self.lexicon, words=[word for word, _ in kept]),
            automaton=self.automaton._replace(words=self.automaton.words[entries]),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return self.lexicon.arrays() | self.automaton._asdict()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        automaton = Automaton(*(arrays[name] for name in Automaton._fields))
        return cls(Lexicon.from_arrays(arrays), automaton, settings.model.num_variables)
