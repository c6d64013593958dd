"""Fit: does a redrawn phrase suit its own sentence better than it suits another?

Two sentences exchange their phrases. The *gain* is the judge's log probability of both as they
were, less that of both after the exchange. Each phrase and each sentence is on both sides, so how
common or long they are cancels. Fit is the gain of the redrawn phrases over that of the writer's:
1 is as good as the writer, and 0 is blind to the sentence.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from advae_jax.evaluation.judge import Judge, judged
from advae_jax.evaluation.scores import REPLICATES
from advae_jax.metrics import Interval, PhraseFit

COMMONEST = 8
ECHO_LETTERS = 5


class Place(NamedTuple):
    """A sentence, and the characters of one role in it."""

    text: str
    span: tuple[int, int]
    kind: str = ""  # sentences exchange phrases with those of their kind, where there are any

    @property
    def before(self) -> str:
        return self.text[: self.span[0]]

    @property
    def phrase(self) -> str:
        return self.text[slice(*self.span)]

    @property
    def after(self) -> str:
        return self.text[self.span[1] :]

    def filled(self, phrase: str) -> str:
        # A word may take the place of a contraction, as in "It's" and "It seems".
        space = " " * (
            self.before[-1:].isalnum() and phrase[:1].isalnum() and phrase != self.phrase
        )
        text = self.before + space + phrase + self.after
        return text[:1].upper() + text[1:]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def is_new(place: Place, draw: str) -> bool:
    """The old last word, or a long word from elsewhere in the sentence, would gain by copying."""
    words, rest = _words(draw), _words(f"{place.before} {place.after}")
    echoes = any(len(word) >= ECHO_LETTERS and word in rest for word in words)
    return bool(words) and words[-1:] != _words(place.phrase)[-1:] and not echoes


def commonest_share(phrases: Sequence[str]) -> float | None:
    counts = Counter(phrase.lower() for phrase in phrases).most_common(COMMONEST)
    return sum(count for _, count in counts) / len(phrases) if phrases else None


def _pairs(rows: Sequence[int]) -> list[Sequence[int]]:
    """Neighbours, two by two. With an odd number, the last three go together."""
    starts = range(0, max(len(rows) - 1, 1), 2)
    return [rows[at : None if at == starts[-1] else at + 2] for at in starts if rows]


def _ratio(
    drawn: Float[np.ndarray, " pairs"], written: Float[np.ndarray, " pairs"], seed: int
) -> tuple[float | None, Interval]:
    """It is undefined unless the writer's phrases gain something."""
    if written.sum() <= 0:
        return None, None
    picks = np.random.default_rng(seed).integers(len(drawn), size=(REPLICATES, len(drawn)))
    above, below = drawn[picks].sum(axis=1), written[picks].sum(axis=1)
    ends = np.percentile(above[below > 0] / below[below > 0], [2.5, 97.5])
    return float(drawn.sum() / written.sum()), ends.tolist() if len(drawn) > 1 else None


def fit(
    places: Sequence[Place],
    draws: Sequence[str | None],
    judge: Judge,
    seed: int = 0,
    counts: Callable[[Place, str], bool] = is_new,
    progress: bool = False,
) -> PhraseFit:
    """`draws` has a phrase for each place, or None. One that `counts` rejects gains nothing."""
    counted = {
        row: draw
        for row, (place, draw) in enumerate(zip(places, draws, strict=True))
        if draw and counts(place, draw)
    }
    order = np.random.default_rng(seed).permutation(len(places)).tolist()
    # A phrase that opens its sentence has a capital, so it goes to another that it opens.
    order.sort(key=lambda row: (bool(_words(places[row].before)), places[row].kind))
    # A sentence's own probability cancels only if its partner's draw counts too.
    pairs = _pairs([row for row in order if row in counted])
    pairs += _pairs([row for row in order if row not in counted])

    def exchanges(phrases: dict[int, str]) -> list[list[tuple[str, str]]]:
        """For each pair: each of its phrases in its own sentence, and in the other."""
        return [
            [
                (places[own].filled(phrases[own]), places[other].filled(phrases[own]))
                for own, other in zip(pair, np.roll(pair, 1), strict=True)
                if own in phrases
            ]
            for pair in pairs
        ]

    sides = exchanges(counted), exchanges({row: one.phrase for row, one in enumerate(places)})
    texts = (text for side in sides for pair in side for both in pair for text in both)
    total = {text: found.sum() for text, found in judged(texts, judge, "Fit", progress).items()}
    drawn, written = (
        np.array([sum(total[own] - total[other] for own, other in pair) for pair in side], float)
        for side in sides
    )
    value, interval = _ratio(drawn, written, seed)
    made, count = [draw for draw in draws if draw], len(places)
    return {
        "fit": value,
        "fit_interval": interval,
        "sentences": count,
        "no_draw": (count - len(made)) / count if count else None,
        "copied": (len(made) - len(counted)) / count if count else None,
        "commonest": commonest_share(made),
        "commonest_written": commonest_share([place.phrase for place in places]),
    }
