"""Fits the learned prior to the training text, as the trained encoder reads it."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from advae_jax.data.batches import Batch
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import MARKERS, UNKNOWN
from advae_jax.inference.batching import in_batches
from advae_jax.inference.network import Network
from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Params, Tokens, whole_sentences
from advae_jax.models.phrases import with_markers
from advae_jax.models.prior import LearnedPrior, Towers
from advae_jax.runs import arrays
from advae_jax.runs.workdir import Workdir

log = logging.getLogger(__name__)

MOST_CODES = 360_000  # sentences × variables that are learned from
MOST_PHRASES = 10_000  # that can be drawn, over all variables
EPOCHS, BATCH, LEARNING_RATE = 8, 256, 4e-3

Phrase = tuple[int, ...]


def contrastive_loss(towers: Params, z: Latents, key: PRNGKeyArray) -> Float[Array, ""]:
    """InfoNCE: from some of a sentence's variables, tell its others from the batch's."""
    rate_key, mask_key = jax.random.split(key)
    given = jax.random.bernoulli(mask_key, jax.random.uniform(rate_key, (len(z), 1)), z.shape[:2])
    queries, keys = Towers(z.shape[1]).apply({"params": towers}, z, given)
    scores = jnp.einsum("avm,bvm->vab", queries, keys)
    losses = jax.nn.logsumexp(scores, axis=-1).T - (queries * keys).sum(axis=-1)
    return jnp.where(given, 0, losses).mean()


@jax.jit
def _fit_towers(z: Latents, key: PRNGKeyArray) -> Params:
    steps = EPOCHS * -(-len(z) // BATCH)
    optimizer = optax.adamw(optax.cosine_onecycle_schedule(steps, LEARNING_RATE, 0.15))
    first_key, key = jax.random.split(key)
    towers = Towers(z.shape[1]).init(first_key, z[:1], jnp.ones(z[:1].shape[:2], bool))["params"]

    def step(index: Array, state: tuple[Params, Params]) -> tuple[Params, Params]:
        towers, moments = state
        rows_key, mask_key = jax.random.split(jax.random.fold_in(key, index))
        batch = z[jax.random.randint(rows_key, (BATCH,), 0, len(z))]
        gradients = jax.grad(contrastive_loss)(towers, batch, mask_key)
        updates, moments = optimizer.update(gradients, moments, towers)
        return optax.apply_updates(towers, updates), moments

    return jax.lax.fori_loop(0, steps, step, (towers, optimizer.init(towers)))[0]


@jax.jit
def _framed(batch: Batch) -> Tokens:
    return with_markers(whole_sentences(batch, mask_padding=True))[0]


def _inventory(
    phrases: list[Phrase], most: int, fewest: int
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The row of one use of each of the commonest phrases, its frequency, and its scaled share."""
    uses, row_of = Counter(phrases), {phrase: row for row, phrase in enumerate(phrases)}
    common = [phrase for phrase, count in uses.most_common() if count >= fewest]
    kept = ([phrase for phrase in common if UNKNOWN not in phrase] or common)[:most]
    frequencies = np.array([uses[phrase] for phrase in kept]) / len(phrases)
    lengths = np.array(list(map(len, kept)), int)
    in_text, in_kept = (
        np.bincount(list(map(len, phrases))) / len(phrases),
        np.bincount(lengths, frequencies),
    )
    return (
        [row_of[phrase] for phrase in kept],
        frequencies,
        frequencies * in_text[lengths] / in_kept[lengths],
    )


def fit_prior(
    network: Network, text: Sequence[Sentence], batch: Batch | None = None, fewest: int = 1
) -> LearnedPrior:
    """Where a variable reads no phrase of its own, its whole sentence stands in for one.

    A phrase must be in `fewest` of the sentences. A network that has a prior already
    keeps its towers. `batch` is that of `text`, if it is at hand.
    """
    model, vocabulary, seed = network.model, network.vocabulary, network.settings.seed
    variables, size = model.settings.latent_shape
    enough = MOST_CODES // variables * fewest  # sentences
    rows = np.random.default_rng(seed).permutation(len(text))[:enough]
    text = [text[row] for row in rows]
    # Only the towers need a backbone's reading of every sentence.
    read = network.cut_pieces if network.prior else network.batch
    sentences = batch.take(rows) if batch else read(text)

    most = MOST_PHRASES // variables
    codes = np.zeros((most, variables, size), np.float32)
    frequencies, shares = np.zeros((2, most, variables), np.float32)
    absent = np.zeros((most, variables), bool)
    written = (vocabulary.text_of([index]) for index in range(len(MARKERS), len(vocabulary)))
    is_word = [False] * len(MARKERS) + [any(map(str.isalnum, word)) for word in written]
    ids, slots, _ = sentences
    if "frame" in network.slot_names:  # two frames differ if their placeholders stand otherwise
        ids, _, _, slots, _ = in_batches(_framed, Batch(ids, slots))
    for variable in range(variables):
        own = (slots == variable) | (not model.settings.read_phrases)
        phrases = [tuple(row[mask].tolist()) for row, mask in zip(ids, own, strict=True)]
        kept, *weights = _inventory(phrases, most, fewest)
        column = slice(len(kept)), variable
        codes[column] = network.means(sentences.take(kept) if batch else [text[r] for r in kept])[
            :, variable
        ]
        frequencies[column], shares[column] = weights
        absent[column] = [not any(is_word[word] for word in phrases[row]) for row in kept]
    used = shares.any(axis=1)
    if network.prior:
        towers = network.prior.towers
    else:
        towers = _fit_towers(network.meanings(sentences), jax.random.key(seed))
    columns = (x[used] for x in (codes, frequencies, shares, absent))
    return LearnedPrior._make([*columns, towers])


def fit_and_save(
    network: Network,
    text: Sequence[Sentence],
    workdir: Workdir,
    step: int,
    batch: Batch | None = None,
) -> LearnedPrior:
    """Returns it as it will be read, in half precision."""
    log.info("Fitting the learned prior.")
    arrays.save_prior(workdir.prior(step), fit_prior(network, text, batch), network.params)
    return cast(LearnedPrior, arrays.load_prior(workdir, workdir.prior(step)))
