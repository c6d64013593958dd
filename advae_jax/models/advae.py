"""The Attention-Driven VAE (paper, section 4.2).

sentence → token encoder → latent reader → z → latent encoder → token decoder → sentence
"""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Bool

from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Encoding, Ids, Tokens
from advae_jax.models.latents import LatentEncoder, LatentReader
from advae_jax.models.layers import States
from advae_jax.models.tied_output import TiedOutput
from advae_jax.models.tokens import Embedding, TokenDecoder, TokenEncoder, stack_sizes


def readable(
    phrases: Ids, visible: Bool[Array, "batch length"], count: int
) -> Bool[Array, "batch variables length"]:
    """A variable's own phrase or, if that is empty, the end marker."""
    own = (phrases[:, None, :] == jnp.arange(count)[:, None]) & visible[:, None, :]
    end_marker = (phrases == count) & visible
    return jnp.where(own.any(axis=-1, keepdims=True), own, end_marker[:, None, :])


class ADVAE(TiedOutput):
    has_attention: ClassVar[bool] = True

    def setup(self) -> None:
        settings = self.settings
        decoder = stack_sizes(settings, self.dtype, settings.decoder_width or settings.width)
        self.embedding = Embedding(settings, self.vocabulary_size, self.dtype)
        self.token_encoder = self.new_token_encoder()
        self.latent_reader = self.new_reader(settings.reader_layers)
        self.latent_encoder = LatentEncoder(settings, decoder)
        self.token_decoder = TokenDecoder(decoder, settings.decoder_layers, settings.embedding_size)

    def new_token_encoder(self) -> TokenEncoder:
        sizes = stack_sizes(self.settings, self.dtype, self.settings.width)
        return TokenEncoder(sizes, self.settings.encoder_layers)

    def new_reader(self, layers: int, own_heads: bool = False) -> LatentReader:
        """What reads the variables off the tokens. A subclass may give any module with its call."""
        settings = self.settings
        factor = settings.reader_mlp_factor or settings.num_variables
        sizes = stack_sizes(settings, self.dtype, settings.width, factor)
        return LatentReader(settings, sizes, layers, own_heads)

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        encoded = self.token_encoder(self.embedding(tokens.ids), tokens)
        posterior, attention = self.latent_reader(encoded, tokens.visible[:, None, :])
        return Encoding(posterior, posterior.sample(noise), attention)

    def read_by_slot(self, tokens: Tokens, noise: Latents) -> Encoding:
        """`encode` for our families, in which nothing outside its phrase reaches a variable."""
        together = tokens.slots[:, :, None] == tokens.slots[:, None, :]
        encoded = self.token_encoder(self.embedding(tokens.ids), tokens, together)
        mask = readable(tokens.slots, tokens.visible, self.settings.num_variables)
        posterior, attention = self.latent_reader(encoded, mask)
        return Encoding(posterior, posterior.sample(noise), attention)

    def start(self, z: Latents, length: int) -> Cache:
        return self.token_decoder.start(len(z), length, self.latent_encoder(z))

    def read(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[States, Cache]:
        return self.token_decoder(cache, self.embedding.with_word_dropout(inputs), position)
