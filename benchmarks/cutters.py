"""Judges cutters without a network: by the clean rate of pasting phrases as text, on validation
splits, and by their agreement with a treebank's gold phrases.

    python benchmarks/cutters.py CORPUS_FOLDER... [--assumptions] [--treebank=FILE.conllu]

--assumptions drops each of the automaton's in turn. It prints Markdown.
"""

import argparse
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from advae_jax import cli
from advae_jax.config import load_config, to_settings
from advae_jax.cutting import CUTTERS, Cutter
from advae_jax.cutting.automaton import AutomatonCutter
from advae_jax.cutting.grammar import Assumptions
from advae_jax.cutting.parsed import phrases_of
from advae_jax.data.readers import read_splits
from advae_jax.editing.pasting import paste, taken_from
from advae_jax.editing.spans import phrased
from advae_jax.evaluation.decoder import parse_generated, realisations
from advae_jax.evaluation.parsers import GoldParser, load_parser
from advae_jax.evaluation.swaps import judge
from advae_jax.syntax.parses import ParseOnce, Parser
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, to_markdown

SETTINGS = to_settings(load_config("advae"))
SENTENCES = 2000


def splice_rates(cutter: Cutter, sentences: Sequence[str], parser: Parser) -> list[float]:
    cuts = zip(sentences, cutter.cut(sentences), strict=True)
    cut = [phrased(text, text.split(), numbers, len(ROLES)) for text, numbers in cuts]
    parses, rates = parser.parse(sentences), []
    words = list(map(realisations, parses))
    for index, role in enumerate(ROLES):
        rows = [
            row
            for row in range(len(cut) - 1)
            if role in words[row] and words[row + 1].get(role) not in (None, words[row][role])
        ]
        pasted = (
            paste(cut[r], {index: taken_from(cut[r + 1], index)}, (), SETTINGS.data) for r in rows
        )
        results = parse_generated(parser, (" ".join(one.tokens) for one in pasted))
        clean = [
            judge(role, parses[r], parses[r + 1], p)[1] for r, p in zip(rows, results, strict=True)
        ]
        rates.append(float(np.mean(clean)))
    return rates


def gold_agreement(cutter: Cutter, gold: GoldParser) -> list[float]:
    """The shares of sentences with the gold end of the subject, of the verb group, and all ends."""
    sentences = [text for text in gold.sentences if 1 <= text.count(" ") < 15]
    same = []
    for parse, cut in zip(gold.parse(sentences), cutter.cut(sentences), strict=True):
        words = [any(map(str.isalnum, word)) for word in parse.words]  # a mark may go either way
        ours, theirs = (np.array(numbers)[words] for numbers in (cut, phrases_of(parse)))
        ends = [(ours <= index).sum() == (theirs <= index).sum() for index in range(3)]
        same.append([*ends[:2], all(ends)])
    return list(np.mean(same, axis=0))


def contenders(train: list[str], assumptions: bool) -> Iterator[tuple[str, Cutter]]:
    for name, kind in CUTTERS.items():
        if name == "automaton" or not assumptions:
            yield name, kind.fit(train, SETTINGS)
    for field in dataclasses.fields(Assumptions) if assumptions else ():
        without = Assumptions(**{field.name: False})
        yield f"without {field.name}", AutomatonCutter.fit(train, SETTINGS, without)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", nargs="+", type=Path)
    flags.add_argument("--assumptions", action="store_true")
    flags.add_argument("--treebank", type=Path, help="score on its gold phrases, not by pasting")
    args = flags.parse_args()
    parser, gold = ParseOnce(load_parser(SETTINGS.eval.parser)), args.treebank
    gold = gold and GoldParser(gold)
    rows: dict[str, list[str]] = {}
    for corpus in args.corpora:
        splits = read_splits(corpus)
        for name, cutter in contenders(splits["train"], args.assumptions):
            valid = splits["valid"][:SENTENCES]
            shares = gold_agreement(cutter, gold) if gold else splice_rates(cutter, valid, parser)
            rows.setdefault(name, [name]).append(" ".join(f"{x:.2f}".lstrip("0") for x in shares))
    print(to_markdown(Table(["cutter", *(path.name for path in args.corpora)], [*rows.values()])))


if __name__ == "__main__":
    cli.run_command(main)
