"""From the data settings to three splits, a vocabulary, and an account of what was read."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Int, UInt64

from advae_jax.data import downloads, synthetic
from advae_jax.data.conventions import fitted_to, lacks_spaces
from advae_jax.data.pieces import CAPITAL, Dictionary, Pieces
from advae_jax.data.readers import read_splits
from advae_jax.data.sentence import Sentence, tokenized
from advae_jax.data.tfds_snli import read_tfds_snli
from advae_jax.data.tokenizer import unknown_marker
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.errors import UserError
from advae_jax.files import as_path
from advae_jax.settings import MAX_POSITIONS, DataSettings

log = logging.getLogger(__name__)

HELD_OUT = ("valid", "test")
MIN_SENTENCES = 100  # distinct, in training
MIN_WORDS = 10
MOST_HELD_OUT = 5000  # in a split that we make; a tenth of a smaller corpus
SHORTEST_LIMIT = 16  # positions; the papers' limit


@dataclass(frozen=True)
class Corpus:
    settings: DataSettings  # with nothing left to detect
    splits: dict[str, list[Sentence]]
    vocabulary: Vocabulary
    lengths: Int[np.ndarray, " sentences"]  # of the training split, with the end marker
    summary: dict[str, Any]
    true_spans: dict[str, synthetic.Spans]  # of held-out sentences; built-in corpus only


def fingerprint(*splits: Sequence[str]) -> str:
    digest = hashlib.sha256()
    for sentences in splits:
        for line in (*sentences, ""):  # joined, they would take several times the text's memory
            digest.update(f"{line}\n".encode())
    return digest.hexdigest()[:16]


def sentence_hashes(sentences: Sequence[str]) -> UInt64[np.ndarray, " sentences"]:
    """They tell whether a sentence is in the training text, which a workdir doesn't keep."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in sentences)
    return np.frombuffer(b"".join(digests), "<u8")


def refuses_long(settings: DataSettings) -> bool:
    """A named dataset can't be mended by its user, so its long sentences are just left out."""
    return settings.too_long == "refuse" and bool(settings.path)


def _check_lengths(sizes: Mapping[str, int], settings: DataSettings) -> None:
    most = settings.max_length - 1
    long = [text for text, size in sizes.items() if size > most]
    if long and refuses_long(settings):
        higher = "Raise data.max_length (0 fits it to the text), split"
        raise UserError(
            f"{settings.path}: {len(long):,} sentences have over {most} {settings.unit}, such as "
            f"'{long[0][:60]}…'. {higher if most < MAX_POSITIONS - 1 else 'Split'} paragraphs "
            "with --config.data.split_sentences, or leave them out: --config.data.too_long=drop."
        )


def _fit_length(
    sentences: list[Sentence], settings: DataSettings, sizes: Mapping[str, int]
) -> list[Sentence]:
    most = settings.max_length - 1
    if settings.too_long == "cut":
        return [Sentence(" ".join(s.words[:most]), s.text) for s in sentences]
    return [sentence for sentence in sentences if sizes[sentence.text] <= most]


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


def _read(
    settings: DataSettings, resumed: bool
) -> tuple[dict[str, list[str]], dict[str, synthetic.Spans]]:
    if settings.path:
        return read_splits(as_path(settings.path), settings, paragraphs=resumed), {}
    if settings.source == "synthetic":
        spans = dict(synthetic.generate(settings.synthetic_size, settings.split_seed))
        return {"train": list(spans)}, spans
    if settings.source == "tfds_snli":
        return read_tfds_snli(settings.archive), {}
    return read_splits(downloads.fetch(settings.source), DataSettings(format="text")), {}


def _words(sentences: list[Sentence], settings: DataSettings, first: Sequence[str]) -> Vocabulary:
    own = Vocabulary.from_sentences(sentences, settings.min_count, unknown_marker(settings))
    return Vocabulary(dict.fromkeys([*first, *own.words]))


def _pieces(
    sentences: list[Sentence],
    settings: DataSettings,
    first: Sequence[str],
    known: Dictionary | None,
) -> Pieces:
    """A model's own pieces can spell any new text."""
    if CAPITAL in first:
        return Pieces(first)
    return Pieces.learned_from(sentences, settings.pieces, settings.min_count, first, known)


def load_corpus(
    settings: DataSettings,
    first_words: Sequence[str] = (),
    resumed: bool = False,
    least_length: int = 0,
    dictionary: Dictionary | None = None,
) -> Corpus:
    """A model that is to be trained on gives its `first_words`, which begin the vocabulary, and
    its length limit, which one that is fitted to this text doesn't fall below.

    A `resumed` run's text has passed its checks once. If this one would fail them it is another
    text, which the caller finds out by its summary, and can say so.
    """
    name = settings.path or settings.source
    texts, spans = _read(settings, resumed)
    if not resumed and lacks_spaces(texts["train"]):
        log.warning(
            f"{name} has hardly any spaces between words, so the model takes whole clauses for "
            "single words, and can't find roles in them. Put spaces between the words first."
        )
    settings = fitted_to(texts["train"], settings)
    raw = {split: list(filter(None, tokenized(found, settings))) for split, found in texts.items()}
    if name == "tfds_snli":  # it repeats each premise, and is shuffled
        raw = {split: sorted(set(sentences)) for split, sentences in raw.items()}
    read = sum(map(len, raw.values()))
    duplicates = sum(len(sentences) - len(set(sentences)) for sentences in raw.values())
    pieces = None
    if settings.pieces:  # which decide the lengths, and mustn't be learned from held-out text
        raw = _with_held_out(raw, settings.split_seed)
        pieces = _pieces(raw["train"], settings, first_words, dictionary)
    sizes = {s.text: len(pieces.ids(s) if pieces else s.words) for of in raw.values() for s in of}
    positions = [sizes[sentence.text] + 1 for sentences in raw.values() for sentence in sentences]
    limit = min(max([SHORTEST_LIMIT, least_length, *positions]), MAX_POSITIONS)
    settings = replace(settings, max_length=settings.max_length or limit)
    if not resumed:
        _check_lengths(sizes, settings)
    fitted = {split: _fit_length(sentences, settings, sizes) for split, sentences in raw.items()}
    splits = _with_held_out(fitted, settings.split_seed)
    in_training = set(splits["train"])
    held_out = [sentence for split in HELD_OUT for sentence in splits[split]]
    vocabulary = pieces or _words(splits["train"], settings, first_words)
    as_read = ([s.text if pieces else s for s in splits[split]] for split in ("train", *HELD_OUT))
    summary = {
        "name": name,
        "synthetic": bool(spans),
        "fingerprint": fingerprint(*as_read),
        "read": read,
        "duplicates": duplicates,
        "too_long": sum(count > settings.max_length for count in positions),
        "sentences": {split: len(splits[split]) for split in ("train", *HELD_OUT)},
        "vocabulary_size": len(vocabulary),
        "unknown_rate": vocabulary.unknown_rate(held_out),
        "held_out_in_training": sum(sentence in in_training for sentence in held_out),
    }
    if not resumed:
        _check_enough(summary, len(in_training), len(vocabulary.words), settings)
    true_spans = {str(line): spans[line] for line in held_out if line in spans}
    lengths = np.array([sizes[sentence.text] + 1 for sentence in splits["train"]])
    return Corpus(
        settings, splits, vocabulary, lengths.clip(max=settings.max_length), summary, true_spans
    )


def _check_enough(
    summary: dict[str, Any], distinct: int, words: int, settings: DataSettings
) -> None:
    if distinct < MIN_SENTENCES:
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


def log_summary(summary: dict[str, Any], settings: DataSettings) -> None:
    fate = ("; cut" if settings.too_long == "cut" else "; left out") * bool(summary["too_long"])
    sizes = ", ".join(f"{count:,} {split}" for split, count in summary["sentences"].items())
    log.info(
        f"Data: {summary['name']}: {summary['read']:,} sentences read, "
        f"{summary['duplicates']:,} duplicates, {summary['too_long']:,} too long "
        f"(over {settings.max_length - 1} {settings.unit}{fate}). Splits: {sizes}; "
        f"{summary['held_out_in_training']:,} held-out sentences also occur in training. "
        f"Vocabulary: {summary['vocabulary_size']:,}; "
        f"{summary['unknown_rate']:.1%} of held-out words are unknown."
    )
    if summary["unknown_rate"] > 0.1:
        log.warning("Samples will be full of <unk>. Lower data.min_count, or use more text.")
