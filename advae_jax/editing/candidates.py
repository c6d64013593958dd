"""Choosing among several draws for each sentence."""

from collections.abc import Callable, Sequence

import numpy as np

from advae_jax.editing.faithful import drawn_requests, faithful_tokens
from advae_jax.editing.results import Edit, Edits
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.models import trigrams
from advae_jax.models.prior import SAME

DRAWS = 4  # for each candidate, since some repeat
TRIES = 16  # of the learned prior, for a lone resample
KEPT = 2  # of them; the best alone would be the same for many seeds
SHARPNESS = 1.5  # of those draws: less than the prior's own, since the poor ones are weeded out


def best_learned_draws(
    network: Network,
    z: HostLatents,
    chosen: Chosen,
    rng: np.random.Generator,
    texts: Sequence[str] | None = None,
    tries: int = TRIES,
    fill: bool = False,
    ban_unknown: bool = False,
) -> HostLatents:
    """For each z, one of the few draws whose sentences read best to the prior's trigrams.

    With `texts`, that sentence is the faithful edit. The first draw alone settles whether an
    absent phrase stays so, since the best of many would nearly always fill it, or never.
    """
    assert network.prior
    vocabulary, many = network.vocabulary, np.repeat(z, tries, axis=0)
    noise = rng.standard_normal(many.shape, np.float32)
    drawn = network.learned_redraw(many, noise, chosen, fill, SHARPNESS)
    if texts is None:
        unedited, written = (
            vocabulary.decode(network.generate(x, ban_unknown=ban_unknown)) for x in (z, drawn)
        )
    else:
        repeated = [text for text in texts for _ in range(tries)]
        requests = drawn_requests(network, repeated, drawn, np.flatnonzero(chosen).tolist())
        unedited = [" ".join(request.sentence.tokens) for request in requests[::tries]]
        written = faithful_tokens(network, requests)
    ids = vocabulary.encode(written, network.max_length)
    ease = trigrams.ease(network.prior.trigrams, ids, len(vocabulary))
    stays = ((drawn - many) ** 2).sum(axis=(1, 2)) < SAME

    def pick(first: int, sentence: str) -> int:
        if stays[first]:
            return first
        rows = {written[row]: row for row in range(first, first + tries) if not stays[row]}
        with_a_new_word = [
            row for text, row in rows.items() if {*text.split()} - {*sentence.split()}
        ]
        best = sorted(with_a_new_word or rows.values(), key=lambda row: -ease[row])
        return int(rng.choice(best[:KEPT]))

    return drawn[[pick(index * tries, sentence) for index, sentence in enumerate(unedited)]]


def _distinct(drawn: Sequence[Edit], count: int) -> list[Edit]:
    """The first that differ from each other and, if any does, from the unedited sentence."""
    changed = [edit for edit in drawn if edit.text.strip() and edit.text != edit.reconstruction]
    return list({edit.text: edit for edit in changed}.values())[:count] or [drawn[0]]


def ranked(drawn: Edits, count: int, score: Callable[[list[str]], np.ndarray]) -> Edits:
    """`drawn` has `DRAWS × count` edits of one sentence, then of the next."""
    size = DRAWS * count
    groups = [_distinct(drawn[start : start + size], count) for start in range(0, len(drawn), size)]
    texts = [edit.text for group in groups if len(group) > 1 for edit in group]
    scores = dict(zip(texts, score(texts), strict=True))
    return Edits(e for group in groups for e in sorted(group, key=lambda e: -scores.get(e.text, 0)))
