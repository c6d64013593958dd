"""Several distinct edits of each sentence, likeliest first."""

from collections.abc import Callable, Sequence

import numpy as np

from advae_jax.editing.results import Edit, Edits

DRAWS = 4  # for each candidate, since some repeat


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
