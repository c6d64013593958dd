"""Bytes → lines of text, whatever the compression, encoding and line ends, in bounded memory."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

from advae_jax.errors import UserError, first_line

MAX_LINE_CHARACTERS = 100_000
MAX_UNPACKED_BYTES = 2**30  # for each file in an archive; SNLI's largest has half of this
_BLOCK = 2**16
_NAME_IT = "Save it as UTF-8, or name its encoding with data.encoding or --encoding."
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL_BYTES = bytes([*range(9), *range(14, 26), *range(28, 32)])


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


def _detect_encoding(source: Source, head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 100:
        return "utf-16-be" if even > odd else "utf-16-le"
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    if b"\0" in head or controls > len(head) / 50 or head.startswith(b"%PDF-"):
        raise UserError(f"{source} is a binary file. Save it as plain text, CSV or JSON Lines.")
    return ""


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


def read_lines(source: Source, encoding: str = "") -> Iterator[str]:
    """Every line, blank ones too, each with its line end as a newline."""
    with source.open() as stream:
        _check_size(source, stream)
        encoding = encoding or _detect_encoding(source, stream.read(_BLOCK))
        stream.seek(0)
        encoding = encoding or _utf8_or_windows(source, stream)
        stream.seek(0)
        try:
            for line in _bounded_lines(source, io.TextIOWrapper(stream, encoding)):
                yield line.removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise UserError(
                f"{source} can't be read as {encoding} ({first_line(error)}). {_NAME_IT}"
            ) from error


def _bounded_lines(source: Source, text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 2), ""), 1):
        if len(line.rstrip("\n")) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"{source}, line {number}: longer than {MAX_LINE_CHARACTERS:,} characters. "
                "Put one sentence on each line."
            )
        if "\0" in line:
            raise UserError(f"{source}, line {number}: binary data. Save the file as plain text.")
        yield line


def _utf8_or_windows(source: Source, stream: IO[bytes]) -> str:
    """Windows-1252 text is seldom valid UTF-8, so the lines that aren't ASCII show which it is."""
    text = io.TextIOWrapper(stream, "latin-1")  # which hands the bytes through
    valid, invalid, first_invalid = 0, 0, 0
    for number, line in enumerate(_bounded_lines(source, text), 1):
        if line.isascii():
            continue
        raw = line.encode("latin-1")
        as_utf8 = raw.decode("utf-8", errors="ignore")
        valid += not as_utf8.isascii()
        if as_utf8.encode() != raw:
            invalid, first_invalid = invalid + 1, first_invalid or number
            # Western text has a few accents a line; other encodings are mostly high bytes.
            high = sum(byte > 127 for byte in raw)
            if "\ufffd" in raw.decode("cp1252", errors="replace") or high > 4 + len(raw) / 2:
                raise UserError(
                    f"{source}, line {number}: neither UTF-8 nor Windows-1252. {_NAME_IT}"
                )
    text.detach()
    if invalid and valid >= invalid:
        raise UserError(
            f"{source}, line {first_invalid}: broken UTF-8, or a mix of encodings. {_NAME_IT}"
        )
    return "cp1252" if invalid else "utf-8"
