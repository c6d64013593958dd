"""The terms of the likelihood, for one sample of the posterior."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import PAD, START
from advae_jax.models.gaussian import Latents, PerVariable, kl_divergence
from advae_jax.models.interface import Encoding, Ids, Params, SentenceVAE, Tokens, whole_sentences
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


def decoder_inputs(targets: Ids) -> Ids:
    """The targets one place later, behind the start marker."""
    return jnp.pad(targets[:, :-1], ((0, 0), (1, 0)), constant_values=START)


def likelihood_terms(
    model: SentenceVAE,
    params: Params,
    tokens: Tokens,
    batch: Batch,
    noise: Latents,
    dropout_key: PRNGKeyArray | None = None,
    first_spelled: Int[Array, " batch"] | None = None,
) -> Terms:
    """The encoder is shown `tokens`, which are `batch` with any damage."""
    rngs = None if dropout_key is None else {"dropout": dropout_key}
    network = model.bind({"params": params}, rngs=rngs)
    targets = network.targets(whole_sentences(batch, True))
    posterior, z, _ = network.encode(tokens, noise)
    prior = network.prior(z)
    nlls = network.nlls(z, decoder_inputs(targets), targets, first_spelled)
    nll, meaning_nll = (jnp.where(targets != PAD, each, 0) for each in nlls)
    closed_form = kl_divergence(posterior, prior)
    size = model.settings.meaning_size
    posterior, prior, z = jax.tree.map(lambda x: x[..., :size], (posterior, prior, z))
    sampled_kl = posterior.log_density(z) - prior.log_density(z)
    kl = closed_form if model.closed_form_kl_is_exact else sampled_kl
    log_weight = -sampled_kl.sum(axis=1) - meaning_nll.sum(axis=1)
    return Terms(nll, kl, log_weight, closed_form, meaning_nll, kl_divergence(posterior, prior))


@exactly_compiled
def undamaged_encoding(
    model: SentenceVAE, params: Params, batch: Batch, noise: Latents
) -> Encoding:
    tokens = whole_sentences(batch, model.settings.mask_padding)
    return model.bind({"params": params}).encode(tokens, noise)


@exactly_compiled
def undamaged_terms(model: SentenceVAE, params: Params, batch: Batch, noise: Latents) -> Terms:
    tokens = whole_sentences(batch, model.settings.mask_padding)
    return likelihood_terms(model, params, tokens, batch, noise)


@exactly_compiled
def undamaged_log_weight(
    model: SentenceVAE, params: Params, batch: Batch, noise: Latents
) -> Float[Array, " batch"]:
    """Compiled alone, it does none of the spelling's work."""
    weight: Array = undamaged_terms(model, params, batch, noise).log_weight
    return weight
