"""Times 10,000 faithful edits, compilation included, and checks `score` against shuffled words.

    python benchmarks/edits.py SENTENCES_FILE [RUN]

The model is the shipped `snli`, unless RUN names another. The last line is JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import advae_jax
from advae_jax import cli
from advae_jax.data.readers import read_file
from advae_jax.evaluation.fluency import as_written
from advae_jax.syntax.roles import ROLES

EDITS, SCORED = 10_000, 1000


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    run = advae_jax.load(sys.argv[2]) if sys.argv[2:] else advae_jax.pretrained("snli")
    rng, tokens = np.random.default_rng(0), read_file(Path(sys.argv[1]))
    sentences = list(map(as_written, tokens))
    pairs = rng.integers(len(sentences), size=(len(ROLES), 2, EDITS // len(ROLES)))

    edits: list[Any] = []
    began = time.perf_counter()
    for role, (a, b) in zip(ROLES, pairs, strict=True):
        edits += run.swap([sentences[i] for i in a], [sentences[i] for i in b], role, faithful=True)
    seconds = time.perf_counter() - began

    real = [tokens[row] for row in rng.permutation(len(tokens))[:SCORED]]
    shuffled = [" ".join(rng.permutation(text.split())) for text in real]
    differ = np.array(real) != np.array(shuffled)
    figures = {
        "edits": len(edits),
        "seconds": round(seconds, 1),
        "with_a_mended_word": np.mean([bool(edit.mended) for edit in edits]),
        "with_a_warning": np.mean([bool(edit.warnings) for edit in edits]),
        "scored_above_shuffled": (run.score(real) > run.score(shuffled))[differ].mean(),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    cli.run_command(main)
