"""A model of which word follows which two, counted from the training text (Kneser and Ney).

The learned prior sees phrases only as codes, in which "spend" and "spent" are nearly one. This sees
the words on both sides of a joint, and so can choose among its draws.

    p(word | context) = share(context, word) + rest(context) × p(word | a shorter context)

Every count loses 1 to the shorter context, so what was seen once isn't stored. Word sequences are
stored as hashes.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from advae_jax.data.batches import HostIds
from advae_jax.data.vocabulary import PAD, START, UNKNOWN

Grams = Int[np.ndarray, "grams words"]
Keys = UInt32[np.ndarray, " grams"]

_SHARE, _REST = 1, 2  # the two kinds of entry
_UNKNOWN_COST = 3.0  # nats: <unk> is common, but no word that it stands for is


class Trigrams(NamedTuple):
    keys: Keys  # in order
    logs: Float[np.ndarray, " grams"]  # of a share or a rest


def _keys(kind: int, grams: Grams) -> Keys:
    mixed = np.full(len(grams), kind, np.uint64)
    for column in grams.T.astype(np.uint64):
        mixed = (mixed ^ (mixed >> np.uint64(29)) ^ column << np.uint64(8)) * 0x9E3779B97F4A7C15
    return (mixed >> np.uint64(32)).astype(np.uint32) + np.uint32(kind)


def _trigrams(ids: HostIds) -> Grams:
    """One that ends in each word and end marker."""
    padded = np.pad(ids, ((0, 0), (2, 0)), constant_values=START)
    return np.lib.stride_tricks.sliding_window_view(padded, 3, axis=1)[ids != PAD]


def _distinct(grams: Grams) -> tuple[Grams, np.ndarray, np.ndarray]:
    """They, which of them each row is, and how many rows each has."""
    _, first, which, counts = np.unique(_keys(0, grams), True, True, True)
    return grams[first], which, counts


def _in_enough_rows(grams: Grams, ids: HostIds, fewest: int) -> Bool[np.ndarray, " grams"]:
    found = _keys(0, _trigrams(ids)[:, -grams.shape[1] :]).astype(np.int64)
    once_a_row = np.unique(found << 31 | np.nonzero(ids != PAD)[0]) >> 31
    keys, rows = np.unique(once_a_row, return_counts=True)
    return np.isin(_keys(0, grams), keys[rows >= fewest])


def count(ids: HostIds, fewest: int = 1) -> Trigrams:
    """Nothing is stored of a gram that is in under `fewest` rows."""
    keys, values, grams = [], [], _trigrams(ids)
    while grams.shape[1]:
        grams, _, uses = _distinct(grams)
        contexts, context_of, _ = _distinct(grams[:, :-1])
        kept = (uses - 1) * (_in_enough_rows(grams, ids, fewest) if fewest > 1 else 1)
        totals, shared_out = np.bincount(context_of, uses), np.bincount(context_of, kept)
        keys += [_keys(_SHARE, grams)[kept > 0], _keys(_REST, contexts)[shared_out > 0]]
        values += [(kept / totals[context_of])[kept > 0], (1 - shared_out / totals)[shared_out > 0]]
        grams = grams[:, 1:]  # so a shorter gram counts once for each word that it follows
    ordered, first = np.unique(np.concatenate(keys), return_index=True)
    return Trigrams(ordered, np.log(np.concatenate(values)[first]).astype(np.float16))


def _stored(trigrams: Trigrams, wanted: Keys, otherwise: float) -> Float[np.ndarray, " grams"]:
    keys, logs = map(np.asarray, trigrams)
    if not len(keys):
        return np.full(len(wanted), otherwise)
    at = np.searchsorted(keys, wanted) % len(keys)
    return np.where(keys[at] == wanted, np.exp(logs[at], dtype=float), otherwise)


def probabilities(trigrams: Trigrams, grams: Grams, words: int) -> Float[np.ndarray, " grams"]:
    """Of each gram's last word, in a vocabulary of so many `words`."""
    found = np.full(len(grams), 1 / words)
    for size in (1, 2, 3):
        share = _stored(trigrams, _keys(_SHARE, grams[:, -size:]), 0)
        found = share + _stored(trigrams, _keys(_REST, grams[:, -size:-1]), 1) * found
    return found


def ease(trigrams: Trigrams, ids: HostIds, words: int) -> Float[np.ndarray, " rows"]:
    """Each sentence's log probability for each token, so that the shortest doesn't win."""
    grams, (rows, _) = _trigrams(ids), np.nonzero(ids != PAD)
    logs = np.log(probabilities(trigrams, grams, words)) - _UNKNOWN_COST * (grams[:, 2] == UNKNOWN)
    return np.asarray(np.bincount(rows, logs) / np.bincount(rows))
