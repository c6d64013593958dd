"""The figures in the docs are those of the committed result files, made with today's default."""

import runpy

import pytest
from helpers import ROOT

from advae_jax.config import load_config, to_settings

TABLES = runpy.run_path(str(ROOT / "results" / "tables.py"))


@pytest.mark.parametrize("path", TABLES["PAGES"], ids=lambda path: path.name)
def test_tables_are_up_to_date(path):
    page = path.read_text("utf-8")
    assert TABLES["BLOCK"].search(page)
    assert TABLES["with_fresh_tables"](page) == page, "Run `python results/tables.py`."


def test_the_default_results_are_of_the_default_config():
    run = TABLES["seeds_of"]("default")[0]
    assert run.recipe() == run._replace(settings=to_settings(load_config("advae"))).recipe()
