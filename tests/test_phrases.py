"""The phrase cutter, and the encoder and decoder that work by phrases."""

import itertools

import jax
import numpy as np
import pytest
from helpers import tiny_config

from advae_jax import UserError
from advae_jax.config import to_settings
from advae_jax.data.corpus import load_corpus
from advae_jax.data.vocabulary import END, PAD, START, Vocabulary
from advae_jax.models import build_model
from advae_jax.models.phrase_decoder import with_breaks
from advae_jax.models.phrases import CutterWeights, cut, log_total_weight
from advae_jax.runs.network import Network
from advae_jax.runs.workdir import Workdir
from advae_jax.training.phrase_fit import fit_cutter
from advae_jax.training.start import first_params, train

SETTINGS = to_settings(tiny_config("advae", {"data.synthetic_size": 4000, "train.steps": 3}))


@pytest.fixture(scope="module")
def corpus():
    return load_corpus(SETTINGS.data)


@pytest.fixture(scope="module")
def network(corpus):
    model = build_model(SETTINGS.model, len(corpus.vocabulary))
    return Network(model, first_params(SETTINGS, model, corpus), 16)


def phrases_of(network, ids):
    return np.asarray(cut(CutterWeights(**network.params["phrase_cutter"]), ids))


def test_the_forward_algorithm_sums_over_every_path():
    rng = np.random.default_rng(0)
    start, moves, words = (rng.normal(size=shape) for shape in [3, (3, 3), (1, 4, 3)])
    total = sum(
        np.exp(start[path[0]] + moves[path[:-1], path[1:]].sum() + words[0, range(4), path].sum())
        for path in itertools.product(range(3), repeat=4)
    )
    assert log_total_weight(start, moves, words) == pytest.approx(np.log(total), abs=1e-5)


def test_the_cutter_finds_the_true_subjects_and_verbs(corpus, network):
    sentences = corpus.splits["valid"]
    phrases = phrases_of(network, corpus.vocabulary.encode(sentences, 16))
    spans = [corpus.true_spans[sentence] for sentence in sentences]
    pairs = list(zip(phrases, spans, strict=True))
    assert np.mean([tuple(np.flatnonzero(p == 0)) == tuple(s["subj"]) for p, s in pairs]) > 0.7
    assert np.mean([p[s["verb"][0]] == 1 for p, s in pairs]) > 0.7


@pytest.mark.parametrize("count", [1, 2, 8])
def test_any_text_is_cut_in_order_for_any_number_of_variables(count):
    sentences = ["a .", "a b c d e f .", "b", ". . .", "c " * 15]
    vocabulary = Vocabulary.from_sentences(sentences, 1)
    settings = to_settings(tiny_config("advae", {"model.num_variables": count}))
    weights = fit_cutter(vocabulary.encode(sentences, 16), len(vocabulary), settings)
    assert all(np.isfinite(array).all() for array in weights)
    ids = vocabulary.encode([*sentences, "", "never seen", ". a"], 16)
    phrases = np.asarray(cut(weights, ids))
    assert (np.diff(phrases) >= 0).all()
    np.testing.assert_array_equal(phrases == count, np.isin(ids, [END, PAD]))


def test_a_run_of_full_stops_inside_a_sentence_does_no_harm(corpus, network):
    odd = "a man . . . . . . . . . is eating ."
    ids = corpus.vocabulary.encode([*corpus.splits["train"], odd], 16)
    phrases = np.asarray(cut(fit_cutter(ids, len(corpus.vocabulary), SETTINGS), ids))
    assert (phrases == phrases_of(network, ids)).mean() > 0.99
    assert phrases[-1, 0] == 0 < phrases[-1, 12]


def test_max_kl_is_refused():
    with pytest.raises(UserError, match="max_kl doesn't go with"):
        tiny_config("advae", {"train.objective": "max_kl", "train.beta": 6.0})


def test_a_variable_knows_its_own_phrase_and_nothing_else(corpus, network):
    sentences = corpus.splits["valid"]
    ids = corpus.vocabulary.encode(sentences, 16)
    phrases, (mean, _) = phrases_of(network, ids), network.posterior(ids)
    for variable in range(4):
        by_phrase = {}
        for row, phrase, value in zip(ids, phrases, mean[:, variable], strict=True):
            first = by_phrase.setdefault(tuple(row[phrase == variable]), value)
            np.testing.assert_allclose(value, first, atol=1e-5)
        assert 10 < len(by_phrase) < len(sentences)  # so some were compared
        assert len({tuple(value) for value in by_phrase.values()}) == len(by_phrase)


def test_a_variable_without_a_phrase_attends_to_the_end_marker(corpus, network):
    ids = corpus.vocabulary.encode(corpus.splits["valid"], 16)
    empty = ~(phrases_of(network, ids) == 2).any(axis=1)
    on_end = network.attention(ids)[:, 0, 0, 2][ids == END]
    assert 0 < empty.mean() < 1
    np.testing.assert_array_equal(on_end, empty)


def test_each_phrase_is_opened_even_if_it_is_empty():
    ids, phrases = np.array([[7, 8, 9, END, PAD]]), np.array([[0, 0, 2, 4, 4]])
    assert with_breaks(ids, phrases, 4).tolist() == [[7, 8, START, START, 9, START, END, PAD]]


def test_a_variable_reaches_nothing_that_is_written_before_its_phrase(network):
    inputs = np.array([[START, 7, START, 8, START, 9, START, 10]])
    z = np.zeros((5, *SETTINGS.model.latent_shape), np.float32)
    z[range(1, 5), range(4)] = 1
    logits = network.model.apply(
        {"params": network.params}, z, inputs.repeat(5, 0), method="decode"
    )
    changed = np.abs(logits[1:] - logits[0]).max(axis=-1) > 1e-6
    assert changed.argmax(axis=1).tolist() == [0, 2, 4, 6]


def test_training_leaves_the_cutter_alone_and_the_control_keeps_it(network, tmp_path):
    params = train(SETTINGS, Workdir(tmp_path)).trees["params"]
    assert not np.array_equal(params["embedding"]["table"], network.params["embedding"]["table"])
    control = Network(network.model, params, 16).untrained(SETTINGS.seed)
    jax.tree.map(np.testing.assert_array_equal, control.params, network.params)
