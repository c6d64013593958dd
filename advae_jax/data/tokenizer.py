"""Raw text → lower-case Penn-style tokens. Text that is already so passes unchanged."""

import functools
import re
import unicodedata

from advae_jax.settings import DataSettings

_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´", "'")
    | dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‐‑", "-")
    | {"–": " - ", "—": " -- ", "…": "..."}
    | dict.fromkeys("\ufeff\u200b\u00ad\u2060", "")  # invisible, and never part of a word
    | dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " ")
    | dict.fromkeys(map(chr, range(0xD800, 0xE000)), "\ufffd")  # half an emoji can't be saved
)

COLOUR = re.compile(r"\x1b\[[\d;]*m")  # left by copying from a terminal
# Marks that never stand inside a word; a comma or colon between digits is inside a number.
_MARK = re.compile(r"""(\.{2,}|-{2,}|``|''|[!?;"`()\[\]{}$%#]|(?<!\d)[,:]|[,:](?!\d))""")
_CLITIC = re.compile(r"(.*[^'])(n't|'s|'re|'ve|'ll|'d|'m)")
_WITH_APOSTROPHE = re.compile(r"'(s|t|re|ve|ll|d|m|em|n'?|til|cause|\d\ds?)")
ABBREVIATION = re.compile(r"([^\W\d]\.)+|(mrs?|ms|dr|st|vs|jr|sr|mt|prof|etc|inc|ave)\.")
_CLOSERS = {'"', "'", "''", ")", "]", "}"}


def normalize(text: str) -> str:
    """Lower case, plain quotes and composed accents."""
    return unicodedata.normalize("NFC", COLOUR.sub("", text).translate(_PLAIN_FORMS).lower())


@functools.cache
def _marks(whole: str) -> re.Pattern[str]:
    if not _MARK.search(whole):
        return _MARK
    return re.compile(f"({re.escape(whole)}|{_MARK.pattern[1:]}")


def tokenize(text: str, whole: str = "") -> str:
    """The tokens of one sentence, joined by single spaces. `whole` is a token not to break up."""
    tokens = []
    for chunk in normalize(text).split():
        if chunk.isalnum():
            tokens.append(chunk)
            continue
        for index, piece in enumerate(_marks(whole).split(chunk)):
            tokens += [piece] if index % 2 else _split_word(piece)

    # An abbreviation keeps its full stop, unless that also ends the sentence.
    last = len(tokens) - 1
    while last > 0 and tokens[last] in _CLOSERS:
        last -= 1
    if tokens and ABBREVIATION.fullmatch(tokens[last]):
        tokens[last : last + 1] = [tokens[last][:-1], "."]
    return " ".join(tokens)


def unknown_marker(settings: DataSettings) -> str:
    """The corpus's own unknown word, as a token; empty if it has none."""
    return "".join(normalize(settings.unknown_word).split())


def tokenize_as(text: str, settings: DataSettings) -> str:
    """The tokens of one sentence for a run with these settings, joined by single spaces.

    Spaces apart, they are the characters of `normalize(text)`, in order.
    """
    if settings.tokenizer != "spaces":
        return tokenize(text, unknown_marker(settings))
    tokens = ("".join(normalize(chunk).split()) for chunk in text.split())
    return " ".join(filter(None, tokens))


def _split_word(word: str) -> list[str]:
    """Peels quotes, a full stop and clitics off a word."""
    before, after = [], []
    while len(word) > 1 and not (_WITH_APOSTROPHE.fullmatch(word) or ABBREVIATION.fullmatch(word)):
        if word[-1] in ".'":
            word, mark = word[:-1], word[-1]
            after.append(mark)
        elif word[0] == "'":
            word = word[1:]
            before.append("'")
        elif clitic := _CLITIC.fullmatch(word):
            word = clitic[1]
            after.append(clitic[2])
        else:
            break
    return [*before, word, *reversed(after)] if word else []
