"""Cased pieces of words: no word is unknown, and a sentence comes back as it was written.

    The U.S. isn't in Tromsø.   →   <CAP> | the| U|.|S|.| is|n|'t| in| T|rom|s|ø|.

A piece is bytes, written in GPT-2's printable alphabet, and has the space that comes before it. A
word takes the longest piece that fits, then the next. So the list of pieces is all that a run
stores.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import compress, groupby

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from advae_jax.data.forms import paired_forms
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import MARKERS, PAD, PLACEHOLDERS, UNKNOWN, Vocabulary

# A sentence's capital belongs to no phrase, so that "The dog" and "the dog" are one subject.
CAPITAL = "<CAP>"
NO_WORD = -1  # its owner
# Nor does the lack of a space after a bracket or a quotation mark: that is the mark's.
JOIN = "<JOIN>"
# Before a word that only begins like a verb's form, so that "pop|ped" can't turn into "pops|ped".
STEM = "<STEM>"
_BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
_DECODER = decoders.ByteLevel()
_RUNS = pre_tokenizers.Sequence(
    [
        pre_tokenizers.ByteLevel(add_prefix_space=False),  # letters, digits and marks apart
        pre_tokenizers.Split(Regex(".{1,100}"), "isolated"),  # a longer run would take minutes
    ]
)
MOST_SENTENCES = 40_000  # that pieces are learned from


@lru_cache(2**16)
def _is_mark(word: str) -> bool:
    return not any(map(str.isalnum, word))


def _written(sentence: Sentence) -> tuple[list[str], list[bool]]:
    """Each word behind its space if it has one, and whether JOIN comes before it.

    The first word is given a space, and so is one that JOIN ties to a mark.
    """
    words: list[str] = []
    joined, done = [], 0
    for start, end in sentence.offsets:
        word = sentence.text[done if words else start : end]
        joined.append(bool(words) and word[:1].isalnum() and _is_mark(words[-1]))
        words.append(" " * (joined[-1] or not words) + word)
        done = end
    return words, joined


def _opening(words: Sequence[str]) -> int:
    """The place of the first that is no mark."""
    return next((at for at, word in enumerate(words) if not _is_mark(word)), 0)


def _tidy(word: str) -> str:
    """Half of an emoji has no bytes."""
    return re.sub(r"\s+", " ", word).encode(errors="replace").decode()


class Pieces(Vocabulary):
    """Its `words` are pieces, the commonest first. One may be followed by a space and its form in
    the other number.
    """

    def __init__(self, words: Iterable[str]) -> None:
        lines = [line.partition(" ") for line in words]
        super().__init__(piece for piece, _, _ in lines)
        self.words = tuple(map("".join, lines))
        self.forms = tuple((self._ids[own], self._ids[other]) for own, _, other in lines if other)
        self.unwritten |= {UNKNOWN}
        ids = self._ids | {MARKERS[UNKNOWN]: UNKNOWN}
        splitter = Tokenizer(
            models.WordPiece(ids, unk_token=MARKERS[UNKNOWN], continuing_subword_prefix="")
        )
        splitter.pre_tokenizer = _RUNS
        paired = {index for pair in self.forms for index in pair}

        def split(word: str) -> list[int]:
            found: list[int] = splitter.encode(_tidy(word)).ids or [UNKNOWN]
            return [ids[STEM], *found] if found[1:] and found[0] in paired else found

        self._split = lru_cache(2**18)(split)

    @classmethod
    def learned_from(
        cls, sentences: Sequence[Sentence], most: int, min_count: int, first: Sequence[str] = ()
    ) -> "Pieces":
        """By byte-pair encoding. A sentence's first word counts without its capital."""
        uses: Counter[str] = Counter()
        sentences = sentences[:: 1 + len(sentences) // MOST_SENTENCES]
        for sentence in sentences:
            words, _ = _written(sentence)
            words[_opening(words)] = words[_opening(words)].lower()
            uses.update(words)
        merger = Tokenizer(models.BPE())
        merger.pre_tokenizer = _RUNS
        trainer = trainers.BpeTrainer(
            vocab_size=most, min_frequency=min_count, initial_alphabet=_BYTES, show_progress=False
        )
        merger.train_from_iterator(map(_tidy, uses.elements()), trainer)
        merged, counts = cls(sorted(merger.get_vocab())), Counter[str]()
        for word, count in uses.items():
            for index in merged._split(word):
                counts[merged.spellings[index]] += count
        kept = {*_BYTES, *(piece for piece in merged.words if counts[piece] >= min_count)}
        ranked = sorted(kept, key=lambda piece: (-counts[piece], piece))
        return cls([*first, CAPITAL, JOIN, STEM, *ranked])._with_forms(sentences)

    def _with_forms(self, sentences: Sequence[Sentence]) -> "Pieces":
        names, ids = self.spellings, self.encode(sentences)
        forms = paired_forms([_DECODER.decode([name]) for name in names], ids[ids != PAD])
        lines = [f"{own} {names[forms[i]]}" if i in forms else own for i, own in enumerate(names)]
        return Pieces(lines[len(MARKERS) :])

    def __contains__(self, word: object) -> bool:
        return True

    def __reduce__(self) -> tuple[type, tuple[Sequence[str]]]:
        return Pieces, (self.words,)

    def read(self, sentence: Sentence) -> tuple[list[int], Sequence[int]]:
        words, joined = _written(sentence)
        found, first = list(map(self._split, words)), _opening(words)
        capital = bool(words) and words[first][0] == " " and words[first][1:2].isupper()
        if capital:
            lower = words[first][:2].lower() + words[first][2:]
            plain = self._split(lower)
            # Only a common word loses its capital. Any other may be a name.
            is_common = len(plain) == 1 and (len(found[first]) > 1 or plain < found[first])
            if is_common and lower[:2].upper() + lower[2:] == words[first]:
                found[first] = plain
        for at in compress(range(len(words)), joined):
            found[at - 1] = [*found[at - 1], self._ids[JOIN]]
        ids = [self._ids[CAPITAL]] * capital + [index for word in found for index in word]
        return ids, [NO_WORD] * capital + [at for at, word in enumerate(found) for _ in word]

    def text_of(self, ids: Sequence[int]) -> str:
        pieces = [self.spellings[index] for index in ids]
        kept = (piece for piece in pieces if piece not in (CAPITAL, STEM))
        runs = (list(run) for is_join, run in groupby(kept, JOIN.__eq__) if not is_join)
        text = " ".join("".join(_DECODER.decode(run).lstrip(" ") for run in runs).split())
        letters = (at for at, character in enumerate(text) if character.isalnum())
        first = next(letters, 0) if CAPITAL in pieces else len(text)
        return text[:first] + text[first : first + 1].upper() + text[first + 1 :]

    @property
    def from_the_text(self) -> set[str]:
        return {*self._ids} - {*PLACEHOLDERS, CAPITAL, JOIN, STEM, *_BYTES}
