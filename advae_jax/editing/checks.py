"""Checks of what callers hand to a `Run`."""

import math
import numbers
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from advae_jax.data.tokenizer import tokenize_as
from advae_jax.errors import UserError
from advae_jax.inference.network import HostLatents
from advae_jax.settings import DataSettings

Sentences = str | Iterable[str]


MOST_FAITHFUL_CHARACTERS = 5000
MOST_STEPS, MOST_CANDIDATES, MOST_BEAMS = 10_000, 1000, 64


def texts(
    sentences: Sentences, kind: str = "Sentence", most: int = MOST_FAITHFUL_CHARACTERS
) -> list[str]:
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        sentences = [sentences]
    result = list(sentences)
    for number, text in enumerate(result, 1):
        if not isinstance(text, str):
            raise UserError(f"{kind} {number} is {text!r:.40}, not text. Give strings.")
        if len(text) > most:
            raise UserError(
                f"{kind} {number} has {len(text):,} characters, and the limit is {most:,}. "
                "Give one sentence at a time."
            )
    return result


def tokenized(sentences: Sentences, data: DataSettings) -> list[str]:
    result = [tokenize_as(text, data) for text in texts(sentences, most=sys.maxsize)]
    if "" in result:
        raise UserError(
            f"Sentence {result.index('') + 1} is empty. Give strings of at least one word."
        )
    return result


def written(sentences: Sentences, data: DataSettings) -> list[str]:
    """The sentences of a faithful edit, as they are."""
    result = texts(sentences)
    tokenized(result, data)
    return result


def paired(given: Sequence[Sentences], listed: Sequence[list[str]]) -> list[list[str]]:
    """Lists are paired in order, and a lone string goes with every row of the others."""
    lengths = [len(rows) for x, rows in zip(given, listed, strict=True) if not isinstance(x, str)]
    if len(set(lengths)) > 1:
        other = next(length for length in lengths if length != lengths[0])
        raise UserError(
            f"Can't pair {lengths[0]} sentences with {other}. "
            "Give lists of one length, or one string."
        )
    count = max(lengths, default=1)
    return [
        rows * count if isinstance(x, str) else rows for x, rows in zip(given, listed, strict=True)
    ]


def latents(z: Any, shape: tuple[int, int]) -> HostLatents:
    wanted = f"z must be finite numbers of shape (sentences, {shape[0]}, {shape[1]}) or {shape}"
    try:
        array = np.asarray(z, np.float32)
    except (TypeError, ValueError) as error:
        raise UserError(f"{wanted}; this isn't an array of numbers.") from error
    if array.shape[-2:] != shape or array.ndim > 3:
        raise UserError(f"{wanted}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise UserError(f"{wanted}, but it holds NaN or infinity.")
    return array.reshape(-1, *shape)


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if (
        not isinstance(value, numbers.Integral)
        or isinstance(value, bool)
        or not low <= int(value) <= high
    ):
        valid = f"from {low} to {high:,}" if high < math.inf else f"of at least {low}"
        raise UserError(f"{name} must be a whole number {valid}, not {value!r}.")
    return int(value)


def whole_seed(value: Any) -> int:
    return whole_number("seed", value, 0, 2**32 - 1)


def decoding(
    seed: int = 0,
    temperature: float = 0.0,
    top_p: float = 1.0,
    ban_unknown: bool = False,
    beam: int = 1,
) -> dict[str, Any]:
    """The options of `Network.write`."""
    if not 0 <= temperature < math.inf or not 0 < top_p <= 1:
        raise UserError(
            "temperature must be 0 (greedy) or more, and top_p above 0 and at most 1, "
            f"not {temperature} and {top_p}."
        )
    temperature = temperature or float(top_p < 1)
    if whole_number("beam", beam, 1, MOST_BEAMS) > 1 and temperature:
        raise UserError(
            "A beam looks for the likeliest sentence. Drop it, or temperature and top_p."
        )
    return {
        "seed": whole_seed(seed),
        "temperature": temperature,
        "top_p": top_p,
        "ban_unknown": bool(ban_unknown),
        "beam": int(beam),
    }
