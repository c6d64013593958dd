"""How a text is written: is it tokenised already, and how does it mark an unknown word?"""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Sequence

from advae_jax.data.tokenizer import normalize, tokenize
from advae_jax.errors import UserError, printable
from advae_jax.settings import DataSettings

log = logging.getLogger(__name__)

_SAMPLE = 1000  # sentences
_DETACHED = re.compile(r" ([.,!?]|n't|'s|&apos;s|@.@)( |$)")
_ATTACHED = re.compile(r"\w[.!?]$")
_MARKER = re.compile(r"(?i:[<\[_@]+(?:unk|oov|unknown)[>\]_@]+|(?<!\w)_unk\b)|\b(?:unk|UNK|OOV)\b")


def is_tokenised(texts: Sequence[str], marker: str) -> bool:
    """Whether marks stand apart already, and our rules would often break a token up."""
    texts = texts[:: 1 + len(texts) // _SAMPLE]
    detached, attached = (
        sum(bool(sign.search(text)) for text in texts) for sign in (_DETACHED, _ATTACHED)
    )

    def is_broken_up(text: str) -> bool:
        tokens = tokenize(text, normalize(marker)).split()
        words = text.removesuffix(".").split()  # a final full stop is split off on purpose
        return any("".join(normalize(word).split()) not in tokens for word in words)

    looks_so = detached > max(attached, len(texts) / 4)
    return looks_so and sum(map(is_broken_up, texts)) > len(texts) / 50


def _own_marker(texts: Sequence[str], least: int) -> str:
    uses = Counter(found.lower() for text in texts for found in _MARKER.findall(text))
    others = [
        marker for marker, count in uses.most_common() if count >= least and marker != "<unk>"
    ]
    if len(others) > 1 or (others and others[0].isalpha()):
        raise UserError(
            f"The text has {' and '.join(others)}, which may mark unknown words. Name the marker "
            "with --config.data.unknown_word=MARKER, or leave that empty if they are plain words."
        )
    return others[0] if others else "<unk>"


def fitted_to(texts: Sequence[str], settings: DataSettings) -> DataSettings:
    """The settings, with a tokeniser and a marker in place of "detect"."""
    marker, tokenizer = settings.unknown_word, settings.tokenizer
    if marker == "detect" and (marker := _own_marker(texts, settings.min_count)) != "<unk>":
        log.info(f"{printable(marker)} is read as the unknown word (data.unknown_word).")
    if tokenizer == "detect":
        tokenizer = "spaces" if is_tokenised(texts, marker) else "penn"
        if tokenizer == "spaces":
            log.info("The text is tokenised already, and keeps its tokens (data.tokenizer=spaces).")
    return dataclasses.replace(settings, tokenizer=tokenizer, unknown_word=marker)


def for_a_file(texts: Sequence[str], trained_with: DataSettings) -> DataSettings:
    """A trained model's settings, but that a tokenised file keeps its tokens."""
    if trained_with.tokenizer == "spaces":
        return trained_with
    return fitted_to(texts, dataclasses.replace(trained_with, tokenizer="detect"))
