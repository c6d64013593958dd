"""The chain cutter: a left-to-right hidden Markov model, made for image captions.

A phrase has three states: its first word, its inner words and its last word, which may be its only
one. A closing state takes the full stop and the end marker. The weights are learned from plain text
by expectation maximisation. Likelihood alone would cut "is | playing" and "the | beach", so the fit
is given two biases.

- Edge cues. The only boundaries that plain text shows are those of its sentences. A phrase should
  end on a word that can end a sentence, and the third should begin with one that can begin one.
- The second phrase has at most two words, or it would swallow what follows it.

They name no word and no role, but they were chosen for English, where the verb comes second.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from advae_jax.cutting.hmm import Lattice, by_length, forward_backward
from advae_jax.cutting.interface import Cut
from advae_jax.data.batches import HostIds
from advae_jax.data.vocabulary import END, PAD, Vocabulary
from advae_jax.settings import Settings

PerWord = Float[np.ndarray, " vocabulary"]

FIRST, INNER, LAST = PLACES = range(3)  # a state is 3 × phrase + place; the closing one is last
ROUNDS = 40
MOST_SENTENCES = 50_000
USUAL_EDGE_RATE = 0.02  # a word that is at a sentence's edge this often is not held back at all
WORD_SMOOTHING, MOVE_SMOOTHING = 0.05, 1e-3  # added to the expected counts
NEVER = -1e4  # a logarithm whose exponential is 0


class Weights(NamedTuple):
    """Logarithms or, during the fit, counts."""

    start: Float[np.ndarray, " states"]
    moves: Float[np.ndarray, "states states"]
    words: Float[np.ndarray, "vocabulary states"]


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


def first_counts(uses: PerWord, count: int, short_second_phrase: bool) -> Weights:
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
    return Weights(start, moves, words)


def _log_shares(counts: np.ndarray, axis: int) -> np.ndarray:
    shares = counts / counts.sum(axis=axis, keepdims=True)
    return np.asarray(np.log(shares, where=shares > 0, out=np.full_like(shares, NEVER)))


def _maximise(counts: Weights, first: Weights, fixed: np.ndarray) -> Weights:
    """The closing state learns no words: it has only its fixed ones."""
    words = _log_shares(counts.words + WORD_SMOOTHING, 0)
    words[:, -1] = 0
    return Weights(
        _log_shares(counts.start + MOVE_SMOOTHING * (first.start > 0), 0),
        _log_shares(counts.moves + MOVE_SMOOTHING * (first.moves > 0), 1),
        words + fixed,
    )


def _posteriors(
    weights: Weights, groups: Sequence[HostIds]
) -> Iterator[tuple[Lattice, Float[np.ndarray, "states states"]]]:
    start, moves, words = (np.exp(array, dtype=float) for array in weights)
    for ids in groups:
        lattice = words[ids.T]
        # No path leaves the closing state, so it is barred while an ordinary word is to come.
        lattice[..., -1] = np.minimum.accumulate(lattice[::-1, :, -1])[::-1]
        yield forward_backward(start, moves, lattice)


def _expected_counts(weights: Weights, groups: Sequence[HostIds]) -> Weights:
    start, moves, words = map(np.zeros_like, weights)
    for ids, (posterior, moved) in zip(groups, _posteriors(weights, groups), strict=True):
        start += posterior[0].sum(axis=0)
        moves += moved
        for state in range(len(start) - 1):
            words[:, state] += np.bincount(ids.T.ravel(), posterior[..., state].ravel(), len(words))
    return Weights(start, moves, words)


@dataclass(frozen=True)
class ChainCutter:
    in_role_order: ClassVar[bool] = False
    vocabulary: Vocabulary
    weights: Weights

    @classmethod
    def fit(cls, sentences: Sequence[str], settings: Settings) -> Self:
        """It draws no random number, so the seed makes no difference."""
        count, train = settings.model.num_variables, settings.train
        vocabulary = Vocabulary.from_sentences(sentences, settings.data.min_count)
        sentences = sentences[:: math.ceil(len(sentences) / MOST_SENTENCES)]
        ids = vocabulary.encode(sentences, settings.data.max_length)
        uses = np.bincount(ids.ravel(), minlength=len(vocabulary)).astype(float)
        fixed = fixed_word_weights(ids, uses, count, train.edge_cues)
        first = first_counts(uses, count, train.short_second_phrase)
        groups = [ids[rows, : length + 1] for length, rows in by_length(sentences)]
        weights = _maximise(first, first, fixed)
        for _ in range(ROUNDS):
            weights = _maximise(_expected_counts(weights, groups), first, fixed)
        return cls(vocabulary, weights)

    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        """A token's phrase is the median of its posterior. The full stop joins the last phrase."""
        rows_of = list(by_length(sentences))
        groups = [
            self.vocabulary.encode([sentences[row] for row in rows], length + 1)
            for length, rows in rows_of
        ]
        last = len(self.weights.start) // len(PLACES) - 1
        cuts: dict[int, Cut] = {}
        for (_, rows), (posterior, _) in zip(
            rows_of, _posteriors(self.weights, groups), strict=True
        ):
            phrases = (posterior[:-1].cumsum(axis=-1) < 0.5).sum(axis=-1) // len(PLACES)
            phrases = np.maximum.accumulate(np.minimum(phrases, last))  # rounding can't lower it
            cuts.update(zip(rows, phrases.T.tolist(), strict=True))
        return [cuts[row] for row in range(len(sentences))]

    def arrays(self) -> dict[str, np.ndarray]:
        return {"vocabulary": np.array(" ".join(self.vocabulary.words)), **self.weights._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        weights = Weights(*(arrays[name] for name in Weights._fields))
        return cls(Vocabulary(arrays["vocabulary"].item().split()), weights)
