"""Delimited text and spreadsheets → rows of cells, through the csv module and python-calamine."""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy

import numpy as np

from advae_jax.data.columns import AS_TEXT, SAMPLE_ROWS, TEXT_NAMES, is_sentence, listed
from advae_jax.data.lines import Source
from advae_jax.errors import UserError

Cells = tuple[int, list[str]]  # the line that a row starts on, and its cells

_NOTES = re.compile(r"read ?me|notes|info|about|instructions", re.IGNORECASE)  # a sheet's name
_QUOTED_CELL = re.compile(r'(?<![^\n\t;,|])"(?:[^"]|"")*+"(?![^\n\t;,|])')
# Where prose has no comma, even without its space: by a quoted cell, a number or a full stop.
_COMMA = r'\S,"…"|"…",|^[^\s\d]*\d\S*,[^\s\d]|[^\s\d],-?[\d.]*\d$|[a-z]{2} ?[.!?],\w'
_NOT_IN_PROSE = {"\t": r"\t", ";": _COMMA.replace(",", ";"), ",": _COMMA, "|": r"\|\S"}


def delimited_rows(lines: Iterable[str], separator: str, where: object) -> Iterator[Cells]:
    """A quotation mark inside a quoted cell is doubled, or follows a backslash."""
    csv.field_size_limit(2**31 - 1)
    rest, number, tabs = itertools.tee(lines, 1)[0], 1, separator == "\t"

    def quoted(line: str) -> tuple[list[str], int]:
        for escape in (None, "\\"):
            ahead = (text.rstrip(" \n") + "\n" for text in itertools.chain([line], copy(rest)))
            reader = csv.reader(
                ahead, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True
            )
            with contextlib.suppress(csv.Error):
                cells = next(reader)
                if not (tabs and reader.line_num > 1 and "\t" in "".join(cells)):
                    return cells, reader.line_num
        if tabs:  # such files seldom quote, so a mark that isn't closed properly is text
            return line.rstrip("\n").split("\t"), 1
        raise UserError(f"{where}, line {number}: broken quotes. Double those in a cell. {AS_TEXT}")

    for line in rest:
        cells, used = quoted(line) if '"' in line else (line.rstrip("\n").split(separator), 1)
        yield number, cells
        number += 1 + len(list(itertools.islice(rest, used - 1)))


def find_separator(head: list[str], is_table: bool) -> str:
    """One that most lines use as prose doesn't; in a known table, one that splits most alike."""
    lines = [line for line in _QUOTED_CELL.sub('"…"', "".join(head)).split("\n") if line.strip()]
    names = [line.lower().replace(" ", "") for line in lines[:5]]
    for mark, sign in _NOT_IN_PROSE.items():
        uses = [bool(re.search(sign, line.strip())) for line in lines if line.strip(mark)]
        title = uses.index(True) if True in uses[:6] else 0
        is_split = names and all(mark in line for line in names[: 1 if is_table else 5])
        is_named = is_split and TEXT_NAMES & {*names[0].split(mark)}
        if is_named or sum(uses) >= max(2 - is_table, title + 1, 0.75 * (len(uses) - title)):
            return mark
    widths = Counter((mark, line.count(mark)) for mark in "\t;,|" for line in lines if mark in line)
    for (mark, _), count in widths.most_common(1):
        # Under a lone name such as "text", the marks all belong to the sentences.
        if is_table and count > max(1, len(lines) / 2) and TEXT_NAMES.isdisjoint(names):
            return mark
    return "\x1f" if is_table else ""  # no line has that, so there is one column


def _as_text(cell: object) -> str:
    """Every number is saved as a float. An id is written in full, with no exponent and no ".0"."""
    return np.format_float_positional(cell, trim="-") if isinstance(cell, float) else str(cell)


def sheet_rows(source: Source) -> Iterator[Cells]:
    """The cells of the one sheet that holds sentences. Hidden sheets and charts don't count."""
    from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum, load_workbook

    with source.open(CalamineError) as stream, load_workbook(stream) as book:
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    starts = {n: itertools.chain(*s.to_python(False, SAMPLE_ROWS)) for n, s in sheets.items()}
    found = [n for n in sheets if any(map(is_sentence, starts[n])) and not _NOTES.fullmatch(n)]
    if len(found) > 1:
        raise UserError(f"{source}: the sheets {listed(found)} all hold text. Save one by itself.")
    for name in [*found, *sheets][:1]:
        for number, row in enumerate(sheets[name].to_python(False), 1):
            yield number, list(map(_as_text, row))
