"""Words to ids and back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from advae_jax.data.sentence import Sentence

UNKNOWN, PAD, START, END = range(4)
MARKERS = ("<unk>", "<pad>", "<s>", "</s>")
# The first words of a model with a frame. In capitals, they can be no word of a text.
PLACEHOLDERS = ("<SUBJ>", "<VERB>", "<DOBJ>", "<POBJ>")


class Form(NamedTuple):
    """The ids of one verb, by its subject."""

    singular: int  # is, walks
    plain: int  # are, walk
    first: int  # after "I": am, walk


Forms = tuple[Form, ...]


class Vocabulary:
    """The markers, then the words. A marker is known by its id: `<pad>` in a text is a word."""

    forms: Forms = ()

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._ids = {word: index for index, word in enumerate(self.words, len(MARKERS))}
        self.spellings = MARKERS + self.words
        self.unwritten = {START, *(self._ids[word] for word in PLACEHOLDERS if word in self._ids)}

    @classmethod
    def from_sentences(
        cls, sentences: Iterable[str], min_count: int, unknown_word: str = ""
    ) -> "Vocabulary":
        """`unknown_word` is the corpus's own marker. Being no word, it is read as unknown."""
        counts = Counter(word for sentence in sentences for word in sentence.split())
        if unknown_word:  # ours too, so that what the model writes can be read back
            del counts[unknown_word], counts[MARKERS[UNKNOWN]]
        kept = (word for word, count in counts.items() if count >= min_count)
        return cls(sorted(kept, key=lambda word: (-counts[word], word)))

    def __len__(self) -> int:
        return len(self.spellings)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    @property
    def from_the_text(self) -> set[str]:
        """The entries that say something of the training text."""
        return {*self.words} - {*PLACEHOLDERS}

    def read(self, sentence: Sentence) -> tuple[list[int], Sequence[int]]:
        """Its ids, and which of its words each is of."""
        ids = [self._ids.get(word, UNKNOWN) for word in sentence.split()]
        return ids, range(len(ids))

    def ids(self, sentence: Sentence) -> list[int]:
        return self.read(sentence)[0]

    def owners(self, sentence: Sentence) -> Sequence[int]:
        return self.read(sentence)[1]

    def text_of(self, ids: Sequence[int]) -> str:
        return " ".join(self.spellings[index] for index in ids)

    def encode(
        self, sentences: Sequence[Sentence], length: int = 0
    ) -> Int[np.ndarray, "sentences length"]:
        """Each row holds the ids, the end marker, then padding: by default, the least."""
        rows = [[*self.ids(sentence), END] for sentence in sentences]
        ids = np.full((len(rows), length or max(map(len, rows), default=1)), PAD, np.int32)
        for padded, row in zip(ids, rows, strict=True):
            padded[: len(row)] = row
        return ids

    def written(self, targets: Iterable[int], most: int | None = None) -> str:
        """The text of a decoder's targets, less what stands between phrases."""
        return self.text_of([index for index in targets if index not in self.unwritten][:most])

    def decode(
        self, ids: Int[np.ndarray, "sentences length"], most: int | None = None
    ) -> list[str]:
        """The text of each row, up to its end marker."""
        return [self.written(row[: [*row, END].index(END)], most) for row in ids.tolist()]

    def unknown_rate(self, sentences: Iterable[str]) -> float:
        unknown = [word not in self for sentence in sentences for word in sentence.split()]
        return sum(unknown) / max(len(unknown), 1)
