"""Bytes → lines of text, whatever the compression, encoding and line ends."""

import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, cast

from advae_jax.errors import UserError, first_line

log = logging.getLogger(__name__)

MAX_LINE_CHARACTERS = 100_000
MAX_BYTES = 2**30  # of a file, unpacked; SNLI's largest has half of this
BLOCK = 2**20  # bytes whose encoding is found at once
_NOT_ASCII = bytes(range(128, 256))
_NAME_IT = "Save it as UTF-8, or name its encoding with --config.data.encoding (--encoding)."


class Source(NamedTuple):
    """A file, or a file inside a zip archive; either may be gzipped."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.member or self.path.name).name.lower().removesuffix(".gz")

    @contextmanager
    def open(self, *faults: type[Exception]) -> Iterator[IO[bytes]]:
        """`faults` are what the caller's library raises about a broken file."""
        faults += (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError)
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                is_gzip = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzip else stream
        except faults as error:
            raise UserError(f"Can't read {self} ({first_line(error)}). Is it whole?") from error


def _blocks(source: Source) -> Iterator[bytes]:
    """The file in pieces that end in ASCII, so that none ends inside a character."""
    with source.open() as stream:
        rest = b""
        while block := stream.read(BLOCK):
            if stream.tell() > MAX_BYTES:
                raise UserError(
                    f"{source} holds more than {MAX_BYTES:,} bytes. Use part of it or, to read "
                    "it all, name its encoding with --config.data.encoding (--encoding)."
                )
            block = rest + block
            whole = block.rstrip(_NOT_ASCII) or block
            rest = block[len(whole) :]
            yield whole
        if rest:
            yield rest


def _encoding(source: Source) -> str:
    """What a byte-order mark says; else UTF-8 if the whole file is that; else Windows-1252."""
    from bs4.dammit import EncodingDetector, UnicodeDammit  # slow to import

    found, has_utf8 = set(), False
    for number, block in enumerate(_blocks(source)):
        if number == 0 and (marked := EncodingDetector.strip_byte_order_mark(block)[1]):
            return marked
        read = UnicodeDammit(block, user_encodings=["utf-8", "cp1252"])
        found.add(read.original_encoding)
        # UTF-8's curly quotes and accents, which one broken byte elsewhere would garble.
        has_utf8 |= bool(re.search(rb"\xe2\x80|\xc3[\xa0-\xbf]", block))
    if found <= {"utf-8"}:
        return "utf-8"
    if has_utf8 or found - {"utf-8", "cp1252"}:
        raise UserError(f"{source} is binary, or neither UTF-8 nor Windows-1252. {_NAME_IT}")
    log.warning(f"{source} isn't UTF-8; reading it as Windows-1252. If wrong: {_NAME_IT}")
    return "cp1252"


def read_lines(
    source: Source, encoding: str = "", longest: int = MAX_LINE_CHARACTERS
) -> Iterator[str]:
    """Every line, blank ones too, each with its line end as a newline."""
    encoding = encoding or _encoding(source)
    try:
        with source.open() as stream, io.TextIOWrapper(stream, encoding) as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 2), ""), 1):
                if "\0" in line:
                    raise UserError(f"{source}, line {number}: binary data, not text. {_NAME_IT}")
                if len(line.rstrip("\n")) > longest:
                    raise UserError(
                        f"{source}, line {number}: longer than {longest:,} characters. "
                        "Put one sentence on each line."
                    )
                yield line.removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise UserError(f"{source} isn't {encoding} ({first_line(error)}). {_NAME_IT}") from error
