"""Checks of what callers hand to a `Run`."""

import math
import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.editing.items import MOST_CHARACTERS
from advae_jax.errors import UserError, unknown_name
from advae_jax.inference.network import HostLatents, Network
from advae_jax.syntax.roles import ROLES
from advae_jax.text_edits.requests import CHOICES

Sentences = str | Iterable[str]
T = TypeVar("T")

MOST_STEPS, MOST_CANDIDATES, MOST_BEAMS = 10_000, 1000, 64


def texts(sentences: Sentences, kind: str = "Sentence") -> list[str]:
    if isinstance(sentences, Mapping) or hasattr(sentences, "columns"):
        raise UserError(
            f"A {type(sentences).__name__} is no list of sentences. Give one of its columns."
        )
    if hasattr(sentences, "to_pylist"):  # an Arrow array
        sentences = sentences.to_pylist()
    if isinstance(sentences, str | bytes) or not isinstance(sentences, Iterable):
        sentences = [sentences]
    result = list(sentences)
    for number, text in enumerate(result, 1):
        if not isinstance(text, str):
            raise UserError(f"{kind} {number} is {text!r:.40}, not text. Give strings.")
        if len(text) > MOST_CHARACTERS:
            raise UserError(
                f"{kind} {number} has {len(text):,} characters, and the limit is "
                f"{MOST_CHARACTERS:,}. Give one sentence at a time."
            )
    return result


def as_sentences(given: Sentences, network: Network) -> list[Sentence]:
    result = network.sentences(texts(given))
    if "" in result:
        raise UserError(
            f"Sentence {result.index(Sentence('')) + 1} is empty. Give at least one word."
        )
    return result


def size_of(sentence: Sentence, network: Network) -> str:
    return f"{network.length_of(sentence)} {network.settings.data.unit} and marks"


def _too_long(sentence: Sentence, network: Network) -> str:
    return (
        f"has {size_of(sentence, network)}, and this model reads at most "
        f"{network.max_length - 1}. Shorten it, or train a model on longer sentences."
    )


def _garbled(network: Network) -> str:
    return (
        "has a phrase or frame that is too long to come back whole: a variable of this model "
        f"spells about {network.settings.model.spelling_blocks} pieces of words. Shorten it, or "
        "train a model with more model.spelling_blocks."
    )


def why_unreadable(sentence: Sentence, network: Network) -> str:
    """Why `carried` would refuse it: what follows "Sentence 3", or nothing."""
    if not network.can_read(sentence):
        return _too_long(sentence, network)
    return _garbled(network) if network.garbled([sentence]) else ""


def readable(given: Sentences, network: Network) -> list[Sentence]:
    """The model never answers for a part of a sentence."""
    result = as_sentences(given, network)
    for number, sentence in enumerate(result, 1):
        if not network.can_read(sentence):
            raise UserError(f"Sentence {number} {_too_long(sentence, network)}")
    return result


def carried(given: Sentences, network: Network) -> list[Sentence]:
    """`readable`, for whatever gives or decodes the whole z, which must hold all of each."""
    result = readable(given, network)
    for row in network.garbled(result):
        raise UserError(f"Sentence {row + 1} {_garbled(network)}")
    return result


def would_be_carried(given: Sentences, network: Network) -> list[bool]:
    read = network.sentences(texts(given))
    rows = [row for row, one in enumerate(read) if one and network.can_read(one)]
    kept = {*rows} - {rows[at] for at in network.garbled([read[row] for row in rows])}
    return [row in kept for row in range(len(read))]


def paired(given: Sequence[Sentences], listed: Sequence[list[T]]) -> list[list[T]]:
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


GRAMMAR: dict[str, tuple[Any, ...]] = {**CHOICES, "negated": (True, False)}


def grammar(roles: Collection[str], **asked: Any) -> dict[str, Any]:
    """Those of a text edit's keywords that were given."""
    asked = {name: value for name, value in asked.items() if value is not None}
    for name, value in asked.items():
        if value not in GRAMMAR[name]:
            raise unknown_name(name, value, map(str, GRAMMAR[name]))
    if unknown := [role for role in roles if role not in ROLES]:
        raise unknown_name("role or keyword", unknown[0], [*ROLES, *GRAMMAR])
    if not (roles or asked):
        raise UserError(f"Give at least one of {', '.join([*ROLES, *GRAMMAR])}.")
    return asked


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


def direction(given: Any, shape: tuple[int, int]) -> np.ndarray:
    if len(rows := latents(given, shape)) != 1 or not rows.any():
        raise UserError(f"Give one direction, of shape {shape}, that isn't all zeros.")
    return np.asarray(rows[0])


def finite(values: Any) -> list[float]:
    found = list(islice(values, MOST_STEPS + 1)) if isinstance(values, Iterable) else []
    is_fine = all(isinstance(x, numbers.Real) and abs(float(x)) <= 1e6 for x in found)
    if not is_fine or not 0 < len(found) <= MOST_STEPS:
        raise UserError(f"Give 1 to {MOST_STEPS:,} numbers within ±1,000,000, not {values!r:.40}.")
    return list(map(float, found))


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
    temperature: float = 0.0, top_p: float = 1.0, ban_unknown: bool = False, beam: int = 1
) -> dict[str, Any]:
    """The options of `Network.generate`."""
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
        "temperature": temperature,
        "top_p": top_p,
        "ban_unknown": bool(ban_unknown),
        "beam": int(beam),
    }


def with_a_frame(network: Network, in_order_to: str) -> Network:
    if "frame" not in network.slot_names:
        raise UserError(f"To {in_order_to}, use a model with a frame, such as `guided`.")
    return network


def typed_phrases(given: Mapping[str, Any]) -> dict[str, str]:
    """Those of a search."""
    if unknown := [role for role in given if role not in ROLES]:
        raise unknown_name("role", unknown[0], ROLES)
    typed = {role: text for role, text in given.items() if text is not None}
    for role, text in typed.items():
        if not (isinstance(text, str) and any(map(str.isalnum, texts(text, "Phrase")[0]))):
            raise UserError(f"Give {role} as one string with a word in it, not {text!r:.40}.")
    if not typed:
        raise UserError(f"Give a phrase to look for, as at least one of {', '.join(ROLES)}.")
    return typed


def distance(value: Any, prior: str, network: Network) -> float | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise UserError(f"distance must be a number from 0 to 1, not {value!r:.40}.")
    if not network.settings.model.backbone:
        raise UserError(
            "A distance needs meanings from a pretrained encoder, and this model's only spell. "
            "Use `guided`, or leave out the distance."
        )
    if prior != "context":
        raise UserError(f'The {prior} prior can\'t aim at a distance. Use prior="context".')
    return float(value)
