"""The role cutter's slots, taken from spaCy's parse. It is supervised."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from advae_jax.cutting.interface import Cut, runs_of
from advae_jax.cutting.role_grammar import FRAME
from advae_jax.data.sentence import Sentence, Span
from advae_jax.settings import Settings
from advae_jax.syntax.clauses import Clause
from advae_jax.syntax.form import head_word, lemmatised
from advae_jax.syntax.reading import shared_reader
from advae_jax.syntax.roles import ROLES


class ParsedCut(list[int]):
    """A slot for each word, and each slot's phrase as a pretrained encoder is to read it."""

    def __init__(
        self, sentence: Sentence, spans: Mapping[str, Span], clause: Clause | None
    ) -> None:
        """A word goes with its first character: the parser splits some words that we keep whole."""

        def slot(at: int) -> int:
            own = (ROLES.index(role) for role, (start, end) in spans.items() if start <= at < end)
            return next(own, FRAME)

        super().__init__(slot(start) for start, _ in sentence.offsets)
        runs = zip((*ROLES, "frame"), runs_of(sentence, self, FRAME + 1), strict=True)
        self.phrases = [lemmatised(sentence.text, name, own, clause) for name, own in runs]
        heads = enumerate(clause and head_word(clause, role) for role in ROLES)
        # By slot, the first character of the word that its phrase's form belongs to.
        self.head_starts = {at: head.start for at, head in heads if head}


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
    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        records = [one if isinstance(one, Sentence) else Sentence(one) for one in sentences]
        clauses = shared_reader().clauses([one.text for one in records])
        return [
            ParsedCut(one, clause.spans if clause else {}, clause)
            for one, clause in zip(records, clauses, strict=True)
        ]
