"""The decoder side of the protocol (paper, section 5.2): what does redrawing a variable change?"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from advae_jax.evaluation.influence import PairCounts
from advae_jax.evaluation.model import Model, chunks, decode_checked, progress_bar
from advae_jax.evaluation.scores import score
from advae_jax.metrics import Resampling
from advae_jax.syntax.parses import Parse, Parser, Spans, expect
from advae_jax.syntax.predicates import predicate_arguments
from advae_jax.syntax.roles import (
    ROLES,
    core_roles,
    first_sentence,
    label_spans,
    root_child_spans,
    tag_spans,
)

_SAMPLES_AT_ONCE = 256  # fixed, as it decides the random numbers


class Pair(NamedTuple):
    sample: int
    variable: int
    original: str
    altered: str


def resampled_pairs(
    model: Model, samples: int, resamplings: int, seed: int, description: str, progress: bool
) -> Iterator[list[Pair]]:
    """Samples of the prior, each beside its versions with one variable redrawn."""
    # The bar counts pairs: one chunk of samples can take many minutes.
    total = samples * resamplings * model.latent_shape[0]
    with progress_bar(total, description, progress) as bar:
        for rows in chunks(samples, description, progress=False, size=_SAMPLES_AT_ONCE):
            rng = np.random.default_rng([seed, rows.start])
            shape = (rows.stop - rows.start, *model.latent_shape)
            z = np.asarray(model.sample(rng.standard_normal(shape, np.float32)))
            originals = decode_checked(model, z)
            for _ in range(resamplings):
                noise = rng.standard_normal(shape, np.float32)
                for variable in range(shape[1]):
                    altered = decode_checked(model, np.asarray(model.resample(z, variable, noise)))
                    numbered = enumerate(zip(originals, altered, strict=True), rows.start)
                    yield [Pair(sample, variable, *texts) for sample, texts in numbered]
                    bar.update(len(z))


def realisations(parse: Parse, spans_of: Callable[[Parse], Spans] = core_roles) -> dict[str, str]:
    return {label: parse.text(span) for label, span in spans_of(parse).items()}


def parse_generated(parser: Parser, texts: Iterable[str]) -> list[Parse]:
    return parser.parse([first_sentence(text) for text in texts])


def expect_generated(parser: Parser, texts: Iterable[str]) -> None:
    expect(parser, map(first_sentence, texts))


class DecoderAnalyses:
    """Counts for Γ_dec and, if `full`, for every other analysis of resampled pairs."""

    def __init__(self, parser: Parser, samples: int, variables: int, full: bool) -> None:
        self._parser, self._variables, self._full = parser, variables, full
        self._views = {"roles": core_roles}
        if full:
            self._views |= {
                "labels": label_spans,
                "tags": tag_spans,
                "root_children": root_child_spans,
                "arguments": predicate_arguments,
            }
        self._counts = {
            name: PairCounts(samples, variables)
            for name in (*self._views, "labels_same_length", "arguments_same_structure")
        }

    def expect(self, pairs: list[Pair]) -> list[Pair]:
        expect_generated(self._parser, (t for pair in pairs for t in (pair.original, pair.altered)))
        return pairs

    def add(self, pairs: list[Pair]) -> None:
        befores = parse_generated(self._parser, (pair.original for pair in pairs))
        afters = parse_generated(self._parser, (pair.altered for pair in pairs))
        for (sample, variable, _, _), before, after in zip(pairs, befores, afters, strict=True):
            for name, view in self._views.items():
                old, new = realisations(before, view), realisations(after, view)
                self._counts[name].add(sample, variable, old, new)
                if name == "labels" and len(before.words) == len(after.words):
                    self._counts["labels_same_length"].add(sample, variable, old, new)
                if name == "arguments" and old.keys() == new.keys():
                    self._counts["arguments_same_structure"].add(sample, variable, old, new)

    def scores(self, seed: int) -> Resampling:
        counts, scored = self._counts, partial(score, variables=self._variables, seed=seed)
        decoder = scored(counts["roles"].changes(), labels=ROLES)
        if not self._full:
            return {"decoder": decoder}
        return {
            "decoder": decoder,
            "structure": scored(counts["roles"].appearances(), labels=ROLES),
            "decoder_labels": scored(counts["labels"].changes()),
            "decoder_tags": scored(counts["tags"].changes()),
            # The forerunner's five measures (its section 5.2).
            "root_dep_appear": scored(counts["root_children"].appearances()),
            "dep_appear": scored(counts["labels"].appearances()),
            "dep_alter": scored(counts["labels_same_length"].changes()),
            "oie_appear": scored(counts["arguments"].appearances()),
            "oie_alter": scored(counts["arguments_same_structure"].changes()),
        }
