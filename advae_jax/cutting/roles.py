"""The role cutter: a slot for each word, from an automaton that is fitted to plain text."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import ClassVar, Self

import numpy as np

from advae_jax.cutting.automaton import Automaton, grouped
from advae_jax.cutting.hmm import likeliest_labels, one_thread
from advae_jax.cutting.interface import Cut
from advae_jax.cutting.lexicon import Lexicon
from advae_jax.cutting.role_fit import fit_automaton
from advae_jax.cutting.role_grammar import FRAME, OBJECT, SAME, SAYS, SPEAKER, SUBJECT, VERB
from advae_jax.cutting.spelling import CLOSE, MARKS, NAME, OPEN, SIGNS, Spelling, sign_of, spell
from advae_jax.settings import Settings

MOST_WORDS = 16_000


def _lexicon(sentences: Sequence[str], spellings: Sequence[Spelling]) -> Lexicon:
    """Of the words that aren't nearly always names."""
    uses = Counter(chain.from_iterable(spelling.tokens for spelling in spellings))
    names: Counter[str] = Counter()
    for sentence, (tokens, positions) in zip(sentences, spellings, strict=True):
        if NAME in tokens:
            words = sentence.split()
            names.update(words[at] for token, at in zip(tokens, positions, strict=True) if token == NAME)
    plain: Counter[str] = Counter()
    for token, count in uses.items():
        if token not in SIGNS and names[word := token.lower()] <= 5 * uses[word]:
            plain[word] += count
    found = Lexicon.from_uses(plain, with_endings=True, most=MOST_WORDS)
    return Lexicon([*SIGNS, *sorted(found.words)], found.endings, [])


def _encode(spellings: Iterable[Spelling], lexicon: Lexicon) -> list[list[int]]:
    index = lexicon.index()

    @cache
    def entry(token: str) -> int:
        if token in SIGNS or token == token.lower():
            return index(token)
        found = index(token.lower())  # an opening capital makes a name of an unknown word only
        return found if found < len(lexicon.words) else index(NAME)

    return [list(map(entry, spelling.tokens)) for spelling in spellings]


def _slots(labels: list[int], positions: list[int], words: list[str], dummies) -> list[int]:
    """Each role is the first run of its label, with all that stands inside it."""
    if SAYS in labels:
        labels = [{SPEAKER: SUBJECT, SAYS: VERB}.get(label, FRAME) for label in labels]
    spans: dict[int, list[int]] = {}
    current = FRAME
    for label, at in zip(labels, positions, strict=True):
        if label not in (SAME, current):
            current = label if label < FRAME and label not in spans and at >= 0 else FRAME
        if current != FRAME:
            spans.setdefault(current, [at, at])[1] = at
    if OBJECT in spans and SUBJECT in spans and " ".join(words[spans[SUBJECT][0] : spans[SUBJECT][1] + 1]) in dummies:
        spans[SUBJECT] = spans.pop(OBJECT)
    slots = [FRAME] * len(words)
    for slot, (first, last) in spans.items():
        if slot != VERB and words[last + 1 : last + 2] == ["("] and ")" in words[last:]:
            last = words.index(")", last)
        slots[first : last + 1] = [slot] * (last + 1 - first)
    return slots


@dataclass(frozen=True)
class RoleCutter:
    in_role_order: ClassVar[bool] = True
    has_frame: ClassVar[bool] = True
    lexicon: Lexicon
    automaton: Automaton
    dummies: Sequence[str] = ()

    @classmethod
    def fit(cls, sentences: Sequence[str], settings: Settings) -> Self:
        spellings = list(map(spell, sentences))
        lexicon = _lexicon(sentences, spellings)
        return cls(lexicon, fit_automaton(_encode(spellings, lexicon), lexicon))

    @one_thread
    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        spellings = list(map(spell, sentences))
        labels: dict[int, list[int]] = {}
        for rows, entries in grouped(_encode(spellings, self.lexicon)):
            found = likeliest_labels(*self.automaton.weights(entries), self.automaton.phrases)
            labels.update(zip(rows, found.T.tolist(), strict=True))
        return [
            _slots(labels.get(row, []), spelling.positions, sentence.split(), self.dummies)
            for row, (sentence, spelling) in enumerate(zip(sentences, spellings, strict=True))
        ]

    def knowing_only(self, words: Container[str]) -> Self:
        """The cutter to which all other words are rare ones."""
        known = self.lexicon.words
        kept = [at for at, word in enumerate(known) if word in SIGNS or word in words]
        table = self.automaton.words[[*kept, *range(len(known), len(self.lexicon))]]
        lexicon = replace(self.lexicon, words=[known[at] for at in kept])
        return type(self)(lexicon, self.automaton._replace(words=table))

    def arrays(self) -> dict[str, np.ndarray]:
        return self.lexicon.arrays() | self.automaton._asdict()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        automaton = Automaton(*(arrays[name] for name in Automaton._fields))
        return cls(Lexicon.from_arrays(arrays), automaton)
