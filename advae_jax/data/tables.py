"""Delimited text as rows. The separator is the one that splits the most rows alike."""

import contextlib
import csv
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator

from advae_jax.data.columns import AS_TEXT, Record, column_texts, is_prose, is_usual_name
from advae_jax.errors import UserError
from advae_jax.settings import DataSettings

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"  # for one column
_TITLE_ROWS = 5
_QUOTED_CELL = re.compile(r'(?<![^\n\t;,|])"(?:[^"]|"")*+"(?![^\n\t;,|])')
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")


def _rows(lines: Iterable[str], separator: str, name: str, how: DataSettings) -> Iterator[Row]:
    """Rows that aren't blank. A quotation mark inside a cell is doubled, or follows a backslash."""
    rest, number = itertools.tee(lines, 1)[0], 1
    tabs = separator == "\t"

    def quoted(line: str) -> tuple[list[str], int]:
        for escape in (None, "\\")[: 1 if how.format == "by_name" else 2]:
            ahead = itertools.chain([line], itertools.tee(rest)[1])
            reader = csv.reader(
                ahead if tabs else (text.rstrip() + "\n" for text in ahead),
                delimiter=separator,
                escapechar=escape,
                skipinitialspace=not tabs,
                strict=True,
            )
            with contextlib.suppress(csv.Error):
                cells = next(reader)
                if not (tabs and reader.line_num > 1 and "\t" in "".join(cells)):
                    return cells, reader.line_num
        if tabs:  # such files seldom quote, so a mark that isn't closed properly is text
            return line.rstrip("\n").split("\t"), 1
        raise UserError(
            f"{name}, line {number}: broken quotes. Close the quotes, and double those inside a "
            f"cell. {AS_TEXT}"
        )

    for line in rest:
        cells, used = quoted(line) if '"' in line else (line.rstrip("\n").split(separator), 1)
        if _filled(cells):
            yield number, cells
        number += 1 + len(list(itertools.islice(rest, used - 1)))


def _sample(head: list[str], separator: str, how: DataSettings) -> list[Row]:
    rows: list[Row] = []
    with contextlib.suppress(UserError):  # the wrong separator, or a cell that goes on
        rows.extend(_rows(head, separator, "", how))
    return rows


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _columns(rows: Iterable[list[str]]) -> list[list[str]]:
    return [[cell for cell in cells if cell and cell.strip()]
            for cells in itertools.zip_longest(*rows)]  # fmt: skip


def plain_separator(head: list[str], fewest_lines: int = 2) -> str:
    """A separator that most lines use as prose doesn't: a tab, or a mark with no space after it."""
    lines = [line.strip() for line in _QUOTED_CELL.sub("x", "".join(head)).split("\n")]
    for separator in _SEPARATORS:
        mark = re.escape(separator)
        bare = mark if separator == "\t" else rf"(?!(?<=\d),\d){mark}\"?[^\s\"'”’)@]"
        uses = [bool(re.search(bare, line)) for line in lines if line.strip(_SEPARATORS)]
        title = uses.index(True) if True in uses[: _TITLE_ROWS + 1] else 0
        if sum(uses) >= max(fewest_lines, title + 1, 0.75 * (len(uses) - title)):
            return separator
    return ""


def looks_like_table(head: list[str]) -> bool:
    separator = plain_separator(head)
    lines = (line.split(separator) for line in head)
    return bool(separator) and any(map(is_prose, _columns(lines)))


def _separator(head: list[str], how: DataSettings) -> str:
    def share_alike(separator: str) -> float:
        widths = [len(cells) for _, cells in _sample(head, separator, how)]
        if len(widths) < (1 if separator in ("\t", plain) else 2):
            return 0
        width = max(statistics.multimode(widths))
        return widths.count(width) / len(widths) if width > 1 else 0

    plain = "" if how.format == "by_name" else plain_separator(head, fewest_lines=1)
    best = max(_SEPARATORS, key=lambda separator: (share_alike(separator), separator == plain))
    if share_alike(best) <= 0.5:
        return plain or _NO_SEPARATOR
    # Under a lone name such as "text", the separators may all belong to the sentences.
    rows = [cells for _, cells in _sample(head, best, how)]
    start, has_header = _start(rows, how)
    if not plain and any(_is_name(best.join(cells), how) for cells in rows[:start]):
        return best if has_header and min(map(len, rows[start:])) > 1 else _NO_SEPARATOR
    return best


def _is_name(cell: str, how: DataSettings) -> bool:
    wanted = how.column.strip().lower()
    return is_usual_name(cell) or (cell.strip().lower() == wanted != "" and not wanted.isdigit())


def _start(rows: list[list[str]], how: DataSettings) -> tuple[int, bool]:
    """The first row below any title, which fills fewer cells, and whether it is a header."""
    usual = statistics.median_high(map(_filled, rows))
    lone = max(map(len, rows)) == 1
    for index, cells in enumerate(rows[:_TITLE_ROWS]):
        if (lone or _filled(cells) > 1) and any(_is_name(cell, how) for cell in cells):
            return index, True
    if lone:
        *before, last = rows[0][0].split()
        return 0, not before or (len(before) == 1 and is_usual_name(last))
    # An index column may have no name.
    index = next(i for i, cells in enumerate(rows) if _filled(cells) + (not cells[0]) >= usual)
    if _is_header(rows[index], [cells for cells in rows[index:] if cells != rows[index]], how):
        return index, True
    return next((i for i, cells in enumerate(rows[:index]) if _filled(cells) > 1), index), False


def _kind(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return "number"
    return "id" if re.fullmatch(r"\S*\d\S*", cell) else "words"


def _is_header(first: list[str], below: list[list[str]], how: DataSettings) -> bool:
    """A header is unlike the rows below it. The signs are tried from the surest to the least."""
    pairs = [(cell, column) for cell, column in zip(first, _columns(below), strict=False) if column]
    is_long = any(len(cell.split()) > 2 and is_prose(column) for cell, column in pairs)
    if how.format == "by_name" and not (is_long or any(cell.strip().isdigit() for cell in first)):
        return True
    if any(cell.rstrip().endswith((".", "!")) and is_prose(column) for cell, column in pairs):
        return False
    if any(_kind(cell) not in map(_kind, column) for cell, column in pairs):
        return True
    labels = [(cell, column) for cell, column in pairs if not is_prose(column)]
    if any(_kind(cell) != "words" or cell in column for cell, column in labels):
        return False
    if any(min(map(column.count, column)) > 1 for _, column in labels):
        return True  # every label recurs, except the one in this row
    return not is_long and not (is_prose(first[-1:]) and first[-1].endswith("."))


def table_texts(
    head: list[str], rest: Iterator[str], name: str, how: DataSettings
) -> Iterator[str]:
    separator = _separator(head, how)
    sample = _sample(head, separator, how) or [(0, ["text"])]  # reading the rows will say why
    start, has_header = _start([cells for _, cells in sample], how)
    (first_line, first), below = sample[start], sample[start + has_header :]
    widest = statistics.mode(len(cells) for _, cells in below or sample[start:])
    header = first if has_header else [""] * widest
    names = [
        cell if cell.strip() and cell not in header[:index] else f"column {index + 1}"
        for index, cell in enumerate(header)
    ]
    spaced = (number for number, cells in below if any(cell[:1] == " " for cell in cells[1:]))
    if not (has_header or how.column or separator in "\t|") and (number := next(spaced, 0)):
        raise UserError(
            f"{name}, line {number}: {separator!r} may be a separator or part of a sentence. "
            f"Add a header, and put quotes around text that contains it. {AS_TEXT}"
        )

    def records() -> Iterator[Record]:
        for number, cells in _rows(itertools.chain(head, rest), separator, name, how):
            is_header = has_header and cells == first and len(first) > 1  # files were joined
            if number < first_line + has_header or is_header:
                continue
            if len(cells) > max(widest, len(names)) or _filled(cells[len(names) :]):
                raise UserError(
                    f"{name}, line {number}: {len(cells)} cells in a table of {len(names)} "
                    f"columns. Put quotes around text that contains {separator!r}. {AS_TEXT}"
                )
            yield number, dict(itertools.zip_longest(names, cells[: len(names)]))

    return column_texts(records(), name, how, first_line)
