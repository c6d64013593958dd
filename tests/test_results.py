"""The figures in the docs are those of the committed result files, made with today's sweeps."""

import dataclasses

import api
import pytest
import tables
from helpers import ROOT
from saved import results_in

from advae_jax.settings import as_decided
from advae_jax.sweeps.plan import plan

RESULTS = ROOT / "results"
FOLDERS = sorted({str(path.parent.relative_to(RESULTS)) for path in RESULTS.rglob("*.json")})


@pytest.mark.parametrize("path", tables.PAGES, ids=lambda path: path.name)
def test_tables_are_up_to_date(path):
    page = path.read_text("utf-8")
    assert tables.BLOCK.search(page)
    assert tables.with_fresh_tables(page) == page, "Run `python results/tables.py`."


def test_the_api_reference_is_up_to_date():
    assert api.PAGE.read_text("utf-8") == api.page(), "Run `python docs/api.py`."


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_result_is_what_its_sweep_would_run_today(folder, tmp_path):
    sweep = folder if folder.startswith("cpu/") else folder.split("/")[0]  # or it names a corpus
    jobs = plan(ROOT / "launch" / "sweeps" / f"{sweep}.toml", tmp_path, {}, evaluate=True)
    planned = {job.workdir.name: job.settings for job in jobs}
    for run in results_in(folder):
        settings = as_decided(planned[run.path.stem], run.settings)
        assert run.recipe() == run._replace(settings=settings).recipe()
        # Fluency is judged for only some runs, and moves no other score.
        asked = dataclasses.replace(run.settings.eval, judge=settings.eval.judge, judged=500)
        assert (run.settings.seed, asked) == (settings.seed, settings.eval)
