"""Mean (sd) over seeds, with a row for each group of runs that differ only in their seed.

python -m advae_jax.aggregate runs/table1/*
python -m advae_jax.aggregate runs/sweep/* --history --output=study
"""

import logging
from collections.abc import Sequence
from pathlib import Path

from advae_jax import cli
from advae_jax.errors import UserError
from advae_jax.sweeps import histories
from advae_jax.sweeps.averages import COLUMNS, average, caveats, each_run
from advae_jax.sweeps.scored import collect, collect_histories, save
from advae_jax.tables import to_latex, to_markdown, to_text

log = logging.getLogger("advae_jax.aggregate")

FORMATS = {"table": to_text, "markdown": to_markdown, "latex": to_latex}


def _draw_histories(workdirs: Sequence[Path], output: Path) -> None:
    results, left_out = collect_histories(workdirs)
    if not results:
        raise UserError(f"No history to draw. {' '.join(left_out)}")
    histories.write_histories(results, output)
    for note in (*left_out, *caveats(results)):
        log.warning("%s", note)
    log.info("Figure: %s. Numbers: %s", output / histories.FIGURE, output / histories.TABLE)


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("aggregate", __doc__)
    add = flags.add_argument
    add(
        "workdirs",
        nargs="+",
        type=cli.path,
        metavar="WORKDIR",
        help="or a folder in its eval/, or a file from --save",
    )
    add("--format", choices=[*FORMATS, "csv"], help="csv has numbers, a row a run (default: table)")
    add("--columns", choices=COLUMNS, help="default: main")
    add("--published", action="store_true", help="add the paper's figures")
    add("--save", type=cli.path, metavar="FOLDER", help="keep each run's scores in a small file")
    add("--history", action="store_true", help="instead, draw the runs' histories against the step")
    add("--output", type=cli.path, metavar="FOLDER", help="for the PNG and the CSV of --history")
    args = flags.parse_args(arguments)
    if args.history != bool(args.output):
        flags.error("--history and --output=FOLDER go together")
    if args.history:
        if args.format or args.columns or args.published or args.save:
            flags.error("--history takes none of --format, --columns, --published and --save")
        _draw_histories(args.workdirs, args.output)
        return
    results, left_out = collect(args.workdirs)
    if not results:
        raise UserError(f"No finished run to average. {' '.join(left_out)}")
    asked = results, args.columns or "main", args.published
    table = average(*asked)
    if args.save:
        save(results, args.save)
    table = table._replace(notes=[*left_out, *table.notes])
    if args.format == "csv":
        print(histories.csv_text(each_run(*asked)), end="")
        for note in table.notes:
            log.warning("%s", note)
    else:
        print(FORMATS[args.format or "table"](table))


if __name__ == "__main__":
    cli.run_command(main)
