"""The report as a reader sees it, written from the shipped model's scores."""

import json

import numpy as np
import pytest
from helpers import ROOT, RUN

from advae_jax.editing.results import Attention
from advae_jax.evaluation.swaps import Swap
from advae_jax.report.page import REPORT_FILES, Examples, write_report
from advae_jax.runs.workdir import Workdir
from advae_jax.tables import number

METRICS = json.loads((ROOT / "advae_jax/shipped/snli/metrics.json").read_text())
# An export has no scores of text edits, so the splice's stand in for them.
METRICS["swap_faithful"] = METRICS["swap_splice"]
HINT = "e => getComputedStyle(e, '::before').content.includes('sideways')"


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    swap = Swap("subj", 0, "a man runs", "two dogs sit", "a man runs", "two dogs run", False, False)
    tokens, names = ("a", "man", "runs", "</s>"), ("z0", "z1", "z2", "z3", "z4")
    attention = Attention("a man runs", tokens, np.eye(4)[[0, 1, 2, 3, 3]][None, None], names, ())
    output = tmp_path_factory.mktemp("report")
    write_report(
        output, METRICS, Examples([], [swap], [attention], [swap]), Workdir(RUN).log_records()
    )
    return output


@pytest.fixture(scope="module")
def page(browser, output):
    page = browser.new_page(viewport={"width": 390, "height": 700})
    page.goto((output / "report.html").as_uri())
    return page


def section(page, name):
    """The text from that heading to the next."""
    return page.evaluate(
        """name => {
          let node = document.getElementById(name), text = "";
          while ((node = node.nextElementSibling).tagName !== "H2") text += node.innerText + " ";
          return text;
        }""",
        name,
    )


def test_every_file_is_a_known_one(output):
    known = {path for pattern in REPORT_FILES for path in output.glob(pattern)}
    assert {path for path in output.rglob("*") if path.is_file()} == known


def test_text_edits_stand_apart_as_the_parsers(page):
    latent, text = section(page, "swaps"), section(page, "text-edits")
    rate = METRICS["swap_faithful"]["verb"]
    assert number(rate["clean"], rate["clean_interval"]) in text
    assert "these are not its scores" in text
    assert not any(word in text for word in ("latent", "splice", "z0"))
    assert not any(word in latent for word in ("text edit", "faithful", "mend"))


def test_a_failed_swap_may_be_the_parsers_mistake(page):
    for name in ("swaps", "text-edits"):
        assert "A right swap can be marked “failed”" in section(page, name)


def test_heatmaps_have_a_key_and_axis_titles(page):
    figures = page.locator("figure").all()
    assert len(figures) == page.locator(".heat").count() > 3
    for figure in figures:
        assert figure.locator(".key span").is_visible()
        assert figure.locator(".axis").inner_text() in ("role ↓", "latent variable ↓")
    across = set(page.locator("caption").all_inner_texts())
    assert across == {"latent variable →", "word position →", "token →"}


def test_on_a_phone_just_what_is_cut_off_has_a_hint(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    boxes = page.locator(".scroll")
    cut = boxes.evaluate_all("all => all.map(e => e.scrollWidth > e.clientWidth)")
    assert set(cut) == {True, False}
    page.wait_for_function(f"() => [...document.querySelectorAll('.scroll')].some({HINT})")
    assert boxes.evaluate_all(f"all => all.map({HINT})") == cut


def test_on_a_phone_the_training_plots_are_large_enough_to_read(page):
    assert page.get_by_alt_text("NLL and KL").evaluate("e => e.width / e.naturalWidth") > 0.75
