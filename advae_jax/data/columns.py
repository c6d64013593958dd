"""Which column of a table, or key of JSON, holds the sentences."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from advae_jax.errors import UserError, printable

SAMPLE_ROWS = 200  # looked at to find the format, the header and the column
AS_TEXT = "To read each line as it stands, pass --config.data.format=text (--file_format=text)."
SNLI_COLUMNS = ["sentence1", "sentence2"]
TEXT_NAMES = {"text", "sentence", "sentences", "caption", "review", *SNLI_COLUMNS}

Record = tuple[int, dict[str, Any]]  # a row's number, and its cells by name
Table = tuple[list[str], Iterator[Record]]  # the columns that hold sentences, and the rows


def is_sentence(value: Any) -> bool:
    """It ends as one does, or has several words that are more than a name."""
    text = value.strip() if isinstance(value, str) else ""
    words = [word for word in text[:1000].split() if any(map(str.isalpha, word))]
    is_name = len(words) <= 3 and text.istitle()
    return bool(re.search(r"[^\W\d]{2} ?[.!?]$", text[-4:])) or (len(words) > 1 and not is_name)


def is_prose(values: Iterable[Any]) -> bool:
    """Whether most values that aren't blank are sentences."""
    filled = [value for value in values if value is not None and str(value).strip()]
    return sum(map(is_sentence, filled)) > len(filled) / 2


def listed(names: Sequence[str]) -> str:
    return printable(", ".join(name[:40] for name in names[:20])) + ", …" * (len(names) > 20)


def _named(names: Sequence[str], wanted: str, where: object) -> list[str]:
    """A name wins over a number, since pandas names its columns 0, 1, 2."""
    by_key = {str(number): name for number, name in enumerate(names, 1)}
    by_key |= {name.strip().lower(): name for name in names}
    keys = [wanted] if wanted.strip().lower() in by_key else wanted.split(",")
    if missing := [key for key in keys if key.strip().lower() not in by_key]:
        raise UserError(
            f"{where}: no column '{missing[0]}'. It has: {listed(names)}. Numbers start at 1."
        )
    return [by_key[key.strip().lower()] for key in keys]


def choose_columns(sample: Mapping[str, Sequence[Any]], wanted: str, where: object) -> list[str]:
    """The columns that were asked for, or SNLI's two, or the only one that can be meant."""
    if wanted or set(SNLI_COLUMNS) <= {name.lower() for name in sample}:
        return _named(list(sample), wanted or ",".join(SNLI_COLUMNS), where)
    found = [
        name
        for name, values in sample.items()
        if len(sample) == 1 or is_prose(values) or name.rpartition(".")[2].lower() in TEXT_NAMES
    ]
    # Beside an outer key such as "text" that differs from row to row, nested keys are metadata.
    match [name for name in found if "." not in name or name.rpartition(".")[2] in TEXT_NAMES]:
        case [name] if name in TEXT_NAMES and len(set(sample[name])) > len(sample[name]) / 2:
            return [name]
    if len(found) != 1:
        raise UserError(
            f"{where}: {'several columns hold' if found else 'no column holds'} sentences. Choose "
            f"from {listed(found or list(sample))} with --config.data.column (--column): a name, "
            "a number from 1, or several with commas."
        )
    return found
