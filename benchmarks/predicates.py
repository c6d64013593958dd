"""Precision and recall of our predicate arguments against Universal Propositions.

    python benchmarks/predicates.py en_ewt-up-dev.conllu

The treebank labels each argument's head word. One of our spans is right if, for the same
predicate, a word inside it has its label. Recall is over the gold predicate that we chose; where
we chose none or one that isn't gold, it is over the gold predicate nearest the root.
"""

import sys
from collections import Counter
from pathlib import Path

from advae_jax.data.conllu import conllu_sentences
from advae_jax.data.lines import Source, read_lines
from advae_jax.evaluation.parsers import load_parser, parse_from_conllu
from advae_jax.syntax.parses import Parse, Parser
from advae_jax.syntax.predicates import predicate_arguments
from advae_jax.tables import Table, to_markdown

FIRST_ARGUMENT_COLUMN = 11
GROUPS = ("V", "ARG0", "ARG1", "ARG2", "ARGM")


def gold_arguments(rows: list[list[str]], gold: Parse, ours: int | None) -> dict[str, set[int]]:
    """Label → positions, for the verbal predicate to compare with."""
    columns = zip(*(row[FIRST_ARGUMENT_COLUMN:] for row in rows), strict=False)
    verbs = {column.index("V"): column for column in columns if "V" in column}
    verbs = {
        index: labels for index, labels in verbs.items() if gold.tags[index] in ("VERB", "AUX")
    }

    def depth(index: int) -> int:
        head = gold.heads[index]
        return 0 if head == index else depth(head) + (gold.labels[index] != "cop")

    # An auxiliary is a predicate of its own there, with no arguments.
    main = [index for index in verbs if not gold.labels[index].startswith("aux")]
    chosen = ours if ours in main else min(main, key=depth, default=None)
    arguments: dict[str, set[int]] = {}
    for position, label in enumerate(() if chosen is None else verbs[chosen]):
        if label.startswith(GROUPS):
            arguments.setdefault(label, set()).add(position)
    return arguments


def precision_and_recall(path: Path, parser: Parser | None) -> dict[str, tuple[float, float, int]]:
    """(precision, recall, gold arguments) by group; without a parser, from the gold trees."""
    sentences = list(conllu_sentences(read_lines(Source(path)), str(path)))
    trees = [parse_from_conllu(rows, str(path)) for rows in sentences]
    parses = parser.parse([" ".join(tree.words) for tree in trees]) if parser else trees
    right, found, wanted = Counter[str](), Counter[str](), Counter[str]()
    for rows, tree, parse in zip(sentences, trees, parses, strict=True):
        ours = predicate_arguments(parse)
        verb = ours["V"][0] if ours else None
        gold = gold_arguments(rows, tree, verb)
        found.update(label[:4] for label in ours)
        wanted.update(label[:4] for label in gold)
        if verb in gold.get("V", ()):
            right.update(k[:4] for k, span in ours.items() if gold.get(k, set()).intersection(span))
    return {g: (right[g] / found[g], right[g] / wanted[g], wanted[g]) for g in GROUPS}


def main() -> None:
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    rows = []
    for name, parser in {"en_core_web_sm": load_parser("en_core_web_sm"), "gold": None}.items():
        scores = precision_and_recall(Path(sys.argv[1]), parser).values()
        rows.append([name, *(f"{precision:.2f} / {recall:.2f}" for precision, recall, _ in scores)])
    rows.append(["gold arguments", *(str(count) for _, _, count in scores)])
    print(to_markdown(Table(["parses", *GROUPS], rows)))


if __name__ == "__main__":
    main()
