"""Saving and reading checkpoints with Orbax, wherever they lie."""

import shutil

import jax
import numpy as np
import pytest
from helpers import DEFAULT_RUN, ROOT
from test_platforms import bucket  # noqa: F401

import advae_jax
from advae_jax import UserError
from advae_jax.files import as_path
from advae_jax.runs import checkpoints
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.workdir import saved_steps

ODD_NAMES = ["Thesis [2027]", "a*b", "a**b", "why?", "50%20 of #1 {x}", "thèse 論文", "a:b\\c'"]


def at(step):
    weights = np.random.default_rng(step).normal(size=(40, 40)).astype(np.float32)
    return Checkpoint(step, {"params": {"w": weights}, "optimizer": {"m": -weights}}, {"beta": 1})


def assert_holds(folder, step):
    jax.tree.map(np.testing.assert_array_equal, checkpoints.restore(folder, at(0).trees), at(step))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_path_holds_checkpoints(tmp_path, name):
    folder = tmp_path / name / "checkpoints"
    for step in range(1, 7):
        checkpoints.save(folder, at(step), keep=step == 1, best=2)
    assert {path.name for path in folder.iterdir()} == {"1", "1.keep", "2", "4", "5", "6"}
    assert (folder / "6" / "params" / "manifest.ocdbt").exists()  # so any Orbax reads it
    assert_holds(folder, 6)


@pytest.mark.parametrize("name", ["Thesis [2027]", "a*"])
def test_any_path_in_a_bucket_holds_checkpoints_and_spares_others(bucket, name):  # noqa: F811
    neighbour = {"ab/1/commit_success.txt": b"x", "ab/12/params/_METADATA": b"y"}
    bucket.objects |= neighbour
    folder = as_path(f"gs://b/{name}")
    for step in (1, 10, 11, 12):
        checkpoints.save(folder, at(step), keep=False)
        bucket.mark_folders()
    assert saved_steps(folder) == [10, 11, 12]
    checkpoints.set_aside_after(folder, 11)
    assert_holds(folder, 11)
    found = {tuple(key.split("/")[:2]) for key in bucket.objects if not key.startswith("ab/")}
    assert found == {(name, entry) for entry in ("", "10", "11", "12.damaged-1")}
    assert neighbour.items() <= bucket.objects.items()


def test_a_save_that_cannot_be_read_back_is_an_error_and_prunes_nothing(tmp_path, monkeypatch):
    for step in (1, 2, 3):
        checkpoints.save(tmp_path, at(step), keep=False)
    before = files(tmp_path)
    monkeypatch.setattr(checkpoints._LiteralPath, "glob", lambda path, pattern: iter(()))
    with pytest.raises(UserError, match=r"Can't save step 4 .* can't be read back"):
        checkpoints.save(tmp_path, at(4), keep=False)
    assert files(tmp_path) == before
    assert saved_steps(tmp_path) == [1, 2, 3]


def test_a_run_that_orbax_left_without_its_index_opens_and_is_not_changed(default_run, tmp_path):
    path = shutil.copytree(DEFAULT_RUN, tmp_path / "Thesis [2027]" / "a")
    for tree in ("params", "optimizer"):  # what commit a0bbdef wrote under such a path
        (path / "checkpoints" / "600" / tree / "manifest.ocdbt").unlink()
        shutil.rmtree(path / "checkpoints" / "600" / tree / "d")
    before, found = files(path), advae_jax.load(path).network.params
    jax.tree.map(np.testing.assert_array_equal, found, default_run.network.params)
    assert files(path) == before


def test_the_manuals_lines_restore_the_weights_in_plain_orbax(default_run):
    section = (ROOT / "docs/training.md").read_text("utf-8").partition("### Checkpoints")[2]
    lines, found = section.split("```python\n")[1].partition("```")[0], {}
    exec(lines.replace("runs/a/checkpoints/500", f"{DEFAULT_RUN}/checkpoints/600"), found)
    jax.tree.map(np.testing.assert_array_equal, found["params"], default_run.params)
