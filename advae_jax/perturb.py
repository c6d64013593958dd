"""Edit and study sentences with a trained model.

  python -m advae_jax.perturb edit --pretrained=snli --subj="Two engineers" "A woman is talking."
  python -m advae_jax.perturb swap --workdir=runs/a --variable=subj "a dog runs" "two men sit"

Sentences come from the arguments, from --sentences, or from standard input, one a line.
swap and interpolate take them two by two.
"""

import argparse
import itertools
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from advae_jax import cli
from advae_jax.data.readers import raw_sentences
from advae_jax.editing import batch
from advae_jax.errors import UserError
from advae_jax.settings import MOST_SAMPLES, DataSettings
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, csv_line, to_latex, to_markdown, to_text

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

COMMANDS = (*batch.COMMANDS, "encode")
AT_ONCE = 4096  # rows that are worked on, then written
# Flags that only some commands take. The others refuse them, rather than ignore them.
_ONLY_FOR = {
    **dict.fromkeys(ROLES, ("edit",)),
    **dict.fromkeys(("faithful", "inflect"), ("swap", "resample", "edit")),
    "prior": ("sample", "resample"),
    "fill": ("resample",),
    "output": ("encode",),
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
    add(
        "--variable",
        action="append",
        metavar="V",
        help="a role or an index; dobj,pobj edits both at once; repeat it for separate edits "
        "(default: each role in turn; all variables in interpolate)",
    )
    add("--faithful", action="store_true", help="swap, resample: change only the phrase")
    add(
        "--inflect",
        action=argparse.BooleanOptionalAction,
        help="mend walks → walk (edit's default)",
    )
    add("--prior", metavar="NAME", help="sample, resample: standard (default) or learned")
    add("--fill", action="store_true", help="resample: fill a phrase that is absent")
    add("--count", type=cli.at_least(1, MOST_SAMPLES), metavar="N", help="samples or candidates")
    add("--steps", type=cli.at_least(2), default=5, metavar="N", help="interpolate: how many")
    add("--redraw_below", action="store_true", help="resample: also redraw the levels below")
    add("--format", choices=("table", "jsonl", "csv", "latex", "markdown"), default="table")
    add("--output", type=cli.path, metavar="FILE", help="encode: the .npz file to write")
    add("--seed", type=cli.at_least(0, 2**32 - 1), default=0, metavar="N")
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0, greedy")
    add("--top_p", type=float, default=1.0, metavar="P", help="nucleus sampling")
    add("--beam", type=cli.at_least(1), default=1, metavar="N", help="the width of a beam search")
    add("--ban_unknown", action="store_true", help="never write <unk>")
    return flags


def _check(args: argparse.Namespace) -> None:
    for name, commands in _ONLY_FOR.items():
        if getattr(args, name) not in (None, False) and args.command not in commands:
            raise UserError(f"--{name} goes with {' or '.join(commands)}, not {args.command}.")
    if args.command == "encode" and not args.output:
        raise UserError("encode writes arrays. Say where, with --output=FILE.npz.")
    if args.command == "sample" and (args.texts or args.sentences):
        raise UserError("sample takes no sentences. Use --count=N, or resample to edit your own.")
    if args.texts and args.sentences:
        raise UserError("Give sentences as arguments or with --sentences, not both.")
    if args.command != "sample" and not (args.texts or args.sentences) and sys.stdin.isatty():
        raise UserError("Give sentences as arguments, with --sentences=FILE, or on standard input.")


def _sentences(args: argparse.Namespace, data: DataSettings) -> Iterator[str]:
    def read(path: Path) -> Iterator[str]:
        how = args.column, args.encoding
        return raw_sentences(path, *how, format=args.file_format, settings=data)

    if args.command == "sample":
        yield from itertools.repeat("", args.count or 10)
    elif args.texts or args.sentences not in (None, Path("-")):
        yield from args.texts or read(args.sentences)
    else:
        with tempfile.TemporaryDirectory() as folder:  # the reader looks at a file's start twice
            path = Path(folder) / "stdin"
            with path.open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
            try:
                yield from read(path)
            except UserError as error:
                raise UserError(str(error).replace(str(path), "Standard input")) from error


def _parts(args: argparse.Namespace, run: "Run") -> Iterator[list[str]]:
    """The input, a part at a time, with a progress bar if that takes long."""
    each = {"resample": args.count or 1, "interpolate": args.steps // 5 or 1}.get(args.command, 1)
    sentences, size = _sentences(args, run.settings.data), 2 * max(1, AT_ONCE // each // 2)
    with tqdm(unit=" sentences", delay=5, mininterval=1 if sys.stderr.isatty() else 10) as bar:
        while part := list(itertools.islice(sentences, size)):
            if args.command in ("swap", "interpolate") and len(part) % 2:
                count = bar.n + len(part)
                raise UserError(f"{args.command} takes sentences two by two, but got {count}.")
            yield part
            bar.update(len(part))


def _cell(value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    changes = [f"{item['old']} → {item['new']}" for item in value if isinstance(item, dict)]
    return "; ".join(changes) or " ".join(map(str, value))


def _print(table: Table, records: list[dict[str, Any]], kind: str, first: bool) -> None:
    if kind == "jsonl":
        text = "".join(json.dumps(record) + "\n" for record in records)
    elif kind == "csv":
        rows = (csv_line(map(_cell, record.values())) for record in records)
        text = csv_line(records[0]) * first + "".join(rows)
    elif kind == "table" and sys.stdout.isatty():
        text = to_text(table, color=True, width=shutil.get_terminal_size().columns) + "\n"
    else:
        form = {"table": to_text, "latex": to_latex, "markdown": to_markdown}[kind]
        text = "\n" * (not first) + form(table) + "\n"
    print(text, end="", flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    args = _flags().parse_intermixed_args(arguments)
    _check(args)
    run = cli.open_run(args)
    if args.command == "encode":
        count = batch.write_encodings(run, _parts(args, run), args.output)
        print(f"Wrote {count:,} sentences to {args.output}.", file=sys.stderr)
        return
    seed = args.seed
    for number, part in enumerate(_parts(args, run)):
        if args.command != "score":  # or every part would get the same noise
            args.seed = (seed + number * 1_000_003) % 2**32
        _print(*batch.COMMANDS[args.command](run, args, part), args.format, number == 0)


if __name__ == "__main__":
    cli.run_command(main)
