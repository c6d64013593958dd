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
    def open(self, fault: type[Exception] = OSError) -> Iterator[IO[bytes]]:
        """`fault` is what the caller's library raises about a broken file."""
        try:
            with ExitStack() as stack:
                stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                if self.member:
                    archive = stack.enter_context(zipfile.ZipFile(stream))
                    stream = stack.enter_context(archive.open(self.member))
                is_gzip = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzip else stream
        except (fault, OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
            raise UserError(f"Can't read {self} ({first_line(error)}). Is it whole?") from error


def _encoding(source: Source) -> str:
    """What a byte-order mark says; else UTF-8 if the whole file is that; else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # slow to import

    with source.open() as stream:
        if len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise UserError(
                f"{source} holds more than {MAX_BYTES:,} bytes. Use part of it, or have it read "
                "piece by piece: name its encoding with --config.data.encoding (--encoding)."
            )
    read = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    if read.detector.sniffed_encoding or read.original_encoding in ("utf-8", None):
        return read.detector.sniffed_encoding or "utf-8"
    # These pairs are UTF-8's accents and curly quotes, which one broken byte would garble.
    if read.original_encoding != "cp1252" or re.search(
        "â€|Ã[\xa0-\xbf]", read.unicode_markup or ""
    ):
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
