"""Runs a sweep on Slurm, through submitit: one job a run, requeued when it is preempted."""

import logging
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from advae_jax.errors import UserError, first_line
from advae_jax.sweeps.local import note_if_killed, start
from advae_jax.sweeps.plan import Job

log = logging.getLogger(__name__)

MOST_REQUEUES = 20  # after a time-out; preemptions aren't counted
# A trainer that has saved leaves with 128 + the signal; one that is starting is killed by it.
STOPPED_BY_SLURM = (128 + 15, -15, 128 + 12, -12)  # SIGTERM and, on Linux, SIGUSR2
# The states of a job that was killed whole, so that nothing in it could say why.
ENDED_BY_SLURM = ("OUT_OF_MEMORY", "TIMEOUT", "CANCELLED", "NODE_FAIL", "PREEMPTED", "DEADLINE")
MINUTES = 240  # of a job, unless --sbatch=time=... says otherwise
GRACE_SECONDS = 120  # between Slurm's warning and the end of a job


class Task:
    """What a Slurm job runs. submitit calls `checkpoint` when Slurm warns that it will end."""

    _child: subprocess.Popen[bytes] | None = None

    def __call__(self, job: Job) -> int:
        self._child = child = start(job)
        # submitit ignores SIGTERM, and Slurm may send it to this process alone.
        signal.signal(signal.SIGTERM, lambda number, frame: child.terminate())
        code = _wait_for(child)
        note_if_killed(job, code)
        if code in STOPPED_BY_SLURM:
            # A signal may reach the trainer before Slurm's warning reaches submitit. If this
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


def check_options(options: dict[str, str]) -> None:
    """Asks Slurm whether it would take such a job, and submits none."""
    if not shutil.which("sbatch"):
        raise UserError("There is no sbatch here. Run this on a login node, or leave out --slurm.")
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    command = ["sbatch", "--test-only", f"--time={MINUTES}", *flags, "--wrap=true"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        raise UserError(
            f"Slurm refuses the job ({' '.join(answer.stderr.split())}). Check --sbatch."
        )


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
            time=MINUTES,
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
    for job, handle in zip(jobs, submitted, strict=True):
        handle.wait()
        if (state := handle.state).startswith(ENDED_BY_SLURM):
            job.note(f"Slurm ended its job: {state}. Repeat the sweep to resume.")
