"""Choosing among several draws for each sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from advae_jax.data.sentence import Sentence
from advae_jax.editing import draws
from advae_jax.editing.results import Edit, Edits
from advae_jax.inference.likelihood import SAMPLES, lower_bound
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.models import trigrams
from advae_jax.models.prior import SAME

DRAWS = 4  # for each candidate, since some repeat
TRIES = 16  # of the learned prior, for a lone resample
KEPT = 2  # of them; the best alone would be the same for many seeds
SHARPNESS = 1.5  # of those draws: less than the prior's own, since the poor ones are weeded out


class Redraw(NamedTuple):
    learned: bool  # the prior
    fill: bool  # an absent phrase
    most: int | None  # candidates

    @property
    def each(self) -> int:
        """How many draws a sentence gets."""
        return DRAWS * self.most if self.most else 1


def ease(network: Network, sentences: Sequence[Sentence]) -> Float[np.ndarray, " sentences"]:
    """How well sentences of any length read to the learned prior's trigrams."""
    assert network.prior
    ids = network.vocabulary.encode(sentences)
    return trigrams.ease(network.prior.trigrams, ids, len(network.vocabulary))


def best_draws(
    network: Network,
    z: HostLatents,
    chosen: Chosen,
    rngs: draws.Generators,
    ban_unknown: bool = False,
    tries: int = TRIES,
    fill: bool = False,
) -> HostLatents:
    """For each z, one of the few draws of the learned prior whose sentences read best.

    The first draw alone settles whether an absent phrase stays so, since the best of many would
    nearly always fill it, or never.
    """
    many = np.repeat(z, tries, axis=0)
    noise = draws.noise([rng for rng in rngs for _ in range(tries)], z.shape[1:])
    drawn = network.learned_redraw(many, noise, chosen, fill, SHARPNESS)
    unedited, written = (network.generate(x, ban_unknown=ban_unknown) for x in (z, drawn))
    eases, stays = ease(network, written), ((drawn - many) ** 2).sum(axis=(1, 2)) < SAME

    def pick(index: int) -> int:
        if stays[first := index * tries]:
            return first
        rows = {written[row]: row for row in range(first, first + tries) if not stays[row]}
        old = set(unedited[index].split())
        with_a_new_word = [row for text, row in rows.items() if {*text.split()} - old]
        best = sorted(with_a_new_word or rows.values(), key=lambda row: -eases[row])
        return int(rngs[index].choice(best[:KEPT]))

    return drawn[list(map(pick, range(len(z))))]


def ranked(network: Network, groups: Sequence[Sequence[Edit]], count: int) -> list[Edits]:
    """Of each sentence's edits, the first `count` that differ and change it, likeliest first.

    Those of one sentence share its unknown words, so they can be compared all the same.
    """
    kept = [
        list({e.text: e for e in group if e.changed and e.text.strip()}.values())[:count]
        or [group[0]]
        for group in groups
    ]
    texts = (edit.text for group in kept if len(group) > 1 for edit in group)
    known: list[Sentence] = list(filter(network.can_read, network.sentences(texts)))
    found = lower_bound(network, network.batch(known), SAMPLES, seed=0).total
    scores = dict(zip((sentence.text for sentence in known), found, strict=True))
    return [Edits(sorted(group, key=lambda e: -scores.get(e.text, -np.inf))) for group in kept]
