"""The loss on validation sentences. The KL's weight is fixed, so that steps can be compared."""

import jax.numpy as jnp
import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import PAD
from advae_jax.inference.likelihood import likelihood_of
from advae_jax.inference.network import Network
from advae_jax.runs.records import Validation
from advae_jax.training.objectives import objective


def _with_spelling(network: Network, batch: Batch) -> Validation:
    """Both of its objectives, as in training."""
    settings = network.settings
    shape = (len(batch.ids), *settings.model.latent_shape)
    terms = network.terms(batch, np.random.default_rng(0).standard_normal(shape, np.float32))
    loss, count = objective(settings, terms, batch.ids != PAD, *jnp.array([1, settings.train.beta]))
    kl = terms.kl.mean(axis=0).tolist()
    nll = float(terms.token_nll.sum() / count)
    return {"nll": nll, "kl": sum(kl), "kl_per_variable": kl, "loss": float(loss / count)}


def validate(network: Network, batch: Batch, samples: int) -> tuple[Validation, float | None]:
    """With the bound on perplexity, which only the forerunner's schedule reads."""
    if network.model.has_spelling:
        return _with_spelling(network, batch), None
    train, fit = network.settings.train, likelihood_of(network, batch, samples)
    weight = np.array(train.betas or train.beta) if train.objective == "beta_vae" else 1.0
    valid: Validation = {
        "nll": fit["nll"],
        "kl": fit["kl"],
        "kl_per_variable": fit["kl_per_variable"],
        "loss": fit["nll"] + float(np.sum(weight * np.array(fit["kl_per_variable"]))),
    }
    return valid, fit["perplexity_bound"]
