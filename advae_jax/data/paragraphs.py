"""Paragraphs → sentences, with spaCy's sentencizer, which goes by punctuation alone."""

import itertools
import re
from collections.abc import Iterable, Iterator

_HEADING = re.compile(r"\s*(=.*=|#{1,6} .*)\s*")  # WikiText's and Markdown's
_OPENING_MARKS = "\"'`“‘«([{<¿¡"


def split_paragraphs(texts: Iterable[str]) -> Iterator[str]:
    """The sentences of each text, as they were written. A heading is no sentence."""
    from spacy.lang.en import English  # slow to import

    nlp = English()
    nlp.add_pipe("sentencizer")
    for text in texts:
        if _HEADING.fullmatch(text):
            continue
        nlp.max_length = max(nlp.max_length, len(text))
        # The sentencizer leaves an opening mark with the sentence before, and may cut a word.
        starts = (len(text[: s.start_char].rstrip(_OPENING_MARKS)) for s in nlp(text).sents)
        cuts = [start for start in starts if start and text[start - 1].isspace()]
        for start, end in itertools.pairwise([0, *cuts, len(text)]):
            yield text[start:end]
