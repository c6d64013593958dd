"""The model of `guided`: our default's decoder and spelling, under a frozen, pretrained encoder.

    phrase → `syntax/form.py` → backbone → projection ─┐
                          └──→ tense, number, ... ─────┴→ meaning → Transformer → phrase

Nothing in the encoder is learned, and the backbone runs before the module does: a batch brings its
`features`. The decoder writes in the backbone's terms. Each piece has a frozen vector, which is
the backbone's embedding of it, and

    logit(piece) = vector(piece) · (output + a × meaning − b × what the pieces so far have said)

where the Transformer gives the output, a and b. So it can write a word that it was never shown.
"""

from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from advae_jax.models.advae import readable
from advae_jax.models.gaussian import Gaussian, Latents
from advae_jax.models.interface import FROZEN, Encoding, Ids, Tokens
from advae_jax.models.latents import LatentEncoder
from advae_jax.models.layers import Mask, States, dense
from advae_jax.models.phrases import Phrases
from advae_jax.models.softmax import Table
from advae_jax.models.spelled_advae import SpelledADVAE
from advae_jax.models.tokens import DecoderCache, Embedding, TokenDecoder, stack_sizes
from advae_jax.syntax.form import FORMS

# A meaning's projected dimensions are about 1 in size, as N(0, I) has them. Beside that:
FORM = 4.0  # the value of a form that holds; one that doesn't is 0
DEVIATION = 0.2  # of the posterior
TRAITS = 20  # numbers after each piece's vector: its capital, its part of speech and so on
_INSIDE_A_WORD = 6.0  # nats that a piece loses for going on with a word, where nothing spells it
_GAIN = 4.0  # on vectors of length 1, or the logits would take thousands of steps to grow


class BackboneWords(Embedding):
    """The frozen vectors. Only the frequent pieces add one of their own."""

    vectors: Any
    is_frozen: ClassVar[bool] = True

    def setup(self) -> None:
        self.table = self.vectors
        self.frequent = min(self.settings.frequent_words, self.vocabulary_size - 1)
        shape = (self.frequent + 1, self.table.shape[1])  # the last stands for all the rare ones
        self.own = self.param("own", nn.initializers.normal(0.1), shape)

    def __call__(self, ids: Ids) -> States:
        own = self.own[jnp.minimum(ids, self.frequent)]
        return (_GAIN * self.table[ids] + own).astype(self.dtype)

    def levels(self) -> tuple[Table, Table]:
        frequent = jnp.pad(self.table[: self.frequent], ((0, 1), (0, 0)))
        return frequent + self.own / _GAIN, self.table[self.frequent :]


class GuidedADVAE(SpelledADVAE):
    @property
    def projected_size(self) -> int:
        return self.settings.meaning_size - len(FORMS)

    def setup(self) -> None:
        settings, size = self.settings, self.projected_size
        shapes = {
            "projection": (settings.width, size),
            "centre": (size,),  # of the pieces' meanings
            "whitening": (size,),  # 1 over their deviation, and over the root of `size`
            "vectors": (self.vocabulary_size, size + TRAITS),
        }
        # `training/backbone_words.py` fills these in.
        empty = self.param(FROZEN, lambda _: {name: jnp.zeros(of) for name, of in shapes.items()})
        self.frozen = jax.lax.stop_gradient(empty)
        sizes = stack_sizes(settings, self.dtype, settings.decoder_width or settings.width, 2)
        self.embedding = BackboneWords(
            settings, self.vocabulary_size, self.dtype, self.frozen["vectors"]
        )
        self.latent_encoder = LatentEncoder(settings, sizes)
        self.token_decoder = TokenDecoder(sizes, settings.decoder_layers, size + TRAITS + 2)
        self.log_weights = self.param("log_weights", nn.initializers.zeros, (size,))
        self.progress = dense(sizes.width, self.dtype)
        self.set_up_spelling()

    def encode_meaning(self, tokens: Tokens, noise: Latents) -> Encoding:
        """The backbone takes the mean over a phrase, which is attention to all of it alike."""
        assert tokens.features is not None
        features = tokens.features.reshape(*noise.shape[:2], -1)
        embedding, form = jnp.split(features, [self.settings.width], axis=-1)
        mean = jnp.dstack([embedding @ self.frozen["projection"], FORM * form])
        posterior = Gaussian(mean, jnp.full_like(mean, DEVIATION))
        own = readable(tokens.slots, tokens.visible, self.settings.num_variables)
        attention = own / own.sum(axis=-1, keepdims=True).clip(1)
        return Encoding(posterior, posterior.sample(noise), attention[:, None, None])

    def sources(self, z: Latents) -> States:
        """The meaning in the space of the pieces' vectors, then as the Transformer takes it."""
        size = self.projected_size
        white = (z[..., :size] - self.frozen["centre"]) * self.frozen["whitening"]
        meaning = jnp.dstack([white * size**0.5, z[..., size : self.settings.meaning_size]])
        return jnp.dstack([white * jnp.exp(self.log_weights), self.latent_encoder(meaning)])

    def spelled(self, blocks: Array, inputs: Ids, codes: Table, words: slice) -> Array:
        """Between two meanings, the decoder would glue parts of words into one that doesn't exist.

        The ending of "didn't" is so certain that it comes anyway.
        """
        starts_word, is_letters = (self.frozen["vectors"][:, -TRAITS + n] > 0 for n in (0, 1))
        is_unspelled = is_letters[inputs] & (blocks == 0).all(axis=-1)
        is_glued = is_unspelled[..., None] & (is_letters & ~starts_word)[words]
        return super().spelled(blocks, inputs, codes, words) - _INSIDE_A_WORD * is_glued

    def said(
        self, meanings: Latents, so_far: Phrases, earlier: Mask
    ) -> Float[Array, "batch count size"]:
        """The sum of a phrase's pieces so far, each weighted by how well it matches the meaning."""
        vectors = self.frozen["vectors"][so_far.inputs][..., : self.projected_size]
        meaning = jnp.take_along_axis(meanings, so_far.slots[..., None], 1)
        match = nn.relu((vectors * meaning).sum(axis=-1)) * (so_far.places > 0)  # not its opener
        return (earlier * match[:, None]) @ vectors

    def transformer(
        self,
        past: DecoderCache,
        sources: States,
        so_far: Phrases,
        position: Array | int,
        count: int,
    ) -> tuple[States, DecoderCache]:
        so_far, size = self.with_plain_verb(so_far), self.projected_size
        new = so_far.part(position, count)
        together = new.slots[:, :, None] == so_far.slots[:, None, :]
        earlier = jnp.arange(together.shape[2]) <= position + jnp.arange(count)[:, None]
        said = self.said(sources[..., :size], so_far, together & earlier)
        own = jnp.take_along_axis(sources, new.slots[..., None], 1)
        meaning, x = own[..., :size], own[..., size:].astype(self.dtype)

        # How much is left to say tells the Transformer when to stop.
        left = meaning - said
        amounts = jnp.dstack([(left**2).sum(-1), (said * meaning).sum(-1), (meaning**2).sum(-1)])
        x += self.progress(_GAIN * jnp.dstack([left, amounts]))
        x += self.token_decoder.input(self.embedding.with_word_dropout(new.inputs))
        x, past = self.token_decoder.through_layers(past, x, new.places, position, together)
        output, (a, b) = x[..., :-2], jnp.split(_GAIN * nn.softplus(x[..., -2:] + 1), 2, axis=-1)
        return _GAIN * output.at[..., :size].add((a * meaning - b * said).astype(x.dtype)), past
