"""BERT in Flax against `transformers`, and runs that are trained under a tiny one."""

import json
import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
import safetensors.numpy
from helpers import tiny_config

import advae_jax
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.errors import UserError
from advae_jax.inference.backbone import Backbone, load_backbone
from advae_jax.models import softmax
from advae_jax.models.interface import FROZEN
from advae_jax.models.pretrained import hub
from advae_jax.train import train_and_evaluate

MINI = "sentence-transformers/all-MiniLM-L6-v2"
# They fill rows of each length, and the last is cut at the model's limit.
TEXTS = ["a", "The Doctor", "Tromsø, 3 😀!", "old men " * 14, "dogs ran " * 30, "cats sat " * 300]
TEXTS += [f"{count} big dogs" for count in range(200)]

# It also saves a tiny BERT with a head on it, whose weights have a prefix.
REFERENCE = """
import json, sys, numpy as np, torch, transformers as t
name, folder, texts = sys.argv[1:]
torch.manual_seed(0)
words = "[PAD] [UNK] [CLS] [SEP] [MASK] the a dog cat man old big run sit see walk zebra".split()
letters = [start + chr(code) for start in ("", "##") for code in range(33, 123)]
vocab = {word: at for at, word in enumerate(dict.fromkeys(words + letters))}
small = t.BertTokenizer(vocab=vocab)
tiny = t.BertForMaskedLM(t.BertConfig(
    vocab_size=len(vocab), hidden_size=16, num_hidden_layers=2, num_attention_heads=2,
    intermediate_size=24, max_position_embeddings=100, initializer_range=0.5))
tiny.save_pretrained(folder)
small.save_pretrained(folder)
def embedded(model, tokenizer):
    most = model.config.max_position_embeddings
    means = [
        model.eval()(**tokenizer(text, truncation=True, max_length=most, return_tensors="pt"))
        .last_hidden_state[0].mean(0) for text in json.loads(texts)]
    return torch.nn.functional.normalize(torch.stack(means))
with torch.no_grad():
    mini = embedded(t.AutoModel.from_pretrained(name), t.AutoTokenizer.from_pretrained(name))
    np.savez(folder + "/embedded.npz", mini=mini, tiny=embedded(tiny.bert, small))
"""


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The tiny model's folder, which has both models' embeddings too."""
    folder = tmp_path_factory.mktemp("bert")
    command = [sys.executable, "-c", REFERENCE, MINI, str(folder), json.dumps(TEXTS)]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": ""}, check=True)
    return folder


def config_for(folder, **changes):
    own = {"model.backbone": str(folder), "model.variable_size": 36, "model.decoder_width": 16}
    own |= {"train.ramp_start": 0, "train.ramp_steps": 0, "train.learned_prior": True}
    more = {"model.spelling_blocks": 12, "data.synthetic_size": 2000}  # so that phrases repeat
    return tiny_config("guided", own | more | changes)


@pytest.fixture(scope="module")
def trained(tiny, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    train_and_evaluate(config_for(tiny), workdir, evaluate=False)
    return advae_jax.load(workdir)


@pytest.mark.parametrize("which", ["mini", "tiny"])
def test_embeddings_are_those_of_transformers(tiny, guided, which):
    backbone = guided.network.backbone if which == "mini" else Backbone(str(tiny))
    expected = np.load(tiny / "embedded.npz")[which]
    np.testing.assert_allclose(backbone.embed(TEXTS), expected, atol=2e-5)


def test_each_distinct_phrase_is_embedded_once(tiny, monkeypatch):
    backbone, seen = Backbone(str(tiny)), []
    embed = type(backbone._bert).embed
    monkeypatch.setattr(
        type(backbone._bert), "embed", lambda bert, ids: seen.extend(ids) or embed(bert, ids)
    )
    first = backbone.embed(["a dog", "", "a cat", "a dog"])
    np.testing.assert_array_equal(backbone.embed(["a cat", "a man"])[0], first[2])
    assert len(seen) == 3 and not first[1].any()


def test_the_gradient_through_a_frozen_table_is_the_plain_one():
    rng = np.random.default_rng(0)
    x, first, rare = jax.device_put([rng.standard_normal((n, 6), np.float32) for n in (700, 5, 30)])
    words, weights = jax.device_put((rng.integers(34, size=700), rng.random(700)))

    def ours(x, first):
        return softmax.two_level_nll(x, first, rare, words, True) @ weights

    def plain(x, first):
        return softmax.nll_from_logits(softmax.two_level_logits(x, first, rare), words) @ weights

    found, expected = (jax.value_and_grad(f, (0, 1))(x, first) for f in (ours, plain))
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), found, expected
    )


def test_a_run_learns_and_leaves_the_frozen_tables_alone(trained, tiny):
    nll = [record["nll"] for record in trained.workdir.log_records()]
    assert np.mean(nll[-5:]) < 0.85 * np.mean(nll[:2])
    earlier, untrained = (advae_jax.load(trained.folder.path, step) for step in (30, 0))
    for other in (earlier, untrained):
        jax.tree.map(np.testing.assert_array_equal, other.params[FROZEN], trained.params[FROZEN])
        assert not np.array_equal(other.params["codes"], trained.params["codes"])
    model = trained.settings.model
    assert (model.width, model.backbone_checksum) == (16, Backbone(str(tiny)).checksum)
    assert "supervised" in repr(trained)
    # The backbone's words get whole pieces, in all their forms, though the text lacks them.
    assert len(trained.vocabulary.ids(trained.network.sentences(["zebras"])[0])) == 1


def test_a_run_resumes_and_another_starts_from_it(trained, tiny, tmp_path):
    resumed = shutil.copytree(trained.folder.path, tmp_path / "resumed")
    train_and_evaluate(config_for(tiny, **{"train.steps": 42}), resumed, evaluate=False)
    assert advae_jax.load(resumed).step == 42
    own = {"train.init_from": str(resumed), "train.steps": 3, "train.learned_prior": False}
    train_and_evaluate(tiny_config("finetune", own), tmp_path / "tuned", evaluate=False)
    tuned = advae_jax.load(tmp_path / "tuned")
    np.testing.assert_array_equal(tuned.meanings("A dog runs."), trained.meanings("A dog runs."))


def test_an_export_holds_no_backbone_and_refuses_other_weights(
    trained, tiny, tmp_path, monkeypatch
):
    folder = trained.export(tmp_path / "export", allow_rare_words=True)
    assert not any(str(tiny.parent) in path.read_text("latin-1") for path in folder.iterdir())
    assert tiny.name in (folder / "README.md").read_text("utf-8")
    with pytest.raises(UserError, match="ADVAE_BACKBONE"):
        monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
        advae_jax.load(folder).encode("A dog runs.")

    moved = shutil.copytree(tiny, tmp_path / "moved")
    monkeypatch.setenv("ADVAE_BACKBONE", str(moved))
    exported = advae_jax.load(folder)
    np.testing.assert_array_equal(exported.encode("A dog runs."), trained.encode("A dog runs."))
    assert len(exported.sample(2, prior="learned")) == 2

    weights = safetensors.numpy.load_file(moved / hub.WEIGHTS)
    weights["bert.encoder.layer.1.output.dense.bias"][0] += 1e-3
    safetensors.numpy.save_file(weights, moved / hub.WEIGHTS)
    load_backbone.cache_clear()
    with pytest.raises(UserError, match="its weights aren't those"):
        advae_jax.load(folder).encode("A dog runs.")


def test_a_run_fetches_the_revision_that_it_recorded(guided, monkeypatch):
    asked, load = [], hub.load
    monkeypatch.setattr(hub, "load", lambda *given: asked.append(given[-1]) or load(*given))
    load_backbone.cache_clear()
    assert guided.network.backbone.revision == guided.settings.model.backbone_revision == asked[0]
    assert len(asked[0]) == 40


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"model.variable_size": 41}, "variable_size 25 to 40"),
        ({"model.variable_size": 24}, "variable_size 25 to 40"),
        ({"model.backbone": "/no/such/folder"}, "no such folder"),
    ],
)
def test_a_backbone_that_does_not_fit_is_refused_before_anything_is_written(
    tiny, tmp_path, changes, said
):
    with pytest.raises(UserError, match=said):
        train_and_evaluate(config_for(tiny, **changes), tmp_path / "run", evaluate=False)
    assert not (tmp_path / "run").exists()


def test_a_backbone_needs_the_parsers_cut():
    with pytest.raises(UserError, match="--config=guided"):
        to_settings(with_overrides(load_config("advae"), {"model.backbone": MINI}))
