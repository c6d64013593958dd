"""The terms of the likelihood, for one sample of the posterior."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import PAD
from advae_jax.models.gaussian import Latents, PerVariable, kl_divergence
from advae_jax.models.interface import (
    Encoding,
    FirstPlaces,
    Params,
    SentenceVAE,
    Tokens,
    whole_sentences,
)
from advae_jax.models.precision import exactly_compiled


class Terms(NamedTuple):
    token_nll: Float[Array, "batch length"]  # −log p(xⱼ | x<ⱼ, z) of each target; 0 on padding
    kl: PerVariable  # unbiased: in closed form where that is exact, else log q(z | x) − log p(z)
    log_weight: Float[Array, " batch"]  # log p(x, z) − log q(z | x)
    closed_form_kl: PerVariable  # with the variables that each depends on held at their samples
    # The first and the last again, without the spelling, if z has any. `log_weight` is without it
    # too: it adds no likelihood, and its KL would only loosen the bound.
    meaning_nll: Float[Array, "batch length"]
    meaning_kl: PerVariable


def likelihood_terms(
    network: SentenceVAE, tokens: Tokens, noise: Latents, batch: Batch, first: FirstPlaces = None
) -> tuple[Encoding, Terms]:
    """`network` is bound to its weights. `tokens` are `batch` with any damage."""
    targets = network.targets(whole_sentences(batch, True))
    encoding, *nlls = network.autoencode(tokens, noise, targets, first)
    posterior, z, prior = encoding.posterior, encoding.z, network.prior(encoding.z)
    nll, meaning_nll = (jnp.where(targets != PAD, each, 0) for each in nlls)
    closed_form = kl_divergence(posterior, prior)
    size = network.settings.meaning_size
    posterior, prior, z = jax.tree.map(lambda x: x[..., :size], (posterior, prior, z))
    sampled_kl = posterior.log_density(z) - prior.log_density(z)
    kl = closed_form if network.closed_form_kl_is_exact else sampled_kl
    log_weight = -sampled_kl.sum(axis=1) - meaning_nll.sum(axis=1)
    meaning_kl = kl_divergence(posterior, prior)
    return encoding, Terms(nll, kl, log_weight, closed_form, meaning_nll, meaning_kl)


@exactly_compiled
def undamaged_encoding(
    model: SentenceVAE, params: Params, batch: Batch, noise: Latents
) -> Encoding:
    tokens = whole_sentences(batch, model.settings.mask_padding)
    return model.bind({"params": params}).encode(tokens, noise)


@exactly_compiled
def undamaged_terms(model: SentenceVAE, params: Params, batch: Batch, noise: Latents) -> Terms:
    tokens = whole_sentences(batch, model.settings.mask_padding)
    return likelihood_terms(model.bind({"params": params}), tokens, noise, batch)[1]


@exactly_compiled
def undamaged_meanings(model: SentenceVAE, params: Params, batch: Batch, noise: Latents) -> Latents:
    """Compiled alone, it does none of the spelling's work."""
    mean: Latents = undamaged_encoding(model, params, batch, noise).posterior.mean
    return mean[..., : model.settings.meaning_size]


@exactly_compiled
def meaning_terms(model: SentenceVAE, params: Params, batch: Batch, noise: Latents) -> Terms:
    """As if z had no spelling, which saves most of the work."""
    terms: Terms = undamaged_terms(model, params, batch, noise)
    kl = terms.meaning_kl
    return terms._replace(token_nll=terms.meaning_nll, kl=kl, closed_form_kl=kl)
