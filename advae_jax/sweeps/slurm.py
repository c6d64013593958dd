"""Runs a sweep on Slurm, through submitit: one job a run, requeued when it is preempted."""

import logging
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from advae_jax.errors import UserError, first_line
from advae_jax.sweeps.local import start
from advae_jax.sweeps.plan import Job

log = logging.getLogger(__name__)

MOST_REQUEUES = 20  # after a time-out; preemptions aren't counted
STOPPED_BY_SIGTERM = 143
GRACE_SECONDS = 120  # between Slurm's warning and the end of a job


class Task:
    """What a Slurm job runs. submitit calls `checkpoint` when Slurm warns that it will end."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def __call__(self, job: Job) -> int:
        self._child = start(job)
        code = _wait_for(self._child)
        if code == STOPPED_BY_SIGTERM:
            # Slurm's SIGTERM reaches the trainer before its warning reaches submitit. If this
            # returned now, the job would count as complete, and not be requeued.
            time.sleep(GRACE_SECONDS)
        return code

    def checkpoint(self, job: Job) -> Any:
        import submitit

        if self._child:
            self._child.terminate()
            _wait_for(self._child)
        return submitit.helpers.DelayedSubmission(Task(), job)


def _wait_for(child: subprocess.Popen[bytes]) -> int:
    """Popen.wait holds a lock, which would block the signal handler that waits as well."""
    while child.poll() is None:
        time.sleep(0.2)
    return child.returncode


def run_on_slurm(jobs: Sequence[Job], workers: int | None, options: dict[str, str]) -> None:
    """`options` are sbatch's, by their long names."""
    try:
        import submitit
    except ImportError as error:
        raise UserError("--slurm needs submitit. Run `pip install submitit`.") from error
    try:
        executor = submitit.SlurmExecutor(jobs[0].log.parent / "slurm", MOST_REQUEUES)
        executor.update_parameters(
            job_name="advae",
            time=240,
            signal_delay_s=GRACE_SECONDS,
            array_parallelism=workers or len(jobs),
            additional_parameters={"requeue": True, **options},
        )
        submitted = executor.map_array(Task(), jobs)
    except (RuntimeError, OSError) as error:
        raise UserError(
            f"Can't submit to Slurm ({first_line(error)}). Check --sbatch, or leave out --slurm."
        ) from error
    log.info("Submitted %d jobs, from %s. They go on if you leave.", len(jobs), submitted[0].job_id)
    for handle in submitted:
        handle.wait()
