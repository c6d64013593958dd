"""Times our train step and decoding. The last line is JSON. Leave the machine idle.

    pip install -e ".[benchmark]" && python benchmarks/speed.py
    python benchmarks/speed.py --long_text

The first races the same network in plain PyTorch, on the CPU. The contenders take turns on the
same real batches, and each one's median round counts.

The second gives `phrases`' time for each token, and its peak memory, with longer sentences and
more words. The words are random, and as frequent as Zipf's law says.
"""

import argparse
import dataclasses
import itertools
import json
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import jax
import numpy as np

from advae_jax import cli
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.batches import Batch
from advae_jax.data.corpus import Corpus, load_corpus
from advae_jax.data.vocabulary import END, MARKERS, Vocabulary
from advae_jax.inference.network import Network
from advae_jax.models import build_model
from advae_jax.models.interface import untrained_params
from advae_jax.runtime import prepare_process
from advae_jax.settings import Settings
from advae_jax.tables import Table, to_markdown
from advae_jax.training import hosts
from advae_jax.training.optimizers import make_optimizer
from advae_jax.training.step import Moment, TrainState, as_step_output, make_train_steps

BATCHES = {"phrases": 16, "damaged": 16, "paper": 8, "released": 2}  # in a round
LOCAL_SNLI = Path(__file__).resolve().parents[2] / "shared" / "data" / "snli"
LENGTHS, VOCABULARIES = (15, 64), (5000, 50_000)  # of --long_text
ROUNDS = 5
DECODED = 256  # sentences at once


def race(contenders: Mapping[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """Median seconds of each. A first, untimed round compiles."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _, (name, function) in itertools.product(range(rounds + 1), contenders.items()):
        start = time.perf_counter()
        function()
        times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def our_steps(network: Network, settings: Settings, batches: list[Batch]) -> Callable[[], None]:
    steps = make_train_steps(network.model, settings)
    optimizer = make_optimizer(settings.train).init(network.params)
    state = as_step_output(hosts.on_each_device(TrainState(network.params, optimizer)))
    now = Moment._make([np.int32(10_000), np.int32(0), np.float32(0.3)])
    scalars = hosts.on_each_device((now, np.int32(0)))

    def run() -> None:
        nonlocal state
        for batch in batches:
            state, _, _ = steps(state, hosts.local_share(batch), *scalars)
        jax.block_until_ready(state)

    return run


def matrix_product_rate(size: int = 2048) -> float:
    """FLOP/s of a large float32 product, in whichever framework is faster."""
    import torch

    matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
    ours, theirs, product = (
        jax.device_put(matrix),
        torch.from_numpy(matrix),
        jax.jit(jax.numpy.matmul),
    )
    seconds = race(
        {"jax": lambda: product(ours, ours).block_until_ready(), "torch": lambda: theirs @ theirs},
        15,
    )
    return 2 * size**3 / min(seconds.values())


def useful_flops(network: Network, tokens: float, rare: float) -> float:
    """Of a step's dense layers, forward and back, over its real tokens: 6 for each weight used."""
    settings, params = network.settings, network.params
    latents = settings.train.batch_size * settings.model.latent_shape[0]
    written = tokens + settings.train.batch_size * network.model.breaks
    total, rare_share = 0.0, rare / written
    for path, weights in jax.tree.leaves_with_path(params):
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        if name.endswith(("kernel", "table")):
            # A cross-attention's keys and values are made from the other side's rows.
            crosses = "cross_attention/key" in name or "cross_attention/value" in name
            rows = written if name.startswith(("token_decoder", "embedding")) else tokens
            used = weights.size
            if name.endswith("table") and (frequent := settings.model.frequent_words):
                used = frequent * weights.shape[1] + rare_share * (
                    used - frequent * weights.shape[1]
                )
            total += 6 * used * (latents if name.startswith("latent") != crosses else rows)
    return total


def sample_batches(network: Network, corpus: Corpus, count: int) -> list[Batch]:
    """Batches of one epoch, evenly spaced by length, so that a few stand for all of it."""
    from advae_jax.training.loop import make_batches  # late: its tensorboardX imports PyTorch

    batches = make_batches(network.settings, network.batch(corpus.splits["train"]))
    epoch = [batches.take(step, 1) for step in range(batches.steps_per_epoch)]
    epoch.sort(key=lambda batch: batch.lengths().sum())
    return [epoch[int((index + 0.5) * len(epoch) / count)] for index in range(count)]


def against_pytorch(name: str, data: str) -> dict[str, float]:
    # Imported late: --long_text needs no PyTorch, which would count in its peak memory.
    import torch
    from torch_advae import TorchADVAE, torch_steps

    from advae_jax.training.start import fit_cutter

    settings = to_settings(with_overrides(load_config(name), {"data.path": data}))
    corpus = load_corpus(settings.data)
    settings, length = (
        dataclasses.replace(settings, data=corpus.settings),
        corpus.settings.max_length,
    )
    model = build_model(settings.model, len(corpus.vocabulary))
    params, cutter = untrained_params(model, settings.seed), fit_cutter(settings, corpus)
    network = Network(settings, corpus.vocabulary, cutter, params, DECODED)
    baseline = TorchADVAE(settings.model, len(corpus.vocabulary), length)
    sizes = [sum(x.size for x in jax.tree.leaves(params))]
    sizes.append(sum(weights.numel() for weights in baseline.parameters()))
    assert sizes[0] == sizes[1], f"The two {name} networks differ in size: {sizes}"

    z = np.random.default_rng(0).standard_normal(
        (DECODED, *settings.model.latent_shape), np.float32
    )
    generate = partial(baseline.eval().generate, torch.from_numpy(z))
    # Untrained, neither side ends early, so both write every position.
    assert (network.write(z)[:, -1] != END).any()
    assert generate(True).shape[1] == baseline.length - 1
    decoding = race(
        {
            "decode_ours": lambda: network.write(z),
            "decode_torch": partial(generate, False),
            "decode_torch_last_only": partial(generate, True),
        },
        rounds=3,
    )

    batches = sample_batches(network, corpus, BATCHES[name])
    contenders = {"step_ours": our_steps(network, settings, batches)}
    torch.compiler.reset()  # it allows only so many shapes of one function
    for way, forward in {
        "eager": baseline,
        "compiled": torch.compile(baseline, dynamic=False),
    }.items():
        contenders[f"step_{way}"] = torch_steps(baseline, forward, network, batches, False)
        contenders[f"step_{way}_buckets"] = torch_steps(baseline, forward, network, batches, True)
    rounds = race(contenders)
    bucketed = min(rounds["step_eager_buckets"], rounds["step_compiled_buckets"])
    steps = {key: seconds / len(batches) for key, seconds in rounds.items()}
    tokens = statistics.fmean(int(batch.lengths().sum()) for batch in batches)
    rare = statistics.fmean(int((b.ids >= settings.model.frequent_words).sum()) for b in batches)
    flops = useful_flops(network, tokens, rare)
    return {
        **steps,
        **decoding,
        "train_step_ratio": min(steps["step_eager"], steps["step_compiled"]) / steps["step_ours"],
        "train_step_ratio_buckets": bucketed / rounds["step_ours"],
        "decode_ratio": decoding["decode_torch"] / decoding["decode_ours"],
        "decode_ratio_last_only": decoding["decode_torch_last_only"] / decoding["decode_ours"],
        "useful_gflop_a_step": flops / 1e9,
        "share_of_matrix_rate": flops / steps["step_ours"] / (rate := matrix_product_rate()),
        "matrix_gflop_per_s": rate / 1e9,
    }


def long_text(length: int, words: int) -> dict[str, float]:
    prepare_process()
    settings = to_settings(with_overrides(load_config("phrases"), {"data.max_length": length + 1}))
    vocabulary, rng = Vocabulary([f"w{n}" for n in range(words)]), np.random.default_rng(0)
    params = untrained_params(build_model(settings.model, len(vocabulary)), 0)
    network, zipf = Network(settings, vocabulary, None, params), 1 / np.arange(1, words + 1)

    shape = (1, settings.train.batch_size, length + 1)
    ids = len(MARKERS) + rng.choice(words, shape, p=zipf / zipf.sum())
    ids[..., -1] = END
    phrases = np.broadcast_to(np.arange(length + 1) * 4 // length, shape)
    batch = Batch(ids.astype(np.int32), phrases.astype(np.int32))
    z = rng.standard_normal((DECODED, *settings.model.latent_shape), np.float32)
    written = network.write(z)  # untrained, it writes every position
    seconds = race(
        {"step": our_steps(network, settings, [batch]), "decode": lambda: network.write(z)}
    )
    return {
        "words": length,
        "vocabulary": words,
        "step_microseconds_a_token": round(1e6 * seconds["step"] / ids.size),
        "decode_microseconds_a_token": round(1e6 * seconds["decode"] / (written != END).sum()),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    default = str(LOCAL_SNLI) if LOCAL_SNLI.is_dir() else ""
    flags.add_argument("--data", default=default, help="SNLI text (default: the paper's file)")
    flags.add_argument(
        "--configs", nargs="+", choices=BATCHES, default=["phrases", "paper", "released"]
    )
    flags.add_argument("--long_text", action="store_true", help="time longer text instead")
    args = flags.parse_args()
    if args.long_text:  # each case has a process of its own
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            print(json.dumps(pool.starmap(long_text, itertools.product(LENGTHS, VOCABULARIES), 1)))
        return
    jax.config.update("jax_platforms", "cpu")
    prepare_process()  # its allocator settings serve PyTorch too
    results = {}
    for name in args.configs:
        print(f"Measuring {name}...", file=sys.stderr)
        results[name] = against_pytorch(name, args.data)
    by_measure = {
        key: {name: round(found[key], 3) for name, found in results.items()}
        for key in results[args.configs[0]]
    }
    rows = [[key, *map(str, values.values())] for key, values in by_measure.items()]
    print(to_markdown(Table(["times in seconds", *results], rows)))
    print(json.dumps(by_measure))


if __name__ == "__main__":
    cli.run_command(main)
