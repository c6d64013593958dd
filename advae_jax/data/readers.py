"""The one reader of users' files, for `train`, `evaluate` and `perturb`."""

import itertools
import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from advae_jax.data.conllu import FORM, conllu_sentences
from advae_jax.data.lines import Source, read_lines
from advae_jax.data.tables import json_lines_texts, table_texts
from advae_jax.data.tokenizer import tokenize
from advae_jax.errors import UserError

log = logging.getLogger(__name__)

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_JSON_LINES = (".jsonl", ".ndjson", ".json")
_CONLLU_ROW = re.compile(r"1(-\d+)?(\t[^\t]+){9}")


def _texts(source: Source, column: str, encoding: str) -> Iterator[str]:
    """The name decides the format; where it says nothing, the first lines do."""
    lines = read_lines(source, encoding)
    head = list(itertools.islice(lines, 50))
    first = next((line for line in head if line.strip() and not line.startswith("#")), "")
    lines = itertools.chain(head, lines)
    if source.name.endswith(".conllu") or _CONLLU_ROW.match(first):
        return (
            " ".join(row[FORM] for row in rows) for rows in conllu_sentences(lines, str(source))
        )
    if source.name.endswith(_JSON_LINES) or re.match(r'\s*\{\s*"', first):
        return json_lines_texts(lines, str(source), column)
    is_snli = any("sentence1\t" in line for line in head[:5])
    if source.name.endswith((".csv", ".tsv")) or is_snli or column:
        return table_texts(lines, str(source), column)
    return lines


def read_sentences(source: Source, column: str = "", encoding: str = "") -> list[str]:
    """The tokenised sentences of one file, in order. Blank ones are no sentences."""
    return [tokens for text in _texts(source, column, encoding) if (tokens := tokenize(text))]


def files_in(path: Path) -> list[Source]:
    if path.is_dir():
        found = [Source(file) for file in sorted(path.iterdir()) if file.is_file()]
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                members = sorted(archive.namelist())
        except (OSError, zipfile.BadZipFile) as error:
            raise UserError(f"{path} isn't a whole zip archive. Download it again.") from error
        found = [
            Source(path, member)
            for member in members
            if not member.endswith("/") and "__MACOSX" not in PurePosixPath(member).parts
        ]
    return [file for file in found if not file.name.startswith((".", "readme", "license"))]


def find_splits(path: Path) -> dict[str, list[Source]]:
    """The files of each split that `path` has. A lone file is all "train"."""
    if not path.exists():
        raise UserError(f"{path} doesn't exist. Give the path of a text file or a folder of them.")
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return {"train": [Source(path)]}
    files = files_in(path)
    if len(files) == 1:
        return {"train": files}
    splits: dict[str, list[Source]] = {}
    for file in files:
        named = {_SPLIT_WORDS.get(word) for word in re.split(r"[^a-z]+", file.name)} - {None}
        if len(named) == 1:
            splits.setdefault(str(named.pop()), []).append(file)
    if "train" not in splits:
        raise UserError(
            f"{path} has no file with 'train' in its name (it has: "
            f"{', '.join(file.name for file in files[:8]) or 'nothing'}). Name the files "
            "train, valid and test, or give the path of one file."
        )
    splits = {split: _parts_of_one_split(parts) for split, parts in splits.items()}
    used = (f"{split}: {' + '.join(f.name for f in parts)}" for split, parts in splits.items())
    unused = [file.name for file in files if not any(file in parts for parts in splits.values())]
    if unused or len(files) > len(splits):
        log.info(f"In {path}, {'; '.join(used)}; not used: {', '.join(unused[:8]) or 'nothing'}.")
    return splits


def _parts_of_one_split(files: list[Source]) -> list[Source]:
    """Numbered parts (Yelp's `sentiment.train.0` and `.1`) are joined; nothing else is guessed."""
    if all(file.name.startswith("snli_1.0_") for file in files):  # the same pairs in two formats
        return files[:1]
    names = [file.name for file in files]
    if len({re.sub(r"\d+", "0", name) for name in names}) > 1 or len(set(names)) < len(names):
        raise UserError(
            f"{files[0]} and {files[-1]} both look like the same split. "
            "Move one away, or give the path of one file."
        )
    return files


def read_splits(path: Path, column: str = "", encoding: str = "") -> dict[str, list[str]]:
    return {
        split: [line for file in files for line in read_sentences(file, column, encoding)]
        for split, files in find_splits(path).items()
    }


def read_file(path: Path, column: str = "", encoding: str = "") -> list[str]:
    """The sentences of a path that must hold one file's worth, and at least one sentence."""
    sentences, *others = read_splits(path, column, encoding).values()
    if others:
        raise UserError(f"{path} holds several splits. Give the path of one file.")
    if not sentences:
        raise UserError(f"{path} holds no sentences. Give a file with one sentence a line.")
    return sentences
