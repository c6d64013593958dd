"""What a fine-tuned run takes from its source, and what it records of it."""

import shutil

import flax.linen as nn
import numpy as np
import pytest
from flax.traverse_util import flatten_dict
from helpers import DEFAULT_RUN, DEFAULT_TEXT, FREE_RUN, RELEASED, edit_json, tiny_config

import advae_jax
from advae_jax import UserError
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.corpus import load_corpus
from advae_jax.extensions import use_family
from advae_jax.models.advae import ADVAE
from advae_jax.runs.exports import Export, shipped
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import DEFAULTS, DataSettings
from advae_jax.train import train_and_evaluate
from advae_jax.training import finetuning


def inherited(config, tmp_path, changes=None):
    settings = to_settings(with_overrides(config, changes or {}))
    return finetuning.inherited(settings, Workdir(tmp_path / "new"))[0]


def small_corpus(size=300):
    return load_corpus(DataSettings(source="synthetic", synthetic_size=size, pieces=0))


def test_a_value_that_equals_the_default_is_still_a_choice(tmp_path):
    usual, config = DEFAULTS["train.beta"], load_config("finetune")
    theirs = Export(shipped("english")).settings().train.beta
    assert inherited(config, tmp_path).train.beta == theirs != usual
    assert inherited(config, tmp_path, {"train.beta": str(usual)}).train.beta == usual
    config.train.beta = usual  # as a config file does it
    assert inherited(config, tmp_path).train.beta == usual

    config.train.init_from = str(RELEASED / "a0bbdef" / "export_2_parser")
    assert inherited(config, tmp_path).model.cutter == "parser"
    model = inherited(config, tmp_path, {"model.cutter": DEFAULTS["model.cutter"]}).model
    assert (model.cutter, model.supervised) == ("roles", True)


@pytest.mark.parametrize("name", ["phrases", "paper"])
def test_the_cutter_of_a_shipped_config_is_no_choice(tmp_path, name):
    model = inherited(load_config(name), tmp_path, {"train.init_from": "english"}).model
    assert (model.family, model.cutter) == ("spelled_advae", "roles")


def test_a_little_text_changes_neither_the_cutter_nor_the_limit(default_run, tmp_path):
    short = [line for line in DEFAULT_TEXT.read_text("utf-8").splitlines() if len(line) < 40]
    (tmp_path / "mine.txt").write_text("\n".join(short[:300]), "utf-8")
    changes = {"train.init_from": str(DEFAULT_RUN), "data.path": str(tmp_path / "mine.txt")}
    config = tiny_config("finetune", changes | {"train.steps": 1})
    train_and_evaluate(config, tmp_path / "run", evaluate=False)
    train_and_evaluate(config, tmp_path / "run", evaluate=False)  # resuming keeps the record

    run = advae_jax.load(tmp_path / "run")
    np.testing.assert_equal(run.network.cutter.arrays(), default_run.network.cutter.arrays())
    own = load_corpus(to_settings(config).data, run.vocabulary.words).settings.max_length
    assert run.settings.data.max_length == default_run.settings.data.max_length > own
    assert run.workdir.info()["source"] == {
        "name": DEFAULT_RUN.name,
        "words": len(default_run.vocabulary.words),
        "public": False,
        "credit": "",
        "cutter": True,
        "cutter_sentences": default_run.workdir.info()["data"]["sentences"]["train"],
    }


def test_the_cutter_is_fitted_anew_to_far_more_text_or_if_one_is_named(tmp_path):
    source, corpus = Workdir(shutil.copytree(DEFAULT_RUN, tmp_path / "source")), small_corpus()

    def keeps(folder, changes=None):
        changes = {"train.init_from": str(folder.path)} | (changes or {})
        settings = inherited(load_config("finetune"), tmp_path, changes)
        return finetuning.keeps_cutter(folder, settings, corpus)

    def set_size(size):
        edit_json(source.path / "run.json", lambda i: i["data"]["sentences"].update(train=size))

    assert not keeps(source, {"model.cutter": "parser"})
    assert not keeps(source, {"model.cutter": "roles"})
    assert not keeps(Workdir(FREE_RUN))  # which has none
    set_size(len(corpus.splits["train"]) // 2)
    assert keeps(source)
    set_size(len(corpus.splits["train"]) // 4)
    assert not keeps(source)
    # A source that was itself fine-tuned on little text has the cutter of much more.
    edit_json(source.path / "run.json", lambda info: info.update(source={"cutter_sentences": 9000}))
    assert keeps(source)


class Mixed(ADVAE):
    def setup(self):
        super().setup()
        self.mix = nn.Dense(self.settings.options["size"], use_bias=False)

    def start(self, z, length):
        return super().start(z + self.mix(z).mean(axis=-1, keepdims=True), length)


def test_a_family_of_ones_own_starts_from_a_checkpoints_folder(tmp_path, messages):
    def started(name, source, size):
        still = {"train.init_from": str(source), "train.steps": 1, "train.learning_rate": 0}
        config = tiny_config("damaged", still)
        use_family(config, Mixed, size=size)
        messages.clear()
        train_and_evaluate(config, tmp_path / name, evaluate=False)
        assert "start afresh: mix/kernel." in messages.text
        return advae_jax.load(tmp_path / name)

    run, source = started("a", FREE_RUN / "checkpoints/1500", 3), advae_jax.load(FREE_RUN, 1500)
    assert (type(run.module), run.settings.model.options) == (Mixed, {"size": 3})
    assert run.workdir.info()["source"]["name"] == FREE_RUN.name
    ours = flatten_dict(run.params)
    for name, theirs in flatten_dict(source.params).items():
        np.testing.assert_array_equal(ours.pop(name)[tuple(map(slice, theirs.shape))], theirs)
    assert list(ours) == [("mix", "kernel")]
    assert started("b", tmp_path / "a", 5).params["mix"]["kernel"].shape[1] == 5

    use_family(config := load_config("finetune"), Mixed, size=3)
    with pytest.raises(UserError, match="Mixed can't start from english, which is a spelled_advae"):
        inherited(config, tmp_path)


def test_a_sources_credit_is_handed_down(tmp_path):
    english = Export(shipped("english"))
    found = finetuning.record(english, inherited(load_config("finetune"), tmp_path), small_corpus())
    assert (found["name"], found["public"], found["cutter"]) == ("english", True, True)
    assert "CC BY-SA 4.0" in found["credit"]
    assert f"## Data and licences\n\n{found['credit']}\n\n## " in english.read("README.md")

    child = Workdir(shutil.copytree(DEFAULT_RUN, tmp_path / "child"))
    edit_json(child.path / "run.json", lambda info: info.update(source=found))
    again = finetuning.record(child, child.settings(), small_corpus())
    assert (again["credit"], again["public"]) == (found["credit"], False)
