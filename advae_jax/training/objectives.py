"""The two training objectives. Each returns a sum and the count that it is to be divided by,
so that devices and hosts can add theirs up and divide once.
"""

import inspect
from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.errors import UserError
from advae_jax.extensions import own
from advae_jax.models.gaussian import PerVariable
from advae_jax.models.interface import Encoding, TokenNLL, Tokens
from advae_jax.models.likelihood import Terms
from advae_jax.settings import Settings
from advae_jax.training.schedules import Scalar, Step

Counted = Bool[Array, "batch length"]
LevelKL = Float[Array, "batch levels"]


def beta_vae(nll: TokenNLL, kl: PerVariable, ramp: Scalar, beta: Array) -> tuple[Scalar, Scalar]:
    """The paper's equation 1, negated: NLL + β KL for each sentence. β may go by variable."""
    return nll.sum() + ramp * (beta * kl).sum(), jnp.float32(len(nll))


def max_kl(
    nll: TokenNLL, counted: Counted, kl: LevelKL, ramp: Scalar, beta: Scalar
) -> tuple[Scalar, Scalar]:
    """The forerunner's equation 2 as its program has it: max(NLL, α KL_max / β) for each token."""
    floor = ramp * kl.max(axis=1, keepdims=True) / beta
    return jnp.maximum(nll, floor).sum(where=counted), counted.sum(dtype=jnp.float32)


def objective(
    settings: Settings, terms: Terms, counted: Counted, ramp: Scalar, beta: Scalar
) -> tuple[Scalar, Scalar]:
    """The one that `settings` ask for."""
    train, kl = settings.train, terms.meaning_kl
    kl = jnp.maximum(kl, train.free_bits) if train.free_bits else kl
    if train.objective == "max_kl":
        by_level = kl.reshape(len(kl), settings.model.levels, -1).sum(axis=-1)
        return max_kl(terms.meaning_nll, counted, by_level, ramp, beta)
    loss, count = beta_vae(terms.meaning_nll, kl, ramp, jnp.asarray(train.betas or beta))
    if settings.model.spelling_blocks:  # a second β-VAE, for what the meaning leaves open
        loss += terms.token_nll.sum() + train.spelling_beta * (terms.kl - terms.meaning_kl).sum()
    return loss, count


def own_terms(
    settings: Settings, encoding: Encoding, batch: Tokens, step: Step
) -> Iterator[tuple[str, float, Scalar]]:
    """The name, weight and mean of each term that the user's config brings."""
    for name, options in settings.losses.items():
        loss, offered = own("loss", name), {"attention": encoding.attention, "step": step}
        named = offered.keys() & inspect.signature(loss).parameters
        passed: dict[str, Any] = {key: offered[key] for key in named}
        passed |= {key: value for key, value in options.items() if key != "weight"}
        if "attention" in passed and passed["attention"] is None:
            raise UserError(
                f"The loss {name} asks for attention, and {settings.model.family} has none. "
                "Use a family that has, such as advae."
            )
        term = jnp.asarray(loss(encoding.z, encoding.posterior, batch, **passed))
        if term.shape not in ((), batch.ids.shape[:1]):
            raise UserError(f"The loss {name} must give a number a sentence, not {term.shape}.")
        yield name, float(options["weight"]), term.mean()
