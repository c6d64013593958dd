"""The sentences that a run is scored on, and the folder that their scores go to."""

import dataclasses
import re
from pathlib import Path
from typing import NamedTuple

from advae_jax.data.corpus import fingerprint, fit_length
from advae_jax.data.readers import read_file
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import GoldParser, is_named
from advae_jax.evaluation.protocol import Options
from advae_jax.runs.exports import Export
from advae_jax.syntax.parses import Parser, Spans


class Text(NamedTuple):
    name: str
    sentences: list[str]
    too_long: int = 0
    too_long_were: str = "cut"
    true_spans: dict[str, Spans] | None = None
    gold: Parser | None = None


def held_out_text(run: Run, split: str | None = None) -> Text:
    split = split or run.settings.eval.split
    return Text(
        f"the {split} split", run.workdir.held_out(split), true_spans=run.workdir.true_spans()
    )


def file_text(
    run: Run, path: Path, column: str = "", encoding: str = "", format: str = "detect"
) -> Text:
    data = run.settings.data
    read = read_file(path, column, encoding, format=format, settings=data)
    sentences, too_long = fit_length(read, data)
    return Text(path.name, sentences, too_long, "dropped" if data.too_long == "drop" else "cut")


def gold_text(run: Run, path: Path) -> Text:
    """Long sentences are dropped, since a cut one would no longer fit its parse."""
    gold = GoldParser(path)
    data = dataclasses.replace(run.settings.data, too_long="drop")
    return Text(path.name, *fit_length(gold.sentences, data), "dropped", gold=gold)


def _plain(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]


def place_of_text(run: Run, text: Text, parser: Parser) -> Path:
    """eval/ holds the config's own split and parser. Anything else has a folder inside it."""
    if isinstance(run.workdir, Export):
        raise UserError("Nothing is written into an export. Give --output=DIR.")
    parts = []
    if split := re.fullmatch(r"the (\w+) split", text.name):
        parts += [split[1]] * (split[1] != run.settings.eval.split)
    else:
        parts += [_plain(text.name), fingerprint(text.sentences)[:8], *["gold"] * bool(text.gold)]
    if not is_named(parser.name, run.settings.eval.parser):
        parts.append(_plain(parser.name.partition(" ")[0]))
    return run.workdir.evaluation / "-".join(parts) if parts else run.workdir.evaluation


def place_of_scores(
    run: Run, text: Text, parser: Parser, options: Options, redraw_below: bool
) -> Path:
    """Nor does an earlier step, a smaller trial or another seed replace what is there."""
    place = place_of_text(run, text, parser)
    if run.step != run.workdir.newest_step():
        place /= run.workdir.earlier_evaluation(run.step).name
    saved = run.workdir.metrics_in(place)
    if not saved or saved["step"] != run.step:
        return place
    had_more = (
        "structure" in saved and not options.full,
        saved.get("fluency") and not run.settings.eval.judge,
    )
    differences = {
        "brief": any(had_more) or options.resamplings < saved["samples"]["resamplings"],
        f"samples_{options.samples}": options.samples < saved["samples"]["count"],
        f"seed_{options.seed}": options.seed != saved["seed"],
        "redraw_below" if redraw_below else "held_below": redraw_below != saved["redraw_below"],
    }
    name = "-".join(name for name, differs in differences.items() if differs)
    return place / name if name else place
