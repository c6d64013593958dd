"""Cased pieces of words: no word is unknown, and a sentence comes back as it was written.

    The U.S. isn't in Tromsø.   →   <CAP> | the| U|.|S|.| is|n|'t| in| T|rom|s|ø|.

A piece is bytes, written in GPT-2's printable alphabet, and has the space that comes before it. A
word takes the longest piece that fits, then the next. So the list of pieces is all that a run
stores.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, compress, groupby
from typing import NamedTuple

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers

from advae_jax.data import capitals
from advae_jax.data.forms import irregular_verbs, regular_verbs
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import END, MARKERS, PLACEHOLDERS, UNKNOWN, Form, Vocabulary

# A sentence's capital belongs to no phrase, so that "The dog" and "the dog" are one subject.
CAPITAL = "<CAP>"
NO_WORD = -1  # its owner
# Nor does the lack of a space after a bracket or a quotation mark: that is the mark's.
JOIN = "<JOIN>"
# Before a word that only begins like a verb's form, so that "pop|ped" can't turn into "pops|ped".
STEM = "<STEM>"
_BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
_FIRST_WORD = re.compile(r"[^\W_]+")
_DECODER = decoders.ByteLevel()
_RUNS = pre_tokenizers.Sequence(
    [
        pre_tokenizers.ByteLevel(add_prefix_space=False),  # letters, digits and marks apart
        pre_tokenizers.Split(Regex(".{1,100}"), "isolated"),  # a longer run would take minutes
    ]
)
# The most sentences that pieces are learned from, and that their forms and capitals are.
MOST_SENTENCES, MOST_READ = 40_000, 200_000


class Dictionary(NamedTuple):
    """What a model that isn't unsupervised may know of words, besides what its text shows."""

    words: Sequence[str]  # each gets a piece of its own
    verbs: Sequence[tuple[str, str, str]]  # in the order of `Form`


def as_piece(word: str) -> str:
    return "".join(run for run, _ in _RUNS.pre_tokenize_str(" " + word))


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


def _capitalised(text: str) -> str:
    """A first word that has an early capital, as "eBay" and "macOS" have, stays as it is."""
    word = _FIRST_WORD.search(text)
    if not word or any(map(str.isupper, word[0][:4])):
        return text
    return text[: word.start()] + word[0][0].upper() + text[word.start() + 1 :]


def _tidy(word: str) -> str:
    """Half of an emoji has no bytes."""
    return re.sub(r"\s+", " ", word).encode(errors="replace").decode()


class Pieces(Vocabulary):
    """Its `words` are lines, one for each piece, the commonest first. After a piece may come its
    other forms (`forms.py`), and after a tab its odds of beginning a name (`capitals.py`).
    """

    def __init__(self, words: Iterable[str]) -> None:
        lines = tuple(words)
        fields = [line.partition("\t") for line in lines]
        spelled = [pieces.split(" ") for pieces, _, _ in fields]
        super().__init__(pieces[0] for pieces in spelled)
        self.words = lines
        self.forms = tuple(
            Form(*(self._ids[piece] for piece in (pieces[0], pieces[1], pieces[-1])))
            for pieces in spelled
            if pieces[1:]
        )
        self._odds = {
            index: capitals.Odds(*map(int, odds.split()))
            for index, (_, _, odds) in enumerate(fields, len(MARKERS))
            if odds
        }
        self.unwritten |= {UNKNOWN}
        ids = self._ids | {MARKERS[UNKNOWN]: UNKNOWN}
        splitter = Tokenizer(
            models.WordPiece(ids, unk_token=MARKERS[UNKNOWN], continuing_subword_prefix="")
        )
        splitter.pre_tokenizer = _RUNS
        paired = {index for form in self.forms for index in form}

        def split(word: str) -> list[int]:
            # "é" may be one character or two. Either is read in the form that the pieces know.
            word = _tidy(word)
            forms = dict.fromkeys(unicodedata.normalize(form, word) for form in ("NFC", "NFD"))
            found: list[int] = min((splitter.encode(f).ids for f in forms), key=len) or [UNKNOWN]
            return [ids[STEM], *found] if found[1:] and found[0] in paired else found

        self._split = lru_cache(2**16)(split)

    @classmethod
    def learned_from(
        cls,
        sentences: Sequence[Sentence],
        most: int,
        min_count: int,
        first: Sequence[str] = (),
        dictionary: Dictionary | None = None,
    ) -> "Pieces":
        """By byte-pair encoding. A sentence's first word keeps its capital only as a name."""
        texts = [
            words[_opening(words) :]
            for words, _ in map(_written, sentences[:: 1 + len(sentences) // MOST_READ])
        ]
        inside, uses = capitals.uses_inside(texts), Counter[str]()
        for words in texts:
            words[0] = words[0] if inside.is_name(words[0]) else capitals.lowered(words[0])
        uses.update(chain(*texts[:: 1 + len(texts) // MOST_SENTENCES]))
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
        added = map(as_piece, dictionary.words if dictionary else ())
        plain = cls(dict.fromkeys([*first, CAPITAL, JOIN, STEM, *ranked, *added]))
        if dictionary:
            forms = plain._known_forms(dictionary)
        else:
            plain, forms = plain._with_forms_in(texts, 2 * min_count)
        names, odds = plain.spellings, capitals.odds_of_pieces(inside, plain._split)
        lines = list(names)
        for form in forms:
            shown = form if form.first != form.plain else form[:2]
            lines[form.singular] = " ".join(names[index] for index in shown)
        for index, numbers in odds.items():
            lines[index] += "\t" + " ".join(map(str, numbers))
        return cls(lines[len(MARKERS) :])

    def _with_forms_in(
        self, texts: Sequence[Sequence[str]], least: int
    ) -> tuple["Pieces", list[Form]]:
        """Only a whole piece can agree, so the rarer verbs' forms are added after these."""
        text = [i for words in texts for i in (*chain(*map(self._split, words)), END)]
        pieces = list(map(self.piece, range(len(self))))
        forms = irregular_verbs(pieces, np.array(text))
        irregular = [[pieces[index] for index in form] for form in forms]
        verbs = regular_verbs(texts, irregular, {*pieces}, least)
        regular = [[as_piece(word[1:]) for word in two] for two in verbs]
        wider = Pieces(dict.fromkeys([*self.words, *chain(*regular)]))
        ids = wider._ids
        return wider, forms + [Form(ids[s], ids[plain], ids[plain]) for s, plain in regular]

    def _known_forms(self, dictionary: Dictionary) -> list[Form]:
        found, taken = [], set[int]()
        for verb in dictionary.verbs:
            ids = [self._ids.get(as_piece(word), UNKNOWN) for word in verb]
            if UNKNOWN not in ids and ids[0] != ids[1] and taken.isdisjoint(ids):
                found.append(Form(*ids))
                taken.update(ids)
        return found

    def piece(self, index: int) -> str:
        """As text, with its space."""
        return str(_DECODER.decode([self.spellings[index]]))

    def __contains__(self, word: object) -> bool:
        return True

    def __reduce__(self) -> tuple[type, tuple[Sequence[str]]]:
        return Pieces, (self.words,)

    def read(self, sentence: Sentence) -> tuple[list[int], Sequence[int]]:
        words, joined = _written(sentence)
        found, first = list(map(self._split, words)), _opening(words)
        word, following = [*words[first : first + 2], "", ""][:2]
        capital = word[:1] == " " and word[1:2].isupper()
        if capital:
            lower = capitals.lowered(word)
            comes_back = _capitalised(lower) == word
            if comes_back and not capitals.is_name(word, following, self._odds, self._split):
                found[first] = self._split(lower)
        elif self._odds:  # "eBay" begins a sentence as properly as "Apple" does
            capital = any(map(str.isupper, capitals.head(word))) and _capitalised(word) == word
        for at in compress(range(len(words)), joined):
            found[at - 1] = [*found[at - 1], self._ids[JOIN]]
        ids = [self._ids[CAPITAL]] * capital + [index for word in found for index in word]
        return ids, [NO_WORD] * capital + [at for at, word in enumerate(found) for _ in word]

    def text_of(self, ids: Sequence[int]) -> str:
        pieces = [self.spellings[index] for index in ids]
        kept = (piece for piece in pieces if piece not in (CAPITAL, STEM))
        runs = (list(run) for is_join, run in groupby(kept, JOIN.__eq__) if not is_join)
        text = " ".join("".join(_DECODER.decode(run).lstrip(" ") for run in runs).split())
        return _capitalised(text) if CAPITAL in pieces else text

    @property
    def from_the_text(self) -> set[str]:
        return {*self._ids} - {*PLACEHOLDERS, CAPITAL, JOIN, STEM, *_BYTES}
