"""The first sentence of a string, as parsed words that know their place in it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from advae_jax.syntax.lexicon import FUNCTION_WORDS
from advae_jax.syntax.parser import load_pipeline

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

Span = tuple[int, int]  # characters
SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
BATCH_CHARACTERS = 20_000  # the parser's memory grows with the words in a batch

# One character for one, so that offsets hold.
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b-\u200f\u2060\ufeff\ud800-\udfff]")
_FINAL_MARK = re.compile(r"[.!?]+")


@dataclass(eq=False, slots=True)
class Word:
    text: str
    lower: str  # with a plain apostrophe
    start: int
    end: int
    index: int
    tag: str = ""  # Penn Treebank's
    dep: str = ""
    head: "Word | None" = field(default=None, repr=False)
    children: list["Word"] = field(default_factory=list, repr=False)

    def all(self, *deps: str) -> list["Word"]:
        return [child for child in self.children if child.dep in deps]

    def child(self, *deps: str) -> "Word | None":
        return next((child for child in self.children if child.dep in deps), None)

    def subtree(self) -> list["Word"]:
        found = [self]
        for word in found:
            found += word.children
        return found


class Phrase(NamedTuple):
    source: str  # the string that the words' offsets count in
    head: Word
    words: list[Word]

    @property
    def span(self) -> Span:
        return self.words[0].start, self.words[-1].end

    @property
    def text(self) -> str:
        return self.source[slice(*self.span)]


class Reading(NamedTuple):
    """A string to parse. `stand_ins` gives, by offset, words to show the parser instead."""

    text: str
    stand_ins: Mapping[int, str] = {}


def _first_sentence(tokens: list["Token"], cased: bool) -> list["Token"]:
    """By punctuation, which errs less than the parser's own sentence breaks."""
    begun = ended = False
    for index, token in enumerate(tokens[:-1]):
        word = token.text
        begun = begun or token.is_alpha
        ended = bool(_FINAL_MARK.fullmatch(word)) or (ended and word in "\"')]")
        if begun and token.whitespace_ and (ended or word[-1] == "."):
            after = tokens[index + 1]
            opens = after.is_title and after.lower_ in FUNCTION_WORDS  # "in the U.S. The dog"
            goes_on = cased and after.text[0].islower() and word != "."
            if opens or (ended and not goes_on and not word.endswith("..")):
                return tokens[: index + 1]
    return tokens


class Reader:
    def __init__(self) -> None:
        self._nlp = load_pipeline("en_core_web_sm")
        tokenizer: Any = self._nlp.tokenizer
        for clitic in ("'m", "'ve"):  # tokenised text has them apart
            tokenizer.add_special_case(clitic, [{"ORTH": clitic}])

    def _prepared(self, reading: Reading) -> tuple["Doc", list[Word]]:
        from spacy.tokens import Doc

        text, stand_ins = reading
        plain = _INVISIBLE.sub(" ", text.translate(_PLAIN_QUOTES))
        if plain.isupper() and plain.isascii():  # the parser takes capitals for names
            plain = plain.capitalize()
        tokens = [token for token in self._nlp.tokenizer(plain) if not token.is_space]
        tokens = _first_sentence(tokens, cased=not plain.islower())
        words = []
        for index, token in enumerate(tokens):
            start, end = token.idx, token.idx + len(token)
            words.append(Word(text[start:end], token.lower_, start, end, index))
        doc = Doc(
            self._nlp.vocab,
            words=[stand_ins.get(word.start) or plain[word.start : word.end] for word in words],
            spaces=[bool(token.whitespace_) for token in tokens],
            sent_starts=[word.index == 0 for word in words],
        )
        for word, token, copy in zip(words, tokens, doc, strict=True):
            if word.start not in stand_ins:
                copy.norm_ = token.norm_  # "wo" is "will"
        return doc, words

    def parse(self, readings: Sequence[Reading]) -> list[list[Word]]:
        sentences = []
        for part in parts([len(reading.text) for reading in readings], BATCH_CHARACTERS):
            docs, unparsed = zip(*map(self._prepared, readings[part]), strict=True)
            parsed = self._nlp.pipe(docs, batch_size=len(docs), disable=["attribute_ruler"])
            for doc, words in zip(parsed, unparsed, strict=True):
                for word, token in zip(words, doc, strict=True):
                    word.tag, word.dep, head = token.tag_, token.dep_, words[token.head.i]
                    if head is not word:
                        word.head = head
                        head.children.append(word)
                sentences.append(words)
        return sentences


def parts(sizes: Sequence[int], most: int) -> Iterator[slice]:
    """Cuts a list into runs. Each ends with the item that brings its size to `most`."""
    start = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if total >= most or end == len(sizes):
            yield slice(start, end)
            start, total = end, 0
