"""Exports, the shipped models, fine-tuning and the best checkpoint."""

import json
import shutil
import sys

import jax
import numpy as np
import pytest
from helpers import EXPORT, PHRASE_RUN, RELEASED_RUN, tiny_config

import advae_jax
from advae_jax import UserError, evaluate, export
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.runs.exports import shipped, shipped_names
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.settings import SAFE_TO_CHANGE, flatten
from advae_jax.train import train_and_evaluate


@pytest.mark.parametrize("name", ["format_1", "format_1_phrases", "format_2"])
def test_an_export_decodes_as_its_run_does(name, tmp_path):
    path = shutil.copytree(RELEASED_RUN.with_name(name), tmp_path / "run")
    config = json.loads((path / "config.json").read_text())
    config["data"]["path"] = "/home/someone/my.txt"
    (path / "config.json").write_text(json.dumps(config))
    export.main([f"--workdir={path}", f"--output={tmp_path / 'model'}", "--credit=Mine, CC0."])
    run, exported = advae_jax.load(path), advae_jax.load(tmp_path / "model")
    sentences = run.workdir.held_out("valid")[:16]
    np.testing.assert_array_equal(exported.encode(sentences), run.encode(sentences))
    assert (exported.sample(16), exported.roles) == (run.sample(16), run.roles)
    if run.network.prior:
        assert exported.sample(16, prior="learned") == run.sample(16, prior="learned")
    everything = b"".join(file.read_bytes() for file in (tmp_path / "model").iterdir())
    for private in ("/home", str(tmp_path), sentences[0]):
        assert private.encode() not in everything
    assert "Mine, CC0." in (tmp_path / "model/README.md").read_text()
    with pytest.raises(UserError, match="holds something already"):
        run.export(tmp_path / "model")


@pytest.mark.parametrize("name", sorted({p.name for p in EXPORT.iterdir()} - {"README.md"}))
@pytest.mark.parametrize("harm", ["torn", "missing"])
def test_a_damaged_export_names_the_file(tmp_path, name, harm):
    file = shutil.copytree(EXPORT, tmp_path / "model") / name
    file.write_bytes(file.read_bytes()[:-20]) if harm == "torn" else file.unlink()
    with pytest.raises(UserError, match=f"{name} is damaged"):
        advae_jax.load(file.parent)


def test_an_export_is_scored_on_text_that_is_given_and_never_written_to(tmp_path, undrawn):
    (tmp_path / "own.txt").write_text("A dog chases a cat.\nTwo men sit.")
    flags = [f"--workdir={EXPORT}", "--samples=5", f"--sentences={tmp_path / 'own.txt'}"]
    for count, message in ((2, "--sentences=FILE"), (3, "--output=DIR")):
        with pytest.raises(UserError, match=message):
            evaluate.main(flags[:count])
    evaluate.main([*flags, f"--output={tmp_path}"])
    assert json.loads((tmp_path / "metrics.json").read_text())["sentences"] == 2


@pytest.mark.parametrize(("name", "config"), [("snli", "advae"), ("guided", "guided")])
def test_shipped_models_are_small_credited_and_of_todays_recipe(name, config):
    assert shipped_names() == ["guided", "snli"]
    assert sum(path.stat().st_size for path in shipped(name).iterdir()) < 6e6
    card = (shipped(name) / "README.md").read_text("utf-8")
    assert "CC BY-SA 4.0" in card
    assert ("supervised" in card) == (name == "guided")
    own, today = (
        flatten(advae_jax.pretrained(name).settings),
        flatten(to_settings(load_config(config))),
    )
    assert {key for key in own if own[key] != today[key]} <= SAFE_TO_CHANGE | {"seed"}


def test_guided_without_its_parser_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(UserError, match=r"advae_jax\.install_parser"):
        advae_jax.pretrained("guided").phrases("A dog runs.")


def test_fine_tuning_keeps_what_was_learned_and_adds_words(tmp_path, messages):
    old = advae_jax.load(PHRASE_RUN)
    source = shutil.copytree(EXPORT, tmp_path / "source")
    text = [line.replace(" dog ", " zebra ") for line in old.workdir.held_out("valid")]
    (tmp_path / "new.txt").write_text("\n".join(text))
    changes = {"data.path": str(tmp_path / "new.txt"), "train.init_from": str(source)}
    config = tiny_config("finetune", changes | {"train.steps": 2, "train.learning_rate": 0.0})
    train_and_evaluate(config, tmp_path / "run", evaluate=False)
    assert "model.width=32" in messages.text

    new = advae_jax.load(tmp_path / "run")
    count = len(old.vocabulary.words)
    assert new.vocabulary.words[: count + 1] == (*old.vocabulary.words, "zebra")
    jax.tree.map(
        lambda a, b: np.testing.assert_array_equal(a[: len(b)], b),
        new.network.params,
        old.network.params,
    )
    shutil.rmtree(source)  # the run stands alone
    train_and_evaluate(with_overrides(config, {"train.steps": 4}), tmp_path / "run", evaluate=False)
    assert advae_jax.load(tmp_path / "run").step == 4
    with pytest.raises(UserError, match=r"there is no .*source\. .* guided, snli"):
        train_and_evaluate(config, tmp_path / "other", evaluate=False)


def test_the_best_checkpoint_at_the_final_beta_is_kept(tmp_path, monkeypatch):
    losses = iter([1, 9, 9, 8, 5, 6, 7, 7, 7, 7, 7, 7])  # at steps 5, 10, ...; the ramp ends at 20
    monkeypatch.setattr(
        "advae_jax.training.validation.validate",
        lambda *_: {"nll": float(next(losses)), "kl": 2.0, "kl_per_variable": [2.0]},
    )
    changes = {"train.validate_every": 5, "train.ramp_start": 0}
    train_and_evaluate(tiny_config("damaged", changes | {"train.steps": 10}), tmp_path, False)
    with pytest.raises(UserError, match="begins at step 20"):
        advae_jax.load(tmp_path, step="best")
    train_and_evaluate(tiny_config("damaged", changes | {"train.steps": 60}), tmp_path, False)
    assert saved_steps(Workdir(tmp_path).checkpoints) == [25, 40, 50, 60]
    assert advae_jax.load(tmp_path, step="best").step == 25
