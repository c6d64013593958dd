"""What the commands share: one-line errors, and messages on standard error."""

import argparse
import errno
import io
import logging
import math
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from tqdm import tqdm

from advae_jax import load
from advae_jax.config import load_config
from advae_jax.data.readers import Row, read_rows
from advae_jax.errors import UserError, first_line, memory_advice, printable
from advae_jax.files import as_path
from advae_jax.runtime import prepare_process
from advae_jax.settings import DataSettings

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

# The modules of what gcsfs raises besides OSError. They are optional, and slow to import.
_OF_BUCKETS = ("gcsfs.", "aiohttp.", "google.auth.", "google.api_core.")
READING_FLAGS = ("column", "header", "split_sentences", "encoding", "file_format")


class ArgumentParser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None, **options: Any) -> None:
        options["prog"] = f"python -m advae_jax.{command}"
        super().__init__(
            description=description,
            formatter_class=partial(
                argparse.RawDescriptionHelpFormatter, max_help_position=32, width=100
            ),
            allow_abbrev=False,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def at_least(low: int, high: float = math.inf) -> Callable[[str], int]:
    """An argparse type for whole numbers from `low` up."""

    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"'{text}' isn't a whole number of at least {low}")
        if int(text) > high:
            raise argparse.ArgumentTypeError(f"{text} is over the limit of {high:,}")
        return int(text)

    return whole_number


def path(text: str) -> Path:
    """An argparse type. A shell leaves the `~` of `--flag=~/name` as it is."""
    try:
        return as_path(text)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from error


def step(text: str) -> int | str:
    return text if text == "best" else at_least(0)(text)


def add_run_flags(parser: argparse.ArgumentParser, required: bool = True) -> None:
    which = parser.add_mutually_exclusive_group(required=required)
    which.add_argument("--workdir", help="the folder of a run, a checkpoint or an export")
    which.add_argument(
        "--pretrained", metavar="NAME", help="or a shipped model: english, snli, guided"
    )
    parser.add_argument(
        "--step", type=step, help="a checkpoint, best, or 0 for untrained (default: the newest)"
    )
    purpose = "yours, if it defines the run's family or cutter"
    parser.add_argument("--config", metavar="FILE", help=purpose)


def open_run(args: argparse.Namespace) -> "Run":
    """What `add_run_flags` names."""
    prepare_process(trains=False)
    if args.config:
        load_config(args.config)
    from advae_jax.runs.exports import shipped

    return load(args.workdir if args.pretrained is None else shipped(args.pretrained), args.step)


def add_file_flags(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--sentences", metavar="FILE", type=path, help=purpose)
    add_reading_flags(parser)


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--column", default="", help="the column of FILE, if it is a table")
    add(
        "--header",
        choices=("detect", "yes", "no"),
        default="detect",
        metavar="yes|no",
        help="does the table have one?",
    )
    add(
        "--split_sentences",
        action=argparse.BooleanOptionalAction,
        help="split the rows of FILE, or keep them whole (default: as in training)",
    )
    add("--encoding", default="", help="the encoding of FILE (default: detected)")
    add(
        "--file_format",
        choices=("detect", "text"),
        default="detect",
        help="text: each line of FILE is a sentence, as it stands",
    )


def how_to_read(args: argparse.Namespace, run: "Run") -> DataSettings:
    """What `add_file_flags` says of the file."""
    as_in_training = run.settings.data.split_sentences and args.file_format != "text"
    return DataSettings(
        format=args.file_format,
        column=args.column,
        header=args.header,
        encoding=args.encoding,
        split_sentences=as_in_training if args.split_sentences is None else args.split_sentences,
    )


def rows_in(
    path: Path, args: argparse.Namespace, run: "Run", paragraphs: bool = False
) -> Iterator[Row]:
    """Rows of several sentences are refused, unless the command or the user wants them whole."""
    return read_rows(path, how_to_read(args, run), paragraphs or args.split_sentences is False)


class _AboveProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)


def show_messages() -> None:
    log = logging.getLogger("advae_jax")
    log.handlers, log.propagate = [_AboveProgressBar()], False
    log.setLevel(logging.INFO)


def run_command(main: Callable[[], int | None]) -> NoReturn:
    show_messages()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file or a pipe gets UTF-8 in any locale. A terminal may lack some of a user's letters.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with memory_advice("Give fewer sentences or samples, or a lower --batch_size."):
            sys.exit(main())
    except UserError as error:
        message = str(error)
    except BrokenPipeError:  # as under `| head`; Python would complain again as it leaves
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "Free some space" if full else "Check the path and its permissions"
        message = f"{error}. {advice}, then run the same command again."
    except KeyboardInterrupt as stop:
        sys.exit(getattr(stop, "exit_code", 130))
    except Exception as error:
        if not type(error).__module__.startswith(_OF_BUCKETS):
            raise
        message = (
            f"A request failed ({first_line(error)}). Check the network and, for a bucket, your "
            "access (`gcloud auth application-default login`), then run the same command again."
        )
    sys.exit(f"Error: {printable(message)}")
