"""Does a role's variable attend to the role, or only to where the role usually is?

    python benchmarks/positions.py SENTENCES_FILE RUN...

A variable's window is the three neighbouring positions at which its attention most often peaks.
Roles have usual places too, so the test is the sentences whose role lies outside that window.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

import advae_jax
from advae_jax import cli
from advae_jax.data.readers import read_rows
from advae_jax.data.sentence import tokenized
from advae_jax.evaluation.parsers import load_parser
from advae_jax.settings import DataSettings
from advae_jax.syntax.parses import Span
from advae_jax.syntax.roles import core_roles
from advae_jax.tables import Table, to_markdown

WIDTH = 3  # the widest of the forerunner's own windows
HEADERS = ["run", "role", "window", "peaks in it", "role outside it", "stays", "follows the role"]


class Habit(NamedTuple):
    window: range
    in_window: float  # the share of all peaks
    displaced: int  # sentences that have the role, wholly outside the window
    stays: int  # of those, the ones whose peak is in the window
    follows: int  # and the ones whose peak is on the role


def habit(peaks: Int[np.ndarray, " sentences"], spans: Sequence[Span]) -> Habit:
    counts = np.convolve(np.bincount(peaks, minlength=WIDTH), np.ones(WIDTH), "valid")
    window = range(counts.argmax(), counts.argmax() + WIDTH)
    displaced = [
        (peak, span)
        for peak, span in zip(peaks.tolist(), spans, strict=True)
        if span and set(span).isdisjoint(window)
    ]
    return Habit(
        window,
        counts.max() / len(peaks),
        len(displaced),
        sum(peak in window for peak, _ in displaced),
        sum(peak in span for peak, span in displaced),
    )


def _cells(found: Habit) -> list[str]:
    shares = [
        f"{count / found.displaced:.2f}" if found.displaced else ""
        for count in (found.stays, found.follows)
    ]
    words = f"{found.window.start + 1} to {found.window.stop}"
    return [words, f"{found.in_window:.2f}", str(found.displaced), *shares]


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    texts = [text for row in read_rows(Path(sys.argv[1]), DataSettings()) for text in row.texts]
    sentences, rows = tokenized(filter(None, texts), DataSettings()), []
    roles = [core_roles(parse) for parse in load_parser("en_core_web_sm").parse(sentences)]
    for path in sys.argv[2:]:
        run = advae_jax.load(path)
        peaks = np.array([one.weights.argmax(axis=1) for one in run.attention(sentences)])
        for role, variable in run.roles.items():
            if variable is not None:
                found = habit(peaks[:, variable], [spans.get(role, ()) for spans in roles])
                rows.append([Path(path).name, role, *_cells(found)])
    print(to_markdown(Table(HEADERS, rows)))


if __name__ == "__main__":
    cli.run_command(main)
