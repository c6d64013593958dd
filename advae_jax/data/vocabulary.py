"""Words to ids and back."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

UNKNOWN, PAD, START, END = range(4)
MARKERS = ("<unk>", "<pad>", "<s>", "</s>")
# The first words of a model with a frame. In capitals, they can be no word of a text.
PLACEHOLDERS = ("<SUBJ>", "<VERB>", "<DOBJ>", "<POBJ>")


class Vocabulary:
    """The markers, then the words. A marker is known by its id alone: `<pad>` in a text is a word.

    Sentences here are tokens joined by single spaces.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._ids = {word: index for index, word in enumerate(self.words, len(MARKERS))}
        self._spellings = MARKERS + self.words
        self._unwritten = {START, *(self._ids[word] for word in PLACEHOLDERS if word in self._ids)}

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
        return len(self._spellings)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def encode(self, sentences: Sequence[str], length: int) -> Int[np.ndarray, "sentences length"]:
        """Each row holds the words, the end marker, then padding."""
        ids = np.full((len(sentences), length), PAD, np.int32)
        for row, sentence in zip(ids, sentences, strict=True):
            words = sentence.split()
            row[: len(words) + 1] = [*(self._ids.get(word, UNKNOWN) for word in words), END]
        return ids

    def decode(
        self, ids: Int[np.ndarray, "sentences length"], most: int | None = None
    ) -> list[str]:
        """The words of each row, up to its end marker, less what stands between phrases."""
        rows = (row[: row.index(END)] if END in row else row for row in ids.tolist())
        kept = ([index for index in row if index not in self._unwritten] for row in rows)
        return [" ".join(self._spellings[index] for index in row[:most]) for row in kept]

    def unknown_rate(self, sentences: Iterable[str]) -> float:
        unknown = [word not in self._ids for sentence in sentences for word in sentence.split()]
        return sum(unknown) / max(len(unknown), 1)
