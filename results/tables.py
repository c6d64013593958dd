"""Rewrites the tables of the docs and the README, and the heatmap, from the result files.

python results/tables.py
"""

import re
from collections.abc import Callable
from pathlib import Path

import default_tables
import paper_tables

from advae_jax.report.figures import rendered
from advae_jax.tables import Table, to_markdown

ROOT = Path(__file__).resolve().parent.parent
PAGES = (ROOT / "docs" / "results.md", ROOT / "docs" / "papers.md", ROOT / "README.md")
BLOCK = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)

TABLES: dict[str, Callable[[], Table]] = {
    "in_short": default_tables.in_short,
    "default": default_tables.default,
    "fit": default_tables.fit,
    "fluency": default_tables.fluency,
    "phrases": default_tables.phrases,
    "reproduced": paper_tables.reproduced,
    "systems": paper_tables.systems,
    "leaders": paper_tables.leaders,
}


def with_fresh_tables(page: str) -> str:
    return BLOCK.sub(lambda m: f"{m[1]}{to_markdown(TABLES[m[2]]())}\n{m[3]}", page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_fresh_tables(path.read_text("utf-8")), "utf-8")
    (ROOT / "docs" / "heatmap.png").write_bytes(rendered(default_tables.heatmap(), "png"))
