"""JSON and JSON Lines as rows, with nested keys joined by full stops."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from advae_jax.data.columns import Record, column_texts
from advae_jax.errors import UserError, first_line
from advae_jax.settings import DataSettings

MAX_JSON_CHARACTERS = 2**28  # of a file that is one value, which must be parsed whole


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """An array's items share its path. So do numbered keys, which is how pandas writes a column."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, path if key.isdigit() else f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value or [None]:
            yield from _leaves(inner, path)
    else:
        yield path, value


def _row(value: Any, column: str) -> dict[str, Any]:
    if isinstance(value, list):
        value = {f"column {number}": cell for number, cell in enumerate(value, 1)}
    if not isinstance(value, dict):
        return {column or "text": value}
    row: dict[str, Any] = {}
    nested: dict[str, list[Any]] = {}
    for key, cell in value.items():
        if isinstance(cell, dict | list):
            for path, leaf in _leaves(cell, key):
                nested.setdefault(path, []).append(leaf)
        else:
            row[key] = cell
    return row | {path: leaves for path, leaves in nested.items() if path not in row}


def _line_records(lines: Iterable[str], name: str, column: str) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield number, _row(json.loads(line, strict=False), column)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{name}, line {number}: not a JSON object. JSON Lines has one whole object "
                'a line, like {"text": "a dog runs"}.'
            ) from error


def _document_rows(lines: Iterable[str], name: str, column: str) -> list[dict[str, Any]]:
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_JSON_CHARACTERS:
            raise UserError(
                f"{name} is one JSON value of over {MAX_JSON_CHARACTERS:,} characters. "
                "Save it as JSON Lines."
            )
    try:
        value = json.loads("".join(parts), strict=False)
        if isinstance(value, dict) and all(map(str.isdigit, value)):
            value = list(value.values())
        return [_row(item, column) for item in (value if isinstance(value, list) else [value])]
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{name} is neither JSON nor JSON Lines ({first_line(error)}). Mend it there."
        ) from error


def _is_json(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def json_texts(head: list[str], rest: Iterator[str], name: str, how: DataSettings) -> Iterator[str]:
    """It is JSON Lines if its first line is a whole value, and isn't the only one."""
    lines = itertools.chain(head, rest)
    filled = [line for line in head if line.strip()]
    if not filled or (len(filled) > 1 and _is_json(filled[0])):
        return column_texts(_line_records(lines, name, how.column), name, how)
    rows = enumerate(_document_rows(lines, name, how.column), 1)
    return column_texts(rows, name, how, unit="item")
