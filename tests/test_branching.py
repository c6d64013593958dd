"""Going on from a checkpoint in a new workdir, and naming a checkpoint by its folder."""

import shutil

import jax
import numpy as np
import pytest
from helpers import DEFAULT_RUN, FREE_RUN, RUN, tiny_flags

import advae_jax
from advae_jax import UserError, train
from advae_jax.runs import checkpoints
from advae_jax.runs.publishing import last_part
from advae_jax.runs.workdir import Workdir, saved_steps


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The default model, with its cutter and Muon, past the end of an epoch."""
    path = tmp_path_factory.mktemp("source") / "a"
    train.main(tiny_flags(path, {"train.steps": 60, "train.keep_every": 20}))
    return Workdir(path)


def branch(checkpoint, path, *flags):
    train.main([f"--branch={checkpoint}", f"--workdir={path}", "--noevaluate", *flags])
    return Workdir(path)


def last_state(workdir):
    return checkpoints.restore(workdir.checkpoints, {"params": None, "optimizer": None})


def losses(workdir):
    return [record["loss"] for record in workdir.log_records()]


def test_a_branch_with_no_override_ends_bit_for_bit_as_its_source(source, tmp_path):
    twig = branch(source.checkpoints / "20", tmp_path / "b")
    jax.tree.map(np.testing.assert_array_equal, last_state(twig), last_state(source))
    assert losses(twig) == losses(source) and len(losses(twig)) == 60
    assert saved_steps(twig.checkpoints)[0] == 20 and twig.branched() == ""
    for name in ("config.json", "vocabulary.txt", "test.txt", "cutter.npz"):
        assert (twig.path / name).read_bytes() == (source.path / name).read_bytes()


def test_a_branch_takes_other_settings_and_then_stands_alone(source, tmp_path):
    copy = Workdir(shutil.copytree(source.path, tmp_path / "a"))
    start, flags = copy.checkpoints / "40", ["--config.train.beta=2", "--config.train.steps=45"]
    twig = branch(start, tmp_path / "b", *flags)
    assert losses(twig)[:40] == losses(source)[:40]
    ours, theirs = (one.log_records()[40] for one in (twig, source))
    assert (ours["nll"], ours["beta"]) == (theirs["nll"], 2) and ours["loss"] > theirs["loss"]
    assert twig.branched() == "train.beta=0.55 up to step 40"

    with pytest.raises(UserError, match="isn't a branch of"):
        branch(copy.checkpoints / "20", twig.path, *flags)
    with pytest.raises(UserError, match="isn't a branch of"):
        branch(start, copy.path)
    cut_short = shutil.copytree(twig.path, tmp_path / "c", ignore=shutil.ignore_patterns("[0-9]*"))
    with pytest.raises(UserError, match="Give --branch again"):
        train.main([f"--workdir={cut_short}", "--noevaluate"])
    assert losses(branch(start, cut_short, *flags)) == losses(twig)

    shutil.rmtree(copy.path)
    more = ["--config.train.steps=46", "--config.train.accumulate=2"]  # as on fewer devices
    assert branch(start, twig.path, *more).newest_step() == 46
    assert twig.settings().train.accumulate == 2


@pytest.mark.parametrize(
    ("where", "flag", "message"),
    [
        ("checkpoints/20", "--config.model.width=32", "keeps its source's model.width=16"),
        ("checkpoints/20", "--config.train.optimizer=adam", "train.optimizer='muon'.*init_from"),
        ("checkpoints/20", "--config.seed=1", "keeps its source's seed=0"),
        ("checkpoints/20", "--config.train.steps=19", "at least"),
        ("checkpoints/20", f"--config.data.path={DEFAULT_RUN.parent}/names.txt", "other data"),
        ("checkpoints/21", "--noevaluate", "Saved steps: 20, 40"),
        ("", "--noevaluate", "RUN/checkpoints/STEP"),
        ("gone/checkpoints/20", "--noevaluate", "isn't a run"),
    ],
)
def test_a_refused_branch_writes_nothing(source, tmp_path, where, flag, message):
    with pytest.raises(UserError, match=message):
        branch(source.path / where, tmp_path / "b", flag)
    assert not (tmp_path / "b").exists()


def test_a_released_run_can_be_branched(tmp_path):
    twig = branch(FREE_RUN / "checkpoints/1500", tmp_path / "b", "--config.train.steps=1500")
    ours, theirs = advae_jax.load(twig.path), advae_jax.load(FREE_RUN, 1500)
    jax.tree.map(np.testing.assert_array_equal, ours.params, theirs.params)


def test_a_checkpoints_folder_stands_for_its_step(tmp_path):
    assert advae_jax.load(f"{RUN}/checkpoints/750/").step == 750
    with pytest.raises(UserError, match="Saved steps: 750, 1500"):
        advae_jax.load(RUN / "checkpoints/751")
    with pytest.raises(UserError, match="That folder is step 750"):
        advae_jax.load(RUN / "checkpoints/750", 1500)
    assert advae_jax.load(shutil.copytree(RUN, tmp_path / "checkpoints/750")).step == 1500
    assert last_part("/home/me/runs/a/checkpoints/750") == "a"
