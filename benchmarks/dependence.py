"""Do a run's sentences depend on z? Compares each sentence's own z with another sentence's.

python benchmarks/dependence.py runs/*
"""

import sys

import numpy as np

import advae_jax
from advae_jax import cli
from advae_jax.report.tables import Table, to_markdown

SENTENCES = 256  # the first of the validation split


def words_shared(texts: list[str], sentences: list[str]) -> str:
    """The mean share of a sentence's words that are in the text beside it."""
    pairs = zip(texts, map(str.split, sentences), strict=True)
    return f"{np.mean([np.isin(words, text.split()).mean() for text, words in pairs]):.2f}"


def row(workdir: str) -> list[str]:
    run = advae_jax.load(workdir)
    sentences = run.workdir.held_out("valid")[:SENTENCES]
    rebuilt = run.decode(run.encode(sentences))
    first, *_, last = run.workdir.log_records()
    return [
        run.settings.name,
        str(run.step),
        f"{first['nll']:.1f} → {last['nll']:.1f}",
        f"{len(set(rebuilt)) / len(rebuilt):.2f}",
        words_shared(rebuilt, sentences),
        words_shared([*rebuilt[1:], rebuilt[0]], sentences),
    ]


def main() -> None:
    headers = ["config", "steps", "training NLL", "distinct", "words kept", "with another's z"]
    print(to_markdown(Table(headers, [row(workdir) for workdir in sys.argv[1:]])))


if __name__ == "__main__":
    cli.run_command(main)
