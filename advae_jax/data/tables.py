"""The sentence column of CSV, TSV and JSON Lines files."""

import collections
import contextlib
import csv
import itertools
import json
import logging
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from advae_jax.errors import UserError

log = logging.getLogger(__name__)

MOST_LINES_IN_A_CELL = 100
SAMPLE_ROWS = 200  # looked at to find the separator, the header and the column
_SNLI_COLUMNS = ["sentence1", "sentence2"]
_USUAL_NAMES = {"text", "sentence", "sentences", "caption", "review"}
_HOW_TO_NAME = "with --config.data.column=NAME (--column=NAME in evaluate and perturb)"


def _is_prose(values: Iterable[Any]) -> bool:
    """Whether most values that aren't blank are strings of two words or more."""
    filled = [value for value in values if value is not None and str(value).strip()]
    wordy = sum(
        isinstance(value, str) and sum(any(map(str.isalpha, word)) for word in value.split()) > 1
        for value in filled
    )
    return wordy > len(filled) / 2


def _choose_columns(
    names: Sequence[str], sample: Sequence[Mapping[str, Any]], wanted: str, where: str
) -> list[str]:
    by_key = {name.strip().lower(): name for name in names}
    if wanted:
        keys = [wanted] if wanted.strip().lower() in by_key else wanted.split(",")
        if missing := [key for key in keys if key.strip().lower() not in by_key]:
            raise UserError(f"{where}: no column '{missing[0]}'. It has: {', '.join(names)}.")
        return [by_key[key.strip().lower()] for key in keys]
    if set(_SNLI_COLUMNS) <= by_key.keys():
        return [by_key[key] for key in _SNLI_COLUMNS]
    candidates = [
        name
        for name in names
        if _is_prose(row.get(name) for row in sample)
        or (_is_name(name, "") and any(isinstance(row.get(name), str) for row in sample))
    ]
    if len(candidates) != 1:
        found = "several columns hold sentences" if candidates else "no column holds sentences"
        raise UserError(
            f"{where}: {found}. Choose from {', '.join(candidates or names)} {_HOW_TO_NAME}."
        )
    return candidates


def _texts(
    records: Iterator[tuple[int, Mapping[str, Any]]], wanted: str, name: str, header_line: int
) -> Iterator[str]:
    sample = list(itertools.islice(records, SAMPLE_ROWS))
    if not sample:
        return
    rows = [row for _, row in sample]
    names = list(dict.fromkeys(key for row in rows for key in row))
    columns = _choose_columns(names, rows, wanted, f"{name}, line {header_line}")
    # SNLI repeats each premise beside each of its hypotheses; that is layout, not frequency.
    is_snli = {column.strip().lower() for column in columns} == set(_SNLI_COLUMNS)
    previous, blank = None, 0
    for number, row in itertools.chain(sample, records):
        for column in columns:
            value = row.get(column, False)
            if not isinstance(value, str | None):
                raise UserError(
                    f"{name}, line {number}: '{column}' is missing or isn't text. "
                    "Mend or remove that line."
                )
            blank += not (value or "").strip()
            if not (is_snli and column == columns[0] and value == previous):
                yield value or ""
        previous = row[columns[0]]
    if blank:
        log.warning(f"{name}: {blank:,} cells of {', '.join(columns)} are empty, and were skipped.")


def json_lines_texts(lines: Iterable[str], name: str, column: str) -> Iterator[str]:
    def records() -> Iterator[tuple[int, Mapping[str, Any]]]:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line, strict=False)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict | str):
                raise UserError(
                    f"{name}, line {number}: not a JSON object. JSON Lines has one whole object "
                    'a line, like {"text": "a dog runs"}.'
                )
            yield number, record if isinstance(record, dict) else {column or "text": record}

    return _texts(records(), column, name, 1)


def _rows(lines: Iterable[str], separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that aren't blank, with their line numbers."""
    rows = _tab_rows(lines) if separator == "\t" else _quoted_rows(lines, separator, name)
    return ((number, cells) for number, cells in rows if any(map(str.strip, cells)))


def _tab_rows(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Tab-separated files seldom quote, so a quotation mark counts only if it is closed properly,
    and a cell goes on over several lines only if it has no tab. Otherwise the mark is text.
    """
    rest, number = iter(lines), 1
    ahead: collections.deque[str] = collections.deque()
    while True:
        ahead.extend(itertools.islice(rest, MOST_LINES_IN_A_CELL - len(ahead)))
        if not ahead:
            return
        cells, used = ahead[0].rstrip("\n").split("\t"), 1
        with contextlib.suppress(csv.Error):
            reader = csv.reader(ahead, delimiter="\t", strict=True)
            quoted = next(reader)
            if reader.line_num == 1 or "\t" not in "".join(quoted):
                cells, used = quoted, reader.line_num
        yield number, cells
        number += used
        for _ in range(used):
            ahead.popleft()


def _quoted_rows(
    lines: Iterable[str], separator: str, name: str
) -> Iterator[tuple[int, list[str]]]:
    trimmed = (line.rstrip() + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {start}: broken quotes ({error}). Close the quotes and double those "
            "inside a cell, or name the file .txt if it holds one sentence a line."
        ) from error


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _layout(head: list[str], name: str, column: str) -> tuple[str, list[tuple[int, list[str]]]]:
    """The separator that splits the most rows alike, and those rows from the header on."""
    best: tuple[float, str, list[tuple[int, list[str]]]] | None = None
    for separator in "\t;,|":
        rows: list[tuple[int, list[str]]] = []
        with contextlib.suppress(UserError):  # the wrong separator, or a cell that goes on
            rows.extend(_rows(head, separator, name))
        widths = [len(cells) for _, cells in rows]
        width = max(set(widths), key=lambda w: (widths.count(w), w), default=1)
        share = widths.count(width) / len(widths) if widths else 0
        if (
            width > 1
            and share > 0.5
            and (len(rows) > 1 or separator == "\t")
            and (best is None or share > best[0])
        ):
            best = share, separator, rows
    if best is None:
        return "", []
    _, separator, rows = best
    return separator, rows[_header_index([cells for _, cells in rows], column) :]


def _header_index(rows: list[list[str]], column: str) -> int:
    """A title may come first. It names no text column, and fills fewer cells than a row."""
    for index, cells in enumerate(rows[:5]):
        if _filled(cells) > 1 and any(_is_name(cell, column) for cell in cells):
            return index
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    return next(
        index
        for index, cells in enumerate(rows)
        if _filled(cells) + (not cells[0].strip()) >= usual  # an index column may have no name
    )


def table_texts(lines: Iterator[str], name: str, column: str) -> Iterator[str]:
    head = list(itertools.islice(lines, SAMPLE_ROWS))
    separator, sample = _layout(head, name, column)
    lines = itertools.chain(head, lines)
    if not separator:
        return _single_column(lines, head, name, column)
    (header_line, header), below = sample[0], [cells for _, cells in sample[1:]]
    has_header = _is_header(header, below, column)
    lone_name = any(_is_name(line, column) for line in head[: header_line - 1])
    if lone_name and not (has_header and all(len(cells) > 1 for cells in below)):
        return _single_column(lines, head, name, column)  # the separators belong to the text
    if not has_header:
        raise UserError(
            f"{name}, line {header_line}: expected a header that names the columns. Add one, or "
            "name the file .txt if it holds one sentence a line."
        )
    names = [
        cell if cell.strip() and cell not in header[:index] else f"column {index + 1}"
        for index, cell in enumerate(header)
    ]

    widest = max(len(names), statistics.mode(map(len, below or [header])))

    def records() -> Iterator[tuple[int, Mapping[str, Any]]]:
        for number, cells in _rows(lines, separator, name):
            if number > header_line and (len(cells) > widest or _filled(cells[len(names) :])):
                raise UserError(
                    f"{name}, line {number}: {len(cells)} cells under a header of {len(names)}. "
                    f"Put quotes around text that contains {separator!r}."
                )
            if number > header_line and cells != header:
                yield number, dict(itertools.zip_longest(names, cells[: len(names)]))

    return _texts(records(), column, name, header_line)


def _is_name(cell: str, column: str) -> bool:
    return cell.strip().strip('"').lower() in {*_USUAL_NAMES, column.strip().lower()} - {""}


def _is_header(cells: list[str], below: list[list[str]], column: str) -> bool:
    """A row is data, not a header, if it has a number, or a sentence above other sentences."""
    if any(_is_name(cell, column) for cell in cells):
        return True
    return not any(
        cell.strip().isdigit()
        or (len(cell.split()) > 2 and _is_prose(row[index] for row in below if index < len(row)))
        for index, cell in enumerate(cells)
    )


def _single_column(lines: Iterator[str], head: list[str], name: str, column: str) -> Iterator[str]:
    filled = [number for number, line in enumerate(head, 1) if line.strip()][:5]
    header_line = next((number for number in filled if _is_name(head[number - 1], column)), 0)
    if filled and not header_line:
        if column:
            raise UserError(f"{name}, line {filled[0]}: no header names a column '{column}'.")
        words = head[filled[0] - 1].split()
        if len(words) == 1 or (len(words) == 2 and _is_name(words[1], "")):
            header_line = filled[0]
    # No separator is in use, so one that can't occur keeps each row whole.
    return (cells[0] for number, cells in _quoted_rows(lines, "\x1f", name)
            if number > header_line and cells)  # fmt: skip
