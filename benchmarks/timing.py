"""What the benchmarks of the step and of decoding share."""

import itertools
import statistics
import time
from collections.abc import Callable, Mapping

import jax
import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.inference.network import Network
from advae_jax.settings import Settings
from advae_jax.training import hosts
from advae_jax.training.optimizers import make_optimizer
from advae_jax.training.step import Moment, TrainState, as_step_output, make_train_steps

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
