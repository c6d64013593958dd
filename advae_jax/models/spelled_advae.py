"""The framed model, with variables that can carry any phrase to the letter.

    a variable = [ meaning | number | a block of spelling for each place in the phrase ]

Attention reads the *meaning* and the Transformer decodes it, as in `FramedADVAE`. The *spelling*
holds what the meaning leaves open. In each block, the piece at that place has left its code, the
more strongly the more it surprises the Transformer:

    block = amplitude(−log p(piece | meaning, pieces so far)) × code(piece) + noise
    logit(piece) = log p(piece | meaning, pieces so far) + TRUST × max(0, block · code(piece))² / 2

But for TRUST, the last term is the log likelihood ratio of "this code is in the block" to "the
block is noise". Under N(0, I) it is much like Gumbel noise, so the decoder writes a sample of its
language model.

*Number* is the subject's. The verb's variable and the Transformer know "is" and "are" as one word.
The subject's meaning gives the odds of the two, and its number says which of them it came with.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from advae_jax.data.vocabulary import PAD, PLACEHOLDERS
from advae_jax.models import softmax
from advae_jax.models.framed_advae import FIRST_PLACEHOLDER, FramedADVAE, framed
from advae_jax.models.gaussian import Gaussian, Latents
from advae_jax.models.interface import (
    Cache,
    Encoding,
    FirstPlaces,
    Ids,
    Logits,
    TokenNLL,
    Tokens,
    decoder_inputs,
)
from advae_jax.models.layers import States, dense
from advae_jax.models.phrase_advae import part, places_in_slot
from advae_jax.settings import MAX_POSITIONS

SUBJECT, VERB = PLACEHOLDERS.index("<SUBJ>"), PLACEHOLDERS.index("<VERB>")
# The spelling has few weights, and needs every piece's logit. So it trains on one place in so many.
STRIDE = 16
TRUST = 0.5  # acts as the temperature of what N(0, I) gives


class MeaningCache(NamedTuple):
    transformer: Cache
    singular: Float[Array, "batch 1"]  # the log odds of "is" to "are"


class Reading(NamedTuple):
    """What the Transformer makes of a sentence, given the meaning alone."""

    states: States
    singular: Float[Array, "batch 1"]
    nll: TokenNLL  # with the verb in its plain form


class SpelledCache(NamedTuple):
    meaning: MeaningCache
    number: Float[Array, "batch 1"]
    spelling: Float[Array, "batch variables blocks block_size"]


def opens_verb(inputs: Ids) -> Bool[Array, "batch length"]:
    return inputs == FIRST_PLACEHOLDER + VERB


def evidence(match: Array) -> Array:
    return TRUST * nn.relu(match) ** 2 / 2


def form_nll(numbers: Array, singular: Array, number: Array | float = 0.0) -> Array:
    """−log p of a form, given its plain one: 0 for a piece that has no number."""
    odds = singular + evidence(jnp.asarray(number)) - evidence(-jnp.asarray(number))
    return jnp.abs(numbers) * nn.softplus(-numbers * odds)


class SpelledADVAE(FramedADVAE):
    def setup(self) -> None:
        super().setup()
        shape = (self.vocabulary_size, self.settings.block_size)
        self.unscaled_codes = self.param("codes", nn.initializers.normal(0.1), shape)
        self.gains = self.param("gains", nn.initializers.zeros, (2,))
        self.singular = dense(1, jnp.float32)

    def codes(self) -> softmax.Table:
        return self.unscaled_codes / jnp.linalg.norm(self.unscaled_codes, axis=1, keepdims=True)

    def amplitude(self, surprise: TokenNLL) -> Float[Array, "batch length"]:
        slope, least = 10 * self.gains  # or they would take thousands of steps to grow
        return nn.softplus(least + slope * jnp.sqrt(jax.lax.stop_gradient(surprise).clip(0)))

    def without_number(self) -> tuple[Int[Array, " vocabulary"], Float[Array, " vocabulary"]]:
        """Each piece's plain form, and its number: 1 as "is" has, −1 as "are", or 0."""
        plain, number = np.arange(self.vocabulary_size), np.zeros(self.vocabulary_size, np.float32)
        for with_s, other in self.forms:
            plain[with_s], number[with_s], number[other] = other, 1, -1
        return jnp.asarray(plain), jnp.asarray(number)

    def plain_verb(self, ids: Ids, inputs: Ids) -> tuple[Ids, TokenNLL]:
        """The ids with the verb's first piece in its plain form, and the number taken from it."""
        (plain, number_of), is_verb = self.without_number(), opens_verb(inputs)
        return jnp.where(is_verb, plain[ids], ids), is_verb * number_of[ids]

    def block_of(self, places: Ids) -> tuple[Ids, Float[Array, "batch length block_size"]]:
        """A phrase that is too long goes round the blocks again, each time under other signs."""
        shape = (2 * MAX_POSITIONS, self.settings.block_size)
        signs = np.random.RandomState(0).choice([-1, 1], shape)  # NumPy keeps this stream fixed
        rounds, blocks = jnp.divmod(places, self.settings.spelling_blocks)
        return blocks, jnp.asarray(signs * signs[0], jnp.float32)[rounds]

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        return self.read_and_spell(tokens, noise, fixed=True)[0]

    def read_and_spell(
        self, tokens: Tokens, noise: Latents, fixed: bool = False
    ) -> tuple[Encoding, Reading]:
        """q(meaning | x) q(spelling, number | meaning, x), and the reading behind the second."""
        whole, places = framed(tokens)
        size, inputs = self.settings.meaning_size, decoder_inputs(whole.ids)
        slots, (ids, numbers) = self.turns(inputs), self.plain_verb(whole.ids, inputs)
        meaning = self.read_framed(whole._replace(ids=ids), places, noise[..., :size])
        reading = self.read_meaning(meaning.z, inputs, whole.ids, fixed)

        blocks, signs = self.block_of(places_in_slot(slots))
        amplitudes = self.amplitude(reading.nll) * (ids != PAD)
        marks = amplitudes[..., None] * signs * self.codes()[ids]
        rows, variables, _ = noise.shape
        empty = jnp.zeros((rows, variables, self.settings.spelling_blocks, marks.shape[-1]))
        spelling = empty.at[jnp.arange(rows)[:, None], slots, blocks].add(marks)
        of_verb = (self.amplitude(form_nll(numbers, reading.singular)) * numbers).sum(axis=1)
        number = jnp.zeros((rows, variables, 1)).at[:, SUBJECT, 0].set(of_verb)

        rest = jnp.concatenate([number, spelling.reshape(rows, variables, -1)], axis=-1)
        posterior = Gaussian(
            jnp.concatenate([meaning.posterior.mean, rest], axis=-1),
            jnp.concatenate([meaning.posterior.std, jnp.ones_like(rest)], axis=-1),
        )
        z = jnp.concatenate([meaning.z, rest + noise[..., size:]], axis=-1)
        return Encoding(posterior, z, meaning.attention), reading

    def start_meaning(self, meaning: Latents, length: int) -> MeaningCache:
        cache = super().start(meaning, length)
        return MeaningCache(cache, self.singular(cache.sources[:, SUBJECT]))

    def read_meaning(self, z: Latents, inputs: Ids, targets: Ids, fixed: bool = False) -> Reading:
        cache, singular = self.start_meaning(z[..., : self.settings.meaning_size], inputs.shape[1])
        x, plain = self.read(cache, inputs, 0)[0], self.plain_verb(targets, inputs)[0]
        return Reading(x, singular, self.embedding.nll(x, plain, fixed))

    def start(self, z: Latents, length: int) -> Cache:
        z, size = jnp.asarray(z), self.settings.meaning_size
        spelling = z[..., size + 1 :].reshape(*z.shape[:2], self.settings.spelling_blocks, -1)
        meaning = self.start_meaning(z[..., :size], length)
        return SpelledCache(meaning, z[:, SUBJECT, size, None], spelling)

    def context(self, inputs: Ids, slots: Ids) -> tuple[Ids, Ids]:
        return super().context(self.plain_verb(inputs, decoder_inputs(inputs))[0], slots)

    def blocks(self, cache: SpelledCache, inputs: Ids, position: Array | int, count: int) -> States:
        """Those that spell what follows `count` of the decoder's inputs, from `position` on."""
        slots = self.turns(inputs)
        blocks, signs = self.block_of(places_in_slot(slots, position, count))
        rows = jnp.arange(len(slots))[:, None]
        return signs * cache.spelling[rows, part(slots, position, count), blocks]

    def read_spelled(
        self, cache: SpelledCache, inputs: Ids, position: Array | int
    ) -> tuple[States, States, SpelledCache]:
        """The Transformer's output, and the blocks."""
        x, transformer = self.read(cache.meaning.transformer, inputs, position)
        blocks = self.blocks(cache, transformer.inputs, position, inputs.shape[1])
        return x, blocks, cache._replace(meaning=cache.meaning._replace(transformer=transformer))

    def advance(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[Logits, Cache]:
        x, blocks, cache = self.read_spelled(cache, inputs, position)
        logits = self.embedding.logits(x) + evidence(softmax.logits(blocks, self.codes()))
        plain, number_of = self.without_number()
        shares = form_nll(number_of, cache.meaning.singular, cache.number)[:, None]
        return jnp.where(opens_verb(inputs)[..., None], logits[..., plain] - shares, logits), cache

    def advance_greedily(
        self, cache: Cache, inputs: Ids, position: Array, banned: Array, wanted: softmax.Wanted
    ) -> tuple[softmax.Words, Cache]:
        """A verb's plain form stands for the likelier of its two, until it has been chosen."""
        x, blocks, cache = self.read_spelled(cache, inputs, position)
        (_, number_of), codes, is_verb = self.without_number(), self.codes(), opens_verb(inputs)
        both = form_nll(jnp.array([1, -1]), cache.meaning.singular, cache.number)
        cost = is_verb * both.min(axis=1, keepdims=True)

        def lift(rows: Array, words: slice) -> Array:
            spelled = evidence(softmax.logits(blocks[rows, 0], codes[words]))
            spelled -= cost[rows] * (number_of[words] < 0)
            return jnp.where(is_verb[rows] & (number_of[words] > 0), -jnp.inf, spelled)

        best = self.embedding.best(x[:, 0], banned, wanted, lift)
        with_s = np.arange(self.vocabulary_size)
        with_s[[plain for _, plain in self.forms]] = [marked for marked, _ in self.forms]
        is_singular = is_verb[:, 0] & (both[:, 0] < both[:, 1])
        return jnp.where(is_singular, jnp.asarray(with_s)[best], best), cache

    def nll(self, z: Latents, inputs: Ids, targets: Ids) -> TokenNLL:
        return self.nlls(z, self.read_meaning(z, inputs, targets), inputs, targets)[0]

    def autoencode(
        self, tokens: Tokens, noise: Latents, targets: Ids, first: FirstPlaces = None
    ) -> tuple[Encoding, TokenNLL, TokenNLL]:
        """One reading serves the encoder and the decoder, unless a subclass sets them apart."""
        inputs, family = decoder_inputs(targets), type(self)
        if family.encode is SpelledADVAE.encode and family.targets is SpelledADVAE.targets:
            encoding, reading = self.read_and_spell(tokens, noise)
        else:
            encoding = self.encode(tokens, noise)
            reading = self.read_meaning(encoding.z, inputs, targets)
        return encoding, *self.nlls(encoding.z, reading, inputs, targets, first)

    def nlls(
        self, z: Latents, reading: Reading, inputs: Ids, targets: Ids, first: FirstPlaces = None
    ) -> tuple[TokenNLL, TokenNLL]:
        """With `first`, the NLL is an estimate: from every STRIDE-th place on from that one."""
        cache, (rows, length) = self.start(z, inputs.shape[1]), inputs.shape
        targets, numbers = self.plain_verb(targets, inputs)
        by_meaning = reading.nll + form_nll(numbers, reading.singular)

        stride, first = (1, jnp.zeros(rows, int)) if first is None else (STRIDE, first % STRIDE)
        at = jnp.arange(rows)[:, None], first[:, None] + jnp.arange(0, length, stride)
        # The Transformer learns by the meaning alone, or it would leave everything to spelling.
        logits = self.embedding.logits(reading.states[at])
        logits, singular = jax.lax.stop_gradient((logits, reading.singular))
        logits += evidence(softmax.logits(self.blocks(cache, inputs, 0, length)[at], self.codes()))
        nll = stride * softmax.nll_from_logits(logits, targets[at])
        return form_nll(numbers, singular, cache.number).at[at].add(nll, mode="drop"), by_meaning
