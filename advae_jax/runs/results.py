"""What edits return."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class Shown:
    """Prints as a table, in a terminal and in a notebook."""

    def __repr__(self) -> str:
        from advae_jax.report.edits import as_table
        from advae_jax.report.tables import to_text

        return to_text(as_table(self))

    def _repr_html_(self) -> str:
        from advae_jax.report.edits import as_table
        from advae_jax.report.tables import to_html

        return to_html(as_table(self))


class Posterior(NamedTuple):
    mean: Float[np.ndarray, "sentences variables size"]
    std: Float[np.ndarray, "sentences variables size"]


@dataclass(frozen=True, repr=False)
class Edit(Shown):
    text: str  # the edited sentence
    sentence: str  # the input, as tokens
    reconstruction: str  # the model's output without the edit; its errors aren't the edit's
    change: str  # what was done, such as "swap subj (z2)"
    variables: tuple[int, ...]
    other: str | None  # the sentence that values were taken from
    notes: tuple[str, ...]  # unknown words, cut sentences, doubtful roles
    z: Float[np.ndarray, "variables size"] = field(compare=False)  # what `text` was decoded from


@dataclass(frozen=True, repr=False, eq=False)
class Attention(Shown):
    sentence: str
    tokens: tuple[str, ...]  # the words and the end marker; and padding, where that isn't masked
    by_head: Float[np.ndarray, "layers heads variables tokens"]
    names: tuple[str, ...]  # of the variables
    notes: tuple[str, ...]

    @property
    def weights(self) -> Float[np.ndarray, "variables tokens"]:
        """The mean over layers and heads, which the protocol scores."""
        return np.asarray(self.by_head.mean(axis=(0, 1)))

    @property
    def to_latents(self) -> Float[np.ndarray, "layers variables"]:
        """The share that goes to earlier latent variables: 0, except in `structured`."""
        share = 1 - self.by_head.sum(axis=-1).mean(axis=1)
        return np.where(share > 1e-5, share, 0)


class Edits(Shown, list[Edit]):
    """A list of edits that prints as one table."""


class Attentions(Shown, list[Attention]):
    """A list of attention maps that prints as one table."""
