"""The one reader of users' files, for `train`, `evaluate` and `perturb`.

`column`, `encoding` and `format` describe the file. `settings` are a run's: they say how text is
split into sentences and tokens, and what they say of the run's own training file is ignored.
"""

import dataclasses
import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from advae_jax.data.columns import AS_TEXT, SAMPLE_ROWS
from advae_jax.data.conllu import FORM, conllu_sentences
from advae_jax.data.folders import find_splits, joined
from advae_jax.data.json_records import MAX_JSON_CHARACTERS, json_texts
from advae_jax.data.lines import MAX_LINE_CHARACTERS, Source, read_lines
from advae_jax.data.paragraphs import split_paragraphs
from advae_jax.data.tables import looks_like_table, plain_separator, table_texts
from advae_jax.data.tokenizer import broken_token, normalize, tokenize_as
from advae_jax.errors import UserError, printable, unknown_name
from advae_jax.settings import DataSettings

log = logging.getLogger(__name__)

FORMATS = ("detect", "text", "by_name")
_DEFAULTS = DataSettings()
_CONLLU_ROW = re.compile(r"1(-\d+)?(\t[^\t]+){9}")
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_START = re.compile(r'\s*([\[{]\s*$|\[\s*\{\s*"|\[.*"\s*\]\s*$)')


def _texts(source: Source, how: DataSettings) -> Iterator[str]:
    """The name decides the format; where it says nothing, the first lines do."""
    longest = MAX_JSON_CHARACTERS if source.name.endswith(".json") else MAX_LINE_CHARACTERS
    rest = read_lines(source, how.encoding, longest)
    if how.format == "text":
        if how.column:
            raise UserError(f"{source}: plain text has no columns. Drop the column or the format.")
        return rest
    head, name = list(itertools.islice(rest, SAMPLE_ROWS)), str(source)
    first = next((line for line in head if line.strip() and not line.startswith("#")), "")
    detect = how.format == "detect"
    if source.name.endswith(".conllu") or _CONLLU_ROW.match(first):
        sentences = conllu_sentences(itertools.chain(head, rest), name)
        return (" ".join(row[FORM] for row in rows) for rows in sentences)
    is_json = _JSON_OBJECT.match(first) or (detect and _JSON_START.match(first))
    if source.name.endswith((".jsonl", ".ndjson", ".json")) or is_json:
        return json_texts(head, rest, name, how)
    is_snli = any("sentence1\t" in line for line in head[:5])
    is_named = source.name.endswith((".csv", ".tsv")) or is_snli or how.column
    if is_named or (detect and looks_like_table(head)):
        return table_texts(head, rest, name, how)
    if separator := plain_separator(head):
        log.warning(
            f"{name}: most lines contain {separator!r}, but each is read whole. If it is a table, "
            f"name a column with --config.data.column (--column elsewhere). {AS_TEXT}"
        )
    return itertools.chain(head, rest)


def _sentences(source: Source, how: DataSettings) -> Iterator[str]:
    texts = _texts(source, how)
    for text in split_paragraphs(texts) if how.split_sentences else texts:
        text = text.strip().replace("\n", " ")  # a cell may run over several lines
        if text[:1].isalnum() or normalize(text).strip():
            yield text


def _split(files: list[Source], how: DataSettings) -> Iterator[str]:
    if len(files) == 1:
        return _sentences(files[0], how)
    return joined(((file, _sentences(file, how)) for file in files), how.format != "by_name")


def _how(settings: DataSettings, column: str, encoding: str, format: str) -> DataSettings:
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    return dataclasses.replace(settings, column=column, encoding=encoding, format=format)


def _tokenized(texts: Iterator[str], name: object, settings: DataSettings) -> list[str]:
    head = list(itertools.islice(texts, 1000))
    if token := broken_token(head, settings):
        log.warning(
            f"{name} looks tokenised already, and tokens such as '{printable(token)}' are split "
            "again. To keep them, train with --config.data.tokenizer=spaces."
        )
    return [tokenize_as(text, settings) for text in itertools.chain(head, texts)]


def raw_sentences(
    path: Path,
    column: str = "",
    encoding: str = "",
    *,
    format: str = "detect",
    settings: DataSettings = _DEFAULTS,
) -> Iterator[str]:
    """The sentences of one file as they were written, but for the space around them.

    None is blank. The file is read as the iterator advances, so a fault may be raised at any point.
    """
    files, *others = find_splits(path).values()
    if others:
        raise UserError(f"{path} holds several splits. Give the path of one file.")
    sentences = _split(files, _how(settings, column, encoding, format))
    if not (first := next(sentences, "")):
        raise UserError(f"{path} holds no sentences. Give a file with one sentence a line.")
    return itertools.chain([first], sentences)


def read_file(
    path: Path,
    column: str = "",
    encoding: str = "",
    *,
    format: str = "detect",
    settings: DataSettings = _DEFAULTS,
) -> list[str]:
    """The tokenised sentences of a path that must hold one file's worth, and at least one."""
    texts = raw_sentences(path, column, encoding, format=format, settings=settings)
    return _tokenized(texts, path, settings)


def read_splits(
    path: Path,
    column: str = "",
    encoding: str = "",
    *,
    format: str = "detect",
    settings: DataSettings = _DEFAULTS,
) -> dict[str, list[str]]:
    """The tokenised sentences of each split that `path` has."""
    how = _how(settings, column, encoding, format)
    return {
        split: _tokenized(_split(files, how), files[0], settings)
        for split, files in find_splits(path).items()
    }
