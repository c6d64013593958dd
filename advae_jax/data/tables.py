"""Rows of cells → named columns: where a table starts, and whether it has a header."""

import itertools
import re
import statistics
from collections.abc import Iterator

from advae_jax.data.cells import Cells
from advae_jax.data.columns import AS_TEXT, SAMPLE_ROWS, TEXT_NAMES, Table, choose_columns, is_prose
from advae_jax.errors import UserError, printable
from advae_jax.settings import DataSettings

_NUMBER = re.compile(r"\S*\d\S*|\d[\d\W]*")  # or an id, or a date
_MISSING = {"", "-", "na", "n/a", "nan", "none", "null"}


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _shape(text: str) -> tuple[bool, str]:
    return text[:1].isupper(), "" if text[-1:].isalnum() else text[-1:]


def _is_header(rows: list[list[str]]) -> bool | None:
    """Whether the first row is unlike those below; None if the signs are missing or disagree."""
    columns = itertools.zip_longest(*(row for row in rows if row != rows[0]), fillvalue="")
    unlike = label = word = False
    sentence = len(rows) == 1 and any(cell.endswith((".", "!")) for cell in rows[0])
    for cell, column in zip(rows[0], columns, strict=False):
        below = [other for other in column if other.lower() not in _MISSING]
        if is_prose(below):
            is_typical = " " in cell and _shape(cell) == statistics.mode(map(_shape, below))
            sentence |= is_typical or cell.endswith((".", "!"))
            unlike |= cell.isdigit()  # pandas numbers its columns
            # Alone in its row, a word such as "Hello" may be either, unless its case sets it apart.
            is_apart = len(rows[0]) > 1 or (cell.islower() and below[0][0].isupper())
            word |= cell.isidentifier() and is_apart
        elif below and all(map(_NUMBER.fullmatch, below)) and not _NUMBER.fullmatch(cell):
            is_index = not cell and len(set(below)) == len(below)
            unlike |= is_index or cell.lower() not in _MISSING
        else:
            label |= cell in below or bool(_NUMBER.fullmatch(cell))
    if unlike:
        return None if sentence else True
    return False if sentence or label else word or None


def _start(rows: list[list[str]], how: DataSettings, where: object) -> tuple[int, bool]:
    """The first of these rows below any title, and whether it is a header."""
    if how.header == "no":
        return 0, False
    columns = itertools.zip_longest(*([cell.strip() for cell in row] for row in rows), fillvalue="")
    rows = [list(row) for row in zip(*filter(any, columns), strict=True)]
    wanted = {name.strip() for name in [how.column.lower(), *how.column.lower().split(",")]}
    names = TEXT_NAMES | {name for name in wanted if name and not name.isdigit()}
    for index, row in enumerate(rows[:10]):
        # A name that comes back in other rows, or stands beside a sentence, is a label.
        named = {cell for cell in row if cell.lower() in names}
        named -= {cell for other in rows if other != row and len(row) > 1 for cell in other}
        if named and _filled(row) > (len(row) > 1) and all(c[-1:] != "." for c in {*row} - named):
            return index, True
    usual = statistics.median_high(map(_filled, rows))
    start = next(index for index, row in enumerate(rows) if _filled(row) + (not row[0]) >= usual)
    has_header = how.header == "yes" or _is_header(rows[start:])
    # A title fills fewer cells; but with no header below it, it may be a row that lacks a cell.
    may_be_rows = any(any(r[1:]) or r[0].isdigit() or r[0][-1] in ".?!" for r in rows[:start])
    if has_header is None or (may_be_rows and not has_header):
        first = printable(", ".join(rows[0 if may_be_rows else start])[:80])
        raise UserError(
            f"{where}: is '{first}' a header, or the first row? "
            "Say if the table has a header, with --config.data.header=yes or no (--header)."
        )
    return start, has_header


def read_table(rows: Iterator[Cells], how: DataSettings, where: object, separator: str) -> Table:
    """`separator` is empty for a spreadsheet."""
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    if not (sample := [(line, cells) for line, cells in head if _filled(cells)]):
        return [], iter([])
    start, has_header = _start([cells for _, cells in sample], how, where)
    (first_line, first), below = sample[start], sample[start + has_header :]
    widest = max(statistics.multimode(len(cells) for _, cells in below), default=0)
    header = [cell.strip() for cell in first] if has_header else [""] * widest
    names = [c if c and c not in header[:i] else f"column {i + 1}" for i, c in enumerate(header)]
    widest = max(widest, len(names))  # rows may end with more separators than the header
    spaced = [line for line, cells in below if any(cell[:1] == " " for cell in cells[1:])]
    if spaced and separator in (",", ";") and not (has_header or how.column):
        raise UserError(
            f"{where}, line {spaced[0]}: '{separator}' may be a separator or part of a sentence. "
            f"Add a header, and put quotes around text that contains it. {AS_TEXT}"
        )

    def records() -> Iterator[dict[str, str]]:
        for line, cells in itertools.chain(head, rows):
            # Among several columns, a blank line is no row, nor is the header of a joined file.
            is_layout = len(names) > 1 and (cells == [""] or (has_header and cells == first))
            if is_layout or line < first_line + has_header:
                continue
            if _filled(cells[0 if len(cells) > widest else len(names) :]):
                raise UserError(
                    f"{where}, line {line}: {len(cells)} cells in a table of {len(names)} columns. "
                    f"Name each column, and put quotes around text with a separator. {AS_TEXT}"
                )
            yield dict(itertools.zip_longest(names, cells[: len(names)], fillvalue=""))

    fitting = [row for _, row in below if len(row) <= widest]
    cells = {name: [row[i] for row in fitting if i < len(row)] for i, name in enumerate(names)}
    return choose_columns(cells, how.column, where), enumerate(records(), 1)
