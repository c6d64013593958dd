"""Raw text → lower-case Penn-style tokens. Text that is already so passes unchanged."""

import re
import unicodedata

_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´", "'")
    | dict.fromkeys("“”„‟«»″", '"')
    | dict.fromkeys("‐‑", "-")
    | {"–": " - ", "—": " -- ", "…": "..."}
    | dict.fromkeys("\ufeff\u200b\u00ad\u2060", "")  # invisible, and never part of a word
    | dict.fromkeys(map(chr, [*range(32), *range(127, 160)]), " ")
    | dict.fromkeys(map(chr, range(0xD800, 0xE000)), "\ufffd")  # half an emoji can't be saved
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # left by copying from a terminal
# Marks that never stand inside a word; a comma or colon between digits is inside a number.
_MARK = re.compile(r"""(\.{2,}|-{2,}|``|''|[!?;"`()\[\]{}$%#]|(?<!\d)[,:]|[,:](?!\d))""")
_CLITIC = re.compile(r"(.*[^'])(n't|'s|'re|'ve|'ll|'d|'m)")
_WITH_APOSTROPHE = re.compile(r"'(s|t|re|ve|ll|d|m|em|n'?|til|cause|\d\ds?)")
_ABBREVIATION = re.compile(r"([^\W\d]\.)+|(mrs?|ms|dr|st|vs|jr|sr|mt|prof|etc|inc|ave)\.")
_CLOSERS = {'"', "'", "''", ")", "]", "}"}


def normalize(text: str) -> str:
    """Lower case, plain quotes and composed accents."""
    return unicodedata.normalize("NFC", _COLOUR.sub("", text).translate(_PLAIN_FORMS).lower())


def tokenize(text: str) -> str:
    """The tokens of one sentence, joined by single spaces."""
    tokens = []
    for chunk in normalize(text).split():
        if chunk.isalnum():
            tokens.append(chunk)
            continue
        for index, piece in enumerate(_MARK.split(chunk)):
            tokens += [piece] if index % 2 else _split_word(piece)

    # An abbreviation keeps its full stop, unless that also ends the sentence.
    last = len(tokens) - 1
    while last > 0 and tokens[last] in _CLOSERS:
        last -= 1
    if tokens and _ABBREVIATION.fullmatch(tokens[last]):
        tokens[last : last + 1] = [tokens[last][:-1], "."]
    return " ".join(tokens)


def _split_word(word: str) -> list[str]:
    """Peels quotes, a full stop and clitics off a word."""
    before, after = [], []
    while len(word) > 1 and not (_WITH_APOSTROPHE.fullmatch(word) or _ABBREVIATION.fullmatch(word)):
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
