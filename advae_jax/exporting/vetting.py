"""What of a model may be handed on: no table gets an entry that comes from only a few sentences."""

import dataclasses
import logging
from collections import Counter

from advae_jax.errors import UserError, printable
from advae_jax.exporting.card import FEWEST_SENTENCES, Contents
from advae_jax.inference.network import Network
from advae_jax.runs.state import Learned, training_text
from advae_jax.training.prior import fit_prior

log = logging.getLogger(__name__)

_ALLOW = "--allow_rare_words (allow_rare_words=True in Python)"


class RareWords(UserError):
    """The vocabulary has words that may be private. `words` lists them, the rarest first."""

    def __init__(self, words: list[str], why: str) -> None:
        self.words = words
        super().__init__(
            f"The model can't work without its vocabulary, and {why}: "
            f"{printable(', '.join(words[:30]))}{', …' * (len(words) > 30)}. "
            f"If none is private, pass {_ALLOW}."
        )


def vetted(
    learned: Learned, network: Network, data: str, allowed: bool
) -> tuple[Learned, Contents]:
    try:
        text = [] if data == "none" else list(dict.fromkeys(training_text(learned.folder, data)))
    except UserError as error:
        raise UserError(
            f"An export is checked against the training text. {error} If it "
            "is gone, --data=none exports the vocabulary unchecked, and no learned prior."
        ) from error
    sentences_with = Counter(word for sentence in text for word in set(sentence.words))
    common = {word for word, count in sentences_with.items() if count >= FEWEST_SENTENCES}
    vocabulary = network.vocabulary
    ids = (index for sentence in text for index in set(vocabulary.ids(sentence)))
    uses = Counter(vocabulary.spellings[index] for index in ids)
    # Last come the words that aren't in this text at all: those of a model that was fine-tuned.
    rare = sorted(
        (word for word in vocabulary.from_the_text if uses[word] < FEWEST_SENTENCES),
        key=lambda word: (uses[word] or FEWEST_SENTENCES, word),
    )
    if rare and not allowed:
        why = f"{len(rare):,} of its words are in under {FEWEST_SENTENCES} training sentences"
        raise RareWords(rare, why)

    cutter, checked = network.cutter, bool(text)
    if cutter and hasattr(cutter, "knowing_only"):
        cutter = cutter.knowing_only({*common, *rare})
    elif cutter and cutter.arrays():
        checked = False
        if not allowed:
            raise UserError(
                f"{type(cutter).__name__} has no knowing_only, so its tables can't be checked for "
                f"rare words. Add that method, or pass {_ALLOW}."
            )
    prior = None
    if network.prior and text:
        network = dataclasses.replace(network, cutter=cutter)
        prior = fit_prior(network, network.batch(text), FEWEST_SENTENCES)
        prior = prior if prior.shares.any(axis=0).all() else None
    if network.prior and not prior:
        log.warning("The learned prior is left out: the text shows too few common phrases.")
    return learned._replace(cutter=cutter, prior=prior), Contents(len(rare), checked, bool(prior))
