"""Edit sentences by role with a trained model.

  python -m advae_jax.perturb resample --workdir=runs/a "people are sitting on the beach"
  python -m advae_jax.perturb swap --workdir=runs/a --variable=subj "a dog runs" "two men sit"

Sentences come from the arguments, from --sentences, or from standard input, one a line.
swap and interpolate take them two by two.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from advae_jax import cli, load
from advae_jax.data.readers import read_file
from advae_jax.editing import views
from advae_jax.editing.results import Attention, Edit
from advae_jax.errors import UserError
from advae_jax.runtime import prepare_process
from advae_jax.tables import Table, csv_line, to_latex, to_markdown, to_text

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

COMMANDS = ("resample", "swap", "sample", "interpolate", "attention")


def _flags() -> cli.ArgumentParser:
    flags = cli.ArgumentParser("perturb", __doc__)
    add = flags.add_argument
    add("command", choices=COMMANDS)
    add("texts", nargs="*", metavar="SENTENCE")
    cli.add_run_flags(flags)
    cli.add_file_flags(flags, "read the sentences from this file")
    add(
        "--variable",
        action="append",
        metavar="V",
        help="a role or an index; dobj,pobj edits both at once; repeat the flag for separate "
        "edits (default: each role's variable in turn; all variables in interpolate)",
    )
    add("--format", choices=("table", "jsonl", "csv", "latex", "markdown"), default="table")
    add("--count", type=cli.at_least(1), default=10, metavar="N", help="sample: how many")
    add("--steps", type=cli.at_least(2), default=5, metavar="N", help="interpolate: how many")
    add("--redraw_below", action="store_true", help="resample: also redraw the levels below")
    add("--seed", type=cli.at_least(0), default=0, metavar="N")
    add("--temperature", type=float, default=0.0, metavar="T", help="default: 0, greedy")
    add("--top_p", type=float, default=1.0, metavar="P", help="nucleus sampling")
    add("--ban_unknown", action="store_true", help="never write <unk>")
    return flags


def _sentences(args: argparse.Namespace) -> list[str]:
    if args.texts and args.sentences:
        raise UserError("Give sentences as arguments or with --sentences, not both.")
    if args.texts:
        return list(args.texts)
    if args.sentences not in (None, Path("-")):
        return read_file(args.sentences, args.column, args.encoding)
    if sys.stdin.isatty():
        raise UserError("Give sentences as arguments, with --sentences=FILE, or on standard input.")
    with tempfile.TemporaryDirectory() as folder:  # the reader looks at a file's start twice
        path = Path(folder) / "stdin"
        with path.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            return read_file(path, args.column, args.encoding)
        except UserError as error:
            raise UserError(str(error).replace(str(path), "Standard input")) from error


def _choices(run: "Run", args: argparse.Namespace) -> list[Any]:
    """The variables of each edit."""
    if args.variable:
        return [[name.strip() for name in choice.split(",")] for choice in args.variable]
    if args.command == "interpolate":
        return [None]
    by_variable: dict[int, list[str]] = {}
    for role, variable in run.roles.items():
        if variable is not None:
            by_variable.setdefault(variable, []).append(role)
    return list(by_variable.values()) or list(range(run.latent_shape[0]))


def _results(run: "Run", args: argparse.Namespace, sentences: list[str]) -> tuple[Table, list[Any]]:
    """The table for people, and the results behind it for scripts."""
    options = {
        name: getattr(args, name) for name in ("seed", "temperature", "top_p", "ban_unknown")
    }
    if args.command == "sample":
        texts = run.sample(args.count, **options)
        return Table(["sample"], [[text] for text in texts]), texts
    if args.command == "attention":
        maps = run.attention(sentences)
        return views.attention_table(maps), maps
    choices = _choices(run, args)
    if args.command == "resample":
        columns = [
            run.resample(sentences, choice, redraw_below=args.redraw_below, **options)
            for choice in choices
        ]
        return views.wide_table(columns), [
            edit for row in zip(*columns, strict=True) for edit in row
        ]
    firsts, seconds = sentences[::2], sentences[1::2]
    if args.command == "swap":
        columns = [run.swap(firsts, seconds, choice, **options) for choice in choices]
        edits = [edit for row in zip(*columns, strict=True) for edit in row]
    else:
        edits = [
            edit
            for a, b in zip(firsts, seconds, strict=True)
            for choice in choices
            for edit in run.interpolate(a, b, choice, args.steps, **options)
        ]
    return views.edit_table(edits), edits


def _records(result: str | Edit | Attention) -> list[dict[str, object]]:
    """For scripts: an edit is one record; an attention map is one for each variable and token."""
    if isinstance(result, str):
        return [{"text": result}]
    if isinstance(result, Edit):
        return [{name: value for name, value in vars(result).items() if name != "z"}]
    shares = result.to_latents.mean(axis=0).tolist()
    return [
        {
            "sentence": result.sentence,
            "variable": variable,
            "position": position,
            "token": token,
            "weight": weight,
            "to_latents": shares[variable],
            "notes": result.notes,
        }
        for variable, weights in enumerate(result.weights.tolist())
        for position, (token, weight) in enumerate(zip(result.tokens, weights, strict=True))
    ]


def _print_records(results: list[Any], kind: str) -> None:
    records = (record for result in results for record in _records(result))
    for number, record in enumerate(records):
        if kind == "jsonl":
            print(json.dumps(record))
            continue
        flat = (" ".join(map(str, v)) if isinstance(v, tuple) else v for v in record.values())
        print(csv_line(record) * (number == 0) + csv_line(flat), end="")


def main(arguments: Sequence[str] | None = None) -> None:
    args = _flags().parse_intermixed_args(arguments)
    if args.command == "sample" and (args.texts or args.sentences):
        raise UserError("sample takes no sentences. Use --count=N, or resample to edit your own.")
    sentences = [] if args.command == "sample" else _sentences(args)
    if args.command in ("swap", "interpolate") and len(sentences) % 2:
        raise UserError(f"{args.command} takes sentences two by two, but got {len(sentences)}.")
    prepare_process()
    table, results = _results(load(args.workdir, args.step), args, sentences)
    if args.format in ("jsonl", "csv"):
        _print_records(results, args.format)
    elif args.format == "table" and sys.stdout.isatty():
        print(to_text(table, color=True, width=shutil.get_terminal_size().columns))
    else:
        print({"table": to_text, "latex": to_latex, "markdown": to_markdown}[args.format](table))


if __name__ == "__main__":
    cli.run_command(main)
