"""The latent side of the networks: reading variables off a sequence, and handing them on."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from advae_jax.models.gaussian import Gaussian, Latents
from advae_jax.models.layers import Layer, Mask, Sizes, States, Weigh, dense, over_keys
from advae_jax.settings import ModelSettings

standard_init = nn.initializers.normal(1.0)


def gaussian_from(mean: Latents, raw_std: Latents) -> Gaussian:
    """The deviation is a softplus. Densities are float32 at any precision of the network."""
    return Gaussian(mean.astype(jnp.float32), nn.softplus(raw_std.astype(jnp.float32)))


class LatentReader(nn.Module):
    """One learned query a variable reads a sequence by cross-attention (paper, figure 2b)."""

    settings: ModelSettings
    sizes: Sizes
    layers: int
    own_heads: bool = False  # a mean and a deviation head for each variable
    weigh: Weigh = over_keys  # turns the scores of (variables, tokens) into weights

    @nn.compact
    def __call__(
        self, source: States, mask: Mask | None = None
    ) -> tuple[Gaussian, Float[Array, "batch layers heads variables length"]]:
        shape = (self.settings.num_variables, self.sizes.width)
        queries = self.param("queries", standard_init, shape).astype(self.sizes.dtype)
        x = jnp.broadcast_to(queries, (len(source), *shape))
        attention = []
        for index in range(self.layers):
            layer = Layer(self.sizes, self.weigh, name=f"layers_{index}")
            if self.settings.query_self_attention:
                x = layer.attend_to_self(x)
            x, weights = layer.attend_to(x, layer.cross_attention.remember(source, source), mask)
            x = layer.mlp(x)
            attention.append(weights)
        return gaussian_from(self._head("mean", x), self._head("std", x)), jnp.stack(attention, 1)

    def _head(self, name: str, x: States) -> Latents:
        size = self.settings.meaning_size
        if not self.own_heads:
            return dense(size, self.sizes.dtype, name)(x)
        init = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform", batch_axis=0)
        variables, width = x.shape[1:]
        kernels = self.param(f"{name}_kernels", init, (variables, width, size))
        biases = self.param(f"{name}_biases", nn.initializers.zeros, (variables, size))
        return jnp.einsum("bvw,vws->bvs", x, kernels) + biases


class LatentEncoder(nn.Module):
    """Makes source tokens of the variables (paper, figure 2c).

    Under the prior all variables look alike, so each is joined with a learned identifier.
    """

    settings: ModelSettings
    sizes: Sizes

    @nn.compact
    def __call__(self, z: Latents) -> States:
        settings, width, dtype = self.settings, self.sizes.width, self.sizes.dtype
        if not settings.identifiers_each_layer:
            z = self._identified(z, "identifiers", settings.identifier_size)
        x = dense(width, dtype, "input")(z)
        for index in range(settings.latent_layers):
            layer = Layer(self.sizes, name=f"layers_{index}")
            if settings.identifiers_each_layer:
                half = dense(width // 2, dtype, f"halve_{index}")(x)
                queries, keys, values = (
                    self._identified(half, f"{use}_identifiers_{index}", width // 2)
                    for use in ("query", "key", "value")
                )
                memory = layer.self_attention.remember(keys, values)
                x = layer.attend_to_self(x, memory=memory, queries=queries)
            else:
                x = layer.attend_to_self(x)
            x = layer.mlp(x)
        return x

    def _identified(self, x: States, name: str, size: int) -> States:
        identifiers = self.param(name, standard_init, (x.shape[1], size)).astype(x.dtype)
        return jnp.concatenate([x, jnp.broadcast_to(identifiers, (*x.shape[:2], size))], axis=-1)
