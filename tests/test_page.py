"""The page of `explore` in a real browser, and the notebook in a real kernel."""

import nbformat
import pytest
from helpers import ROOT, free_port, start
from nbclient import NotebookClient
from playwright.sync_api import expect

A, B = "Maria is holding a box.", "Two girls are sitting on the beach."


@pytest.fixture(scope="module")
def address():
    port = free_port()
    server = start("explore", "--pretrained=snli", f"--port={port}")
    try:
        assert f"http://127.0.0.1:{port}" in server.stdout.readline()
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.communicate()


@pytest.fixture
def page(browser, address):
    page, requests = browser.new_page(viewport={"width": 430, "height": 900}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    expect.set_options(timeout=60_000)
    expect(page.locator("#box-subj input")).to_have_value("A woman")
    page.get_by_label("Sentence A").fill(A)
    page.get_by_label("Sentence B").fill(B)
    expect(page.locator("#box-subj input")).to_have_value("Maria")
    yield page
    page.close()
    assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []


def test_typing_over_a_phrase(page):
    result = page.locator("#result .edit")
    expect(page.locator("#phrases-a .verb")).to_have_text("is holding")
    page.get_by_label("Also show the decoder").check()
    page.locator("#box-subj input").fill("Two engineers")
    page.locator("#box-dobj input").fill("")
    page.keyboard.press("Enter")
    expect(result.locator("mark")).to_have_text("Two engineers")
    expect(result.locator("ins")).to_have_text("are")
    expect(result.locator("del")).to_have_text("a box")
    expect(result).to_contain_text("The decoder's own version: two")


def test_swapping_resampling_and_sliding(page):
    result = page.locator("#result")
    page.get_by_label("Sentence B").press("Enter")
    expect(result).to_contain_text("Two girls are holding a box.")
    expect(page.locator("#attention")).to_contain_text("Where each variable looks")
    expect(page.get_by_label("learned prior")).to_be_checked()
    page.get_by_role("button", name="Resample A").click()
    expect(result).to_contain_text("with a new subject")
    expect(page.get_by_label("Seed")).to_have_value("1")
    page.get_by_role("slider").fill("0.5")
    expect(result).to_contain_text("50% of the way from A to B, in the subject")
    page.get_by_role("checkbox", name="verb").check()
    expect(result).to_contain_text("in the subject and verb")
    page.get_by_label("Sentence A").fill("A man is eating a sandwich.")
    expect(result).to_contain_text("writes: a man is eating")
    page.get_by_role("button", name="Swap").click()
    expect(result).to_contain_text("swapped")
    page.get_by_role("checkbox", name="verb").uncheck()
    expect(result).not_to_contain_text("swapped")


def test_bad_input_is_explained_and_text_stays_text(page):
    result = page.locator("#result")
    page.get_by_label("Seed").fill("-1")
    page.get_by_role("button", name="Resample A").click()
    expect(result).to_contain_text("seed must be a whole number")
    page.get_by_label("number input for From A to B").fill("")
    expect(result).to_contain_text("goes from 0 to 1")
    page.locator("#box-subj input").fill("<i>" + "w" * 200 + "</i>")
    page.keyboard.press("Enter")
    expect(result).to_contain_text("<i>www")
    box = result.locator(".text").bounding_box()
    assert box["x"] + box["width"] <= 430
    assert result.locator(".text").evaluate("e => e.scrollWidth <= e.clientWidth")
    page.get_by_label("Sentence A").fill("")
    expect(page.locator("#phrases-a")).to_contain_text("is empty")


def test_the_notebook_runs_to_its_plot():
    folder = ROOT / "docs" / "study"
    notebook = nbformat.read(folder / "study.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    assert "image/png" in notebook.cells[-1].outputs[-1].data
