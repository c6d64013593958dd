"""Paths, here or in a bucket, and writing that never leaves half of a file in use."""

import hashlib
import json
import logging
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from advae_jax.errors import UserError

log = logging.getLogger(__name__)

PARTIAL = ".partial"
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/+", re.IGNORECASE)  # pathlib makes one slash of two


def as_path(text: str | Path) -> Path:
    """A local path or, for gs://, one that has the same methods."""
    if not (scheme := _SCHEME.match(text := str(text))):
        return Path(text).expanduser()
    if scheme[1] != "gs":
        raise UserError(
            f"Can't use {scheme[1]}:// paths. Give a local path, such as a mount, or gs://."
        )
    try:
        from advae_jax.buckets import BucketPath
    except ImportError as error:
        raise UserError(
            "gs:// paths need the extra `gcs`. Run `pip install -U gcsfs universal-pathlib`."
        ) from error
    # A listing that was kept would hide what another process has written since.
    path = BucketPath(f"gs://{text[scheme.end() :].rstrip('/')}", use_listings_cache=False)
    return cast(Path, path)


def in_bucket(path: Path) -> bool:
    return str(path).startswith("gs://")


def copy_folder(source: Path, target: Path, last: str = "") -> None:
    """To or from a bucket. What is named `last` arrives after everything else."""
    target.mkdir(parents=True, exist_ok=True)
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name == last):
        if entry.is_dir():
            copy_folder(entry, target / entry.name)
        else:
            (target / entry.name).write_bytes(entry.read_bytes())


def set_aside(output: Path, paths: Sequence[Path]) -> None:
    number = 1
    while (kept := output / f"replaced_{number}").exists():
        number += 1
    for path in paths:
        target = kept / str(path.relative_to(output))
        target.parent.mkdir(parents=True, exist_ok=True)
        path.rename(target)
    log.info("What was there before is now in %s.", kept)


def cache_dir() -> Path:
    """Where downloads and compiled programs are kept."""
    if chosen := os.environ.get("ADVAE_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "advae_jax"


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    if in_bucket(path):  # where an object appears whole or not at all
        with tempfile.TemporaryFile() as spool:
            yield spool
            spool.seek(0)
            path.write_bytes(spool.read())
        return
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, allow_nan=False) + "\n")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
