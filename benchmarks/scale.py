"""Preparation time, memory and step time at one corpus size and at ten times that size.

    python benchmarks/scale.py train.txt

The larger corpus joins the first half of one sentence to the second half of another. Its
`data.min_count` is ten times as high, so that the vocabulary, and so the model, stays alike.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from advae_jax.cutting.interface import cut_batch
from advae_jax.data.batches import Batches
from advae_jax.data.corpus import load_corpus
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import DataSettings, Settings
from advae_jax.tables import Table, to_markdown

TRAINING = ["--config.train.steps=150", "--config.train.length_buckets=1", "--noevaluate"]


def prepare(path: str, min_count: int) -> None:
    """Runs in a process of its own, so that the peak memory is its own."""
    start = time.perf_counter()
    settings = Settings(data=DataSettings(path=path, min_count=min_count))
    corpus = load_corpus(settings.data)
    Batches(cut_batch(corpus.splits["train"], None, corpus.vocabulary, settings), 128, 4, seed=0)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # on Linux
    print(json.dumps([len(corpus.vocabulary), time.perf_counter() - start, kilobytes / 1e6]))


def measure(sentences: list[list[str]], times: int, folder: Path) -> list[str]:
    rng, path = np.random.default_rng(0), folder / f"{times}.txt"
    with path.open("w", encoding="utf-8") as file:
        for _ in range(times):
            for a, other in zip(sentences, rng.permutation(len(sentences)), strict=True):
                b = sentences[other]
                print(*a[: len(a) // 2], *b[len(b) // 2 :], file=file)
    min_count, workdir = str(5 * times), Workdir(folder / f"run{times}")
    words, seconds, peak = json.loads(
        subprocess.check_output([sys.executable, __file__, path, min_count])
    )
    data = [f"--config.data.path={path}", f"--config.data.min_count={min_count}"]
    train = [sys.executable, "-m", "advae_jax.train", f"--workdir={workdir.path}"]
    subprocess.run([*train, *data, *TRAINING], check=True)
    step = workdir.log_records()[1]["seconds_per_step"]  # after compiling, before validating
    return [
        f"{times * len(sentences):,}",
        f"{words:,}",
        *(f"{x:.2f}" for x in (seconds, peak, step)),
    ]


def main() -> None:
    if len(sys.argv) == 3:
        return prepare(sys.argv[1], int(sys.argv[2]))
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sentences = [line.split() for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(sentences, times, Path(folder)) for times in (1, 10)]
    headers = ["sentences", "vocabulary", "preparation, s", "its peak, GB", "step, s"]
    print(to_markdown(Table(headers, rows)))


if __name__ == "__main__":
    main()
