"""Joins a command's output to its input: every item gets a row, with its origin."""

from collections.abc import Iterable, Sequence
from typing import Any

from advae_jax.editing.commands import Output
from advae_jax.editing.items import Item, joined
from advae_jax.tables import Table


def _by_item(items: Sequence[Item], owned: Iterable[tuple[int, Any]]) -> list[tuple[Item, Any]]:
    """An item with a problem has None. Owners count only the others."""
    places = [place for place, item in enumerate(items) if not item.problem]
    found = [(places[owner], answer) for owner, answer in owned]
    found += [(place, None) for place, item in enumerate(items) if item.problem]
    return [(items[place], answer) for place, answer in sorted(found, key=lambda pair: pair[0])]


def records(items: Sequence[Item], output: Output) -> list[dict[str, Any]]:
    found = []
    for item, values in _by_item(items, output.records):
        record = dict(zip(output.fields, values or [None] * len(output.fields), strict=True))
        for name, sentence in zip(("sentence", "other"), item.sentences, strict=False):
            if item.problem and name in record:
                record[name] = sentence.text
        found.append(joined(record | {"problem": item.problem or None}, item.origin))
    return found


def table(items: Sequence[Item], output: Output, with_origins: bool) -> Table:
    headers, answers, notes = output.table
    origins = list(dict.fromkeys(k for item in items for k in item.origin if with_origins))
    marked = any(item.problem for item in items)
    rows = [
        [
            *("" if (cell := item.origin.get(name)) is None else str(cell) for name in origins),
            *(cells or [""] * len(headers)),
            *[item.problem] * marked,
        ]
        for item, cells in _by_item(items, zip(output.row_owners, answers, strict=True))
    ]
    return Table([*origins, *headers, *["problem"] * marked], rows, notes)
