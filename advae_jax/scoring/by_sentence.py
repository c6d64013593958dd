"""Scores for each sentence, and two models' compared on the same sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from advae_jax.data.sentence import Sentence
from advae_jax.editing import checks
from advae_jax.editing.results import Shown
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation.model import chunks
from advae_jax.evaluation.scores import REPLICATES
from advae_jax.inference.likelihood import Sampled, sampled_from
from advae_jax.inference.network import Network
from advae_jax.scoring.texts import held_out_text
from advae_jax.tables import Table, number


class BySentence(NamedTuple):
    sentences: list[str]
    reconstructions: list[str]
    nll: Float[np.ndarray, " sentences"]
    kl: Float[np.ndarray, "sentences variables"]

    def columns(self) -> dict[str, np.ndarray]:
        pairs = zip(self.sentences, self.reconstructions, strict=True)
        rebuilt: Bool[np.ndarray, " sentences"] = np.array([a == b for a, b in pairs])
        of_each = {f"kl_z{index}": column for index, column in enumerate(self.kl.T)}
        return {"rebuilt": rebuilt, "nll": self.nll, "kl": self.kl.sum(axis=1), **of_each}

    def records(self) -> Iterator[Sequence[Any]]:
        """Headers, then a row a sentence."""
        columns = self.columns()
        yield "sentence", "reconstruction", *columns
        rebuilt, *numbers = columns.values()
        cells = rebuilt.tolist(), *np.round(numbers, 4).tolist()
        yield from zip(self.sentences, self.reconstructions, *cells, strict=True)


def by_sentence(
    network: Network,
    sentences: Sequence[Sentence],
    sampled: Sampled,
    rebuilt: Mapping[str, str] | None = None,
) -> BySentence:
    """`rebuilt` has the reconstructions that are known already, by each sentence's text."""
    written = dict(rebuilt or {})
    rest = [sentence for sentence in sentences if sentence.text not in written]
    for rows in chunks(len(rest), "Rebuilding", progress=False):
        texts = network.generate_text(network.means(rest[rows]))
        written.update(zip((sentence.text for sentence in rest[rows]), texts, strict=True))
    reconstructions = [written[sentence.text] for sentence in sentences]
    return BySentence(list(map(network.shown, sentences)), reconstructions, sampled.nll, sampled.kl)


class Difference(NamedTuple):
    """One measure's means for two models."""

    a: float
    b: float
    interval: tuple[float, float]  # 95%, of b − a, by resampling the sentences


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """It prints as a table."""

    measures: dict[str, Difference]  # rebuilt, nll, kl, and kl_z0 and on if both have those
    notes: tuple[str, ...]

    def table(self) -> Table:
        rows = [
            [name, number(a, digits=3), number(b, digits=3), number(b - a, interval, digits=3)]
            for name, (a, b, interval) in self.measures.items()
        ]
        return Table(["measure", "a", "b", "b − a"], rows, self.notes)


def paired(a: np.ndarray, b: np.ndarray, seed: int) -> Difference:
    gains, rng = b.astype(float) - a, np.random.default_rng(seed)
    means = [rng.choice(gains, len(gains)).mean() for _ in range(REPLICATES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return Difference(float(a.mean()), float(b.mean()), (float(low), float(high)))


def _shared_held_out(a: Run, b: Run, split: str | None) -> list[str]:
    split = split or a.settings.eval.split
    ours, theirs = ([s.text for s in held_out_text(run, split).sentences] for run in (a, b))
    if ours != theirs:
        raise UserError("These runs hold out different sentences. Give some that neither has seen.")
    return ours


def compare(
    a: Run,
    b: Run,
    sentences: checks.Sentences | None = None,
    split: str | None = None,
    seed: int = 0,
) -> Comparison:
    """Two runs, or two steps, on `sentences` or else on the `split` that both hold out."""
    texts = _shared_held_out(a, b, split) if sentences is None else checks.texts(sentences)
    networks, seed = (a.network, b.network), checks.whole_seed(seed)
    read = [network.sentences(texts) for network in networks]
    both = [pair for pair in zip(*read, strict=True) if all(map(Network.can_read, networks, pair))]
    if len(both) < 2:
        raise UserError("A comparison needs two sentences or more that both models can read.")
    ours, theirs = (
        by_sentence(network, side, sampled_from(network, network.batch(side), 1, seed)).columns()
        for network, side in zip(networks, zip(*both, strict=True), strict=True)
    )
    names = list(ours) if ours.keys() == theirs.keys() else ["rebuilt", "nll", "kl"]
    notes = [f"On {len(both):,} sentences. The intervals leave out variation between seeds."]
    if left_out := len(texts) - len(both):
        notes.append(f"{left_out:,} more are empty, or too long for one of the models.")
    if a.vocabulary.words != b.vocabulary.words:
        notes.append("The vocabularies differ, so the two NLLs aren't of the same events.")
    return Comparison({n: paired(ours[n], theirs[n], seed) for n in names}, tuple(notes))
