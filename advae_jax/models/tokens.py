"""The token side of the networks: embeddings, the token encoder and the token decoder."""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from advae_jax.data.vocabulary import START, UNKNOWN
from advae_jax.models import softmax
from advae_jax.models.interface import Ids, Logits, Tokens
from advae_jax.models.layers import KeysValues, Layer, Mask, Sizes, States, dense
from advae_jax.settings import MAX_POSITIONS, ModelSettings


def stack_sizes(settings: ModelSettings, dtype: Any, width: int, mlp_factor: int = 1) -> Sizes:
    return Sizes(
        width, settings.heads, width * mlp_factor, settings.dropout, settings.inner_dropout, dtype
    )


def sinusoids(positions: Int[Array, "*shape"], width: int) -> Float[Array, "*shape width"]:
    """Position codes: sines in even columns, cosines in odd ones."""
    columns = np.arange(width)
    # Damage moves the end marker up to twice the length limit.
    angles = np.arange(2 * MAX_POSITIONS)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    table = np.where(columns % 2, np.cos(angles), np.sin(angles))
    return jnp.asarray(table, jnp.float32)[positions]


class Embedding(nn.Module):
    """One table for the encoder's input, the decoder's input and the output layer."""

    settings: ModelSettings
    vocabulary_size: int
    dtype: Any
    is_frozen: ClassVar[bool] = False

    def setup(self) -> None:
        scale, size = self.settings.embedding_scale, self.settings.embedding_size
        uniform = partial(jax.random.uniform, dtype=jnp.float32, minval=-scale, maxval=scale)
        self.table = self.param("table", uniform, (self.vocabulary_size, size))
        if self.settings.frequent_words:
            self.any_rare_word = self.param("any_rare_word", uniform, (1, size))

    def __call__(self, ids: Ids) -> States:
        return (self.table[ids] / self.settings.embedding_scale).astype(self.dtype)

    def with_word_dropout(self, ids: Ids) -> States:
        """The decoder's input. Hiding some of its own past makes it lean on z."""
        rate, to_zero = self.settings.word_dropout, self.settings.word_dropout_to == "zero"
        if not self.has_rng("dropout"):
            return self(ids) * (1 - rate) if to_zero else self(ids)
        dropped = jax.random.bernoulli(self.make_rng("dropout"), rate, ids.shape)
        if to_zero:
            return jnp.where(dropped[..., None], 0, self(ids))
        return self(jnp.where(dropped & (ids != START), UNKNOWN, ids))

    def levels(self) -> tuple[softmax.Table, softmax.Table] | None:
        """The tables of a softmax in two levels. Words are numbered from the most frequent."""
        count = self.settings.frequent_words
        if not 0 < count < self.vocabulary_size:
            return None
        return jnp.concatenate([self.table[:count], self.any_rare_word]), self.table[count:]

    def logits(self, x: States) -> Logits:
        levels = self.levels()
        return softmax.two_level_logits(x, *levels) if levels else softmax.logits(x, self.table)

    def best(
        self,
        x: softmax.Rows,
        banned: Array,
        wanted: softmax.Wanted,
        lift: softmax.Lift = softmax.NO_LIFT,
    ) -> softmax.Words:
        if levels := self.levels():
            return softmax.two_level_best(x, levels[0], self.table, banned, wanted, lift)
        lifted = self.logits(x) + lift.of(jnp.arange(len(x)), slice(None))
        return softmax.best(jnp.where(banned, -jnp.inf, lifted))

    def nll(self, x: States, words: Ids, fixed: bool = False) -> Float[Array, "batch length"]:
        """The gradient of two levels is written by hand, so `jvp` needs them `fixed`."""
        if not (levels := self.levels()):
            return softmax.nll_from_logits(self.logits(x), words)
        x, levels = jax.lax.stop_gradient((x, levels)) if fixed else (x, levels)
        flat = softmax.two_level_nll(
            x.reshape(words.size, -1), *levels, words.ravel(), self.is_frozen
        )
        return flat.reshape(words.shape)


class TokenEncoder(nn.Module):
    sizes: Sizes
    layers: int

    @nn.compact
    def __call__(self, embedded: States, tokens: Tokens, together: Mask | bool = True) -> States:
        """A token attends to the visible tokens that it is `together` with."""
        mask = tokens.visible[:, None, :] & together
        x = dense(self.sizes.width, self.sizes.dtype, "input")(embedded)
        x += sinusoids(tokens.positions, self.sizes.width).astype(x.dtype)
        for index in range(self.layers):
            layer = Layer(self.sizes, name=f"layers_{index}")
            x = layer.mlp(layer.attend_to_self(x, mask))
        return x


class DecoderCache(NamedTuple):
    past: list[KeysValues]  # of the tokens so far, for each layer
    sources: list[KeysValues]  # of the latent variables, for each layer; or empty


class TokenDecoder(nn.Module):
    """Causal self-attention and, if it is started with a source, cross-attention to that."""

    sizes: Sizes
    depth: int
    embedding_size: int

    def setup(self) -> None:
        self.input = dense(self.sizes.width, self.sizes.dtype)
        self.layers = [Layer(self.sizes) for _ in range(self.depth)]
        self.output = dense(self.embedding_size, self.sizes.dtype)

    def start(self, batch: int, length: int, source: States | None) -> DecoderCache:
        sizes = self.sizes
        empty = jnp.zeros((batch, sizes.heads, length, sizes.width // sizes.heads), sizes.dtype)
        past = [KeysValues(empty, empty)] * self.depth
        if source is None:
            return DecoderCache(past, [])
        return DecoderCache(
            past, [layer.cross_attention.remember(source, source) for layer in self.layers]
        )

    def __call__(
        self, cache: DecoderCache, embedded: States, position: Array | int
    ) -> tuple[States, DecoderCache]:
        places = position + jnp.arange(embedded.shape[1])
        return self.through_layers(cache, self.input(embedded), places, position)

    def through_layers(
        self,
        cache: DecoderCache,
        x: States,
        places: Int[Array, "..."],
        position: Array | int,
        together: Mask | bool = True,
    ) -> tuple[States, DecoderCache]:
        """`places` get the position codes; `position` is where `x` goes in the cache."""
        x += sinusoids(places, self.sizes.width).astype(x.dtype)
        positions = position + jnp.arange(x.shape[1])
        causal = (jnp.arange(cache.past[0].keys.shape[2]) <= positions[:, None])[None]
        past = []
        for index, layer in enumerate(self.layers):
            past.append(
                jax.tree.map(
                    lambda old, new: jax.lax.dynamic_update_slice_in_dim(old, new, position, 2),
                    cache.past[index],
                    layer.self_attention.remember(x, x),
                )
            )
            x = layer.attend_to_self(x, causal & together, past[index])
            if cache.sources:
                x, _ = layer.attend_to(x, cache.sources[index])
            x = layer.mlp(x)
        return self.output(x), DecoderCache(past, cache.sources)
