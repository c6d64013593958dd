"""Cuts a sentence into consecutive phrases, one for each variable, some of them empty.

The cutter is a left-to-right hidden Markov model. A phrase has three states: its first word, its
inner words and its last word, which may be its only one. A closing state takes the full stop, the
end marker and padding. `training/phrase_fit.py` learns the weights from plain text.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from advae_jax.data.vocabulary import END, PAD
from advae_jax.models.interface import Ids

FIRST, INNER, LAST = PLACES = range(3)  # a state is 3 × phrase + place; the closing one is last


class CutterWeights(NamedTuple):
    """Logarithms. A path's weight is the product of its start, its moves and its words."""

    start: Float[Array, " states"]
    moves: Float[Array, "states states"]
    words: Float[Array, "vocabulary states"]


def log_total_weight(
    start: Float[Array, " states"],
    moves: Float[Array, "states states"],
    words: Float[Array, "batch length states"],
) -> Float[Array, ""]:
    """The forward algorithm. Its gradient is how often each weight is expected to be used."""

    def read(ahead: Array, word: Array) -> tuple[Array, Array]:
        here = ahead + word
        onward = jnp.matmul(jax.nn.softmax(here), jnp.exp(moves), precision="highest")
        return jnp.log(onward + 1e-20), jax.nn.logsumexp(here, axis=1)  # no state underflows

    ahead = jnp.broadcast_to(start, words[:, 0].shape)
    return jax.lax.scan(read, ahead, words.swapaxes(0, 1))[1].sum()


def word_weights(weights: CutterWeights, ids: Ids) -> Float[Array, "batch length states"]:
    """No path leaves the closing state, so it is barred while an ordinary word is still to come.

    Otherwise "wow ! ! ! ! ! ! a dog" would leave every path that can go on too small for floats.
    """
    words = jnp.asarray(weights.words)[ids]
    closing = jax.lax.cummin(jax.lax.stop_gradient(words[..., -1]), axis=1, reverse=True)
    return words.at[..., -1].set(closing)


@jax.jit  # the encoder and the targets both ask, and so share one trace
def cut(weights: CutterWeights, ids: Ids) -> Ids:
    """Each token's phrase: the median of its posterior, which never falls along a sentence.

    The full stop joins the last phrase. The end marker and padding get the number after it.
    """
    posterior = jax.grad(log_total_weight, 2)(
        weights.start, weights.moves, word_weights(weights, ids)
    )
    phrase = (posterior.cumsum(axis=-1) < 0.5).sum(axis=-1) // len(PLACES)
    phrase = jax.lax.cummax(phrase, axis=1)  # nor may rounding make it fall
    count = len(weights.start) // len(PLACES)
    return jnp.where((ids == END) | (ids == PAD), count, jnp.minimum(phrase, count - 1))


def same_phrase(phrase: Ids) -> Bool[Array, "batch length length"]:
    return phrase[:, :, None] == phrase[:, None, :]


def places_in_phrase(phrase: Ids) -> Int[Array, "batch length"]:
    """Positions that start again at 0 in each phrase."""
    return jnp.tril(same_phrase(phrase), -1).sum(axis=-1)


def readable(
    phrase: Ids, visible: Bool[Array, "batch length"], count: int
) -> Bool[Array, "batch variables length"]:
    """A variable's own phrase or, if that is empty, the end marker."""
    own = (phrase[:, None, :] == jnp.arange(count)[:, None]) & visible[:, None, :]
    end_marker = (phrase == count) & visible
    return jnp.where(own.any(axis=-1, keepdims=True), own, end_marker[:, None, :])


class PhraseCutter(nn.Module):
    """Holds the weights, so that checkpoints do. No gradient reaches them."""

    count: int
    vocabulary_size: int

    @nn.compact
    def __call__(self, ids: Ids) -> Ids:
        states = self.count * len(PLACES) + 1
        shapes = {
            "start": (states,),
            "moves": (states,) * 2,
            "words": (self.vocabulary_size, states),
        }
        weights = {name: self.param(name, nn.initializers.zeros, shapes[name]) for name in shapes}
        return cut(jax.lax.stop_gradient(CutterWeights(**weights)), ids)
