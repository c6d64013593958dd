"""The learned prior, `score` and beam search."""

import shutil

import numpy as np
import pytest
from helpers import DEFAULT_RUN, RELEASED

import advae_jax
from advae_jax import UserError, train
from advae_jax.data.vocabulary import PAD
from advae_jax.models.interface import decoder_inputs

A = "a man is holding a box ."


def test_learned_samples_are_likelier_than_standard_ones(run):
    learned, standard = (run.sample(200, prior=name) for name in ("learned", "standard"))
    assert learned[:5] == run.sample(5, prior="learned") != run.sample(5, seed=1, prior="learned")
    assert len(set(learned)) > 190
    per_word = [run.score(x).sum() / len(" ".join(x).split()) for x in (learned, standard)]
    assert per_word[0] > per_word[1]


def test_a_phrase_is_drawn_given_the_others(snli):
    def objects(sentence):
        edits = snli.resample([sentence] * 60, "dobj", faithful=True, prior="learned")
        return [edit.replaced[0].new for edit in edits if edit.replaced]

    played, worn = objects("A man is playing a piano."), objects("A man is wearing a scarf.")
    assert sum("guitar" in x for x in played) > 5 * sum("guitar" in x for x in worn)
    assert sum("shirt" in x for x in worn) > 5 * sum("shirt" in x for x in played)


def test_a_resample_brings_a_new_word_and_varies(snli):
    sentence = "A man is riding a bike down the street."
    texts = [edit.text for edit in snli.resample([sentence] * 50, "verb", prior="learned")]
    assert sum(bool({*text.split()} - {*sentence.split()}) for text in texts) >= 45
    assert len(set(texts)) > 3
    assert sum(" rid" in text for text in texts) < 5
    assert snli.resample([], "verb", prior="learned", faithful=True) == []


def test_only_the_chosen_variable_moves(run):
    z, edit = run.encode(A)[0], run.resample(A, 2, prior="learned")
    assert (edit.z != z).any(axis=1).tolist() == [False, False, True, False]


def test_candidates_are_distinct_and_likeliest_first(run):
    texts = [edit.text for edit in run.resample(A, "subj", count=5, prior="learned")]
    assert len(set(texts) - {A}) == 5
    assert (np.diff(run.score(texts)) <= 0).all()


def test_an_absent_phrase_is_filled_only_when_asked(run):
    assert all(e.warnings and not e.changed for e in run.resample([A] * 20, "pobj"))
    edits = run.resample([A] * 20, "pobj", prior="learned", fill=True, faithful=True)
    assert all(edit.replaced[0].old == "" != edit.replaced[0].new for edit in edits)


def test_score_prefers_order_and_ignores_the_rest_of_its_list(run):
    real, rng = (
        [s for s in run.workdir.held_out("valid") if not run.vocabulary.unknown_rate([s])][:100],
        np.random.default_rng(0),
    )
    scores = run.score(real)
    assert (scores > run.score([" ".join(rng.permutation(s.split())) for s in real])).mean() > 0.95
    assert run.score(real[7]) == pytest.approx(scores[7], abs=1e-3)
    many = run.score(real, samples=400, seed=1)
    assert np.abs(scores - many).mean() < np.abs(run.score(real, samples=2) - many).mean() / 2


def test_a_beam_finds_likelier_sentences():
    run = advae_jax.load(RELEASED.joinpath("format_1"))
    z = 2 * np.random.default_rng(0).standard_normal((64, *run.latent_shape), np.float32)

    def nll(texts):
        ids = run.vocabulary.encode(texts, 16)
        bound = run.network.model.bind({"params": run.network.params})
        return np.where(ids == PAD, 0, bound.nll(z, decoder_inputs(ids), ids)).sum(axis=1)

    gain = nll(run.decode(z)) - nll(run.decode(z, beam=8))
    assert (gain > -1e-4).mean() > 0.95
    assert gain.max() > 0.1


def test_an_older_workdir_says_how_to_get_one_and_gets_one(tmp_path):
    path = shutil.copytree(RELEASED.joinpath("format_1_phrases"), tmp_path / "run")
    with pytest.raises(UserError, match="fit_prior"):
        advae_jax.load(path).sample(prior="learned")
    before = advae_jax.load(path).sample(3)
    train.main([f"--workdir={path}", "--config.train.learned_prior", "--noevaluate"])
    run = advae_jax.load(path)
    assert run.sample(3, prior="standard") == before
    assert run.sample(3) == run.sample(3, prior="learned") != before


def test_a_step_without_its_learned_prior_says_which_it_uses(tmp_path, messages):
    path = shutil.copytree(DEFAULT_RUN, tmp_path / "run")
    shutil.rmtree(path / "priors")
    run = advae_jax.load(path)
    standard = run.sample(2, prior="standard")
    assert not messages.text
    assert run.sample(2) == standard
    assert 'draws are from the "standard" prior' in messages.text
