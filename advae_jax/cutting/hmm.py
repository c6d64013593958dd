"""The forward-backward algorithm, for cutters that are hidden Markov models."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

Lattice = Float[np.ndarray, "length sentences states"]
_FLOOR = 1e-20  # on every move, so that any text has a path
LEAST_MOVE = 1e-9  # the same for large automata, where products of 1e-20 underflow, which is slow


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
    moves: csr_array,
    words: Lattice,
    labels: Int[np.ndarray, " states"],
) -> Int[np.ndarray, "length sentences"]:
    """Each token's likeliest label, given all the words and the labels before it.

    So the labels are those of one path, which a choice for each token alone doesn't ensure.
    The moves are sparse, which is four times as fast. One that is absent counts as `LEAST_MOVE`.
    """
    columns = np.ascontiguousarray(words.transpose(0, 2, 1))  # a column for each sentence
    onward, backward = np.empty_like(columns), np.ones_like(columns[0])
    for position in reversed(range(len(words))):
        here = backward * columns[position]
        onward[position] = here / here.sum(axis=0)
        backward = moves @ onward[position] + LEAST_MOVE

    has_label = np.eye(labels.max() + 1, dtype=words.dtype)[labels]
    forth = moves.T
    ahead, chosen = start[:, None] + LEAST_MOVE, np.empty(words.shape[:2], int)
    for position, word in enumerate(columns):
        chosen[position] = (has_label.T @ (ahead * onward[position])).argmax(axis=0)
        here = ahead * word * has_label.take(chosen[position], axis=1)
        ahead = forth @ (here / here.sum(axis=0)) + LEAST_MOVE
    return chosen
