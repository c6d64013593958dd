"""The paper's Table 2: sentences from the prior, each with one variable after another redrawn."""

from collections.abc import Mapping, Sequence
from typing import Any

from advae_jax.editing import draws
from advae_jax.editing.draws import Draws
from advae_jax.editing.results import Edit, Edits, negation
from advae_jax.editing.role_map import Choice
from advae_jax.inference.network import Network
from advae_jax.priors.interface import Prior, normal_noise
from advae_jax.priors.learned import Learned
from advae_jax.studies.similarity import distances


def redrawn(
    network: Network,
    prior: Prior,
    count: int,
    choices: Sequence[Choice],
    seed: Draws,
    decoding: Mapping[str, Any],
) -> list[Edits]:
    """For each choice, an edit of each sample. Nothing is encoded: the drawn z is edited."""
    shape, is_learned = network.settings.model.latent_shape, isinstance(prior, Learned)
    z = prior.sample(seed.stream.standard_normal((count, *shape), "f"))
    redraw = prior.vary_sample if isinstance(prior, Learned) else network.redraw
    note = f"The draws are from the {'learned' if is_learned else 'standard'} prior."
    # The same seeds for all, so that with sampling too they differ only through the edit.
    seeds = draws.seeds(seed.of([""] * count))
    samples, columns = network.generate_text(z, seeds=seeds, **decoding), []
    for choice in choices:
        rngs = seed.of(row.tobytes() + choice.mask.tobytes() for row in z)
        edited = redraw(z, normal_noise(rngs, 1, shape), choice.mask)
        texts = network.generate_text(edited, seeds=seeds, **decoding)
        moved = distances(network, z, edited, choice.mask).tolist()
        edits = (
            Edit(
                text=text,
                sentence=sample,
                reconstruction=sample,
                change=f"resample {choice.label}",
                variables=choice.variables,
                other=None,
                notes=(note, *choice.notes),
                changed=text != sample,
                negation=negation(sample, text),
                row=row,
                z=edited[row],
                distance=moved[row],
            )
            for row, (sample, text) in enumerate(zip(samples, texts, strict=True))
        )
        columns.append(Edits(edits))
    return columns
