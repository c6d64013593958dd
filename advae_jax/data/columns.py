"""Which column of a table, or key of JSON, holds the sentences."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from advae_jax.errors import UserError, printable
from advae_jax.settings import DataSettings

log = logging.getLogger(__name__)

SAMPLE_ROWS = 200  # looked at to find the format, the header and the column
AS_TEXT = "If each line is one sentence, pass --config.data.format=text (--format=text elsewhere)."
_SNLI_COLUMNS = ["sentence1", "sentence2"]
_USUAL_NAMES = {"text", "sentence", "sentences", "caption", "review"}

# A row's number, and its cells by name. What lay in a nested object or array is in a list.
Record = tuple[int, Mapping[str, Any]]


def is_usual_name(name: str) -> bool:
    return name.strip().lower() in _USUAL_NAMES


def is_prose(values: Iterable[Any]) -> bool:
    """Whether most values that aren't blank are strings of two words or more."""
    filled = [value for value in values if value is not None and str(value).strip()]
    wordy = sum(
        isinstance(value, str) and sum(any(map(str.isalpha, word)) for word in value.split()) > 1
        for value in filled
    )
    return wordy > len(filled) / 2


def _values(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _listed(names: Sequence[str]) -> str:
    return printable(", ".join(name[:40] for name in names[:20])) + ", …" * (len(names) > 20)


def _named_columns(names: Sequence[str], wanted: str, where: str) -> list[str]:
    """A name wins over a number, since pandas names its columns 0, 1, 2."""
    by_key = {str(number): name for number, name in enumerate(names, 1)}
    by_key |= {name.strip().lower(): name for name in names}
    keys = [wanted] if wanted.strip().lower() in by_key else wanted.split(",")
    if missing := [key for key in keys if key.strip().lower() not in by_key]:
        raise UserError(
            f"{where}: no column '{missing[0]}'. It has: {_listed(names)}. Numbers start at 1."
        )
    return [by_key[key.strip().lower()] for key in keys]


def _choose_columns(
    rows: Sequence[Mapping[str, Any]], settings: DataSettings, where: str
) -> list[str]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    if settings.column:
        return _named_columns(names, settings.column, where)
    if set(_SNLI_COLUMNS) <= {name.strip().lower() for name in names}:
        return _named_columns(names, ",".join(_SNLI_COLUMNS), where)
    cells = {name: [v for row in rows for v in _values(row.get(name))] for name in names}
    found = [
        name
        for name, values in cells.items()
        if len(names) == 1
        or is_prose(values[:SAMPLE_ROWS])
        or (is_usual_name(name.rpartition(".")[2]) and any(isinstance(v, str) for v in values))
    ]
    # Nested prose is most often metadata, unless it has the better name or the outer key repeats.
    outer = [name for name in found if not any(isinstance(row.get(name), list) for row in rows)]
    if len(outer) == 1:
        repeats = len(set(map(str, cells[outer[0]]))) <= len(rows) / 2
        rivalled = repeats or any(is_usual_name(name.rpartition(".")[2]) for name in found)
        if is_usual_name(outer[0]) or not rivalled or settings.format == "by_name":
            return outer
    if len(found) != 1:
        raise UserError(
            f"{where}: {'several columns hold' if found else 'no column holds'} sentences. Choose "
            f"from {_listed(found or names)} with --config.data.column (--column elsewhere): a "
            "name, a number from 1, or several with commas."
        )
    return found


def column_texts(
    records: Iterator[Record], name: str, settings: DataSettings, start: int = 1, unit: str = "line"
) -> Iterator[str]:
    """The cells that hold sentences. Says which they are, since they may have been guessed."""
    sample = list(itertools.islice(records, SAMPLE_ROWS))
    if not sample:
        return
    columns = _choose_columns([row for _, row in sample], settings, f"{name}, {unit} {start}")
    # SNLI repeats each premise beside each of its hypotheses; that is layout, not frequency.
    is_snli = {column.strip().lower() for column in columns} == set(_SNLI_COLUMNS)
    previous, blank, shown = None, 0, False
    for number, row in itertools.chain(sample, records):
        for column in columns[bool(is_snli and previous and row.get(columns[0]) == previous) :]:
            for value in _values(row.get(column, None if "." in column else False)):
                if not isinstance(value, str | None):
                    raise UserError(
                        f"{name}, {unit} {number}: '{printable(column)}' is missing or isn't text. "
                        f"Mend or remove that {unit}."
                    )
                if not value or value.isspace():
                    blank += 1
                    continue
                if not shown:
                    first = f"{unit} {number}: {printable(value.strip()[:200])}"
                    log.info(f"{name}: reading '{_listed(columns)}'. The first sentence, {first}")
                    shown = True
                yield value
        previous = row.get(columns[0])
    if blank:
        log.warning(f"{name}: {blank:,} cells of {_listed(columns)} are empty, and were skipped.")
