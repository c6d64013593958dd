"""From the data settings to three splits, a vocabulary, and an account of what was read."""

import hashlib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import UInt64

from advae_jax.data import downloads, synthetic
from advae_jax.data.readers import read_splits
from advae_jax.data.sentence import Sentence
from advae_jax.data.tfds_snli import read_tfds_snli
from advae_jax.data.tokenizer import unknown_marker
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.errors import UserError
from advae_jax.files import as_path
from advae_jax.settings import DataSettings

log = logging.getLogger(__name__)

HELD_OUT = ("valid", "test")
MIN_SENTENCES = 100  # distinct, in training
MIN_WORDS = 10
MOST_HELD_OUT = 5000  # in a split that we make; a tenth of a smaller corpus
_LIKE_A_MARKER = re.compile(r"[<\[_@]*(unk|oov)[>\]_@]*|<unknown>")
_IF_PARAGRAPHS = (
    "If they are paragraphs, split them with --config.data.split_sentences; otherwise raise "
    "data.max_length."
)


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, list[Sentence]]
    vocabulary: Vocabulary
    summary: dict[str, Any]
    true_spans: dict[str, synthetic.Spans]  # of held-out sentences; built-in corpus only


def fingerprint(*splits: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for sentences in splits:
        digest.update("\n".join([*sentences, "\n"]).encode())
    return digest.hexdigest()[:16]


def sentence_hashes(sentences: Sequence[str]) -> UInt64[np.ndarray, " sentences"]:
    """They tell whether a sentence is in the training text, which a workdir doesn't keep."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in sentences)
    return np.frombuffer(b"".join(digests), "<u8")


def fit_length(sentences: list[Sentence], settings: DataSettings) -> tuple[list[Sentence], int]:
    """The sentences with the long ones cut or dropped, and how many were too long."""
    most = settings.max_length - 1
    too_long = sum(sentence.count(" ") >= most for sentence in sentences)
    if settings.too_long == "drop":
        return [sentence for sentence in sentences if sentence.count(" ") < most], too_long
    return [Sentence(" ".join(s.words[:most]), s.text) for s in sentences], too_long


def _with_held_out(splits: dict[str, list[Sentence]], seed: int) -> dict[str, list[Sentence]]:
    """Takes the missing splits out of "train". Every copy of a held-out sentence leaves it."""
    missing = [name for name in HELD_OUT if name not in splits]
    if not missing:
        return splits
    given = {sentence for name in HELD_OUT for sentence in splits.get(name, [])}
    distinct = [sentence for sentence in dict.fromkeys(splits["train"]) if sentence not in given]
    size = min(MOST_HELD_OUT, len(distinct) // 10)
    order = np.random.default_rng(seed).permutation(len(distinct))
    made = {
        name: [distinct[index] for index in order[number * size : (number + 1) * size]]
        for number, name in enumerate(missing)
    }
    taken = {sentence for sentences in made.values() for sentence in sentences}
    return splits | made | {"train": [line for line in splits["train"] if line not in taken]}


def _read(settings: DataSettings) -> tuple[dict[str, list[str]], dict[str, synthetic.Spans]]:
    if settings.path:
        path = as_path(settings.path)
        column, encoding, format = settings.column, settings.encoding, settings.format
        return read_splits(path, column, encoding, format=format, settings=settings), {}
    if settings.source == "synthetic":
        spans = dict(synthetic.generate(settings.synthetic_size, settings.split_seed))
        return {"train": list(spans)}, spans
    if settings.source == "tfds_snli":
        return read_tfds_snli(settings.archive, settings), {}
    return read_splits(downloads.fetch(settings.source), settings=settings), {}


def load_corpus(settings: DataSettings, first_words: Sequence[str] = ()) -> Corpus:
    """`first_words` begin the vocabulary: those of a model that is to be fine-tuned."""
    name = settings.path or settings.source
    raw, spans = _read(settings)
    fitted = {
        split: fit_length(list(map(Sentence, sentences)), settings)
        for split, sentences in raw.items()
    }
    splits = _with_held_out(
        {split: kept for split, (kept, _) in fitted.items()}, settings.split_seed
    )
    in_training = set(splits["train"])
    held_out = [sentence for split in HELD_OUT for sentence in splits[split]]
    own = Vocabulary.from_sentences(splits["train"], settings.min_count, unknown_marker(settings))
    vocabulary = Vocabulary(dict.fromkeys([*first_words, *own.words]))
    if marker := next(filter(_LIKE_A_MARKER.fullmatch, vocabulary.words), ""):
        log.warning(
            f"'{marker}' is read as an ordinary word. If it marks unknown words, pass the marker "
            f"as {name} spells it: --config.data.unknown_word=MARKER."
        )
    summary = {
        "name": name,
        "synthetic": bool(spans),
        "fingerprint": fingerprint(*(splits[split] for split in ("train", *HELD_OUT))),
        "read": sum(map(len, raw.values())),
        "duplicates": sum(len(sentences) - len(set(sentences)) for sentences in raw.values()),
        "too_long": sum(count for _, count in fitted.values()),
        "sentences": {split: len(splits[split]) for split in ("train", *HELD_OUT)},
        "vocabulary_size": len(vocabulary),
        "unknown_rate": vocabulary.unknown_rate(held_out),
        "held_out_in_training": sum(sentence in in_training for sentence in held_out),
    }
    _check_enough(summary, len(in_training), len(vocabulary.words), settings)
    return Corpus(
        splits, vocabulary, summary, {line: spans[line] for line in held_out if line in spans}
    )


def _check_enough(
    summary: dict[str, Any], distinct: int, words: int, settings: DataSettings
) -> None:
    if distinct < MIN_SENTENCES:
        warn_if_many_are_long(summary["too_long"], summary["read"], settings)
        raise UserError(
            f"{summary['name']} is too small: {distinct} distinct training sentences of "
            f"{summary['read']} read ({summary['too_long']} over data.max_length). Training needs "
            f"{MIN_SENTENCES}, one a line; 1,000 are enough for any config."
        )
    if empty := [split for split in HELD_OUT if not summary["sentences"][split]]:
        raise UserError(
            f"{summary['name']} has no usable {empty[0]} sentences. Fill that file, or remove it "
            "to have the split taken from the training file."
        )
    if words < MIN_WORDS:
        raise UserError(
            f"Only {words} words of {summary['name']} occur {settings.min_count} times or more. "
            "Lower data.min_count, or use more text, with spaces between its words."
        )


def warn_if_many_are_long(too_long: int, read: int, settings: DataSettings) -> None:
    if too_long > read / 4:
        log.warning(
            f"{'Most' if too_long > read / 2 else 'Many'} lines are too long and were "
            f"{'dropped' if settings.too_long == 'drop' else 'cut'} ({too_long:,} of {read:,}). "
            + (
                "Raise data.max_length to keep them."
                if settings.split_sentences
                else _IF_PARAGRAPHS
            )
        )


def log_summary(summary: dict[str, Any], settings: DataSettings) -> None:
    fate = "dropped" if settings.too_long == "drop" else "cut"
    sizes = ", ".join(f"{count:,} {split}" for split, count in summary["sentences"].items())
    log.info(
        f"Data: {summary['name']}: {summary['read']:,} sentences read, "
        f"{summary['duplicates']:,} duplicates, {summary['too_long']:,} too long "
        f"(over {settings.max_length - 1} words; {fate}). Splits: {sizes}; "
        f"{summary['held_out_in_training']:,} held-out sentences also occur in training. "
        f"Vocabulary: {summary['vocabulary_size']:,}; "
        f"{summary['unknown_rate']:.1%} of held-out words are unknown."
    )
    warn_if_many_are_long(summary["too_long"], summary["read"], settings)
    if summary["unknown_rate"] > 0.1:
        log.warning("Samples will be full of <unk>. Lower data.min_count, or use more text.")
