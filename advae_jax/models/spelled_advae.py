"""Our default: one autoencoder of phrases, applied to each of a sentence's five (`phrases.py`).

    phrase → token encoder → its variable's query → meaning → Transformer → phrase
    a variable = [ meaning | number | a block of spelling for each place in the phrase ]

The *spelling* holds what the meaning leaves open. In each block, the piece at that place has left
its code, the more strongly the more it surprises the Transformer:

    block = amplitude(−log p(piece | meaning, pieces so far)) × code(piece) + noise
    logit(piece) = log p(piece | meaning, pieces so far) + TRUST × max(0, block · code(piece))² / 2

But for TRUST, the last term is the log likelihood ratio of "this code is in the block" to "the
block is noise". Under N(0, I) it is much like Gumbel noise, so the decoder writes a sample of its
language model.

The subject's meaning gives the odds of the verb's forms (`agreement.py`). *Number* corrects those
odds, just as the spelling corrects the Transformer.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from advae_jax.data.vocabulary import END, PAD
from advae_jax.models import agreement, phrases, softmax
from advae_jax.models.advae import ADVAE
from advae_jax.models.agreement import Odds, Takers, form_nll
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
from advae_jax.models.phrases import FRAME, OPENERS, SUBJECT, VERB, Phrases
from advae_jax.models.tokens import DecoderCache
from advae_jax.settings import FAMILIES, MAX_POSITIONS

# The spelling has few weights, and needs every piece's logit. So it trains on one place in so many.
STRIDE = 16
TRUST = 0.5  # acts as the temperature of what N(0, I) gives
_NUMBERED = np.array([SUBJECT, VERB])  # the variables whose numbers correct the two odds

Spelling = Float[Array, "batch variables blocks block_size"]
Blocks = Float[Array, "batch length block_size"]


class Reading(NamedTuple):
    """What the Transformer makes of some sentences, given the meanings alone."""

    states: States
    nll: TokenNLL  # with the verb in its plain form
    odds: Odds  # of the verb's forms


class Writing(NamedTuple):
    """The decoder's cache."""

    past: DecoderCache
    inputs: Ids  # so far
    sources: Float[Array, "batch variables width"]
    odds: Odds
    spelling: Spelling
    slot: Int[Array, " batch"] | None = None  # where a row has only one phrase


class PhraseRows(NamedTuple):
    """All that a phrase is written from."""

    slot: Int[np.ndarray, " rows"]
    own: Float[np.ndarray, "rows size"]  # its variable
    others: Float[np.ndarray, "rows variables meaning+1"]  # the meanings and numbers that it reads


def evidence(match: Array) -> Array:
    return TRUST * nn.relu(match) ** 2 / 2


class SpelledADVAE(ADVAE):
    variable_names: ClassVar[tuple[str, ...]] = ("subj", "verb", "dobj", "pobj", "frame")
    has_spelling: ClassVar[bool] = True

    def setup(self) -> None:
        super().setup()
        self.set_up_spelling()

    def set_up_spelling(self) -> None:
        shape = (self.vocabulary_size, self.settings.block_size)
        self.unscaled_codes = self.param("codes", nn.initializers.normal(0.1), shape)
        self.gains = self.param("gains", nn.initializers.zeros, (2,))
        self.singular, self.first_person = dense(1, jnp.float32), dense(1, jnp.float32)
        self.verbs = agreement.verbs(self.forms, self.vocabulary_size)

    @property
    def breaks(self) -> int:
        return 2 * FRAME

    def targets(self, tokens: Tokens) -> Ids:
        return phrases.with_markers(tokens)[0].ids

    def slot_of_capital(self, cut: Sequence[int]) -> int:
        return FRAME

    # The meaning

    def plain(self, ids: Ids, is_verb: Array) -> Ids:
        return jnp.where(is_verb, self.verbs.plain[ids], ids)

    def with_plain_verb(self, row: Phrases) -> Phrases:
        return row._replace(inputs=self.plain(row.inputs, (row.slots == VERB) & (row.places == 1)))

    def encode_meaning(self, tokens: Tokens, noise: Latents) -> Encoding:
        """q(meaning | x). Attention to a placeholder counts for the end marker."""
        read = phrases.at_places(*phrases.with_markers(tokens))
        is_verb = (read.slots == VERB) & (read.positions == 0)
        encoding = self.read_by_slot(read._replace(ids=self.plain(read.ids, is_verb)), noise)
        assert encoding.attention is not None
        on_words, at_end = encoding.attention[..., :-FRAME], tokens.ids == END
        rest = at_end[:, None, None, None] * (1 - on_words.sum(-1, keepdims=True))
        return encoding._replace(attention=on_words + rest)

    def sources(self, z: Latents) -> States:
        """The meanings, as the Transformer takes them."""
        return self.latent_encoder(z[..., : self.settings.meaning_size])

    def transformer(
        self,
        past: DecoderCache,
        sources: States,
        so_far: Phrases,
        position: Array | int,
        count: int,
    ) -> tuple[States, DecoderCache]:
        """Reads `count` inputs from `position` on. Each sees its own phrase and meaning alone."""
        new = self.with_plain_verb(so_far.part(position, count))
        x = self.token_decoder.input(self.embedding.with_word_dropout(new.inputs))
        x += jnp.take_along_axis(sources, new.slots[..., None], 1)
        together = new.slots[:, :, None] == so_far.slots[:, None, :]
        return self.token_decoder.through_layers(past, x, new.places, position, together)

    def subjects_odds(self, sources: States) -> Odds:
        singular = self.singular(sources[:, SUBJECT])
        if all(form.first == form.plain for form in self.forms):
            return jnp.hstack([singular, jnp.full_like(singular, agreement.NEVER)])
        return jnp.hstack([singular, self.first_person(sources[:, SUBJECT])])

    def read_meaning(self, z: Latents, row: Phrases, targets: Ids, fixed: bool = False) -> Reading:
        sources, length = self.sources(z), targets.shape[1]
        past = self.token_decoder.start(len(z), length, None)
        x, _ = self.transformer(past, sources, row, 0, length)
        nll = self.embedding.nll(x, self.plain(targets, row.opens_verb), fixed)
        return Reading(x, nll, self.subjects_odds(sources))

    def takers(self, row: Phrases, targets: Ids) -> Takers:
        """Of each sentence's verb."""
        return self.verbs.takers[(targets * row.opens_verb).max(axis=1)]

    def with_form(self, reading: Reading, row: Phrases, targets: Ids) -> TokenNLL:
        of_form = form_nll(self.takers(row, targets), reading.odds)
        return reading.nll + row.opens_verb * of_form[:, None]

    # The spelling and the number

    def codes(self) -> softmax.Table:
        return self.unscaled_codes / jnp.linalg.norm(self.unscaled_codes, axis=1, keepdims=True)

    def amplitude(self, surprise: Array) -> Array:
        slope, least = 10 * self.gains  # or they would take thousands of steps to grow
        return nn.softplus(least + slope * jnp.sqrt(jax.lax.stop_gradient(surprise).clip(0)))

    def block_of(self, places: Ids) -> tuple[Ids, Blocks]:
        """A phrase that is too long goes round the blocks again, each time under other signs."""
        shape = (2 * MAX_POSITIONS, self.settings.block_size)
        signs = np.random.RandomState(0).choice([-1, 1], shape)  # NumPy keeps this stream fixed
        rounds, blocks = jnp.divmod(places, self.settings.spelling_blocks)
        return blocks, jnp.asarray(signs * signs[0], jnp.float32)[rounds]

    def spell(self, reading: Reading, row: Phrases, targets: Ids) -> Latents:
        """The mean of q(number, spelling | meaning, x), whose deviation is 1."""
        settings, count = self.settings, len(targets)
        blocks, signs = self.block_of(row.places)
        codes = self.codes()[self.plain(targets, row.opens_verb)]
        marks = (self.amplitude(reading.nll) * (targets != PAD))[..., None] * signs * codes
        empty = jnp.zeros((count, FRAME + 1, settings.spelling_blocks, settings.block_size))
        spelling = empty.at[jnp.arange(count)[:, None], row.slots, blocks].add(marks)
        ways, surprises = agreement.corrections(self.takers(row, targets), reading.odds)
        number = (
            jnp.zeros((count, FRAME + 1)).at[:, _NUMBERED].set(ways * self.amplitude(surprises))
        )
        return jnp.dstack([number, spelling.reshape(count, FRAME + 1, -1)])

    def corrected(self, odds: Odds, z: Latents) -> Odds:
        number = z[:, _NUMBERED, self.settings.meaning_size]
        return odds + evidence(number) - evidence(-number)

    def spelling_of(self, z: Latents) -> Spelling:
        settings = self.settings
        return z[..., settings.meaning_size + 1 :].reshape(
            *z.shape[:2], settings.spelling_blocks, -1
        )

    def blocks(self, spelling: Spelling, row: Phrases) -> Blocks:
        """Those that spell what follows each input."""
        blocks, signs = self.block_of(row.places)
        return signs * spelling[jnp.arange(len(spelling))[:, None], row.slots, blocks]

    # Encoding, and the likelihood

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        """q(meaning | x) q(number, spelling | meaning, x)."""
        size, targets = self.settings.meaning_size, self.targets(tokens)
        meaning = self.encode_meaning(tokens, noise[..., :size])
        row = phrases.of_sentences(decoder_inputs(targets))
        # Only training, which alone has a key for dropout, takes a gradient through this reading.
        reading = self.read_meaning(meaning.z, row, targets, fixed=not self.has_rng("dropout"))
        rest = self.spell(reading, row, targets)
        posterior = Gaussian(
            jnp.dstack([meaning.posterior.mean, rest]),
            jnp.dstack([meaning.posterior.std, jnp.ones_like(rest)]),
        )
        z = jnp.dstack([meaning.z, rest + noise[..., size:]])
        return Encoding(posterior, z, meaning.attention, (tokens, z, reading))

    def nll(self, z: Latents, inputs: Ids, targets: Ids) -> TokenNLL:
        row = phrases.of_sentences(inputs)
        return self.spelled_nll(z, self.read_meaning(z, row, targets), row, targets)

    def autoencode(
        self, tokens: Tokens, noise: Latents, targets: Ids, first: FirstPlaces = None
    ) -> tuple[Encoding, TokenNLL, TokenNLL]:
        """The encoder's reading serves again, if it is of these very tokens and this very z."""
        encoding, row = self.encode(tokens, noise), phrases.of_sentences(decoder_inputs(targets))
        of_tokens, of_z, reading = encoding.reading or [None] * 3
        if reading is None or of_tokens is not tokens or of_z is not encoding.z:
            reading = self.read_meaning(encoding.z, row, targets)
        nll = self.spelled_nll(encoding.z, reading, row, targets, first)
        return encoding, nll, self.with_form(reading, row, targets)

    def spelled_nll(
        self, z: Latents, reading: Reading, row: Phrases, targets: Ids, first: FirstPlaces = None
    ) -> TokenNLL:
        """With `first`, it is an estimate: from every STRIDE-th place on from that one."""
        z, (count, length) = jnp.asarray(z), targets.shape
        stride, first = (1, jnp.zeros(count, int)) if first is None else (STRIDE, first % STRIDE)
        at = jnp.arange(count)[:, None], first[:, None] + jnp.arange(0, length, stride)
        # The Transformer learns by the meaning alone, or it would leave everything to spelling.
        logits, odds = jax.lax.stop_gradient(
            (self.embedding.logits(reading.states[at]), reading.odds)
        )
        logits += evidence(softmax.logits(self.blocks(self.spelling_of(z), row)[at], self.codes()))
        nll = stride * softmax.nll_from_logits(logits, self.plain(targets, row.opens_verb)[at])
        of_form = form_nll(self.takers(row, targets), self.corrected(odds, z))
        return (row.opens_verb * of_form[:, None]).at[at].add(nll, mode="drop")

    # Writing

    def start(self, z: Latents, length: int) -> Cache:
        z = jnp.asarray(z)
        sources, past = self.sources(z), self.token_decoder.start(len(z), length, None)
        inputs = jnp.full((len(z), length), PAD)
        odds = self.corrected(self.subjects_odds(sources), z)
        return Writing(past, inputs, sources, odds, self.spelling_of(z))

    def read_on(
        self, cache: Writing, inputs: Ids, position: Array | int
    ) -> tuple[States, Phrases, Writing]:
        """The Transformer's output for some more inputs, and their phrases."""
        ids, count = (
            jax.lax.dynamic_update_slice_in_dim(cache.inputs, inputs, position, 1),
            inputs.shape[1],
        )
        so_far = (
            phrases.of_sentences(ids)
            if cache.slot is None
            else phrases.one_to_a_row(ids, cache.slot)
        )
        x, past = self.transformer(cache.past, cache.sources, so_far, position, count)
        return x, so_far.part(position, count), cache._replace(past=past, inputs=ids)

    def spelled(self, blocks: Array, inputs: Ids, codes: softmax.Table, words: slice) -> Array:
        """What each input's block adds to the logits of these pieces."""
        return evidence(softmax.logits(blocks, codes[words]))

    def advance(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[Logits, Cache]:
        x, new, cache = self.read_on(cache, inputs, position)
        blocks, logits = self.blocks(cache.spelling, new), self.embedding.logits(x)
        logits += self.spelled(blocks, inputs, self.codes(), slice(None))
        as_verb = (
            logits[..., self.verbs.plain]
            - form_nll(self.verbs.takers, cache.odds[:, None])[:, None]
        )
        return jnp.where(new.opens_verb[..., None], as_verb, logits), cache

    def advance_greedily(
        self, cache: Cache, inputs: Ids, position: Array, banned: Array, wanted: softmax.Wanted
    ) -> tuple[softmax.Words, Cache]:
        """A verb is chosen by its plain form, and then agrees with the likeliest kind of subject.

        Its likeliest form could be another: "was" serves two kinds, and would win after "we".
        """
        x, new, cache = self.read_on(cache, inputs, position)
        blocks, codes, verbs = self.blocks(cache.spelling, new)[:, 0], self.codes(), self.verbs
        is_verb, has_forms = new.opens_verb, (verbs.by_subject[:, 0] != verbs.by_subject[:, 1])
        is_plain = verbs.plain == jnp.arange(self.vocabulary_size)
        # What choosing its likelier form costs a verb. The few with a form for "I" pay alike.
        cost = form_nll(jnp.array([[1, 0, 0], [0, 1, 1]], bool), cache.odds[:, None]).min(axis=1)

        def lift(rows: Array, words: slice) -> Array:
            spelled = self.spelled(blocks[rows], inputs[rows, 0], codes, words)
            of_verb = jnp.where(is_plain[words], -cost[rows, None] * has_forms[words], -jnp.inf)
            return spelled + jnp.where(is_verb[rows], of_verb, 0)

        most = evidence(jnp.linalg.norm(blocks, axis=1))  # since each code has length 1
        best = self.embedding.best(x[:, 0], banned, wanted, softmax.Lift(lift, most))
        kind = agreement.log_p_of_kinds(cache.odds).argmax(axis=1)
        return jnp.where(is_verb[:, 0], verbs.by_subject[best, kind], best), cache

    # A row for each phrase

    def rows(self, z: np.ndarray) -> PhraseRows:
        """Only the verb reads another variable, unless the model mixes its variables."""
        settings, slots = self.settings, np.tile(np.arange(FRAME + 1, dtype=np.int32), len(z))
        others = np.repeat(z[..., : settings.meaning_size + 1], FRAME + 1, axis=0)
        if settings.family in FAMILIES and not settings.latent_layers:
            others = np.where((slots == VERB)[:, None, None], others[:, : SUBJECT + 1], 0)
        return PhraseRows(slots, z.reshape(-1, z.shape[2]), others)

    def expected_lengths(self, rows: PhraseRows) -> Int[np.ndarray, " rows"]:
        """A phrase that was encoded has spelled one block for each piece, and one for its end."""
        blocks = rows.own[:, self.settings.meaning_size + 1 :: self.settings.block_size] != 0
        return np.where(blocks.all(axis=1), 0, blocks.sum(axis=1))

    def start_rows(self, rows: PhraseRows, length: int) -> tuple[Cache, Int[Array, " rows"]]:
        count, read, size = rows.others.shape
        z = jnp.zeros((count, *self.settings.latent_shape)).at[:, :read, :size].set(rows.others)
        cache = self.start(z.at[jnp.arange(count), rows.slot].set(rows.own), length)
        return cache._replace(slot=rows.slot), jnp.array(OPENERS)[rows.slot]

    def ends_row(self, openers: Array, words: Array) -> Array:
        """Any marker ends a role's phrase."""
        is_marker = jnp.isin(words, jnp.array(OPENERS))
        return (words == END) | (is_marker & (openers != OPENERS[FRAME]))

    def rows_used(self, last: Sequence[int]) -> list[int]:
        return [*(slot for slot in range(FRAME) if OPENERS[slot] in last), FRAME]

    def joined(self, rows: Mapping[int, Sequence[int]]) -> list[int]:
        return phrases.joined(rows)
