"""The forward-backward algorithm, for cutters that are hidden Markov models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int
from threadpoolctl import ThreadpoolController

Lattice = Float[np.ndarray, "length sentences states"]
_FLOOR = 1e-20  # on every move, so that any text has a path
_AT_ONCE = 2048


def by_length(sentences: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
    """A number of tokens, and the rows of some sentences that have it: no padding is needed."""
    groups = defaultdict(list)
    for row, sentence in enumerate(sentences):
        groups[len(sentence.split())].append(row)
    for length, rows in groups.items():
        for start in range(0, len(rows), _AT_ONCE):
            yield length, rows[start : start + _AT_ONCE]


# The products here are small. With more threads, BLAS is 20 times slower when a core is busy.
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def forward_backward(
    start: Float[np.ndarray, " states"], moves: Float[np.ndarray, "states states"], words: Lattice
) -> tuple[Lattice, Float[np.ndarray, "states states"]]:
    """Each token's posterior over the states, and how often each move is expected to be made.

    A path's weight is the product of its start, its moves and its words.
    """
    forward, totals = np.empty_like(words), np.empty((*words.shape[:2], 1), words.dtype)
    ahead, floored = start, moves + _FLOOR
    for position, word in enumerate(words):
        here = ahead * word
        totals[position] = here.sum(axis=1, keepdims=True)
        forward[position] = here / totals[position]
        ahead = forward[position] @ floored

    backward, moved = np.ones_like(words[0]), np.zeros_like(moves)
    for position in range(len(words) - 1, 0, -1):
        onward = backward * words[position] / totals[position]
        moved += forward[position - 1].T @ onward
        backward = onward @ floored.T
        forward[position - 1] *= backward
    return forward, moved * moves


def likeliest_labels(
    start: Float[np.ndarray, " states"],
    moves: Float[np.ndarray, "states states"],
    words: Lattice,
    labels: Int[np.ndarray, " states"],
) -> Int[np.ndarray, "length sentences"]:
    """Each token's likeliest label, given all the words and the labels before it.

    So the labels are those of one path, which a choice for each token alone doesn't ensure.
    """
    floored, onward = moves + _FLOOR, np.empty_like(words)
    backward = np.ones_like(words[0])
    for position in reversed(range(len(words))):
        here = backward * words[position]
        onward[position] = here / here.sum(axis=1, keepdims=True)
        backward = onward[position] @ floored.T

    has_label = np.eye(labels.max() + 1, dtype=words.dtype)[labels]
    ahead, chosen = start + _FLOOR, np.empty(words.shape[:2], int)
    for position, word in enumerate(words):
        chosen[position] = ((ahead * onward[position]) @ has_label).argmax(axis=1)
        here = ahead * word * has_label.T[chosen[position]]
        ahead = (here / (here.sum(axis=1, keepdims=True) + _FLOOR**1.5)) @ floored
    return chosen
