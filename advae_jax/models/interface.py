"""What every model family offers. Training and evaluation use nothing else."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import END, PAD, START, Forms
from advae_jax.models.gaussian import Gaussian, Latents, standard_normal
from advae_jax.models.precision import compiled_in_haste
from advae_jax.models.softmax import Wanted, Words, best, nll_from_logits
from advae_jax.settings import MAX_POSITIONS, ModelSettings
from advae_jax.syntax.form import FORMS

Ids = Int[Array, "batch length"]
Logits = Float[Array, "batch length vocabulary"]
TokenNLL = Float[Array, "batch length"]
FirstPlaces = Int[Array, " batch"] | None  # see `SpelledADVAE.spelled_nll`
Params = Any  # a tree of arrays
Cache = Any  # a tree of arrays, each with the batch as its first axis

FROZEN = "frozen"  # the weights under this name, if a model has any, aren't trained


class Tokens(NamedTuple):
    """A model's input. Damage in training changes what the encoder is shown of it."""

    ids: Ids
    positions: Ids
    visible: Bool[Array, "batch length"]
    slots: Ids  # each word's variable, by the cutter; otherwise `num_variables`
    features: Float[Array, "batch features"] | None = None  # from `model.backbone`, if there is one


def whole_sentences(batch: Batch, mask_padding: bool) -> Tokens:
    ids, slots, features = batch
    positions = jnp.broadcast_to(jnp.arange(ids.shape[1]), ids.shape)
    visible = ids != PAD if mask_padding else jnp.ones(ids.shape, bool)
    return Tokens(ids, positions, visible, slots, features)


def decoder_inputs(targets: Ids) -> Ids:
    """The targets one place later, behind the start marker."""
    return jnp.pad(targets[:, :-1], ((0, 0), (1, 0)), constant_values=START)


def part(x: Ids, position: Array | int, count: int) -> Ids:
    return jax.lax.dynamic_slice_in_dim(x, position, count, 1)


def places_in_slot(slots: Ids, position: Array | int = 0, count: int = 0) -> Ids:
    """How many earlier tokens have the same slot: for all, or for `count` from `position` on."""
    count = count or slots.shape[1]
    earlier = jnp.arange(slots.shape[1]) < position + jnp.arange(count)[:, None]
    return ((part(slots, position, count)[:, :, None] == slots[:, None, :]) & earlier).sum(axis=-1)


class Encoding(NamedTuple):
    posterior: Gaussian
    z: Latents
    # Each variable's attention to the tokens, if the family has any. Where the variables also
    # attend to earlier variables, that share is what these weights lack of summing to 1.
    attention: Float[Array, "batch layers heads variables length"] | None = None
    reading: Any = None  # work of the encoder's that the family's `autoencode` can use again


class SentenceVAE(nn.Module):
    """A VAE over sentences. Dropout is on exactly when `apply` is given a "dropout" key."""

    settings: ModelSettings
    vocabulary_size: int
    dtype: Any = jnp.float32
    forms: Forms = ()

    has_attention: ClassVar[bool] = False
    variable_names: ClassVar[tuple[str, ...]] = ()  # if the family itself gives each a part to play
    has_spelling: ClassVar[bool] = False  # dimensions after a variable's meaning that only spell
    # False where a variable's prior reads variables that the posterior drew from that variable.
    closed_form_kl_is_exact: ClassVar[bool] = True

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        """q(z | x) and the sample that `noise` picks from it; zero noise picks the means."""
        raise NotImplementedError

    def prior(self, z: Latents) -> Gaussian:
        """p(z). A level's part may depend on the levels of `z` above it, and on no others."""
        return standard_normal(z)

    def targets(self, tokens: Tokens) -> Ids:
        """What the decoder writes for these sentences."""
        return tokens.ids

    @property
    def breaks(self) -> int:
        """How many markers the targets may have inside a sentence. Generation drops them."""
        return 0

    @property
    def feature_size(self) -> int:
        """The numbers that a backbone gives a sentence: each phrase's embedding and form."""
        settings = self.settings
        return settings.num_variables * (settings.width + len(FORMS)) if settings.backbone else 0

    def slot_of_capital(self, cut: Sequence[int]) -> int:
        """Which variable holds a sentence's capital, given its words' slots."""
        return cut[0] if len(cut) else 0

    def start(self, z: Latents, length: int) -> Cache:
        """All that the decoder keeps of `z` and, as it goes, of up to `length` tokens."""
        raise NotImplementedError

    def advance(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[Logits, Cache]:
        """Reads `inputs`, the first of them at `position`, and predicts the token after each."""
        raise NotImplementedError

    def advance_greedily(
        self, cache: Cache, inputs: Ids, position: Array, banned: Array, wanted: Wanted
    ) -> tuple[Words, Cache]:
        """Reads one token, and gives each wanted row's likeliest next word that isn't banned."""
        logits, cache = self.advance(cache, inputs, position)
        return best(jnp.where(banned, -jnp.inf, logits[:, 0])), cache

    def decode(self, z: Latents, inputs: Ids) -> Logits:
        """p(x | z) for all positions at once."""
        return self.advance(self.start(z, inputs.shape[1]), inputs, 0)[0]

    def nll(self, z: Latents, inputs: Ids, targets: Ids) -> TokenNLL:
        """−log p of each target. A family may have a cheaper way than through all the logits."""
        return nll_from_logits(self.decode(z, inputs), targets)

    def autoencode(
        self, tokens: Tokens, noise: Latents, targets: Ids, first: FirstPlaces = None
    ) -> tuple[Encoding, TokenNLL, TokenNLL]:
        """`encode`, `nll` at its z, and that without the spelling, in the family that has any."""
        encoding = self.encode(tokens, noise)
        nll = self.nll(encoding.z, decoder_inputs(targets), targets)
        return encoding, nll, nll

    # Generation writes rows. A row is a sentence, unless a family can write parts of one apart.

    def rows(self, z: np.ndarray) -> Any:
        """A tree of host arrays, with the same number of rows for each sentence in turn."""
        return z

    def expected_lengths(self, rows: Any) -> Int[np.ndarray, " rows"]:
        """A guess, by which rows are batched."""
        return np.full(len(rows), MAX_POSITIONS * 2)

    def start_rows(self, rows: Any, length: int) -> tuple[Cache, Int[Array, " rows"]]:
        """`start`, and the marker that opens each row."""
        return self.start(rows, length), jnp.full(len(rows), START)

    def ends_row(self, openers: Array, words: Array) -> Array:
        return words == END

    def rows_used(self, last: Sequence[int]) -> list[int]:
        """Which of its rows a sentence has, given the last, which is written first."""
        return [0]

    def joined(self, rows: Mapping[int, Sequence[int]]) -> list[int]:
        """One sentence's targets, from its rows."""
        return list(rows[0])

    def posterior_of(self, tokens: Tokens) -> Gaussian:
        """q(z | x). A level that reads other variables reads their means."""
        noise = jnp.zeros((len(tokens.ids), *self.settings.latent_shape), jnp.float32)
        return self.encode(tokens, noise).posterior

    def log_likelihood(self, z: Latents, tokens: Tokens) -> Float[Array, " batch"]:
        """log p(x | z), by way of all the logits, so that any transformation of JAX applies."""
        targets = self.targets(tokens)
        nll = nll_from_logits(self.decode(z, decoder_inputs(targets)), targets)
        return -nll.sum(axis=1, where=targets != PAD)

    def __call__(
        self, tokens: Tokens, noise: Latents | None = None, inputs: Ids | None = None
    ) -> tuple[Encoding, Gaussian, Logits]:
        """By default, at the posterior means and with the sentences themselves as the inputs."""
        shape = (len(tokens.ids), *self.settings.latent_shape)
        encoding = self.encode(tokens, jnp.zeros(shape, jnp.float32) if noise is None else noise)
        inputs = decoder_inputs(self.targets(tokens)) if inputs is None else inputs
        return encoding, self.prior(encoding.z), self.decode(encoding.z, inputs)


def learned_part(params: Params) -> Params:
    return {name: part for name, part in params.items() if name != FROZEN}


def initial_params(model: SentenceVAE, key: PRNGKeyArray) -> Params:
    ids = jnp.full((1, 2), END)
    noise = jnp.zeros((1, *model.settings.latent_shape))
    batch = Batch(ids, 0 * ids, jnp.zeros((1, model.feature_size)) if model.feature_size else None)
    return model.init(key, whole_sentences(batch, True), noise, ids)["params"]


@jax.enable_x64(False)
def untrained_params(model: SentenceVAE, seed: int, frozen_from: Params = None) -> Params:
    """The random weights of a run with this seed, and any frozen ones of `frozen_from`."""
    key = jax.random.fold_in(jax.random.key(seed), 2**32 - 1)
    params = compiled_in_haste(initial_params)(model, key)
    return params | {FROZEN: frozen_from[FROZEN]} if FROZEN in (frozen_from or ()) else params


@jax.enable_x64(False)
def param_shapes(model: SentenceVAE) -> Params:
    return compiled_in_haste(initial_params).eval_shape(model, jax.random.key(0))


def join_variables(parts: list[Gaussian]) -> Gaussian:
    """Several levels' Gaussians as one."""
    joined: Gaussian = jax.tree.map(lambda *arrays: jnp.concatenate(arrays, axis=1), *parts)
    return joined
