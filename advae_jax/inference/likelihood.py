"""Likelihood measures of a VAE. docs/evaluation.md defines each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from advae_jax.data.batches import Batch
from advae_jax.inference.network import Network
from advae_jax.metrics import Fit, Information

Latents = Float[np.ndarray, "sentences variables size"]

_CHUNK = 2048  # sentences whose noise is held at once; fixed, as it decides the random numbers
MUTUAL_INFORMATION_SENTENCES = 2000
_PAIRS_AT_ONCE = 6  # of draws, which share one reading of the sentence by the encoder
SAMPLES = 12  # behind a sentence's lower bound, unless the caller says otherwise
ACTIVE_VARIANCE = 0.01


class Sampled(NamedTuple):
    """NLL and KL are from the first sample; the importance-weighted bound is from all."""

    nll: Float[np.ndarray, " sentences"]
    kl: Float[np.ndarray, "sentences variables"]
    nll_bound: Float[np.ndarray, " sentences"]
    samples: int

    def summary(self, tokens: int, levels: int = 1) -> Fit:
        kl, per_token = self.kl.mean(axis=0), self.nll_bound.sum() / tokens
        return {
            "nll": float(self.nll.mean()),
            "kl": float(kl.sum()),
            "kl_per_variable": kl.tolist(),
            "kl_per_level": kl.reshape(levels, -1).sum(axis=1).tolist(),
            "nll_bound": float(self.nll_bound.mean()),
            "perplexity_bound": float(np.exp(per_token)) if per_token < 700 else None,  # overflow
            "importance_samples": self.samples,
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


def sampled_from(
    network: Network,
    batch: Batch,
    samples: int,
    seed: int = 0,
    on_pass: Callable[[int], object] = lambda sentences: None,
) -> Sampled:
    """One sample at a time. The bound needs no spelling."""
    count, shape = len(batch.ids), network.settings.model.latent_shape
    nll, kl = np.zeros(count), np.zeros((count, shape[0]))
    log_total = np.full(count, -np.inf)
    for start in range(0, count, _CHUNK):
        rows, rng = np.arange(count)[start : start + _CHUNK], np.random.default_rng([seed, start])
        for sample in range(samples):
            noise = rng.standard_normal((len(rows), *shape), np.float32)
            terms = network.terms(batch.take(rows), noise, spelling=sample == 0)
            log_total[rows] = np.logaddexp(log_total[rows], terms.log_weight)
            if sample == 0:
                nll[rows], kl[rows] = terms.token_nll.sum(axis=1), terms.kl
            on_pass(len(rows))
    return Sampled(nll, kl, np.log(samples) - log_total, samples)


def likelihood_of(network: Network, batch: Batch, samples: int, seed: int = 0) -> Fit:
    found = sampled_from(network, batch, samples, seed)
    return found.summary(batch.lengths().sum(), network.settings.model.levels)


class Bound(NamedTuple):
    """The evidence lower bound is −token_nll.sum(axis=1) − kl."""

    token_nll: Float[np.ndarray, "sentences targets"]
    kl: Float[np.ndarray, " sentences"]
    # The bound's standard error if the pairs were independent, which is more than it has. NaN from
    # one pair.
    error: Float[np.ndarray, " sentences"]

    @property
    def total(self) -> Float[np.ndarray, " sentences"]:
        return np.asarray(-self.token_nll.sum(axis=1) - self.kl)


def even_noise(count: int, shape: tuple[int, int], seed: int) -> Latents:
    """Each row is standard normal, but together they spread evenly, so a mean over them errs less.

    In each variable their directions are at right angles, as far as its dimensions allow, and each
    has its length from another of `count` equally likely ranges.
    """
    from scipy.special import chdtri  # late, as SciPy takes long to import

    rng, (variables, size) = np.random.default_rng(seed), shape
    bases, scales = np.linalg.qr(rng.standard_normal((variables, -(-count // size), size, size)))
    bases *= np.sign(scales.diagonal(axis1=2, axis2=3))[:, :, None]  # or QR would fix the signs
    directions = bases.swapaxes(2, 3).reshape(variables, -1, size)[:, :count]
    ranges = rng.permuted(np.tile(np.arange(count), (variables, 1)), axis=1)
    lengths = np.sqrt(chdtri(size, (ranges + 1 - rng.random(ranges.shape)) / count))
    return np.asarray((directions * lengths[..., None]).swapaxes(0, 1), np.float32)


def lower_bound(network: Network, batch: Batch, samples: int, seed: int) -> Bound:
    """Of each sentence's log p(x), without any spelling.

    Draws come in opposite pairs, whose errors partly cancel. All sentences get the same ones, so
    a score doesn't depend on its list, and like sentences err alike.
    """
    model, pairs = network.settings.model, -(-samples // 2)
    token_nll, kl, totals = 0.0, 0.0, []
    noise = even_noise(pairs, (model.latent_shape[0], model.meaning_size), seed)
    for start in range(0, pairs, _PAIRS_AT_ONCE):
        some = noise[start : start + _PAIRS_AT_ONCE]
        nlls, kls = network.paired_terms(batch, some)
        token_nll += nlls.sum(axis=1, dtype=float) / pairs
        kl += kls.sum(axis=1, dtype=float) / pairs
        totals.append(nlls.sum(axis=2) + kls)
    error = np.hstack(totals).std(axis=1, dtype=float) / np.sqrt(pairs - 1 or np.nan)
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
