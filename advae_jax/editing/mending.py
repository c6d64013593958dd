"""The network proofreads a sentence into which a phrase has been pasted.

It reads the pasted text under the edited z. A word is replaced only if the decoder was sure of it
in the sentence that it came from, has now gone off it, and is sure of another: as with "is" after
a subject that has become plural. Words that the model doesn't know are never touched.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from advae_jax.cutting.interface import batch_of
from advae_jax.data.vocabulary import MARKERS, Vocabulary
from advae_jax.editing.spans import Phrased
from advae_jax.inference.network import HostLatents, Network

SURE = -0.7  # a log probability: about one half
FALL = 1.5  # nats
ANY_NAME = "he"  # the unknown word says nothing of number, so this stands in for a name


class Draft(NamedTuple):
    sentence: Phrased
    sources: Mapping[int, Phrased]  # for each phrase that may be mended, where it stood before


class _Reading(NamedTuple):
    """What the decoder makes of the tokens of one sentence. Those that it didn't see are absent."""

    log_p: dict[int, float]
    preferred: dict[int, str]  # where it is sure of another word


def _is_name(sentence: Phrased, index: int, vocabulary: Vocabulary) -> bool:
    """A name in -s can't be told from a plural that stands first."""
    words = sentence.phrase(index).split()
    unknown = all(word[0].isupper() and word.lower() not in vocabulary for word in words)
    return bool(words) and unknown and not words[-1].endswith("s")


def _shown(sentence: Phrased, vocabulary: Vocabulary) -> dict[int, str]:
    """The tokens that the network is given, by their positions."""
    shown = dict(enumerate(sentence.tokens))
    if _is_name(sentence, 0, vocabulary) and (name := sentence.token_range(0)):
        shown = {at: token for at, token in shown.items() if at not in name[1:]}
        shown[name[0]] = ANY_NAME
    return shown


def _read(network: Network, sentences: Sequence[Phrased]) -> tuple[list[_Reading], HostLatents]:
    vocabulary = network.vocabulary
    shown = [_shown(sentence, vocabulary) for sentence in sentences]
    cuts = [[s.cut[at] for at in tokens] for s, tokens in zip(sentences, shown, strict=True)]
    texts = [" ".join(tokens.values()) for tokens in shown]
    batch = batch_of(texts, cuts, vocabulary, network.settings)
    z, log_p, best, best_log_p = network.proofread(batch)
    known = batch.ids >= len(MARKERS)
    other = known & (best >= len(MARKERS)) & (best != batch.ids) & (best_log_p > SURE)
    readings = []
    for row, tokens in enumerate(shown):
        at = list(tokens)
        log_ps = {at[i]: float(log_p[row, i]) for i in np.flatnonzero(known[row])}
        words = {
            at[i]: vocabulary.words[best[row, i] - len(MARKERS)] for i in np.flatnonzero(other[row])
        }
        readings.append(_Reading(log_ps, words))
    return readings, z


def _suspects(draft: Draft, reading: _Reading) -> list[tuple[int, Phrased, int]]:
    """Words for which the decoder prefers another: (position, source, position in the source)."""
    return [
        (now, source, before)
        for index, source in draft.sources.items()
        for now, before in zip(
            draft.sentence.token_range(index), source.token_range(index), strict=False
        )
        if now in reading.preferred and draft.sentence.tokens[now] == source.tokens[before]
    ]


def mends(network: Network, drafts: Sequence[Draft]) -> tuple[list[dict[int, str]], HostLatents]:
    """For each draft, the new word at each position that needs one; and the edited z."""
    readings, z = _read(network, [draft.sentence for draft in drafts])
    suspects = list(map(_suspects, drafts, readings))
    sources = {source.text: source for found in suspects for _, source, _ in found}
    earlier = dict(zip(sources, _read(network, list(sources.values()))[0], strict=True))
    return [
        {
            now: reading.preferred[now]
            for now, source, before in found
            if (was := earlier[source.text].log_p.get(before, -np.inf)) > SURE
            and reading.log_p[now] < was - FALL
        }
        for reading, found in zip(readings, suspects, strict=True)
    ], z
