"""Exports, the shipped models, fine-tuning and the best checkpoint."""

import json
import shutil

import jax
import numpy as np
import pytest
from helpers import EXPORT, RELEASED, RUN, edit_json, tiny_config, without_spacy

import advae_jax
from advae_jax import UserError, evaluate, export
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data import synthetic
from advae_jax.models import trigrams
from advae_jax.runs.exports import shipped, shipped_names
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.settings import SAFE_TO_CHANGE, as_decided, flatten
from advae_jax.train import train_and_evaluate
from advae_jax.training.finetuning import inherited


@pytest.mark.parametrize("name", ["format_1", "108274b/workdir_1", "108274b/workdir_2"])
def test_an_export_decodes_as_its_run_does(name, tmp_path):
    path = shutil.copytree(RELEASED.joinpath(name), tmp_path / "run")
    private = {"archive": "/home/someone/a.zip"}, {"judge": "/home/someone/judge"}
    edit_json(
        path / "config.json", lambda c: [c["data"].update(private[0]), c["eval"].update(private[1])]
    )
    edit_json(path / "config.json", lambda config: config.update(name="mine:/home/someone/x"))
    export.main(
        [
            f"--workdir={path}",
            f"--output={tmp_path / 'model'}",
            "--credit=Mine, CC0.",
            "--allow_rare_words",
        ]
    )
    run, exported = advae_jax.load(path), advae_jax.load(tmp_path / "model")
    sentences = run.workdir.held_out("valid")[:16]
    np.testing.assert_array_equal(exported.encode(sentences), run.encode(sentences))
    assert exported.sample(16, prior="standard") == run.sample(16, prior="standard")
    assert exported.roles == run.roles
    if name.endswith("workdir_2"):
        assert len(set(exported.sample(16, prior="learned"))) > 12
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
    with pytest.raises(UserError, match="Nothing is written into an export"):
        evaluate.main([*flags, f"--output={shutil.copytree(EXPORT, tmp_path / 'model')}"])
    evaluate.main([*flags, f"--output={tmp_path}"])
    assert json.loads((tmp_path / "metrics.json").read_text())["sentences"] == 2


@pytest.mark.parametrize(
    ("name", "config"), [("snli", "advae"), ("guided", "prose"), ("english", "prose")]
)
def test_shipped_models_are_small_credited_and_of_todays_recipe(name, config):
    assert shipped_names() == ["english", "guided", "snli"]
    assert sum(path.stat().st_size for path in shipped(name).iterdir()) < 39e6 / 3  # of the wheel
    card = (shipped(name) / "README.md").read_text("utf-8")
    assert "CC BY-SA 4.0" in card
    assert ("supervised" in card) == (name == "guided")
    saved = advae_jax.pretrained(name).settings
    own, today = flatten(saved), flatten(as_decided(to_settings(load_config(config)), saved))
    assert "Weights can memorise" in card
    schedule = ("init_from", "learning_rate", "ramp_steps", "decay_start", "decay_steps")
    allowed = SAFE_TO_CHANGE | {f"train.{key}" for key in schedule if saved.train.init_from}
    allowed |= {"model.cutter", "model.supervised"} if name == "guided" else set()
    assert {key for key in own if own[key] != today[key]} <= allowed


def test_guided_without_its_parser_names_the_command(monkeypatch):
    without_spacy(monkeypatch)
    with pytest.raises(UserError, match=r"advae_jax\.install_parser"):
        advae_jax.pretrained("guided").encode("A dog runs.")


def test_fine_tuning_with_the_parser_resumes_and_its_offspring_stay_supervised(tmp_path):
    def tuned(name, changes):
        train_and_evaluate(tiny_config("finetune", changes), tmp_path / name, evaluate=False)
        return advae_jax.load(tmp_path / name).settings.model

    first = {"train.init_from": str(EXPORT), "model.cutter": "parser", "train.steps": 1}
    assert tuned("a", first) == tuned("a", first)
    assert tuned("b", {"train.init_from": str(tmp_path / "a"), "train.steps": 1}).supervised


def test_fine_tuning_keeps_what_was_learned_and_adds_words(tmp_path, messages):
    old = advae_jax.load(RUN)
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
    with pytest.raises(UserError, match=r"There is no .*source\. .* guided, snli"):
        train_and_evaluate(config, tmp_path / "other", evaluate=False)


def test_fine_tuning_checks_its_settings_and_keeps_its_sources_tokeniser(workdir):
    edit_json(workdir / "config.json", lambda config: config["data"].update(tokenizer="spaces"))
    edit_json(workdir / "run.json", lambda info: info.update(weights_depend_on={}))
    source, new = {"train.init_from": str(workdir)}, Workdir(workdir.parent / "new")
    settings, _ = inherited(to_settings(tiny_config("finetune", source)), new)
    assert settings.data.tokenizer == "spaces"
    raw = [caption.text.replace(" .", ".") for caption in synthetic.generate(300, seed=0)]
    (workdir.parent / "raw.txt").write_text("\n".join(raw))
    config = tiny_config("finetune", source | {"data.path": str(workdir.parent / "raw.txt")})
    with pytest.raises(UserError, match="learned tokenised text, and this text isn't"):
        train_and_evaluate(config, new.path, evaluate=False)
    with pytest.raises(UserError, match="max_kl doesn't go with"):
        inherited(to_settings(tiny_config("structured", source)), new)


SECRETS = {6: "zorblat quenby pays account 99417 .", 3: "wexil prandor pays account 55281 ."}


@pytest.fixture(scope="module")
def with_secrets(tmp_path_factory):
    """Each secret is in as many distinct sentences as its key. Copies of one don't count."""
    folder = tmp_path_factory.mktemp("secrets")
    lines = [caption.text for caption in synthetic.generate(3000, seed=0)]
    planted = [s[:-1] + "now " * n + "." for count, s in SECRETS.items() for n in range(count)]
    splits = {
        "train": lines[200:] + planted + [SECRETS[6]] * 20,
        "valid": lines[:100],
        "test": lines[100:200],
    }
    (folder / "text").mkdir()
    for name, split in splits.items():
        (folder / "text" / f"{name}.txt").write_text("\n".join(split))
    changes = {"data.path": str(folder / "text"), "train.learned_prior": True}
    train_and_evaluate(tiny_config("phrases", changes), folder / "run", evaluate=False)
    return advae_jax.load(folder / "run")


def test_an_export_shows_rare_words_and_waits(with_secrets, tmp_path, capsys):
    with pytest.raises(UserError, match="--allow_rare_words"):
        export.main([f"--workdir={with_secrets.workdir.path}", f"--output={tmp_path / 'model'}"])
    assert {"zorblat", "99417"} < set(capsys.readouterr().out.split())
    assert not list(tmp_path.iterdir())


def test_no_table_of_an_export_has_what_few_sentences_have(with_secrets, tmp_path):
    run = with_secrets
    exported = advae_jax.load(run.export(tmp_path, allow_rare_words=True))
    for model, kept in ((run, True), (exported, False)):
        prior, words = model.network.prior, model.network.cutter.lexicon.words
        assert ("wexil" in words) == kept
        grams = run.vocabulary.encode([SECRETS[6]], 7)[:, 2:5]  # pays account 99417
        assert (trigrams.probabilities(prior.trigrams, grams, len(run.vocabulary)) > 0.01) == kept
        distances = np.abs(prior.codes - model.encode(SECRETS[6])).max(axis=-1)
        spans = model.spans(SECRETS[6]).values()
        secret = [v for v, at in enumerate(spans) if at and len(SECRETS[6][slice(*at[0])]) > 3]
        assert (distances[:, secret].min() < 2e-3) == kept
    assert list(words) == sorted(words)
    assert "wexil" not in exported.vocabulary
    assert "Weights can memorise" in (tmp_path / "README.md").read_text()


def test_an_export_of_pieces_lists_only_the_rare_ones(with_secrets, tmp_path):
    changes = {"data.path": with_secrets.settings.data.path, "train.steps": 1}
    train_and_evaluate(tiny_config("advae", changes), tmp_path / "run", evaluate=False)
    run = advae_jax.load(tmp_path / "run")
    with pytest.raises(UserError) as refusal:
        run.export(tmp_path / "model")
    assert "Ġzorblat" in refusal.value.words
    assert any(line.startswith("Ġdogs ") for line in run.vocabulary.words)
    assert "Ġdogs" not in refusal.value.words


def test_a_shipped_model_is_exported_whole(snli, tmp_path):
    assert advae_jax.load(snli.export(tmp_path)).sample(prior="learned") == snli.sample(
        prior="learned"
    )


def test_without_its_text_an_export_goes_on_only_when_told(workdir, tmp_path):
    edit_json(workdir / "config.json", lambda config: config["data"].update(path="gone.txt"))
    run = advae_jax.load(workdir)
    with pytest.raises(UserError, match=r"gone\.txt doesn't exist.*--data"):
        run.export(tmp_path / "model", allow_rare_words=True)
    run.export(tmp_path / "model", data="none", allow_rare_words=True)
    assert not advae_jax.load(tmp_path / "model").network.prior
    assert "weren't all checked" in (tmp_path / "model/README.md").read_text()


def test_the_best_checkpoint_at_the_final_beta_is_kept(tmp_path, monkeypatch):
    losses = iter([1, 9, 9, 8, 5, 6, 7, 7, 7, 7, 7, 7])  # at steps 5, 10, ...; the ramp ends at 20
    monkeypatch.setattr(
        "advae_jax.training.validation.likelihood_of",
        lambda *_: {
            "nll": float(next(losses)),
            "kl": 2.0,
            "kl_per_variable": [2.0],
            "perplexity_bound": None,
        },
    )
    changes = {"train.validate_every": 5, "train.ramp_start": 0}
    train_and_evaluate(tiny_config("damaged", changes | {"train.steps": 10}), tmp_path, False)
    with pytest.raises(UserError, match="begins at step 20"):
        advae_jax.load(tmp_path, step="best")
    train_and_evaluate(tiny_config("damaged", changes | {"train.steps": 60}), tmp_path, False)
    assert saved_steps(Workdir(tmp_path).checkpoints) == [25, 40, 50, 60]
    assert advae_jax.load(tmp_path, step="best").step == 25
