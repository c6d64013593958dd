"""How a model reads a sentence: its words, spans and attention, and each word's score."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress

import numpy as np
from jaxtyping import Float

from advae_jax.cutting.interface import Cut, runs_of
from advae_jax.data.sentence import Sentence, Span
from advae_jax.data.tokenizer import unknown_marker
from advae_jax.data.vocabulary import END, MARKERS, PAD, UNKNOWN
from advae_jax.errors import UserError
from advae_jax.inference.likelihood import lower_bound
from advae_jax.inference.network import Chosen, Network

log = logging.getLogger(__name__)


def notes_on(network: Network, sentence: Sentence) -> tuple[str, ...]:
    """A marker for an unknown word is itself no unknown word."""
    if network.settings.data.pieces:  # which spell any word
        return ()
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


def word_scores(
    network: Network, sentences: Sequence[Sentence], samples: int, seed: int
) -> Iterator[tuple[tuple[str, ...], Float[np.ndarray, " words"], float, float]]:
    """Each sentence's words, their log probabilities, the KL and the error of the sum.

    All unknown words are one common word to the model, which says nothing of any of them.
    """
    batch, vocabulary = network.batch(sentences), network.vocabulary
    bound = lower_bound(network, batch, samples, seed)
    unknown = warn_of_unknown_words(network, sentences, "Such a sentence's score is NaN.")
    bound.token_nll[unknown] = bound.error[unknown] = np.nan
    is_marker = np.isin(network.targets(batch), list(vocabulary.unwritten))
    for sentence, markers, nll, kl, error in zip(sentences, is_marker, *bound, strict=True):
        words = (*shown_words(network, sentence), MARKERS[END])
        # A marker between phrases counts for the word after it, and a capital for the first word.
        owners = np.maximum([*vocabulary.owners(sentence), len(words) - 1], 0)
        next_piece = np.minimum(np.cumsum(~markers) - ~markers, len(owners) - 1)
        by_word = -np.bincount(owners[next_piece], nll, len(words))
        yield words, by_word, float(kl), float(error)


def shown_words(network: Network, sentence: Sentence) -> list[str]:
    if not network.settings.data.pieces:
        return sentence.words
    return [sentence.text[start:end] for start, end in sentence.offsets]


def phrases_read(
    network: Network,
    sentences: Sequence[Sentence],
    chosen: Chosen,
    cuts: Iterable[Cut] | None = None,
) -> list[str]:
    """What the chosen variables read of each sentence: without a cutter, all of it."""
    if not network.cutter:
        return [sentence.text for sentence in sentences]
    runs = (sorted(chain(*compress(of.values(), chosen))) for of in spans(network, sentences, cuts))
    return [" … ".join(s.text[a:b] for a, b in of) for s, of in zip(sentences, runs, strict=True)]


def attention(
    network: Network, sentences: Sequence[Sentence]
) -> Iterator[tuple[tuple[str, ...], Float[np.ndarray, "layers heads variables tokens"]]]:
    """Each sentence's tokens, and the attention to them."""
    if not network.model.has_attention:
        raise UserError(
            f"A {network.settings.model.family} has no attention from variables to words. "
            "Every other family of ours has."
        )
    for sentence, all_ in zip(sentences, network.attention_to_words(sentences), strict=True):
        shown = [*shown_words(network, sentence), MARKERS[END]]
        if not network.settings.model.mask_padding:
            shown += [MARKERS[PAD]] * (network.max_length - len(shown))
        yield tuple(shown), all_[..., : len(shown)]


def spans(
    network: Network, sentences: Sequence[Sentence], cuts: Iterable[Cut] | None = None
) -> list[dict[str, list[Span]]]:
    """Each run of words that has one slot, as characters of the text."""
    if not network.cutter:
        raise UserError("This model's variables read the whole sentence. Use `attention`.")
    names, cuts = network.slot_names, network.cuts(sentences) if cuts is None else cuts
    return [
        dict(zip(names, runs_of(sentence, cut, len(names)), strict=True))
        for sentence, cut in zip(sentences, cuts, strict=True)
    ]
