"""The output softmax, in one level or in two.

With two, the first level chooses among the frequent words and "a rare word", and the second
chooses which. It is still an exact likelihood, and only a rare word pays for the whole vocabulary.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

Rows = Float[Array, "rows size"]
Table = Float[Array, "words size"]
Words = Int[Array, " rows"]
Wanted = Bool[Array, " rows"]
NLL = Float[Array, " rows"]
T = TypeVar("T")

_ROWS_AT_ONCE = 64


def logits(x: Float[Array, "*rows size"], table: Table) -> Float[Array, "*rows words"]:
    return jnp.einsum("...e,ve->...v", x, table.astype(x.dtype), preferred_element_type=jnp.float32)


def nll_from_logits(scores: Float[Array, "*rows words"], words: Int[Array, "*rows"]) -> Array:
    chosen = jnp.take_along_axis(scores, words[..., None], axis=-1)[..., 0]
    return jax.nn.logsumexp(scores, axis=-1) - chosen


def _nll(x: Rows, table: Table, words: Words, wanted: Wanted) -> NLL:
    return jnp.where(wanted, nll_from_logits(logits(x, table), words), 0)


def _over_wanted(
    wanted: Wanted, add: Callable[[Array, Wanted, T], T], total: T, most: int = _ROWS_AT_ONCE
) -> T:
    """Calls `add(rows, which of them are wanted, total)` on chunks that cover the wanted rows."""
    count, size = wanted.sum(), min(most, -(-len(wanted) // 4))
    (order,) = jnp.nonzero(wanted, size=len(wanted) + size)

    def of_chunk(index: Array, total: T) -> T:
        places = index * size + jnp.arange(size)
        return add(order[places], places < count, total)

    result: T = jax.lax.fori_loop(0, -(-count // size), of_chunk, total)
    return result


@jax.custom_vjp  # JAX can't differentiate a loop whose length depends on the data
def _sparse_nll(x: Rows, table: Table, words: Words, wanted: Wanted) -> NLL:
    """`_nll`, with no work done for the other rows."""

    def add(rows: Array, real: Wanted, nll: NLL) -> NLL:
        return nll.at[rows].add(_nll(x[rows], table, words[rows], real))

    return _over_wanted(wanted, add, jnp.zeros(len(x), jnp.float32))


def _sparse_gradients(arguments: tuple[Rows, Table, Words, Wanted], weights: NLL) -> Any:
    """A logit's gradient is its word's probability, less 1 for the word that came."""
    x, table, words, wanted = arguments
    weighted = (weights * wanted)[:, None]

    def add(rows: Array, real: Wanted, sums: tuple[Rows, Array]) -> tuple[Rows, Array]:
        shares, weight = jax.nn.softmax(logits(x[rows], table)), weighted[rows] * real[:, None]
        of_x, of_table = weight * (shares @ table), (weight * x[rows]).T @ shares
        return sums[0].at[rows].add(of_x), sums[1] + of_table

    dtype = jnp.result_type(weighted, x, table)
    start = (-weighted * table[words]).astype(dtype), jnp.zeros(table.T.shape, dtype)
    of_x, of_table = _over_wanted(wanted, add, start)
    of_table = of_table.T.at[words].add(-weighted * x)
    return of_x.astype(x.dtype), of_table.astype(table.dtype), None, None


_sparse_nll.defvjp(lambda *arguments: (_sparse_nll(*arguments), arguments), _sparse_gradients)


@jax.custom_vjp
def _frozen_nll(x: Rows, table: Table, words: Words, wanted: Wanted) -> NLL:
    """`_sparse_nll` of a table that isn't trained."""
    return _sparse_nll(x, table, words, wanted)


def _with_slopes(x: Rows, table: Table, words: Words, wanted: Wanted) -> tuple[NLL, Rows]:
    """Only x needs a gradient, so it is made at once, and the logits are worked out only once."""

    def add(rows: Array, real: Wanted, sums: tuple[NLL, Rows]) -> tuple[NLL, Rows]:
        scores = logits(x[rows], table)
        most = scores.max(axis=1, keepdims=True)
        odds = jnp.exp(scores - most)
        total, own = odds.sum(axis=1, keepdims=True), table[words[rows]]
        nll = (most + jnp.log(total))[:, 0] - (x[rows] * own).sum(axis=1)
        slopes = (real[:, None] * (odds @ table / total - own)).astype(x.dtype)
        return sums[0].at[rows].add(real * nll), sums[1].at[rows].add(slopes)

    start = jnp.zeros(len(x), jnp.float32), jnp.zeros_like(x)
    return _over_wanted(wanted, add, start, 2 * _ROWS_AT_ONCE)


_frozen_nll.defvjp(
    _with_slopes,
    lambda slopes, weights: ((weights[:, None] * slopes).astype(slopes.dtype), None, None, None),
)


def two_level_logits(x: Float[Array, "*rows size"], first: Table, rare: Table) -> Array:
    """Of every word. The last row of `first` stands for all those of `rare`."""
    scores = logits(x, first)
    among_rare = jax.nn.log_softmax(logits(x, rare))
    return jnp.concatenate([scores[..., :-1], scores[..., -1:] + among_rare], axis=-1)


def best(scores: Float[Array, "rows words"]) -> Words:
    """argmax, by way of the best block of words. Done at once, it is slower than the network."""
    rows, count = scores.shape
    size = min(128, count)
    whole_blocks = scores[:, : count - count % size].reshape(rows, -1, size)
    best_of_each = jnp.column_stack([whole_blocks.max(axis=2), scores[:, -size:].max(axis=1)])
    first = jnp.minimum(best_of_each.argmax(axis=1) * size, count - size)
    block = jax.vmap(jax.lax.dynamic_slice_in_dim, (0, 0, None))(scores, first, size)
    return first + block.argmax(axis=1)


class Lift(NamedTuple):
    """What is added to the logits."""

    of: Callable[[Array, slice], Array]  # (rows, words) → for each of those
    most: Float[Array, " rows"] | float  # no word of the row gets more


NO_LIFT = Lift(lambda rows, words: jnp.zeros((len(rows), 1)), 0.0)


def two_level_best(
    x: Rows, first: Table, whole: Table, banned: Array, wanted: Wanted, lift: Lift = NO_LIFT
) -> Words:
    """The word with the highest logit plus `lift`. `whole` has every word, since XLA would copy a
    slice of the rare ones anew at each step of a decoder.

    A rare one can win only in a row where all of them together would, with the most lift.
    """
    frequent, every_row = len(first) - 1, jnp.arange(len(x))
    scores, is_rare = logits(x, first), jnp.arange(len(whole)) >= frequent
    of_frequent = scores[:, :-1] + lift.of(every_row, slice(frequent))
    of_frequent = jnp.where(banned[:frequent], -jnp.inf, of_frequent)
    needed = of_frequent.max(axis=1) - scores[:, -1]  # of a rare word's log share among the rare

    def with_rare(rows: Array, real: Wanted, words: Words) -> Words:
        among_rare = jnp.where(is_rare, logits(x[rows], whole), -jnp.inf)
        lifted = jnp.where(banned, -jnp.inf, among_rare + lift.of(rows, slice(None)))
        wins = real & (lifted.max(axis=1) - jax.nn.logsumexp(among_rare, axis=1) > needed[rows])
        return words.at[rows].max(jnp.where(wins, best(lifted), 0))

    def where_one_can_win(words: Words) -> Words:
        return _over_wanted(wanted & (needed < lift.most), with_rare, words)

    return jax.lax.platform_dependent(
        best(of_frequent),
        cpu=where_one_can_win,
        default=lambda words: with_rare(every_row, wanted, words),
    )


def two_level_nll(
    x: Rows, first: Table, rare: Table, words: Words, rare_is_frozen: bool = False
) -> NLL:
    frequent = len(first) - 1
    arguments = x, rare, jnp.maximum(words - frequent, 0), words >= frequent
    # An accelerator is quicker to do every row than to wait on a loop.
    sparse = _frozen_nll if rare_is_frozen else _sparse_nll
    among_rare = jax.lax.platform_dependent(*arguments, cpu=sparse, default=_nll)
    return nll_from_logits(logits(x, first), jnp.minimum(words, frequent)) + among_rare
