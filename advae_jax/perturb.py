"""Edit and study sentences with a trained model.

  python -m advae_jax.perturb swap --pretrained=english --variable=subj "A dog runs." "Two men sit."

Sentences come from the arguments, from --sentences, or from standard input, one a line.
swap and interpolate take them two by two, or from two columns.
"""

import argparse
import itertools
import json
import logging
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from advae_jax import cli
from advae_jax.data.readers import Row, read_rows
from advae_jax.data.sentence import Sentence
from advae_jax.editing.items import Item, items
from advae_jax.errors import UserError
from advae_jax.settings import MOST_SAMPLES
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, csv_line, to_latex, to_markdown, to_text

if TYPE_CHECKING:
    from advae_jax.editing.commands import Commands

log = logging.getLogger("advae_jax.perturb")

COMMANDS = ["edit", "phrases", "resample", "swap", "sample", "interpolate", "attention", "spans"]
COMMANDS += ["reconstruct", "score", "encode", "move", "traverse", "neighbours"]
_FILES = ("start", "end", "corpus")
IN_PAIRS = ("swap", "interpolate")
AT_ONCE = 4096  # rows that are worked on, then written
# Flags that only some commands take. The others refuse them, rather than ignore them.
_ONLY_FOR = {
    **dict.fromkeys((*ROLES, "tense", "negated", "number", "voice"), ("edit",)),
    **dict.fromkeys(("faithful", "inflect"), ("swap", "resample", "edit")),
    "prior": ("sample", "resample"),
    **dict.fromkeys(("fill", "redraw_below"), ("resample",)),
    "variable": ("swap", "resample", "interpolate", "move", "traverse", "neighbours"),
    "count": ("sample", "resample", "neighbours"),
    **dict.fromkeys(("start", "end", "amount"), ("move",)),
    "dimension": ("traverse",),
    "corpus": ("neighbours",),
    "output": ("encode",),
}
_NEEDS = {
    "move": ("start", "end"),
    "traverse": ("variable", "dimension"),
    "neighbours": ("corpus",),
}


def _flags() -> cli.ArgumentParser:
    flags = cli.ArgumentParser("perturb", __doc__)
    add = flags.add_argument
    add("command", choices=COMMANDS, metavar="COMMAND", help=", ".join(COMMANDS))
    add("texts", nargs="*", metavar="SENTENCE")
    cli.add_run_flags(flags)
    cli.add_file_flags(flags, "read the sentences from this file")
    flags.usage = "%(prog)s COMMAND (--workdir=RUN | --pretrained=NAME) [flags] [SENTENCE ...]"
    for role in ROLES:
        add(f"--{role}", metavar="TEXT", help=f"edit: the new {role}; empty removes it")
    add("--tense", choices=("past", "present", "future"), metavar="T", help="edit: %(choices)s")
    add("--negated", action=argparse.BooleanOptionalAction, help="edit: add or remove a negation")
    add("--number", choices=("singular", "plural"), metavar="N", help="edit: %(choices)s")
    add("--voice", choices=("active", "passive"), metavar="V", help="edit: %(choices)s")
    add(
        "--variable",
        action="append",
        metavar="V",
        help="a role or index; dobj,pobj is both; repeat it for separate edits",
    )
    add("--faithful", action="store_true", help="swap, resample: as a text edit")
    add("--inflect", action=argparse.BooleanOptionalAction, help="text edits: walks → walk (on)")
    add("--prior", metavar="NAME", help="sample, resample: learned (the default) or standard")
    add("--fill", action="store_true", help="resample: fill a phrase that is absent")
    add("--count", type=cli.at_least(1, MOST_SAMPLES), metavar="N", help="how many results")
    add("--steps", type=cli.at_least(2), default=5, metavar="N", help="interpolate, traverse")
    add("--start", type=cli.path, metavar="FILE", help="move: the direction goes from these")
    add("--end", type=cli.path, metavar="FILE", help="move: to these sentences")
    add("--amount", type=float, metavar="X", help="move: how far (default: 1)")
    add("--dimension", type=cli.at_least(0), metavar="N", help="traverse: from −3 to 3")
    add("--corpus", type=cli.path, metavar="FILE", help="neighbours: where to look")
    add("--redraw_below", action="store_true", help="resample: also redraw the levels below")
    add("--format", choices=("table", "jsonl", "csv", "latex", "markdown"), default="table")
    add("--output", type=cli.path, metavar="FILE", help="encode: the .npz file to write")
    add("--seed", type=cli.at_least(0, 2**32 - 1), default=0, metavar="N")
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0, greedy")
    add("--top_p", type=float, default=1.0, metavar="P", help="nucleus sampling")
    add("--beam", type=cli.at_least(1), default=1, metavar="N", help="the width of a beam search")
    add("--ban_unknown", action="store_true", help="never write <unk>")
    return flags


def _check(flags: cli.ArgumentParser, args: argparse.Namespace) -> None:
    for name, commands in _ONLY_FOR.items():
        if getattr(args, name) != flags.get_default(name) and args.command not in commands:
            raise UserError(f"--{name} goes with {' or '.join(commands)}, not {args.command}.")
    if missing := [name for name in _NEEDS.get(args.command, ()) if getattr(args, name) is None]:
        raise UserError(f"{args.command} needs --{missing[0]}.")
    if args.command == "encode" and not args.output:
        raise UserError("encode writes arrays. Say where, with --output=FILE.npz.")
    if args.command == "sample" and (args.texts or args.sentences):
        raise UserError("sample takes no sentences. Use --count=N, or resample to edit your own.")
    if args.command in IN_PAIRS and len(args.texts) % 2:
        raise UserError(f"{args.command} takes sentences two by two, but got {len(args.texts)}.")
    if args.texts and args.sentences:
        raise UserError("Give sentences as arguments or with --sentences, not both.")
    if args.command != "sample" and not (args.texts or args.sentences) and sys.stdin.isatty():
        raise UserError("Give sentences as arguments, with --sentences=FILE, or on standard input.")


def _rows(commands: "Commands") -> Iterator[Row]:
    args = commands.args

    def read(path: Path) -> Iterator[Row]:
        # A text edit takes a row's first sentence, and leaves the others.
        return read_rows(path, cli.how_to_read(args, commands.run), commands.is_text_edit)

    if args.texts:
        yield from (Row(number, (text,), {}) for number, text in enumerate(args.texts, 1))
    elif args.sentences not in (None, Path("-")):
        yield from read(args.sentences)
    else:
        with tempfile.TemporaryDirectory() as folder:  # the reader looks at a file's start twice
            path = Path(folder) / "stdin"
            with path.open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            try:
                yield from read(path)
            except UserError as error:
                raise UserError(str(error).replace(str(path), "Standard input")) from error


def _parts(commands: "Commands", counts: Counter[str]) -> Iterator[list[Item]]:
    """The input, a part at a time, with a progress bar if that takes long."""
    args, read = commands.args, commands.run.network.sentences
    is_text = not args.sentences or args.sentences.suffix in ("", ".txt")
    if args.command == "sample":
        found = (Item({"row": row + 1}, [Sentence("")]) for row in range(args.count or 10))
    else:
        found = (
            item._replace(problem=commands.problem(item))
            for item in items(
                _rows(commands), args.command in IN_PAIRS, is_text and not args.texts, read
            )
        )
    steps = dict.fromkeys(("interpolate", "traverse"), args.steps // 5 or 1)
    each = {"resample": args.count or 1, **steps}.get(args.command, 1)
    each *= 1 + commands.run.settings.model.spelling_blocks // 8  # such codes are large
    with tqdm(unit=" rows", delay=5, mininterval=1 if sys.stderr.isatty() else 10) as bar:
        while part := list(itertools.islice(found, max(1, AT_ONCE // each))):
            marked = [item for item in part if item.problem]
            if marked and args.texts:
                raise UserError(f"Sentence {marked[0].origin['row']}: {marked[0].problem}")
            counts.update(rows=len(part), marked=len(marked))
            yield part
            bar.update(len(part))


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value)
    if not isinstance(value, tuple):
        return value
    changes = [f"{item['old']} → {item['new']}" for item in value if isinstance(item, dict)]
    return "; ".join(changes) or " ".join(map(str, value))


def _print(
    table: Table, records: list[dict[str, Any]], columns: list[str], kind: str, first: bool
) -> None:
    if kind == "jsonl":
        text = "".join(json.dumps(record) + "\n" for record in records)
    elif kind == "csv":
        if late := {name for record in records for name in record}.difference(columns):
            raise UserError(f"'{min(late)}' comes too late to be a column. Use --format=jsonl.")
        rows = (csv_line(_cell(record.get(name)) for name in columns) for record in records)
        text = csv_line(columns) * first + "".join(rows)
    elif kind == "table" and sys.stdout.isatty():
        text = to_text(table, color=True, width=shutil.get_terminal_size().columns) + "\n"
    else:
        form = {"table": to_text, "latex": to_latex, "markdown": to_markdown}[kind]
        text = "\n" * (not first) + form(table) + "\n"
    print(text, end="", flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    flags = _flags()
    args = flags.parse_intermixed_args(arguments)
    _check(flags, args)
    run, counts = cli.open_run(args), Counter[str]()
    # Imported late, so that --help and errors are quick.
    from advae_jax.editing import answers, encodings
    from advae_jax.editing.commands import Commands

    def texts_in(path: Path) -> list[tuple[int, str]]:
        rows = read_rows(path, cli.how_to_read(args, run))
        return [(row.number, text) for row in rows for text in row.texts]

    files = {name: texts_in(path) for name in _FILES if (path := getattr(args, name))}
    commands = Commands(run, args, files)
    if args.command == "encode":
        encodings.write_encodings(run, _parts(commands, counts), args.output)
        print(f"Wrote {counts['rows']:,} rows to {args.output}.", file=sys.stderr)
    else:
        columns: list[str] = []
        for number, part in enumerate(_parts(commands, counts)):
            sides = range(2 if args.command in IN_PAIRS else 1)
            sentences = [
                [item.sentences[side] for item in part if not item.problem] for side in sides
            ]
            output = getattr(commands, args.command)(*sentences)
            records = answers.records(part, output)
            if "warnings" in output.fields:
                counts["declined"] += sum(bool(record["warnings"]) for record in records)
            columns = columns or list(dict.fromkeys(name for one in records for name in one))
            table = answers.table(part, output, not (args.texts or args.command == "sample"))
            _print(table, records, columns, args.format, number == 0)
    if counts["marked"]:
        log.warning(f"{counts['marked']:,} of {counts['rows']:,} rows are marked with a problem.")
    if counts["declined"]:
        log.warning(f"{counts['declined']:,} edits were declined: each says why, and is unchanged.")


if __name__ == "__main__":
    cli.run_command(main)
