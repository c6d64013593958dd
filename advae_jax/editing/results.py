"""What edits return."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Cell, Mark, Marked, Table, changes, number, to_html, to_text

WHOLE_NOTE = "Half of each total is the pretrained backbone's cosine of the whole sentences."
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(not|never|cannot|no|nobody|nothing|none|neither)\b", re.IGNORECASE
)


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


class _Lazy:
    """A field that may be given as a function, which is called when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, edit: object, value: Any) -> None:
        vars(edit)[self._name] = value

    def __get__(self, edit: object, owner: type) -> Any:
        if edit is None:
            return self
        if callable(value := vars(edit)[self._name]):
            value = vars(edit)[self._name] = value()
        return value


def negation(before: str, after: str) -> str | None:
    was, now = (bool(_NEGATIVE.search(text)) for text in (before, after))
    return None if was == now else "added" if now else "removed"


@dataclass(frozen=True, repr=False)
class Edit(Shown):
    """One edit. It prints as a table."""

    text: str  # the edited sentence
    sentence: str  # the input: as tokens or, in a text edit, as it was written
    reconstruction: str  # the model's output without the edit; its errors aren't the edit's
    change: str  # what was done, such as "swap subj (z2)"
    variables: tuple[int, ...]
    other: str | None  # the sentence that values were taken from
    notes: tuple[str, ...]  # unknown words, doubtful roles
    changed: bool  # whether `text` differs from `reconstruction`
    negation: str | None  # "added" or "removed", if the edit did that
    _: KW_ONLY
    warnings: tuple[str, ...] = ()  # why the edit was declined, and so changes nothing
    row: int | None = None  # of a resample or a walk: its sentence's place in the list, from 0
    # What `text` was decoded from. Of a text edit, its encoding; NaN if the model can't read it.
    z: Float[np.ndarray, "variables size"] = field(default=_Lazy(), compare=False)  # type: ignore[arg-type]
    # How far the edit moved its variables: 1 − the cosine of their meanings before and after.
    distance: float = field(default=_Lazy(), compare=False)  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        # Not the network that would work them out.
        return vars(self) | {"z": self.z, "distance": self.distance}

    def marked(self) -> Marked:
        return changes(self.reconstruction, self.text)

    def table(self) -> Table:
        return Edits([self]).table()


class Change(NamedTuple):
    """A phrase that was replaced, or a word that was mended. Spans count characters."""

    variable: int  # 0 to 3 for subj, verb, dobj and pobj; -1 outside them
    old: str  # "" if the phrase was absent
    new: str  # "" if it was removed
    span: tuple[int, int]  # of `new` in the result
    old_span: tuple[int, int] | None  # of `old` in the input; None for a word that came with `new`


@dataclass(frozen=True, repr=False)
class FaithfulEdit(Edit):
    """A text edit, of the user's own string. `reconstruction` is the input."""

    replaced: tuple[Change, ...]  # phrases
    mended: tuple[Change, ...]  # words that the grammar changed

    def marked(self) -> Marked:
        marks: list[Mark] = [False] * len(self.text)
        kinds: dict[Mark, Sequence[Change]] = {True: self.replaced, "mended": self.mended}
        for mark, found in kinds.items():
            for start, end in (change.span for change in found):
                marks[start:end] = [mark] * (end - start)
        pieces = list(zip(self.text, marks, strict=True))
        for change in reversed(self.replaced):
            if not change.new:
                at = change.span[0]
                gone: list[tuple[str, Mark]] = [(" ", False), (change.old, "removed")]
                pieces[at:at] = gone if at else gone[::-1]
        runs = itertools.groupby(pieces, key=lambda piece: piece[1])
        return Marked([("".join(text for text, _ in run), mark) for mark, run in runs], glue="")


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
        return Attentions([self]).table()


def notes_of(results: Iterable[Edit | Attention]) -> list[str]:
    return list(dict.fromkeys(note for result in results for note in result.notes))


class Edits(Shown, list[Edit]):
    """A list of edits that prints as one table."""

    @classmethod
    def of_rows(cls, groups: Iterable[Iterable[Edit]], note: str = "") -> "Edits":
        edits = cls()
        for row, group in enumerate(groups):
            for edit in group:  # `dataclasses.replace` would work out the lazy fields
                own: dict[str, Any] = {"row": row, "notes": edit.notes + (note,) * bool(note)}
                edits.append(type(edit)(**vars(edit) | own))
        return edits

    def table(self) -> Table:
        """A row an edit. Marked words differ from the reconstruction, so the edit caused them."""
        as_text = any(isinstance(edit, FaithfulEdit) for edit in self)  # these need no model
        rows: list[list[Cell]] = [
            [
                e.sentence,
                e.other or "",
                e.reconstruction,
                e.change,
                e.marked(),
                "" if as_text else number(e.distance),
                e.negation or "",
                " ".join(e.warnings),
            ]
            for e in self
        ]
        headers = ["sentence", "other", "reconstruction", "edit", "result"]
        headers += ["distance", "negation", "warning"]
        idle = {
            "other": not any(edit.other for edit in self),
            "reconstruction": as_text,
            "distance": as_text,
            "negation": not any(edit.negation for edit in self),
            "warning": not any(edit.warnings for edit in self),
        }
        return Table(headers, rows, notes_of(self)).without(*filter(idle.get, idle))


class Attentions(Shown, list[Attention]):
    """A list of attention maps that prints as one table."""

    def table(self) -> Table:
        """A row a variable, with its most attended token marked."""
        rows: list[list[Cell]] = []
        for item in self:
            shares = item.to_latents.mean(axis=0)
            for name, weights, share in zip(item.names, item.weights, shares, strict=True):
                tokens = Marked([(t, at == weights.argmax()) for at, t in enumerate(item.tokens)])
                rows.append([name, tokens, number(weights.max()), number(share)])
        headers = ["variable", "attends most to", "weight", "to earlier variables"]
        table = Table(headers, rows, notes_of(self))
        return table if any(item.to_latents.any() for item in self) else table.without(headers[-1])


@dataclass(frozen=True, repr=False, eq=False)
class Score(Shown):
    """A lower bound on a sentence's log probability, in nats, and its parts."""

    sentence: str
    words: tuple[str, ...]  # and the end marker
    by_word: Float[np.ndarray, " words"]  # log p(word | the words before, z), averaged over z
    kl: float  # the cost of z, which has seen every word
    error: float  # the standard error of `total`, estimated on the high side

    @property
    def total(self) -> float:
        """What `Run.score` gives: the sum of `by_word`, less `kl`."""
        return float(self.by_word.sum() - self.kl)

    @property
    def per_word(self) -> float:
        """`total` over the number of `words`, to compare sentences of unlike length."""
        return self.total / len(self.words)

    def table(self) -> Table:
        rows = [[word, number(value)] for word, value in zip(self.words, self.by_word, strict=True)]
        note = f"Less a KL of {self.kl:.2f}, the score is {self.total:.2f} ± {self.error:.2f}."
        return Table(["word", "log probability"], rows, [note])


class Scores(Shown, list[Score]):
    """A list of scores that prints as one table."""

    def table(self) -> Table:
        rows = [[s.sentence, *map(number, (s.total, s.error, s.per_word))] for s in self]
        return Table(["sentence", "score", "error", "per word"], rows)


class Neighbour(NamedTuple):
    """A sentence of the corpus that is near the one asked about."""

    text: str
    phrase: str  # what the variable reads of it
    distance: float  # 1 − the cosine of the two meanings
    row: int  # in the corpus, from 0


class Neighbours(Shown, list[Neighbour]):
    """The nearest first. It prints as a table."""

    def table(self) -> Table:
        rows = [[str(n.row), n.phrase, n.text, number(n.distance)] for n in self]
        return Table(["row", "phrase", "sentence", "distance"], rows)


@dataclass(frozen=True, repr=False)
class Similarity(Shown):
    """How alike two sentences are, as cosines: 1 is the same. It prints as a table."""

    a: str
    b: str
    total: float
    by_role: dict[str, float | None]  # None where neither has the role, and 0 where only one has
    of_roles: float  # the weighted mean of `by_role`
    of_whole: float | None  # the backbone's cosine of the whole sentences, which is half of `total`

    def table(self) -> Table:
        return Similarities([self]).table()


class Similarities(Shown, list[Similarity]):
    """A list of similarities that prints as one table."""

    def table(self) -> Table:
        figures = ([one.total, *one.by_role.values()] for one in self)
        rows = [
            [one.a, one.b, *("" if x is None else number(x) for x in own)]
            for one, own in zip(self, figures, strict=True)
        ]
        notes = [WHOLE_NOTE] * any(one.of_whole is not None for one in self)
        return Table(["sentence", "other", "total", *ROLES, "frame"], rows, notes)
