"""A hidden Markov model whose states form a grammar: how one is written, read and counted.

The grammar says which kind of word may follow which. Which words a kind holds is learned.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from advae_jax.cutting.hmm import Lattice, forward_backward
from advae_jax.data.batches import Group


class State(NamedTuple):
    """A kind of word in one place of the sentence, such as a noun in the subject."""

    phrase: int  # the label that a word gets from being in this state
    place: str
    kind: str


States = list[State]
Starts = dict[State, float]  # the ways into a part of the sentence; the weights sum to about 1
Moves = dict[tuple[State, State], float]  # with the weight from which the fit starts
EDGE = State(-1, "edge", "")  # before the first word, and after the last


class Builder:
    """Collects a grammar's moves. States with the same phrase, place and kind are one state."""

    def __init__(self) -> None:
        self.moves: Moves = {}

    def go(self, sources: States, targets: States | Starts, weight: float = 1) -> None:
        """Lets each target follow each source, with `weight` times the target's share, if any."""
        shares = targets if isinstance(targets, dict) else dict.fromkeys(targets, 1)
        self.moves |= {(a, b): weight * share for a in sources for b, share in shares.items()}

    def word(self, after: States, phrase: int, place: str, kind: str, weight: float = 1) -> States:
        """Adds a state that may follow any of `after`."""
        state = [State(phrase, place, kind)]
        self.go(after, state, weight)
        return state


class Automaton(NamedTuple):
    """All that cutting needs, so a saved cutter doesn't depend on today's grammar."""

    moves: Float[np.ndarray, "states+1 states+1"]  # the last state is the sentence's edge
    words: Float[np.ndarray, "entries kinds"]
    kinds: Int[np.ndarray, " states"]
    phrases: Int[np.ndarray, " states"]
    joining: Bool[np.ndarray, " states"]  # whether it begins a further phrase; older cutters use it

    def weights(
        self, entries: Int[np.ndarray, "length sentences"]
    ) -> tuple[np.ndarray, np.ndarray, Lattice]:
        """Those of the first state, of the moves, and of each word in each state.

        The last word's weight includes that of ending the sentence there.
        """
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
    """The states in order, and the weight of the move from each to each. `EDGE` comes last."""
    states = sorted({state for move in grammar for state in move} - {EDGE})
    nodes = [*states, EDGE]
    return states, np.array([[grammar.get((a, b), 0) for b in nodes] for a in nodes])


def related_kinds(
    kinds: Sequence[str], families: Sequence[set[str]]
) -> Bool[np.ndarray, "kinds kinds"]:
    """Whether two kinds are the same, or in one family."""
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
