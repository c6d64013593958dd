"""A trained model, behind NumPy functions that take any number of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from jaxtyping import Bool, Float, Int, UInt32

from advae_jax.cutting.interface import Cut, Cutter
from advae_jax.cutting.parsed_roles import ParsedCut
from advae_jax.data.batches import Batch, HostIds
from advae_jax.data.conventions import words_for
from advae_jax.data.sentence import Sentence, plain_form
from advae_jax.data.vocabulary import END, PAD, Vocabulary
from advae_jax.inference.batching import BATCH_SIZE, by_length, in_batches
from advae_jax.inference.writing import Decoding, Writer
from advae_jax.models import build_model, generation
from advae_jax.models import prior as learned
from advae_jax.models.gaussian import Gaussian, Latents
from advae_jax.models.interface import (
    Encoding,
    Ids,
    Params,
    SentenceVAE,
    untrained_params,
    whole_sentences,
)
from advae_jax.models.likelihood import (
    paired_terms,
    undamaged_encoding,
    undamaged_terms,
)
from advae_jax.models.precision import exactly_compiled
from advae_jax.settings import FAMILIES, Settings
from advae_jax.syntax.roles import ROLES

if TYPE_CHECKING:
    from advae_jax.inference.backbone import Backbone

HostLatents = Float[np.ndarray, "rows variables size"]
Chosen = Bool[np.ndarray, " variables"]
T = TypeVar("T")
_CUT_AT_ONCE = 30_000  # sentences, which bounds the memory


def _widened(x: Any, length: int) -> np.ndarray:
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, length - x.shape[-1])])


# The parts of an encoding. A compiled program is known by its function, so these are no lambdas.


def _means(model: SentenceVAE, encoding: Encoding) -> Latents:
    return encoding.posterior.mean


def _meanings(model: SentenceVAE, encoding: Encoding) -> Latents:
    return encoding.posterior.mean[..., : model.settings.meaning_size]


def _posterior(model: SentenceVAE, encoding: Encoding) -> Gaussian:
    return encoding.posterior


def _sample(model: SentenceVAE, encoding: Encoding) -> Latents:
    return encoding.z


def _attention(model: SentenceVAE, encoding: Encoding) -> Any:
    return encoding.attention


@exactly_compiled
def _targets(model: SentenceVAE, batch: Batch) -> Ids:
    return model.targets(whole_sentences(batch, mask_padding=True))


_redraw = exactly_compiled(generation.redraw)
_table_of, _draw = (exactly_compiled(f, static=()) for f in (learned.table_of, learned.draw))


@dataclass(frozen=True)
class Network:
    settings: Settings
    vocabulary: Vocabulary
    cutter: Cutter | None
    params: Params
    batch_size: int = BATCH_SIZE
    prior: learned.LearnedPrior | None = None

    @cached_property
    def model(self) -> SentenceVAE:
        return build_model(self.settings.model, len(self.vocabulary), forms=self.vocabulary.forms)

    @property
    def backbone(self) -> "Backbone":
        from advae_jax.inference.backbone import backbone_of  # late, as few models have one

        return backbone_of(self.settings.model)

    @property
    def max_length(self) -> int:
        return self.settings.data.max_length

    @property
    def phrase_of(self) -> dict[str, int] | None:
        """Each role's phrase, if the cutter itself says which is which."""
        enough = self.settings.model.num_variables >= len(ROLES)
        if self.cutter and self.cutter.in_role_order and enough:
            return {role: index for index, role in enumerate(ROLES)}
        return None

    @property
    def slot_names(self) -> list[str]:
        named = [*(self.model.variable_names or self.phrase_of or ())] if self.phrase_of else []
        return named + [f"z{v}" for v in range(len(named), self.settings.model.num_variables)]

    def untrained(self, seed: int) -> "Network":
        """As it was at step 0, when a cutter had been fitted already."""
        return replace(self, params=untrained_params(self.model, seed, self.params), prior=None)

    def sentences(self, texts: Iterable[str]) -> list[Sentence]:
        """A `Sentence` is tokenised already."""
        data = self.settings.data
        known = () if data.pieces else self.vocabulary
        return [
            t if isinstance(t, Sentence) else Sentence(words_for(t, data, known), t) for t in texts
        ]

    def shown(self, sentence: Sentence) -> str:
        """As the model itself would write it."""
        return sentence.text if self.settings.data.pieces else str(sentence)

    def batch(
        self,
        sentences: Sequence[Sentence],
        compact: bool = False,
        cuts: Iterable[Cut] | None = None,
    ) -> Batch:
        """`compact` suits a whole corpus: it is in small numbers, until `take` is called on it."""
        if not self.settings.model.backbone:
            return self.cut_pieces(sentences, compact, cuts)
        parsed = cast(list[ParsedCut], list(self.cuts(sentences) if cuts is None else cuts))
        phrases = [phrase for cut in parsed for phrase in cut.phrases]
        features = self.backbone.features(phrases, np.float16 if compact else np.float32)
        batch = self.cut_pieces(sentences, compact, parsed)
        return batch._replace(features=features.reshape(-1, self.model.feature_size))

    def cut_pieces(
        self,
        sentences: Sequence[Sentence],
        compact: bool = False,
        cuts: Iterable[Cut] | None = None,
    ) -> Batch:
        """`batch`, without any backbone's work."""
        model, shape = self.settings.model, (len(sentences), self.max_length)
        ids, slots = (
            np.full(shape, filler, np.min_scalar_type(most) if compact else np.int32)
            for filler, most in ((PAD, len(self.vocabulary)), (model.num_variables,) * 2)
        )
        cuts = self.cuts(sentences) if cuts is None else cuts
        for row, (sentence, cut) in enumerate(zip(sentences, cuts, strict=True)):
            own, owners = self.vocabulary.read(sentence)
            ids[row, : len(own) + 1] = [*own, END]
            if self.cutter:
                # A sentence's capital is a piece of no word. Its owner is -1, so it goes last.
                by_word = [*cut, self.model.slot_of_capital(cut)]
                slots[row, : len(own)] = [by_word[owner] for owner in owners]
        return Batch(ids, slots)

    def cuts(self, sentences: Sequence[Sentence]) -> Iterator[Cut]:
        """Without a cutter, each is empty."""
        for start in range(0, len(sentences), _CUT_AT_ONCE):
            some = sentences[start : start + _CUT_AT_ONCE]
            yield from self.cutter.cut(some) if self.cutter else [()] * len(some)

    def targets(self, batch: Batch) -> HostIds:
        return np.asarray(in_batches(partial(_targets, self.model), batch))

    def length_of(self, sentence: Sentence) -> int:
        return len(self.vocabulary.owners(sentence))

    def can_read(self, sentence: Sentence) -> bool:
        return 0 < self.length_of(sentence) < self.max_length

    def garbled(self, sentences: Sequence[Sentence]) -> list[int]:
        """The rows with a phrase that outgrows its variable's spelling, and doesn't come back."""
        blocks, variables = self.settings.model.spelling_blocks, self.settings.model.num_variables
        # Besides its pieces, each phrase spells its end, and the frame its placeholders too.
        besides = 1 + (np.arange(variables) == variables - 1) * (variables - 1)
        rows = [
            n
            for n, one in enumerate(sentences)
            if blocks and self.length_of(one) + variables > blocks
        ]
        if not rows:  # the usual case, and `perturb` asks for each sentence
            return []
        batch = self.batch([sentences[row] for row in rows])
        sizes = (batch.slots[..., None] == np.arange(variables)).sum(axis=1)
        long = np.flatnonzero((sizes + besides > blocks).any(axis=1))
        texts = self.generate_text(self.means(batch.take(long))) if len(long) else []
        pairs = zip((rows[at] for at in long), texts, strict=True)
        return [row for row, text in pairs if not self.is_rebuilt(sentences[row], text)]

    def is_rebuilt(self, sentence: Sentence, text: str) -> bool:
        return plain_form(text) == plain_form(self.shown(sentence))

    def _encoded(
        self,
        part: Callable[[SentenceVAE, Encoding], Any],
        batch: Batch,
        noise: HostLatents | None = None,
    ) -> Any:
        return self._over(partial(undamaged_encoding, self.model, part, self.params), batch, noise)

    def _over(
        self, function: Callable[..., T], batch: Batch, noise: HostLatents | None, parts: int = 1
    ) -> T:
        """A function that takes much memory gets each batch in several `parts`."""
        size = -(-self.batch_size // parts)
        if self.settings.model.mask_padding:
            return by_length(function, batch, noise, size)
        return in_batches(function, batch, noise, size=size)

    def meanings(self, batch: Batch) -> HostLatents:
        """Posterior means without any spelling, which is most of the work and of the memory."""
        return np.asarray(self._encoded(_meanings if self.model.has_spelling else _means, batch))

    def posterior(self, batch: Batch) -> tuple[HostLatents, HostLatents]:
        """Means and deviations. A level that reads other variables reads their means."""
        mean, std = self._encoded(_posterior, batch)
        return mean, std

    def means(self, sentences: Sequence[Sentence] | Batch) -> HostLatents:
        batch = sentences if isinstance(sentences, Batch) else self.batch(sentences)
        return np.asarray(self._encoded(_means, batch))

    def posterior_sample(self, batch: Batch, noise: HostLatents) -> HostLatents:
        return np.asarray(self._encoded(_sample, batch, noise))

    def attention(self, batch: Batch) -> Float[np.ndarray, "rows layers heads variables length"]:
        return _widened(self._encoded(_attention, batch), batch.ids.shape[1])

    def attention_to_words(
        self, sentences: Sequence[Sentence]
    ) -> Float[np.ndarray, "rows layers heads variables length"]:
        """A word has the sum over its pieces. A piece of no word counts for the end marker."""
        weights, places = self.attention(self.batch(sentences)), np.arange(self.max_length)
        for row, sentence in enumerate(sentences if self.settings.data.pieces else ()):
            end = len(sentence.words)
            owners = [*np.mod(self.vocabulary.owners(sentence), end + 1), *(end + places)]
            weights[row] = weights[row] @ np.equal.outer(owners[: self.max_length], places)
        return weights

    def terms(self, batch: Batch, noise: HostLatents, spelling: bool = True) -> Any:
        """`Terms` of NumPy arrays. Without `spelling`, the noise need be only the meanings'."""
        noise = noise if spelling else noise[..., : self.settings.model.meaning_size]
        # The spelling takes every piece's logit at every place: megabytes for each sentence.
        parts = 8 if spelling and self.model.has_spelling else 1
        terms = self._over(partial(undamaged_terms, self.model, self.params), batch, noise, parts)
        length = batch.ids.shape[1] + self.model.breaks
        return terms._replace(
            token_nll=_widened(terms.token_nll, length),
            meaning_nll=_widened(terms.meaning_nll, length),
        )

    def paired_terms(self, batch: Batch, noises: HostLatents) -> tuple[np.ndarray, np.ndarray]:
        """As `likelihood.paired_terms`."""
        function = partial(paired_terms, self.model, self.params, noises)
        nll, kl = self._over(function, batch, None, 2 * len(noises))
        return _widened(nll, batch.ids.shape[1] + self.model.breaks), kl

    def with_levels_below(self, chosen: Chosen) -> Chosen:
        level = np.arange(len(chosen)) // self.settings.model.num_variables
        return np.asarray(chosen | (level > level[chosen].min()))

    def redraw(self, z: HostLatents, noise: HostLatents, chosen: Chosen) -> HostLatents:
        model = self.settings.model
        if model.family in FAMILIES and model.levels == 1:  # whose prior is N(0, I)
            return np.where(chosen[:, None], noise, z).astype(np.float32, copy=False)
        function = partial(_redraw, self.model, self.params, chosen=chosen)
        return np.asarray(in_batches(function, z, noise, size=self.batch_size))

    def prior_sample(self, noise: HostLatents) -> HostLatents:
        return self.redraw(noise, noise, np.ones(noise.shape[1], bool))

    @cached_property
    def _prior_table(self) -> learned.Table:
        assert self.prior
        size = self.settings.model.meaning_size
        return _table_of(self.prior._replace(codes=self.prior.codes[..., :size]))

    def learned_phrases(
        self,
        z: HostLatents,
        uniform: Float[np.ndarray, "rows variables"],
        rejected: Int[np.ndarray, "rows tries variables"],
        chosen: Chosen,
        weights: learned.Weights,
        differ: bool = True,
        fill: bool = False,
    ) -> Int[np.ndarray, "rows variables"]:
        """The numbers of the learned prior's phrases that `prior.draw` gives."""
        function = partial(_draw, self._prior_table, chosen, weights, differ, fill)
        floats = z[..., : self.settings.model.meaning_size].astype("f"), uniform.astype("f")
        return in_batches(function, *floats, rejected.astype(np.int32), size=self.batch_size)

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self.model, self.params, self.max_length, self.batch_size)

    def write(
        self, z: HostLatents, seeds: UInt32[np.ndarray, " rows"] | None = None, **options: Any
    ) -> list[tuple[list[int], bool]]:
        """As `Writer` does, with the options of `Decoding`. Sampling needs a seed for each row."""
        seeds = np.zeros(len(z), np.uint32) if seeds is None else seeds
        return self._writer(np.asarray(z, np.float32), seeds, Decoding(**options))

    def generate_text(self, z: HostLatents, **options: Any) -> list[str]:
        """A sentence may be longer than the model reads. One that never ends is cut there."""
        return [
            self.vocabulary.written(ids, None if has_ended else self.max_length - 1)
            for ids, has_ended in self.write(z, **options)
        ]

    def generate(self, z: HostLatents, **options: Any) -> list[Sentence]:
        return self.as_sentences(self.generate_text(z, **options))

    def as_sentences(self, texts: list[str]) -> list[Sentence]:
        """Of what this model wrote. A model of words writes them tokenised already."""
        return self.sentences(texts) if self.settings.data.pieces else list(map(Sentence, texts))
