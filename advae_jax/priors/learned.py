"""Draws from the learned prior (`models/prior.py`): the training text's own phrases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool
from scipy.special import ndtr

from advae_jax.data.sentence import Sentence
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.models.prior import SAME, Weights
from advae_jax.priors.interface import Generators, Wanted

# A sample has no sentence to suit, and reads better with common phrases.
SAMPLING = Weights(commonness=1.3, sharpness=2.2, for_sample=True)
# These were chosen by fit and by the share of the commonest draws, on validation sentences.
REDRAWING = Weights(commonness=0.5, sharpness=5.0, for_sample=False)
TRIES = 8  # for one draw; the last stands, whatever it is
STEM = 3  # letters that "riding" and "rides" share


def _keeps(result: str, sentence: str, word: str) -> bool:
    """Whether the result has the word, or one that begins like it, as often as the sentence."""
    start = rf"\b{word[:STEM]}" + (r"\b" if len(word) < STEM else "")
    before, after = (len(re.findall(start, text.lower())) for text in (sentence, result))
    return bool(word) and 0 < before <= after


@dataclass(frozen=True)
class Learned:
    network: Network
    note = ""

    def sample(self, noise: HostLatents) -> HostLatents:
        return self.vary_sample(noise, noise, np.ones(noise.shape[1], bool), differ=False)

    def vary_sample(
        self, z: HostLatents, noise: HostLatents, chosen: Chosen, differ: bool = True
    ) -> HostLatents:
        """As the protocol redraws a sample's variable."""
        uniform, none = ndtr(noise[..., 0]), np.full((len(z), TRIES, z.shape[1]), -1)
        phrases = self.network.learned_phrases(z, uniform, none, chosen, SAMPLING, differ)
        return self._with(z, phrases, chosen)

    def redraw(
        self, sentences: Sequence[Sentence], z: HostLatents, wanted: Wanted, rngs: Generators
    ) -> HostLatents:
        """An absent phrase stays so unless it is to be filled, as with the context prior.

        What suits a sentence best is often its own phrase in another form, "rides" for "is riding".
        So a draw that keeps the old phrase's last word is made again, without that phrase.
        """
        network, chosen, variables = self.network, wanted.chosen, z.shape[1]
        changes = chosen & (wanted.fill | ~self._is_absent(z))
        z, changes = (np.repeat(x, wanted.each, axis=0) for x in (z, changes))
        uniform = np.reshape(
            [rng.random((wanted.each, TRIES, variables)) for rng in rngs], (-1, TRIES, variables)
        )
        old = np.repeat(self._last_words(sentences, chosen), wanted.each)
        texts = np.repeat([one.text for one in sentences], wanted.each)
        drawn, rejected = z.astype(np.float32), np.full(uniform.shape, -1)
        left = np.flatnonzero(changes.any(axis=1))
        for attempt in range(TRIES):
            if not len(left):
                break
            draw = z[left], uniform[left, attempt], rejected[left], chosen, REDRAWING
            phrases = rejected[left, attempt] = network.learned_phrases(*draw, fill=wanted.fill)
            drawn[left] = self._with(z[left], phrases, changes[left])
            written = network.generate_text(drawn[left], ban_unknown=wanted.ban_unknown)
            left = left[[_keeps(*row) for row in zip(written, texts[left], old[left], strict=True)]]
        return drawn

    def _with(self, z: HostLatents, phrases: np.ndarray, where: np.ndarray) -> HostLatents:
        assert self.network.prior
        drawn = z.astype(np.float32)
        rows, variables = np.nonzero(np.broadcast_to(where, phrases.shape))
        drawn[rows, variables] = self.network.prior.codes[phrases[rows, variables], variables]
        return drawn

    def _last_words(self, sentences: Sequence[Sentence], chosen: Chosen) -> list[str]:
        """Of what the chosen variables read; or "", as in a model with no cutter."""
        return [
            next(
                (
                    w
                    for w, slot in [*zip(one.words, cut, strict=False)][::-1]
                    if chosen[slot] and w.isalpha()
                ),
                "",
            )
            for one, cut in zip(sentences, self.network.cuts(sentences), strict=True)
        ]

    def _is_absent(self, z: HostLatents) -> Bool[np.ndarray, "rows variables"]:
        prior, size = self.network.prior, self.network.settings.model.meaning_size
        assert prior
        found = np.zeros(z.shape[:2], bool)
        for phrase, variable in np.argwhere(prior.absent):
            distances = (z[:, variable, :size] - prior.codes[phrase, variable, :size]) ** 2
            found[:, variable] |= distances.sum(axis=1) < SAME
        return found
