"""Compare two runs, or two steps, in D, rebuilding, NLL and KL, with paired intervals.

python -m advae_jax.compare runs/a runs/b
python -m advae_jax.compare runs/a runs/a --steps 500 1000
"""

from collections.abc import Sequence

from advae_jax import cli, load
from advae_jax.config import load_config
from advae_jax.runtime import prepare_process
from advae_jax.settings import MOST_SAMPLES
from advae_jax.tables import to_text


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("compare", __doc__)
    add = flags.add_argument
    add(
        "runs",
        nargs=2,
        metavar="RUN",
        help="a workdir, a checkpoint, an export or a shipped model's name",
    )
    add("--steps", nargs=2, type=cli.step, default=[None, None], metavar="N", help="one for each")
    add("--split", choices=("test", "valid"), help="default: the first run's eval.split")
    cli.add_file_flags(flags, "compare on these sentences, in place of the held-out ones")
    add("--config", action="append", default=[], metavar="FILE", help="defines a family or cutter")
    add(
        "--samples",
        type=cli.at_least(0, MOST_SAMPLES),
        metavar="N",
        help="of the prior, behind D_dec (default: the first run's eval.samples); 0 leaves D out",
    )
    add("--seed", type=cli.at_least(0, 2**32 - 1), default=0, metavar="N")
    args = flags.parse_args(arguments)
    if args.sentences and args.split:
        flags.error("Give only one of --sentences and --split")
    prepare_process(trains=False)
    # Imported late, so that --help and errors are quick.
    from advae_jax.runs.state import folder_named
    from advae_jax.scoring.by_sentence import compare
    from advae_jax.scoring.separation import with_separation

    for config in args.config:
        load_config(config)
    a, b = map(load, map(folder_named, args.runs), args.steps)
    texts = None
    if args.sentences:
        rows = cli.rows_in(args.sentences, args, a)
        texts = [text for row in rows for text in row.texts if text]
    found = compare(a, b, texts, args.split, args.seed)
    if samples := a.settings.eval.samples if args.samples is None else args.samples:
        found = with_separation(found, (a, b), texts, args.split, samples, args.seed)
    print(to_text(found.table()))


if __name__ == "__main__":
    cli.run_command(main)
