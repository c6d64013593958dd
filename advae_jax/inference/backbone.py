"""`model.backbone`: the frozen sentence encoder, and what it makes of a sentence's phrases."""

import os
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from advae_jax.models.pretrained import hub
from advae_jax.models.pretrained.bert import Bert
from advae_jax.settings import ModelSettings
from advae_jax.syntax.form import FORMS, Lemmatised
from advae_jax.syntax.lexicon import lemmas, word_set

ADVICE = (
    "The backbone is a BERT, by its name or its folder (config.json, tokenizer.json and "
    "model.safetensors). For a trained model, set ADVAE_BACKBONE to a folder with the same weights."
)
MOST_REMEMBERED = 10_000  # texts
_AT_ONCE = 8192  # texts
_SHORT_WORDS = word_set(
    "a i am an as at be by do go he if in is it me my no of on or so to up us we mr ms dr tv uk"
)


class Backbone:
    def __init__(self, name: str, revision: str = "") -> None:
        config, self.tokenizer, weights, self.revision = hub.load(name, "bert", ADVICE, revision)
        try:
            self._bert = Bert.of(config, weights)
        except KeyError as error:
            raise hub.cannot_load(name, f"it has no {error}", ADVICE) from error
        self.tokenizer.enable_truncation(self._bert.most_pieces)
        self.width, self.checksum = self._bert.shape.hidden_size, self._bert.checksum()
        self._known: dict[str, np.ndarray] = {}

    def embed(self, texts: Sequence[str]) -> Float[np.ndarray, "texts width"]:
        """Each has length 1, but that of "" is 0. A text that comes again is embedded once."""
        known = self._known  # another thread may start afresh meanwhile
        new = [text for text in dict.fromkeys(texts) if text and text not in known]
        if len(known) + len(new) > MOST_REMEMBERED:
            known, self._known = dict(known), {}
        with tqdm(desc="Embedding", total=len(new), delay=10, mininterval=10) as bar:
            for some in (new[at : at + _AT_ONCE] for at in range(0, len(new), _AT_ONCE)):
                pieces = [one.ids for one in self.tokenizer.encode_batch(some)]
                known.update(zip(some, self._bert.embed(pieces), strict=True))
                bar.update(len(some))
        absent = np.zeros(self.width, np.float32)
        return np.reshape([known.get(text, absent) for text in texts], (-1, self.width))

    def knows(self, word: str) -> bool:
        """Whether it is a whole word of the backbone's, or a form of one in the dictionary."""
        if "-" in word:  # short parts, as in "mar-d", are more often scraps than words
            return all(len(part) > 2 and self.knows(part) for part in word.split("-"))
        if len(word) < 3:  # the backbone has nearly every letter and pair of letters
            return word.lower() in _SHORT_WORDS
        in_dictionary = any(lemmas(word.lower(), kind) for kind in ("NOUN", "VERB", "ADJ", "ADV"))
        return in_dictionary or len(self.tokenizer.encode(word, add_special_tokens=False)) == 1

    def features(
        self, phrases: Sequence[Lemmatised], dtype: type = np.float32
    ) -> Float[np.ndarray, "phrases width+forms"]:
        """Each phrase's embedding, and a 0 or 1 for each of FORMS."""
        numbers = {one: at for at, one in enumerate(dict.fromkeys(phrases))}
        found: np.ndarray = np.empty((len(numbers), self.width + len(FORMS)), dtype)
        found[:, : self.width] = self.embed([one.text for one in numbers])
        for row, one in zip(found, numbers, strict=True):
            row[self.width :] = [form in one.forms for form in FORMS]
        return found[[numbers[one] for one in phrases]]


load_backbone = lru_cache(1)(Backbone)


def backbone_of(model: ModelSettings) -> Backbone:
    """With other weights than it was trained on, a model would give nonsense in silence."""
    name = (model.backbone_checksum and os.environ.get("ADVAE_BACKBONE")) or model.backbone
    backbone = load_backbone(name, model.backbone_revision)
    if model.backbone_checksum not in ("", backbone.checksum):
        why = f"its weights aren't those of {model.backbone} that this model was trained with"
        raise hub.cannot_load(name, why, ADVICE)
    return backbone
