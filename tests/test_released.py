"""What earlier releases wrote opens, and what their docs let users plug in works.

Never regenerate `released/`.
"""

import json
import shutil

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import RELEASED, edit_json, sentences, tiny_config

import advae_jax
from advae_jax import UserError, train
from advae_jax.config import load_config, to_config, with_overrides
from advae_jax.cutting import CUTTERS
from advae_jax.models import MODELS
from advae_jax.models.gaussian import Gaussian
from advae_jax.models.interface import Encoding, SentenceVAE
from advae_jax.runs import migrate
from advae_jax.runs.workdir import FORMAT_VERSION, Workdir
from advae_jax.settings import DEFAULTS, flatten
from advae_jax.train import train_and_evaluate

WORKDIRS = ["format_1", "format_1_phrases", "format_2", "108274b/workdir_1", "108274b/workdir_2"]
SPELLED = [f"a0bbdef/{name}" for name in ("workdir_3", "export_2", "export_2_parser")]


def expected_of(name):
    name = "format_2" if name == "export_1" else name
    return json.loads((RELEASED / f"{name}.json").read_text())


def assert_decodes_as_it_did(run, name):
    expected = expected_of(name)
    z = run.network.means(run.network.sentences(expected["sentences"]))  # `encode` refuses a few
    assert run.decode(z) == expected["reconstructions"]
    assert run.decode(expected["z"]) == expected["decoded"]
    if "roles" in expected:  # it was evaluated
        assert run.roles == expected["roles"]
    if name.startswith("108274b"):
        assert run.network.cutter.cut(sentences(*expected["sentences"])) == expected["cuts"]
        assert run.sample(6, prior="learned") == expected["learned_samples"]


@pytest.mark.parametrize("name", [*WORKDIRS, "export_1", "108274b/export_1"])
def test_it_decodes_as_it_did(name):
    assert_decodes_as_it_did(advae_jax.load(RELEASED / name), name)


@pytest.mark.parametrize("name", SPELLED)
def test_a_spelled_model_reads_and_writes_as_it_did(name):
    run, expected = advae_jax.load(RELEASED / name), expected_of(name)
    assert run.settings.model.family == "spelled_advae"
    assert_decodes_as_it_did(run, name)
    texts = expected["sentences"]
    batch, z = run.batch(texts), run.network.means(run.network.sentences(texts))
    for field in ("ids", "slots"):
        rows = zip(np.asarray(getattr(batch, field)), np.asarray(batch.visible), strict=True)
        assert [row[visible].tolist() for row, visible in rows] == expected[field]
    assert json.loads(json.dumps(run.spans(texts))) == expected["spans"]
    np.testing.assert_allclose(run.meanings(texts[:3]), expected["meanings"], atol=1e-3)
    found = run.module.apply({"params": run.params}, z, batch, method="log_likelihood")
    np.testing.assert_allclose(found, expected["log_likelihoods"], rtol=1e-3, atol=5e-3)
    assert run.decode(expected["z"], beam=3) == expected["decoded_by_beams"]
    swapped = np.concatenate([np.repeat(z[6:7, :1], 7, axis=0), z[:7, 1:]], axis=1)
    assert run.decode(swapped) == expected["subject_swaps"]
    if "learned_samples" in expected:
        assert run.sample(6, prior="learned") == expected["learned_samples"]


@pytest.mark.parametrize("name", ["format_1", "108274b/workdir_1", "108274b/workdir_2", SPELLED[0]])
def test_it_resumes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASED / "a0bbdef")  # where its text is
    workdir = Workdir(shutil.copytree(RELEASED / name, tmp_path / "run"))
    step = workdir.newest_step()
    more = [f"--config.train.steps={step + 2}", "--config.train.learned_prior=false"]
    train.main([f"--workdir={workdir.path}", "--noevaluate", *more])
    before, after = workdir.log_records()[-2:]
    assert (before["step"], after["step"]) == (step, step + 2)
    assert after["valid"]["nll"] == pytest.approx(before["valid"]["nll"], rel=0.05)
    if "nll_two_steps_on" in expected_of(name):
        assert after["valid"]["nll"] == pytest.approx(expected_of(name)["nll_two_steps_on"], 1e-3)
    assert flatten(json.loads((workdir.path / "config.json").read_text())).keys() == DEFAULTS.keys()
    assert workdir.info()["format_version"] == FORMAT_VERSION
    old, new = (advae_jax.load(workdir.path, at) for at in (step, step + 2))
    assert_decodes_as_it_did(old, name)
    valid = workdir.held_out("valid")
    np.testing.assert_array_equal(*(run.network.batch(valid).slots for run in (old, new)))


def test_the_command_that_began_a_run_resumes_it(workdir, messages):
    """Its config now leaves the length limit and the tokeniser to the corpus."""
    config = to_config(Workdir(workdir).settings())
    left = flatten(load_config("phrases").data.to_dict(), "data.")
    del left["data.too_long"]  # which that config doesn't set
    changes = left | {"data.source": "synthetic", "data.synthetic_size": 5000}
    messages.set_level("INFO", "advae_jax")
    del config.unlock().data.too_long
    train_and_evaluate(with_overrides(config, changes), workdir, evaluate=False)
    assert "Already trained to step 1500" in messages.text
    assert Workdir(workdir).settings().data.too_long == "cut"


def test_a_setting_that_a_run_lacks_gets_what_the_run_did():
    config = json.loads((RELEASED / "format_1_default.json").read_text())
    config["data"]["path"] = "my.txt"
    found = migrate.settings(config)
    assert (found.model.cutter, found.model.frequent_words) == ("chain", 0)
    assert (found.train.optimizer, found.train.learned_prior) == ("adam", False)
    assert (found.data.format, found.data.tokenizer, found.data.unknown_word) == (
        "text",
        "penn",
        "",
    )
    config["model"] |= {"read_phrases": False, "write_phrases": False}
    assert migrate.settings(config).model.cutter == load_config("paper").model.cutter


def test_a_run_with_the_chain_cutter_can_be_fine_tuned_but_not_begun(tmp_path):
    with pytest.raises(UserError, match="Only saved runs"):
        CUTTERS["chain"].fit([], None)
    source = {"train.init_from": str(RELEASED / "format_1_phrases"), "train.steps": 1}
    train_and_evaluate(tiny_config("finetune", source), tmp_path, evaluate=False)
    assert Workdir(tmp_path).settings().model.cutter == "automaton"


class FirstWords:
    """Written to docs/extending.md, for sentences that are tokens joined by spaces."""

    in_role_order = True

    @classmethod
    def fit(cls, sentences, settings):
        return cls()

    def cut(self, sentences):
        return [[min(at, 3) for at in range(len(sentence.split()))] for sentence in sentences]

    def arrays(self):
        return {"words": np.array("a secret")}

    @classmethod
    def from_arrays(cls, arrays, settings):
        return cls()


def test_a_cutter_of_a_users_own(tmp_path, monkeypatch):
    monkeypatch.setitem(CUTTERS, "first", FirstWords)
    changes = {"model.cutter": "first", "train.steps": 1, "data.min_count": 30}
    train_and_evaluate(tiny_config("phrases", changes), tmp_path / "run", False)
    run = advae_jax.load(tmp_path / "run")
    assert run.spans("Dogs chase cats.")["verb"] == [(5, 10)]
    with pytest.raises(UserError, match="FirstWords has no knowing_only"):
        run.export(tmp_path / "model")


class BagOfWords(SentenceVAE):
    """Written to docs/extending.md."""

    def setup(self):
        self.words = nn.Embed(self.vocabulary_size, 16)
        self.output = nn.Dense(self.vocabulary_size)

    def encode(self, tokens, noise):
        ids, visible = tokens.ids, tokens.visible
        mean = self.words(ids).mean(axis=1, where=visible[..., None]).reshape(noise.shape)
        posterior = Gaussian(mean, jnp.full_like(mean, 0.1))
        return Encoding(posterior, posterior.sample(noise))

    def targets(self, tokens):
        return jnp.where(tokens.ids > 3, 4, tokens.ids)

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
    edit_json(workdir / "run.json", lambda info: info.update(format_version=FORMAT_VERSION + 1))
    with pytest.raises(UserError, match=r"newer.*Upgrade"):
        advae_jax.load(workdir)


def test_a_vocabulary_that_is_not_the_weights_is_refused(workdir):
    words = (workdir / "vocabulary.txt").read_text().split()
    (workdir / "vocabulary.txt").write_text("\n".join(sorted(words)))
    with pytest.raises(UserError, match=r"vocabulary\.txt is damaged"):
        advae_jax.load(workdir)


@pytest.mark.parametrize("kept", [0, 1000])
def test_a_torn_cutter_is_named(workdir, kept):
    path = workdir
    (path / "cutter.npz").write_bytes((path / "cutter.npz").read_bytes()[:kept])
    with pytest.raises(UserError, match=r"cutter\.npz is damaged"):
        advae_jax.load(path)
