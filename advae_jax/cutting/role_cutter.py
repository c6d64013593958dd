"""The role cutter: a slot for each word, from an automaton that is fitted to plain text.

`spelling.py` says what it reads, `role_grammar.py` has its states and `role_fit.py` fits them.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from advae_jax.cutting.automaton import Automaton
from advae_jax.cutting.hmm import likeliest_labels, one_thread
from advae_jax.cutting.interface import Cut
from advae_jax.cutting.lexicon import Lexicon
from advae_jax.cutting.role_fit import fit_automaton
from advae_jax.cutting.role_grammar import FRAME, OBJECT, SAME, SAYS, SPEAKER, SUBJECT, VERB
from advae_jax.cutting.spelling import SIGNS, encode, lexicon_of, past_aside, spell
from advae_jax.data.batches import grouped
from advae_jax.settings import Settings

Spans = dict[int, tuple[int, int]]  # by role, its first word and the one after its last

MOST_TOKENS = 2_000_000  # counted, for the lexicon and the first guess


def _spans(labels: Sequence[int], positions: Sequence[int]) -> Spans:
    """Each role is the first run of its label, with the unread marks and asides inside it."""
    if SAYS in labels:
        labels = [{SPEAKER: SUBJECT, SAYS: VERB}.get(label, FRAME) for label in labels]
    spans: Spans = {}
    role = FRAME
    for label, at in zip(labels, positions, strict=True):
        if label not in (SAME, role):
            role = label if label < FRAME and label not in spans and at >= 0 else FRAME
        if role != FRAME:
            spans[role] = (spans[role][0] if role in spans else at), at + 1
    return spans


def _slots(spans: Spans, words: Sequence[str]) -> list[int]:
    """A noun takes the aside that follows it, and any role the mate of its odd quotation mark."""
    slots = [FRAME] * len(words)
    for role, (start, end) in spans.items():
        end = end if role == VERB else past_aside(words, end)
        if words[start:end].count('"') % 2:
            if end < len(words) and words[end] == '"':
                end += 1
            elif start and words[start - 1] == '"' and slots[start - 1] == FRAME:
                start -= 1
        slots[start:end] = [role] * (end - start)
    return slots


@dataclass(frozen=True)
class RoleCutter:
    in_role_order: ClassVar[bool] = True
    lexicon: Lexicon
    automaton: Automaton  # its `phrases` are the states' labels
    dummies: Sequence[str]  # after these words, the subject follows the verb: "THERE is a way"

    @cached_property
    def _moves(self) -> csr_array:
        return csr_array(self.automaton.moves[:-1, :-1].astype(np.float32))

    @classmethod
    def fit(cls, sentences: Sequence[str], settings: Settings) -> Self:
        """It draws no random number."""
        tokens = sum(sentence.count(" ") + 1 for sentence in sentences)
        spellings = list(map(spell, sentences[:: 1 + tokens // MOST_TOKENS]))
        lexicon = lexicon_of(spellings)
        return cls(lexicon, *fit_automaton(encode(spellings, lexicon), lexicon))

    @one_thread
    def cut(self, sentences: Sequence[str]) -> list[Cut]:
        spellings = list(map(spell, sentences))
        cuts: list[Cut] = [[FRAME] * len(spelling.words) for spelling in spellings]
        for rows, entries in grouped(encode(spellings, self.lexicon)):
            start, _, lattice = self.automaton.weights(entries)
            found = likeliest_labels(start, self._moves, lattice, self.automaton.phrases)
            for row, labels in zip(rows, found.T.tolist(), strict=True):
                words, _, positions = spellings[row]
                spans = _spans(labels, positions)
                subject = " ".join(words[slice(*spans.get(SUBJECT, (0, 0)))])
                if subject in self.dummies and OBJECT in spans:
                    spans[SUBJECT] = spans.pop(OBJECT)
                cuts[row] = _slots(spans, words)
        return cuts

    def knowing_only(self, words: Container[str]) -> Self:
        """The cutter to which all other words are rare ones."""
        known = self.lexicon.words
        kept = [entry for entry, word in enumerate(known) if word in SIGNS or word in words]
        table = self.automaton.words[[*kept, *range(len(known), len(self.lexicon))]]
        return type(self)(
            replace(self.lexicon, words=[known[entry] for entry in kept]),
            self.automaton._replace(words=table),
            [word for word in self.dummies if word in words],
        )

    def arrays(self) -> dict[str, np.ndarray]:
        dummies = np.array(" ".join(self.dummies))
        return self.lexicon.arrays() | self.automaton._asdict() | {"dummies": dummies}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: Settings) -> Self:
        automaton = Automaton(*(arrays[name] for name in Automaton._fields))
        return cls(Lexicon.from_arrays(arrays), automaton, arrays["dummies"].item().split())
