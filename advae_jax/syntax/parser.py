"""spaCy's parser."""

import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from advae_jax.errors import UserError
from advae_jax.syntax.parses import Parse

if TYPE_CHECKING:
    from spacy.language import Language


def interned(strings: Iterable[str]) -> tuple[str, ...]:
    """One copy of each string, however many parses are kept."""
    return tuple(map(sys.intern, strings))


@cache
def load_pipeline(pipeline: str) -> "Language":
    """One copy for the whole process: the protocol and text edits share it."""
    try:
        spacy = import_module("spacy")
    except ImportError as error:
        raise UserError(
            f"The parser {pipeline} needs spaCy, which can't be imported. Run `pip install "
            "spacy`, then `python -m advae_jax.install_parser`."
        ) from error
    try:
        nlp: Language = spacy.load(pipeline, exclude=["ner", "lemmatizer"])
    except (OSError, ValueError, AttributeError) as error:
        how = "advae_jax.install_parser"
        how = how if pipeline == "en_core_web_sm" else f"spacy download {pipeline}"
        raise UserError(
            f"The spaCy parser {pipeline} isn't installed. Run `python -m {how}`."
        ) from error
    if "parser" not in nlp.pipe_names:
        raise UserError(f"The spaCy pipeline {pipeline} has no parser. Name one that has.")
    return nlp


class SpacyParser:
    def __init__(self, pipeline: str = "en_core_web_sm") -> None:
        self._nlp = load_pipeline(pipeline)
        meta, spacy = self._nlp.meta, version("spacy")
        self.name = f"{meta['lang']}_{meta['name']} {meta['version']} (spaCy {spacy})"
        self._universal = "obj" in self._nlp.pipe_labels["parser"]

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        from spacy.tokens import Doc

        # Our own tokens: if spaCy split the text again, positions could slip.
        docs = (Doc(self._nlp.vocab, words=sentence.split()) for sentence in sentences)
        return [
            Parse(
                interned(token.text for token in doc),
                interned(token.pos_ for token in doc),
                tuple(token.head.i for token in doc),
                interned(token.dep_ for token in doc),
                self._universal,
                interned(token.tag_ for token in doc),
            )
            for doc in self._nlp.pipe(docs, batch_size=256)
        ]
