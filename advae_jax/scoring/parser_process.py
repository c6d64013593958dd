"""A parser in a process of its own. In a thread, it would take turns with the rest of Python.

`multiprocessing` would either fork JAX's threads or run the caller's script again.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import load_parser
from advae_jax.syntax.parses import Parse


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


class ParserProcess:
    """It loads in the background: `name` waits for it, and raises what `load_parser` would."""

    def __init__(self, setting: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, setting],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the caller, whose exit ends this too
        )

    def _answer(self, question: Sequence[str] | None) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            if question is not None:
                _send(question, self._process.stdin)
            answer = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise UserError(
                "The parser's process stopped, perhaps for lack of memory. Evaluate again."
            ) from error
        if isinstance(answer, UserError):
            raise answer
        return answer

    @cached_property
    def name(self) -> str:
        return self._answer(None)

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        _ = self.name  # its first answer
        return self._answer(list(sentences))

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def _serve(setting: str) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a pipeline prints mustn't reach the answers
    try:
        parser = load_parser(setting)
        _send(parser.name, answers)
        while True:
            _send(parser.parse(pickle.load(sys.stdin.buffer)), answers)
    except UserError as error:
        _send(error, answers)


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # the caller has gone
        _serve(sys.argv[1])
    os._exit(0)  # with no attempt to flush a broken pipe
