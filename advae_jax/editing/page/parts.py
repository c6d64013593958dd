"""What the page shows, as HTML in which a user's text stays text."""

import html
import itertools
from collections.abc import Mapping, Sequence

from advae_jax.data.sentence import Span
from advae_jax.editing.results import Attention, Edit, FaithfulEdit, notes_of
from advae_jax.syntax.roles import ROLE_NAMES
from advae_jax.tables import cell_html, notes_html

_TEXT_KEY = "<mark>new</mark>, <ins>changed by the grammar</ins>, <del>removed</del>"
_LATENT_KEY = "<mark>new</mark>, <del>removed</del>"


def problem(message: str) -> str:
    return f'<p class="problem" role="alert">{html.escape(message)}</p>'


def aside(text: str) -> str:
    return f'<p class="aside">{html.escape(text)}</p>' if text else ""


def coloured(text: str, spans: Mapping[str, Span]) -> str:
    """The whole text, with its roles marked in place."""
    roles = [""] * len(text)
    for role, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
        roles[start:end] = [role] * (end - start)
    pieces = []
    for role, run in itertools.groupby(zip(roles, text, strict=True), key=lambda pair: pair[0]):
        words = html.escape("".join(character for _, character in run))
        pieces.append(
            f'<span class="{role}" title="{ROLE_NAMES[role]}">{words}</span>' if role else words
        )
    return f"<p>{''.join(pieces)}</p>" + ("" if spans else aside("The parser finds no main verb."))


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


def _result(edit: Edit, name: str) -> str:
    """The bare result stands first, since its marked copy also has the removed words."""
    label = f'<b class="name">{name}</b>' if name else ""
    block = (
        f'<div class="line">{label}<p class="text">{html.escape(edit.text)}</p>'
        '<button type="button" class="copy">Copy</button></div>'
    )
    if edit.warnings:
        return block + problem(f"Left as it was. {' '.join(edit.warnings)}")
    if edit.changed:
        block += f'<p class="changes">{cell_html(edit.marked())}</p>'
    else:
        block += notes_html(["Nothing changed."])
    if edit.negation:
        block += notes_html([f"A negation was {edit.negation}."])
    if not isinstance(edit, FaithfulEdit):
        block += aside(f"Without the edit, the decoder writes: {edit.reconstruction}")
    return block


def blocks(edits: Sequence[Edit], names: Sequence[str], asides: Sequence[str]) -> str:
    """Each edit between its name and its aside. A note that all of them have stands once."""
    shared = [note for note in notes_of(edits) if all(note in edit.notes for edit in edits)]
    shown = ""
    for edit, name, text in zip(edits, names, asides, strict=True):
        own = notes_html(note for note in edit.notes if note not in shared)
        shown += f'<div class="edit">{_result(edit, name)}{own}{aside(text)}</div>'
    shown += notes_html(shared)
    if any(edit.changed for edit in edits):
        key = _TEXT_KEY if isinstance(edits[0], FaithfulEdit) else _LATENT_KEY
        shown += f'<p class="aside">Key: {key}.</p>'
    return shown


def results(title: str, body: str, maker: str, remarks: Sequence[str] = ()) -> str:
    """`body` is HTML from `blocks`, and `maker` says who made it."""
    return f"<h2>{html.escape(title)}</h2>{''.join(map(aside, remarks))}{body}{aside(maker)}"
