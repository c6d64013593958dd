"""Check this machine's devices with a tiny run, and print a block to paste into a bug report.

python -m advae_jax.doctor
"""

import dataclasses
import platform
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import Any

from advae_jax import cli, load
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.errors import first_line
from advae_jax.runs.folder import library_versions
from advae_jax.runs.workdir import Workdir
from advae_jax.runtime import prepare_process
from advae_jax.settings import Settings, flatten

STEPS = 60
# TF32 and bfloat16 products differ from a CPU's by this much in training; scoring uses float32.
TRAINING_TOLERANCE, SCORING_TOLERANCE = 0.03, 1e-3


def _settings(devices: int) -> Settings:
    sizes = {"width": 32, "embedding_size": 32, "variable_size": 8, "decoder_layers": 1}
    train = {"steps": STEPS, "batch_size": 8 * devices * -(-4 // devices), "log_every": 1}
    train |= {"warmup_steps": 5, "ramp_steps": STEPS, "learned_prior": False}
    data = {"synthetic_size": max(1000, 20 * devices)}
    overrides = flatten({"model": sizes, "train": train, "data": data})
    return to_settings(with_overrides(load_config("quickstart"), overrides))


def _first_step_on_one_cpu(run: Any) -> float:
    """The NLL of the first step, worked out again with the whole batch in one place."""
    import jax
    import numpy as np

    from advae_jax.data.batches import Batches
    from advae_jax.data.corpus import load_corpus
    from advae_jax.models.interface import untrained_params
    from advae_jax.training.loop import batch_lengths
    from advae_jax.training.step import Moment, summed_loss

    settings, corpus = run.settings, load_corpus(run.settings.data, run.vocabulary.words)
    sentences, lengths = run.network.batch(corpus.splits["train"]), batch_lengths(settings, corpus)
    batch = Batches(sentences, settings.train.batch_size, lengths, settings.seed).take(0, 1).take(0)
    now = Moment._make((np.int32(0), np.int32(settings.seed), np.float32(settings.train.beta)))
    with jax.default_device(jax.devices("cpu")[0]), jax.enable_x64(False):
        params = untrained_params(run.network.model, settings.seed)
        _, sums = jax.jit(summed_loss, static_argnums=(1, 2))(
            params, run.network.model, settings, batch, np.int32(0), now
        )
    return float(sums["nll"] / sums["count"])


def checks(folder: str) -> Iterator[tuple[str, bool, str]]:
    """Each check's name, whether it passed, and what it found."""
    import jax
    import numpy as np

    from advae_jax.training import hosts
    from advae_jax.training.start import train

    unused = hosts.unused_gpu()
    yield "devices", not unused, f"{hosts.describe_devices()}. {unused or ''}".strip()

    settings, workdir = _settings(jax.device_count()), Workdir(folder)
    trained, log = train(settings, workdir), workdir.log_records()
    first, last = log[0]["nll"], log[-1]["nll"]
    pace = 1000 * np.median([record["seconds_per_step"] for record in log])
    yield "training", last < 0.8 * first, f"NLL {first:.1f} → {last:.1f}, {pace:.1f} ms a step"

    run = load(folder)
    same = jax.tree.map(np.array_equal, trained.trees["params"], run.network.params)
    yield "checkpoint", jax.tree.all(same), f"step {run.step} saved and restored"

    on_cpu = _first_step_on_one_cpu(run)
    found = f"first NLL {first:.4f}, and {on_cpu:.4f} on one CPU device"
    yield "against a CPU", abs(first / on_cpu - 1) < TRAINING_TOLERANCE, found

    sentences = workdir.held_out("valid")[:16]
    z = run.encode(sentences)
    texts = run.decode(z)
    with jax.default_device(cpu := jax.devices("cpu")[0]):
        params = jax.device_put(run.network.params, cpu)
        run.network = dataclasses.replace(run.network, params=params)
        error = np.abs(run.encode(sentences) - z).max()
        alike = sum(a == b for a, b in zip(texts, run.decode(z), strict=True))
    found = f"{alike} of 16 sentences as on a CPU, z within {error:.0e}: '{texts[0]}'"
    yield "decoding", bool(texts[0] and alike >= 15 and error < SCORING_TOLERANCE), found


def main(arguments: Sequence[str] | None = None) -> int:
    cli.ArgumentParser("doctor", __doc__).parse_args(arguments)
    prepare_process(trains=False)
    lines = [f"system: {platform.platform()}"]
    lines.append(f"versions: {', '.join(map(' '.join, library_versions().items()))}")
    began, failed = time.monotonic(), False
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name, passed, found in checks(folder):
                lines.append(f"{name}: {'ok' if passed else 'FAILED'}: {found}")
                failed |= not passed
        except Exception as error:  # whatever a broken device raises is the finding
            lines.append(f"next check: FAILED: {type(error).__name__}: {first_line(error)}")
            failed = True
    verdict = "Something is wrong" if failed else "All is well"
    print("\n".join(["```", *lines, f"{verdict} ({time.monotonic() - began:.0f} s).", "```"]))
    return int(failed)


if __name__ == "__main__":
    cli.run_command(main)
