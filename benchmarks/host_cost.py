"""What the host spends on each training step: a device with shorter steps than this would wait.

    python benchmarks/host_cost.py

The real loop runs the default's weights and batches through a step that computes nothing. The last
line is JSON.
"""

import json
import statistics
import tempfile
from typing import Any
from unittest import mock

import jax.numpy as jnp

from advae_jax import cli
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.runs.workdir import Workdir
from advae_jax.training.start import train

STEPS = 3000
_SCALARS = ("loss", "nll", "gradient_norm", "learning_rate", "ramp")


def idle_step(model: Any, settings: Any, state: Any, batch: Any, now: Any) -> Any:
    total = jnp.float32(batch.ids.sum() + batch.phrases.sum())
    return state, dict.fromkeys(_SCALARS, total) | {
        "kl_per_variable": jnp.ones(4),
        "beta": now.beta,
    }


def milliseconds_a_step(steps_per_call: int) -> float:
    overrides = {"data.source": "synthetic", "train.learned_prior": False}
    overrides |= {
        f"train.{name}": STEPS for name in ("steps", "validate_every", "checkpoint_every")
    }
    overrides |= {"train.steps_per_call": steps_per_call, "train.log_every": 100}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("advae_jax.training.step.train_step", idle_step),
        mock.patch("advae_jax.training.loop.calls_ahead", lambda: 16),  # as on an accelerator
    ):
        train(to_settings(with_overrides(load_config("advae"), overrides)), Workdir(folder))
        return 1000 * statistics.median(
            r["seconds_per_step"] for r in Workdir(folder).log_records()
        )


def main() -> None:
    print(json.dumps({f"steps_per_call={n}": round(milliseconds_a_step(n), 3) for n in (1, 20)}))


if __name__ == "__main__":
    cli.run_command(main)
