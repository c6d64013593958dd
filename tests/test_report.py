"""The report as a reader sees it, written from the shipped model's scores."""

import json

import numpy as np
import pytest
from helpers import ROOT, RUN

from advae_jax.editing.results import Attention
from advae_jax.evaluation.swaps import Swap
from advae_jax.report import figures
from advae_jax.report.page import REPORT_FILES, Examples, write_report
from advae_jax.runs.workdir import Workdir
from advae_jax.tables import number

METRICS = json.loads((ROOT / "advae_jax/shipped/snli/metrics.json").read_text())
# An export has no scores of text edits, so the splice's stand in for them.
METRICS["swap_faithful"] = METRICS["swap_splice"]
# The shipped scores may have none of these, and none that is just below zero.
FIT = {"fit": -0.001, "fit_interval": [-0.004, 0.1], "sentences": 167, "no_draw": 0.01}
FIT |= {"copied": 0.02, "commonest": 0.66, "commonest_written": 0.21}
METRICS["fit"] = {"learned": {"dobj": FIT}, "context": {"dobj": FIT | {"fit": 0.75}}}
SHARE = {"cases": 200, "latent": 0.9, "latent_interval": [0.85, 0.95]}
METRICS["agreement"] |= {"by_verb": {"I": SHARE}, "past_unchanged": SHARE | {"latent": 0.93}}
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


def test_fit_is_named_with_its_prior_and_t5_is_credited(page):
    learned, context = (
        row.locator("th, td").all_inner_texts()[:4]
        for row in page.locator("#fit ~ .scroll").first.locator("tr").all()[1:]
    )
    assert learned == ["learned", "dobj", "0.00 [0.00, 0.10]", "0.66"]
    assert context[0] == "context (T5 proposes)"
    assert "That fit is T5's, not this model's" in section(page, "fit")
    assert "-0.00" not in page.inner_text("body")


def test_the_frame_the_end_marker_and_agreement_are_explained(page):
    assert "the frame: all the other words" in section(page, "roles")
    assert "“</s>” is the marker that ends every sentence" in section(page, "attention")
    assert "a past tense stays as it is\t0.93" in section(page, "swaps")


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


def test_a_history_marks_where_a_role_changes_its_variable():
    def row(step, subject):
        scores = METRICS["decoder"] | {
            "variable": METRICS["decoder"]["variable"] | {"subj": subject}
        }
        return {"step": step, "encoder": None, "decoder": scores, "kl_per_variable": [0] * 5}

    history = [row(step, subject) for step, subject in enumerate([0, 0, None, 0, 2, 2])]
    (axes,) = figures.gap_curves(history).axes
    assert [(label.get_text(), label.xy[0]) for label in axes.texts] == [("z2", 4)]
    heatmaps = figures.matrix_strip(history).axes[:-1]
    assert [axes.get_title() for axes in heatmaps] == [f"step {step}" for step in range(6)]
    red = [[box.get_xy() for box in one.patches if box.get_edgecolor()[0]] for one in heatmaps]
    assert red == [[], [], [], [], [(1.5, -0.5)], []]
