"""JSON, JSON Lines and Parquet → rows, with nested keys joined by full stops."""

import itertools
import json
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from advae_jax.data.columns import SAMPLE_ROWS, Table, choose_columns, listed
from advae_jax.data.lines import Source
from advae_jax.errors import UserError, first_line


def _number(text: str) -> float | int:
    """Beside an empty cell, pandas saves ids as floats. Python would write a long one 1.2e+16."""
    return int(Decimal(text)) if 1e16 <= abs(value := float(text)) < 1e20 else value


_DECODER = json.JSONDecoder(
    strict=False,
    parse_float=_number,
    # Numbered keys are how pandas writes an array.
    object_hook=lambda cells: [*cells.values()] if "".join(cells).isdigit() else cells,
    parse_constant=lambda nan: None,
)


def _parsed(text: str, where: object) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where}: broken JSON ({first_line(error)}). Mend it there.") from error


def _flat(value: Any, columns: list[str] | None, path: str = "") -> list[dict[str, Any]]:
    """A row for each item of the arrays on the way to `columns`, or of the start of every array."""
    if isinstance(value, list) and (not columns or any(f"{c}.".startswith(path) for c in columns)):
        items = value if columns else value[:SAMPLE_ROWS]
        return [row for item in items or [None] for row in _flat(item, columns, path)]
    if not isinstance(value, dict):
        return [{path[:-1]: value}]
    parts = [_flat(inner, columns, f"{path}{key}.") for key, inner in value.items()]
    shared = {key: cell for part in parts if len(part) == 1 for key, cell in part[0].items()}
    abreast = itertools.zip_longest(*(part for part in parts if len(part) > 1), fillvalue={})
    return [shared | dict(ChainMap(*rows[::-1])) for rows in abreast] or [shared]


def _table(values: Iterable[Any], column: str, source: Source) -> Table:
    def named(value: Any) -> dict[str, Any]:
        if isinstance(value, list):
            return {f"column {number}": cell for number, cell in enumerate(value, 1)}
        return value if isinstance(value, dict) else {column or "text": value}

    items, ahead = itertools.tee(map(named, values))
    rows = _flat(list(itertools.islice(ahead, SAMPLE_ROWS)), None)
    sample = {key: [row.get(key) for row in rows] for key in ChainMap(*rows[::-1]) if key}
    columns = choose_columns(sample, column, source) if sample else []
    return columns, ((n, row) for n, item in enumerate(items, 1) for row in _flat(item, columns))


def read_json(head: list[str], lines: Iterator[str], column: str, source: Source) -> Table:
    """It is JSON Lines if its first line is a whole value, and isn't the only one."""
    if len(head) != 1 and not re.match(r".*[\[{,:]\n|.*\n[,\]}]", "\n".join(head[:2])):
        texts = ((f"{source}, line {n}", line) for n, line in enumerate(lines, 1) if line.strip())
        return _table((_parsed(line, where) for where, line in texts), column, source)
    value = _parsed("".join(lines), source)
    if not isinstance(value, dict):
        return _table(value if isinstance(value, list) else [value], column, source)
    # One object holds every row: an array as long as the sentences' is a column beside them.
    columns, records = _table([value], column, source)
    rows = [row for _, row in records]
    for key in [key for key, cells in rows[0].items() if isinstance(cells, list)] if rows else []:
        if len(rows) == 1 < len(rows[0][key]) and not column:  # the one text may be a title
            raise UserError(
                f"{source}: which key holds the sentences? Choose from {listed([*columns, key])} "
                "with --config.data.column (--column)."
            )
        for index, row in enumerate(rows):
            row[key] = row[key][index] if len(row[key]) == len(rows) else None
    return columns, enumerate(rows, 1)


def _without_nanoseconds(kind: Any) -> Any:
    """An Arrow type with text in place of times that are finer than Python's, at any depth."""
    import pyarrow as pa

    if "[ns" not in str(kind):
        return kind
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_nanoseconds(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_without_nanoseconds(kind.key_type), _without_nanoseconds(kind.item_type))
    if pa.types.is_nested(kind):
        return pa.large_list(_without_nanoseconds(kind.value_type))
    return pa.string()


def read_parquet(column: str, source: Source) -> Table:
    """Each row as JSON would give it: dates as text, and null for NaN and for bytes."""
    from pyarrow import ArrowException, parquet, schema

    def values() -> Iterator[Any]:
        encoder = json.JSONEncoder(default=lambda v: None if isinstance(v, bytes) else str(v))
        with source.open(ArrowException, OverflowError) as stream:
            # Without a buffer's size, a whole group of rows is read at once.
            file = parquet.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
            plain = schema(f.with_type(_without_nanoseconds(f.type)) for f in file.schema_arrow)
            for batch in file.iter_batches(1024):
                yield from _parsed(encoder.encode(batch.cast(plain).to_pylist()), source)

    return _table(values(), column, source)
