"""Bytes → lines of text, whatever the compression, encoding and line ends, in bounded memory."""

import gzip
import io
import logging
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

import charset_normalizer

from advae_jax.errors import UserError, first_line

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 100_000
MAX_UNPACKED_BYTES = 2**30  # for each file in an archive; SNLI's largest has half of this
_BLOCK = 2**16
_NAME_IT = "Save it as UTF-8, or name its encoding with data.encoding or --encoding."
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Source:
    """A file, or a file inside a zip archive; either may be gzipped."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member or self.path.name).name.lower().removesuffix(".gz")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                is_gzip = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzip else stream
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
            raise UserError(
                f"Can't read {self} ({first_line(error)}). Check that it is whole and readable."
            ) from error


def _sample(stream: IO[bytes]) -> bytes:
    """The first block that isn't all ASCII, or else the last, so that no file is held whole."""
    sample = b""
    while sample.isascii() and (block := stream.read(_BLOCK)):
        sample = block if len(block) == _BLOCK else sample + block
    # Read on to the end of a character: of UTF-8, or of a surrogate pair in UTF-16.
    while _BLOCK <= len(sample) < 2 * _BLOCK and (sample[-1] > 127 or 0xD8 <= sample[-2] <= 0xDB):
        if not (more := stream.read(4)):
            break
        sample += more
    stream.seek(0)
    return sample


def _detect_encoding(source: Source, stream: IO[bytes]) -> str:
    # The library's own threshold, 0.2, refuses short French lines and text with colour codes.
    match = charset_normalizer.from_bytes(
        _sample(stream), cp_isolation=_ENCODINGS, threshold=0.5, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(
            f"{source} is a binary file, or neither UTF-8, UTF-16 nor Windows-1252. {_NAME_IT}"
        )
    if match.encoding not in ("ascii", "utf_8") and not match.bom:
        log.warning(f"{source} isn't UTF-8; reading it as {match.encoding}. If wrong: {_NAME_IT}")
    return match.encoding


def _check_size(source: Source, stream: IO[bytes]) -> None:
    """Unpacks an archive once without keeping it, so that a huge one is refused quickly."""
    if not (source.member or isinstance(stream, gzip.GzipFile)):
        return
    size = 0
    while block := stream.read(16 * _BLOCK):
        size += len(block)
        if size > MAX_UNPACKED_BYTES:
            raise UserError(
                f"{source} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. "
                "Use part of it, or unpack it yourself."
            )
    stream.seek(0)


def read_lines(
    source: Source, encoding: str = "", longest: int = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """Every line, blank ones too, each with its line end as a newline."""
    with source.open() as stream:
        _check_size(source, stream)
        encoding = encoding or _detect_encoding(source, stream)
        try:
            for line in _bounded_lines(source, io.TextIOWrapper(stream, encoding), longest):
                yield line.removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise UserError(
                f"{source} can't be read as {encoding} ({first_line(error)}). {_NAME_IT}"
            ) from error


def _bounded_lines(source: Source, text: IO[str], longest: int) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(longest + 2), ""), 1):
        if len(line.rstrip("\n")) > longest:
            raise UserError(
                f"{source}, line {number}: longer than {longest:,} characters. "
                "Put one sentence on each line."
            )
        if "\0" in line:
            raise UserError(f"{source}, line {number}: binary data. Save the file as plain text.")
        yield line
