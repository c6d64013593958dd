"""Races our train step against the same network in PyTorch, on the CPU. Leave the machine idle.

    pip install -e ".[benchmark]" && python benchmarks/speed.py advae=SNLI prose=PROSE paper=SNLI

Each argument is a config and its corpus. The contenders take turns on the same sentences, and each
one's median round counts. We pad them to our buckets; PyTorch has them sorted, with hardly any
padding. The last line is JSON.
"""

import argparse
import dataclasses
import itertools
import json
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import jax
import numpy as np
import torch
from torch_advae import TorchADVAE, orthogonalised, prepared, torch_steps

from advae_jax import cli, pretrained
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.batches import Batch
from advae_jax.data.corpus import load_corpus
from advae_jax.data.vocabulary import PLACEHOLDERS
from advae_jax.inference.network import Network
from advae_jax.models.phrases import FRAME
from advae_jax.runtime import prepare_process
from advae_jax.tables import Table, to_markdown
from advae_jax.training import hosts
from advae_jax.training.loop import batch_lengths
from advae_jax.training.optimizers import make_optimizer
from advae_jax.training.step import Moment, TrainState, as_step_output, make_train_steps

BATCHES, ROUNDS = 8, 5


def race(contenders: Mapping[Any, Callable[[], object]], rounds: int = ROUNDS) -> dict[Any, float]:
    """Median seconds of each. A first, untimed round compiles."""
    times: dict[Any, list[float]] = {name: [] for name in contenders}
    for _, (name, function) in itertools.product(range(rounds + 1), contenders.items()):
        start = time.perf_counter()
        function()
        times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def our_steps(network: Network, batches: list[Batch]) -> Callable[[], None]:
    steps = make_train_steps(network.model, network.settings)
    optimizer = jax.jit(make_optimizer(network.settings.train).init)(network.params)
    state = as_step_output(hosts.on_each_device(TrainState(network.params, optimizer)))
    now = Moment._make([np.int32(10_000), np.int32(0), np.float32(0.3)])
    scalars = hosts.on_each_device((now, np.int32(0)))

    def run() -> None:
        nonlocal state
        for ids, slots, _ in batches:
            state, _, _ = steps(state, hosts.local_share(Batch(ids[None], slots[None])), *scalars)
        jax.block_until_ready(state)

    return run


def matrix_product_rate(size: int = 2048) -> float:
    """FLOP/s of a large float32 product, in whichever framework is faster."""
    matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
    ours, theirs, product = jax.device_put(matrix), torch.tensor(matrix), jax.jit(jax.numpy.matmul)
    both = {
        "jax": lambda: product(ours, ours).block_until_ready(),
        "torch": lambda: theirs @ theirs,
    }
    return 2 * size**3 / min(race(both, 9).values())


def useful_flops(network: Network, batch: Batch) -> float:
    """Of the dense layers and the output, forward and back, over real tokens and markers: 6 for
    each weight used. Attention's own products, the spelling and the optimiser count for nothing.
    """
    model, sentences = network.settings.model, len(batch.ids)
    tokens = batch.lengths().sum() + sentences * network.model.breaks
    read = tokens - sentences * FRAME * model.has_frame  # the encoder skips the start markers
    total, frequent = 0.0, model.frequent_words
    for path, weights in jax.tree.leaves_with_path(network.params):
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        if name.endswith("table"):
            rare = (batch.ids >= frequent).sum() if frequent else tokens
            total += 6 * (tokens * weights[:frequent].size + rare * weights[frequent:].size)
        elif name.endswith("kernel"):
            # A cross-attention's keys and values are made from the other side's rows.
            crosses = "cross_attention/key" in name or "cross_attention/value" in name
            of_variables = name.startswith("latent") != crosses
            rows = read if name.startswith(("token_encoder", "latent_reader")) else tokens
            total += 6 * weights.size * (sentences * model.num_variables if of_variables else rows)
    return float(total)


def untrained(name: str, data: str) -> tuple[Network, list[Batch]]:
    """With batches that are evenly spaced by length, so that a few stand for an epoch.

    Which cutter gives the slots doesn't change the work, so none is fitted.
    """
    settings = to_settings(with_overrides(load_config(name), {"data.path": data}))
    corpus = load_corpus(settings.data, PLACEHOLDERS if settings.model.has_frame else ())
    settings = dataclasses.replace(settings, data=corpus.settings)
    cutter = pretrained("english").network.cutter if settings.model.has_frame else None
    network = Network(settings, corpus.vocabulary, cutter, None).untrained(0)
    bounds = batch_lengths(settings, corpus)
    batches = []
    for part in np.array_split(np.argsort(corpus.lengths, kind="stable"), BATCHES):
        rows = part[len(part) // 2 :][: settings.train.batch_size]
        batch = network.batch([corpus.splits["train"][row] for row in rows])
        batches.append(
            batch.take(slice(None), min(n for n in bounds if n >= batch.lengths().max()))
        )
    return network, batches


def against_pytorch(name: str, data: str, dtype: torch.dtype) -> dict[str, float]:
    network, batches = untrained(name, data)
    baseline = TorchADVAE(network.settings.model, len(network.vocabulary))
    ours = sum(weights.size for weights in jax.tree.leaves(network.params))
    theirs = sum(weights.numel() for weights in baseline.parameters())
    assert ours == theirs, f"The two {name} networks differ in size: {ours} and {theirs}"

    torch.compiler.reset()
    rate = matrix_product_rate()
    steps = partial(torch_steps, baseline, network, [prepared(network, b) for b in batches])
    seconds = race(
        {
            "ours": our_steps(network, batches),
            "PyTorch, eager": steps(False, dtype),
            "PyTorch, compiled": steps(True, dtype),
        }
    )
    rate = max(rate, matrix_product_rate())  # one slow moment would flatter our share of it
    tokens = sum(batch.lengths().sum() for batch in batches)
    speeds = {f"tokens a second: {who}": round(tokens / time) for who, time in seconds.items()}
    our_time = seconds.pop("ours")
    flops = sum(useful_flops(network, batch) for batch in batches)
    return {
        "our step, seconds": round(our_time / BATCHES, 3),
        **speeds,
        "times as fast": round(min(seconds.values()) / our_time, 2),
        "matrix products, GFLOP/s": round(rate / 1e9),
        "share of the matrix-product rate": round(flops / our_time / rate, 2),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("cases", nargs="+", metavar="CONFIG=CORPUS", help="not `phrases`")
    cases = dict(case.partition("=")[::2] for case in flags.parse_args().cases)
    jax.config.update("jax_platforms", "cpu")
    prepare_process()  # its allocator settings serve PyTorch too
    stack, dtypes = torch.randn(4, 128, 128), (torch.float32, torch.bfloat16)
    muon = race({dtype: partial(orthogonalised, stack, dtype) for dtype in dtypes})
    dtype = min(muon, key=muon.__getitem__)
    print(f"PyTorch's Muon: {dtype}.", flush=True)
    results = {name: against_pytorch(name, data, dtype) for name, data in cases.items()}
    measures = next(iter(results.values()))
    rows = [[key, *(str(found[key]) for found in results.values())] for key in measures]
    print(to_markdown(Table(["", *results], rows)))
    print(json.dumps(results))


if __name__ == "__main__":
    cli.run_command(main)
