"""One table, in five formats. In each of them a user's text stays text."""

import csv
import difflib
import html
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Literal, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text
from tabulate import LATEX_ESCAPE_RULES, tabulate

from advae_jax.errors import printable

Mark = bool | Literal["removed", "mended"]  # True: new or changed


class Marked(NamedTuple):
    """A cell in which some runs of words stand out."""

    parts: Sequence[tuple[str, Mark]]
    glue: str = " "


Cell = str | Marked


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()

    def without(self, *headers: str) -> "Table":
        kept = [header not in headers for header in self.headers]
        rows = [list(compress(row, kept)) for row in self.rows]
        return self._replace(headers=list(compress(self.headers, kept)), rows=rows)


def changes(before: str, after: str) -> Marked:
    """`after`, with its new words marked, and those of `before` that nothing replaces."""
    old, new = before.split(), after.split()
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return Marked(
        [
            (" ".join(new[c:d]), kind != "equal") if c < d else (" ".join(old[a:b]), "removed")
            for kind, a, b, c, d in steps
        ]
    )


# How each format shows each mark.
Forms = Mapping[Mark, str]
_PLAIN: Forms = {True: "[{}]", "removed": "[-{}-]", "mended": "{{{}}}"}
_COLORS: Forms = {True: "bold yellow", "removed": "red strike", "mended": "cyan underline"}
_HTML: Forms = {True: "<mark>{}</mark>", "removed": "<del>{}</del>", "mended": "<ins>{}</ins>"}
_MARKDOWN: Forms = {True: "**{}**", "removed": "~~{}~~", "mended": "*{}*"}
_TEX: Forms = {True: r"\textbf{{{}}}", "removed": "{{[}}-{}-]", "mended": r"\emph{{{}}}"}


def _render(cell: Cell, escape: Callable[[str], str], forms: Forms) -> str:
    parts, glue = Marked([(cell, False)]) if isinstance(cell, str) else cell
    return glue.join(forms.get(mark, "{}").format(escape(text)) for text, mark in parts)


def cell_html(cell: Cell) -> str:
    return _render(cell, html.escape, _HTML)


def to_text(table: Table, color: bool = False, width: int = 10_000) -> str:
    """For a terminal. Without colour, words are [changed], [-removed-] or {mended}."""

    def text(cell: Cell) -> Text:  # a Text is never read as Rich's markup
        if color and isinstance(cell, Marked):
            styled = (Text(printable(t), _COLORS.get(mark, "")) for t, mark in cell.parts)
            return Text(cell.glue).join(styled)
        return Text(_render(cell, printable, _PLAIN))

    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in table.headers:
        grid.add_column(text(header), overflow="fold")
    for row in table.rows:
        grid.add_row(*map(text, row))
    buffer = io.StringIO()
    Console(file=buffer, width=width, force_terminal=color, force_jupyter=False).print(grid)
    lines = [line.rstrip() for line in buffer.getvalue().splitlines()]
    return "\n".join([*lines, *(f"Note: {printable(note)}" for note in table.notes)])


def notes_html(notes: Iterable[str]) -> str:
    return "".join(f'<p class="note">{html.escape(note)}</p>' for note in notes)


def to_html(table: Table, labelled: bool = False) -> str:
    """`labelled` cells carry their headings, so that a narrow page can stack them."""

    def row(cells: Sequence[Cell]) -> str:
        labels = (f' data-label="{html.escape(name)}"' * labelled for name in table.headers)
        inner = (f"<td{at}>{cell_html(cell)}</td>" for at, cell in zip(labels, cells, strict=False))
        return f"<tr>{''.join(inner)}</tr>"

    head = "".join(f"<th>{html.escape(name)}</th>" for name in table.headers)
    body, notes = "\n".join(map(row, table.rows)), notes_html(table.notes)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}"


def _tabulated(table: Table, kind: str, escape: Callable[[str], str], forms: Forms) -> str:
    headers, *rows = ([_render(c, escape, forms) for c in r] for r in [table.headers, *table.rows])
    return tabulate(rows, headers, kind, disable_numparse=True)


def to_markdown(table: Table) -> str:
    def escape(text: str) -> str:  # an underscore inside a word means nothing in Markdown
        return re.sub(r"([\\|*`<>\[\]$&~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))

    grid = _tabulated(table, "github", escape, _MARKDOWN)
    return "\n\n".join([grid, *map(escape, table.notes)])


# After a row's \\, a bare [ or * would be read as its option.
_LATEX = str.maketrans(LATEX_ESCAPE_RULES | {"|": r"\textbar{}", "[": "{[}", "*": "{*}"})


def to_latex(table: Table) -> str:
    grid = _tabulated(table, "latex_raw", lambda text: printable(text).translate(_LATEX), _TEX)
    if not table.rows:  # tabulate then declares no columns, which LaTeX refuses
        grid = grid.replace("{tabular}{}", f"{{tabular}}{{{'l' * len(table.headers)}}}", 1)
    return "\n".join([grid, *(f"% {printable(note)}" for note in table.notes)])


def csv_line(cells: Iterable[Any]) -> str:
    """One CSV row. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
        for cell in cells
    )
    return buffer.getvalue()


def to_csv(table: Table) -> str:
    """The notes are left out: print them elsewhere."""
    forms: Forms = {"removed": ""}
    rows = ([_render(cell, str, forms) for cell in row] for row in [table.headers, *table.rows])
    return "".join(map(csv_line, rows)).removesuffix("\n")


def number(value: float | None, interval: Sequence[float] | None = None, digits: int = 2) -> str:
    """A score as reports show it: `0.42 [0.40, 0.45]`, or `undefined`."""
    if value is None:
        return "undefined"
    ends = f" [{interval[0]:z.{digits}f}, {interval[1]:z.{digits}f}]" if interval else ""
    return f"{value:z.{digits}f}{ends}"  # z: never "-0.00"
