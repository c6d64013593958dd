"""Edit and study sentences with a trained model.

  python -m advae_jax.perturb swap --pretrained=english --variable=subj "A dog runs." "Two men sit."
  python -m advae_jax.perturb resample --workdir=runs/a --samples=10 --prior=standard
  python -m advae_jax.perturb swap --help

Sentences come from the arguments, from --sentences, or from standard input, one a line.
swap, interpolate and similarity take them two by two, or from two columns.
"""

import argparse
import gc
import itertools
import json
import logging
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tqdm import tqdm

from advae_jax import cli
from advae_jax.data.readers import Row
from advae_jax.data.sentence import Sentence
from advae_jax.editing.items import Item, items
from advae_jax.errors import UserError
from advae_jax.files import replacing
from advae_jax.settings import MOST_SAMPLES
from advae_jax.syntax.roles import ROLE_NAMES, ROLES
from advae_jax.tables import Table, csv_line, to_latex, to_markdown, to_text

if TYPE_CHECKING:
    from advae_jax.editing.commands import Commands
    from advae_jax.editing.results import Attention

log = logging.getLogger("advae_jax.perturb")

IN_PAIRS = ("swap", "interpolate", "similarity")
WITHOUT_INPUT = ("sample", "search")
AT_ONCE = 4096  # rows that are worked on, then written
IMAGES = (".png", ".pdf")
MOST_HEATMAPS = 100

# How each flag is parsed. What it means depends on the command, which gives its help.
_FLAGS: dict[str, dict[str, Any]] = {
    **{role: {"metavar": "TEXT"} for role in ROLES},
    "tense": {"choices": ("past", "present", "future")},
    "number": {"choices": ("singular", "plural")},
    "voice": {"choices": ("active", "passive")},
    **{name: {"action": argparse.BooleanOptionalAction} for name in ("negated", "inflect")},
    **{
        name: {"action": "store_true"}
        for name in ("faithful", "fill", "redraw_below", "meanings", "ban_unknown")
    },
    **{
        name: {"type": cli.path, "metavar": "FILE"} for name in ("start", "end", "corpus", "output")
    },
    "variable": {"action": "append", "metavar": "V"},
    "prior": {"metavar": "NAME"},
    "count": {"type": cli.at_least(1, MOST_SAMPLES), "metavar": "N"},
    "samples": {"type": cli.at_least(1, MOST_SAMPLES), "metavar": "N"},
    "steps": {"type": cli.at_least(2), "default": 5, "metavar": "N"},
    "amount": {"type": float, "default": 1.0, "metavar": "X"},
    "distance": {"type": float, "metavar": "D"},
    "dimension": {"type": cli.at_least(0), "metavar": "N"},
    "format": {
        "choices": ("table", "jsonl", "csv", "latex", "markdown"),
        "default": "table",
        "metavar": "F",
    },
    "seed": {"type": cli.at_least(0, 2**32 - 1), "default": 0, "metavar": "N"},
    "temperature": {"type": float, "default": 0.0, "metavar": "T"},
    "top_p": {"type": float, "default": 1.0, "metavar": "P"},
    "beam": {"type": cli.at_least(1), "default": 1, "metavar": "N"},
}
_FORMAT = {"format": "%(choices)s (default: table)"}
_DECODING = {
    "temperature": "draw each word at this temperature (default: 0, greedy)",
    "top_p": "draw among the likeliest words that add up to P",
    "beam": "the width of a beam search",
    "ban_unknown": "never write <unk>",
    "seed": "of the draws (default: 0)",
}
_VARIABLE = "a role or index; dobj,pobj is both; repeat it for separate results"
_EACH_ROLE = {"variable": f"{_VARIABLE} (default: each role in turn)"}
_ALL_AT_ONCE = {"variable": f"{_VARIABLE} (default: all variables at once)"}
_INFLECT = "make a regular verb agree, as in walks → walk (default: on)"
_FAITHFUL = {
    "faithful": "put the phrase into your own string, by a text edit",
    "inflect": f"with --faithful: {_INFLECT}",
}


class _Command(NamedTuple):
    summary: str
    flags: Mapping[str, str]  # each with its help
    needs: Sequence[str] = ()


COMMANDS = {
    "swap": _Command(
        "give the first sentence of each pair a variable of the second",
        _EACH_ROLE | _FAITHFUL | _DECODING | _FORMAT,
    ),
    "resample": _Command(
        "draw a variable anew, and keep the others",
        {
            **_EACH_ROLE,
            "prior": "learned (the default, if the model has one); standard, the papers'; "
            "or context, which reads the rest of the sentence",
            "samples": "edit N draws of the prior in place of sentences, in each variable in turn; "
            "with --prior=standard, the paper's Table 2",
            "count": "up to N distinct candidates, likeliest first",
            "distance": "with guided: how far the meaning should move, from 0 (nearest) to 1",
            "fill": "fill a phrase that is absent",
            "redraw_below": "also redraw the levels below the variable",
            **_FAITHFUL | _DECODING | _FORMAT,
        },
    ),
    "edit": _Command(
        "change phrases or grammar in your own string, by the parser",
        {
            **{role: f"the new {ROLE_NAMES[role]}; empty removes it" for role in ROLES},
            "verb": "the new verb, which stays as you type it",
            "tense": "the new tense",
            "negated": "add or remove a negation",
            "number": "the subject's new number",
            "voice": "the new voice",
            "inflect": _INFLECT,
            **_FORMAT,
        },
    ),
    "phrases": _Command("show each role's phrase, as the parser finds it", _FORMAT),
    "sample": _Command(
        "write new sentences",
        {
            "count": "how many (default: 10)",
            "prior": "learned (the default, if the model has one) or standard, the papers'",
            **_DECODING | _FORMAT,
        },
    ),
    "interpolate": _Command(
        "go from the first sentence of each pair to the second",
        _ALL_AT_ONCE | {"steps": "points, with both ends (default: 5)"} | _DECODING | _FORMAT,
    ),
    "reconstruct": _Command("decode each sentence's posterior mean", _DECODING | _FORMAT),
    "attention": _Command(
        "show what each variable attends to",
        {"output": "also draw a heatmap, as .png or .pdf; several get their rows' numbers"}
        | _FORMAT,
    ),
    "spans": _Command("show what the cutter lets each variable read", _FORMAT),
    "score": _Command(
        "give a lower bound on each sentence's log probability",
        {"seed": _DECODING["seed"], **_FORMAT},
    ),
    "encode": _Command(
        "write each sentence's z to an .npz file",
        {
            "output": "the .npz file to write",
            "meanings": "only each variable's meaning: much smaller and quicker",
        },
        needs=["output"],
    ),
    "move": _Command(
        "move sentences along the direction from one file to another",
        {
            "start": "the direction goes from these sentences",
            "end": "to these",
            "amount": "how far (default: 1)",
            **_ALL_AT_ONCE | _DECODING | _FORMAT,
        },
        needs=["start", "end"],
    ),
    "traverse": _Command(
        "set one dimension of a variable to values from -3 to 3",
        {
            "variable": _VARIABLE,
            "dimension": "which one, from 0",
            "steps": "how many values (default: 5)",
            **_DECODING | _FORMAT,
        },
        needs=["variable", "dimension"],
    ),
    "neighbours": _Command(
        "find the sentences of a corpus whose meanings are nearest",
        {"corpus": "where to look", "count": "how many (default: 5)"} | _ALL_AT_ONCE | _FORMAT,
        needs=["corpus"],
    ),
    "search": _Command(
        "find the sentences of a corpus whose roles are nearest to phrases that you type",
        {
            "corpus": "where to look",
            **{role: f"the {ROLE_NAMES[role]} to look for" for role in ROLES},
            "count": "how many (default: 5)",
            **_FORMAT,
        },
        needs=["corpus"],
    ),
    "similarity": _Command("say how alike each pair of sentences is, role by role", _FORMAT),
}


def _parsers() -> tuple[cli.ArgumentParser, dict[str, cli.ArgumentParser]]:
    """The one that lists the commands, and each command's own."""
    top, parsers = cli.ArgumentParser("perturb", __doc__), {}
    model = "(--workdir=RUN | --pretrained=NAME)"
    top.usage = f"%(prog)s COMMAND {model} [flags] [SENTENCE ...]"
    subcommands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (summary, flags, needs) in COMMANDS.items():
        parser = parsers[name] = subcommands.add_parser(
            name, help=summary, command=f"perturb {name}", description=f"{summary.capitalize()}."
        )
        needed = "".join(f" --{flag}={_FLAGS[flag]['metavar']}" for flag in needs)
        parser.usage = f"%(prog)s {model}{needed} [flags]"
        parser.add_argument("command", help=argparse.SUPPRESS)
        for flag, purpose in flags.items():
            parser.add_argument(f"--{flag}", help=purpose, **_FLAGS[flag])
        cli.add_run_flags(parser)
        if name == "search":
            cli.add_reading_flags(parser)
        if name not in WITHOUT_INPUT:
            parser.usage += " [SENTENCE ...]"
            order = "two by two; " * (name in IN_PAIRS)
            purpose = f"{order}or give --sentences, or standard input"
            parser.add_argument("texts", nargs="*", metavar="SENTENCE", help=purpose)
            cli.add_file_flags(parser, "read the sentences from this file")
    return top, parsers


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """Flags, the command and sentences may come in any order, which subparsers alone don't allow.
    So a parser that knows every flag first finds the command, and which flags were given.
    """
    every = cli.ArgumentParser("perturb", None, add_help=False)
    every.add_argument("command", nargs="?")
    every.add_argument("texts", nargs="*")
    cli.add_run_flags(every, required=False)
    cli.add_file_flags(every, "")
    for flag, how in _FLAGS.items():
        every.add_argument(f"--{flag}", **how)
    defaults = vars(every.parse_args([]))
    unset = argparse.Namespace(**dict.fromkeys(defaults.keys() - {"command", "texts"}))
    found, unknown = every.parse_known_intermixed_args(arguments, unset)
    top, parsers = _parsers()
    if found.command not in COMMANDS:  # this shows the help or says what is wrong, and stops
        top.parse_args([found.command] if found.command else unknown)
    _refuse_unused(found)
    own = parsers[found.command].parse_intermixed_args(arguments)
    args = argparse.Namespace(**defaults | vars(own))
    _check(args)
    return args


def _refuse_unused(found: argparse.Namespace) -> None:
    """In `found`, a flag that wasn't given is None."""
    name, given = found.command, [flag for flag, value in vars(found).items() if value is not None]
    for flag in sorted(given):
        if flag in _FLAGS and flag not in COMMANDS[name].flags:
            users = " or ".join(other for other in COMMANDS if flag in COMMANDS[other].flags)
            raise UserError(f"--{flag} goes with {users}, not {name}.")
        if flag == "inflect" and name != "edit" and not found.faithful:
            raise UserError(f"--inflect goes with a text edit. Drop it, or give {name} --faithful.")
        if flag in _DECODING and name == "swap" and found.faithful:
            raise UserError(f"swap --faithful draws and decodes nothing. Drop --{flag}.")
        has_file = found.sentences or found.start or found.end or found.corpus
        if (
            flag in cli.READING_FLAGS
            and (found.texts or name == "sample" or found.samples)
            and not has_file
        ):
            raise UserError(f"--{flag} says how to read a file, and none is read. Drop it.")
        if found.samples and flag in ("count", "fill", "faithful", "distance"):
            raise UserError(f"--{flag} is for sentences of your own. Drop it, or --samples.")
    if found.samples and (found.texts or found.sentences):
        raise UserError("Give sentences or --samples, not both.")
    if name == "search" and (found.texts or found.sentences):
        raise UserError("search takes phrases, as in --subj=TEXT. For sentences, use neighbours.")
    if name == "sample" and (found.texts or found.sentences):
        raise UserError("sample takes no sentences. Use --count=N, or resample to edit your own.")


def _draws_wanted(args: argparse.Namespace) -> int:
    """How many samples of the prior stand in the place of sentences."""
    return (args.count or 10) if args.command == "sample" else args.samples or 0


def _check(args: argparse.Namespace) -> None:
    for flag in COMMANDS[args.command].needs:
        if getattr(args, flag) is None:
            raise UserError(f"{args.command} needs --{flag}={_FLAGS[flag]['metavar']}.")
    if args.command in IN_PAIRS and len(args.texts) % 2:
        raise UserError(f"{args.command} takes sentences two by two, but got {len(args.texts)}.")
    if args.texts and args.sentences:
        raise UserError("Give sentences as arguments or with --sentences, not both.")
    if args.command == "attention" and args.output and args.output.suffix.lower() not in IMAGES:
        raise UserError(f"A heatmap's --output must end in {' or '.join(IMAGES)}.")
    has_input = args.texts or args.sentences or args.samples or args.command in WITHOUT_INPUT
    if not has_input and sys.stdin.isatty():
        raise UserError("Give sentences as arguments, with --sentences=FILE, or on standard input.")


def _rows(commands: "Commands") -> Iterator[Row]:
    args = commands.args

    def read(path: Path) -> Iterator[Row]:
        # A text edit takes a row's first sentence, and leaves the others.
        return cli.rows_in(path, args, commands.run, paragraphs=commands.is_text_edit)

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
    if count := _draws_wanted(args):
        found = (Item({"row": row + 1}, [Sentence("")]) for row in range(count))
    else:
        found = (
            item._replace(problem=commands.problem(item))
            for item in items(
                _rows(commands), args.command in IN_PAIRS, is_text and not args.texts, read
            )
        )
    steps = dict.fromkeys(("interpolate", "traverse"), args.steps)
    each = {"resample": args.count or 1, **steps}.get(args.command, 1)
    if not args.meanings:  # a z with its spelling is large
        each *= 1 + commands.run.settings.model.spelling_blocks // 8
    with tqdm(unit=" rows", delay=5, mininterval=1 if sys.stderr.isatty() else 10) as bar:
        while part := list(itertools.islice(found, max(1, AT_ONCE // each))):
            marked = [item for item in part if item.problem]
            if marked and args.texts:
                raise UserError(f"Sentence {marked[0].origin['row']}: {marked[0].problem}")
            counts.update(rows=len(part), marked=len(marked))
            yield part
            bar.update(len(part))
            # Parses refer to themselves, and Python lets 150 MB of old ones pile up.
            if counts["rows"] % (2 * AT_ONCE) < len(part):
                gc.collect()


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


def _draw_heatmaps(maps: Sequence[tuple[Item, "Attention"]], output: Path) -> None:
    """None is written until all are known to have a place. A file that is there stays."""
    from advae_jax.report.figures import attention_map, rendered

    images = {}
    for item, attention in maps:
        numbers = [item.origin[key] for key in ("row", "column") if key in item.origin]
        name = "-".join(map(str, [output.stem, *numbers])) if maps[1:] else output.stem
        figure = attention_map(attention, range(len(attention.names)))
        images[output.with_name(name + output.suffix)] = rendered(figure, output.suffix[1:].lower())
    for path, image in images.items():
        if path.exists() and path.read_bytes() != image:
            raise UserError(f"{path} holds something else. Remove it, or give another --output.")
    for path, image in images.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(image)
        print(f"Wrote {path}.", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> None:
    args = _parse(arguments)
    run, counts = cli.open_run(args), Counter[str]()
    # Imported late, so that --help and errors are quick.
    from advae_jax.editing import answers, encodings
    from advae_jax.editing.commands import Commands

    commands = Commands(run, args, lambda path: cli.rows_in(path, args, run))
    if args.command == "encode":
        encodings.write_encodings(run, _parts(commands, counts), args.output, args.meanings)
        print(f"Wrote {counts['rows']:,} rows to {args.output}.", file=sys.stderr)
    elif args.command == "search":
        table, _, fields, rows = commands.search()
        records = [dict(zip(fields, row, strict=True)) for _, row in rows]
        _print(table, records, list(fields), args.format, True)
    else:
        columns: list[str] = []
        maps: list[tuple[Item, Attention]] = []
        for number, part in enumerate(_parts(commands, counts)):
            sides = range(2 if args.command in IN_PAIRS else 1)
            sentences = [
                [item.sentences[side] for item in part if not item.problem] for side in sides
            ]
            if args.output:
                if len(maps) + len(sentences[0]) > MOST_HEATMAPS:
                    raise UserError(f"--output draws up to {MOST_HEATMAPS} sentences. Give fewer.")
                readable = (item for item in part if not item.problem)
                maps += zip(readable, run.attention(sentences[0]), strict=True)
            output = getattr(commands, args.command)(*sentences)
            records = answers.records(part, output)
            if "warnings" in output.fields:
                counts["declined"] += sum(bool(record["warnings"]) for record in records)
            columns = columns or list(dict.fromkeys(name for one in records for name in one))
            table = answers.table(part, output, not (args.texts or _draws_wanted(args)))
            _print(table, records, columns, args.format, number == 0)
        if maps:
            _draw_heatmaps(maps, args.output)
    if counts["marked"]:
        log.warning(f"{counts['marked']:,} of {counts['rows']:,} rows are marked with a problem.")
    if counts["declined"]:
        log.warning(f"{counts['declined']:,} edits were declined: each says why, and is unchanged.")


if __name__ == "__main__":
    cli.run_command(main)
