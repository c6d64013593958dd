"""Our train step and decoding against the same network in plain PyTorch, on the CPU.

    pip install -e ".[benchmark]" && python benchmarks/speed.py

The contenders take turns on the same real batches, and each one's median round counts. The last
line is JSON. Leave the machine idle.
"""

import argparse
import dataclasses
import json
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from timing import DECODED, our_steps, race
from torch_advae import TorchADVAE

from advae_jax import cli
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.batches import Batch
from advae_jax.data.corpus import Corpus, load_corpus
from advae_jax.data.vocabulary import END, PAD
from advae_jax.inference.network import Network
from advae_jax.models import build_model
from advae_jax.models.interface import untrained_params, whole_sentences
from advae_jax.runtime import prepare_process
from advae_jax.tables import Table, to_markdown
from advae_jax.training.damage import draw_shift, shifted
from advae_jax.training.loop import make_batches
from advae_jax.training.start import fit_cutter

BATCHES = {"advae": 16, "damaged": 16, "paper": 8, "released": 2}  # in a round
LOCAL_SNLI = Path(__file__).resolve().parents[2] / "shared" / "data" / "snli"


def matrix_product_rate(size: int = 2048) -> float:
    """FLOP/s of a large float32 product, in whichever framework is faster."""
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
    batches = make_batches(network.settings, network.batch(corpus.splits["train"]))
    epoch = [batches.take(step, 1) for step in range(batches.steps_per_epoch)]
    epoch.sort(key=lambda batch: batch.lengths().sum())
    return [epoch[int((index + 0.5) * len(epoch) / count)] for index in range(count)]


def torch_steps(
    model: TorchADVAE, forward: Any, network: Network, batches: list[Batch], buckets: bool
) -> Callable[[], None]:
    """Without our `buckets`, it pads to the limit. Its damage is worked out beforehand, free."""
    settings = network.settings
    length, train = settings.data.max_length, settings.train
    inputs = []
    for index, batch in enumerate(batches):
        more = ((0, 0), (0, 0 if buckets else length - batch.ids.shape[-1]))
        ids = jax.numpy.pad(batch.ids[0], more, constant_values=PAD)
        phrases = jax.numpy.pad(batch.slots[0], more, mode="edge")
        keys = jax.random.split(jax.random.key(index), len(ids))
        shift = jax.vmap(partial(draw_shift, rate=train.damage, max_length=length))(keys)
        tokens = shifted(Batch(ids, phrases), shift, length, settings.model.mask_padding)
        arrays = (
            *tokens[:3],
            phrases,
            network.model.targets(whole_sentences(Batch(ids, phrases), True)),
        )
        tensors = (torch.from_numpy(np.array(array)) for array in arrays)
        inputs.append([x if x.dtype == torch.bool else x.long() for x in tensors])
    named = dict(model.named_parameters())
    kernels = [
        named.pop(name)
        for name in list(named)
        if train.optimizer == "muon" and name.endswith("weight") and named[name].ndim == 2
        if name != "embedding.weight"
    ]
    optimizers: list[Any] = [torch.optim.Adam(named.values(), 1e-4, (train.adam_b1, train.adam_b2))]
    if kernels:
        optimizers.append(torch.optim.Muon(kernels, 1e-4, 0.0, adjust_lr_fn="match_rms_adamw"))

    def run() -> None:
        model.train()
        for arguments in inputs:
            model.zero_grad()
            forward(*arguments).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), train.clip_norm)
            for optimizer in optimizers:
                optimizer.step()

    return run


def measure(name: str, data: str) -> dict[str, float]:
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


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    default = str(LOCAL_SNLI) if LOCAL_SNLI.is_dir() else ""
    flags.add_argument("--data", default=default, help="SNLI text (default: the paper's file)")
    flags.add_argument(
        "--configs", nargs="+", choices=BATCHES, default=["advae", "paper", "released"]
    )
    args = flags.parse_args()
    jax.config.update("jax_platforms", "cpu")
    prepare_process()  # its allocator settings serve PyTorch too
    results = {}
    for name in args.configs:
        print(f"Measuring {name}...", file=sys.stderr)
        results[name] = measure(name, args.data)
    by_measure = {
        key: {name: round(found[key], 3) for name, found in results.items()}
        for key in results[args.configs[0]]
    }
    rows = [[key, *map(str, values.values())] for key, values in by_measure.items()]
    print(to_markdown(Table(["times in seconds", *results], rows)))
    print(json.dumps(by_measure))


if __name__ == "__main__":
    cli.run_command(main)
