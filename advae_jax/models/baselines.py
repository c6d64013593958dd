"""The paper's two baselines (section 6). Neither reads the sentence by cross-attention."""

import math
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from advae_jax.models.dropout import Dropout
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Encoding, Ids, Logits, SentenceVAE, Tokens
from advae_jax.models.latents import gaussian_from
from advae_jax.models.layers import States, dense, on_flat_rows
from advae_jax.models.tied_output import TiedOutput
from advae_jax.models.tokens import DecoderCache, Embedding, TokenDecoder, TokenEncoder, stack_sizes

Vector = Float[Array, "batch width"]


class PooledPosterior(nn.Module):
    """q(z | x) from one vector for the whole sentence."""

    @nn.compact
    def __call__(self, pooled: Vector, noise: Latents) -> Encoding:
        mean, raw_std = (
            dense(math.prod(noise.shape[1:]), pooled.dtype, name)(pooled).reshape(noise.shape)
            for name in ("mean", "std")
        )
        posterior = gaussian_from(mean, raw_std)
        return Encoding(posterior, posterior.sample(noise))


class TransformerVAE(TiedOutput):
    """Mean pooling over a Transformer encoder; z is the decoder's first token."""

    def setup(self) -> None:
        settings = self.settings
        encoder = stack_sizes(settings, self.dtype, settings.width)
        decoder = stack_sizes(settings, self.dtype, settings.decoder_width or settings.width)
        self.embedding = Embedding(settings, self.vocabulary_size, self.dtype)
        self.token_encoder = TokenEncoder(encoder, settings.encoder_layers)
        self.posterior = PooledPosterior()
        self.as_token = dense(settings.embedding_size, self.dtype)
        self.token_decoder = TokenDecoder(decoder, settings.decoder_layers, settings.embedding_size)

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        encoded = self.token_encoder(self.embedding(tokens.ids), tokens)
        return self.posterior(encoded.mean(axis=1, where=tokens.visible[..., None]), noise)

    def start(self, z: Latents, length: int) -> tuple[Vector, DecoderCache]:
        return self.as_token(z.reshape(len(z), -1)), self.token_decoder.start(len(z), length, None)

    def read(
        self, cache: tuple[Vector, DecoderCache], inputs: Ids, position: Array | int
    ) -> tuple[States, tuple[Vector, DecoderCache]]:
        z_token, past = cache
        is_first = (position + jnp.arange(inputs.shape[1]) == 0)[:, None]
        embedded = jnp.where(is_first, z_token[:, None], self.embedding.with_word_dropout(inputs))
        x, past = self.token_decoder(past, embedded, position)
        return x, (z_token, past)


class Memory(NamedTuple):
    hidden: Vector
    cell: Vector


class LSTM(nn.Module):
    """An LSTM layer that steps over hidden tokens, which Flax's `RNN` can do only at the end."""

    width: int
    reverse: bool = False

    @nn.compact
    def __call__(
        self, x: States, visible: Bool[Array, "batch length"], memory: Memory | None = None
    ) -> tuple[States, Memory]:
        recurrent = self.param(
            "recurrent", nn.initializers.orthogonal(), (self.width, 4 * self.width)
        ).astype(x.dtype)

        def step(old: Memory, inputs: tuple[Vector, Array]) -> tuple[Memory, Vector]:
            from_input, shown = inputs
            write, keep, new, read = jnp.split(from_input + old.hidden @ recurrent, 4, axis=-1)
            cell = nn.sigmoid(keep + 1) * old.cell + nn.sigmoid(write) * jnp.tanh(new)
            hidden = nn.sigmoid(read) * jnp.tanh(cell)
            kept = Memory(jnp.where(shown, hidden, old.hidden), jnp.where(shown, cell, old.cell))
            return kept, kept.hidden

        zeros = jnp.zeros((len(x), self.width), x.dtype)
        inputs = dense(4 * self.width, x.dtype, "input")(x.swapaxes(0, 1)), visible.T[..., None]
        memory, states = jax.lax.scan(
            step, memory or Memory(zeros, zeros), inputs, reverse=self.reverse
        )
        return states.swapaxes(0, 1), memory


def _zipf(key: Array, shape: tuple[int], dtype: Any) -> Array:
    """Word ids go by frequency, so this bias starts near the unigram distribution. Without it, the
    network learns that distribution first, through a large constant z that saturates the encoder.
    """
    return -jnp.log(jnp.arange(shape[0], dtype=dtype) + 1)


class SequenceVAE(SentenceVAE):
    """Bowman et al.'s VAE: a bidirectional LSTM encoder; z is joined to every decoder input."""

    def setup(self) -> None:
        settings = self.settings
        self.embedding = Embedding(settings, self.vocabulary_size, self.dtype)
        self.forwards = [LSTM(settings.width) for _ in range(settings.encoder_layers)]
        self.backwards = [LSTM(settings.width, True) for _ in range(settings.encoder_layers)]
        self.posterior = PooledPosterior()
        width = settings.decoder_width or settings.width
        self.decoder = [LSTM(width) for _ in range(settings.decoder_layers)]
        self.output = nn.Dense(
            self.vocabulary_size, dtype=self.dtype, bias_init=_zipf, dot_general=on_flat_rows
        )
        self.dropout = Dropout(settings.dropout)

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        x = self.embedding(tokens.ids)
        for forward, backward in zip(self.forwards, self.backwards, strict=True):
            x = self.dropout(x)
            (left, last), (right, first) = forward(x, tokens.visible), backward(x, tokens.visible)
            x = jnp.concatenate([left, right], axis=-1)
        return self.posterior(jnp.concatenate([last.hidden, first.hidden], axis=-1), noise)

    def start(self, z: Latents, length: int) -> tuple[Vector, list[Memory]]:
        zeros = jnp.zeros((len(z), self.decoder[0].width), self.dtype)
        return z.reshape(len(z), -1).astype(self.dtype), [Memory(zeros, zeros)] * len(self.decoder)

    def advance(
        self, cache: tuple[Vector, list[Memory]], inputs: Ids, position: Array | int
    ) -> tuple[Logits, tuple[Vector, list[Memory]]]:
        z, memories = cache
        x = self.embedding.with_word_dropout(inputs)
        x = jnp.concatenate([x, jnp.repeat(z[:, None], inputs.shape[1], axis=1)], axis=-1)
        updated = []
        for layer, memory in zip(self.decoder, memories, strict=True):
            x, memory = layer(x, jnp.ones(inputs.shape, bool), memory)
            x = self.dropout(x)
            updated.append(memory)
        return self.output(x).astype(jnp.float32), (z, updated)
