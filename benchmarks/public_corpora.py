"""Builds four corpora like those of docs/results.md from their public sources.

    python benchmarks/public_corpora.py --output=corpora [snli tanaka yelp coco]

Each is a folder with train.txt, valid.txt and test.txt, of distinct sentences of 2 to 15 tokens.
"""

import argparse
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from advae_jax import cli
from advae_jax.data.downloads import download
from advae_jax.data.readers import read_splits
from advae_jax.data.tfds_snli import ARCHIVE_SHA256, ARCHIVE_URL
from advae_jax.data.tokenizer import tokenize
from advae_jax.errors import UserError, unknown_name
from advae_jax.files import cache_dir, write_text
from advae_jax.settings import DataSettings

log = logging.getLogger("advae_jax.corpora")

_GITHUB = "https://raw.githubusercontent.com"


class Recipe(NamedTuple):
    urls: list[str]
    most_train: int
    held_out: int  # in each of the two splits


RECIPES = {
    "snli": Recipe([ARCHIVE_URL], 90_000, 5000),
    "tanaka": Recipe([f"{_GITHUB}/odashi/small_parallel_enja/master/train.en"], 40_129, 2000),
    "yelp": Recipe(
        [
            f"{_GITHUB}/shentianxiao/language-style-transfer/master/data/yelp/sentiment.{part}.{tone}"
            for part in ("dev", "test")
            for tone in (0, 1)
        ],
        90_000,
        5000,
    ),
    "coco": Recipe(
        [
            f"{_GITHUB}/geek-ai/Texygen/master/data/{name}"
            for name in ("image_coco.txt", "testdata/test_coco.txt")
        ],
        14_694,
        2000,
    ),
}


def splits_of(sentences: Iterable[str], recipe: Recipe) -> dict[str, list[str]]:
    distinct = sorted({text for text in sentences if 1 <= text.count(" ") <= 14})
    size = recipe.held_out
    if len(distinct) < 3 * size:
        raise UserError(f"Only {len(distinct):,} sentences were found. Check the downloads.")
    shuffled = [distinct[row] for row in np.random.default_rng(0).permutation(len(distinct))]
    train = shuffled[2 * size :][: recipe.most_train]
    return {"train": train, "valid": shuffled[:size], "test": shuffled[size : 2 * size]}


def build(name: str, recipe: Recipe, output: Path) -> None:
    sentences: list[str] = []
    for url in recipe.urls:
        is_snli = url == ARCHIVE_URL
        target = cache_dir() / "data" / ("" if is_snli else name) / url.rpartition("/")[2]
        path = download(url, target, ARCHIVE_SHA256 if is_snli else None)
        texts = read_splits(path, DataSettings(format="detect" if is_snli else "text"))["train"]
        # Tanaka's source has "don 't", which is joined so that it comes out as "do n't".
        sentences += (tokenize(re.sub(r"n 't\b", "n't", text)) for text in texts)
    (output / name).mkdir(parents=True, exist_ok=True)
    for split, kept in splits_of(sentences, recipe).items():
        write_text(output / name / f"{split}.txt", "\n".join(kept) + "\n")
        log.info("%s: %d sentences", output / name / f"{split}.txt", len(kept))


def main(arguments: Sequence[str] | None = None) -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("names", nargs="*", default=list(RECIPES))
    flags.add_argument("--output", type=Path, default=Path("corpora"))
    args = flags.parse_args(arguments)
    for name in args.names:
        if name not in RECIPES:
            raise unknown_name("corpus", name, RECIPES)
        build(name, RECIPES[name], args.output)


if __name__ == "__main__":
    cli.run_command(main)
