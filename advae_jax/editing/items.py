"""The input of `perturb` as items: a sentence or a pair, with the row that it came from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from advae_jax.data.readers import Row
from advae_jax.data.sentence import Sentence
from advae_jax.errors import UserError

MOST_CHARACTERS = 5000


class Item(NamedTuple):
    origin: Mapping[str, Any]  # its row's number and other columns
    sentences: Sequence[Sentence]
    problem: str = ""  # why it gets no answer


def joined(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> dict[str, Any]:
    """`theirs`, then `ours`. A name of theirs that is taken gets `input_` in front."""
    found = {}
    for name, cell in theirs.items():
        new = name
        while new in ours or new in found or (new != name and new in theirs):
            new = f"input_{new}"
        found[new] = cell
    return found | dict(ours)


def _origin(row: Row, **more: Any) -> dict[str, Any]:
    ours = {"row": row.number or None, **more}
    return ours | joined(ours, row.others)


def _grouped(
    rows: Iterator[Row], in_pairs: bool, is_text: bool
) -> Iterator[tuple[dict[str, Any], Sequence[str]]]:
    """A row of two columns is a pair. With one column, each row pairs with the next."""
    for row in rows:
        if not in_pairs:
            for column, text in enumerate(row.texts, 1):
                yield _origin(row, column=column) if row.texts[1:] else _origin(row), [text]
        elif is_text and row.texts == ("",) and not row.others:
            continue  # a blank line between pairs only sets them apart
        elif len(row.texts) == 1:
            other = next(rows, Row(0, ("",), dict.fromkeys(row.others)))
            second = {f"other_{name}": cell for name, cell in _origin(other).items()}
            yield joined(second, _origin(row)), row.texts + other.texts
        elif len(row.texts) == 2:
            yield _origin(row), row.texts
        else:
            raise UserError(
                f"Pairs come from one column or two, not {len(row.texts)}. Use --column."
            )


def items(
    rows: Iterator[Row],
    in_pairs: bool,
    is_text: bool,
    read: Callable[[Sequence[str]], list[Sentence]],
) -> Iterator[Item]:
    for origin, texts in _grouped(rows, in_pairs, is_text):
        if max(map(len, texts)) > MOST_CHARACTERS:
            yield Item(origin, [], f"It has over {MOST_CHARACTERS:,} characters.")
            continue
        sentences = read(texts)
        lacking = "One of the pair is empty or missing." if in_pairs else "It is empty."
        yield Item(origin, sentences, "" if all(sentences) else lacking)
