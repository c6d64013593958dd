"""CoNLL-U treebanks."""

from collections.abc import Iterable, Iterator

from advae_jax.errors import UserError

FORM, UPOS, HEAD, LABEL = 1, 3, 6, 7  # columns


def conllu_sentences(lines: Iterable[str], name: str) -> Iterator[list[list[str]]]:
    """Each sentence as the columns of its words. Ranges (`1-2`) and empty nodes are no words."""
    rows: list[list[str]] = []
    for number, line in enumerate(lines, 1):
        if not line.strip() and rows:
            yield rows
            rows = []
        elif line.strip() and not line.startswith("#"):
            row = line.rstrip("\n").split("\t")
            if len(row) < 10:
                raise UserError(
                    f"{name}, line {number}: CoNLL-U needs 10 columns with tabs between them, "
                    f"but this line has {len(row)}."
                )
            if row[0].strip() == "1" and rows:  # the blank line between sentences was lost
                yield rows
                rows = []
            if row[0].strip().isdigit():
                rows.append(row)
    if rows:
        yield rows
