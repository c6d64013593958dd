"""What earlier releases wrote, and programs written for them, keep working.

Never regenerate `released/`.
"""

import dataclasses
import importlib
import json
import shutil

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import EXPORT, RELEASED_RUN, tiny_config

import advae_jax
from advae_jax import UserError
from advae_jax.config import load_config, to_config, to_settings, with_overrides
from advae_jax.models import MODELS
from advae_jax.models.gaussian import Gaussian
from advae_jax.models.interface import Encoding, SentenceVAE
from advae_jax.runs.exports import EXPORT_VERSION
from advae_jax.runs.workdir import FORMAT_VERSION, Workdir
from advae_jax.train import train_and_evaluate

NAMES = [*(f"format_{version}" for version in range(1, FORMAT_VERSION + 1)), "format_1_phrases"]


def assert_decodes_as_it_did(run, name):
    expected = json.loads(RELEASED_RUN.with_name(f"{name}.json").read_text())
    assert run.decode(run.encode(expected["sentences"])) == expected["reconstructions"]
    assert run.decode(expected["z"]) == expected["decoded"]
    if "roles" in expected:  # it was evaluated
        assert run.roles == expected["roles"]


def test_an_export_decodes_as_it_did():
    assert EXPORT_VERSION == 1  # a new version brings a new export into released/
    assert_decodes_as_it_did(advae_jax.load(EXPORT), "format_2")


@pytest.mark.parametrize("name", NAMES)
def test_it_decodes_as_it_did(name):
    assert_decodes_as_it_did(advae_jax.load(RELEASED_RUN.with_name(name)), name)


@pytest.mark.parametrize("name", NAMES)
def test_it_resumes(name, tmp_path):
    workdir = Workdir(shutil.copytree(RELEASED_RUN.with_name(name), tmp_path / "run"))
    step = workdir.newest_step()
    config = with_overrides(to_config(workdir.settings()), {"train.steps": step + 2})
    train_and_evaluate(config, workdir.path, evaluate=False)
    before, after = workdir.log_records()[-2:]
    assert (before["step"], after["step"]) == (step, step + 2)
    assert after["valid"]["nll"] == pytest.approx(before["valid"]["nll"], rel=0.05)
    old, new = (advae_jax.load(workdir.path, at) for at in (step, step + 2))
    assert_decodes_as_it_did(old, name)
    sentences = workdir.held_out("valid")
    np.testing.assert_array_equal(*(run.network.batch(sentences).phrases for run in (old, new)))


def test_a_run_ignores_settings_that_are_newer_than_it(tmp_path, messages):
    """Its command must go on resuming it, though the config that it names has gained keys."""
    path = shutil.copytree(RELEASED_RUN.with_name("format_1"), tmp_path / "run")
    config = with_overrides(to_config(Workdir(path).settings()), {"model.read_phrases": True})
    for _ in range(2):
        train_and_evaluate(config, path, evaluate=False)
    assert messages.text.count("keeps model.read_phrases=False") == 2
    assert_decodes_as_it_did(advae_jax.load(path), "format_1")


def test_the_command_that_began_a_default_run_still_fits_it(tmp_path):
    path = shutil.copytree(RELEASED_RUN.with_name("format_1_phrases"), tmp_path / "run")
    (path / "config.json").write_text(RELEASED_RUN.with_name("format_1_default.json").read_text())
    workdir, today = Workdir(path), to_settings(load_config("advae"))
    workdir.check_usable(today)
    kept = workdir.without_newer_keys(today)
    assert kept.model == workdir.settings().model
    assert dataclasses.replace(kept.train, learned_prior=False) == workdir.settings().train
    with pytest.raises(UserError, match=r"train\.beta was 0\.3, now 0\.5"):
        workdir.check_usable(to_settings(with_overrides(load_config("advae"), {"train.beta": 0.5})))


def test_old_paths_give_the_same_classes():
    path = RELEASED_RUN.with_name("format_1_phrases")
    run, old = advae_jax.load(path), importlib.import_module("advae_jax.runs.run")
    results = importlib.import_module("advae_jax.runs.results")
    assert isinstance(run.swap("a dog runs", "a man sits", 0), results.Edit)
    assert isinstance(run.attention(["a dog runs"]), results.Attentions)
    assert_decodes_as_it_did(old.Run(run.workdir, run.step, run.network.params), path.name)


class BagOfWords(SentenceVAE):
    """Written to the first release's docs/adding-a-model.md."""

    def setup(self):
        self.words = nn.Embed(self.vocabulary_size, 16)
        self.output = nn.Dense(self.vocabulary_size)

    def encode(self, tokens, noise):
        ids, _, visible = tokens
        mean = self.words(ids).mean(axis=1, where=visible[..., None]).reshape(noise.shape)
        posterior = Gaussian(mean, jnp.full_like(mean, 0.1))
        return Encoding(posterior, posterior.sample(noise))

    def targets(self, ids):
        return jnp.where(ids > 3, 4, ids)

    def start(self, z, length):
        return z.reshape(len(z), 1, -1)

    def advance(self, cache, inputs, position):
        return self.output(self.words(inputs) + cache), cache


def test_a_family_of_a_users_own(tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "transformer_vae", BagOfWords)
    train_and_evaluate(tiny_config("transformer_vae", {"model.num_variables": 4}), tmp_path, False)
    run = advae_jax.load(tmp_path)
    assert set(run.swap("a dog runs", "a man sits", 0).text.split()) == {run.vocabulary.words[0]}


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


@pytest.mark.parametrize("kept", [0, 1000])
def test_a_torn_cutter_is_named(tmp_path, kept):
    path = shutil.copytree(RELEASED_RUN.with_name("format_2"), tmp_path / "run")
    (path / "cutter.npz").write_bytes((path / "cutter.npz").read_bytes()[:kept])
    with pytest.raises(UserError, match=r"cutter\.npz is damaged"):
        advae_jax.load(path)
