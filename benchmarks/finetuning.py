"""Fine-tuning the shipped `snli` against training from nothing, on 2,000 sentences of a corpus.

    python benchmarks/finetuning.py CORPUS_FOLDER [--split=valid]

Both have one architecture, one vocabulary and the same steps, and so take the same time, but for
compiling. The one that starts from nothing is also run with a KL ramp. The last line is JSON.
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import advae_jax
from advae_jax import cli
from advae_jax.config import load_config, with_overrides
from advae_jax.data.readers import read_splits
from advae_jax.inference.likelihood import likelihood_of
from advae_jax.runs import exporting
from advae_jax.runs.card import Contents
from advae_jax.runs.state import Learned
from advae_jax.runs.workdir import Workdir
from advae_jax.runtime import prepare_process
from advae_jax.settings import DataSettings
from advae_jax.train import train_and_evaluate

SENTENCES = 2000


def untrained_export(folder: Path) -> str:
    """The shipped model's words and sizes, with random weights."""
    run = advae_jax.pretrained("snli")
    network, roles = run.network.untrained(0), run.folder.role_scores(run.step)
    assert roles
    learned = Learned(run.folder, 0, network.params, network.cutter, None)
    return str(exporting.write(folder, learned, Contents(0, False, False), roles, ""))


def measure(workdir: Path, overrides: dict[str, object], split: str) -> dict[str, float]:
    began = time.perf_counter()
    train_and_evaluate(with_overrides(load_config("finetune"), overrides), workdir, evaluate=False)
    seconds, run = time.perf_counter() - began, advae_jax.load(workdir)
    sentences = Workdir(workdir).held_out(split)
    batch = run.network.batch(sentences)
    fit, rebuilt = likelihood_of(run.network, batch, 1), run.decode(run.network.posterior(batch)[0])
    return {
        "nll": fit["nll"],
        "kl": fit["kl"],
        "exact": float(np.mean([a == b for a, b in zip(sentences, rebuilt, strict=True)])),
        "vocabulary": len(run.vocabulary),
        "seconds": seconds,
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    args = flags.parse_args()
    prepare_process()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "text").mkdir()
        for split, sentences in read_splits(args.corpus, DataSettings()).items():
            (folder / "text" / f"{split}.txt").write_text("\n".join(sentences[:SENTENCES]), "utf-8")
        common = {"data.path": str(folder / "text"), "train.learned_prior": False}
        nothing = common | {"train.init_from": untrained_export(folder / "untrained")}
        contenders = {
            "fine-tuned": common | {"train.init_from": "snli"},
            "from nothing": nothing,
            "from nothing, with a KL ramp": nothing | {"train.ramp_steps": 100},
        }
        results = {}
        for name, overrides in contenders.items():
            results[name] = measure(folder / "run", overrides, args.split)
            shutil.rmtree(folder / "run")
    print(json.dumps(results))


if __name__ == "__main__":
    cli.run_command(main)
