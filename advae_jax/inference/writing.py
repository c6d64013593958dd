"""Decodes z in the model's own rows: a sentence each or, in our default, a phrase each.

An edit leaves most rows as they were. So what has been written is remembered, and only new rows go
to the device. Those of like length go together, in the shortest shape that they may fit.
"""

import hashlib
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, UInt32

from advae_jax.data.vocabulary import END
from advae_jax.inference.batching import in_batches, rows_at_once
from advae_jax.models import generation
from advae_jax.models.interface import Ids, Params, SentenceVAE
from advae_jax.models.precision import exactly_compiled

MOST_REMEMBERED = 20_000  # rows
_SHORTER = (12, 40)  # lengths that are tried before the longest; each is compiled when it is met
_AT_ONCE = 2048  # sentences


class Decoding(NamedTuple):
    temperature: float = 0.0  # 0 is greedy
    top_p: float = 1.0
    ban_unknown: bool = False
    beam: int = 1


@partial(exactly_compiled, static=(0, 1))
def _write(
    model: SentenceVAE,
    length: int,
    params: Params,
    sampling: tuple[Any, Any] | None,
    ban_unknown: Any,
    rows: Any,
    seeds: Any,
    wanted: Any,
) -> Ids:
    rule: generation.Rule = generation.greedy
    if sampling is not None:
        rule = generation.nucleus(jax.vmap(jax.random.key)(seeds), *sampling)
    return generation.write(model, params, rows, wanted, length, rule, ban_unknown)


@partial(exactly_compiled, static=(0, 1, 2))
def _search(
    model: SentenceVAE, length: int, beams: int, params: Params, ban_unknown: Any, z: Any
) -> Ids:
    return generation.beam_search(model, params, z, length, beams, ban_unknown)


def _up_to_the_end(ids: list[int]) -> list[int]:
    return ids[: [*ids, END].index(END)]


class Writer:
    def __init__(
        self, model: SentenceVAE, params: Params, max_length: int, batch_size: int
    ) -> None:
        self._model, self._params, self._batch_size = model, params, batch_size
        self._longest = max_length + model.breaks - 1
        self._written: dict[bytes, list[int]] = {}

    def __call__(
        self,
        z: Float[np.ndarray, "sentences variables size"],
        seeds: UInt32[np.ndarray, " sentences"],
        how: Decoding,
    ) -> list[tuple[list[int], bool]]:
        """Each sentence's ids, and whether the decoder ended it before it ran out of room."""
        if how.beam > 1:
            return self._by_beams(z, how)
        parts = (slice(at, at + _AT_ONCE) for at in range(0, len(z), _AT_ONCE))
        return [one for part in parts for one in self._sentences(z[part], seeds[part], how)]

    def _by_beams(self, z: np.ndarray, how: Decoding) -> list[tuple[list[int], bool]]:
        """Beams are of whole sentences. One that is made of two sentences' parts may be long."""
        length = self._longest * (2 if self._model.variable_names else 1)
        search = partial(_search, self._model, length, how.beam, self._params, how.ban_unknown)
        found = in_batches(search, z, size=self._batch_size // how.beam or 1)
        return [(_up_to_the_end(ids), END in ids) for ids in found.tolist()]

    def _sentences(
        self, z: np.ndarray, seeds: np.ndarray, how: Decoding
    ) -> list[tuple[list[int], bool]]:
        rows = self._model.rows(z)
        leaves = jax.tree.leaves(rows)
        each = len(leaves[0]) // len(z)
        seeds = (seeds[:, None] + np.arange(each, dtype=np.uint32) * 0x9E3779B9).ravel()
        seeds *= bool(how.temperature)
        start = repr(how).encode()
        keys = [
            hashlib.sha256(b"".join([start, *(x.tobytes() for x in row)])).digest()
            for row in zip(seeds, *leaves, strict=True)
        ]
        if len(self._written) > MOST_REMEMBERED:
            self._written = {}
        written = self._written  # another thread may start afresh meanwhile

        def write(wanted: Iterable[int]) -> None:
            new = {keys[at]: at for at in wanted if keys[at] not in written}
            found = self._rows(rows, seeds, np.array([*new.values()], int), how)
            written.update((keys[at], ids) for at, ids in found.items())

        starts = range(0, len(keys), each)
        write(at + each - 1 for at in starts)
        used = [self._model.rows_used(written[keys[at + each - 1]]) for at in starts]
        write(at + row for at, own in zip(starts, used, strict=True) for row in own)
        sentences = (
            {row: written[keys[at + row]] for row in own}
            for at, own in zip(starts, used, strict=True)
        )
        return [
            (self._model.joined(own), max(map(len, own.values())) < self._longest)
            for own in sentences
        ]

    def _rows(
        self, rows: Any, seeds: np.ndarray, left: np.ndarray, how: Decoding
    ) -> dict[int, list[int]]:
        """A row that outgrows its shape is written again in the next."""
        expected = np.minimum(self._model.expected_lengths(rows), self._longest)
        left, found = left[np.argsort(expected[left], kind="stable")], {}
        sampling = (float(how.temperature), float(how.top_p)) if how.temperature else None
        for length in [n for n in _SHORTER if 2 * n < self._longest] + [self._longest]:
            if not len(now := left[expected[left] <= length]):
                continue
            write = partial(_write, self._model, length, self._params, sampling, how.ban_unknown)
            chosen = jax.tree.map(lambda x, now=now: x[now], (rows, seeds))
            size = rows_at_once(self._batch_size, length, _SHORTER[0])
            ids = in_batches(write, *chosen, np.ones(len(now), bool), size=size, among=len(seeds))
            for at, row in zip(now.tolist(), ids.tolist(), strict=True):
                if END in row or length == self._longest:
                    found[at] = _up_to_the_end(row)
            left = left[[at not in found for at in left.tolist()]]
        return found
