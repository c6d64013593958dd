"""What the page of `explore` shows, as HTML in which a user's text stays text."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from advae_jax.editing.results import Attention, Edit, FaithfulEdit
from advae_jax.editing.views import attention_shading
from advae_jax.syntax.roles import ROLE_NAMES
from advae_jax.tables import cell_html, notes_html

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

STYLE = """
.wraps, .wraps * { overflow-wrap: anywhere; min-width: 0; }
.phrase { border-radius: 4px; padding: 1px 4px; color: #111 !important; }
.subj, #box-subj { --role: #cfe3ff; }
.verb, #box-verb { --role: #ffd9c2; }
.dobj, #box-dobj { --role: #cdeccf; }
.pobj, #box-pobj { --role: #e6d6fa; }
.phrase { background: var(--role); }
[id^=box-] input { background: var(--role) !important; color: #111; }
#result .text { font-size: 1.25em; margin: 0 0 .3em; white-space: pre-wrap; }
#result .edit { margin-bottom: 1em; }
#result mark { background: #ffe28a; color: #111; }
#result ins { background: #b8f0f0; color: #111; text-decoration: underline; }
#result del { color: #c2362b; }
#attention th, #attention td { padding: 2px 8px; text-align: left; }
#attention th { white-space: nowrap; }
#attention span { padding: 1px 3px; border-radius: 3px; }
.aside { opacity: .75; margin: .2em 0; }
.note, .problem { color: #b06400 !important; }
"""
_KEY = (
    '<p class="aside">Key: <mark>replaced</mark>, <ins>mended by the model to fit</ins>, '
    "<del>removed</del>.</p>"
)


def introduction(run: Run) -> str:
    data, model = run.folder.info()["data"], run.settings.model
    how = (
        "It is supervised: a parser finds the phrases."
        if model.is_supervised
        else "It was never told what a subject or a verb is."
    )
    return (
        f"<h1>Edit sentences by role</h1><p>This model learned from {data['sentences']['train']:,} "
        f"sentences, and knows {len(run.vocabulary.words):,} words. {how}</p>"
    )


def problem(message: str) -> str:
    return f'<p class="problem" role="alert">{html.escape(message)}</p>'


def coloured(phrases: Mapping[str, str]) -> str:
    return " ".join(
        f'<span class="phrase {role}" title="{ROLE_NAMES[role]}">{html.escape(phrase)}</span>'
        for role, phrase in phrases.items()
        if phrase
    )


def _aside(label: str, text: str) -> str:
    return f'<p class="aside">{label}: {html.escape(text)}</p>'


def results(title: str, edits: Sequence[Edit], decoded: Sequence[str] = ()) -> str:
    """`decoded` are the decoder's own versions of faithful edits, if they are wanted."""
    blocks = []
    for row, edit in enumerate(edits):
        block = f'<p class="text">{cell_html(edit.marked())}</p>'
        if isinstance(edit, FaithfulEdit):
            block += _aside("The decoder's own version", decoded[row]) if decoded else ""
            block += notes_html(edit.warnings)
        else:
            block += _aside("Without the edit, the decoder writes", edit.reconstruction)
        blocks.append(f'<div class="edit">{block}</div>')
    notes = notes_html(dict.fromkeys(note for edit in edits for note in edit.notes))
    return f"<h3>{html.escape(title)}</h3>{''.join(blocks)}{notes}{_KEY}"


def attention(maps: Sequence[Attention]) -> str:
    key = (
        '<h2>Where each variable looks</h2><p class="aside">A row is one of the variables in which '
        "the model holds the sentence. The bluer a word, the more of that variable's attention it "
        "gets; &lt;/s&gt; is the sentence's end, where a variable with no phrase looks.</p>"
    )
    tables = (
        f"<h3>Sentence {n}</h3>{attention_shading(m)}" for n, m in zip("AB", maps, strict=True)
    )
    return key + "".join(tables)
