"""Latent edits, the papers' experiment: the decoder writes the whole sentence from an edited z."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.editing import candidates, draws
from advae_jax.editing.respelling import in_real_words, moved
from advae_jax.editing.results import Edit, Edits, negation
from advae_jax.editing.role_map import Choice
from advae_jax.inference.network import HostLatents, Network
from advae_jax.priors.interface import Generators, Wanted
from advae_jax.studies.directions import Direction
from advae_jax.studies.reading import notes_on, phrases_read
from advae_jax.studies.similarity import distances

NOTHING_FITS = "No other phrase was found that fits. An absent role stays so, unless you fill it."
NO_REAL_WORDS = "No real words lie there, so this is the nearest sentence that you gave."
NOT_REBUILT = (
    "The model doesn't rebuild a sentence exactly: its reconstruction differs from the input."
)
OTHER_NOT_REBUILT = (
    "The model doesn't rebuild the other sentence, so what it gave may differ from its words."
)
OTHER_LACKS_IT = "The model finds no such phrase in the other sentence, so it gave an empty one."

T = TypeVar("T")


def _repeated(rows: Sequence[T], times: int) -> list[T]:
    return [row for row in rows for _ in range(times)]


def _in_groups(edits: Edits, size: int) -> list[Edits]:
    return [Edits(edits[at : at + size]) for at in range(0, len(edits), size)]


def _warned(edits: Edits, rows: Iterable[int], warning: str) -> Edits:
    for row in rows:
        edits[row] = replace(edits[row], warnings=(warning,))
    return edits


@dataclass(frozen=True)
class LatentEditor:
    """Edits the chosen variables. Each edit has a generator, which its draws come from."""

    network: Network
    choice: Choice
    decoding: Mapping[str, Any]

    def swaps(
        self, firsts: Sequence[Sentence], seconds: Sequence[Sentence], rngs: Generators
    ) -> Edits:
        z, changes = self.network.means(firsts), [f"swap {self.choice.label}"] * len(firsts)
        theirs = self.network.means(seconds)
        edited = np.where(self.choice.mask[:, None], theirs, z)
        return self._edits(firsts, z, edited, changes, rngs, seconds, theirs)

    def resamples(
        self, sentences: Sequence[Sentence], how: candidates.Redraw, rngs: Generators
    ) -> list[Edits]:
        """For each sentence, `how.each` edits."""
        wanted = Wanted(
            self.choice.mask, how.each, how.fill, self.decoding["ban_unknown"], how.distance
        )
        means = self.network.means(sentences)
        edited = how.prior.redraw(sentences, means, wanted, rngs)
        z, changes = np.repeat(means, how.each, axis=0), [f"resample {self.choice.label}"]
        sentences, rngs = _repeated(sentences, how.each), _repeated(rngs, how.each)
        flat = self._edits(sentences, z, edited, changes * len(z), rngs)
        flat = _warned(flat, np.flatnonzero((edited == z).all(axis=(1, 2))), NOTHING_FITS)
        return _in_groups(flat, how.each)

    def interpolations(
        self, firsts: Sequence[Sentence], seconds: Sequence[Sentence], steps: int, rngs: Generators
    ) -> list[Edits]:
        shares = np.tile(np.linspace(0, 1, steps, dtype=np.float32), len(firsts))
        start, end = (np.repeat(self.network.means(x), steps, axis=0) for x in (firsts, seconds))
        firsts, seconds = _repeated(firsts, steps), _repeated(seconds, steps)
        weights = shares[:, None, None] * self.choice.mask[:, None]
        edited, nearest = (1 - weights) * start + weights * end, np.where(weights > 0.5, end, start)
        sources = [f"{a.text} {b.text}" for a, b in zip(firsts, seconds, strict=True)]
        put_back = in_real_words(self.network, edited, self.choice.mask, nearest, sources)
        changes = [f"{share:.0%} of {self.choice.label}" for share in shares]
        edits = self._edits(firsts, start, edited, changes, _repeated(rngs, steps), seconds, end)
        return _in_groups(_warned(edits, put_back, NO_REAL_WORDS), steps)

    def moves(
        self, sentences: Sequence[Sentence], along: Direction, amount: float, rngs: Generators
    ) -> Edits:
        z, sources = self.network.means(sentences), [sentence.text for sentence in sentences]
        edited = moved(self.network, sentences, z, np.float32(amount) * along)
        put_back = in_real_words(self.network, edited, self.choice.mask, z, sources)
        changes = [f"move {self.choice.label} by {amount:g}"] * len(sentences)
        return _warned(self._edits(sentences, z, edited, changes, rngs), put_back, NO_REAL_WORDS)

    def traversals(
        self, starts: Sequence[Sentence], dimension: int, values: Sequence[float], rngs: Generators
    ) -> list[Edits]:
        count, chosen = len(values), self.choice.mask
        z = np.repeat(self.network.means(starts), count, axis=0)
        sentences, values = _repeated(starts, count), [*values] * len(starts)
        edited, put_back = z.copy(), []
        edited[:, chosen, dimension] = np.array(values)[:, None]
        if dimension < self.network.settings.model.meaning_size:
            respelled = moved(self.network, sentences, z, edited - z)
            edited[..., dimension + 1 :] = respelled[..., dimension + 1 :]
            put_back = in_real_words(self.network, edited, chosen, z, [s.text for s in sentences])
        changes = [f"dimension {dimension} of {self.choice.label} = {value:g}" for value in values]
        edits = self._edits(sentences, z, edited, changes, _repeated(rngs, count))
        return _in_groups(_warned(edits, put_back, NO_REAL_WORDS), count)

    def _notes_on_others(
        self, others: Sequence[Sentence], z: HostLatents, texts: list[str]
    ) -> dict[int, str]:
        """By row. That one isn't rebuilt doesn't matter if its words arrived anyway."""
        network, given = self.network, phrases_read(self.network, others, self.choice.mask)
        rows = [row for row, text in enumerate(texts) if given[row].lower() not in text.lower()]
        rebuilt = zip(rows, network.generate_text(z[rows]), strict=True)
        lost = [row for row, text in rebuilt if not network.is_rebuilt(others[row], text)]
        empty = [row for row, words in enumerate(given) if not words]
        return dict.fromkeys(lost, OTHER_NOT_REBUILT) | dict.fromkeys(empty, OTHER_LACKS_IT)

    def _edits(
        self,
        sentences: Sequence[Sentence],
        z: HostLatents,
        edited: HostLatents,
        changes: Sequence[str],
        rngs: Generators,
        others: Sequence[Sentence] = (),
        others_z: HostLatents | None = None,
    ) -> Edits:
        # The same seeds for both, so that with sampling too they differ only through the edit.
        network, seeds = self.network, draws.seeds(rngs)
        plain, texts = (network.generate_text(x, seeds=seeds, **self.decoding) for x in (z, edited))
        of_others = {} if others_z is None else self._notes_on_others(others, others_z, texts)
        edits, how_far = Edits(), distances(network, z, edited, self.choice.mask).tolist()
        for row, (sentence, other) in enumerate(zip_longest(sentences, others)):
            notes = [note for one in (sentence, other) if one for note in notes_on(network, one)]
            if not network.is_rebuilt(sentence, plain[row]):
                notes.append(NOT_REBUILT)
            if row in of_others:
                notes.append(of_others[row])
            edits.append(
                Edit(
                    text=texts[row],
                    sentence=network.shown(sentence),
                    reconstruction=plain[row],
                    change=changes[row],
                    variables=self.choice.variables,
                    other=other and network.shown(other),
                    notes=tuple(dict.fromkeys([*notes, *self.choice.notes])),
                    changed=texts[row] != plain[row],
                    negation=negation(plain[row], texts[row]),
                    z=edited[row],
                    distance=how_far[row],
                )
            )
        return edits
