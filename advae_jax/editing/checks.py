"""Checks of what callers hand to a `Run`."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from advae_jax.data.tokenizer import tokenize
from advae_jax.errors import UserError
from advae_jax.inference.network import HostLatents

Sentences = str | Iterable[str]


def tokenized(sentences: Sentences) -> list[str]:
    if isinstance(sentences, str) or not isinstance(sentences, Iterable):
        sentences = [sentences]
    result = []
    for number, sentence in enumerate(sentences, 1):
        if not isinstance(sentence, str) or not (tokens := tokenize(sentence)):
            problem = "is empty" if isinstance(sentence, str) else f"is {sentence!r:.40}, not text"
            raise UserError(f"Sentence {number} {problem}. Give strings of at least one word.")
        result.append(tokens)
    return result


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
        valid = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise UserError(f"{name} must be a whole number {valid}, not {value!r}.")
    return int(value)


def seed(value: Any) -> int:
    return whole_number("seed", value, 0, 2**32 - 1)


def sampling(temperature: float, top_p: float) -> None:
    if not 0 <= temperature < math.inf or not 0 < top_p <= 1:
        raise UserError(
            "temperature must be 0 (greedy) or more, and top_p above 0 and at most 1, "
            f"not {temperature} and {top_p}."
        )
