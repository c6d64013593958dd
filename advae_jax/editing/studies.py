"""What a model makes of sentences that it leaves as they are."""

import logging
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from advae_jax.data.sentence import Sentence, Span
from advae_jax.data.tokenizer import unknown_marker
from advae_jax.data.vocabulary import END, MARKERS, PAD, UNKNOWN
from advae_jax.editing.results import Attention, Attentions
from advae_jax.errors import UserError
from advae_jax.inference.likelihood import log_probabilities
from advae_jax.inference.network import HostLatents, Network

log = logging.getLogger(__name__)


def notes_on(network: Network, sentence: Sentence) -> tuple[str, ...]:
    """A marker for an unknown word is itself no unknown word."""
    markers = MARKERS[UNKNOWN], unknown_marker(network.settings.data)
    unknown = [w for w in sentence.words if w not in network.vocabulary and w not in markers]
    return (f"The model doesn't know: {', '.join(dict.fromkeys(unknown))}.",) * bool(unknown)


def warn_of_unknown_words(network: Network, sentences: Sequence[Sentence], then: str) -> list[int]:
    """Returns the rows that have any."""
    rows = [row for row, sentence in enumerate(sentences) if notes_on(network, sentence)]
    if rows:
        (note,) = notes_on(network, sentences[rows[0]])
        more = f" {len(rows) - 1:,} more have unknown words." * (len(rows) > 1)
        log.warning("Sentence %d: %s%s %s", rows[0] + 1, note, more, then)
    return rows


def means(network: Network, sentences: Sequence[Sentence]) -> HostLatents:
    return network.posterior(network.batch(sentences))[0]


def scores(
    network: Network, sentences: Sequence[Sentence], samples: int, seed: int
) -> Float[np.ndarray, " sentences"]:
    """All unknown words are one common word to the model, which says nothing of any of them."""
    found = log_probabilities(network, network.batch(sentences), samples, seed)
    found[warn_of_unknown_words(network, sentences, "Such a sentence's score is NaN.")] = np.nan
    return found


def shown_words(network: Network, sentence: Sentence) -> list[str]:
    if not network.settings.data.pieces:
        return sentence.words
    return [sentence.text[start:end] for start, end in sentence.offsets]


def attention(network: Network, sentences: Sequence[Sentence], names: Sequence[str]) -> Attentions:
    if not network.model.has_attention:
        raise UserError(
            f"A {network.settings.model.family} has no attention from variables to words. "
            "The families advae, hierarchical and structured have."
        )
    maps = Attentions()
    for sentence, all_ in zip(sentences, network.attention_to_words(sentences), strict=True):
        shown = [*shown_words(network, sentence), MARKERS[END]]
        if not network.settings.model.mask_padding:
            shown += [MARKERS[PAD]] * (network.max_length - len(shown))
        weights, notes = all_[..., : len(shown)], notes_on(network, sentence)
        maps.append(Attention(network.shown(sentence), tuple(shown), weights, tuple(names), notes))
    return maps


def spans(network: Network, sentences: Sequence[Sentence]) -> list[dict[str, list[Span]]]:
    """Each run of words that has one slot, as characters of the text."""
    if not network.cutter:
        raise UserError("This model's variables read the whole sentence. Use `attention`.")
    found = []
    for sentence, cut in zip(sentences, network.cutter.cut(sentences), strict=True):
        runs: list[list[Span]] = [[] for _ in network.slot_names]
        for at, (slot, (start, end)) in enumerate(zip(cut, sentence.offsets, strict=True)):
            goes_on = at and cut[at - 1] == slot
            runs[slot].append((runs[slot].pop()[0] if goes_on else start, end))
        found.append(dict(zip(network.slot_names, runs, strict=True)))
    return found
