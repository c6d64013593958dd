"""Consecutive phrases from spaCy's dependency parse. It is supervised."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from advae_jax.cutting.interface import Cut
from advae_jax.cutting.parsed_roles import SupervisedCutter
from advae_jax.data.sentence import Sentence
from advae_jax.syntax.parser import SpacyParser
from advae_jax.syntax.parses import ROOT, Parse, ParseOnce

_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "expl")
_HELPERS = ("aux", "auxpass")
_OBJECTS = ("dobj", "attr", "acomp")
_ADDITIONS = ("prep", "relcl", "acl", "nmod")

MOST_REMEMBERED = 50_000  # parses; an evaluation cuts the same sentences many times


def _is_verb(parse: Parse, index: int) -> bool:
    return parse.tags[index] in ("VERB", "AUX")


def _main_word(parse: Parse) -> int:
    """The root or, in a caption such as "a man riding a horse", its participle."""
    root = parse.first(ROOT) or 0
    if _is_verb(parse, root):
        return root
    return next((i for i in parse.children(root, "acl") if i > root and _is_verb(parse, i)), root)


def _past_verb(parse: Parse, verb: int) -> tuple[int, int]:
    """The end of "is not", "picks up" or "tries to catch", and the last verb in it."""
    end = verb + 1
    while end < len(parse.words) and (
        end in parse.children(verb, "prt") or parse.words[end] in ("not", "n't")
    ):
        end += 1
    for chained in parse.children(verb, "xcomp"):
        follows = parse.subtree(chained)[0] == end and not parse.children(chained, *_SUBJECTS)
        if follows and _is_verb(parse, chained):
            return _past_verb(parse, chained)
    return end, verb


def _past_noun(parse: Parse, head: int) -> int:
    """The end of a noun phrase, before whatever is added to it; but "of tea" stays with "cup"."""
    span = parse.subtree(head)
    added = [i for i in span if i > head and parse.labels[i] in _ADDITIONS]
    starts = (parse.subtree(index)[0] for index in added)
    return min((start for start in starts if parse.words[start] != "of"), default=span[-1] + 1)


def boundaries(parse: Parse) -> list[int]:
    """Where the verb group, the object or complement, and the rest begin.

    An auxiliary before the subject, as in a question, stays with the subject.
    """
    main = _main_word(parse)
    subject = max((i for i in parse.children(main, *_SUBJECTS) if i < main), default=-1)
    helpers = [index for index in parse.children(main, *_HELPERS) if subject < index < main]
    if not _is_verb(parse, main):
        return [_past_noun(parse, main)] * 3
    end, verb = _past_verb(parse, main)
    objects = [index for index in parse.children(verb, *_OBJECTS) if index >= end]
    return [min(helpers, default=main), end, _past_noun(parse, objects[0]) if objects else end]


def phrases_of(parse: Parse, count: int) -> Cut:
    ends = np.maximum.accumulate(boundaries(parse))
    numbers = np.searchsorted(ends, range(len(parse.words)), side="right")
    return list(np.minimum(numbers, count - 1).tolist())


class ParsedCutter(SupervisedCutter):
    @cached_property
    def _parser(self) -> ParseOnce:
        return ParseOnce(SpacyParser(), most=MOST_REMEMBERED)

    def cut(self, sentences: Sequence[Sentence]) -> list[Cut]:
        return [phrases_of(p, self.count) if p.words else [] for p in self._parser.parse(sentences)]
