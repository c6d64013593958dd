"""Workdirs that earlier releases wrote must open whole. Never regenerate `released/`."""

import json

import pytest
from helpers import RELEASED_RUN

import advae_jax
from advae_jax import UserError
from advae_jax.config import to_config, with_overrides
from advae_jax.runs.workdir import FORMAT_VERSION, Workdir
from advae_jax.train import train_and_evaluate

FORMATS = [f"format_{version}" for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("name", [*FORMATS, "format_1_phrases"])
def test_it_decodes_as_it_did(name):
    path = RELEASED_RUN.with_name(name)
    expected, run = json.loads(path.with_suffix(".json").read_text()), advae_jax.load(path)
    assert run.decode(run.encode(expected["sentences"])) == expected["reconstructions"]
    assert run.decode(expected["z"]) == expected["decoded"]
    if "roles" in expected:  # it was evaluated
        assert run.roles == expected["roles"]


def test_it_resumes(workdir):
    config = with_overrides(to_config(Workdir(workdir).settings()), {"train.steps": 3002})
    train_and_evaluate(config, workdir, evaluate=False)
    before, after = Workdir(workdir).log_records()[-2:]
    assert (before["step"], after["step"]) == (3000, 3002)
    assert after["valid"]["nll"] == pytest.approx(before["valid"]["nll"], rel=0.05)


def test_a_newer_format_is_refused(workdir):
    info = Workdir(workdir).info() | {"format_version": FORMAT_VERSION + 1}
    (workdir / "run.json").write_text(json.dumps(info))
    with pytest.raises(UserError, match=r"newer.*Upgrade"):
        advae_jax.load(workdir)


def test_a_vocabulary_that_is_not_the_weights_is_refused(workdir):
    words = (workdir / "vocabulary.txt").read_text().split()
    (workdir / "vocabulary.txt").write_text("\n".join(sorted(words)))
    with pytest.raises(UserError, match=r"vocabulary\.txt is damaged"):
        advae_jax.load(workdir)
