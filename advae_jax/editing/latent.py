"""Latent edits, the papers' experiment: the decoder writes the whole sentence from an edited z."""

from collections.abc import Mapping, Sequence
from typing import Any

from advae_jax.editing.results import Edit, Edits
from advae_jax.editing.roles import Choice
from advae_jax.inference.network import HostLatents, Network


def notes_on(network: Network, sentence: str) -> tuple[str, ...]:
    words, most = sentence.split(), network.max_length - 1
    notes = []
    if unknown := [word for word in dict.fromkeys(words[:most]) if word not in network.vocabulary]:
        notes.append(f"The model doesn't know: {', '.join(unknown)}.")
    if len(words) > most:
        notes.append(f"A sentence of {len(words)} words was cut to {most}, at '{words[most - 1]}'.")
    return tuple(notes)


def latent_edits(
    network: Network,
    sentences: Sequence[str],
    others: Sequence[str] | None,
    z: HostLatents,
    edited: HostLatents,
    changes: Sequence[str],
    choice: Choice,
    decoding: Mapping[str, Any],
) -> Edits:
    # One seed for both, so that with sampling too they differ only through the edit.
    plain, texts = (network.vocabulary.decode(network.generate(x, **decoding)) for x in (z, edited))
    edits = Edits()
    for row, sentence in enumerate(sentences):
        other = others[row] if others else None
        notes = *notes_on(network, sentence), *notes_on(network, other or ""), *choice.notes
        edits.append(
            Edit(
                text=texts[row],
                sentence=sentence,
                reconstruction=plain[row],
                change=changes[row],
                variables=choice.variables,
                other=other,
                notes=tuple(dict.fromkeys(notes)),
                z=edited[row],
            )
        )
    return edits
