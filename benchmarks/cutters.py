"""Judges cutters without a network. Each is fitted to each corpus's training split.

    python benchmarks/cutters.py CORPUS_FOLDER... [--cutters NAME...] [--split=test]
        [--spans=FILE.conllu]

By default: the clean rates of pasting subj, verb, dobj and pobj as text. --spans gives instead the
shares of a treebank's subjects and objects that are found exactly, and the times to fit and to cut.
It prints Markdown.
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from advae_jax import cli
from advae_jax.config import load_config, to_settings
from advae_jax.cutting import CUTTERS, Cutter
from advae_jax.cutting.interface import Cut
from advae_jax.cutting.parsed_roles import ParsedRoleCutter
from advae_jax.data.conllu import FORM, conllu_sentences
from advae_jax.data.readers import read_splits
from advae_jax.data.sentence import Sentence, Span, tokenized
from advae_jax.evaluation.decoder import parse_generated, realisations
from advae_jax.evaluation.parsers import load_parser, parse_from_conllu
from advae_jax.evaluation.swaps import judge
from advae_jax.syntax.parses import ROOT, Parse, ParseOnce, Parser
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, to_markdown

SETTINGS = to_settings(load_config("phrases"))
WITH_FRAME: dict[str, type[Cutter]] = {"roles": CUTTERS["roles"], "parser": ParsedRoleCutter}
FITTED = {"automaton": CUTTERS["automaton"], **WITH_FRAME}
SENTENCES = 2000
LABELS = {"subj": ("nsubj", "nsubj:pass", "nsubjpass"), "dobj": ("obj", "dobj")}

T = TypeVar("T")
Found = dict[str, Span | None]  # by role


class Gold(NamedTuple):
    sentence: Sentence
    parse: Parse
    offsets: list[Span]  # of the treebank's tokens


def shown(*shares: float) -> str:
    return " ".join(f"{share:.3f}".lstrip("0") for share in shares)


def pasted(a: Sentence, cut_a: Cut, b: Sentence, cut_b: Cut, slot: int, has_frame: bool) -> str:
    """a with b's words in that slot. Final marks stay, and a frame has no place for a new role."""
    end, end_b = (len(re.sub(r"( [.!?]+)+$", "", one).split()) for one in (a, b))
    old = [at for at in range(end) if cut_a[at] == slot]
    new = [at for at in range(end_b) if cut_b[at] == slot]
    if has_frame and not old:
        return a
    start = old[0] if old else sum(number < slot for number in cut_a[:end])
    return " ".join([*a.words[:start], *(b.words[at] for at in new), *a.words[start + len(old) :]])


def splice_rates(
    cutter: Cutter, has_frame: bool, sentences: Sequence[Sentence], parser: Parser
) -> list[float]:
    cut = list(zip(sentences, cutter.cut(sentences), strict=True))
    parses, rates = parser.parse(sentences), []
    words = list(map(realisations, parses))
    for slot, role in enumerate(ROLES):
        rows = [
            row
            for row in range(len(cut) - 1)
            if role in words[row] and words[row + 1].get(role) not in (None, words[row][role])
        ]
        texts = (pasted(*cut[row], *cut[row + 1], slot, has_frame) for row in rows)
        results = zip(rows, parse_generated(parser, texts), strict=True)
        rates.append(np.mean([judge(role, parses[r], parses[r + 1], p)[1] for r, p in results]))
    return list(map(float, rates))


def read_gold(path: Path) -> Iterator[Gold]:
    """The sentences of 4 to 40 tokens, as they were written."""
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        (rows,) = conllu_sentences(block.split("\n"), str(path))
        forms, written = [row[FORM] for row in rows], re.search(r"^# text = (.*)", block, re.M)
        found = written and re.search(r"\s*".join(f"({re.escape(f)})" for f in forms), written[1])
        found = found or re.search(" ".join(f"({re.escape(f)})" for f in forms), " ".join(forms))
        if found and 4 <= len(rows) <= 40:
            (sentence,) = tokenized([found.string], SETTINGS.data)
            offsets = [found.span(group + 1) for group in range(len(rows))]
            yield Gold(sentence, parse_from_conllu(rows, str(path)), offsets)


def covered(text: str, offsets: Sequence[Span]) -> Span | None:
    """From the first of these tokens to the last, less outer punctuation."""
    inner = offsets and re.compile(r"\w(.*\w)?").search(text, offsets[0][0], offsets[-1][1])
    return inner.span() if inner else None


def parsed_spans(gold: Gold, parse: Parse) -> Found:
    """The subtrees of the root's subject and object, in a parse of the treebank's tokens."""
    heads = {role: parse.children(parse.first(ROOT) or 0, *LABELS[role]) for role in LABELS}
    return {
        role: covered(gold.sentence.text, [gold.offsets[at] for at in parse.subtree(found[0])])
        for role, found in heads.items()
        if found
    }


def cut_spans(sentence: Sentence, cut: Cut) -> Found:
    words = list(zip(sentence.offsets, cut, strict=True))
    return {
        role: covered(sentence.text, [span for span, slot in words if slot == ROLES.index(role)])
        for role in LABELS
    }


def exact_shares(golds: Sequence[Gold], found: Sequence[Found]) -> list[str]:
    pairs = [(parsed_spans(g, g.parse), ours) for g, ours in zip(golds, found, strict=True)]
    return [
        shown(
            float(np.mean([ours.get(role) == true[role] for true, ours in pairs if role in true]))
        )
        for role in LABELS
    ]


def kind_of_miss(gold: Gold, role: str, true: Span, ours: Span | None) -> str:
    root = gold.parse.first(ROOT) or 0
    verb = min([root, *gold.parse.children(root, "cop", "aux", "aux:pass")])
    if ours and ours[0] < true[1] and true[0] < ours[1]:
        return "too short" if true[0] <= ours[0] and ours[1] <= true[1] else "too long or shifted"
    if (true[0] > gold.offsets[verb][0]) == (role == "subj"):
        return "missed: it is on the other side of the verb"
    return "missed: another phrase is taken" if ours else "missed: none is found"


def misses(golds: Sequence[Gold], found: Sequence[Found]) -> Table:
    """As shares of the sentences that have the role."""
    kinds: dict[str, list[str]] = {role: [] for role in LABELS}
    for gold, ours in zip(golds, found, strict=True):
        for role, true in parsed_spans(gold, gold.parse).items():
            miss = true and true != ours[role] and kind_of_miss(gold, role, true, ours[role])
            kinds[role].append(miss or "")
    names = sorted({kind for found_kinds in kinds.values() for kind in found_kinds} - {""})
    rows = [[name, *(shown(k.count(name) / len(k)) for k in kinds.values())] for name in names]
    return Table(["the roles cutter's span is", *LABELS], rows)


def timed(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def span_tables(
    train: list[Sentence], valid: list[Sentence], names: list[str], treebank: Path, parser: Parser
) -> Iterator[Table]:
    """Times are of the CPU. Cutting and parsing are timed on the corpus's held-out sentences."""
    golds = list(read_gold(treebank))
    sentences = [gold.sentence for gold in golds]
    rows = []
    for size in 1, 2:  # the subject's words, then one for the verb, then two for the object
        slots = [0] * size + [1, 2, 2]
        cuts = ((slots + [4] * len(one.words))[: len(one.words)] for one in sentences)
        guessed = list(map(cut_spans, sentences, cuts))
        rows.append([f"first {size} of the words", *exact_shares(golds, guessed), "", ""])
    _, parsing = timed(parser.parse, valid)
    for name in names:
        cutter, fitting = timed(FITTED[name].fit, train, SETTINGS)
        found = list(map(cut_spans, sentences, cutter.cut(sentences)))
        speed = parsing / timed(cutter.cut, valid)[1]
        rows.append([name, *exact_shares(golds, found), f"{fitting:.0f}", f"{speed:.1f}"])
        if name == "roles":
            yield misses(golds, found)
    texts = [
        " ".join("_".join(gold.sentence.text[a:b].split()) for a, b in gold.offsets)
        for gold in golds
    ]
    parsed = list(map(parsed_spans, golds, parser.parse(texts)))
    rows.append([parser.name, *exact_shares(golds, parsed), "", "1.0"])
    yield Table(["cutter", *LABELS, "seconds to fit", "speed, in parsers"], rows)


def main() -> None:
    names = list(FITTED)
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpora", nargs="+", type=Path)
    flags.add_argument("--cutters", nargs="+", choices=names, default=names)
    flags.add_argument("--split", choices=["valid", "test"], default="valid")
    flags.add_argument("--spans", type=Path, help="score on this treebank's subjects and objects")
    args = flags.parse_args()
    parser = load_parser(SETTINGS.eval.parser)
    remembering = ParseOnce(parser)
    rows: dict[str, list[str]] = {}
    for corpus in args.corpora:
        splits = read_splits(corpus, SETTINGS.data)
        train = tokenized(splits["train"], SETTINGS.data)
        held = tokenized(splits[args.split][:SENTENCES], SETTINGS.data)
        if args.spans:
            for table in span_tables(train, held, args.cutters, args.spans, parser):
                print(f"Fitted to {corpus.name}:\n\n{to_markdown(table)}\n")
            continue
        for name in args.cutters:
            has_frame = name in WITH_FRAME
            rates = splice_rates(FITTED[name].fit(train, SETTINGS), has_frame, held, remembering)
            rows.setdefault(name, [name]).append(shown(*rates))
    if rows:
        print(to_markdown(Table(["cutter", *(p.name for p in args.corpora)], [*rows.values()])))


if __name__ == "__main__":
    cli.run_command(main)
