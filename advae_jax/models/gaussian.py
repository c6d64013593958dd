"""Diagonal Gaussians over latent variables."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

Latents = Float[Array, "batch variables size"]
PerVariable = Float[Array, "batch variables"]


class Gaussian(NamedTuple):
    mean: Latents
    std: Latents

    def sample(self, noise: Latents) -> Latents:
        """The reparameterisation: standard normal noise in, a sample out."""
        return self.mean + self.std * noise

    def log_density(self, z: Latents) -> PerVariable:
        distance = (z - self.mean) / self.std
        return (-0.5 * distance**2 - jnp.log(self.std) - 0.5 * jnp.log(2 * jnp.pi)).sum(axis=-1)


def standard_normal(like: Latents) -> Gaussian:
    return Gaussian(jnp.zeros_like(like), jnp.ones_like(like))


def kl_divergence(q: Gaussian, p: Gaussian) -> PerVariable:
    """KL[q ‖ p] of each variable, in nats."""
    ratio = q.std / p.std
    distance = (q.mean - p.mean) / p.std
    return (0.5 * (ratio**2 + distance**2 - 1) - jnp.log(ratio)).sum(axis=-1)
