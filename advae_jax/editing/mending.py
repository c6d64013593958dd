"""The network proofreads a sentence into which a phrase has been pasted.

It reads the pasted text under the edited z. A word gives way to its likeliest rival only if the
edit has moved the odds far towards that rival, and the rival looks like another form of the word:
as with "is" and "are" after a subject that has become plural. Unknown words are never touched.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from advae_jax.cutting.interface import batch_of
from advae_jax.data.vocabulary import MARKERS, Vocabulary
from advae_jax.editing.spans import Phrased
from advae_jax.inference.network import HostLatents, Network

SHIFT = 3.0  # nats by which the edit must raise the rival's log odds against the word
LIKELY = -2.0  # the rival's least log probability: the word's own variable still speaks for it
NEAR = 2  # neighbours in the embedding that pass for forms; it is how "is" finds "are"
NEAR_IF_ALIKE = 20
IRREGULAR = 4  # letters, at most, of a word whose forms aren't made with -s
ANY_NAME = "he"  # the unknown word says nothing of number, so this stands in for a name


class Draft(NamedTuple):
    sentence: Phrased
    sources: Mapping[int, Phrased]  # for each phrase that may be mended, where it stood before


class _Reading(NamedTuple):
    """What the decoder makes of the tokens of one sentence. Those that it didn't see are absent."""

    odds: dict[int, float]  # log p(the likeliest other word) − log p(the word)
    rivals: dict[int, str]  # that word, where it is likely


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
    z, log_p, rival, rival_log_p = network.proofread(batch)
    known, odds = batch.ids >= len(MARKERS), rival_log_p - log_p
    likely = known & (rival >= len(MARKERS)) & (rival_log_p > LIKELY)
    readings = []
    for row, at in enumerate(map(list, shown)):
        words = {
            at[i]: vocabulary.words[rival[row, i] - len(MARKERS)]
            for i in np.flatnonzero(likely[row])
        }
        readings.append(_Reading({at[i]: odds[row, i] for i in np.flatnonzero(known[row])}, words))
    return readings, z


def _is_form_of(network: Network, word: str, other: str) -> bool:
    """Going by spelling and by the model's own embedding."""
    short, long = sorted((word, other), key=len)
    if not (word.isalpha() and other.isalpha()):
        return False
    if len(short) > 2 and long in (short + "s", short + "es", short.removesuffix("y") + "ies"):
        return True
    alike = word[0] == other[0] and len(short) < len(long)  # "has" and "have", or "a" and "an"
    nearness = max(network.nearness(word, other), network.nearness(other, word))
    return len(long) <= IRREGULAR and nearness <= (NEAR_IF_ALIKE if alike else NEAR)


def _suspects(draft: Draft, reading: _Reading) -> list[tuple[int, Phrased, int]]:
    """Words that have a likely rival: (position, source, position in the source)."""
    return [
        (now, source, before)
        for index, source in draft.sources.items()
        for now, before in zip(
            draft.sentence.token_range(index), source.token_range(index), strict=False
        )
        if now in reading.rivals and draft.sentence.tokens[now] == source.tokens[before]
    ]


def mends(network: Network, drafts: Sequence[Draft]) -> tuple[list[dict[int, str]], HostLatents]:
    """For each draft, the new word at each position that needs one; and the edited z."""
    readings, z = _read(network, [draft.sentence for draft in drafts])
    suspects = list(map(_suspects, drafts, readings))
    sources = {source.text: source for found in suspects for _, source, _ in found}
    earlier = dict(zip(sources, _read(network, list(sources.values()))[0], strict=True))
    return [
        {
            now: reading.rivals[now]
            for now, source, before in found
            if reading.odds[now] > earlier[source.text].odds.get(before, np.inf) + SHIFT
            and _is_form_of(network, source.tokens[before], reading.rivals[now])
        }
        for reading, found in zip(readings, suspects, strict=True)
    ], z
