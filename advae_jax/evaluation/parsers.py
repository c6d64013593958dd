"""The parsers: any spaCy pipeline, a UDPipe model, or a gold CoNLL-U file."""

import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from advae_jax.data.conllu import FORM, HEAD, LABEL, UPOS, conllu_sentences
from advae_jax.data.lines import Source, read_lines
from advae_jax.data.tokenizer import normalize
from advae_jax.errors import UserError, first_line
from advae_jax.evaluation.parses import ROOT, Parse, Parser


def _shared(strings: Iterable[str]) -> tuple[str, ...]:
    """One copy of each string, however many parses are kept."""
    return tuple(map(sys.intern, strings))


class SpacyParser:
    def __init__(self, pipeline: str = "en_core_web_sm") -> None:
        try:
            import spacy
        except ImportError as error:
            raise UserError(
                f"The parser {pipeline} needs spaCy, which can't be imported. Run `pip install "
                "spacy`, then `python -m advae_jax.install_parser`."
            ) from error
        try:
            self._nlp = spacy.load(pipeline, exclude=["ner", "lemmatizer"])
        except (OSError, ValueError, AttributeError) as error:
            how = "advae_jax.install_parser"
            how = how if pipeline == "en_core_web_sm" else f"spacy download {pipeline}"
            raise UserError(
                f"The spaCy parser {pipeline} isn't installed. Run `python -m {how}`."
            ) from error
        meta = self._nlp.meta
        if "parser" not in self._nlp.pipe_names:
            raise UserError(f"The spaCy pipeline {pipeline} has no parser. Name one that has.")
        self.name = f"{meta['lang']}_{meta['name']} {meta['version']} (spaCy {spacy.__version__})"
        self._universal = "obj" in self._nlp.pipe_labels["parser"]

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        from spacy.tokens import Doc

        # Our own tokens: if spaCy split the text again, positions could slip.
        docs = (Doc(self._nlp.vocab, words=sentence.split()) for sentence in sentences)
        return [
            Parse(
                _shared(token.text for token in doc),
                _shared(token.pos_ for token in doc),
                tuple(token.head.i for token in doc),
                _shared(token.dep_ for token in doc),
                self._universal,
            )
            for doc in self._nlp.pipe(docs, batch_size=256)
        ]


def parse_from_conllu(rows: list[list[str]], name: str) -> Parse:
    words = _shared("_".join(normalize(row[FORM]).split()) or "_" for row in rows)
    if not all(row[HEAD].isdecimal() and int(row[HEAD]) <= len(rows) for row in rows):
        raise UserError(
            f"{name}: '{' '.join(words)}' has no valid HEAD column. Use a file with dependencies."
        )
    heads = tuple(int(row[HEAD]) - 1 if int(row[HEAD]) else index for index, row in enumerate(rows))
    labels = _shared(row[LABEL] if int(row[HEAD]) else ROOT for row in rows)
    return Parse(words, _shared(row[UPOS] for row in rows), heads, labels, universal=True)


class UDPipeParser:
    def __init__(self, path: Path) -> None:
        try:
            from ufal import udpipe
        except ImportError as error:
            raise UserError(
                f"UDPipe can't be imported ({first_line(error)}). Run `pip install ufal.udpipe`."
            ) from error
        self._model = udpipe.Model.load(str(path))
        if self._model is None:
            raise UserError(f"{path} isn't a UDPipe 1 model. Give the path of a .udpipe file.")
        default = udpipe.Pipeline.DEFAULT
        self._pipeline = udpipe.Pipeline(self._model, "horizontal", default, default, "conllu")
        self.name = f"{path.name} (UDPipe {udpipe.__version__})"

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        lines = self._pipeline.process("\n".join(sentences)).split("\n")
        parses = [parse_from_conllu(rows, self.name) for rows in conllu_sentences(lines, self.name)]
        if len(parses) != len(sentences):
            raise UserError(f"{self.name} gave no parses. Use a model with a tagger and a parser.")
        return parses


class GoldParser:
    """A treebank's own parses. It knows only its `sentences`, so it serves the encoder side."""

    def __init__(self, path: Path) -> None:
        self.name = f"gold parses of {path.name}"
        rows = conllu_sentences(read_lines(Source(path)), str(path))
        parses = [parse_from_conllu(sentence, str(path)) for sentence in rows]
        self._parses = {" ".join(parse.words): parse for parse in parses}
        self.sentences = list(self._parses)

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        if missing := [sentence for sentence in sentences if sentence not in self._parses]:
            raise UserError(f"'{missing[0]}' isn't among the {self.name}. Use a real parser.")
        return [self._parses[sentence] for sentence in sentences]


def is_named(parser_name: str, setting: str) -> bool:
    """Whether a parser's `name` is that of the one that `load_parser(setting)` gives."""
    path = Path(setting).expanduser()
    if (meta := path / "meta.json").exists():  # a spaCy pipeline in a folder of any name
        found = json.loads(meta.read_bytes())
        return parser_name.startswith(f"{found['lang']}_{found['name']} ")
    return parser_name.startswith(f"{path.name} ")


def load_parser(name: str) -> Parser:
    """A UDPipe model if `name` is a file, else the spaCy pipeline of that name or folder."""
    path = Path(name).expanduser()
    return (
        UDPipeParser(path) if path.suffix == ".udpipe" or path.is_file() else SpacyParser(str(path))
    )
