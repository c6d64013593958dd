"""Greedy decoding of a spelled model, a phrase at a time.

Its decoder writes each phrase from one variable, and an edit leaves most variables as they were. So
the phrases are remembered, and only new ones are written.
"""

import hashlib
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.batches import HostIds
from advae_jax.data.vocabulary import END, START
from advae_jax.models.framed_advae import FIRST_PLACEHOLDER, FRAME
from advae_jax.models.spelled_advae import SUBJECT, VERB

Latents = Float[np.ndarray, "rows variables size"]
WriteSlot = Callable[[Latents, Int[np.ndarray, " rows"]], HostIds]  # (z, openers)

OPENERS = (*range(FIRST_PLACEHOLDER, FIRST_PLACEHOLDER + FRAME), START)  # of each slot
MOST_REMEMBERED, _AT_ONCE = 100_000, 1024


class PhraseWriter:
    def __init__(self, write_slot: WriteSlot, meaning_size: int, length: int) -> None:
        self._write_slot, self._length = write_slot, length
        self._agreeing = slice(meaning_size + 1)  # the subject's meaning and number
        self._written: dict[bytes, list[int]] = {}

    def _key(self, z: Float[np.ndarray, "variables size"], slot: int) -> bytes:
        """Of all that the slot's phrase depends on."""
        subject = z[SUBJECT, self._agreeing].tobytes() if slot == VERB else b""
        return hashlib.sha256(bytes([slot]) + z[slot].tobytes() + subject).digest()

    def __call__(self, z: Latents) -> HostIds:
        """As `generation.write`."""
        if len(self._written) > MOST_REMEMBERED:
            self._written = {}
        written, slots = self._written, range(len(OPENERS))
        keys = {(row, slot): self._key(z[row], slot) for slot in slots for row in range(len(z))}
        new = list({key: at for at, key in keys.items() if key not in written}.values())
        for start in range(0, len(new), _AT_ONCE):  # slot by slot, so like lengths go together
            rows, of = np.transpose(part := new[start : start + _AT_ONCE])
            found = self._write_slot(z[rows], np.array(OPENERS, np.int32)[of])
            for at, phrase in zip(part, found.tolist(), strict=True):
                written[keys[at]] = phrase[: [*phrase, END].index(END)]

        ids = np.full((len(z), self._length), END, np.int32)
        for row, padded in enumerate(ids):
            phrases = {OPENERS[slot]: written[keys[row, slot]] for slot in range(FRAME)}
            frame = written[keys[row, FRAME]]
            sentence = [index for token in frame for index in (token, *phrases.pop(token, ()))]
            padded[: len(sentence)] = sentence[: self._length]
        return ids
