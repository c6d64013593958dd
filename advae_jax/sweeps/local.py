"""Runs a sweep on this machine: a process for each GPU, one on a TPU, or else one a core."""

import logging
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from advae_jax.errors import UserError
from advae_jax.sweeps.plan import Job
from advae_jax.training.signals import Interrupted, stop_requests

log = logging.getLogger(__name__)


_ASK_JAX = "import jax; print(jax.default_backend(), jax.local_device_count())"


def backend() -> tuple[str, int]:
    """What the trainers' JAX will find. A child asks, so that this process holds no device."""
    env = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    asked = subprocess.run(
        [sys.executable, "-c", _ASK_JAX], env=env, capture_output=True, text=True
    )
    if asked.returncode:
        why = asked.stderr.strip().rpartition("\n")[2] or f"exit status {asked.returncode}"
        raise UserError(f"JAX can't start: {why}")
    name, count = asked.stdout.split()[-2:]
    return name, int(count)


def slots(workers: int | None) -> list[dict[str, Any]]:
    """For each process that may run at once, the arguments of Popen that give it its hardware."""
    name, count = backend()
    if name == "gpu":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        gpus = visible.split(",")[:count] if visible else list(map(str, range(count)))
        return [{"env": os.environ | {"CUDA_VISIBLE_DEVICES": gpu}} for gpu in gpus[:workers]]
    if name != "cpu":  # one process owns all of a TPU host's chips
        return [{}]
    if not hasattr(os, "sched_getaffinity"):  # macOS can't pin a process
        return [{} for _ in range(workers or os.cpu_count() or 1)]
    cores = sorted(os.sched_getaffinity(0))
    count = min(workers or len(cores), len(cores))
    return [{"preexec_fn": partial(os.sched_setaffinity, 0, cores[i::count])} for i in range(count)]


def start(job: Job, **popen: Any) -> subprocess.Popen[bytes]:
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("ab") as file:
        return subprocess.Popen(job.command, stdout=file, stderr=subprocess.STDOUT, **popen)


def note_if_killed(job: Job, code: int) -> None:
    if code == -9:
        job.note("It was killed (signal 9), as when memory runs out. Repeat the sweep to resume.")
    elif code < 0:
        job.note(f"It was ended by signal {-code} ({signal.strsignal(-code)}).")


def run_locally(jobs: Sequence[Job], workers: int | None) -> None:
    waiting, hardware = list(jobs), slots(workers) if jobs else []
    running: dict[int, tuple[Job, subprocess.Popen[bytes]]] = {}
    with stop_requests() as signals:
        try:
            while (waiting or running) and not signals:
                for slot, popen in enumerate(hardware):
                    if slot not in running and waiting:
                        job = waiting.pop(0)
                        log.info("Starting %s", job.workdir.name)
                        running[slot] = job, start(job, **popen)
                time.sleep(0.2)
                for slot, (job, child) in list(running.items()):
                    if child.poll() is not None:
                        del running[slot]
                        note_if_killed(job, child.returncode)
        finally:  # each trainer saves as it leaves
            for _, child in running.values():
                child.terminate()
            for _, child in running.values():
                child.wait()
    if signals:
        raise Interrupted(signals[0])
