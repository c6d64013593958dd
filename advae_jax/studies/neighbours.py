"""A corpus, encoded once, in which to find the sentences that are near another."""

import logging
from collections.abc import Sequence

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.errors import UserError
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.studies.reading import phrases_read

log = logging.getLogger(__name__)

Near = tuple[
    str, str, float, int
]  # a sentence, what the variables read of it, its distance and row


def _unit(meanings: HostLatents, chosen: Chosen) -> np.ndarray:
    rows = meanings[:, chosen].reshape(len(meanings), -1)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))


class Index:
    def __init__(self, network: Network, texts: list[str]) -> None:
        self.texts, self._network = texts, network
        first_rows = {text: row for row, text in reversed(list(enumerate(texts)))}
        read = zip(first_rows.values(), network.sentences(first_rows), strict=True)
        self._kept = sorted((row, one) for row, one in read if network.can_read(one))
        if not self._kept:
            raise UserError("The corpus has no sentence that this model can read.")
        if left_out := len(first_rows) - len(self._kept):
            log.warning(f"{left_out:,} of the corpus's sentences are empty or too long: left out.")
        self._meanings = network.meanings(network.batch([one for _, one in self._kept]))

    def nearest(self, queries: Sequence[Sentence], chosen: Chosen, count: int) -> list[list[Near]]:
        """A sentence is not its own neighbour."""
        network, corpus, found = self._network, _unit(self._meanings, chosen), []
        asked = _unit(network.meanings(network.batch(queries)), chosen) if queries else ()
        for query, meaning in zip(queries, asked, strict=True):
            distances = (1 - corpus @ meaning).clip(0)
            order = np.argsort(distances, kind="stable")[: count + 1]
            places = [at for at in order if self._kept[at][1].text != query.text][:count]
            found.append([(self._kept[at], float(distances[at])) for at in places])
        sentences = [sentence for near in found for (_, sentence), _ in near]
        phrases = iter(phrases_read(network, sentences, chosen))
        return [[(self.texts[n], next(phrases), far, n) for (n, _), far in near] for near in found]
