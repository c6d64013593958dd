"""Likelihood measures of a VAE. docs/evaluation.md defines each."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.batches import Batch
from advae_jax.inference.network import Network
from advae_jax.metrics import Fit, Information

Latents = Float[np.ndarray, "sentences variables size"]
# (sentence numbers, standard normal noise) → token NLL, KL of each variable, log p(x, z) / q(z | x)
TermsFunction = Callable[[Int[np.ndarray, " sentences"], Latents], tuple[Any, Any, Any]]

_CHUNK = 2048  # sentences whose noise is held at once; fixed, as it decides the random numbers
MUTUAL_INFORMATION_SENTENCES = 2000
SAMPLES = 32  # behind a sentence's lower bound, unless the caller says otherwise
ACTIVE_VARIANCE = 0.01


def _chunks(count: int, seed: int) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
    for start in range(0, count, _CHUNK):
        yield np.arange(start, min(start + _CHUNK, count)), np.random.default_rng([seed, start])


def likelihood(
    terms: TermsFunction,
    token_counts: Int[np.ndarray, " sentences"],
    latent_shape: tuple[int, int],
    levels: int = 1,
    samples: int = 10,
    seed: int = 0,
    on_pass: Callable[[int], object] = lambda sentences: None,
    log_weights: Callable[[np.ndarray, Latents], np.ndarray] | None = None,
) -> Fit:
    """NLL and KL from the first sample; the importance-weighted bound from all, one at a time.

    `log_weights` is a quicker way to the last of the `terms`.
    """
    count = len(token_counts)
    nll, kl, bound = 0.0, np.zeros(latent_shape[0]), 0.0
    for rows, rng in _chunks(count, seed):
        log_total = np.full(len(rows), -np.inf)
        for sample in range(samples):
            noise = rng.standard_normal((len(rows), *latent_shape), np.float32)
            if sample and log_weights:
                log_weight = log_weights(rows, noise)
            else:
                token_nll, sample_kl, log_weight = terms(rows, noise)
            log_total = np.logaddexp(log_total, log_weight)
            if sample == 0:
                nll += token_nll.sum(dtype=float) / count
                kl += sample_kl.sum(axis=0, dtype=float) / count
            on_pass(len(rows))
        bound -= (log_total - np.log(samples)).sum()
    per_token = bound / token_counts.sum()
    return {
        "nll": float(nll),
        "kl": float(kl.sum()),
        "kl_per_variable": kl.tolist(),
        "kl_per_level": kl.reshape(levels, -1).sum(axis=1).tolist(),
        "nll_bound": float(bound / count),
        "perplexity_bound": float(np.exp(per_token)) if per_token < 700 else None,  # no overflow
        "importance_samples": samples,
    }


def mutual_information(mean: Latents, std: Latents, z: Latents) -> float:
    """E[log q(z|x) − log q(z)], where q(z) is the mixture of these sentences' posteriors and each
    sentence gives one z. It is a lower bound, and can't exceed the log of their number.
    """
    mean, std, z = (x.reshape(len(x), -1).astype(float) for x in (mean, std, z))
    precision = std**-2
    constant = (mean**2 * precision + 2 * np.log(std)).sum(axis=1)
    log_q = -0.5 * (z**2 @ precision.T - 2 * z @ (mean * precision).T + constant)  # [z, sentence]
    log_mixture = np.logaddexp.reduce(log_q, axis=1) - np.log(len(z))
    return max(0.0, float((log_q.diagonal() - log_mixture).mean()))  # below 0 only by noise


def active_units(mean: Latents) -> int:
    """Dimensions whose posterior mean varies from sentence to sentence (Burda et al.)."""
    return int((mean.var(axis=0) > ACTIVE_VARIANCE).sum())


def likelihood_of(
    network: Network,
    batch: Batch,
    samples: int,
    seed: int = 0,
    on_pass: Callable[[int], object] = lambda sentences: None,
) -> Fit:
    settings = network.settings.model
    return likelihood(
        lambda rows, noise: network.terms(batch.take(rows), noise)[:3],
        batch.lengths(),
        settings.latent_shape,
        settings.levels,
        samples,
        seed,
        on_pass,
        lambda rows, noise: network.terms(batch.take(rows), noise, spelling=False).log_weight,
    )


def sentence_terms(network: Network, batch: Batch, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's NLL, and its KL by variable, from the sample that `likelihood` averages."""
    count, shape = len(batch.ids), network.settings.model.latent_shape
    nll, kl = np.zeros(count), np.zeros((count, shape[0]))
    for rows, rng in _chunks(count, seed):
        terms = network.terms(
            batch.take(rows), rng.standard_normal((len(rows), *shape), np.float32)
        )
        nll[rows], kl[rows] = terms.token_nll.sum(axis=1), terms.kl
    return nll, kl


class Bound(NamedTuple):
    """The evidence lower bound is −token_nll.sum(axis=1) − kl."""

    token_nll: Float[np.ndarray, "sentences targets"]
    kl: Float[np.ndarray, " sentences"]
    error: Float[np.ndarray, " sentences"]  # the bound's standard error; NaN from one pair

    @property
    def total(self) -> Float[np.ndarray, " sentences"]:
        return np.asarray(-self.token_nll.sum(axis=1) - self.kl)


def lower_bound(network: Network, batch: Batch, samples: int, seed: int) -> Bound:
    """Of each sentence's log p(x), without any spelling.

    Draws come in opposite pairs, whose errors partly cancel. All sentences get the same ones, so
    a score doesn't depend on its list, and like sentences err alike.
    """
    shape, pairs = network.settings.model.latent_shape, -(-samples // 2)
    token_nll, kl, totals = 0.0, 0.0, np.zeros((pairs, len(batch.ids)))
    noises = np.random.default_rng(seed).standard_normal((pairs, *shape), np.float32)
    for (pair, noise), sign in itertools.product(enumerate(noises), (1, -1)):
        shared = np.broadcast_to(sign * noise, (len(batch.ids), *shape))
        terms = network.terms(batch, shared, spelling=False)
        token_nll += terms.token_nll.astype(float) / (2 * pairs)
        kl += terms.kl.sum(axis=1, dtype=float) / (2 * pairs)
        totals[pair] += (terms.token_nll.sum(axis=1) + terms.kl.sum(axis=1)) / 2
    error = totals.std(axis=0) / np.sqrt(pairs - 1 or np.nan)
    return Bound(np.asarray(token_nll), np.asarray(kl), error)


def information_in(network: Network, batch: Batch, seed: int) -> Information:
    """How much z says about the sentence."""
    rng = np.random.default_rng(seed)
    batch = batch.take(rng.permutation(len(batch.ids))[:MUTUAL_INFORMATION_SENTENCES])
    mean, std = network.posterior(batch)
    z = network.posterior_sample(batch, rng.standard_normal(mean.shape, np.float32))
    return {
        "mutual_information": mutual_information(mean, std, z),
        "mutual_information_ceiling": float(np.log(len(z))),
        "active_units": active_units(mean),
        "units": mean[0].size,
    }
