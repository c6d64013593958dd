"""The terms of the likelihood, for one sample of the posterior."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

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
    kl: PerVariable  # an unbiased estimate: the closed form if that is exact, else from the sample
    log_weight: Float[Array, " batch"]  # log p(x, z) − log q(z | x)
    closed_form_kl: PerVariable  # with the variables that each depends on held at their samples
    # The NLL and the closed form as they would be if z had no spelling; in other families they are
    # the same again. `log_weight` is without the spelling too: the Transformer alone is the model
    # of p(x), so the spelling's KL would only loosen the bound on that.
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


def _whole_noise(model: SentenceVAE, batch: Batch, noise: Array | None) -> Latents:
    """The caller may leave out the spelling's noise, or all of it, and give one row for all."""
    zeros = jnp.zeros((len(batch.ids), *model.settings.latent_shape))
    return zeros if noise is None else zeros.at[..., : noise.shape[-1]].set(noise)


@partial(exactly_compiled, static=(0, 1))
def undamaged_encoding(
    model: SentenceVAE,
    part: Callable[[SentenceVAE, Encoding], Any],
    params: Params,
    batch: Batch,
    noise: Latents | None = None,
) -> Any:
    """Only the `part` that is wanted is worked out, and only that leaves the device."""
    tokens = whole_sentences(batch, model.settings.mask_padding)
    bound = model.bind({"params": params})
    return part(model, bound.encode(tokens, _whole_noise(model, batch, noise)))


@exactly_compiled
def undamaged_terms(model: SentenceVAE, params: Params, batch: Batch, noise: Latents) -> Terms:
    """Given noise for the meanings alone, it is as if z had no spelling, which saves most work."""
    tokens, bound = (
        whole_sentences(batch, model.settings.mask_padding),
        model.bind({"params": params}),
    )
    _, terms = likelihood_terms(bound, tokens, _whole_noise(model, batch, noise), batch)
    if noise.shape[-1] == model.settings.latent_shape[1]:
        return terms
    return terms._replace(
        token_nll=terms.meaning_nll, kl=terms.meaning_kl, closed_form_kl=terms.meaning_kl
    )


@exactly_compiled
def paired_terms(
    model: SentenceVAE,
    params: Params,
    noises: Float[Array, "pairs variables size"],
    batch: Batch,
    _: None,
) -> tuple[Float[Array, "batch pairs length"], Float[Array, "batch pairs"]]:
    """The NLL and KL of the meanings, averaged over each noise and its opposite.

    Under `vmap`, what doesn't depend on the noise is done once.
    """
    terms = jax.vmap(partial(undamaged_terms, model, params, batch))(jnp.vstack([noises, -noises]))
    nll, kl = (sum(jnp.split(x, 2)) / 2 for x in (terms.token_nll, terms.kl.sum(axis=-1)))
    return jnp.swapaxes(nll, 0, 1), jnp.swapaxes(kl, 0, 1)
