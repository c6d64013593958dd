"""The input of `perturb` as items: a sentence or a pair, with the row that it came from."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from advae_jax.data.conventions import for_a_file
from advae_jax.data.readers import Row
from advae_jax.data.sentence import Sentence, tokenized
from advae_jax.errors import UserError
from advae_jax.settings import DataSettings

MOST_CHARACTERS = 5000


class Item(NamedTuple):
    origin: Mapping[str, Any]  # its row's number and other columns
    sentences: Sequence[Sentence]
    problem: str = ""  # why it gets no answer


def _origin(row: Row, prefix: str = "") -> dict[str, Any]:
    return {f"{prefix}row": row.number} | {
        # The input's own "row" mustn't take the place of ours.
        prefix + (f"input_{name}" if name in ("row", "column") else name): cell
        for name, cell in row.others.items()
    }


def _grouped(rows: Iterator[Row], in_pairs: bool) -> Iterator[tuple[dict[str, Any], Sequence[str]]]:
    """A row of two columns is a pair. With one column, each row pairs with the next."""
    for row in rows:
        if not in_pairs:
            for column, text in enumerate(row.texts, 1):
                yield _origin(row) | ({"column": column} if row.texts[1:] else {}), [text]
        elif len(row.texts) == 1:
            other = next(rows, Row(0, ("",), dict.fromkeys(row.others)))
            origins = _origin(row) | _origin(other, "other_")
            yield origins | ({} if other.number else {"other_row": None}), row.texts + other.texts
        elif len(row.texts) == 2:
            yield _origin(row), row.texts
        else:
            raise UserError(
                f"Pairs come from one column or two, not {len(row.texts)}. Use --column."
            )


def items(rows: Iterable[Row], in_pairs: bool, data: DataSettings, is_file: bool) -> Iterator[Item]:
    rows, ahead = itertools.tee(rows)
    if is_file:
        head = [text for row in itertools.islice(ahead, 200) for text in row.texts]
        data = for_a_file([text[:MOST_CHARACTERS] for text in head if text], data)
    del ahead  # or it would keep every row
    for origin, texts in _grouped(rows, in_pairs):
        if max(map(len, texts)) > MOST_CHARACTERS:
            yield Item(origin, [], f"It has over {MOST_CHARACTERS:,} characters.")
            continue
        sentences = tokenized(texts, data)
        lacking = "One of the pair is empty or missing." if in_pairs else "It is empty."
        yield Item(origin, sentences, "" if all(sentences) else lacking)
