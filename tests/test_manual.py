"""The README's code and the notebook run, and the manual's links lead somewhere."""

import os
import re
import runpy
import shlex

import nbformat
import pytest
from helpers import DEFAULT_TEXT, ROOT, SMALL_T5, TINY, download
from nbclient import NotebookClient

from advae_jax.priors.context import INFILLER

README = (ROOT / "README.md").read_text("utf-8")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
SMALL = ("width", "embedding_size", "heads", "encoder_layers", "reader_layers", "decoder_layers")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def test_the_readme_has_no_block_that_these_tests_leave_out():
    """`launch/check_install.sh` runs the first, which installs, in a new environment."""
    assert README.count("```") == 2 * len(blocks("sh") + blocks("python"))
    assert blocks("sh")[0].startswith("pip install")


@pytest.mark.parametrize("block", blocks("sh")[1:], ids=["papers", "own text"])
def test_the_readmes_commands(block, tmp_path, monkeypatch, capsys, undrawn):
    """With a tiny network and two steps. The papers' sentences give way to the built-in ones."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.txt").write_bytes(DEFAULT_TEXT.read_bytes())
    small = {f"model.{key}": TINY[f"model.{key}"] for key in SMALL}
    small |= {"model.decoder_width": 16, "train.steps": 2, "train.batch_size": 16}
    small |= {"train.length_buckets": 1, "eval.samples": 20}
    if "data.path" not in block:
        small |= {"data.source": "synthetic", "data.synthetic_size": 500}
    for line in block.splitlines():
        python, flag, module, *arguments = shlex.split(line)
        assert (python, flag) == ("python", "-m")
        if module == "advae_jax.train":
            arguments += [f"--config.{key}={value}" for key, value in small.items()]
        runpy.run_module(module)["main"](arguments)
    reports = list(tmp_path.glob("runs/*/eval/report.html"))
    assert len(reports) == block.count("advae_jax.train")
    assert ("published" in capsys.readouterr().out) == ("--published" in block)


@pytest.mark.parametrize("block", blocks("python"), ids=["english", "guided"])
def test_the_readmes_python_gives_what_it_shows(block, guided):
    if "resample" in block:
        download(INFILLER, "t5")
    shown = re.findall(r"(run\..*\.text).*\n# '(.*)'", block)
    exec(block, names := {})
    assert shown and [eval(line, names) for line, _ in shown] == [text for _, text in shown]


def test_the_notebook_runs_small(monkeypatch):
    folder = ROOT / "docs" / "study"
    notebook = nbformat.read(folder / "study.ipynb", as_version=4)
    for cell in notebook.cells:
        cell.source = re.sub(r"MOST = \d+", "MOST = 6", cell.source)
    check = """assert len(texts) == 6 and rebuilt == texts
assert all(moved[role, "distance 0"] < moved[role, "distance 1"] for role in ROLES)
assert all(results[role, kind] != texts for role in ROLES for kind in ("pasted", "masked model"))
assert any(found.any() for found in flips.values())"""
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    monkeypatch.setenv("ADVAE_INFILLER", SMALL_T5)
    monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"].partition(os.pathsep)[2])  # PyTorch
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", {}) for output in outputs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    text = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
            assert anchor in anchors, f"{path}#{anchor}"
