"""A dependency parse, whichever parser made it."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, Protocol, TypeVar

Span = tuple[int, ...]  # token positions, in order
Spans = dict[str, Span]  # by role or label; one that a sentence lacks has no entry
ROOT = "ROOT"
T = TypeVar("T")


class Parse(NamedTuple):
    words: tuple[str, ...]
    tags: tuple[str, ...]  # universal parts of speech
    heads: tuple[int, ...]  # from 0; a root is its own head
    labels: tuple[str, ...]  # a root's is ROOT
    universal: bool = False  # Universal Dependencies, or else ClearNLP as in spaCy's English
    fine_tags: tuple[str, ...] = ()  # the treebank's own, which for English are Penn's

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

    @property
    def name(self) -> str:
        """With its version, since scores from different parsers can't be compared."""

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


class ParseAhead(ParseOnce):
    """It parses in a thread of its own, so that the model can go on writing. Close it after use."""

    _AT_ONCE = 512  # sentences; a Ctrl-C waits for no more

    def __init__(self, parser: Parser) -> None:
        super().__init__(parser)
        self._thread = ThreadPoolExecutor(1)
        self._coming: dict[str, Future[None]] = {}

    def _learn(self, sentences: list[str]) -> None:
        self._known.update(zip(sentences, self._parser.parse(sentences), strict=True))

    def begin(self, sentences: Iterable[str]) -> None:
        new = [text for text in dict.fromkeys(sentences) if text and text not in self._coming]
        for start in range(0, len(new), self._AT_ONCE):
            part = new[start : start + self._AT_ONCE]
            self._coming |= dict.fromkeys(part, self._thread.submit(self._learn, part))

    def parse(self, sentences: Sequence[str]) -> list[Parse]:
        self.begin(sentences)
        for future in {self._coming[text] for text in sentences if text}:
            future.result()
        return [self._known[text] for text in sentences]

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def remembering(parser: Parser) -> ParseOnce:
    return parser if isinstance(parser, ParseOnce) else ParseOnce(parser)


def expect(parser: Parser, sentences: Iterable[str]) -> None:
    """Tells a parser that works ahead which sentences will be asked for."""
    if isinstance(parser, ParseAhead):
        parser.begin(sentences)


def lagging(items: Iterable[T], by: int) -> Iterator[T]:
    """Each item, once `by` more have been made: the parser has that long for its sentences."""
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > by:
            yield waiting.popleft()
    yield from waiting
