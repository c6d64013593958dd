"""Latent edits, the papers' experiment: the decoder writes the whole sentence from an edited z."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from advae_jax.data.sentence import Sentence
from advae_jax.editing import candidates, draws
from advae_jax.editing.draws import Generators
from advae_jax.editing.results import Edit, Edits, negation
from advae_jax.editing.roles import Choice
from advae_jax.editing.studies import means, notes_on
from advae_jax.inference.network import Chosen, HostLatents, Network

Decoding = Mapping[str, Any]
Direction = Float[np.ndarray, "variables size"]

_AT_ONCE = 2048  # sentences


def _edits(
    network: Network,
    pairs: Sequence[tuple[Sentence, Sentence | None]],
    z: HostLatents,
    edited: HostLatents,
    changes: Sequence[str],
    choice: Choice,
    rngs: Generators,
    decoding: Decoding,
) -> Edits:
    # The same seeds for both, so that with sampling too they differ only through the edit.
    seeds = draws.seeds(rngs)
    plain, texts = (network.generate_text(x, seeds=seeds, **decoding) for x in (z, edited))
    edits = Edits()
    for row, (sentence, other) in enumerate(pairs):
        notes = [note for one in (sentence, other) if one for note in notes_on(network, one)]
        edits.append(
            Edit(
                text=texts[row],
                sentence=network.shown(sentence),
                reconstruction=plain[row],
                change=changes[row],
                variables=choice.variables,
                other=other and network.shown(other),
                notes=tuple(dict.fromkeys([*notes, *choice.notes])),
                changed=texts[row] != plain[row],
                negation=negation(plain[row], texts[row]),
                z=edited[row],
            )
        )
    return edits


def swaps(
    network: Network,
    firsts: Sequence[Sentence],
    seconds: Sequence[Sentence],
    choice: Choice,
    rngs: Generators,
    decoding: Decoding,
) -> Edits:
    z, changes = means(network, firsts), [f"swap {choice.label}"] * len(firsts)
    edited = np.where(choice.mask[:, None], means(network, seconds), z)
    pairs = list(zip(firsts, seconds, strict=True))
    return _edits(network, pairs, z, edited, changes, choice, rngs, decoding)


def resamples(
    network: Network,
    sentences: Sequence[Sentence],
    choice: Choice,
    rngs: Generators,
    how: candidates.Redraw,
    decoding: Decoding,
) -> Edits:
    """`how.each` edits of one sentence, then of the next."""
    z = np.repeat(means(network, sentences), how.each, axis=0)
    rngs = [rng for rng in rngs for _ in range(how.each)]
    if how.learned:
        tries = candidates.TRIES // min(how.each, candidates.DRAWS)
        options = decoding["ban_unknown"], tries, how.fill
        edited = candidates.best_draws(network, z, choice.mask, rngs, *options)
    else:
        edited = network.redraw(z, draws.noise(rngs, z.shape[1:]), choice.mask)
    pairs = [(sentence, None) for sentence in sentences for _ in range(how.each)]
    changes = [f"resample {choice.label}"] * len(z)
    return _edits(network, pairs, z, edited, changes, choice, rngs, decoding)


def interpolation(
    network: Network,
    a: Sentence,
    b: Sentence,
    choice: Choice,
    steps: int,
    rng: np.random.Generator,
    decoding: Decoding,
) -> Edits:
    shares = np.linspace(0, 1, steps, dtype=np.float32)
    start, end = means(network, [a, b])
    weights = shares[:, None, None] * choice.mask[:, None]
    edited, z = (1 - weights) * start + weights * end, np.stack([start] * steps)
    changes = [f"{share:.0%} of {choice.label}" for share in shares]
    return _edits(network, [(a, b)] * steps, z, edited, changes, choice, [rng] * steps, decoding)


def direction(
    network: Network, starts: Sequence[Sentence], ends: Sequence[Sentence], chosen: Chosen
) -> Direction:
    """From one list's mean to the other's. The sums go a part at a time, as spelling is large."""

    def centre(sentences: Sequence[Sentence]) -> Direction:
        parts = (sentences[at : at + _AT_ONCE] for at in range(0, len(sentences), _AT_ONCE))
        return np.sum([means(network, part).sum(axis=0) for part in parts], 0) / len(sentences)

    return (centre(ends) - centre(starts)) * chosen[:, None]


def _unspelled(network: Network, z: HostLatents, chosen: Chosen) -> HostLatents:
    """A variable's spelling is that of its old phrase, and would bring that phrase back."""
    size = network.settings.model.meaning_size
    return z * ~(chosen[:, None] & (np.arange(z.shape[2]) > size))


def moves(
    network: Network,
    sentences: Sequence[Sentence],
    along: Direction,
    amount: float,
    choice: Choice,
    rngs: Generators,
    decoding: Decoding,
) -> Edits:
    z, changes = means(network, sentences), [f"move {choice.label} by {amount:g}"] * len(sentences)
    edited = _unspelled(network, z, choice.mask & bool(amount)) + np.float32(amount) * along
    pairs = [(sentence, None) for sentence in sentences]
    return _edits(network, pairs, z, edited, changes, choice, rngs, decoding)


def traversal(
    network: Network,
    sentence: Sentence,
    choice: Choice,
    dimension: int,
    values: Sequence[float],
    rng: np.random.Generator,
    decoding: Decoding,
) -> Edits:
    count, is_meaning = len(values), dimension < network.settings.model.meaning_size
    z = np.repeat(means(network, [sentence]), count, axis=0)
    edited = _unspelled(network, z, choice.mask & is_meaning)
    edited[:, choice.mask, dimension] = np.array(values)[:, None]
    changes = [f"dimension {dimension} of {choice.label} = {value:g}" for value in values]
    pairs = [(sentence, None)] * count
    return _edits(network, pairs, z, edited, changes, choice, [rng] * count, decoding)
