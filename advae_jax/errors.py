"""The one error type for mistakes that a user can put right."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(ValueError):
    """Bad input. The message is one line that says what to do; commands print it bare."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> UserError:
    """An error for a name outside `valid`, with the nearest match and all the choices."""
    choices = list(valid)
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UserError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(choices)}.")


def first_line(error: BaseException) -> str:
    """A library's error, short enough to stand inside one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    """Running out of memory, on the host or on a device, becomes an error that says what to do."""
    try:
        yield
    except (MemoryError, RuntimeError, ValueError) as error:
        said = "RESOURCE_EXHAUSTED" in str(error) or "Out of memory" in str(error)
        if isinstance(error, UserError) or not (said or isinstance(error, MemoryError)):
            raise
        raise UserError(f"Out of memory ({first_line(error)}). {advice}") from error


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it can't steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
