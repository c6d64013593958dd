"""A trained model, behind NumPy functions that take any number of rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Bool, Float, UInt32

from advae_jax.cutting.interface import Cutter
from advae_jax.data.batches import Batch, HostIds
from advae_jax.data.conventions import words_for
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.inference.batching import BATCH_SIZE, in_batches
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
)
from advae_jax.models.likelihood import undamaged_encoding, undamaged_terms
from advae_jax.models.precision import exactly_compiled
from advae_jax.settings import Settings
from advae_jax.syntax.roles import ROLES

HostLatents = Float[np.ndarray, "rows variables size"]
Chosen = Bool[np.ndarray, " variables"]
T = TypeVar("T")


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
        return build_model(self.settings.model, len(self.vocabulary))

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
        data, known = self.settings.data, self.vocabulary
        return [
            t if isinstance(t, Sentence) else Sentence(words_for(t, data, known), t) for t in texts
        ]

    def batch(self, sentences: Sequence[Sentence]) -> Batch:
        ids = self.vocabulary.encode(sentences, self.max_length)
        slots = np.full_like(ids, self.settings.model.num_variables)
        for row, cut in zip(slots, self.cutter.cut(sentences) if self.cutter else (), strict=False):
            row[: len(cut)] = cut
        return Batch(ids, slots)

    def can_read(self, sentence: Sentence) -> bool:
        return 0 < len(sentence.words) < self.max_length

    def _encoded(self, part: Callable[[Encoding], T], batch: Batch, noise: HostLatents | None) -> T:
        """Keeps one part of each batch's encoding, since attention takes a lot of memory."""
        if noise is None:
            shape = (len(batch.ids), *self.settings.model.latent_shape)
            noise = np.broadcast_to(np.float32(0), shape)
        encode = partial(undamaged_encoding, self.model, self.params)
        return in_batches(lambda *x: part(encode(*x)), batch, noise, size=self.batch_size)

    def posterior(self, batch: Batch) -> tuple[HostLatents, HostLatents]:
        """Means and deviations. A level that reads other variables reads their means."""
        mean, std = self._encoded(lambda encoding: encoding.posterior, batch, None)
        return np.asarray(mean), np.asarray(std)

    def posterior_sample(self, batch: Batch, noise: HostLatents) -> HostLatents:
        return np.asarray(self._encoded(lambda encoding: encoding.z, batch, noise))

    def attention(self, batch: Batch) -> Float[np.ndarray, "rows layers heads variables length"]:
        return np.asarray(self._encoded(lambda encoding: encoding.attention, batch, None))

    def terms(self, batch: Batch, noise: HostLatents) -> Any:
        """`Terms` of NumPy arrays."""
        function = partial(undamaged_terms, self.model, self.params)
        return in_batches(function, batch, noise, size=self.batch_size)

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
        sampling = (float(temperature), float(top_p)) if temperature else None
        function = partial(
            _write, self.model, self.max_length, beam, self.params, sampling, ban_unknown
        )
        size = self.batch_size // beam or 1
        seeds = np.zeros(len(z), np.uint32) if seeds is None else seeds
        return np.asarray(in_batches(function, z, seeds, size=size))

    def generate(self, z: HostLatents, **options: Any) -> list[str]:
        """`write`, as words joined by spaces."""
        return self.vocabulary.decode(self.write(z, **options), most=self.max_length - 1)
