"""What the commands share: one-line errors, and messages on standard error."""

import argparse
import errno
import io
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from advae_jax.errors import UserError, printable


class ArgumentParser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            prog=f"python -m advae_jax.{command}",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See {self.prog} --help.")


def at_least(low: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from `low` up."""

    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < low:
            raise argparse.ArgumentTypeError(f"'{text}' isn't a whole number of at least {low}")
        return int(text)

    return whole_number


def path(text: str) -> Path:
    """An argparse type. A shell leaves the `~` of `--flag=~/name` as it is."""
    return Path(text).expanduser()


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workdir", required=True, help="the run's folder")
    parser.add_argument("--step", type=at_least(0), help="a checkpoint (default: the newest)")


def add_file_flags(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--sentences", metavar="FILE", type=path, help=purpose)
    parser.add_argument("--column", default="", help="the column of FILE, if it is a table")
    parser.add_argument("--encoding", default="", help="the encoding of FILE (default: detected)")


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a user's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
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
    sys.exit(f"Error: {printable(message)}")
