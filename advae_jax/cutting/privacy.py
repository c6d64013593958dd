"""Which words a cutter may know, if it is to be handed on with its model.

A cutter's table names its words, and a word from a few sentences may be somebody's name. Training
and exporting leave out the same words, so that an export cuts as its run does.
"""

from collections import Counter
from collections.abc import Iterable

from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import MARKERS, Vocabulary

FEWEST_SENTENCES = 10  # distinct ones, behind each entry of an export's tables


def exportable_words(sentences: Iterable[Sentence], vocabulary: Vocabulary) -> set[str]:
    """The common words, and those that the vocabulary shows anyway."""
    sentences_with = Counter(word for sentence in set(sentences) for word in set(sentence.words))
    common = {word for word, count in sentences_with.items() if count >= FEWEST_SENTENCES}
    entries = range(len(MARKERS), len(vocabulary))
    return common | {vocabulary.text_of([index]).lower() for index in entries}
