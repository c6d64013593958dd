"""Whether a model's variables hold meaning.

    python benchmarks/meaning.py ratings FOLDER [--split=valid]     # STS3k and WordSim-353
    python benchmarks/meaning.py rebuilt CORPUS [--split=valid]     # from the meaning alone
    python benchmarks/meaning.py directions CORPUS [--split=valid]  # tense, negation and others
    python benchmarks/meaning.py race CORPUS     # the backbone beside `transformers`

Each takes `--models`, as shipped names or folders. A corpus is a folder with train.txt and the
split. The ratings' folder has sts3k_valid.tsv, sts3k_test.tsv and wordsim353.tsv. For `race`, leave
the machine idle, and install the extra `fluency`.
"""

import argparse
import csv
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

import advae_jax
from advae_jax.editing.run import Run
from advae_jax.evaluation.parsers import load_parser
from advae_jax.inference.backbone import Backbone
from advae_jax.priors.gaps import words_of
from advae_jax.runs.state import folder_named
from advae_jax.runtime import prepare_process
from advae_jax.syntax.factors import factors
from advae_jax.syntax.lexicon import lemmas, word_set
from advae_jax.syntax.parses import remembering
from advae_jax.syntax.verbs import AUXILIARIES
from advae_jax.tables import Table, number, to_markdown

SHORT, PAIRS, MOVED = 4, 100, 300
# By factor: its value before and after, the role that moves, and the edit that makes the pairs.
CHANGES: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "tense": ("present", "past", "verb", {"tense": "past"}),
    "negation": ("no", "yes", "verb", {"negated": True}),
    "number": ("singular", "plural", "subj", {"number": "plural"}),
}
_GRAMMAR = AUXILIARIES | word_set("not t cannot a an this these that those")
_PLURAL_OF = {"i": "we", **dict.fromkeys(("he", "she", "it"), "they")}
# The first seven pairs make the direction, and the others are moved.
GENDERS = """man woman, boy girl, king queen, father mother, brother sister, husband wife,
son daughter, uncle aunt, nephew niece, prince princess, actor actress, waiter waitress, monk nun,
duke duchess, emperor empress, grandfather grandmother, grandson granddaughter, gentleman lady,
boyfriend girlfriend, groom bride, hero heroine, host hostess, god goddess, dad mom, lord lady,
businessman businesswoman, chairman chairwoman, spokesman spokeswoman, widower widow,
landlord landlady, stepfather stepmother, wizard witch, master mistress, priest priestess"""

Rows = Iterator[list[str]]


def _lines(corpus: Path, split: str) -> list[str]:
    return (corpus / f"{split}.txt").read_text("utf-8").splitlines()


def _readable(run: Run, texts: Sequence[str]) -> list[str]:
    return [one.text for one in run.network.sentences(texts) if run.network.can_read(one)]


def _rated(path: Path) -> list[list[str]]:
    """Its columns."""
    with path.open(encoding="utf-8") as file:
        return list(map(list, zip(*list(csv.reader(file, delimiter="\t"))[1:], strict=True)))


def ratings(run: Run, args: argparse.Namespace) -> Rows:
    """Spearman's correlation with people's ratings. A word stands as the subject of "is here"."""
    a, b, people, kind = _rated(args.folder / f"sts3k_{args.split}.tsv")
    *words, of_words = _rated(args.folder / "wordsim353.tsv")
    found, is_adversarial = run.similarity(a, b), np.array(kind) == "1"
    subjects = [[f"The {word} is here." for word in side] for side in words]
    by_subject = [one.by_role["subj"] or 0 for one in run.similarity(*subjects)]
    measures: dict[str, Any] = {"variables alone": ([one.of_roles for one in found], by_subject)}
    if run.settings.model.backbone:
        first, second = map(run.network.backbone.embed, words)
        alone = [one.of_whole for one in found], (first * second).sum(axis=1)
        measures = {"total": ([one.total for one in found], None), **measures, "encoder": alone}
    for name, (ours, of_pairs) in measures.items():
        parts = (slice(None), ~is_adversarial, is_adversarial)
        figures = [spearmanr(np.array(ours)[p], np.array(people, float)[p])[0] for p in parts]
        last = None if of_pairs is None else spearmanr(of_pairs, np.array(of_words, float))[0]
        yield [name, *(f"{x:.3f}" for x in figures), "" if last is None else f"{last:.3f}"]


def rebuilt(run: Run, args: argparse.Namespace) -> Rows:
    """One variable loses all but its meaning, and the sentence must come back to the letter."""
    texts = _readable(run, _lines(args.folder, args.split))[: args.count]
    z, spans = run.network.means(run.network.sentences(texts)), run.spans(texts)
    yield [
        "with the spelling",
        str(len(texts)),
        f"{np.mean(np.equal(run.decode(z), texts)):.3f}",
        "",
    ]
    for slot, role in enumerate(("subj", "verb", "dobj")):
        phrases = [
            text[slice(*of[role][0])] if of[role] else ""
            for text, of in zip(texts, spans, strict=True)
        ]
        rows = [row for row, phrase in enumerate(phrases) if 0 < len(phrase.split()) <= SHORT]
        bare = z[rows]
        bare[:, slot, run.settings.model.meaning_size :] = 0
        is_same = np.equal(run.decode(bare), np.array(texts)[rows])
        once = {phrases[row].lower(): same for row, same in zip(rows, is_same, strict=True)}
        yield [role, str(len(rows)), *(f"{np.mean(x):.3f}" for x in (is_same, [*once.values()]))]


def _content(text: str) -> Counter[str]:
    """Its words as lemmas, less those that a change of tense, negation or number may bring."""
    words = (word.removesuffix("n") if word[:-1] in _GRAMMAR else word for word in words_of(text))
    plain = (
        min([w, *lemmas(w, "VERB"), *lemmas(w, "NOUN")], key=lambda x: (x == w, x)) for w in words
    )
    return Counter(_PLURAL_OF.get(word, word) for word in plain if word not in _GRAMMAR)


def directions(run: Run, args: argparse.Namespace) -> Rows:
    """The pairs are training sentences and their text edits. No rule touches what is moved.

    Nothing else has changed if the other factors and all other words have stayed. The parser errs,
    and some subjects have no plural, so the text edit itself is scored too: it is the ceiling.
    """
    parser = remembering(load_parser("en_core_web_sm"))

    def factors_of(texts: Sequence[str]) -> dict[str, np.ndarray]:
        found = factors(parser.parse(run.network.sentences(texts)))
        return {name: np.array(found[name], object) for name in CHANGES}

    def with_a_noun_subject(texts: Sequence[str]) -> list[str]:
        parses = parser.parse(run.network.sentences(texts))
        heads = [(parse, parse.first("nsubj", "nsubjpass")) for parse in parses]
        return [*compress(texts, (at is not None and p.tags[at] == "NOUN" for p, at in heads))]

    train = _readable(run, _lines(args.folder, "train")[: 8 * PAIRS])
    held = _readable(run, _lines(args.folder, args.split))[: 5 * MOVED]
    cases = [(factor, factor, train, held) for factor in CHANGES]
    cases += [("number, of nouns", "number", with_a_noun_subject(train), with_a_noun_subject(held))]
    for name, factor, train, held in cases:
        before, after, role, asked = CHANGES[factor]
        edits = run.edit([*np.compress(factors_of(train)[factor] == before, train)], **asked)
        pairs = [(edit.sentence, edit.text) for edit in edits if edit.changed][:PAIRS]
        direction = run.direction(*zip(*pairs, strict=True), role)  # type: ignore[call-arg]
        texts = np.compress(factors_of(held)[factor] == before, held)[:MOVED].tolist()
        ways = {"1": run.move(texts, direction), "text edit": run.edit(texts, **asked)}
        old = factors_of(texts)
        for way, edits in ways.items():
            new = factors_of([edit.text for edit in edits])
            kept = np.array([_content(edit.sentence) == _content(edit.text) for edit in edits])
            for other in CHANGES.keys() - {factor}:
                kept &= old[other] == new[other]
            shares = (turned := new[factor] == after), turned & kept, kept
            yield [name, way, str(len(texts)), *(number(share.mean()) for share in shares)]
    men, women = zip(
        *([f"The {w} is here." for w in two.split()] for two in GENDERS.split(",")), strict=True
    )
    direction = run.direction(men[:7], women[:7], "subj")
    for amount in (1.0, 1.5):
        share = np.equal([edit.text for edit in run.move(men[7:], direction, amount)], women[7:])
        yield ["gender", f"{amount:g}", str(len(share)), "", number(share.mean()), ""]


def race(run: Run, args: argparse.Namespace) -> Rows:
    """On the distinct phrases of the split. `transformers` gets them sorted by length."""
    import torch
    import transformers

    name, texts = run.settings.model.backbone, _readable(run, _lines(args.folder, args.split))
    cuts: Any = run.network.cuts(run.network.sentences(texts))
    phrases = sorted({one.text for cut in cuts for one in cut.phrases} - {""})
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    bert = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)

    @torch.inference_mode()
    def theirs(size: int, some: list[str]) -> None:
        ids = sorted(tokenizer(some).input_ids, key=len)
        for start in range(0, len(ids), size):
            batch = tokenizer.pad({"input_ids": ids[start : start + size]}, return_tensors="pt")
            states = bert(**batch).last_hidden_state * batch.attention_mask[..., None]
            torch.nn.functional.normalize(states.sum(dim=1))

    racers: dict[str, Callable[[list[str]], object]] = {"ours": Backbone(name).embed}
    racers |= {f"transformers, batches of {size}": partial(theirs, size) for size in (32, 128)}
    for racer, embed in racers.items():
        embed([f"{phrase} !" for phrase in phrases[::5]])
        start = time.perf_counter()
        embed(phrases)
        yield [racer, str(len(phrases)), f"{time.perf_counter() - start:.1f}"]


HEADERS = {
    ratings: ["measure", "STS3k, all", "plain", "adversarial", "WordSim-353"],
    rebuilt: ["what", "cases", "rebuilt exactly", "counting each phrase once"],
    directions: ["factor", "amount", "sentences", "turned", "and nothing else", "the rest stayed"],
    race: ["who", "phrases", "seconds"],
}


def main() -> None:
    jobs = {job.__name__: job for job in HEADERS}
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("job", choices=jobs)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--models", nargs="+", default=["guided"])
    flags.add_argument("--split", choices=("valid", "test"), default="valid")
    flags.add_argument("--count", type=int, default=3000, help="sentences, for rebuilt")
    args = flags.parse_args()
    prepare_process(trains=False)
    job = jobs[args.job]
    runs = ((name, advae_jax.load(folder_named(name))) for name in args.models)
    rows = [[name, *row] for name, run in runs for row in job(run, args)]
    print(to_markdown(Table(["model", *HEADERS[job]], rows)))


if __name__ == "__main__":
    main()
