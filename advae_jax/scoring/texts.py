"""The sentences that a run is scored on."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from advae_jax.data.corpus import fit_length
from advae_jax.data.readers import read_file
from advae_jax.data.sentence import Sentence
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import GoldParser
from advae_jax.syntax.parses import Parser, Spans


class Text(NamedTuple):
    name: str
    sentences: list[Sentence]
    too_long: int = 0
    too_long_were: str = "cut"
    true_spans: dict[str, Spans] | None = None
    gold: Parser | None = None


def held_out_text(run: Run, split: str | None = None) -> Text:
    if not run.workdir:
        raise UserError(
            f"{run.folder.path} is an export, and holds no text. Give --sentences=FILE."
        )
    split = split or run.settings.eval.split
    return Text(
        f"the {split} split", run.workdir.held_out(split), true_spans=run.workdir.true_spans()
    )


def file_text(
    run: Run, path: Path, column: str = "", encoding: str = "", format: str = "detect"
) -> Text:
    data = run.settings.data
    read = read_file(path, column, encoding, format=format, settings=data)
    sentences, too_long = fit_length(list(map(Sentence, read)), data)
    return Text(path.name, sentences, too_long, "dropped" if data.too_long == "drop" else "cut")


def gold_text(run: Run, path: Path) -> Text:
    """Long sentences are dropped, since a cut one would no longer fit its parse."""
    gold = GoldParser(path)
    data = dataclasses.replace(run.settings.data, too_long="drop")
    return Text(
        path.name, *fit_length(list(map(Sentence, gold.sentences)), data), "dropped", gold=gold
    )
