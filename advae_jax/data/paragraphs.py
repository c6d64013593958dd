"""Paragraphs → sentences, with spaCy's sentencizer, which goes by punctuation alone."""

import functools
import itertools
import re
from typing import Any

_WIKI_HEADING = re.compile(r"=+ [= ]*+[^=].* =+")
_HEADING = re.compile(r"=.*=|#{1,6} .*")  # WikiText's and Markdown's
_OPENING_MARKS = "\"'`“‘«([{<¿¡"
# Short words before a full stop are abbreviations as often as not. The last form is tokenised.
_BOUNDARY = re.compile(r"""\b[a-z]{2,}[.!?]["”']? +["“]?[A-Z]|[a-z]{5}[.!?] +\w|[^.] [.!?] \w""")


def are_paragraphs(texts: list[str]) -> bool:
    several = sum(bool(_BOUNDARY.search(text)) for text in texts)
    return several > len(texts) / 3 or any(map(_WIKI_HEADING.fullmatch, texts))


@functools.cache
def _sentencizer() -> Any:
    from spacy.lang.en import English  # slow to import

    nlp = English(max_length=2**30)
    nlp.add_pipe("sentencizer")
    return nlp


def sentences_of(text: str) -> list[str]:
    """The sentences of a paragraph, as they were written. A heading has none."""
    if not text or _HEADING.fullmatch(text):
        return []
    # The sentencizer leaves an opening mark with the sentence before, and may cut a word.
    starts = (len(text[: s.start_char].rstrip(_OPENING_MARKS)) for s in _sentencizer()(text).sents)
    cuts = [start for start in starts if start and text[start - 1].isspace()]
    return [text[start:end].strip() for start, end in itertools.pairwise([0, *cuts, len(text)])]
