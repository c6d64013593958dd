"""Hands a network to the evaluation, which knows only functions and arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from advae_jax.data.vocabulary import PAD, Vocabulary
from advae_jax.evaluation import likelihood as measures
from advae_jax.evaluation.model import Model
from advae_jax.runs.network import HostIds, HostLatents, Network


def protocol_model(network: Network, vocabulary: Vocabulary, redraw_below: bool = False) -> Model:
    settings = network.model.settings
    indices = np.arange(settings.latent_shape[0])

    def ids(sentences: Sequence[str]) -> HostIds:
        return vocabulary.encode(sentences, network.max_length)

    def attend(sentences: Sequence[str]) -> np.ndarray:
        return np.asarray(network.attention(ids(sentences)).mean(axis=2))

    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        chosen = indices == variable
        return network.redraw(
            z, noise, network.with_levels_below(chosen) if redraw_below else chosen
        )

    return Model(
        settings.latent_shape,
        decode=lambda z: vocabulary.decode(network.generate(z)),
        encode=lambda sentences: network.posterior(ids(sentences))[0],
        attend=attend if network.model.has_attention else None,
        sample=network.prior_sample,
        resample=resample,
    )


def likelihood_of(
    network: Network,
    ids: HostIds,
    samples: int,
    seed: int = 0,
    on_pass: Callable[[int], object] = lambda sentences: None,
) -> dict[str, Any]:
    settings = network.model.settings
    return measures.likelihood(
        lambda rows, noise: network.terms(ids[rows], noise)[:3],
        (ids != PAD).sum(axis=1),
        settings.latent_shape,
        settings.levels,
        samples,
        seed,
        on_pass,
    )


def information_in(network: Network, ids: HostIds, seed: int) -> dict[str, Any]:
    """How much z says about the sentence."""
    rng = np.random.default_rng(seed)
    ids = ids[rng.permutation(len(ids))[: measures.MUTUAL_INFORMATION_SENTENCES]]
    mean, std = network.posterior(ids)
    z = network.posterior_sample(ids, rng.standard_normal(mean.shape, np.float32))
    return {
        "mutual_information": measures.mutual_information(mean, std, z),
        "mutual_information_ceiling": float(np.log(len(ids))),
        "active_units": measures.active_units(mean),
        "units": mean[0].size,
    }
