"""A corpus, encoded once, in which to find the sentences that are near another, or some phrases."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from advae_jax.cutting.parsed_roles import ParsedCut
from advae_jax.data.sentence import Sentence, plain_form
from advae_jax.errors import UserError
from advae_jax.inference.network import Chosen, HostLatents, Network
from advae_jax.studies.reading import phrases_read
from advae_jax.studies.similarity import encoded, unit
from advae_jax.syntax.reading import shared_reader
from advae_jax.syntax.roles import ROLES

log = logging.getLogger(__name__)

Near = tuple[str, str, float, int]  # a sentence, what the variables read, its distance and row

_BLOCK = 128  # sentences of the corpus
_COSINES_AT_ONCE = 2**22
# Beside typed phrases, so that those can be parsed. The verb is one that can't be taken for a noun.
_STAND_INS = {"subj": "They", "verb": "knew"}


def _unit(meanings: HostLatents, chosen: Chosen) -> Float[np.ndarray, "rows size"]:
    return unit(meanings[:, chosen].reshape(len(meanings), -1))


def typed_sentence(network: Network, phrases: Mapping[str, str]) -> tuple[Sentence, ParsedCut]:
    """A sentence that has these phrases, cut as they were typed."""
    text, spans = "", {}
    for role in ROLES:
        if phrase := phrases.get(role, _STAND_INS.get(role, "")).strip():
            spans[role] = len(text), len(text + phrase)
            text += phrase + " "
    (sentence,) = network.sentences([text[:-1] + "."])
    clauses = (
        shared_reader().clauses([sentence.text]) if network.settings.model.backbone else [None]
    )
    return sentence, ParsedCut(sentence, spans, *clauses)


def highest(
    cosines: Float[np.ndarray, "queries corpus"], count: int
) -> Int[np.ndarray, "queries count"]:
    """The places of each row's highest, the earlier first among equals.

    They lie in the `count` blocks with the highest maxima, so only those are sorted.
    """
    size = cosines.shape[1]
    maxima = np.maximum.reduceat(cosines, np.arange(0, size, _BLOCK), axis=1)
    blocks = np.sort(np.argsort(-maxima, kind="stable")[:, :count])
    places = (blocks[..., None] * _BLOCK + np.arange(_BLOCK)).reshape(len(cosines), -1)
    values = np.where(places < size, np.take_along_axis(cosines, places % size, 1), -np.inf)
    return np.take_along_axis(places, np.argsort(-values, kind="stable")[:, : min(count, size)], 1)


class Index:
    def __init__(self, network: Network, texts: list[str]) -> None:
        self.texts, self._network = texts, network
        rows = sorted(
            {plain_form(text): row for row, text in reversed([*enumerate(texts)])}.values()
        )
        read = zip(rows, network.sentences(texts[row] for row in rows), strict=True)
        kept = {row: one for row, one in read if network.can_read(one)}
        if not kept:
            raise UserError("The corpus has no sentence that this model can read.")
        if left_out := len(rows) - len(kept):
            log.warning(f"{left_out:,} of the corpus's sentences are empty or too long: left out.")
        self._rows, self._sentences = list(kept), list(kept.values())
        self._cuts = list(network.cuts(self._sentences))
        self._meanings, self._present = encoded(network, self._sentences, self._cuts)
        self._searched: tuple[bytes, np.ndarray, np.ndarray] | None = None

    def _candidates(self, chosen: Chosen) -> tuple[np.ndarray, np.ndarray]:
        """The places of the sentences that have a chosen phrase, and their unit vectors."""
        if not (searched := self._searched) or searched[0] != chosen.tobytes():
            places = np.flatnonzero(self._present[:, chosen].any(axis=1))
            searched = self._searched = (
                chosen.tobytes(),
                places,
                _unit(self._meanings, chosen)[places],
            )
        return searched[1:]

    def nearest(self, queries: Sequence[Sentence], chosen: Chosen, count: int) -> list[list[Near]]:
        """A sentence is not its own neighbour. All absent phrases are alike, so they have none."""
        places, corpus = self._candidates(chosen)
        found: list[list[tuple[int, float]]] = [[] for _ in queries]
        if queries and len(places):
            meanings, present = encoded(self._network, queries, list(self._network.cuts(queries)))
            asked, rows = _unit(meanings, chosen), np.flatnonzero(present[:, chosen].any(axis=1))
            step = _COSINES_AT_ONCE // len(places) + 1
            for some in (rows[at : at + step] for at in range(0, len(rows), step)):
                cosines = asked[some] @ corpus.T
                for row, own, best in zip(some, cosines, highest(cosines, count + 1), strict=True):
                    text = plain_form(queries[row].text)
                    near = ((places[at], max(0.0, 1 - float(own[at]))) for at in best)
                    found[row] = [
                        n for n in near if plain_form(self._sentences[n[0]].text) != text
                    ][:count]
        return self._described(found, chosen)

    def search(self, sentence: Sentence, cut: ParsedCut, chosen: Chosen, count: int) -> list[Near]:
        """Among the sentences that have every chosen role, by the mean of those roles' cosines."""
        asked = unit(encoded(self._network, [sentence], [cut]).meanings[0, chosen])
        places = np.flatnonzero(self._present[:, chosen].all(axis=1))
        cosines = np.einsum("svd,vd->s", unit(self._meanings[np.ix_(places, chosen)]), asked)
        best = np.argsort(-cosines, kind="stable")[:count]
        near = [(places[at], max(0.0, 1 - float(cosines[at]) / len(asked))) for at in best]
        return self._described([near], chosen)[0]

    def _described(self, found: list[list[tuple[int, float]]], chosen: Chosen) -> list[list[Near]]:
        shown = list({at for near in found for at, _ in near})
        sentences, cuts = [self._sentences[at] for at in shown], [self._cuts[at] for at in shown]
        phrases = dict(
            zip(shown, phrases_read(self._network, sentences, chosen, cuts), strict=True)
        )
        return [
            [(self.texts[self._rows[at]], phrases[at], far, self._rows[at]) for at, far in near]
            for near in found
        ]
