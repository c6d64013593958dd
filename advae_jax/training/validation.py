"""The loss on validation sentences. The KL's weight is fixed, so that steps can be compared."""

import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.inference.likelihood import likelihood_of
from advae_jax.inference.network import Network
from advae_jax.runs.records import Validation


def _with_spelling(network: Network, batch: Batch) -> Validation:
    """Both of its objectives, as in training."""
    train, shape = network.settings.train, (len(batch.ids), *network.settings.model.latent_shape)
    terms = network.terms(batch, np.random.default_rng(0).standard_normal(shape, np.float32))
    nll, kl, meaning_nll, meaning_kl = (
        float(x.sum(axis=1).mean())
        for x in (terms.token_nll, terms.kl, terms.meaning_nll, terms.meaning_kl)
    )
    loss = meaning_nll + train.beta * meaning_kl + nll + train.spelling_beta * (kl - meaning_kl)
    return {"nll": nll, "kl": kl, "kl_per_variable": terms.kl.mean(axis=0).tolist(), "loss": loss}


def validate(network: Network, batch: Batch, samples: int) -> tuple[Validation, float | None]:
    """With the bound on perplexity, which only the forerunner's schedule reads."""
    if network.settings.model.spelling_blocks:
        return _with_spelling(network, batch), None
    train, fit = network.settings.train, likelihood_of(network, batch, samples)
    weight = train.beta if train.objective == "beta_vae" else 1.0
    valid: Validation = {
        "nll": fit["nll"],
        "kl": fit["kl"],
        "kl_per_variable": fit["kl_per_variable"],
        "loss": fit["nll"] + weight * fit["kl"],
    }
    return valid, fit["perplexity_bound"]
