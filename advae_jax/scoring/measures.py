"""Hands a network to the evaluation, which knows only functions and arrays."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.evaluation import likelihood as measures
from advae_jax.evaluation.model import Model
from advae_jax.inference.network import HostLatents, Network
from advae_jax.metrics import Fit, Information


def protocol_model(network: Network, redraw_below: bool = False) -> Model:
    shape = network.settings.model.latent_shape

    def attend(sentences: Sequence[str]) -> np.ndarray:
        return np.asarray(network.attention(network.batch(sentences)).mean(axis=2))

    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        chosen = np.arange(shape[0]) == variable
        return network.redraw(
            z, noise, network.with_levels_below(chosen) if redraw_below else chosen
        )

    return Model(
        shape,
        decode=lambda z: network.vocabulary.decode(network.generate(z)),
        encode=lambda sentences: network.posterior(network.batch(sentences))[0],
        attend=attend if network.model.has_attention else None,
        sample=network.prior_sample,
        resample=resample,
    )


def with_learned_prior(network: Network) -> Model:
    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        return network.learned_redraw(z, noise, np.arange(z.shape[1]) == variable)

    return replace(protocol_model(network), sample=network.learned_sample, resample=resample)


def likelihood_of(
    network: Network,
    batch: Batch,
    samples: int,
    seed: int = 0,
    on_pass: Callable[[int], object] = lambda sentences: None,
) -> Fit:
    settings = network.settings.model
    return measures.likelihood(
        lambda rows, noise: network.terms(batch.take(rows), noise)[:3],
        batch.lengths(),
        settings.latent_shape,
        settings.levels,
        samples,
        seed,
        on_pass,
    )


def log_probabilities(network: Network, batch: Batch, samples: int, seed: int) -> np.ndarray:
    """The importance-weighted bound on each sentence's log p(x).

    All sentences get the same noise, so that a score doesn't depend on the others in its list.
    """
    shape = network.settings.model.latent_shape
    noises = np.random.default_rng(seed).standard_normal((samples, *shape), np.float32)
    weights = [
        network.terms(batch, np.broadcast_to(noise, (len(batch.ids), *shape))).log_weight
        for noise in noises
    ]
    return np.asarray(np.logaddexp.reduce(weights, axis=0, dtype=float) - np.log(samples))


def information_in(network: Network, batch: Batch, seed: int) -> Information:
    """How much z says about the sentence."""
    rng = np.random.default_rng(seed)
    batch = batch.take(rng.permutation(len(batch.ids))[: measures.MUTUAL_INFORMATION_SENTENCES])
    mean, std = network.posterior(batch)
    z = network.posterior_sample(batch, rng.standard_normal(mean.shape, np.float32))
    return {
        "mutual_information": measures.mutual_information(mean, std, z),
        "mutual_information_ceiling": float(np.log(len(z))),
        "active_units": measures.active_units(mean),
        "units": mean[0].size,
    }
