"""The network makes the verb agree, in a sentence into which a phrase has been pasted.

A word of the verb phrase gives way to its form in the other number if the edit has moved the
decoder's odds far towards that form: as from "is" to "are" after a subject that has become plural.
Only with `inflect` does a regular verb follow too, as from "walks" to "walk". No other word is
ever touched.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from advae_jax.cutting.interface import batch_of
from advae_jax.data.vocabulary import MARKERS, Vocabulary
from advae_jax.editing.pasting import VERB
from advae_jax.editing.spans import Phrased
from advae_jax.inference.network import Network

SHIFT = 3.0  # nats by which the edit must raise the other form's log odds
LEAST_ODDS = -2.0  # below 0, since one form may be much the commoner
ANY_NAME = "he"  # the unknown word says nothing of number, so this stands in for a name


class Draft(NamedTuple):
    sentence: Phrased
    source: Phrased | None  # where its verb phrase stood before; None if that is to be left alone


def _subject_is_name(sentence: Phrased, vocabulary: Vocabulary) -> bool:
    """A name in -s can't be told from a plural that stands first."""
    words = sentence.phrase(0).split()
    unknown = all(word[0].isupper() and word.lower() not in vocabulary for word in words)
    return bool(words) and unknown and not words[-1].endswith("s")


def _shown(sentence: Phrased, vocabulary: Vocabulary) -> dict[int, str]:
    """The tokens that the network is given, by their positions."""
    shown = dict(enumerate(sentence.tokens))
    if _subject_is_name(sentence, vocabulary) and (name := sentence.token_range(0)):
        shown = {at: token for at, token in shown.items() if at not in name[1:]}
        shown[name[0]] = ANY_NAME
    return shown


def _odds(network: Network, sentences: Sequence[Phrased]) -> list[dict[int, float]]:
    """Of each token's other form, by its position. A token that isn't read has none."""
    shown = [_shown(sentence, network.vocabulary) for sentence in sentences]
    cuts = [[s.cut[at] for at in tokens] for s, tokens in zip(sentences, shown, strict=True)]
    texts = [" ".join(tokens.values()) for tokens in shown]
    odds = network.odds_of_other_forms(batch_of(texts, cuts, network.vocabulary, network.settings))
    return [dict(zip(at, row[:-1], strict=False)) for at, row in zip(shown, odds, strict=True)]


def _other_form(network: Network, word: str, inflect: bool = True) -> str:
    if word not in (vocabulary := network.vocabulary):
        return word
    other = vocabulary.words[network.forms[vocabulary.id_of(word)] - len(MARKERS)]
    is_regular = word[:3] == other[:3]  # which two-letter stems, such as "do", are not
    return word if is_regular and not inflect else other


def _suspects(
    network: Network, sentence: Phrased, source: Phrased, inflect: bool
) -> list[tuple[int, int]]:
    """Words of the verb phrase that have another form: (position, position in the source)."""
    if len(sentence.spans) <= VERB:
        return []
    places = zip(sentence.token_range(VERB), source.token_range(VERB), strict=False)
    return [
        (now, before)
        for now, before in places
        if sentence.tokens[now]
        == source.tokens[before]
        != _other_form(network, source.tokens[before], inflect)
    ]


def mends(network: Network, drafts: Sequence[Draft], inflect: bool) -> list[tuple[int, str] | None]:
    """For each draft, the position of the word to be mended, if any is, and its new form."""
    suspects = [
        (row, new, old, _suspects(network, new, old, inflect))
        for row, (new, old) in enumerate(drafts)
        if old
    ]
    suspects = [entry for entry in suspects if entry[-1]]
    odds = (
        _odds(network, [new for _, new, _, _ in suspects]),
        _odds(network, [old for _, _, old, _ in suspects]),
    )
    found: list[tuple[int, str] | None] = [None] * len(drafts)
    for (row, new, _, places), now_odds, old_odds in zip(suspects, *odds, strict=True):
        for now, before in places:
            needed = max(LEAST_ODDS, old_odds.get(before, math.inf) + SHIFT)
            if now_odds.get(now, -math.inf) > needed:
                found[row] = now, _other_form(network, new.tokens[now])
                break
    return found
