"""Which files of a folder or zip archive make up each split."""

import itertools
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from advae_jax.data.columns import listed
from advae_jax.data.lines import Source
from advae_jax.errors import UserError

log = logging.getLogger(__name__)

MAX_FILES = 100_000
_SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_WORDS |= dict.fromkeys(("valid", "validation", "val", "dev"), "valid")
_NO_DATA = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$|(readme|license)[^/]*$)|/$", re.IGNORECASE)


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path != folder and path.exists() and not _NO_DATA.search(path.name):
            if not path.is_dir():
                yield path
            elif not (path / "run.json").exists():  # a workdir may lie beside its data
                yield from _walk(path)


def files_in(path: Path) -> list[Source]:
    """The files of a folder or zip archive, at any depth."""
    try:
        if path.is_dir():
            found = [Source(file) for file in itertools.islice(_walk(path), MAX_FILES + 1)]
        else:
            with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
                names = sorted(archive.namelist())
            found = [Source(path, name) for name in names if not _NO_DATA.search(name)]
    except (OSError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} isn't a readable folder or a whole zip archive.") from error
    if len(found) > MAX_FILES:
        raise UserError(f"{path} has over {MAX_FILES:,} files. Join them, or give one file's path.")
    return found


def _holds_labels(file: Source) -> bool:
    """By its name, or since it has no two words in a row."""
    if re.search(r"\.(xls.?|ods|parquet|conllu|jsonl?)$", file.name):
        return False
    with file.open() as stream:
        is_named = re.search(r"(?<!with)[._-](labels?|tags)(\.txt)?$", file.name)
        return bool(is_named) or b" " not in stream.read(2**16)


def find_splits(path: Path) -> dict[str, list[Source]]:
    """The files of each split that `path` has. A lone file is all "train"."""
    if not path.exists():
        raise UserError(f"{path} doesn't exist. Give the path of a text file or a folder of them.")
    files = files_in(path) if path.is_dir() or path.suffix.lower() == ".zip" else [Source(path)]
    if len(files) == 1:
        return {"train": files}
    places = {f: PurePosixPath(*(f.path / f.member).parts[len(path.parts) :]) for f in files}
    splits: dict[str, list[Source]] = {}
    for file, place in places.items():
        by_name = {_SPLIT_WORDS.get(word) for word in re.split(r"[^a-z]+", file.name)} - {None}
        by_folder = {_SPLIT_WORDS.get(part.lower()) for part in place.parent.parts} - {None}
        if len(named := by_name or by_folder) == 1 and not _holds_labels(file):
            splits.setdefault(str(named.pop()), []).append(file)
    if "train" not in splits:
        raise UserError(
            f"{path} has no sentences in a file or folder with 'train' in its name (it has: "
            f"{listed([str(place) for place in places.values()]) or 'nothing'}). Name them train, "
            "valid and test, or give the path of one file."
        )
    splits = {split: _parts_of_one_split(parts, places) for split, parts in splits.items()}
    used = {places[file] for parts in splits.values() for file in parts}
    unused, folders = sorted(set(places.values()) - used), {place.parent for place in used}
    for place in unused:
        if place.parent not in folders and re.search(
            r"\.(txt|[ct]sv|jsonl|xlsx|parquet)", place.name
        ):
            raise UserError(f"{path}: which split is {place}? Name it so, or move it away.")
    if unused:
        log.warning(f"In {path}, not used: {listed([str(place) for place in unused])}.")
    return splits


def _parts_of_one_split(files: list[Source], places: dict[Source, PurePosixPath]) -> list[Source]:
    """Numbered parts (Yelp's `sentiment.train.0` and `.1`) are joined, as is a folder `train`."""
    if all(file.name.startswith("snli_1.0_") for file in files):  # the same pairs in two formats
        return files[:1]
    paths = [str(places[file]).lower().removesuffix(".gz") for file in files]
    in_folder = rf"^(.*/)?({'|'.join(_SPLIT_WORDS)})/[^.]*"
    forms = {re.sub(r"\d+", "0", re.sub(in_folder, "", path)) for path in paths}
    if len(forms) > 1 or len(set(paths)) < len(paths):
        raise UserError(
            f"{files[0]} and {files[-1]} both look like the same split. "
            "Move one away, or give the path of one file."
        )
    return files


def joined(parts: dict[Source, list[str]]) -> list[str]:
    """The sentences of one part after another. Numbers in names may be sizes, not parts."""
    first_in: dict[str, Source] = {}
    sizes: dict[Source, int] = {}
    for part, sentences in parts.items():
        sizes[part] = len(distinct := set(sentences))
        for other, count in Counter(first_in.setdefault(s, part) for s in distinct).items():
            if other != part and (share := count / min(sizes[other], sizes[part])) >= 0.25:
                message = (
                    f"{other} and {part} overlap: {share:.0%} of the smaller one's sentences are "
                    "in both, as if one held the other. Move one away, or give one file's path."
                )
                if share >= 0.9:
                    raise UserError(message)
                log.warning(message)
    return list(itertools.chain(*parts.values()))
