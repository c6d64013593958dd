"""What edits return."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from advae_jax.editing import views
from advae_jax.tables import Marked, Table, changes, to_html, to_text


class Shown:
    """Prints as a table, in a terminal and in a notebook."""

    def table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return to_text(self.table())

    def _repr_html_(self) -> str:
        return to_html(self.table())


class Posterior(NamedTuple):
    """q(z | x), a diagonal Gaussian."""

    mean: Float[np.ndarray, "sentences variables size"]
    std: Float[np.ndarray, "sentences variables size"]


@dataclass(frozen=True, repr=False)
class Edit(Shown):
    """One edit. It prints as a table."""

    text: str  # the edited sentence
    sentence: str  # the input: as tokens or, in a faithful edit, as it was written
    reconstruction: str  # the model's output without the edit; its errors aren't the edit's
    change: str  # what was done, such as "swap subj (z2)"
    variables: tuple[int, ...]
    other: str | None  # the sentence that values were taken from
    notes: tuple[str, ...]  # unknown words, cut sentences, doubtful roles
    z: Float[np.ndarray, "variables size"] = field(compare=False)  # what `text` was decoded from

    def marked(self) -> Marked:
        return changes(self.reconstruction, self.text)

    def table(self) -> Table:
        return views.edit_table([self])


class Change(NamedTuple):
    """A phrase that was replaced, or a word that was mended. Spans count characters."""

    variable: int
    old: str  # "" if the phrase was absent
    new: str  # "" if it was removed
    span: tuple[int, int]  # of `new` in the result
    old_span: tuple[int, int] | None  # of `old` in the input; None for a word that came with `new`


@dataclass(frozen=True, repr=False)
class FaithfulEdit(Edit):
    """An edit of the user's own string. Nothing else changes, so `reconstruction` is the input."""

    replaced: tuple[Change, ...]  # phrases
    mended: tuple[Change, ...]  # words that the model changed to fit them
    warnings: tuple[str, ...]  # empty if the result cuts back into the phrases intended

    def marked(self) -> Marked:
        return views.marked_changes(self)


@dataclass(frozen=True, repr=False, eq=False)
class Attention(Shown):
    """Each variable's attention to one sentence. It prints as a table."""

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

    def table(self) -> Table:
        return views.attention_table([self])


class Edits(Shown, list[Edit]):
    """A list of edits that prints as one table."""

    def table(self) -> Table:
        return views.edit_table(self)


class Attentions(Shown, list[Attention]):
    """A list of attention maps that prints as one table."""

    def table(self) -> Table:
        return views.attention_table(self)
