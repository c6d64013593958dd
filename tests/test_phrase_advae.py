"""The encoder and the decoder that work by phrases."""

import jax
import numpy as np
import pytest
from helpers import tiny_config

import advae_jax
from advae_jax import UserError
from advae_jax.config import to_settings
from advae_jax.data.batches import Batch
from advae_jax.data.corpus import load_corpus
from advae_jax.data.vocabulary import END, PAD, START
from advae_jax.inference.network import Network
from advae_jax.models.interface import whole_sentences
from advae_jax.models.phrases import with_markers
from advae_jax.runs.workdir import Workdir
from advae_jax.train import train_and_evaluate
from advae_jax.training.start import fit_cutter, train

SETTINGS = to_settings(
    tiny_config("phrases", {"data.max_length": 16, "data.synthetic_size": 4000, "train.steps": 3})
)


@pytest.fixture(scope="module")
def corpus():
    return load_corpus(SETTINGS.data)


@pytest.fixture(scope="module")
def network(corpus):
    cutter = fit_cutter(SETTINGS, corpus)
    return Network(SETTINGS, corpus.vocabulary, cutter, None).untrained(SETTINGS.seed)


def test_max_kl_is_refused():
    with pytest.raises(UserError, match="max_kl doesn't go with"):
        tiny_config("phrases", {"train.objective": "max_kl", "train.beta": 6.0})


def test_a_variable_knows_its_own_phrase_and_nothing_else(corpus, network):
    sentences = corpus.splits["valid"]
    ids, phrases, _ = batch = network.batch(sentences)
    mean, _ = network.posterior(batch)
    for variable in range(4):
        by_phrase = {}
        for row, phrase, value in zip(ids, phrases, mean[:, variable], strict=True):
            first = by_phrase.setdefault(tuple(row[phrase == variable]), value)
            np.testing.assert_allclose(value, first, atol=1e-5)
        assert 10 < len(by_phrase) < len(sentences)  # so some were compared
        assert len({tuple(value) for value in by_phrase.values()}) == len(by_phrase)


def test_a_variable_without_a_phrase_attends_to_the_end_marker(corpus, network):
    batch = network.batch(corpus.splits["valid"])
    empty = ~(batch.slots == 2).any(axis=1)
    on_end = network.attention(batch)[:, 0, 0, 2][batch.ids == END]
    assert 0 < empty.mean() < 1
    np.testing.assert_array_equal(on_end, empty)


def test_each_phrase_is_opened_even_if_it_is_empty(network):
    ids, phrases = np.array([[7, 8, 9, END, PAD]]), np.array([[0, 0, 2, 4, 4]])
    targets = network.model.targets(whole_sentences(Batch(ids, phrases), True))
    assert targets.tolist() == [[7, 8, START, START, 9, START, END, PAD]]


def test_the_frame_counts_its_placeholders_among_its_places():
    ids, slots = np.int32([[20, 21, 22, 23, 24, END, PAD]]), np.int32([[4, 1, 0, 0, 4, 5, 5]])
    whole, _ = with_markers(whole_sentences(Batch(ids, slots), True))
    in_frame = whole.slots[0] == 4
    assert whole.ids[0, in_frame].tolist() == [20, 5, 4, 6, 7, 24]
    assert whole.positions[0, in_frame].tolist() == [0, 1, 2, 3, 4, 5]


def test_a_variable_reaches_nothing_that_is_written_before_its_phrase(network):
    inputs = np.array([[START, 7, START, 8, START, 9, START, 10]])
    z = np.zeros((5, *SETTINGS.model.latent_shape), np.float32)
    z[range(1, 5), range(4)] = 1
    logits = network.model.apply(
        {"params": network.params}, z, inputs.repeat(5, 0), method="decode"
    )
    changed = np.abs(logits[1:] - logits[0]).max(axis=-1) > 1e-6
    assert changed.argmax(axis=1).tolist() == [0, 2, 4, 6]


def test_the_control_is_the_network_at_step_0_with_its_cutter(corpus, network, tmp_path):
    params = train(SETTINGS, Workdir(tmp_path)).trees["params"]
    assert not np.array_equal(params["embedding"]["table"], network.params["embedding"]["table"])
    control = advae_jax.load(tmp_path).network.untrained(SETTINGS.seed)
    jax.tree.map(np.testing.assert_array_equal, control.params, network.params)
    np.testing.assert_array_equal(
        *(one.batch(corpus.splits["valid"])[:2] for one in (control, network))
    )


@pytest.mark.parametrize("half", ["read_phrases", "write_phrases"])
def test_either_half_can_be_the_papers(half, tmp_path):
    changes = {f"model.{half}": False, "train.steps": 2}
    train_and_evaluate(tiny_config("phrases", changes), tmp_path, evaluate=False)
    run = advae_jax.load(tmp_path)
    sees_everything = (run.attention("a man is holding a box .").weights > 0).all()
    assert sees_everything == (half == "read_phrases")
    cross_attends = "cross_attention" in run.network.params["token_decoder"]["layers_0"]
    assert cross_attends == (half == "write_phrases")
    assert len(run.sample(2)) == 2


def test_training_separates_the_roles(tmp_path, undrawn):
    changes = {"model.width": 32, "model.embedding_size": 32, "model.variable_size": 8}
    changes |= {"data.synthetic_size": 3000, "train.steps": 500, "train.batch_size": 32}
    changes |= {"train.ramp_steps": 200, "train.checkpoint_every": 500, "eval.samples": 200}
    train_and_evaluate(tiny_config("phrases", changes | {"train.log_every": 100}), tmp_path)
    metrics = Workdir(tmp_path).metrics(500)
    assert metrics["decoder"]["variable"] == {"subj": 0, "verb": 1, "dobj": 2, "pobj": 3}
    assert metrics["decoder"]["D"] > 1
    assert metrics["decoder"]["N"] > metrics["untrained"]["decoder"]["N"]
    # The cutter alone gives a high D_enc, but it can't make a swap work.
    assert metrics["swap"]["verb"]["transfer"] > 0.5
