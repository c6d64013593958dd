"""What a model's variables hold: probes, MIG and DCI.

    python benchmarks/studies.py MODEL CORPUS_FOLDER [--split=valid] [--heatmap=docs/factors.png]

MODEL is a workdir, an export or a shipped name.
"""

import argparse
from pathlib import Path

import advae_jax
from advae_jax import cli
from advae_jax.data.readers import read_splits
from advae_jax.evaluation.disentanglement import disentanglement
from advae_jax.evaluation.parsers import load_parser
from advae_jax.report import figures
from advae_jax.runs.state import folder_named
from advae_jax.runtime import prepare_process
from advae_jax.settings import DataSettings
from advae_jax.syntax.factors import factors


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model")
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--split", choices=("valid", "test"), default="valid")
    flags.add_argument("--heatmap", type=Path)
    args = flags.parse_args()
    prepare_process(trains=False)
    run, untrained = (advae_jax.load(folder_named(args.model), step) for step in (None, 0))
    held = read_splits(args.corpus, DataSettings())[args.split]
    labels = factors(load_parser("en_core_web_sm").parse(run.network.sentences(held)))
    for name, one in (("trained", run), ("untrained", untrained)):
        print(name, disentanglement(one.meanings(held), labels), flush=True)
    print(probes := run.probe(held, labels, balanced=True))
    if args.heatmap:
        args.heatmap.write_bytes(figures.rendered(figures.probe_heatmap(probes), "png"))


if __name__ == "__main__":
    cli.run_command(main)
