"""A model with its weights, behind NumPy functions that take any number of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from advae_jax.models import generation
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import (
    Encoding,
    Ids,
    Params,
    SentenceVAE,
    initial_params,
    whole_sentences,
)
from advae_jax.models.likelihood import Terms, likelihood_terms

HostIds = Int[np.ndarray, "rows length"]
HostLatents = Float[np.ndarray, "rows variables size"]
Chosen = Bool[np.ndarray, " variables"]
T = TypeVar("T")

BATCH_SIZE = 256
SMALL_BATCH = 16  # for a few sentences, so that an edit is quick


@partial(jax.jit, static_argnums=0)
def _encode(model: SentenceVAE, params: Params, ids: Ids, noise: Latents) -> Encoding:
    tokens = whole_sentences(ids, model.settings.mask_padding)
    return model.bind({"params": params}).encode(tokens, noise)


@partial(jax.jit, static_argnums=0)
def _terms(model: SentenceVAE, params: Params, ids: Ids, noise: Latents) -> Terms:
    tokens = whole_sentences(ids, model.settings.mask_padding)
    return likelihood_terms(model, params, tokens, ids, noise)


@partial(jax.jit, static_argnums=(0, 1))
def _generate(
    model: SentenceVAE,
    max_length: int,
    params: Params,
    sampling: tuple[Any, Any, Any] | None,
    ban_unknown: Any,
    z: Latents,
    rows: Any,
) -> Ids:
    rule: generation.Rule = generation.greedy
    if sampling is not None:
        seed, temperature, top_p = sampling
        keys = jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(seed), rows)
        rule = generation.nucleus(keys, temperature, top_p)
    return generation.generate(model, params, z, max_length, rule, ban_unknown)


_redraw = jax.jit(generation.redraw, static_argnums=0)
_initial_params = jax.jit(initial_params, static_argnums=0)


def untrained_params(model: SentenceVAE, seed: int) -> Params:
    """The random weights of a run with this seed."""
    return _initial_params(model, jax.random.fold_in(jax.random.key(seed), 2**32 - 1))


def _pad_rows(x: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([x, np.zeros((size - len(x), *x.shape[1:]), x.dtype)])


@dataclass(frozen=True)
class Network:
    model: SentenceVAE
    params: Params
    max_length: int
    batch_size: int = BATCH_SIZE

    def untrained(self, seed: int) -> "Network":
        """As it was at step 0, when a phrase cutter had been fitted already."""
        params = untrained_params(self.model, seed)
        if self.model.settings.has_phrases:
            params["phrase_cutter"] = self.params["phrase_cutter"]
        return replace(self, params=params)

    def _in_batches(self, function: Callable[..., T], *arrays: np.ndarray) -> T:
        """Pads to one of two batch sizes, so that no new count of rows compiles anything."""
        count = len(arrays[0])
        size = min(SMALL_BATCH, self.batch_size) if count <= SMALL_BATCH else self.batch_size
        parts = []
        for start in range(0, max(count, 1), size):
            rows = min(size, count - start)
            padded = (_pad_rows(x[start : start + size], size) for x in arrays)
            parts.append(jax.tree.map(lambda x, rows=rows: np.asarray(x)[:rows], function(*padded)))
        joined: T = jax.tree.map(lambda *pieces: np.concatenate(pieces), *parts)
        return joined

    def _encoded(self, part: Callable[[Encoding], T], ids: HostIds, noise: HostLatents | None) -> T:
        """Keeps one part of each batch's encoding, since attention takes a lot of memory."""
        if noise is None:
            noise = np.broadcast_to(np.float32(0), (len(ids), *self.model.settings.latent_shape))
        return self._in_batches(lambda *x: part(_encode(self.model, self.params, *x)), ids, noise)

    def posterior(self, ids: HostIds) -> tuple[HostLatents, HostLatents]:
        """Means and deviations. A level that reads other variables reads their means."""
        mean, std = self._encoded(lambda encoding: encoding.posterior, ids, None)
        return np.asarray(mean), np.asarray(std)

    def posterior_sample(self, ids: HostIds, noise: HostLatents) -> HostLatents:
        return np.asarray(self._encoded(lambda encoding: encoding.z, ids, noise))

    def attention(self, ids: HostIds) -> Float[np.ndarray, "rows layers heads variables length"]:
        return np.asarray(self._encoded(lambda encoding: encoding.attention, ids, None))

    def terms(self, ids: HostIds, noise: HostLatents) -> Any:
        """`Terms` of NumPy arrays."""
        return self._in_batches(partial(_terms, self.model, self.params), ids, noise)

    def with_levels_below(self, chosen: Chosen) -> Chosen:
        level = np.arange(len(chosen)) // self.model.settings.num_variables
        return np.asarray(chosen | (level > level[chosen].min()))

    def redraw(self, z: HostLatents, noise: HostLatents, chosen: Chosen) -> HostLatents:
        function = partial(_redraw, self.model, self.params, chosen=chosen)
        return np.asarray(self._in_batches(function, z, noise))

    def prior_sample(self, noise: HostLatents) -> HostLatents:
        return self.redraw(noise, noise, np.ones(noise.shape[1], bool))

    def generate(
        self,
        z: HostLatents,
        temperature: float = 0.0,
        top_p: float = 1.0,
        ban_unknown: bool = False,
        seed: int = 0,
    ) -> HostIds:
        """Greedy at temperature 0. A row's random numbers depend on `seed` and its number."""
        sampling = (np.uint32(seed), float(temperature), float(top_p)) if temperature else None
        function = partial(
            _generate, self.model, self.max_length, self.params, sampling, ban_unknown
        )
        return np.asarray(self._in_batches(function, z, np.arange(len(z))))
