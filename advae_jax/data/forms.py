"""Which two pieces are one verb in its two numbers, as the training text suggests.

The form that ends in "s" is paired with the same piece without it. Nouns get such pairs too, which
do no harm: a model uses a pair only where a verb group begins. They also find the irregular forms:
"are" comes before what "is" comes before, and after the plurals of what "is" comes after.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from jaxtyping import Float, Int

COMMON = 500  # pieces, among which the irregular forms are sought
SHORT = 3  # letters; a stem of fewer says nothing


def _likeness(own: Int[np.ndarray, " uses"], beside: Int[np.ndarray, " uses"]) -> np.ndarray:
    """Bhattacharyya's coefficient of what stands beside each two of the common pieces."""
    counts: Float[np.ndarray, "common pieces"] = np.zeros((COMMON, beside.max() + 1))
    np.add.at(counts, (own[own < COMMON], beside[own < COMMON]), 1)
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
    return roots @ roots.T


def _irregular(words: dict[str, int], text: Int[np.ndarray, " uses"]) -> Iterator[tuple[int, int]]:
    """The likeliest first."""
    regular = dict(_regular(words))
    stems = np.array([regular.get(index, index) for index in range(text.max() + 1)])[text]
    gain = _likeness(text[1:], stems[:-1]) - _likeness(text[1:], text[:-1])
    onward = _likeness(text[:-1], text[1:])
    fit = gain * onward**6  # any plural verb has a gain, so what follows must decide among them
    plurals, singulars = (
        np.bincount(text[1:], np.isin(text[:-1], list(nouns)), COMMON)
        for nouns in (regular, regular.values())
    )
    odds = (plurals + 1) / (singulars + 1)  # that a noun before the piece is a plural
    common = {word: index for word, index in words.items() if index < COMMON}
    short = [index for word, index in common.items() if word[-1] == "s" and len(word) <= SHORT]
    least = fit.max() / 200
    pairs = [
        (s, other)
        for s, other in product(short, common.values())
        if odds[other] > max(1 / 2, 6 * odds[s]) and fit[s, other] > least
    ]
    yield from sorted(pairs, key=lambda pair: -fit[pair])


def _regular(words: dict[str, int]) -> Iterator[tuple[int, int]]:
    for word, index in words.items():
        for ending, plain_ending in (("ies", "y"), ("s", ""), ("es", "")):
            plain = word.removesuffix(ending) + plain_ending
            if word.endswith(ending) and len(word) > SHORT and plain in words:
                yield index, words[plain]


def paired_forms(pieces: Sequence[str], text: Int[np.ndarray, " uses"]) -> dict[int, int]:
    """From the id of each form with "s" to its other. `pieces` are as written, commonest first."""
    words = {p[1:]: index for index, p in enumerate(pieces) if p[:1] == " " and p[1:].isalpha()}
    words = {word: index for word, index in words.items() if word.islower()}
    forms: dict[int, int] = {}
    for marked, plain in (*_irregular(words, text), *_regular(words)):
        if {marked, plain}.isdisjoint([*forms, *forms.values()]):
            forms[marked] = plain
    return forms
