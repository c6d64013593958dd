"""The framed model, with variables that can carry any phrase to the letter.

    a variable = [ meaning | number | a block of spelling for each place in the phrase ]

Attention reads the *meaning* and the Transformer decodes it, as in `FramedADVAE`. In a block of
*spelling*, the piece at that place has left its code, as strongly as the encoder sees fit:

    block = amplitude × code(piece) + noise
    logit(piece) = log p(piece | meaning, pieces so far) + max(0, block · code(piece))² / 2

The last term is the log likelihood ratio of "this code is in the block" to "the block is noise".
Under N(0, I) it is much like Gumbel noise, so the decoder writes a sample of its language model.

*Number* is the subject's. The verb's variable holds "is" and "are" as one word, and the subject's
holds which of them it came with. Where it came with neither, the Transformer decides alone.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from advae_jax.data.vocabulary import PAD
from advae_jax.models import softmax
from advae_jax.models.framed_advae import FramedADVAE
from advae_jax.models.gaussian import Gaussian, Latents
from advae_jax.models.interface import Cache, Encoding, Ids, Logits, SentenceVAE, TokenNLL, Tokens
from advae_jax.models.layers import dense
from advae_jax.models.likelihood import decoder_inputs
from advae_jax.settings import MAX_POSITIONS

SUBJECT, VERB = 0, 1
# The spelling has few weights, and needs every piece's logit. So it trains on one place in so many.
STRIDE = 12


class SpelledCache(NamedTuple):
    meaning: Cache
    number: Float[Array, " batch"]
    spelling: Float[Array, "batch variables blocks block_size"]


def opens_verb(slots: Ids, places: Ids) -> Bool[Array, "batch length"]:
    return (slots == VERB) & (places == 0)


class SpelledADVAE(FramedADVAE):
    def setup(self) -> None:
        super().setup()
        shape = (self.vocabulary_size, self.settings.block_size)
        self.unscaled_codes = self.param("codes", nn.initializers.normal(0.1), shape)
        self.amplitudes = dense(2, jnp.float32)  # of a piece's code, and of its number

    def codes(self) -> softmax.Table:
        return self.unscaled_codes / jnp.linalg.norm(self.unscaled_codes, axis=1, keepdims=True)

    def without_number(self) -> tuple[Int[Array, " vocabulary"], Float[Array, " vocabulary"]]:
        """Each piece's plain form, and its number: 1 as "is" has, −1 as "are", or 0."""
        plain, number = np.arange(self.vocabulary_size), np.zeros(self.vocabulary_size, np.float32)
        for with_s, other in self.forms:
            plain[with_s], number[with_s], number[other] = other, 1, -1
        return jnp.asarray(plain), jnp.asarray(number)

    def block_of(self, places: Ids) -> tuple[Ids, Float[Array, "batch length block_size"]]:
        """A phrase that is too long goes round the blocks again, each time under other signs."""
        shape = (2 * MAX_POSITIONS, self.settings.block_size)
        signs = np.random.RandomState(0).choice([-1, 1], shape)  # NumPy keeps this stream fixed
        rounds, blocks = jnp.divmod(places, self.settings.spelling_blocks)
        return blocks, jnp.asarray(signs * signs[0], jnp.float32)[rounds]

    def read_by_slot(self, tokens: Tokens, noise: Latents) -> Encoding:
        slots, places = self.turns(decoder_inputs(tokens.ids))
        (plain, number_of), is_verb = self.without_number(), opens_verb(slots, places)
        ids = jnp.where(is_verb, plain[tokens.ids], tokens.ids)
        meaning, attention, encoded = self.attend_by_slot(tokens._replace(ids=ids))

        amplitudes = nn.softplus(self.amplitudes(jax.lax.stop_gradient(encoded)))
        blocks, signs = self.block_of(places)
        marks = amplitudes[..., :1] * signs * self.codes()[ids] * (ids != PAD)[..., None]
        rows, variables, _ = meaning.mean.shape
        empty = jnp.zeros((rows, variables, self.settings.spelling_blocks, marks.shape[-1]))
        spelling = empty.at[jnp.arange(rows)[:, None], slots, blocks].add(marks)
        of_verb = (amplitudes[..., 1] * number_of[tokens.ids]).sum(axis=1, where=is_verb)
        number = jnp.zeros((rows, variables, 1)).at[:, SUBJECT, 0].set(of_verb)

        rest = jnp.concatenate([number, spelling.reshape(rows, variables, -1)], axis=-1)
        posterior = Gaussian(
            jnp.concatenate([meaning.mean, rest], axis=-1),
            jnp.concatenate([meaning.std, jnp.ones_like(rest)], axis=-1),
        )
        return Encoding(posterior, posterior.sample(noise), attention)

    def start(self, z: Latents, length: int) -> Cache:
        size = self.settings.meaning_size
        spelling = jnp.asarray(z[..., size + 1 :]).reshape(
            *z.shape[:2], self.settings.spelling_blocks, -1
        )
        return SpelledCache(super().start(z[..., :size], length), z[:, SUBJECT, size], spelling)

    def evidence(self, cache: SpelledCache, slots: Ids, places: Ids) -> Logits:
        """What the spelling and the number add to each piece's logit at these places."""
        (plain, number_of), codes = self.without_number(), self.codes()
        blocks, signs = self.block_of(places)
        block = signs * cache.spelling[jnp.arange(len(slots))[:, None], slots, blocks]
        is_verb = opens_verb(slots, places)[..., None]
        by_piece, by_form = (softmax.logits(block, table) for table in (codes, codes[plain]))
        number = cache.number[:, None, None] * number_of
        # The number only counts against the other form, so that it favours no verb.
        against = is_verb * nn.relu(-number) ** 2
        return (nn.relu(jnp.where(is_verb, by_form, by_piece)) ** 2 - against) / 2

    def advance(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[Logits, Cache]:
        x, meaning = self.read(cache.meaning, inputs, position)
        evidence = self.evidence(cache, *self.turns_at(meaning.inputs, position, inputs.shape[1]))
        return self.embedding.logits(x) + evidence, cache._replace(meaning=meaning)

    def advance_greedily(
        self, cache: Cache, inputs: Ids, position: Array, banned: Array, wanted: softmax.Wanted
    ) -> tuple[softmax.Words, Cache]:
        """With no shortcut, since the spelling may lift any rare piece."""
        return SentenceVAE.advance_greedily(self, cache, inputs, position, banned, wanted)

    def nll(self, z: Latents, inputs: Ids, targets: Ids) -> TokenNLL:
        return self.nlls(z, inputs, targets)[0]

    def nlls(
        self, z: Latents, inputs: Ids, targets: Ids, first: Int[Array, " batch"] | None = None
    ) -> tuple[TokenNLL, TokenNLL]:
        """With `first`, the NLL is an estimate: from every STRIDE-th place on from that one."""
        cache, (rows, length) = self.start(z, inputs.shape[1]), inputs.shape
        x, _ = self.read(cache.meaning, inputs, 0)
        stride, first = (1, jnp.zeros(rows, int)) if first is None else (STRIDE, first % STRIDE)
        at = jnp.arange(rows)[:, None], first[:, None] + jnp.arange(0, length, stride)
        slots, places = self.turns(inputs)
        # The Transformer learns by the meaning alone, or it would leave everything to spelling.
        by_meaning = jax.lax.stop_gradient(self.embedding.logits(x[at]))
        logits = by_meaning + self.evidence(cache, slots[at], places[at])
        nll = stride * softmax.nll_from_logits(logits, targets[at])
        return jnp.zeros(inputs.shape).at[at].set(nll, mode="drop"), self.embedding.nll(x, targets)
