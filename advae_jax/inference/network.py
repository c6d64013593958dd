"""A trained model, behind NumPy functions that take any number of rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Bool, Float, UInt32

from advae_jax.cutting.interface import Cut, Cutter
from advae_jax.data.batches import Batch, HostIds
from advae_jax.data.conventions import words_for
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import END, PAD, Vocabulary
from advae_jax.inference.batching import BATCH_SIZE, by_length, in_batches
from advae_jax.inference.by_phrase import PhraseWriter
from advae_jax.models import build_model, generation
from advae_jax.models import prior as learned
from advae_jax.models.beam import beam_search
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import (
    Encoding,
    Ids,
    Params,
    SentenceVAE,
    untrained_params,
    whole_sentences,
)
from advae_jax.models.likelihood import (
    meaning_terms,
    undamaged_encoding,
    undamaged_meanings,
    undamaged_terms,
)
from advae_jax.models.precision import exactly_compiled
from advae_jax.models.spelled_advae import SpelledADVAE
from advae_jax.settings import Settings
from advae_jax.syntax.roles import ROLES

HostLatents = Float[np.ndarray, "rows variables size"]
Chosen = Bool[np.ndarray, " variables"]
T = TypeVar("T")
_CUT_AT_ONCE = 30_000  # sentences, which bounds the memory


def _widened(x: Any, length: int) -> np.ndarray:
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, length - x.shape[-1])])


@partial(exactly_compiled, static=(0, 1, 2))
def _write(
    model: SentenceVAE,
    max_length: int,
    beams: int,
    params: Params,
    sampling: tuple[Any, Any] | None,
    ban_unknown: Any,
    z: Latents,
    seeds: Any,
) -> Ids:
    if beams > 1:
        return beam_search(model, params, z, max_length, beams, ban_unknown)
    rule: generation.Rule = generation.greedy
    if sampling is not None:
        rule = generation.nucleus(jax.vmap(jax.random.key)(seeds), *sampling)
    return generation.write(model, params, z, max_length, rule, ban_unknown)


@partial(exactly_compiled, static=(0, 1))
def _write_slot(
    model: SentenceVAE, max_length: int, params: Params, ban_unknown: Any, z: Latents, opener: Any
) -> Ids:
    return generation.write(model, params, z, max_length, ban_unknown=ban_unknown, opener=opener)


@exactly_compiled
def _targets(model: SentenceVAE, batch: Batch) -> Ids:
    return model.targets(whole_sentences(batch, mask_padding=True))


_redraw = exactly_compiled(generation.redraw)
_redraw_learned = exactly_compiled(learned.redraw, static=())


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
        named = [*(self.phrase_of or ()), *["frame"] * self.settings.model.has_frame]
        return named + [f"z{v}" for v in range(len(named), self.settings.model.num_variables)]

    def untrained(self, seed: int) -> "Network":
        """As it was at step 0, when a cutter had been fitted already."""
        return replace(self, params=untrained_params(self.model, seed), prior=None)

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

    def batch(self, sentences: Sequence[Sentence], compact: bool = False) -> Batch:
        """`compact` suits a whole corpus: it is in small integers, until `take` is called on it."""
        model, shape = self.settings.model, (len(sentences), self.max_length)
        ids, slots = (
            np.full(shape, filler, np.min_scalar_type(most) if compact else np.int32)
            for filler, most in ((PAD, len(self.vocabulary)), (model.num_variables,) * 2)
        )
        cuts = self._cuts(sentences) if self.cutter else [()] * len(sentences)
        for row, (sentence, cut) in enumerate(zip(sentences, cuts, strict=True)):
            own, owners = self.vocabulary.read(sentence)
            ids[row, : len(own) + 1] = [*own, END]
            if self.cutter:
                by_word = [*cut, *([len(ROLES)] if model.has_frame else cut[:1])]  # then NO_WORD's
                slots[row, : len(own)] = [by_word[owner] for owner in owners]
        return Batch(ids, slots)

    def _cuts(self, sentences: Sequence[Sentence]) -> Iterator[Cut]:
        assert self.cutter
        for start in range(0, len(sentences), _CUT_AT_ONCE):
            yield from self.cutter.cut(sentences[start : start + _CUT_AT_ONCE])

    def targets(self, batch: Batch) -> HostIds:
        return np.asarray(in_batches(partial(_targets, self.model), batch))

    def length_of(self, sentence: Sentence) -> int:
        return len(self.vocabulary.owners(sentence))

    def can_read(self, sentence: Sentence) -> bool:
        return 0 < self.length_of(sentence) < self.max_length

    def _encoded(self, part: Callable[[Encoding], T], batch: Batch, noise: HostLatents | None) -> T:
        """Keeps one part of each batch's encoding, since attention takes a lot of memory."""
        encode = partial(undamaged_encoding, self.model, self.params)
        return self._over(lambda *x: part(encode(*x)), batch, noise)

    def _over(
        self, function: Callable[..., T], batch: Batch, noise: HostLatents | None, parts: int = 1
    ) -> T:
        """A function that takes much memory gets each batch in several `parts`."""
        size = -(-self.batch_size // parts)
        if noise is None:
            shape = (len(batch.ids), *self.settings.model.latent_shape)
            noise = np.broadcast_to(np.float32(0), shape)
        if self.settings.model.mask_padding:
            return by_length(function, batch, noise, size)
        return in_batches(function, batch, noise, size=size)

    def meanings(self, batch: Batch) -> HostLatents:
        """Posterior means without any spelling, which takes a lot of memory too."""
        size = self.settings.model.meaning_size
        if size == self.settings.model.latent_shape[1]:  # so that nothing more is compiled
            return self.posterior(batch)[0]
        function = partial(undamaged_meanings, self.model, self.params)
        return np.asarray(self._over(function, batch, None))

    def posterior(self, batch: Batch) -> tuple[HostLatents, HostLatents]:
        """Means and deviations. A level that reads other variables reads their means."""
        mean, std = self._encoded(lambda encoding: encoding.posterior, batch, None)
        return np.asarray(mean), np.asarray(std)

    def means(self, sentences: Sequence[Sentence]) -> HostLatents:
        return self.posterior(self.batch(sentences))[0]

    def posterior_sample(self, batch: Batch, noise: HostLatents) -> HostLatents:
        return np.asarray(self._encoded(lambda encoding: encoding.z, batch, noise))

    def attention(self, batch: Batch) -> Float[np.ndarray, "rows layers heads variables length"]:
        length = batch.ids.shape[1]
        return self._encoded(lambda encoding: _widened(encoding.attention, length), batch, None)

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
        """`Terms` of NumPy arrays."""
        length = batch.ids.shape[1] + self.model.breaks
        of = meaning_terms if self.settings.model.has_frame and not spelling else undamaged_terms

        def function(batch: Batch, noise: HostLatents) -> Any:
            terms = of(self.model, self.params, batch, noise)
            nlls = {n: _widened(getattr(terms, n), length) for n in ("token_nll", "meaning_nll")}
            return terms._replace(**nlls)

        # The spelling takes every piece's logit at every place: megabytes for each sentence.
        parts = 8 if self.settings.model.has_frame and spelling else 1
        return self._over(function, batch, noise, parts)

    def with_levels_below(self, chosen: Chosen) -> Chosen:
        level = np.arange(len(chosen)) // self.settings.model.num_variables
        return np.asarray(chosen | (level > level[chosen].min()))

    def redraw(self, z: HostLatents, noise: HostLatents, chosen: Chosen) -> HostLatents:
        function = partial(_redraw, self.model, self.params, chosen=chosen)
        return np.asarray(in_batches(function, z, noise, size=self.batch_size))

    def prior_sample(self, noise: HostLatents) -> HostLatents:
        return self.redraw(noise, noise, np.ones(noise.shape[1], bool))

    def learned_redraw(
        self,
        z: HostLatents,
        noise: HostLatents,
        chosen: Chosen,
        fill: bool = False,
        sharpness: float = learned.SHARPNESS,
    ) -> HostLatents:
        options = {"chosen": chosen, "differ": True, "fill": fill, "sharpness": sharpness}
        function = partial(_redraw_learned, self.prior, **options)
        return np.asarray(in_batches(function, z, noise, size=self.batch_size))

    def learned_sample(self, noise: HostLatents) -> HostLatents:
        chosen = np.ones(noise.shape[1], bool)
        function = partial(_redraw_learned, self.prior, chosen=chosen, differ=False, fill=False)
        return np.asarray(in_batches(function, noise, noise, size=self.batch_size))

    @cached_property
    def _phrase_writers(self) -> list[PhraseWriter]:
        """Without and with a ban on the unknown word."""
        fixed = self.model, self.max_length, self.params
        sizes = self.settings.model.meaning_size, self.max_length + self.model.breaks - 1
        batched = partial(in_batches, size=self.batch_size)
        return [
            PhraseWriter(partial(batched, partial(_write_slot, *fixed, ban)), *sizes)
            for ban in (False, True)
        ]

    def write(
        self,
        z: HostLatents,
        temperature: float = 0.0,
        top_p: float = 1.0,
        ban_unknown: bool = False,
        seeds: UInt32[np.ndarray, " rows"] | None = None,
        beam: int = 1,
    ) -> HostIds:
        """Greedy at temperature 0. Otherwise each row needs a seed."""
        if type(self.model) is SpelledADVAE and not temperature and beam == 1:
            return self._phrase_writers[ban_unknown](np.asarray(z, np.float32))
        sampling = (float(temperature), float(top_p)) if temperature else None
        function = partial(
            _write, self.model, self.max_length, beam, self.params, sampling, ban_unknown
        )
        size = self.batch_size // beam or 1
        seeds = np.zeros(len(z), np.uint32) if seeds is None else seeds
        return np.asarray(in_batches(function, z, seeds, size=size))

    def generate_text(self, z: HostLatents, **options: Any) -> list[str]:
        return self.vocabulary.decode(self.write(z, **options), most=self.max_length - 1)

    def generate(self, z: HostLatents, **options: Any) -> list[Sentence]:
        return self.as_sentences(self.generate_text(z, **options))

    def as_sentences(self, texts: list[str]) -> list[Sentence]:
        """Of what this model wrote. A model of words writes them tokenised already."""
        return self.sentences(texts) if self.settings.data.pieces else list(map(Sentence, texts))
