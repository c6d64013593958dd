"""Give any kept step of a run its learned prior. Training fits only the last step's.

python -m advae_jax.fit_prior --workdir=runs/a --step=500
"""

from collections.abc import Sequence

from advae_jax import cli


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("fit_prior", __doc__)
    cli.add_run_flags(flags)
    flags.add_argument("--data", default="", help="the training text, if it has moved")
    args = flags.parse_args(arguments)
    run = cli.open_run(args)
    run.fit_prior(args.data)
    print(f"Step {run.step} of {run.folder.path} has a learned prior.")


if __name__ == "__main__":
    cli.run_command(main)
