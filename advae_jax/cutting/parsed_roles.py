"""The role cutter's ceiling: the same slots from spaCy's parse. It is supervised."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from advae_jax.cutting.interface import Cut
from advae_jax.cutting.older.parsed import SupervisedCutter
from advae_jax.cutting.role_grammar import FRAME
from advae_jax.data.sentence import Sentence, Span
from advae_jax.syntax.reading import ClauseReader
from advae_jax.syntax.roles import ROLES


def _slots(sentence: Sentence, spans: Mapping[str, Span]) -> Cut:
    """A word goes with its first character: the parser splits some words that we keep whole."""

    def slot(at: int) -> int:
        return next((ROLES.index(role) for role, (a, b) in spans.items() if a <= at < b), FRAME)

    return [slot(start) for start, _ in sentence.offsets]


class ParsedRoleCutter(SupervisedCutter):
    @cached_property
    def _reader(self) -> ClauseReader:
        return ClauseReader()

    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        records = [one if isinstance(one, Sentence) else Sentence(one) for one in sentences]
        return list(map(_slots, records, self._reader.spans([one.text for one in records])))
