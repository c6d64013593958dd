"""ADVAEs with several levels of variables. Level 0 is the top: its prior is N(0, I).

z lists the variables level by level, and the decoder reads them all.
"""

from typing import ClassVar

import jax.numpy as jnp

from advae_jax.models.advae import ADVAE
from advae_jax.models.gaussian import Gaussian, Latents, standard_normal
from advae_jax.models.interface import Encoding, Tokens, join_variables
from advae_jax.models.latents import LatentEncoder
from advae_jax.models.layers import dense
from advae_jax.models.tokens import stack_sizes


class HierarchicalADVAE(ADVAE):
    """The paper's appendix A: q(z | x) = ∏ q(zˡ | x) and p(z) = p(z⁰) ∏ p(zˡ | zˡ⁻¹)."""

    own_heads: ClassVar[bool] = False

    def setup(self) -> None:
        super().setup()
        settings, levels = self.settings, range(self.settings.levels)
        sizes = stack_sizes(settings, self.dtype, settings.width)
        self.readers = [self.new_reader(settings.reader_layers, self.own_heads) for _ in levels]
        self.prior_encoders = [LatentEncoder(settings, sizes) for _ in levels[1:]]
        self.prior_readers = [
            self.new_reader(settings.decoder_layers, self.own_heads) for _ in levels[1:]
        ]

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        encoded = self.token_encoder(self.embedding(tokens.ids), tokens)
        levels = [reader(encoded, tokens.visible[:, None, :]) for reader in self.readers]
        posterior = join_variables([gaussian for gaussian, _ in levels])
        attention = jnp.concatenate([weights for _, weights in levels], axis=3)
        return Encoding(posterior, posterior.sample(noise), attention)

    def parents(self, above: list[Latents]) -> Latents:
        """Which of the levels above it a level's prior reads."""
        return above[-1]

    def prior(self, z: Latents) -> Gaussian:
        levels = jnp.split(z, self.settings.levels, axis=1)
        priors = [standard_normal(levels[0])]
        for encoder, reader in zip(self.prior_encoders, self.prior_readers, strict=True):
            priors.append(reader(encoder(self.parents(levels[: len(priors)])))[0])
        return join_variables(priors)


class StructuredVAE(HierarchicalADVAE):
    """The forerunner: q(z₃|x) q(z₂|z₃,x) q(z₁|z₂,z₃,x) and p(z₁) p(z₂|z₁) p(z₃|z₁,z₂)."""

    own_heads: ClassVar[bool] = True
    closed_form_kl_is_exact: ClassVar[bool] = False  # the two chains run in opposite directions

    def setup(self) -> None:
        super().setup()
        self.token_encoders = [self.new_token_encoder() for _ in range(self.settings.levels)]
        self.as_tokens = dense(self.settings.width, self.dtype)

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        embedded, length = self.embedding(tokens.ids), tokens.ids.shape[1]
        noises = jnp.split(noise, self.settings.levels, axis=1)
        posteriors: list[Gaussian] = []
        attention = []
        z = noise[:, :0]  # the variables drawn so far, from the bottom level up
        for level in reversed(range(self.settings.levels)):
            source = self.token_encoders[level](embedded, tokens)
            if posteriors:
                source = jnp.concatenate([source, self.as_tokens(z)], axis=1)
            visible = jnp.concatenate([tokens.visible, jnp.ones(z.shape[:2], bool)], axis=1)
            posterior, weights = self.readers[level](source, visible[:, None, :])
            z = jnp.concatenate([posterior.sample(noises[level]), z], axis=1)
            posteriors.insert(0, posterior)
            attention.append(weights[..., :length])
        return Encoding(join_variables(posteriors), z, jnp.concatenate(attention[::-1], axis=3))

    def parents(self, above: list[Latents]) -> Latents:
        return jnp.concatenate(above, axis=1)
