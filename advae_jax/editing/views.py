"""Edits and attention maps as tables."""

from __future__ import annotations

import html
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from advae_jax.tables import Cell, Mark, Marked, Table, notes_html

if TYPE_CHECKING:
    from advae_jax.editing.results import Attention, Change, Edit, FaithfulEdit


def _notes(results: Iterable[Edit | Attention]) -> list[str]:
    return list(dict.fromkeys(note for result in results for note in result.notes))


def marked_changes(edit: FaithfulEdit) -> Marked:
    marks: list[Mark] = [False] * len(edit.text)
    kinds: dict[Mark, Sequence[Change]] = {True: edit.replaced, "mended": edit.mended}
    for mark, found in kinds.items():
        for start, end in (change.span for change in found):
            marks[start:end] = [mark] * (end - start)
    pieces = list(zip(edit.text, marks, strict=True))
    for change in reversed(edit.replaced):
        if not change.new:
            at = change.span[0]
            gone: list[tuple[str, Mark]] = [(" ", False), (change.old, "removed")]
            pieces[at:at] = gone if at else gone[::-1]
    runs = itertools.groupby(pieces, key=lambda piece: piece[1])
    return Marked([("".join(text for text, _ in run), mark) for mark, run in runs], glue="")


def _warnings(edit: Edit) -> str:
    return " ".join(getattr(edit, "warnings", ()))


def edit_table(edits: Sequence[Edit]) -> Table:
    """A row an edit. Marked words differ from the reconstruction, so the edit caused them."""
    rows: list[list[Cell]] = [
        [e.sentence, e.other or "", e.reconstruction, e.change, e.marked(), _warnings(e)]
        for e in edits
    ]
    headers = ["sentence", "other", "reconstruction", "edit", "result", "warning"]
    idle = {
        "other": not any(edit.other for edit in edits),
        "reconstruction": any(hasattr(edit, "mended") for edit in edits),
        "warning": not any(map(_warnings, edits)),
    }
    return Table(headers, rows, _notes(edits)).without(*filter(idle.get, idle))


def wide_table(columns: Sequence[Sequence[Edit]]) -> Table:
    """The paper's Table 2: a row a sentence, and a column for each edit of it."""
    rows: list[list[Cell]] = [
        [row[0].sentence, row[0].reconstruction, *(edit.marked() for edit in row)]
        for row in zip(*columns, strict=True)
    ]
    headers = ["sentence", "reconstruction", *(column[0].change for column in columns)]
    return Table(headers, rows, _notes(edit for column in columns for edit in column))


def attention_table(maps: Sequence[Attention]) -> Table:
    """A row a variable, with its most attended token marked."""
    to_latents = any(item.to_latents.any() for item in maps)
    rows: list[list[Cell]] = []
    for item in maps:
        shares = item.to_latents.mean(axis=0)
        for name, weights, share in zip(item.names, item.weights, shares, strict=True):
            tokens = Marked([(t, index == weights.argmax()) for index, t in enumerate(item.tokens)])
            rows.append([name, tokens, f"{weights.max():.2f}", *([f"{share:.2f}"] * to_latents)])
    headers = ["variable", "attends most to", "weight", *(["to earlier variables"] * to_latents)]
    return Table(headers, rows, _notes(maps))


def attention_shading(item: Attention) -> str:
    """HTML: the sentence once for each variable, its words shaded by attention."""
    rows = []
    for name, weights in zip(item.names, item.weights, strict=True):
        words = " ".join(
            f'<span title="{weight:.2f}" style="background:rgba(70,140,230,{weight:.2f})">'
            f"{html.escape(token)}</span>"
            for token, weight in zip(item.tokens, weights, strict=True)
        )
        rows.append(f"<tr><th>{html.escape(name)}</th><td>{words}</td></tr>")
    return f"<table>{''.join(rows)}</table>{notes_html(item.notes)}"
