"""Near changes of a phrase: its head word gives way to a word that the backbone finds close to it.

the old doctors   →   the old physicians, the old surgeons, the old nurses, ...
"""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from advae_jax.data.pieces import Pieces
from advae_jax.inference.network import Network
from advae_jax.models.guided_advae import TRAITS
from advae_jax.models.interface import FROZEN
from advae_jax.priors.gaps import NEGATIVES, Gap, VerbGap, stems
from advae_jax.syntax.form import head_word
from advae_jax.syntax.lexicon import FUNCTION_WORDS, forms, lemma_of, lemmas, verb_tags, word_set
from advae_jax.syntax.verbs import AUXILIARIES
from advae_jax.syntax.words import Word
from advae_jax.text_edits.forms import article

NEIGHBOURS = 24
_KINDS = {"NN": "NOUN", "VB": "VERB", "JJ": "ADJ", "RB": "ADV"}  # by how a Penn tag begins
_INFLECTED = ("NNS", "VBZ", "VBD", "VBN", "VBG", "JJR", "JJS")
_PRONOUNS = {
    "subj": ("he", "she", "it", "we", "they", "you", "I"),
    "dobj": ("him", "her", "it", "us", "them", "you", "me"),
}
# The backbone makes nothing of "be" alone: its nearest verbs are "berry" and "behold".
_NEAR_BE = sorted(
    word_set(
        """seem appear become remain stay prove look feel get represent constitute form make mean
        involve exist stand lie come"""
    )
)
_ARTICLE = re.compile(r"\b[aA]n? $")


class Swaps(NamedTuple):
    """A phrase is `before`, then one of `words`, then `after`."""

    before: str
    words: list[str]
    after: str
    old: str = ""  # what stands there now

    @property
    def phrases(self) -> list[str]:
        return [self.before + word + self.after for word in self.words]


class NearWords:
    """The words are the model's own pieces, which its frozen vectors place."""

    def __init__(self, network: Network) -> None:
        self._network, self._of_kind = network, dict[str, tuple[list[str], np.ndarray]]()

    @cached_property
    def _frozen(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(x) for name, x in self._network.params[FROZEN].items()}

    def _words(self, kind: str) -> tuple[list[str], Float[np.ndarray, "words size"]]:
        """The lemmas of one part of speech or, for "NAME", the names.

        A verb is placed by its past tense. The backbone takes a bare "train" for the noun.
        """

        def is_one(word: str) -> bool:
            if kind == "NAME":  # a shorter one is more often the start of a name: "Kar"
                is_common = any(lemmas(word.lower(), k) for k in _KINDS.values())
                return word.istitle() and len(word) > 3 and not is_common
            if kind == "VERB":
                is_past = word.islower() and "VBD" in verb_tags(word)
                lemma = lemma_of(word, "VBD") if is_past else ""
                return is_past and lemmas(lemma, "VERB")[:1] == (lemma,)  # not "consisted-ed"
            return word.islower() and word in lemmas(word, kind)

        if kind not in self._of_kind:
            vocabulary = self._network.vocabulary
            assert isinstance(vocabulary, Pieces)
            pieces = map(vocabulary.piece, range(len(vocabulary)))
            whole = {at: p[1:] for at, p in enumerate(pieces) if re.fullmatch(r" [a-zA-Z]{2,}", p)}
            banned = FUNCTION_WORDS | AUXILIARIES
            kept = {at: w for at, w in whole.items() if w.lower() not in banned and is_one(w)}
            words = [lemma_of(w, "VBD") if kind == "VERB" else w for w in kept.values()]
            self._of_kind[kind] = words, self._frozen["vectors"][[*kept], :-TRAITS]
        return self._of_kind[kind]

    def _nearest(self, lemma: str, kind: str) -> list[str]:
        placed = forms(lemma, "VBD")[0] if kind == "VERB" else lemma
        frozen, (words, vectors) = self._frozen, self._words(kind)
        meaning = self._network.backbone.embed([placed])[0] @ frozen["projection"]
        order = np.argsort(vectors @ ((frozen["centre"] - meaning) * frozen["whitening"]))
        return [*dict.fromkeys(words[at] for at in order[: 2 * NEIGHBOURS])]

    def _neighbours(self, head: Word, gap: Gap) -> list[str]:
        """In the head's own form."""
        if head.tag == "PRP":
            pronouns = _PRONOUNS.get(gap.role, _PRONOUNS["dobj"])
            return [word for word in pronouns if word.lower() != head.lower]
        tag = "VB" if isinstance(gap, VerbGap) and head.tag[:2] != "VB" else head.tag
        is_name = tag.startswith("NNP") and not head.text.islower()
        if not (kind := "NAME" if is_name else _KINDS.get(tag[:2])):
            return []
        lemma = lemma_of(head.lower, tag) if tag == "NNS" or kind == "VERB" else head.text
        is_be = isinstance(gap, VerbGap) and gap.clause and gap.clause.group.chain[-1].lemma == "be"
        near = _NEAR_BE if is_be else self._nearest(lemma, kind)
        taken = gap.taken | stems(head.lower)
        new = [w for w in near if not (stems(w.lower()) & taken or gap.is_scrap(w.lower()))]
        tag = (
            {"VBP": "VB"}.get(gap.form, gap.form) if isinstance(gap, VerbGap) and gap.form else tag
        )
        return [forms(word, tag)[0] if tag in _INFLECTED else word for word in new[:NEIGHBOURS]]

    def swaps(self, gap: Gap) -> Swaps:
        """It has no words if the parser finds no head in the gap, or one such as "3" or "none"."""
        head, (start, end) = gap.clause and head_word(gap.clause, gap.role), gap.span
        if not head or not start <= head.start < end or head.lower in NEGATIVES:
            return Swaps("", [], "")
        words, text = self._neighbours(head, gap), gap.sentence.text
        if isinstance(gap, VerbGap):  # which knows how to inflect them
            words = [phrase[len(gap.kept) :] for phrase in map(gap.phrase, words) if phrase]
            return Swaps(gap.kept, words, "", text[head.start : end])
        before = text[start : head.start]
        if old := _ARTICLE.search(before):
            words = [f"{old[0][0]}{'n' * (article(word) == 'an')} {word}" for word in words]
            before = before[: old.start()]
        elif head.text[0].isupper() and head.text != "I":
            words = [word[0].upper() + word[1:] for word in words]
        words = words if before else list(map(gap.cased, words))
        return Swaps(before, words, text[head.end : end], text[start + len(before) : head.end])
