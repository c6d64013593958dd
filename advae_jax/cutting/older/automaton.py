"""The automaton cutter: a hidden Markov model whose states form a small grammar of English.

`grammar.py` has the states and moves, and `lexicon.py` the counts from which the fit starts. The
fit is expectation maximisation on the training text alone, and draws no random number.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from advae_jax.cutting.hmm import Lattice, forward_backward, one_thread
from advae_jax.cutting.interface import Cut
from advae_jax.cutting.lexicon import FAMILIES, Lexicon, Usage
from advae_jax.cutting.older.grammar import EDGE, PHRASES, REST, Moves, States, sentence_moves
from advae_jax.data.batches import Group, grouped
from advae_jax.settings import Settings

ROUNDS = 25
MOST_TOKENS = 300_000  # fitted to; three times as many add 0.03 at most to a splice rate
LEANING = 0.6  # the power of its family's count by which a word's count in a kind is multiplied
GUESS_FLOOR, WORD_SMOOTHING, MOVE_SMOOTHING = 0.003, 0.04, 0.1
JOINING = {"link", "noun link", "conjunction", "infinitive"}  # kinds that begin a part of the rest


class Automaton(NamedTuple):
    """All that cutting needs, so a saved cutter doesn't depend on today's grammar."""

    moves: Float[np.ndarray, "states+1 states+1"]  # the last state is the sentence's edge
    words: Float[np.ndarray, "entries kinds"]
    kinds: Int[np.ndarray, " states"]
    phrases: Int[np.ndarray, " states"]
    joining: Bool[np.ndarray, " states"]

    def weights(
        self, entries: Int[np.ndarray, "length sentences"]
    ) -> tuple[np.ndarray, np.ndarray, Lattice]:
        """Of starts, moves and words. The last word's includes the move to the edge."""
        moves = self.moves.astype(np.float32)
        lattice = self.words[entries].astype(np.float32).take(self.kinds, axis=-1)
        lattice[-1] *= moves[:-1, -1]
        return moves[-1, :-1], moves[:-1, :-1], lattice

    def read(self, groups: Sequence[Group]) -> Iterator[tuple[Lattice, np.ndarray]]:
        """For each group, its tokens' posteriors over the states, and its expected moves."""
        for _, entries in groups:
            posterior, inner = forward_backward(*self.weights(entries))
            moved = np.pad(inner, (0, 1))
            moved[-1, :-1], moved[:-1, -1] = posterior[0].sum(axis=0), posterior[-1].sum(axis=0)
            yield posterior, moved


def shares(counts: np.ndarray, axis: int) -> np.ndarray:
    return np.asarray(counts / counts.sum(axis=axis, keepdims=True))


def move_table(grammar: Moves) -> tuple[States, Float[np.ndarray, "states+1 states+1"]]:
    states = sorted({state for move in grammar for state in move} - {EDGE})
    nodes = [*states, EDGE]
    return states, np.array([[grammar.get((a, b), 0) for b in nodes] for a in nodes])


def related_kinds(
    kinds: Sequence[str], families: Sequence[set[str]]
) -> Bool[np.ndarray, "kinds kinds"]:
    return np.array(
        [[a == b or any({a, b} <= family for family in families) for a in kinds] for b in kinds]
    )


def expected_counts(automaton: Automaton, groups: Sequence[Group]) -> tuple[np.ndarray, np.ndarray]:
    """How often each move is made, and how often each entry is each kind of word."""
    moves, words = np.zeros(automaton.moves.shape), np.zeros(automaton.words.shape)
    kind_of_state = np.eye(automaton.words.shape[1], dtype=np.float32)[automaton.kinds]
    for (_, entries), (posterior, moved) in zip(groups, automaton.read(groups), strict=True):
        moves += moved
        by_kind = kind_of_state.T @ posterior.reshape(entries.size, -1).T
        for kind, weights in enumerate(by_kind):
            words[:, kind] += np.bincount(entries.ravel(), weights, len(words))
    return moves, words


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
        # A word leans to one family: likelihood alone would lend spare kinds to any frequent word.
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
