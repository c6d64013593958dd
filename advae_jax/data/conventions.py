"""How a text is written: is it tokenised already, and how does it mark an unknown word?"""

import dataclasses
import logging
import re
from collections import Counter
from collections.abc import Container, Sequence

from advae_jax.data.tokenizer import normalize, tokenize, tokenize_as, unknown_marker
from advae_jax.errors import UserError, printable
from advae_jax.settings import DataSettings

log = logging.getLogger(__name__)

_SAMPLE = 1000  # sentences
_DETACHED = re.compile(r" ([.,!?]|n't|'s|&apos;s|@.@)( |$)")
_ATTACHED = re.compile(r"\w[.!?]$")
_SURE = re.compile(r"@[,.-]@|&(apos|quot|amp);\w*")  # WikiText's and Moses's
_FRAGILE = re.compile(rf"{_SURE.pattern}|\w+(\.\w+)*\.|\[\w+\]")  # and "corp.", or "[unk]"
_MARKER = re.compile(r"(?i:[<\[_@]+(?:unk|oov|unknown)[>\]_@]+|(?<!\w)_unk\b)|\b(?:unk|UNK|OOV)\b")
# Longer than a word, in scripts that are written without spaces: Chinese and Japanese; then Thai,
# Lao, Burmese and Khmer.
_UNSPACED = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]{8}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20}"
)


def lacks_spaces(texts: Sequence[str]) -> bool:
    """Whether most lines have no space at all, or have them only between clauses."""
    texts = texts[:: 1 + len(texts) // _SAMPLE]
    unspaced = sum(len(text.split()) == 1 or bool(_UNSPACED.search(text)) for text in texts)
    return unspaced > len(texts) / 2


def is_raw(texts: Sequence[str]) -> bool:
    """Whether marks mostly cling to their words, as people write them."""
    texts = texts[:: 1 + len(texts) // _SAMPLE]
    detached, attached = (
        sum(bool(sign.search(text)) for text in texts) for sign in (_DETACHED, _ATTACHED)
    )
    return detached <= max(attached, len(texts) / 4)


def _needs_its_own_tokens(texts: Sequence[str], marker: str) -> bool:
    """Whether it is tokenised, and our rules would break tokens up: a sure one, or many."""

    def is_broken_up(text: str) -> bool:
        tokens = tokenize(text, normalize(marker)).split()
        words = text.removesuffix(".").split()  # a final full stop is split off on purpose
        return any("".join(normalize(word).split()) not in tokens for word in words)

    if is_raw(texts):
        return False
    some = texts[:: 1 + len(texts) // _SAMPLE]
    return any(map(_SURE.search, texts)) or sum(map(is_broken_up, some)) > len(some) / 50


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
        tokenizer = "spaces" if _needs_its_own_tokens(texts, marker) else "penn"
        if tokenizer == "spaces":
            log.info("The text is tokenised already, and keeps its tokens (data.tokenizer=spaces).")
    return dataclasses.replace(settings, tokenizer=tokenizer, unknown_word=marker)


def words_for(text: str, settings: DataSettings, known: Container[str]) -> str:
    """A trained model's tokens of any one sentence, be that raw text or tokenised already."""
    is_split = bool(_DETACHED.search(text)) and not _ATTACHED.search(text)
    if settings.tokenizer == "penn" and not is_split:
        return tokenize_as(text, settings)

    def tokens(chunk: str) -> str:
        whole = "".join(normalize(chunk).split())
        stays = whole in known or (is_split and _FRAGILE.fullmatch(whole))
        return whole if stays else tokenize(chunk, unknown_marker(settings))

    return " ".join(filter(None, map(tokens, text.split())))
