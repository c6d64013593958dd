"""The one reader of users' files, for every command. Text comes back as it was written."""

import itertools
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.data.columns import AS_TEXT, SAMPLE_ROWS, SNLI_COLUMNS, Record, listed
from advae_jax.data.folders import find_splits, joined
from advae_jax.data.formats import open_table
from advae_jax.data.lines import Source
from advae_jax.data.paragraphs import are_paragraphs, sentences_of
from advae_jax.errors import UserError, printable
from advae_jax.settings import DataSettings

log = logging.getLogger(__name__)


class Row(NamedTuple):
    number: int  # from 1: a text file's line, a table's data row, an item of JSON or of CoNLL-U
    texts: tuple[str, ...]  # one for each chosen column; "" for an empty cell or a blank line
    others: Mapping[str, Any]  # the other columns by name, as JSON can hold them


def _rows(columns: list[str], records: Iterator[Record], source: Source) -> Iterator[Row]:
    blank: list[Row] = []  # held back, since those at the end are no rows
    for number, cells in records:
        texts = []
        for column in columns:
            # A nested key may be missing; an outer one that is, is more likely a mistake.
            if not isinstance(text := cells.get(column, None if "." in column else 0), str | None):
                raise UserError(
                    f"{source}, item {number}: '{printable(column)}' is missing or isn't text. "
                    "Mend or remove that item."
                )
            text = (text or "").strip().replace("\n", " ")  # a cell may run over several lines
            texts.append(text if any(c.isprintable() and c != " " for c in text) else "")
        others = {name: cell for name, cell in cells.items() if name not in columns}
        blank.append(Row(number, tuple(texts), others))
        if any(texts) or any(cell != "" for cell in others.values()) or None in cells.values():
            yield from blank
            blank.clear()


def _open(source: Source, how: DataSettings, paragraphs: bool) -> tuple[list[str], Iterator[Row]]:
    columns, records = open_table(source, how)
    rows, ahead = itertools.tee(_rows(columns, records, source))
    head = list(itertools.islice((t for row in ahead for t in row.texts if t), SAMPLE_ROWS))
    if not any(map(str.isalpha, "".join(head[len(head) > 2 :]))):  # numbers, perhaps under a name
        raise UserError(f"{source} holds no sentences. Give a file with one sentence a line.")
    if not (paragraphs or how.split_sentences or how.format == "text") and are_paragraphs(head):
        raise UserError(
            f"{source} holds paragraphs, not single sentences. To split them, put each on one line "
            f"and pass --config.data.split_sentences (--split_sentences). {AS_TEXT}"
        )
    if any(columns):  # they may have been chosen for the user
        log.info(f"{source}: reading '{listed(columns)}', from: {printable(head[0][:200])}")
    return columns, rows


def read_rows(path: Path, how: DataSettings, paragraphs: bool = False) -> Iterator[Row]:
    """Every row of one file. With `how.split_sentences`, a row's sentences share its number.

    The file is read as the iterator advances, so a fault may be raised at any point.
    """
    source, *more = itertools.chain(*find_splits(path).values())
    if more:
        raise UserError(f"{path} holds several splits or parts. Give the path of one file.")
    _, rows = _open(source, how, paragraphs)
    if not how.split_sentences:
        return rows
    return (
        row._replace(texts=texts)
        for row in rows
        for texts in itertools.zip_longest(
            *(sentences_of(t) or [""] for t in row.texts), fillvalue=""
        )
    )


def _texts(source: Source, how: DataSettings, paragraphs: bool) -> list[str]:
    columns, rows = _open(source, how, paragraphs)
    # SNLI repeats each premise beside each of its hypotheses; that is layout, not frequency.
    is_snli = [column.lower() for column in columns] == SNLI_COLUMNS
    cells: list[str] = []
    previous = None
    for _, texts, _ in rows:
        cells += texts[is_snli and texts[0] == previous :]
        previous = texts[0]
    if any(columns) and (empty := cells.count("")):
        log.warning(f"{source}: {empty:,} cells of {listed(columns)} are empty, and were skipped.")
    if how.split_sentences:
        return [sentence for cell in cells for sentence in sentences_of(cell)]
    return list(filter(None, cells))


def read_splits(path: Path, how: DataSettings, paragraphs: bool = False) -> dict[str, list[str]]:
    """For training: the texts of each split that `path` has. None is empty."""
    return {
        split: joined({file: _texts(file, how, paragraphs) for file in files})
        for split, files in find_splits(path).items()
    }
