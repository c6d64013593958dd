"""Runs a sweep on this machine: a process for each GPU, or else for each core."""

import logging
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from advae_jax.sweeps.plan import Job
from advae_jax.training.signals import Interrupted, stop_requests

log = logging.getLogger(__name__)


def _gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [
            gpu for gpu in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if gpu not in ("", "-1")
        ]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if listing.returncode else listing.stdout.split()


def slots(workers: int | None) -> list[dict[str, Any]]:
    """For each process that may run at once, the arguments of Popen that give it its hardware."""
    if gpus := _gpus():
        return [{"env": os.environ | {"CUDA_VISIBLE_DEVICES": gpu}} for gpu in gpus[:workers]]
    if not hasattr(os, "sched_getaffinity"):  # macOS can't pin a process
        return [{} for _ in range(workers or os.cpu_count() or 1)]
    cores = sorted(os.sched_getaffinity(0))
    count = min(workers or len(cores), len(cores))
    return [{"preexec_fn": partial(os.sched_setaffinity, 0, cores[i::count])} for i in range(count)]


def start(job: Job, **popen: Any) -> subprocess.Popen[bytes]:
    job.log.parent.mkdir(parents=True, exist_ok=True)
    with job.log.open("ab") as file:
        return subprocess.Popen(job.command, stdout=file, stderr=subprocess.STDOUT, **popen)


def run_locally(jobs: Sequence[Job], workers: int | None) -> None:
    waiting, hardware = list(jobs), slots(workers)
    running: dict[int, subprocess.Popen[bytes]] = {}
    with stop_requests() as signals:
        try:
            while (waiting or running) and not signals:
                for slot, popen in enumerate(hardware):
                    if slot not in running and waiting:
                        log.info("Starting %s", waiting[0].workdir.name)
                        running[slot] = start(waiting.pop(0), **popen)
                time.sleep(0.2)
                running = {slot: child for slot, child in running.items() if child.poll() is None}
        finally:  # each trainer saves as it leaves
            for child in running.values():
                child.terminate()
            for child in running.values():
                child.wait()
    if signals:
        raise Interrupted(signals[0])
