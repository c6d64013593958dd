"""What counting alone says about words, before the automaton has read a sentence."""

import string
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from jaxtyping import Float

PerEntry = Float[np.ndarray, " entries"]

LEAST_USES, MOST_WORDS = 3, 8000  # any other word is rare
LEAST_WORDS_WITH_ENDING, MOST_ENDINGS = 15, 1000
COMMON = 1e-3  # a word with this share of all tokens is as likely a function word as not
VERBS = {"finite transitive", "finite intransitive", "helped transitive", "helped intransitive"}
LINKS = {"link", "noun link"}
CLOSED = {"pronoun", "auxiliary", "adverb", "particle", "infinitive", "conjunction", *LINKS}


def _letters(words: Iterable[str]) -> list[str]:
    """Letters and digits, and the other characters that many words contain."""
    spelled = [characters for characters in map(set, words) if len(characters) > 1]
    counts = Counter(character for characters in spelled for character in characters)
    common = {character for character, count in counts.items() if count > len(spelled) / 20}
    return sorted(common | {*filter(str.isalpha, counts), *string.digits})


def _endings(word: str) -> list[str]:
    return [word[-size:] for size in (3, 2, 1)]


@dataclass(frozen=True)
class Lexicon:
    """Its entries are the words, then the endings, then one for every other rare word."""

    words: Sequence[str]
    endings: Sequence[str]
    letters: Sequence[str]

    @classmethod
    def from_sentences(cls, sentences: Sequence[str]) -> Self:
        return cls.from_uses(Counter(word for one in sentences for word in one.split()))

    @classmethod
    def from_uses(cls, uses: Counter[str], most: int = MOST_WORDS) -> Self:
        words = [word for word, count in uses.most_common(most) if count >= LEAST_USES]
        rare = sorted(uses.keys() - words)
        shared = Counter(end for word in rare for end in _endings(word) if len(word) > len(end) + 1)
        endings = [e for e, n in shared.most_common(MOST_ENDINGS) if n >= LEAST_WORDS_WITH_ENDING]
        return cls(words, endings, _letters(uses))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[f"lexicon_{field.name}"].item().split() for field in fields(cls)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {f"lexicon_{name}": np.array(" ".join(words)) for name, words in vars(self).items()}

    def __len__(self) -> int:
        return len(self.words) + len(self.endings) + 1

    def index(self) -> Callable[[str], int]:
        """The function that gives a word's entry."""
        words = {word: entry for entry, word in enumerate(self.words)}
        endings = {ending: entry for entry, ending in enumerate(self.endings, len(words))}
        other = len(self) - 1

        def rare(word: str) -> int:
            return next((endings[end] for end in _endings(word) if end in endings), other)

        return lambda word: words[word] if word in words else rare(word)

    def encode(self, sentences: Iterable[str]) -> list[list[int]]:
        """Each sentence's entries, less the marks that close it.

        A mark is one character, perhaps repeated, that isn't among the letters.
        """
        entry, rows = self.index(), []
        for sentence in sentences:
            tokens = sentence.split()
            while tokens and len(set(tokens[-1])) == 1 and tokens[-1][0] not in self.letters:
                tokens.pop()
            rows.append(list(map(entry, tokens)))
        return rows


def ramp(value: PerEntry, low: float, high: float) -> PerEntry:
    return np.clip((value - low) / (high - low), 0, 1)


class Usage:
    """How often each entry is used, where, and beside which others."""

    def __init__(self, rows: Sequence[Sequence[int]], lexicon: Lexicon) -> None:
        def count(entries: Iterable[int]) -> PerEntry:
            return np.bincount(np.fromiter(entries, int), minlength=len(lexicon)).astype(float)

        self.uses = count(entry for row in rows for entry in row) + 0.01
        self.first, self.last = (count(row[edge] for row in rows if row) for edge in (0, -1))
        self.left = np.array([entry for row in rows for entry in row[:-1]], int)
        self.right = np.array([entry for row in rows for entry in row[1:]], int)
        self.share = self.uses / self.uses.sum()
        self.share[len(lexicon.words) :] = COMMON / 50  # an ending stands for many rare words
        self.common = self.share / (self.share + COMMON)

    def _mean(self, values: PerEntry, entries: np.ndarray, neighbours: np.ndarray) -> PerEntry:
        """As if each entry also had two neighbours drawn at random."""
        total = np.bincount(entries, values[neighbours], len(values))
        return np.asarray((total + 2 * np.average(values, weights=self.uses)) / (self.uses + 2))

    def next_word(self, values: PerEntry) -> PerEntry:
        return self._mean(values, self.left, self.right)

    def word_before(self, values: PerEntry) -> PerEntry:
        return self._mean(values, self.right, self.left)

    def limit(self, kind: str) -> PerEntry:
        """A factor on each entry's weight in this kind, which the fit can't undo.

        It keeps the commonest words from being verbs, and rare ones from being function words.
        """
        if kind in VERBS:  # or "with" would be the verb of "a kitchen with a stove"
            return np.minimum(1, 5 * COMMON / self.share)
        return np.minimum(1, 3 * self.common) if kind in CLOSED else np.ones_like(self.uses)

    def first_guess(self) -> dict[str, PerEntry]:
        """How well each entry suits each kind, from 0 to about 1. All follows from the articles.

        They often begin a sentence, never end one, and come before words that do. Without this
        start, the fit can settle on "the" as a pronoun and "man" as its verb.
        """
        begins, ends = ((edge + 0.1) / (self.uses + 1) for edge in (self.first, self.last))
        article = self.first * self.next_word(ends) ** 2 / (1 + 200 * self.last / self.uses)
        nominal = ramp(self.word_before(1.0 * (article >= article.max() / 5)), 0, 0.2)
        leading = ramp(self.next_word(nominal), 0.2, 0.5) * (1 - nominal * (1 - begins))
        other, final = (1 - nominal) * (1 - leading), ramp(ends, 0, 0.05)
        determiner, function_word = leading * self.common, other * self.common
        nominal = np.maximum(nominal, ramp(self.word_before(determiner), 0, 0.5) ** 2)
        link = function_word * ramp(self.next_word(leading), 0, 0.3)
        return {
            "determiner": determiner,
            "modifier": nominal,
            "noun": nominal * (0.3 + final),
            "adjective": nominal * (0.1 + final),
            "lone": (1 - leading) * (0.1 + final),
            "pronoun": function_word * begins,
            "auxiliary": function_word * (1.1 - final),
            "particle": other * final,
            **dict.fromkeys(VERBS, other * (1.1 - self.common)),
            **dict.fromkeys(LINKS, link),
            **dict.fromkeys(("adverb", "infinitive", "conjunction"), function_word),
        }
