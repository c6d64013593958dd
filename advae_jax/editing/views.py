"""Other ways to show edits and attention than their own tables."""

import html
from collections.abc import Sequence

from advae_jax.editing.results import Attention, Edit, notes_of
from advae_jax.tables import Cell, Table, notes_html


def wide_table(columns: Sequence[Sequence[Edit]]) -> Table:
    """The paper's Table 2: a row a sentence, and a column for each edit of it."""
    rows: list[list[Cell]] = [
        [row[0].sentence, row[0].reconstruction, *(edit.marked() for edit in row)]
        for row in zip(*columns, strict=True)
    ]
    headers = ["sentence", "reconstruction", *(column[0].change for column in columns)]
    edits = [edit for column in columns for edit in column]
    flips = [f"A negation was {e.negation} in: {e.text}" for e in edits if e.negation]
    return Table(headers, rows, notes_of(edits) + flips)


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
