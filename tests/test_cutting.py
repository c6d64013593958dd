"""What every cutter must do, and the forward-backward algorithm behind ours."""

import itertools

import numpy as np
import pytest
from helpers import sentences, tiny_config

from advae_jax import UserError
from advae_jax.config import to_settings
from advae_jax.cutting import CUTTERS
from advae_jax.cutting.hmm import forward_backward
from advae_jax.cutting.lexicon import Lexicon
from advae_jax.data.corpus import load_corpus
from advae_jax.data.sentence import Sentence

SETTINGS = to_settings(tiny_config("phrases", {"data.synthetic_size": 4000}))
CONSECUTIVE = [name for name in CUTTERS if name not in ("chain", "roles")]
ODD = sentences(
    "a .",
    "a b c d e f .",
    "b",
    ". . .",
    "c " * 14 + "c",
    "never seen",
    ". a",
    "🙂 " * 254 + "!",
)


@pytest.fixture(scope="module")
def corpus():
    return load_corpus(SETTINGS.data)


@pytest.fixture(scope="module", params=CONSECUTIVE)
def cutter(request, corpus):
    return CUTTERS[request.param].fit(corpus.splits["train"], SETTINGS)


def test_forward_backward_sums_over_every_path():
    rng = np.random.default_rng(0)
    start, moves, words = (rng.random(shape) for shape in [3, (3, 3), (4, 1, 3)])
    states, moved = np.zeros((4, 3)), np.zeros((3, 3))
    for path in itertools.product(range(3), repeat=4):
        weight = (
            start[path[0]] * moves[path[:-1], path[1:]].prod() * words[range(4), 0, path].prod()
        )
        states[range(4), path] += weight
        np.add.at(moved, (path[:-1], path[1:]), weight)
    posterior, expected_moves = forward_backward(start, moves, words)[:2]
    np.testing.assert_allclose(posterior[:, 0], states / states[0].sum(), rtol=1e-5)
    np.testing.assert_allclose(expected_moves, moved / states[0].sum(), rtol=1e-5)


def test_it_finds_the_true_subjects_and_verbs(corpus, cutter):
    sentences = corpus.splits["valid"]
    spans = [corpus.true_spans[sentence] for sentence in sentences]
    pairs = list(zip(map(np.array, cutter.cut(sentences)), spans, strict=True))
    assert np.mean([tuple(np.flatnonzero(p == 0)) == tuple(s["subj"]) for p, s in pairs]) > 0.7
    assert np.mean([p[s["verb"][0]] == 1 for p, s in pairs]) > 0.7


def test_it_cuts_alike_once_saved(corpus, cutter, tmp_path):
    np.savez(tmp_path / "cutter.npz", **cutter.arrays())
    loaded = type(cutter).from_arrays(dict(np.load(tmp_path / "cutter.npz")), SETTINGS)
    sentences = corpus.splits["valid"] + ODD
    assert list(map(list, loaded.cut(sentences))) == list(map(list, cutter.cut(sentences)))


@pytest.mark.parametrize("name", CONSECUTIVE)
@pytest.mark.parametrize("count", [1, 2, 8])
def test_any_text_is_cut_in_order_for_any_number_of_variables(name, count):
    changes = {"model.num_variables": count, "data.min_count": 1}
    cutter = CUTTERS[name].fit(ODD[:5], to_settings(tiny_config("phrases", changes)))
    assert len(cutter.cut([])) == 0
    for sentence, cut in zip(ODD, cutter.cut(ODD), strict=True):
        assert len(cut) == len(sentence.split())
        assert list(cut) == sorted(cut)
        assert set(cut) <= set(range(count))


def test_a_run_of_full_stops_inside_a_sentence_does_no_harm(corpus, cutter):
    odd, sentences = Sentence("a man . . . . . . . . . is eating ."), corpus.splits["valid"]
    again = type(cutter).fit([*corpus.splits["train"], odd], SETTINGS)
    before, after = (np.concatenate(one.cut(sentences)) for one in (cutter, again))
    assert (before == after).mean() > 0.99
    assert again.cut([odd])[0][0] == 0 < again.cut([odd])[0][12]


def test_a_final_number_is_a_word_and_no_mark():
    lexicon = Lexicon.from_sentences(["a dog waits at gate 7 !"] * 3)
    assert [len(row) for row in lexicon.encode(["at gate 7 !", "at gate 55", "a dog ! !"])] == [
        3,
        3,
        2,
    ]


def test_an_unknown_cutter_is_refused():
    with pytest.raises(UserError, match=r"model\.cutter 'chian'\. Did you mean 'chain'"):
        to_settings(tiny_config("phrases", {"model.cutter": "chian"}))
