"""Choosing among several draws for each sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from advae_jax.data.sentence import Sentence, plain_form
from advae_jax.editing.results import Edit, Edits
from advae_jax.inference.likelihood import SAMPLES, lower_bound
from advae_jax.inference.network import Network
from advae_jax.priors.interface import Prior

DRAWS = 4  # for each candidate, since some repeat


class Redraw(NamedTuple):
    prior: Prior
    fill: bool  # an absent phrase
    most: int | None  # candidates
    distance: float | None

    @property
    def each(self) -> int:
        """How many draws a sentence gets."""
        return DRAWS * self.most if self.most else 1


def letters(text: str) -> str:
    """Candidates must differ in more than a capital or a mark."""
    # The modifier letter ʼ is an apostrophe that Unicode counts as a letter.
    return "".join(filter(str.isalnum, plain_form(text).casefold().replace("ʼ", "")))


def is_new(edit: Edit) -> bool:
    return letters(edit.text) not in ("", letters(edit.reconstruction))


def distinct(groups: Sequence[Sequence[Edit]], count: int) -> list[Edits]:
    """Of each sentence's edits, the first `count` that differ and change it; or else the first."""
    kept = ({letters(e.text): e for e in group if is_new(e)} for group in groups)
    return [
        Edits(list(found.values())[:count] or group[:1])
        for found, group in zip(kept, groups, strict=True)
    ]


def likeliest_first(network: Network, groups: Sequence[Sequence[Edit]]) -> list[Edits]:
    """The edits of one sentence share its unknown words, so they can be compared all the same."""
    texts = (edit.text for group in groups if len(group) > 1 for edit in group)
    known: list[Sentence] = list(filter(network.can_read, network.sentences(texts)))
    found = lower_bound(network, network.batch(known), SAMPLES, seed=0).total
    scores = dict(zip((sentence.text for sentence in known), found, strict=True))
    return [Edits(sorted(group, key=lambda e: -scores.get(e.text, -np.inf))) for group in groups]
