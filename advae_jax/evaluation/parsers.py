"""The parsers that score a model: any spaCy pipeline, a UDPipe model, or a gold CoNLL-U file."""

import json
from collections.abc import Sequence
from pathlib import Path

from advae_jax.data.conllu import FORM, HEAD, LABEL, UPOS, conllu_sentences
from advae_jax.data.lines import Source, read_lines
from advae_jax.data.sentence import Sentence
from advae_jax.data.tokenizer import normalize
from advae_jax.errors import UserError, first_line
from advae_jax.syntax.parser import SpacyParser, interned
from advae_jax.syntax.parses import ROOT, Parse, Parser


def parse_from_conllu(rows: list[list[str]], name: str) -> Parse:
    words = interned("_".join(normalize(row[FORM]).split()) or "_" for row in rows)
    if not all(row[HEAD].isdecimal() and int(row[HEAD]) <= len(rows) for row in rows):
        raise UserError(
            f"{name}: '{' '.join(words)}' has no valid HEAD column. Use a file with dependencies."
        )
    heads = tuple(int(row[HEAD]) - 1 if int(row[HEAD]) else index for index, row in enumerate(rows))
    labels = interned(row[LABEL] if int(row[HEAD]) else ROOT for row in rows)
    tags, fine_tags = (interned(row[column] for row in rows) for column in (UPOS, UPOS + 1))
    return Parse(words, tags, heads, labels, universal=True, fine_tags=fine_tags)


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
        self._parses: dict[str, Parse] = {}
        self.sentences: list[Sentence] = []
        for rows in conllu_sentences(read_lines(Source(path)), str(path)):
            parse = parse_from_conllu(rows, str(path))
            if (words := " ".join(parse.words)) not in self._parses:
                written = " ".join(row[FORM] for row in rows)
                is_same = normalize(written) == words  # but for a word with a space in it
                self.sentences.append(Sentence(words, written if is_same else None))
            self._parses[words] = parse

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
