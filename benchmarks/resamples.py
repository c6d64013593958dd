"""How well the context prior redraws a subject, a verb and an object, and how quickly.

    python benchmarks/resamples.py score CORPUS... --output=FOLDER [--model=NAME] [--prior=NAME]
                                         [--distance=0]
    python benchmarks/resamples.py blind FOLDER
    python benchmarks/resamples.py sense FOLDER
    python benchmarks/resamples.py race CORPUS [--count=200]

A corpus has a sentence on each line, or is a CoNLL-U file. `score` gives fit, the numbers of
candidates and how far they moved, and saves its draws. `blind` mixes 50 of them for each role with
a masked language model's, in blind.txt. Put + or - before each line of that, for whether the phrase
in brackets makes sense in its sentence, and `sense` counts them by source. `race` times `resample`
beside `transformers`; leave the machine idle. They need the `fluency` extra.
"""

import argparse
import json
import os
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import advae_jax
from advae_jax.editing.run import Run
from advae_jax.evaluation.fit import Place, fit, is_new
from advae_jax.evaluation.judge import load_judge, remembering
from advae_jax.evaluation.parsers import load_parser
from advae_jax.priors.context import INFILLER, ROUNDS
from advae_jax.priors.gaps import stems
from advae_jax.runtime import prepare_process
from advae_jax.scoring.fit import redrawn
from advae_jax.settings import EvalSettings
from advae_jax.syntax.form import head_word
from advae_jax.syntax.reading import shared_reader
from advae_jax.tables import Table, to_markdown

ROLES = ("subj", "verb", "dobj")
CANDIDATES, LABELLED = 3, 50
MASKED_MODEL = "google-bert/bert-base-cased"


def model(name: str) -> Run:
    return advae_jax.load(name) if Path(name).is_dir() else advae_jax.pretrained(name)


def sentences_of(path: Path, run: Run, count: int) -> list[str]:
    """Distinct ones of 4 to 40 words, shuffled: enough that `count` of them have any one role."""
    text = path.read_text("utf-8")
    found = re.findall(r"^# text = (.*)", text, re.MULTILINE) or text.splitlines()
    read = run.network.sentences(dict.fromkeys(found))
    kept = [one.text for one in read if 4 <= len(one.words) <= 40 and run.network.can_read(one)]
    random.Random(0).shuffle(kept)
    return kept[: 3 * count]


class FirstOfSeveral:
    """A run that answers with the first of several candidates, and counts them. So one search
    gives fit and the counts. The first is nearly always the draw that comes without `count`.
    """

    def __init__(self, run: Run, distance: float | None) -> None:
        self._run, self._distance = run, distance
        self.counts, self.moved = list[int](), list[float]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)

    def resample(self, *arguments: Any, **options: Any) -> list[Any]:
        groups = defaultdict(list)
        options |= {"count": CANDIDATES, "distance": self._distance}
        for edit in self._run.resample(*arguments, **options):
            groups[edit.row].append(edit)
        self.counts = [sum(edit.changed for edit in group) for group in groups.values()]
        self.moved = [group[0].distance for group in groups.values() if group[0].changed]
        return [group[0] for group in groups.values()]


def mean_cosine(run: Run, places: list[Place], draws: list[str | None]) -> float | None:
    """The backbone's own, of the old and the new phrase as they are written."""
    if not run.settings.model.backbone:
        return None
    pairs = [(place.phrase, draw) for place, draw in zip(places, draws, strict=True) if draw]
    old, new = map(run.network.backbone.embed, zip(*pairs, strict=True))
    return float((old * new).sum(axis=1).mean())


def head_of(place: Place, role: str) -> tuple[int, int]:
    """Its characters, or the whole phrase's where the parser has another phrase in the role."""
    (clause,) = shared_reader().clauses([place.text])
    head = clause and clause.spans.get(role) == place.span and head_word(clause, role)
    return (head.start, head.end) if head else place.span


def has_new_head(role: str, place: Place, draw: str) -> bool:
    """A near change keeps the rest of its phrase, so only the old head's lemma counts as a copy."""
    new = Place(place.before + draw + place.after, (place.span[0], place.span[0] + len(draw)))
    old_head, new_head = (one.text[slice(*head_of(one, role))].lower() for one in (place, new))
    return not stems(old_head) & stems(new_head)


def score(args: argparse.Namespace) -> Table:
    run: Any = FirstOfSeveral(model(args.model), args.distance)
    judge, parser = remembering(load_judge(args.judge)), load_parser(run.settings.eval.parser)
    args.output.mkdir(parents=True, exist_ok=True)
    rows, saved = [], defaultdict[str, list[Any]](list)
    for path in args.corpora:
        sentences = sentences_of(path, run, args.count)
        for role in ROLES:
            places, draws = redrawn(run, args.prior, role, sentences, parser, most=args.count)
            gains = partial(has_new_head, role) if args.distance == 0 else is_new
            found, counts = fit(places, draws, judge, counts=gains), np.array(run.counts)
            interval = "{:.2f} to {:.2f}".format(*found["fit_interval"] or [np.nan] * 2)
            shares = np.mean(counts == 0), np.mean(counts >= CANDIDATES)
            figures = found["fit"], *shares, found["commonest"], found["commonest_written"]
            moved = np.mean(run.moved), mean_cosine(run, places, draws)
            value, *others = (f"{np.nan if x is None else x:.2f}" for x in (*figures, *moved))
            rows.append([path.name, role, str(len(places)), f"{value} ({interval})", *others])
            print(*rows[-1], sep="\t", flush=True)
            saved[role] += [[p.text, p.span, draw] for p, draw in zip(places, draws, strict=True)]
            (args.output / "draws.json").write_text(json.dumps(saved))
    shares_named = ["no candidate", "three or more", "eight commonest", "the writers'"]
    headers = ["corpus", "role", "sentences", "fit (95%)", *shares_named, "distance", "cosine"]
    return Table(headers, rows)


def masked_draw(fill: Any, place: Place, role: str) -> str:
    """The phrase, with the likeliest other whole word in the place of its head word."""
    start, end = head_of(place, role)
    before, old, after = place.text[:start], place.text[start:end], place.text[end:]
    before += " " * before[-1:].isalnum()  # in the place of "'s"
    words = [
        one["token_str"] for one in fill(before + fill.tokenizer.mask_token + after, top_k=100)
    ]
    word = next(
        word
        for word in words
        if word.isalpha() and is_new(place, word) and not stems(word.lower()) & stems(old.lower())
    )
    return f"{before[place.span[0] :]}{word}{place.text[end : place.span[1]]}"


def blind(args: argparse.Namespace) -> Table:
    import transformers

    fill = transformers.pipeline("fill-mask", MASKED_MODEL)
    rng, items = random.Random(0), []
    for role, saved in json.loads((args.folder / "draws.json").read_text()).items():
        drawn = [(Place(text, tuple(span)), draw) for text, span, draw in saved if draw]
        for place, draw in rng.sample(drawn, min(LABELLED, len(drawn))):
            both = {"context": draw, MASKED_MODEL: masked_draw(fill, place, role)}
            for source, phrase in both.items():
                before = place.before + " " * place.before[-1:].isalnum()
                items.append((source, role, f"{before}[{phrase.strip()}]{place.after}"))
    rng.shuffle(items)
    (args.folder / "sources.json").write_text(json.dumps([item[:2] for item in items]))
    (args.folder / "blind.txt").write_text("".join(f"{text}\n" for *_, text in items), "utf-8")
    return Table(["to label", "lines"], [[str(args.folder / "blind.txt"), str(len(items))]])


def sense(args: argparse.Namespace) -> Table:
    sources = list(map(tuple, json.loads((args.folder / "sources.json").read_text())))
    marks = [line[:1] for line in (args.folder / "blind.txt").read_text("utf-8").splitlines()]
    if len(marks) != len(sources) or {*marks} - {"+", "-"}:
        raise SystemExit("Put + or - before each line of blind.txt, and keep every line.")
    good = Counter(source for source, mark in zip(sources, marks, strict=True) if mark == "+")
    totals = sorted(Counter(sources).items())
    rows = [[*source, f"{good[source]} of {total}"] for source, total in totals]
    return Table(["source", "role", "make sense"], rows)


def race(args: argparse.Namespace) -> Table:
    """`transformers` gets as many draws as the first round has beams, and as many pieces. It only
    draws, whereas `resample` also parses, filters, draws again, encodes and decodes.
    """
    import torch
    import transformers

    run, name, first = model(args.model), os.environ.get("ADVAE_INFILLER") or INFILLER, ROUNDS[0]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    t5: Any = transformers.T5ForConditionalGeneration.from_pretrained(name, dtype=torch.float32)

    def generate(places: list[Place], pieces: int) -> None:
        prompts = sorted((f"{place.before}<extra_id_0>{place.after}" for place in places), key=len)
        for start in range(0, len(prompts), 8):
            t5.generate(
                **tokenizer(prompts[start : start + 8], padding=True, return_tensors="pt"),
                do_sample=True,
                num_return_sequences=first.beams,
                max_new_tokens=pieces + 2,  # with the two markers
                eos_token_id=tokenizer.convert_tokens_to_ids("<extra_id_1>"),
            )

    def timed(work: Callable[[], object]) -> list[str]:
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        return [f"{time.perf_counter() - wall:.1f}", f"{time.process_time() - cpu:.1f}"]

    rows, texts = [], sentences_of(args.corpus, run, args.count + 16)
    for role in args.roles:
        spans = zip(texts, run.spans(texts), strict=True)
        places = [Place(text, found[role][0]) for text, found in spans if found[role]]
        pieces = first.of_verb if role == "verb" else first.of_other
        for stage, part in (("first 16", places[:16]), ("next", places[16:][: args.count])):
            ours = partial(run.resample, [place.text for place in part], role, prior="context")
            times = timed(ours) + timed(partial(generate, part, pieces))
            rows.append([role, stage, str(len(part)), *times])
    columns = ["resample, seconds", "of CPU", "generate, seconds", "of CPU"]
    return Table(["role", "call", "sentences", *columns], rows)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    commands = flags.add_subparsers(required=True)
    of = {job: commands.add_parser(job.__name__) for job in (score, blind, sense, race)}
    for job, own in of.items():
        own.set_defaults(job=job)
    of[score].add_argument("corpora", type=Path, nargs="+")
    of[score].add_argument("--output", type=Path, required=True)
    of[score].add_argument("--prior", default="context")
    of[score].add_argument("--distance", type=float)
    of[score].add_argument("--judge", default=EvalSettings.judge)
    of[race].add_argument("corpus", type=Path)
    of[race].add_argument("--roles", nargs="+", default=ROLES)
    for job, count in ((score, 300), (race, 200)):
        of[job].add_argument("--model", default="guided")
        of[job].add_argument("--count", type=int, default=count)
    for job in (blind, sense):
        of[job].add_argument("folder", type=Path)
    args = flags.parse_args()
    prepare_process(trains=False)
    print(to_markdown(args.job(args)))


if __name__ == "__main__":
    main()
