"""Run configs × overrides × seeds. Finished runs are skipped, and unfinished ones resume.

  python -m advae_jax.sweep launch/sweeps/table1.toml --root=runs/table1

Overrides such as --config.data.path=DIR apply to every run.
"""

import logging
import shlex
from collections.abc import Sequence

from advae_jax import cli
from advae_jax.config import parse_overrides
from advae_jax.sweeps.local import run_locally
from advae_jax.sweeps.plan import Job, check_data, not_done, plan
from advae_jax.sweeps.slurm import check_options, run_on_slurm

log = logging.getLogger("advae_jax.sweep")


def _last_words(job: Job) -> str:
    lines = job.log.read_text(errors="replace").strip().splitlines() if job.log.exists() else []
    return lines[-1] if lines else "it never started"


def main(arguments: Sequence[str] | None = None) -> int:
    flags = cli.ArgumentParser("sweep", __doc__)
    add = flags.add_argument
    add("sweep", type=cli.path, help="a TOML file; launch/sweeps/ has those of the paper's tables")
    add("--root", type=cli.path, required=True, help="the folder that gets a workdir for each run")
    add("--workers", type=cli.at_least(1), help="runs at once (default: one a GPU or core)")
    add("--slurm", action="store_true", help="submit the runs to Slurm, and wait for them")
    add("--sbatch", action="append", default=[], metavar="K=V", help="such as partition=gpu")
    add("--noevaluate", action="store_true", help="train only")
    add(
        "--dry_run",
        action="store_true",
        help="check the data and Slurm's options, and print the commands",
    )
    args, rest = flags.parse_known_args(arguments)
    if not all("=" in option for option in args.sbatch) or (args.sbatch and not args.slurm):
        flags.error("--sbatch takes KEY=VALUE, and goes with --slurm")

    jobs = plan(args.sweep, args.root, parse_overrides(rest), not args.noevaluate)
    to_do = not_done(jobs)
    log.info("%d runs: %d done, %d to do.", len(jobs), len(jobs) - len(to_do), len(to_do))
    options = dict(option.split("=", 1) for option in args.sbatch)
    check_data(to_do)
    if args.dry_run:
        if args.slurm:
            check_options(options)
        print("\n".join(shlex.join(job.command) for job in to_do))
        return 0
    if to_do and args.slurm:
        run_on_slurm(to_do, args.workers, options)
    else:
        run_locally(to_do, args.workers)
    failed = not_done(to_do)
    for job in failed:
        log.warning("%s failed: %s (see %s)", job.workdir.name, _last_words(job), job.log)
    log.info("%d of %d runs are done.", len(jobs) - len(failed), len(jobs))
    return int(bool(failed))


if __name__ == "__main__":
    cli.run_command(main)
