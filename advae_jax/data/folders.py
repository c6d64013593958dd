"""Which files of a folder or zip archive make up each split."""

import collections
import logging
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from advae_jax.data.lines import Source
from advae_jax.errors import UserError

log = logging.getLogger(__name__)

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def files_in(path: Path) -> list[Source]:
    if path.is_dir():
        found = [
            Source(file) for file in sorted(path.iterdir()) if file.exists() and not file.is_dir()
        ]
    else:
        try:
            with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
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


def joined(parts: Iterable[tuple[Source, Iterable[str]]], refuse_subsets: bool) -> Iterator[str]:
    """The sentences of one part after another. Numbers in names may be sizes, not parts."""
    earlier: dict[Source, int] = {}  # how many distinct sentences each has
    first_in: dict[int, Source] = {}  # by a sentence's hash
    for part, sentences in parts:
        seen = set()
        for sentence in sentences:
            seen.add(hash(sentence))
            yield sentence
        owners = collections.Counter(first_in.setdefault(key, part) for key in seen)
        for other, size in earlier.items():
            share = owners[other] / max(1, min(size, len(seen)))
            message = (
                f"{other} and {part} overlap: {share:.0%} of the smaller one's sentences are in "
                "both, like a subset and its superset. Move one away, or give one file's path."
            )
            if share >= 0.9 and refuse_subsets:
                raise UserError(message)
            if share >= 0.25:
                log.warning(message)
        earlier[part] = len(seen)
