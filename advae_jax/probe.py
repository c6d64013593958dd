"""How well can each label be read from each variable? Linear probes, with two controls.

python -m advae_jax.probe --pretrained=english --sentences=my.csv --column=text --labels=tense,mood
"""

import logging
from collections.abc import Sequence

from advae_jax import cli
from advae_jax.errors import UserError, unknown_name
from advae_jax.files import write_text
from advae_jax.tables import csv_line, to_text

log = logging.getLogger("advae_jax.probe")

FILES = ("probes.csv", "probes.png", "probes.pdf")


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("probe", __doc__)
    cli.add_run_flags(flags)
    cli.add_file_flags(flags, "a table with a column of sentences and columns of labels")
    add = flags.add_argument
    add("--labels", required=True, metavar="A,B", help="the columns to predict")
    add("--balanced", action="store_true", help="every class counts the same")
    add("--output", type=cli.path, metavar="DIR", help=f"also write {', '.join(FILES)} there")
    add("--seed", type=cli.at_least(0, 2**32 - 1), default=0, metavar="N")
    args = flags.parse_args(arguments)
    if not args.sentences:
        flags.error("--sentences is required")
    if taken := [name for name in FILES if args.output and (args.output / name).exists()]:
        raise UserError(f"{args.output / taken[0]} is in the way. Remove it, or change --output.")

    run = cli.open_run(args)
    rows = list(cli.rows_in(args.sentences, args, run))
    columns = {name for row in rows for name in row.others}
    if len(rows[0].texts) > 1 or not columns:
        raise UserError("Give a table of sentences and labels, and name one --column of sentences.")
    names = [name.strip() for name in args.labels.split(",")]
    for name in set(names) - columns:
        raise unknown_name("column of labels", name, sorted(columns))
    read = zip(rows, run.network.sentences(row.texts[0] for row in rows), strict=True)
    kept = [(row, sentence) for row, sentence in read if run.network.can_read(sentence)]
    if left_out := len(rows) - len(kept):
        log.warning(f"{left_out:,} rows are empty or too long for the model, and were left out.")
    labels = {name: [row.others.get(name) for row, _ in kept] for name in names}
    sentences = [sentence for _, sentence in kept]
    probes = run.probe(sentences, labels, balanced=args.balanced, seed=args.seed)
    print(to_text(probes.table()))

    if args.output:
        from advae_jax.report import figures, page  # late, so that --help and errors are quick

        args.output.mkdir(parents=True, exist_ok=True)
        write_text(args.output / FILES[0], "".join(map(csv_line, probes.records())))
        page.save_figure(figures.probe_heatmap(probes), args.output / "probes")


if __name__ == "__main__":
    cli.run_command(main)
