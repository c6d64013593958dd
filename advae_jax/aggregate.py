"""Mean (sd) over seeds, with a row for each group of runs that differ only in their seed.

python -m advae_jax.aggregate runs/table1/*
"""

import logging
from collections.abc import Sequence

from advae_jax import cli
from advae_jax.errors import UserError
from advae_jax.sweeps.averages import COLUMNS, average
from advae_jax.sweeps.scored import collect, save
from advae_jax.tables import to_csv, to_latex, to_markdown, to_text

log = logging.getLogger("advae_jax.aggregate")

FORMATS = {"table": to_text, "markdown": to_markdown, "csv": to_csv, "latex": to_latex}


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("aggregate", __doc__)
    flags.add_argument(
        "workdirs",
        nargs="+",
        type=cli.path,
        metavar="WORKDIR",
        help="or a folder in its eval/, or a file from --save",
    )
    flags.add_argument("--format", choices=FORMATS, default="table")
    flags.add_argument("--columns", choices=COLUMNS, default="main")
    flags.add_argument("--published", action="store_true", help="add the paper's figures")
    flags.add_argument(
        "--save", type=cli.path, metavar="FOLDER", help="keep each run's scores in a small file"
    )
    args = flags.parse_args(arguments)
    results, left_out = collect(args.workdirs)
    if not results:
        raise UserError(f"No finished run to average. {' '.join(left_out)}")
    table = average(results, args.columns, args.published)
    if args.save:
        save(results, args.save)
    table = table._replace(notes=[*left_out, *table.notes])
    print(FORMATS[args.format](table))
    for note in table.notes if args.format == "csv" else ():
        log.warning("%s", note)


if __name__ == "__main__":
    cli.run_command(main)
