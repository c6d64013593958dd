"""The two training objectives. Each returns a sum and the count that it is to be divided by,
so that devices and hosts can add theirs up and divide once.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.training.schedules import Scalar

TokenNLL = Float[Array, "batch length"]  # 0 on padding
Counted = Bool[Array, "batch length"]
LevelKL = Float[Array, "batch levels"]


def beta_vae(
    nll: TokenNLL, counted: Counted, kl: LevelKL, ramp: Scalar, beta: Scalar
) -> tuple[Scalar, Scalar]:
    """The paper's equation 1, negated: NLL + β KL for each sentence."""
    return nll.sum() + ramp * beta * kl.sum(), jnp.float32(len(nll))


def max_kl(
    nll: TokenNLL, counted: Counted, kl: LevelKL, ramp: Scalar, beta: Scalar
) -> tuple[Scalar, Scalar]:
    """The forerunner's equation 2 as its program has it: max(NLL, α KL_max / β) for each token."""
    floor = ramp * kl.max(axis=1, keepdims=True) / beta
    return jnp.maximum(nll, floor).sum(where=counted), counted.sum(dtype=jnp.float32)


OBJECTIVES = {"beta_vae": beta_vae, "max_kl": max_kl}
