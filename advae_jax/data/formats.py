"""Which reader a file goes to. Its name decides; where that says nothing, its first lines do."""

import itertools
import re

from advae_jax.data import cells, conllu, records, tables
from advae_jax.data.columns import AS_TEXT, SAMPLE_ROWS, Table
from advae_jax.data.lines import MAX_BYTES, MAX_LINE_CHARACTERS, Source, read_lines
from advae_jax.errors import UserError
from advae_jax.settings import DataSettings

_DELIMITED, _JSON = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'\{\s*"|[\[{]$|\[\s*\{\s*"|\[.*"\s*\]$')
# What is no list of sentences: how a line starts, and the share of such lines that is too many.
_OTHER_KINDS = {
    "subtitles": (r"[\d:]+[.,]\d+ --> \d|\[Script Info\]$", 0),
    "RTF, PDF, HTML or XML": (r"(?i)\{\\rtf|%PDF-\d|<(!doctype |html\b|\?xml )", 0),
    "HTML": (r"(?i)</?(p|li|div|td|tr|h\d|span)\b|.*<br ?/?>$", 0.5),
    "a list with numbers or bullets": (r"\(?\d+[.):](\s|[A-Z])|\d+ (- )?[A-Z]|[-*•–]\s", 0.6),
    # Unlike "Yes,I like it", these start or end with what may be a label.
    "a table (if it is one, name it .csv)": (r"[a-z_]+[,;]\w|\w+[,;][A-Z]\w|.*[,;]\w+$", 0.7),
}


def open_table(source: Source, how: DataSettings) -> Table:
    """Any file as a table. Plain text has one column, with no name."""
    name, as_text = source.name, how.format == "text"
    if as_text and how.column:
        raise UserError(f"{source}: plain text has no columns. Drop the column or the format.")
    if name.endswith((".xlsx", ".xlsm", ".xls", ".ods")):
        return tables.read_table(cells.sheet_rows(source), how, source, "")
    if name.endswith(".parquet"):
        return records.read_parquet(how.column, source)
    longest = MAX_BYTES if name.endswith(_DELIMITED + _JSON) else MAX_LINE_CHARACTERS
    lines, ahead = itertools.tee(read_lines(source, how.encoding, longest))
    if not as_text:
        head = list(itertools.islice(filter(str.strip, ahead), SAMPLE_ROWS))
        first = next((line.strip() for line in head if not line.startswith("#")), "")
        if name.endswith(".conllu") or re.match(r"1(-\d+)?(\t[^\t]+){9}", first):
            sentences = conllu.conllu_sentences(lines, str(source))
            texts = (" ".join(word[conllu.FORM] for word in words) for words in sentences)
            return [""], enumerate(({"": text} for text in texts), 1)
        if name.endswith(_JSON) or _JSON_START.match(first):
            return records.read_json([line.strip() for line in head], lines, how.column, source)
        is_table = name.endswith(_DELIMITED) or bool(how.column) or how.header == "yes"
        if mark := cells.find_separator(head, is_table):
            return tables.read_table(cells.delimited_rows(lines, mark, source), how, source, mark)
        for kind, (start, share) in _OTHER_KINDS.items():
            if sum(bool(re.match(start, line.strip())) for line in head) > share * len(head):
                raise UserError(f"{source} looks like {kind}. Save its sentences alone. {AS_TEXT}")
    return [""], enumerate(({"": line} for line in lines), 1)
