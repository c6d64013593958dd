"""Each word's form in the other number, if it has one: from spelling, and from the embedding."""

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.vocabulary import MARKERS, Vocabulary

COMMON = 600  # words; only these may be irregular
SHORT = 4  # letters, at most, of an irregular one
NEAR_IF_ALIKE = 20  # places among a word's neighbours, for one with the same first letter
NEAR = 2  # for a word of two letters, whose spelling says nothing


def _without_s(word: str) -> list[str]:
    endings = ("ies", "y"), ("s", ""), ("es", "")
    stems = (word.removesuffix(a) + b for a, b in endings if word.endswith(a))
    return [stem for stem in stems if len(stem) > 1 and len(word) > 3 and not word.endswith("ss")]


def _irregular(word: str, neighbours: list[str]) -> list[str]:
    """As "are" is of "is", or "have" of "has": near it, short, and with no s."""
    return [
        other
        for place, other in enumerate(neighbours, 1)
        if (other[0] == word[0] if len(word) > 2 else place <= NEAR)
        if other.isalpha() and len(word) < len(other) <= SHORT and not other.endswith("s")
    ]


def other_forms(
    vocabulary: Vocabulary, embedding: Float[np.ndarray, "vocabulary size"]
) -> Int[np.ndarray, " vocabulary"]:
    """For each id, that of its other form, or its own. Forms come in pairs, one ending in s."""
    first, words = len(MARKERS), vocabulary.words
    vectors = (embedding - embedding.mean(axis=0))[first:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    forms = np.arange(len(vocabulary), dtype=np.int32)
    for own, word in enumerate(words, first):
        if not (word.isalpha() and word.endswith("s")):
            continue
        found = [stem for stem in _without_s(word) if stem in vocabulary]
        if not found and own < COMMON and len(word) < SHORT:
            order = np.argsort(-np.einsum("vs,s->v", vectors, vectors[own - first]))
            found = _irregular(word, [words[index] for index in order[1 : NEAR_IF_ALIKE + 1]])
        if free := [other for other in map(vocabulary.id_of, found) if forms[other] == other]:
            forms[own], forms[free[0]] = free[0], own
    return forms
