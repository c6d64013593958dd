"""Scores text edits against a treebank's gold annotation.

    python benchmarks/text_edits.py en_ewt-ud-test.conllu [--show=50] [--timed=10000]

Sentences have 4 to 40 tokens. `--show` prints that many random edits of each kind, to be read.
`--timed` sets that many edits against the parser's own time, in CPU seconds of this process.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.data.conllu import conllu_sentences
from advae_jax.syntax.parser import load_pipeline
from advae_jax.tables import Table, to_markdown
from advae_jax.text_edits.editor import Editor, NewPhrase, Request, Span

RIGHT, DECLINED, WRONG = VERDICTS = "right", "declined", "silently wrong"
NEW_SUBJECTS = {
    "Plur": ["the engineers", "two children", "the owners of the shop", "a cat and a dog"],
    "Sing": ["the woman", "a girl", "the queen of the islands", "the lady who met us"],
}
IRREGULAR = {
    "Plur": {("be", "Pres"): "are", ("be", "Past"): "were"},
    "Sing": {("be", "Pres"): "is", ("be", "Past"): "was", ("have", "Pres"): "has"},
}
OTHER = {"Sing": "Plur", "Plur": "Sing"}


class Token(NamedTuple):
    span: Span
    lemma: str
    tag: str
    features: dict[str, str]
    head: int  # -1 for the root
    label: str


class Gold(NamedTuple):
    text: str
    tokens: list[Token]

    @property
    def root(self) -> int:
        return next(index for index, token in enumerate(self.tokens) if token.head < 0)

    def children(self, head: int, *labels: str) -> list[int]:
        return [i for i, t in enumerate(self.tokens) if t.head == head and t.label in labels]

    def subtree(self, head: int) -> list[int]:
        below = [index for index, token in enumerate(self.tokens) if token.head == head]
        return sorted([head, *(index for child in below for index in self.subtree(child))])

    def span(self, *labels: str) -> Span | None:
        """Of the root's first dependent with such a label, less outer punctuation."""
        heads = self.children(self.root, *labels)
        words = [i for h in heads[:1] for i in self.subtree(h) if self.tokens[i].label != "punct"]
        if not words:
            return None
        start, end = self.tokens[words[0]].span[0], self.tokens[words[-1]].span[1]
        for opener, closer in ("()", '""', "“”"):  # a pair of marks stays whole
            inside = sum(map(self.text[start:end].count, {opener, closer})) % 2
            opens, closes = self.text[:start].endswith(opener), self.text[end:].startswith(closer)
            start, end = (
                start - (opens and (inside or closes)),
                end + (closes and (inside or opens)),
            )
        return start, end

    def finite(self, verb: int) -> Token | None:
        first = self.tokens[min(self.children(verb, "aux", "aux:pass", "cop"), default=verb)]
        return first if first.features.get("VerbForm") == "Fin" else None

    @property
    def number(self) -> str | None:
        (head, *_), verb = self.children(self.root, "nsubj", "nsubj:pass"), self.finite(self.root)
        if self.children(head, "conj"):
            return "Plur"
        return (verb and verb.features.get("Number")) or self.tokens[head].features.get("Number")


def read(path: Path) -> Iterator[Gold]:
    lines = path.read_text("utf-8").splitlines()
    texts = [line.removeprefix("# text = ") for line in lines if line.startswith("# text = ")]
    for text, rows in zip(texts, conllu_sentences(lines, str(path)), strict=True):
        tokens, end = [], 0
        for _, form, lemma, _, tag, features, head, label, *_ in rows:
            start = text.find(form, end)
            if start < 0:
                break
            end = start + len(form)
            pairs = dict(pair.partition("=")[::2] for pair in features.split("|"))
            tokens.append(Token((start, end), lemma, tag, pairs, int(head) - 1, label))
        if 4 <= len(tokens) == len(rows) <= 40:
            yield Gold(text, tokens)


def words(text: str) -> list[str]:
    """Up to contractions, commas and capitals."""
    text = text.lower().replace("’", "'")
    for short, full in [
        (r"\bcan'?t\b|\bcannot\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r" ?n't\b|(?<=do)nt\b|(?<=does)nt\b|(?<=did|.is|are|was|has)nt\b| nt\b", " not"),
        (r"'m\b|(?<=\bi)m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'ll\b", " will"),
        (r"'s\b|\bis\b|\bhas\b", " s"),
        (r"'d\b|\bwould\b|\bhad\b", " d"),
    ]:
        text = re.sub(short, full, text)
    return re.findall(r"\w+|[^\w\s,]", text)


def agreeing(verb: Token, number: str) -> str | None:
    """The form for a third-person subject, from the gold lemma and tense; None if it stays."""
    lemma, tense = verb.lemma, verb.features.get("Tense", "")
    if (lemma, tense) in IRREGULAR[number]:
        return IRREGULAR[number][lemma, tense]
    if tense != "Pres":
        return None
    if number == "Plur":
        return lemma
    return re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|x|z|ch|sh|o)$", r"\1e", lemma)) + "s"


def with_subject(gold: Gold, subject: str, number: str) -> str:
    """The right result, from the gold tree alone."""
    span = gold.span("nsubj", "nsubj:pass")
    assert span
    joined = gold.children(gold.root, "conj")
    own = [v for v in joined if not gold.children(v, "nsubj", "nsubj:pass", "csubj", "expl")]
    changes = {span: subject}
    for verb in (gold.root, *own):
        finite = gold.finite(verb)
        if finite and finite.features.get("Mood") != "Imp" and (form := agreeing(finite, number)):
            changes[finite.span] = f" {form} "
        for token in gold.tokens:
            is_in_subject = span[0] <= token.span[0] < span[1]
            if token.head == verb and token.features.get("Reflex") and not is_in_subject:
                changes[token.span] = "themselves" if number == "Plur" else "herself"
    text = gold.text
    for (start, end), new in sorted(changes.items(), reverse=True):
        text = (
            f"{text[:start]} {new} {text[end:]}"
            if (start, end) == span
            else text[:start] + new + text[end:]
        )
    return text


def same_words(one: str, other: str) -> bool:
    def plain(text: str) -> str:
        return "".join(words(re.sub(r" (ll|ve|d) ", r" '\1 ", text)))

    return plain(one) == plain(other)


Judged = list[tuple[str, str, str]]  # the verdict, the input and what came of it


def span_accuracy(editor: Editor, golds: list[Gold], role: str, *labels: str) -> Judged:
    golds = [gold for gold in golds if gold.span(*labels)]
    judged = []
    for gold, spans in zip(golds, editor.spans([gold.text for gold in golds]), strict=True):
        found, right = (
            gold.text[slice(*s or (0, 0))] for s in (spans.get(role), gold.span(*labels))
        )
        is_right = found.strip("\"'“”()[]<>.,!? ") == right.strip("\"'“”()[]<>.,!? ")
        verdict = RIGHT if is_right else WRONG if found else DECLINED
        judged.append((verdict, gold.text, f"{found}  ≠  {right}"))
    return judged


def subjects_replaced(editor: Editor, golds: list[Gold]) -> Judged:
    requests, rights = [], []
    for index, gold in enumerate(gold for gold in golds if gold.number in OTHER):
        number = OTHER[gold.number or ""]
        subject = NEW_SUBJECTS[number][index % 4]
        requests.append(Request(gold.text, {"subj": NewPhrase(subject)}))
        rights.append(with_subject(gold, subject, number))
    return [
        (DECLINED, request.text, outcome.warnings[0])
        if outcome.warnings
        else (RIGHT if same_words(outcome.text, right) else WRONG, request.text, outcome.text)
        for request, outcome, right in zip(requests, editor.edit(requests), rights, strict=True)
    ]


def own_and_other(gold: Gold, kind: str) -> tuple[Any, Any]:
    """The sentence's gold value of that kind, and another one."""
    verb = gold.finite(gold.root)
    assert verb
    if kind == "tense":
        own = {"Past": "past", "Pres": "present"}.get(verb.features.get("Tense", ""), "present")
        own = {"will": "future", "shall": "future", "could": "past"}.get(verb.lemma, own)
        others = [tense for tense in ("past", "present", "future") if tense != own]
        return own, others[len(gold.text) % 2]
    if kind == "negated":
        adverbs = {gold.tokens[index].lemma for index in gold.children(gold.root, "advmod")}
        return (is_negated := bool(adverbs & {"not", "never"})), not is_negated
    if kind == "number":
        return ("plural", "singular") if gold.number == "Plur" else ("singular", "plural")
    is_passive = gold.children(gold.root, "nsubj:pass")
    return ("passive", "active") if is_passive else ("active", "passive")


def there_and_back(
    editor: Editor, golds: list[Gold], kind: str
) -> list[tuple[str, str, str | None]]:
    """(input, edited or the warning, restored); the last is None if either way was declined."""
    values = [own_and_other(gold, kind) for gold in golds]
    there = editor.edit(
        [Request(g.text, **{kind: v[1]}) for g, v in zip(golds, values, strict=True)]
    )
    back = editor.edit(
        [Request(o.text, **{kind: v[0]}) for o, v in zip(there, values, strict=True)]
    )
    return [
        (
            gold.text,
            f"({(one.warnings + two.warnings)[0]})" if one.warnings else one.text,
            None if one.warnings or two.warnings else two.text,
        )
        for gold, one, two in zip(golds, there, back, strict=True)
    ]


def judged_trips(
    trips: list[tuple[str, str, str | None]], same: Callable[[str, str], bool]
) -> Judged:
    return [
        (
            DECLINED if back is None else RIGHT if same(text, back) else WRONG,
            text,
            f"{there}  →  {back}",
        )
        for text, there, back in trips
    ]


def time_ratio(golds: list[Gold], count: int) -> tuple[float, float]:
    """CPU seconds of `count` edits, and of the parser on the distinct inputs and results."""
    kinds: list[dict[str, Any]] = [
        {"phrases": {"subj": NewPhrase("the engineers")}},
        {"phrases": {"dobj": NewPhrase("a kite")}},
        {"tense": "future"},
        {"negated": True},
        {"number": "plural"},
        {"voice": "passive"},
    ]
    # Trailing spaces make every input distinct, so that none is served from memory.
    requests = [
        Request(gold.text + " " * (index // len(golds)), **kinds[index % len(kinds)])
        for index, gold in enumerate(islice(cycle(golds), count))
    ]
    editor, nlp, ours, parser = Editor(), load_pipeline("en_core_web_sm"), 0.0, 0.0
    for first in range(0, count, 1000):  # in turns, so that both meet the same load
        part, start = requests[first : first + 1000], time.process_time()
        outcomes = editor.edit(part)
        middle = time.process_time()
        texts = {request.text for request in part} | {outcome.text for outcome in outcomes}
        for _ in nlp.pipe(map(str.strip, texts), batch_size=256):
            pass
        ours, parser = ours + middle - start, parser + time.process_time() - middle
    return ours, parser


def row(name: str, judged: Judged) -> list[str]:
    counts = Counter(verdict for verdict, *_ in judged)
    shares = [counts[verdict] / max(len(judged), 1) for verdict in VERDICTS]
    of_made = counts[RIGHT] / max(counts[RIGHT] + counts[WRONG], 1)
    return [name, str(len(judged)), *(f"{share:.3f}" for share in (*shares, of_made))]


def measure(golds: list[Gold], show: int = 0) -> dict[str, Judged]:
    editor = Editor()
    finite = [g for g in golds if g.span("nsubj", "nsubj:pass") and g.finite(g.root)]
    # In "The idea is that we go" the treebank's root is "go", whose subject isn't the main one.
    finite = [g for g in finite if not g.span("nsubj:outer", "csubj:outer")]
    results = {
        "gold subject": span_accuracy(editor, golds, "subj", "nsubj", "nsubj:pass"),
        "gold object": span_accuracy(editor, golds, "dobj", "obj"),
        "subject replaced": subjects_replaced(editor, finite),
    }
    for kind in ("tense", "negated", "number", "voice"):
        cases = [gold for gold in finite if kind != "voice" or gold.span("obj")]
        trips = there_and_back(editor, cases, kind)
        results[f"{kind} and back"] = judged_trips(trips, str.__eq__)
        if kind in ("tense", "negated"):
            results[f"{kind} and back, up to contractions"] = judged_trips(trips, same_words)
        made = [trip for trip in trips if trip[1] != trip[0] and not trip[1].startswith("(")]
        for text, edited, _ in random.Random(0).sample(made, min(show, len(made))):
            print(f"{kind}: {text}\n    {edited}")
    return results


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    flags.add_argument("treebank", type=Path)
    flags.add_argument("--show", type=int, default=0)
    flags.add_argument("--timed", type=int, default=0)
    options = flags.parse_args()
    golds = list(read(options.treebank))
    rows = [row(name, judged) for name, judged in measure(golds, options.show).items()]
    print(to_markdown(Table(["measure", "sentences", *VERDICTS, "right if not declined"], rows)))
    if options.timed:
        ours, parser = time_ratio(golds, options.timed)
        print(
            f"{options.timed} edits: {ours:.1f} s, the parser {parser:.1f} s, {ours / parser:.2f}×"
        )


if __name__ == "__main__":
    main()
