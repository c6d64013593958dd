"""A dependency parse, whichever parser made it."""

import sys
from collections.abc import Sequence
from typing import NamedTuple, Protocol

Span = tuple[int, ...]  # token positions, in order
Spans = dict[str, Span]  # by role or label; one that a sentence lacks has no entry
ROOT = "ROOT"


class Parse(NamedTuple):
    words: tuple[str, ...]
    tags: tuple[str, ...]  # universal parts of speech
    heads: tuple[int, ...]  # from 0; a root is its own head
    labels: tuple[str, ...]  # a root's is ROOT
    universal: bool = False  # Universal Dependencies, or else ClearNLP as in spaCy's English

    def first(self, *labels: str) -> int | None:
        return next((index for index, label in enumerate(self.labels) if label in labels), None)

    def children(self, head: int, *labels: str) -> list[int]:
        """The dependents of `head`; with `labels`, only those that have one of them."""
        return [
            index
            for index, parent in enumerate(self.heads)
            if parent == head != index and (not labels or self.labels[index] in labels)
        ]

    def subtree(self, head: int, without: Sequence[int] = ()) -> Span:
        found = [head]
        for index in found:
            found += [c for c in self.children(index) if c not in found and c not in without]
        return tuple(sorted(found))

    def text(self, span: Span) -> str:
        return " ".join(self.words[index] for index in span)


class Parser(Protocol):
    """Parses sentences that are already tokens joined by spaces, and keeps those tokens."""

    name: str  # with its version, since scores from different parsers can't be compared

    def parse(self, sentences: Sequence[str]) -> list[Parse]: ...


class ParseOnce:
    """A parser that remembers, so that all analyses share one parse of each sentence."""

    def __init__(self, parser: Parser, most: int = sys.maxsize) -> None:
        self.name, self._parser, self._most = parser.name, parser, most
        self._known = {"": Parse((), (), (), ())}

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        if new := [text for text in dict.fromkeys(sentences) if text not in self._known]:
            self._known.update(zip(new, self._parser.parse(new), strict=True))
        parses = [self._known[sentence] for sentence in sentences]
        if len(self._known) > self._most:
            self._known = {"": self._known[""]}
        return parses
