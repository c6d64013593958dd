"""Write a small model for inference, to hand to someone else. `--workdir` and `load` open it.

python -m advae_jax.export --workdir=runs/a --output=my-model
"""

from collections.abc import Sequence

from advae_jax import cli
from advae_jax.errors import printable


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("export", __doc__)
    cli.add_run_flags(flags)
    flags.add_argument("--output", type=cli.path, required=True, help="a new or empty folder")
    flags.add_argument("--credit", default="", help="for the card: the text's source and licence")
    flags.add_argument("--data", default="", help="the training text, if it has moved")
    flags.add_argument(
        "--allow_rare_words", action="store_true", help="go on though the vocabulary has some"
    )
    args = flags.parse_args(arguments)
    run = cli.open_run(args)
    from advae_jax.exporting.vetting import RareWords  # late, as it imports JAX

    try:
        run.export(args.output, args.credit, data=args.data, allow_rare_words=args.allow_rare_words)
    except RareWords as error:
        print("\n".join(map(printable, error.words)))
        raise
    print(f"Exported to {args.output}.")


if __name__ == "__main__":
    cli.run_command(main)
