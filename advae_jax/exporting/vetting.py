"""What of a model may be handed on: no table gets an entry that comes from only a few sentences.

The vocabulary can't lose a word, so the user is asked about its rare ones. The cutter forgets its
rare words, and the prior is fitted again without rare phrases.
"""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from advae_jax.cutting import Cutter
from advae_jax.cutting.privacy import FEWEST_SENTENCES, exportable_words
from advae_jax.data.pieces import as_piece
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import MARKERS, Vocabulary
from advae_jax.errors import UserError, printable
from advae_jax.inference.network import Network
from advae_jax.models.prior import LearnedPrior
from advae_jax.runs import arrays
from advae_jax.runs.exports import shipped_ancestors
from advae_jax.runs.folder import Folder
from advae_jax.runs.state import Learned, training_text
from advae_jax.runs.workdir import Workdir
from advae_jax.training.backbone_words import dictionary
from advae_jax.training.prior import fit_prior

log = logging.getLogger(__name__)

MOST_COMPARED = 2000  # held-out sentences, on which the export's cut is compared with the run's
_ALLOW = "--allow_rare_words (allow_rare_words=True in Python)"


class RareWords(UserError):
    """The vocabulary has words that may be private. `words` lists them, names and numbers first."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        super().__init__(
            f"The model can't work without its vocabulary, and {len(words):,} of its words are in "
            f"under {FEWEST_SENTENCES} training sentences: "
            f"{printable(', '.join(words[:30]))}{', …' * (len(words) > 30)}. "
            f"If none is private, pass {_ALLOW}."
        )


class Findings(NamedTuple):
    rare_words: int  # in the vocabulary, and not from a public model
    checked: bool  # against the training text
    cut_otherwise: float | None  # the share of held-out sentences, if it was measured


def vetted(
    learned: Learned, network: Network, data: str, allowed: bool
) -> tuple[Learned, Findings]:
    text = _distinct_sentences(learned, data)
    public = _public_words(learned.folder)
    if known := dictionary(network.settings.model):  # these came from the backbone
        public |= set(map(as_piece, known.words))
    rare = _rare_words(network.vocabulary, public, text)
    if rare and not allowed:
        raise RareWords(rare)

    cutter, checked = network.cutter, bool(text)
    if cutter and cutter.arrays() and not _is_public(cutter, learned.folder):
        if hasattr(cutter, "knowing_only"):
            cutter = cutter.knowing_only(exportable_words(text, network.vocabulary))
        elif allowed:
            checked = False
        else:
            raise UserError(
                f"{type(cutter).__name__} has no knowing_only, so its tables can't be checked for "
                f"rare words. Add that method, or pass {_ALLOW}."
            )
    prior = _common_prior(dataclasses.replace(network, cutter=cutter), text)
    findings = Findings(len(rare), checked, _cut_otherwise(learned.folder, network.cutter, cutter))
    return learned._replace(cutter=cutter, prior=prior), findings


def _distinct_sentences(learned: Learned, data: str) -> list[Sentence]:
    try:
        return [] if data == "none" else list(dict.fromkeys(training_text(learned.folder, data)))
    except UserError as error:
        raise UserError(
            f"An export is checked against the training text. {error} If it "
            "is gone, --data=none exports the vocabulary unchecked, and no learned prior."
        ) from error


# The vocabulary


def _public_words(folder: Folder) -> set[str]:
    """The entries that came from a shipped model or a vetted export, and not from this text."""
    source = folder.info().get("source", {})
    if source.get("public"):
        return set(folder.vocabulary().spellings[: len(MARKERS) + source["words"]])
    return {word for model in shipped_ancestors(folder) for word in model.vocabulary().spellings}


def _looks_personal(word: str, written: Container[str]) -> bool:
    """It has a digit or a capital, or the text never writes it without one."""
    is_name = word != word.lower() or (word.capitalize() in written and word not in written)
    return is_name or any(map(str.isdigit, word))


def _rare_words(vocabulary: Vocabulary, public: set[str], text: Sequence[Sentence]) -> list[str]:
    """As text: those that look like a name or a number, then the others, each the rarest first."""
    own = vocabulary.from_the_text - public
    uses = Counter(index for sentence in text for index in set(vocabulary.ids(sentence)))
    for form in vocabulary.forms:  # "remembers" gives away no more than "remember" does
        together = sum(uses[index] for index in set(form))
        uses |= Counter(dict.fromkeys(form, together))
    rare = [
        # A word that this text lacks came from a private source, and is listed after this text's.
        (uses[index] or FEWEST_SENTENCES, vocabulary.text_of([index]) or spelling)
        for index, spelling in enumerate(vocabulary.spellings)
        if spelling in own and uses[index] < FEWEST_SENTENCES
    ]
    written = {word for sentence in text for word in re.findall(r"\w+", sentence.text)}
    rarest_first = dict.fromkeys(word for _, word in sorted(rare))
    return sorted(rarest_first, key=lambda word: not _looks_personal(word, written))


# The cutter


def _is_public(cutter: Cutter, folder: Folder) -> bool:
    """Whether fine-tuning kept it from a shipped model or a vetted export."""
    source = folder.info().get("source", {})
    if source.get("public"):
        return bool(source["cutter"])
    ours = cutter.arrays()
    shipped = filter(None, map(arrays.load_cutter, shipped_ancestors(folder)))
    return any(
        all(np.array_equal(table, theirs.get(name, ())) for name, table in ours.items())
        for theirs in (other.arrays() for other in shipped)
    )


def _cut_otherwise(folder: Folder, before: Cutter | None, after: Cutter | None) -> float | None:
    if not (before and after and isinstance(folder, Workdir)):  # an export holds no sentences
        return None
    sentences = [*folder.held_out("valid"), *folder.held_out("test")][:MOST_COMPARED]
    pairs = () if after is before else zip(before.cut(sentences), after.cut(sentences), strict=True)
    count = sum(list(one) != list(other) for one, other in pairs)
    log.info(
        f"The export cuts {count / len(sentences):.1%} of {len(sentences):,} held-out sentences "
        "otherwise than its run."
    )
    return count / len(sentences)


# The prior


def _common_prior(network: Network, text: Sequence[Sentence]) -> LearnedPrior | None:
    if not network.prior:
        return None
    prior = fit_prior(network, text, fewest=FEWEST_SENTENCES) if text else None
    if prior and prior.shares.any(axis=0).all():
        return prior
    log.warning("The learned prior is left out: the text shows too few common phrases.")
    return None
