"""Ctrl-C, SIGTERM and a scheduler's warnings as a request to save and leave."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Slurm and submitit warn with the last two, which Windows lacks.
_STOPS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")]


class Interrupted(KeyboardInterrupt):
    """Training was asked to stop, and has saved its state."""

    def __init__(self, signal_number: int) -> None:
        self.exit_code = 128 + signal_number


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """A list that collects the signals. A second Ctrl-C leaves at once, without saving."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        if received and number == signal.SIGINT:
            raise KeyboardInterrupt
        received.append(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = _STOPS if in_main_thread else []
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
