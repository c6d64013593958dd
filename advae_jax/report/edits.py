"""Edits and attention maps as tables and as records."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

from advae_jax.report.tables import Cell, Marked, Table, changes, notes_html
from advae_jax.runs.results import Attention, Edit


def _notes(results: Iterable[Edit | Attention]) -> list[str]:
    return list(dict.fromkeys(note for result in results for note in result.notes))


def edit_table(edits: Sequence[Edit]) -> Table:
    """A row an edit. Marked words differ from the reconstruction, so the edit caused them."""
    has_other = any(edit.other for edit in edits)
    rows: list[list[Cell]] = [
        [
            edit.sentence,
            *([edit.other or ""] * has_other),
            edit.reconstruction,
            edit.change,
            changes(edit.reconstruction, edit.text),
        ]
        for edit in edits
    ]
    headers = ["sentence", *(["other"] * has_other), "reconstruction", "edit", "result"]
    return Table(headers, rows, _notes(edits))


def wide_table(columns: Sequence[Sequence[Edit]]) -> Table:
    """The paper's Table 2: a row a sentence, and a column for each edit of it."""
    rows: list[list[Cell]] = [
        [row[0].sentence, row[0].reconstruction, *(changes(e.reconstruction, e.text) for e in row)]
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


def as_table(result: Any) -> Table:
    """An edit, an attention map, or a list of either."""
    items = result if isinstance(result, list) else [result]
    return (
        attention_table(items) if items and isinstance(items[0], Attention) else edit_table(items)
    )


def as_records(result: str | Edit | Attention) -> list[dict[str, Any]]:
    """For scripts: an edit is one record; an attention map is one for each variable and token."""
    if isinstance(result, str):
        return [{"text": result}]
    if isinstance(result, Edit):
        return [{name: value for name, value in vars(result).items() if name != "z"}]
    shares = result.to_latents.mean(axis=0).tolist()
    return [
        {
            "sentence": result.sentence,
            "variable": variable,
            "position": position,
            "token": token,
            "weight": weight,
            "to_latents": shares[variable],
            "notes": result.notes,
        }
        for variable, weights in enumerate(result.weights.tolist())
        for position, (token, weight) in enumerate(zip(result.tokens, weights, strict=True))
    ]
