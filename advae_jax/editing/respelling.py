"""What becomes of a variable's spelling when its meaning is moved to where no phrase was read."""

import re
from collections.abc import Sequence
from typing import cast

import numpy as np
from jaxtyping import Bool, Float

from advae_jax.cutting.parsed_roles import ParsedCut
from advae_jax.data.pieces import NO_WORD
from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import Chosen, HostLatents, Network

_CONTRACTION = re.compile(r"(?:\b(?:won|can)['’]t|n['’]t|['’](?:s|d|m|re|ve|ll))\b")
# U+FFFD stands for half of a letter's bytes.
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+|-[^\W\d_]*)*|\ufffd")


def moved(
    network: Network, sentences: Sequence[Sentence], z: HostLatents, step: np.ndarray
) -> HostLatents:
    """A variable's spelling is that of its old phrase, and may bring that phrase back.

    So it fades with the step's length, and is gone at 1. But it also holds the rare words, which a
    change of tense or number should leave alone. A backbone reads any phrase well, and so can tell
    what to drop: nothing, the head word's spelling or all, whichever gives the words that come
    nearest to the moved meaning.
    """
    model = network.settings.model
    is_spelling = np.arange(z.shape[2]) > model.meaning_size
    length = np.linalg.norm(step, axis=-1, keepdims=True)
    if not model.backbone:
        return np.asarray(z * (1 - length.clip(0, 1) * is_spelling) + step, np.float32)
    drops = False, _spells_a_head(network, sentences), is_spelling
    tries = np.array([z * ~(drop & (length > 0)) + step for drop in drops], np.float32)
    best = np.argmin([_misses(network, one) for one in tries], axis=0)
    return np.take_along_axis(tries, best[None, ..., None], axis=0)[0]


def _spells_a_head(
    network: Network, sentences: Sequence[Sentence]
) -> Bool[np.ndarray, "rows variables size"]:
    model = network.settings.model
    found = np.zeros((len(sentences), model.num_variables, model.spelling_blocks), bool)
    for blocks, sentence, cut in zip(found, sentences, network.cuts(sentences), strict=True):
        owners = [word for word in network.vocabulary.owners(sentence) if word != NO_WORD]
        offsets = sentence.offsets
        for slot, head_start in cast(ParsedCut, cut).head_starts.items():
            starts = np.array([offsets[word][0] for word in owners if cut[word] == slot])
            blocks[slot, np.flatnonzero(starts == head_start) % model.spelling_blocks] = True
    spelling = found.repeat(model.block_size, axis=2)
    return np.pad(spelling, ((0, 0), (0, 0), (model.meaning_size + 1, 0)))


def _misses(network: Network, z: HostLatents) -> Float[np.ndarray, "rows variables"]:
    """How far each meaning lies from that of the phrase that the decoder writes for it."""
    written, misses = network.generate(z), np.full(z.shape[:2], np.inf)
    rows = [row for row, sentence in enumerate(written) if network.can_read(sentence)]
    meanings = network.meanings(network.batch([written[row] for row in rows]))
    misses[rows] = np.linalg.norm(meanings - z[rows, :, : meanings.shape[2]], axis=-1)
    return misses


def _words(text: str) -> set[str]:
    return set(_WORD.findall(_CONTRACTION.sub(" ", text.lower())))


def in_real_words(
    network: Network,
    edited: HostLatents,
    chosen: Chosen,
    nearest: HostLatents,
    sources: Sequence[str],
) -> list[int]:
    """Half a spelling can give half a word. Where it does, and the meanings can do without it, it
    goes from `edited`. The rows that are no better then become the `nearest` real sentence's, and
    are returned. A word of the `sources` counts as real.
    """
    model = network.settings.model
    if not model.backbone:
        return []

    def is_real(text: str, source: str) -> bool:
        return all(map(network.backbone.knows, _words(text) - _words(source)))

    def unreal() -> list[int]:
        found = map(is_real, network.generate_text(edited), sources)
        return [row for row, real in enumerate(found) if not real]

    for row in unreal():
        edited[row, chosen, model.meaning_size + 1 :] = 0
    for row in (rows := unreal()):
        edited[row, chosen] = nearest[row, chosen]
    return rows
