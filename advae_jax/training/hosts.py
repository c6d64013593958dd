"""Devices and hosts."""

import logging
import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from advae_jax.data.batches import Batch
from advae_jax.errors import UserError
from advae_jax.settings import TrainSettings


def _slurm_gpus() -> list[int] | None:
    """All the GPUs that a task sees, if they are its own.

    Left alone, JAX gives a node's nth task GPU number n. But a task that Slurm binds to its GPUs
    numbers them from 0, and a node's only task has no one to share with.
    """
    tasks = os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    if not (tasks and visible) or "JAX_LOCAL_DEVICE_IDS" in os.environ:
        return None
    count = len(visible.split(","))
    is_bound = str(count) in ("1", os.environ.get("SLURM_GPUS_PER_TASK"))
    return list(range(count)) if is_bound or re.fullmatch(r"1(\(x\d+\))?", tasks) else None


def join_hosts(
    coordinator: str | None, num_processes: int | None, process_id: int | None, timeout: int
) -> None:
    """Without a coordinator's address, JAX finds the hosts from Slurm, Open MPI or the TPU VM."""
    by_hand: dict[str, Any] = {}
    if coordinator:
        if num_processes is None or process_id is None or process_id >= num_processes:
            raise UserError("--coordinator needs --num_processes=N and a --process_id below N.")
        by_hand["cluster_detection_method"] = "deactivate"
        if coordinator.startswith(("127.", "localhost:")):  # or it listens on every interface
            by_hand["coordinator_bind_address"] = coordinator
    elif gpus := _slurm_gpus():
        by_hand["local_device_ids"] = gpus
    jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
    try:
        jax.distributed.initialize(
            coordinator,
            num_processes,
            process_id,
            heartbeat_timeout_seconds=timeout,
            shutdown_timeout_seconds=timeout,
            **by_hand,
        )
    except ValueError as error:
        raise UserError(
            f"Found no cluster ({error}) Pass --coordinator=HOST:PORT, --num_processes and "
            "--process_id."
        ) from error
    if not is_leader():
        logging.getLogger("advae_jax").setLevel(logging.ERROR)


def leave_hosts() -> None:
    jax.distributed.shutdown()


def is_leader() -> bool:
    """Whether this is the process that writes logs and evaluates."""
    return jax.process_index() == 0


def _from_all(value: int) -> set[int]:
    """Every host's value. It returns only once all have called it."""
    return set(multihost_utils.process_allgather(np.uint32(value)).tolist())


@contextmanager
def all_or_none() -> Iterator[None]:
    """If any host refuses to go on, all do, rather than wait for it."""
    try:
        yield
    except UserError:
        _from_all(1)
        raise
    if 1 in _from_all(0):
        raise UserError("Another host refused to start. Its own message says why.")


def check_alike(value: object, problem: str) -> None:
    if len(_from_all(zlib.crc32(repr(value).encode()))) > 1:
        raise UserError(problem)


def leaders_value(value: float) -> float:
    """For decisions that every host must make alike, whatever its rounding."""
    if jax.process_count() == 1:
        return value
    return float(multihost_utils.broadcast_one_to_all(np.float32(value)))


def describe_devices() -> str:
    device = jax.devices()[0]
    hosts = f" on {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    kind = "" if device.device_kind == device.platform else f" ({device.device_kind})"
    return f"{jax.device_count()} × {device.platform.upper()}{kind}{hosts}"


def unused_gpu() -> str | None:
    """A warning if JAX runs on the CPU beside a GPU that nobody has told it to leave alone."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    told = is_hidden or jax.config.values["jax_platforms"]
    if told or jax.default_backend() != "cpu" or not shutil.which("nvidia-smi"):
        return None
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    if not listing.stdout.startswith("GPU"):
        return None
    return (
        "This machine has a GPU, but JAX is using the CPU. Run `pip install 'jax[cuda13]'`, or "
        "'jax[cuda12]' for a V100 or a driver before 580. JAX_PLATFORMS=cpu silences this."
    )


def check_weights_fit(count: int) -> None:
    """A process that outgrows the machine's memory is killed, with no word of why."""
    if not hasattr(os, "sysconf"):
        return
    needed = 16 * count  # bytes: the weights, their gradient and two moments
    if needed > (there := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise UserError(
            f"A model of {count:,} parameters needs {needed / 1e9:,.0f} GB to train, and this "
            f"machine has {there / 1e9:,.0f}. Lower model.width or the number of layers."
        )


def check_batch_divides(settings: TrainSettings) -> None:
    parts = jax.device_count() * settings.accumulate
    if settings.batch_size % parts:
        raise UserError(
            f"train.batch_size ({settings.batch_size}) can't be shared among "
            f"{jax.device_count()} devices × train.accumulate ({settings.accumulate}). "
            f"Make it a multiple of {parts}."
        )


def local_share(batches: Batch) -> Batch:
    """(steps, batch, length) → this host's (devices, steps, rows, length)."""

    def share(x: np.ndarray) -> np.ndarray:
        shape = (len(x), jax.process_count(), jax.local_device_count(), -1, x.shape[2])
        return x.reshape(shape)[:, jax.process_index()].swapaxes(0, 1)

    shares: Batch = jax.tree.map(share, batches)
    return shares


def on_each_device(tree: Any) -> Any:
    """Host arrays with the leading axis that pmap wants."""
    count = jax.local_device_count()
    return jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree)


def from_first_device(tree: Any) -> Any:
    """One copy, in NumPy, of what pmap holds on every device."""
    return jax.tree.map(
        lambda x: np.array(x if isinstance(x, np.ndarray) else x.addressable_data(0))[0, ...], tree
    )
