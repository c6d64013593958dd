"""Learns the phrase cutter from the training sentences alone, by expectation maximisation.

Likelihood alone would cut "is | playing" and "the | beach", so the fit is given two biases.

- Edge cues. The only boundaries that plain text shows are those of its sentences. A phrase should
  end on a word that can end a sentence, and the third should begin with one that can begin one.
- The second phrase has at most two words, or it would swallow what follows it.

They name no word and no role, but they were chosen for English, where the verb comes second.
"""

import math
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from advae_jax.data.vocabulary import END, PAD
from advae_jax.models.phrases import (
    FIRST,
    LAST,
    PLACES,
    CutterWeights,
    log_total_weight,
    word_weights,
)
from advae_jax.runs.network import HostIds
from advae_jax.settings import Settings

PerWord = Float[np.ndarray, " vocabulary"]

ROUNDS = 40
MOST_SENTENCES, SENTENCES_AT_ONCE = 50_000, 2500
USUAL_EDGE_RATE = 0.02  # a word that is at a sentence's edge this often is not held back at all
WORD_SMOOTHING, MOVE_SMOOTHING = 0.05, 1e-3  # added to the expected counts
NEVER = -1e4  # a logarithm whose exponential is 0


def closing_words(ids: HostIds, uses: PerWord) -> Bool[np.ndarray, " vocabulary"]:
    """The markers, and words like the full stop: common at the very end, and rare elsewhere."""
    at_end = np.bincount(ids[:, :-1][ids[:, 1:] == END], minlength=len(uses))
    closing: np.ndarray = (at_end > 0.9 * uses) & (at_end > 0.01 * len(ids))
    closing[[END, PAD]] = True
    return closing


def edge_cue(edge_words: Int[np.ndarray, " edges"], uses: PerWord) -> PerWord:
    """A log weight: 0 for a word that is often at the edge, or too rare to judge; else below."""
    at_edge = np.bincount(edge_words, minlength=len(uses))
    return np.asarray(np.minimum(0, np.log((at_edge + 1) / (USUAL_EDGE_RATE * uses + 1))))


def fixed_word_weights(
    ids: HostIds, uses: PerWord, count: int, edge_cues: bool
) -> Float[np.ndarray, "vocabulary states"]:
    """What is added to the learned log probability of each word in each state."""
    closing = closing_words(ids, uses)
    weights = np.zeros((len(uses), count, len(PLACES)))
    if edge_cues:
        last_words = ids[:, :-1][closing[ids[:, 1:]] & ~closing[ids[:, :-1]]]
        weights[:, :, LAST] = edge_cue(last_words, uses)[:, None]
        weights[:, 2:3, FIRST] = edge_cue(ids[:, 0], uses)[:, None]
    weights[[END, PAD]] = NEVER
    return np.column_stack([weights.reshape(len(uses), -1), np.where(closing, 0, NEVER)])


def first_counts(uses: PerWord, count: int, short_second_phrase: bool) -> CutterWeights:
    """Where the fit begins: all states have the same words. A move that is 0 here stays so."""
    first, inner, last = np.arange(count * len(PLACES)).reshape(count, -1).T
    closing = last[-1] + 1
    moves, start = np.zeros((closing + 1, closing + 1)), np.zeros(closing + 1)
    for phrase in range(count):
        moves[np.ix_([first[phrase], inner[phrase]], [inner[phrase], last[phrase]])] = 1
        for later in range(phrase + 1, count):  # each phrase that is skipped halves the count
            moves[last[phrase], [first[later], last[later]]] = 0.5 ** (later - phrase - 1)
        moves[last[phrase], closing] = 2 * 0.5 ** (count - phrase - 1)
    moves[closing, closing] = 1
    if short_second_phrase and count > 2:  # a last phrase must take all that is left
        moves[first[1], inner[1]] = 0
    start[[FIRST, LAST, closing]] = 1, 1, MOVE_SMOOTHING
    words = np.outer(uses, np.ones(closing + 1))
    words[[END, PAD]] = 0
    return CutterWeights(*map(jnp.asarray, (start, moves, words)))


def _log_shares(counts: Array, axis: int) -> Array:
    return jnp.maximum(jnp.log(counts / counts.sum(axis=axis, keepdims=True)), NEVER)


@jax.jit
def _weights(counts: CutterWeights, first: CutterWeights, fixed: Array) -> CutterWeights:
    """The maximisation step. The closing state learns no words: it has only its fixed ones."""
    return CutterWeights(
        _log_shares(counts.start + MOVE_SMOOTHING * (first.start > 0), 0),
        _log_shares(counts.moves + MOVE_SMOOTHING * (first.moves > 0), 1),
        _log_shares(counts.words + WORD_SMOOTHING, 0).at[:, -1].set(0) + fixed,
    )


@jax.jit
def _expected_counts(weights: CutterWeights, ids: Array) -> CutterWeights:
    """The expectation step."""
    counts: CutterWeights = jax.grad(
        lambda w: log_total_weight(w.start, w.moves, word_weights(w, ids))
    )(weights)
    return counts


def fit_cutter(ids: HostIds, vocabulary_size: int, settings: Settings) -> CutterWeights:
    """It draws no random number, so the seed makes no difference."""
    count, train = settings.model.num_variables, settings.train
    ids = ids[:: math.ceil(len(ids) / MOST_SENTENCES), : (ids != PAD).sum(axis=1).max()]
    uses = np.bincount(ids.ravel(), minlength=vocabulary_size).astype(float)
    fixed = fixed_word_weights(ids, uses, count, train.edge_cues)
    first = first_counts(uses, count, train.short_second_phrase)
    chunks = np.array_split(ids, math.ceil(len(ids) / SENTENCES_AT_ONCE))
    weights: CutterWeights = _weights(first, first, fixed)
    for _ in range(ROUNDS):
        counts = reduce(optax.tree.add, (_expected_counts(weights, chunk) for chunk in chunks))
        weights = _weights(counts, first, fixed)
    return weights
