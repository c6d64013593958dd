"""Write a small model for inference, to hand to someone else. `--workdir` and `load` open it.

python -m advae_jax.export --workdir=runs/a --output=my-model
"""

from collections.abc import Sequence

from advae_jax import cli


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("export", __doc__)
    cli.add_run_flags(flags)
    flags.add_argument("--output", type=cli.path, required=True, help="a new or empty folder")
    flags.add_argument("--credit", default="", help="for the card: the text's source and licence")
    args = flags.parse_args(arguments)
    print(f"Exported to {cli.open_run(args).export(args.output, args.credit)}.")


if __name__ == "__main__":
    cli.run_command(main)
