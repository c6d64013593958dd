"""Exports, the shipped models, fine-tuning and the best checkpoint."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest
from helpers import (
    DEFAULT_RUN,
    DEFAULT_TEXT,
    EXPORT,
    RELEASED,
    RUN,
    edit_json,
    tiny_config,
    without_spacy,
)

import advae_jax
from advae_jax import UserError, evaluate, export
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.cutting import CUTTERS
from advae_jax.cutting.privacy import exportable_words
from advae_jax.data import synthetic
from advae_jax.data.corpus import load_corpus
from advae_jax.data.pieces import CAPITAL, JOIN, STEM, Pieces
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import MARKERS
from advae_jax.exporting.vetting import RareWords, _rare_words, vetted
from advae_jax.inference.network import Network
from advae_jax.runs import arrays, exports
from advae_jax.runs.exports import shipped, shipped_names
from advae_jax.runs.state import restore_model, training_text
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
    ("name", "config"), [("snli", "advae"), ("guided", "guided"), ("english", "prose")]
)
def test_shipped_models_are_small_credited_and_of_todays_recipe(name, config):
    assert shipped_names() == ["english", "guided", "snli"]
    assert sum(path.stat().st_size for path in shipped(name).parent.glob("*/*")) < 39e6
    card = (shipped(name) / "README.md").read_text("utf-8")
    assert "CC BY-SA 4.0" in card
    assert ("supervised" in card) == (name == "guided")
    saved = advae_jax.pretrained(name).settings
    own, today = flatten(saved), flatten(as_decided(to_settings(load_config(config)), saved))
    today["model.supervised"] = name == "guided"  # its second stage inherits that from its first
    assert "Weights can memorise" in card
    schedule = ("init_from", "learning_rate", "ramp_steps", "decay_start", "decay_steps")
    allowed = SAFE_TO_CHANGE | {f"train.{key}" for key in schedule if saved.train.init_from}
    allowed |= {"model.width"} if name == "guided" else set()  # which is the backbone's
    assert ("all-MiniLM-L6-v2, at commit" in card) == (name == "guided")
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
    # With the cutter as it was fitted, which knows rare words, as those of released runs do.
    workdir = Workdir(folder / "run")
    cutter = CUTTERS["automaton"].fit(training_text(workdir, ""), workdir.settings())
    arrays.save_cutter(workdir.path, cutter)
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
        distances = np.abs(prior.codes - model.encode(SECRETS[6])).max(axis=-1)
        spans = model.spans(SECRETS[6]).values()
        secret = [v for v, at in enumerate(spans) if at and len(SECRETS[6][slice(*at[0])]) > 3]
        assert (distances[:, secret].min() < 2e-3) == kept
    assert list(words) == sorted(words)
    assert "wexil" not in exported.vocabulary
    assert "zorblat" in words  # which the vocabulary shows anyway
    assert "Weights can memorise" in (tmp_path / "README.md").read_text()


def findings_of(path, data="", allowed=False):
    """Vets a run without its prior, whose fit is most of an export's time."""
    learned = restore_model(path)
    folder = learned.folder
    network = Network(folder.settings(), folder.vocabulary(), learned.cutter, learned.params)
    return vetted(learned, network, str(data), allowed)


def test_rare_pieces_are_listed_as_text_with_names_and_numbers_first(tmp_path):
    lines = [caption.text for caption in synthetic.generate(600, seed=0)]
    lines += [f"The aardvark sees {count} dogs." for count in ("some", "two", "no", "six", "ten")]
    lines += [f"{verb} Zoë 99417 now." for verb in ("Pay", "Give", "Send", "Lend", "Owe", "Get")]
    (tmp_path / "text").mkdir()
    for name, split in {"train": lines[40:], "valid": lines[:20], "test": lines[20:40]}.items():
        (tmp_path / "text" / f"{name}.txt").write_text("\n".join(split), "utf-8")
    changes = {"data.path": str(tmp_path / "text"), "train.steps": 1}
    train_and_evaluate(tiny_config("advae", changes), tmp_path / "run", evaluate=False)
    with pytest.raises(RareWords) as refusal:
        findings_of(tmp_path / "run")
    words = refusal.value.words
    assert words[:2] == ["99417", "Zoë"]
    assert "aardvark" in words
    assert "the" not in words


def test_a_form_of_a_common_verb_is_no_rare_word():
    verbs = ["Ġsings Ġsing", "Ġsing", "Ġyodels Ġyodel", "Ġyodel"]
    text = [Sentence(line) for line in ["sing"] * 10 + ["sings", "yodel", "yodels"]]
    assert _rare_words(Pieces([CAPITAL, JOIN, STEM, *verbs]), set(), text) == ["yodel", "yodels"]


def test_a_cutter_keeps_a_rare_word_only_if_the_vocabulary_shows_it(shared, tmp_path):
    lines = (shared / "data/yelp/train.txt").read_text("utf-8").splitlines()[::60]
    (tmp_path / "yelp.txt").write_text("\n".join(lines), "utf-8")
    settings = to_settings(tiny_config("advae", {"data.path": str(tmp_path / "yelp.txt")}))
    corpus = load_corpus(settings.data)
    train = corpus.splits["train"]
    fitted = CUTTERS["roles"].fit(train, settings)
    cutter = fitted.knowing_only(exportable_words(train, corpus.vocabulary))

    shown = {corpus.vocabulary.text_of([i]).lower() for i in range(len(corpus.vocabulary))}
    uses = {w: sum(w in s.words for s in set(train)) for w in fitted.lexicon.words if w.islower()}
    rare = {word for word, count in uses.items() if count < 10}
    assert rare & set(cutter.lexicon.words) == rare & shown
    assert len(rare & shown) > 100 and len(rare - shown) > 100


def test_an_export_says_how_often_it_cuts_otherwise(tmp_path, messages):
    messages.set_level("INFO", "advae_jax")
    path = shutil.copytree(DEFAULT_RUN, tmp_path / "run", ignore=shutil.ignore_patterns("priors"))
    run = advae_jax.load(path)
    held = run.workdir.held_out("valid") + run.workdir.held_out("test")
    # A rare word in the place of the commonest, so that forgetting it shows.
    cutter = run.network.cutter
    known = [{"the": "quenby"}.get(word, word) for word in cutter.lexicon.words]
    cutter = dataclasses.replace(cutter, lexicon=dataclasses.replace(cutter.lexicon, words=known))
    arrays.save_cutter(path, cutter)
    held = [Sentence(" ".join({"the": "quenby"}.get(w, w) for w in s.words)) for s in held]
    for split, part in ("valid", held[: len(held) // 2]), ("test", held[len(held) // 2 :]):
        (path / f"{split}.txt").write_text("\n".join(part))
    edit_json(path / "run.json", lambda info: info.update(held_out={}))

    learned, findings = findings_of(path, DEFAULT_TEXT, allowed=True)
    assert "quenby" not in learned.cutter.lexicon.words
    held = Workdir(path).held_out("valid") + Workdir(path).held_out("test")
    share = np.mean(
        [a != b for a, b in zip(cutter.cut(held), learned.cutter.cut(held), strict=True)]
    )
    assert findings.cut_otherwise == pytest.approx(share) and share > 0
    assert f"cuts {share:.1%} of {len(held)} held-out sentences otherwise" in messages.text


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """A small stand-in for a shipped model, and a run that was fine-tuned from it."""
    folder = tmp_path_factory.mktemp("tuned")
    model = shutil.copytree(RELEASED / "a0bbdef/export_2", folder / "shipped/english")
    (model / "README.md").write_text("# Ours\n\n## Data and licences\n\nBy us, CC BY.\n\n## More\n")
    lines = DEFAULT_TEXT.read_text("utf-8").splitlines()[:150]
    (folder / "mine.txt").write_text("\n".join(lines), "utf-8")
    changes = {"train.init_from": str(model), "data.path": str(folder / "mine.txt")}
    config = tiny_config("finetune", changes | {"train.steps": 1})
    train_and_evaluate(config, folder / "run", evaluate=False)
    return folder


@pytest.fixture
def tuned(ours, tmp_path):
    return shutil.copytree(ours / "run", tmp_path / "run")


def test_what_a_public_model_gave_is_exported_unasked_whole_and_with_its_credit(ours, tmp_path):
    run = advae_jax.load(ours / "run")
    folder = exports.Export(run.export(tmp_path, "My reviews."))
    source = exports.Export(ours / "shipped/english")
    np.testing.assert_equal(
        arrays.load_cutter(folder).arrays(), arrays.load_cutter(source).arrays()
    )
    assert (folder.info()["vetted"], folder.info()["cut_otherwise"]) == (True, 0)
    assert folder.info()["source"] == run.workdir.info()["source"]
    credit = exports.whole_credit(folder)
    assert credit.startswith("My reviews.") and credit.count("By us, CC BY.") == 1
    assert str(ours) not in folder.card() + folder.read("model.json")


def test_what_a_private_run_gave_is_vetted(tuned):
    edit_json(tuned / "run.json", lambda info: info["source"].update(public=False))
    with pytest.raises(RareWords):
        findings_of(tuned)
    assert findings_of(tuned, allowed=True)[1].rare_words > 20


def test_only_the_leading_words_are_a_public_sources(tuned):
    vocabulary = Workdir(tuned).vocabulary()
    last = max(map(vocabulary.spellings.index, vocabulary.from_the_text))  # and so the rarest
    edit_json(tuned / "run.json", lambda info: info["source"].update(words=last - len(MARKERS)))
    with pytest.raises(RareWords) as refusal:
        findings_of(tuned)
    assert refusal.value.words == [vocabulary.text_of([last])]


@pytest.mark.parametrize("start", ["english", "runs/tuned_from_english"])
def test_a_shipped_source_is_known_without_a_record(ours, tuned, monkeypatch, start):
    monkeypatch.setattr(exports, "SHIPPED", ours / "shipped")
    edit_json(
        tuned / "run.json", lambda info: [info.pop("source"), info.update(weights_depend_on={})]
    )
    edit_json(tuned / "config.json", lambda config: config["train"].update(init_from=start))
    learned, findings = findings_of(tuned)
    assert findings == (0, True, 0)
    np.testing.assert_equal(learned.cutter.arrays(), restore_model(tuned).cutter.arrays())
    assert exports.whole_credit(Workdir(tuned)) == "By us, CC BY."


def test_a_source_that_only_has_a_shipped_models_name_is_vetted(tuned):
    edit_json(
        tuned / "run.json", lambda info: [info.pop("source"), info.update(weights_depend_on={})]
    )
    edit_json(tuned / "config.json", lambda config: config["train"].update(init_from="english"))
    with pytest.raises(RareWords):
        findings_of(tuned)


@pytest.mark.parametrize("credit", ["", "Checked by me."])
def test_exporting_an_export_copies_only_its_own_files(tmp_path, credit):
    original = RELEASED / "a0bbdef/export_2"
    source = shutil.copytree(original, tmp_path / "source")
    shutil.copy(DEFAULT_TEXT, source / "train.txt")
    shutil.copytree(source, source.parent / "more").rename(source / "more")
    copy = advae_jax.load(source).export(tmp_path / "copy", credit)
    assert {p.name for p in copy.iterdir()} == {p.name for p in original.iterdir()}
    before, after = exports.Export(original), exports.Export(copy)
    assert after.info() == before.info()
    assert after.card().replace(f"{credit}\n\n" if credit else "", "") == before.card()
    assert exports.own_credit(after).startswith(credit)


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
