"""The sentences that a run is scored on."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from advae_jax.data.readers import read_rows
from advae_jax.data.sentence import Sentence
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation.parsers import GoldParser
from advae_jax.settings import DataSettings
from advae_jax.syntax.parses import Parser, Spans


class Text(NamedTuple):
    name: str
    sentences: list[Sentence]
    too_long: int = 0
    true_spans: dict[str, Spans] | None = None
    gold: Parser | None = None


def held_out_text(run: Run, split: str | None = None) -> Text:
    if not run.workdir:
        raise UserError("An export holds no text. Give --sentences=FILE.")
    split = split or run.settings.eval.split
    return Text(
        f"the {split} split", run.workdir.held_out(split), true_spans=run.workdir.true_spans()
    )


def _readable(run: Run, name: str, sentences: Sequence[Sentence]) -> Text:
    """A sentence that is too long for the model is left out, and counted."""
    kept = list(filter(run.network.can_read, sentences))
    if not kept:
        limit = f"{run.network.max_length} {run.settings.data.unit}"
        raise UserError(f"{name} has no sentence of under {limit}.")
    return Text(name, kept, sum(map(bool, sentences)) - len(kept))


def file_text(run: Run, path: Path, how: DataSettings) -> Text:
    texts = [text for row in read_rows(path, how) for text in row.texts if text]
    return _readable(run, path.name, run.network.sentences(texts))


def gold_text(run: Run, path: Path) -> Text:
    gold = GoldParser(path)
    return _readable(run, path.name, gold.sentences)._replace(gold=gold)
