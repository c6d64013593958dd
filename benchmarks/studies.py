"""What a model's variables hold: probes, MIG and DCI, two directions, and a subject's neighbours.

    python benchmarks/studies.py MODEL CORPUS_FOLDER [--split=valid] [--heatmap=docs/factors.png]

MODEL is a workdir, an export or a shipped name. The neighbours need the extra `fluency`.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import advae_jax
from advae_jax import cli
from advae_jax.data.readers import read_splits
from advae_jax.editing.run import Run
from advae_jax.evaluation.decoder import realisations
from advae_jax.evaluation.disentanglement import disentanglement
from advae_jax.evaluation.parsers import load_parser
from advae_jax.report import figures
from advae_jax.runs.state import folder_named
from advae_jax.runtime import prepare_process
from advae_jax.settings import DataSettings
from advae_jax.studies.reading import phrases_read
from advae_jax.syntax.factors import factors
from advae_jax.syntax.lexicon import lemma_of, lemmas
from advae_jax.syntax.parses import Parse, remembering
from advae_jax.tables import Table, number, to_markdown

PAIRS, MOVED, QUERIES, CORPUS = 100, 300, 500, 100_000
AMOUNTS = (1.0, 1.5, 2.0)
# By factor: its value before and after, and the text edit that makes the pairs.
CHANGES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "tense": ("present", "past", {"tense": "past"}),
    "negation": ("no", "yes", {"negated": True}),
}
WORD_VECTORS = "sentence-transformers/all-MiniLM-L6-v2"
Parses = Callable[[Sequence[str]], list[Parse]]


def with_value(texts: Sequence[str], parse: Parses, factor: str, value: str) -> list[str]:
    found = factors(parse(texts))[factor]
    return [text for text, own in zip(texts, found, strict=True) if own == value]


def _same_verb(a: Parse, b: Parse) -> bool:
    ours, theirs = (p.words[p.first("ROOT") or 0].lower() if p.words else "" for p in (a, b))
    return not {ours, *lemmas(ours, "VERB")}.isdisjoint({theirs, *lemmas(theirs, "VERB")})


def directions(run: Run, train: list[str], held: list[str], parse: Parses) -> Iterator[list[str]]:
    """The pairs are training sentences and their text edits. No rule touches what is moved."""
    for factor, (before, after, asked) in CHANGES.items():
        edits = run.edit(with_value(train[: 6 * PAIRS], parse, factor, before), **asked)
        pairs = [(edit.sentence, edit.text) for edit in edits if edit.changed][:PAIRS]
        direction = run.direction([a for a, _ in pairs], [b for _, b in pairs], "verb")
        texts = with_value(held, parse, factor, before)[:MOVED]
        texts = [a for a, b in zip(texts, run.decode(run.encode(texts)), strict=True) if a == b]
        for amount in AMOUNTS:
            old, new = parse(texts), parse([e.text for e in run.move(texts, direction, amount)])
            turned = np.array(factors(new)[factor]) == after
            kept = [
                all(
                    realisations(a).get(r) == realisations(b).get(r)
                    for r in ("subj", "dobj", "pobj")
                )
                for a, b in zip(old, new, strict=True)
            ]
            same = list(map(_same_verb, old, new))
            shares = (turned, turned & kept, turned & kept & same)
            yield [factor, f"{amount:g}", str(len(texts)), *(number(x.mean()) for x in shares)]


def subject_heads(parses: Sequence[Parse]) -> list[tuple[str, str]]:
    """The singular of each first subject's head, and its part of speech."""
    heads = ((p, p.first("nsubj", "nsubjpass")) for p in parses)
    return [
        ("", "") if at is None else (lemma_of(p.words[at].lower(), "NNS"), p.tags[at])
        for p, at in heads
    ]


def word_vectors(words: list[str]) -> dict[str, np.ndarray]:
    import torch
    import transformers

    tokens = transformers.AutoTokenizer.from_pretrained(WORD_VECTORS)(
        words, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        states = transformers.AutoModel.from_pretrained(WORD_VECTORS)(**tokens).last_hidden_state
    sums = (states * tokens["attention_mask"][..., None]).sum(dim=1)
    return dict(zip(words, torch.nn.functional.normalize(sums).numpy(), strict=True))


def by_shared_words(run: Run, queries: list[str], corpus: list[str]) -> list[str]:
    """A control with no network: the five nearest by TF-IDF of the cutter's subjects."""
    network, subject = run.network, np.arange(run.latent_shape[0]) == 0
    phrases = phrases_read(network, network.sentences(queries + corpus), subject)
    bags = TfidfVectorizer().fit_transform(phrases)
    likeness = (bags[: len(queries)] @ bags[len(queries) :].T).toarray()
    return [corpus[row] for row in np.argsort(-likeness, kind="stable")[:, :5].ravel()]


def neighbours(runs: dict[str, Run], corpus: list[str], held: list[str], parse: Parses) -> Table:
    """Related: the heads' cosine is above that of 95% of random pairs of unlike nouns."""
    held = [one for one, of in zip(held, runs["trained"].spans(held), strict=True) if of["subj"]]
    heads = zip(held, subject_heads(parse(held)), strict=True)
    asked = dict([(text, word) for text, (word, tag) in heads if tag == "NOUN"][:QUERIES])
    rng, found = np.random.default_rng(0), {}
    for name, run in runs.items():
        run.neighbours(held[0], corpus, "subj")
        began = time.perf_counter()
        near = run.neighbours(list(asked), corpus, "subj")
        print(
            f"{name}: {len(asked)} searches of {len(corpus):,}: {time.perf_counter() - began:.1f} s"
        )
        found[name] = subject_heads(parse([one.text for five in near for one in five]))
    shared = by_shared_words(runs["trained"], list(asked), corpus)
    found["shared words, no network"] = subject_heads(parse(shared))
    drawn = rng.integers(len(corpus), size=5 * len(asked))
    found["chance"] = subject_heads(parse([corpus[row] for row in drawn]))

    own = np.repeat(list(asked.values()), 5)
    vectors = word_vectors(sorted({*asked.values(), *(w for of in found.values() for w, _ in of)}))
    unlike = [(a, b) for a, b in zip(own, rng.permutation(own), strict=True) if a != b]
    least, rows = np.percentile([vectors[a] @ vectors[b] for a, b in unlike], 95), []
    for name, of in found.items():
        same = own == [word for word, _ in of]
        cosines = np.array([vectors[a] @ vectors[b] for a, (b, _) in zip(own, of, strict=True)])
        related = cosines > least
        rows.append([name, *(number(x.mean()) for x in (same, related, related[~same]))])
    headers = ["", "same head", "same or related", "related, if not the same"]
    return Table(headers, rows, [f"Related: a cosine above {least:.2f}."])


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("model")
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--split", choices=("valid", "test"), default="valid")
    flags.add_argument("--heatmap", type=Path)
    args = flags.parse_args()
    prepare_process(trains=False)
    run, untrained = (advae_jax.load(folder_named(args.model), step) for step in (None, 0))
    runs, splits = (
        {"trained": run, "untrained": untrained},
        read_splits(args.corpus, DataSettings()),
    )
    held, parser = splits[args.split], remembering(load_parser("en_core_web_sm"))

    def parse(texts: Sequence[str]) -> list[Parse]:
        return parser.parse(run.network.sentences(texts))

    headers = ["factor", "amount", "sentences", "turned", "and other roles kept", "and same verb"]
    print(to_markdown(Table(headers, list(directions(run, splits["train"], held, parse)))))
    labels = factors(parse(held))
    for name, one in runs.items():
        print(name, disentanglement(one.meanings(held), labels), flush=True)
    print(probes := run.probe(held, labels, balanced=True))
    if args.heatmap:
        args.heatmap.write_bytes(figures.rendered(figures.probe_heatmap(probes), "png"))
    print(to_markdown(neighbours(runs, splits["train"][:CORPUS], held, parse)))


if __name__ == "__main__":
    cli.run_command(main)
