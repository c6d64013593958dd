"""A user's column of labels, from a file, a list, NumPy, pandas or Arrow."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

# How missing values and truth values print, and so how they stand in a CSV file too.
_SAME_AS = {"nan": "", "NaN": "", "<NA>": "", "NaT": "", "True": "1", "False": "0", "-0": "0"}


def _label(cell: Any) -> str:
    cell = cell.as_py() if hasattr(cell, "as_py") else cell  # Arrow's scalars
    if cell is None or cell is np.ma.masked:
        return ""
    text = re.sub(r"^(-?\d+)\.0+$", r"\1", str(cell).strip())
    return _SAME_AS.get(text, text)


def labels_of(column: Iterable[Any]) -> list[str]:
    """Each label as text, or "" if it is missing. 0, 0.0, "0.0" and False are one label."""
    return list(map(_label, column))
