"""The role cutter's slots, taken from spaCy's parse. It is supervised."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from advae_jax.cutting.interface import Cut
from advae_jax.cutting.role_grammar import FRAME
from advae_jax.data.sentence import Sentence, Span
from advae_jax.settings import Settings
from advae_jax.syntax.reading import ClauseReader
from advae_jax.syntax.roles import ROLES


def _slots(sentence: Sentence, spans: Mapping[str, Span]) -> Cut:
    """A word goes with its first character: the parser splits some words that we keep whole."""

    def slot(at: int) -> int:
        return next((ROLES.index(role) for role, (a, b) in spans.items() if a <= at < b), FRAME)

    return [slot(start) for start, _ in sentence.offsets]


@dataclass(frozen=True)
class SupervisedCutter:
    """The parser does the work, so there is nothing to learn, and no word is stored."""

    in_role_order: ClassVar[bool] = True
    count: int  # of phrases

    @classmethod
    def fit(cls, sentences: Sequence[Sentence], settings: Settings) -> Self:
        return cls(settings.model.num_variables)

    def knowing_only(self, words: Container[str]) -> Self:
        return self

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        return cls(settings.model.num_variables)


class ParsedRoleCutter(SupervisedCutter):
    @cached_property
    def _reader(self) -> ClauseReader:
        return ClauseReader()

    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        records = [one if isinstance(one, Sentence) else Sentence(one) for one in sentences]
        return list(map(_slots, records, self._reader.spans([one.text for one in records])))
