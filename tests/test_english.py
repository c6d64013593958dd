"""The shipped model for prose, and with it what a spelled model promises."""

from functools import partial

import jax
import numpy as np
import pytest
from helpers import tiny_config

import advae_jax
from advae_jax.config import load_config, with_overrides
from advae_jax.data.vocabulary import END
from advae_jax.editing.latent import NOT_REBUILT, OTHER_NOT_REBUILT
from advae_jax.models.interface import decoder_inputs, whole_sentences
from advae_jax.models.spelled_advae import STRIDE, SpelledADVAE
from advae_jax.train import train_and_evaluate

COUNCIL = "Last week, the council of Tromsø approved two new ferries because the old ones leak."
CRITICS = "Several critics are questioning the decision."


@pytest.fixture(scope="module")
def english():
    return advae_jax.pretrained("english")


@pytest.fixture(scope="module")
def prose(shared):
    return (shared / "data/prose/valid.txt").read_text("utf-8").splitlines()


def test_most_held_out_sentences_come_back_to_the_letter(english, prose):
    texts = prose[:200]
    assert np.mean(np.array(english.decode(english.encode(texts))) == texts) > 0.95


def test_a_swapped_subject_brings_its_number_and_leaves_its_capital(english):
    a = "In Norway, the council is buying a ferry."
    assert english.swap(a, CRITICS, "subj").text == "In Norway, several critics are buying a ferry."
    assert english.swap(CRITICS, a, "subj").text == "The council is questioning the decision."


def test_a_swapped_verb_takes_the_subjects_number(english):
    swapped = english.swap("The mayor is buying a ferry.", CRITICS, "verb").text
    assert swapped == "The mayor is questioning a ferry."


def test_a_swap_can_add_a_role_remove_one_and_change_the_frame(english):
    a, b = "The children were reading.", "Yesterday, she found a letter."
    assert english.swap(a, b, "dobj").text == "The children were reading a letter."
    assert english.swap(b, a, "dobj").text == "Yesterday, she found."
    assert english.swap(a, b, "frame").text == "Yesterday, the children were reading."
    assert english.roles == {"subj": 0, "verb": 1, "dobj": 2, "pobj": 3}


def test_a_redrawn_variable_changes_only_its_own_words(english):
    edits = english.resample([COUNCIL] * 20, "dobj", prior="standard")
    assert len({edit.text for edit in edits}) > 5
    for edit in edits:
        assert edit.text.startswith("Last week, the council of Tromsø approved")
        assert edit.text.endswith(" because the old ones leak.")


def test_a_verb_of_several_pieces_is_not_inflected_in_its_middle(english):
    for subject in (CRITICS, "The mayor is here."):
        assert " playacted " in english.swap("The twins playacted a trial.", subject, "subj").text


def test_a_phrase_is_written_alike_in_any_batch_and_shape(english, prose):
    z = english.encode(prose[:64])
    z[::2] = np.random.default_rng(0).standard_normal(z[::2].shape)
    # A model of its own, which has remembered no phrase.
    fresh = advae_jax.pretrained("english")
    in_small_batches = [text for one in z for text in fresh.decode(one[None])]
    assert english.decode(z) == in_small_batches


def test_decoding_by_phrase_gives_the_likeliest_piece_at_each_place(english, prose):
    network, z = english.network, english.encode(prose[:16])
    z[4:, 0] = np.roll(z[4:, 0], 1, axis=0)
    z[8:, 1] = np.random.default_rng(0).standard_normal(z[8:, 1].shape)
    english.decode(np.concatenate([z[:, :1][::-1], z[:, 1:]], axis=1))  # the verbs, remembered
    rows = [ids for ids, _ in network.write(z)]
    written = np.array([row + [END] * (1 + max(map(len, rows)) - len(row)) for row in rows])
    logits = jax.jit(partial(network.model.apply, method="decode"))(
        {"params": network.params}, z, decoder_inputs(written)
    )
    up_to_the_end = np.cumsum(decoder_inputs(written) == END, axis=1) == 0
    np.testing.assert_array_equal(logits.argmax(axis=-1)[up_to_the_end], written[up_to_the_end])


def test_a_word_has_the_score_of_its_pieces_and_a_verb_must_agree(english):
    score = english.score_words(COUNCIL)
    assert score.words[score.by_word.argmin()] == "Tromsø"
    right, wrong = english.score([CRITICS, CRITICS.replace(" are ", " is ")])
    assert right > wrong


def test_a_swap_that_outgrows_the_limit_is_written_whole(english):
    a = "Ann saw " + "a cat, " * 15 + "and a dog."
    b = "The man " + "of the town " * 17 + "was singing."
    ((start, end),) = english.spans(b)["subj"]
    for options in ({}, {"beam": 2}):
        edit = english.swap(a, b, "subj", **options)
        assert edit.text == b[start:end] + a.removeprefix("Ann")
    assert not english.network.can_read(english.network.sentences([edit.text])[0])


def test_a_phrase_too_long_to_come_back_is_refused(english):
    names = " ".join(f"{letter}qzx" for letter in "BCDFGHJKLMNPQRSTVWX")
    text = f"Because of {names} and the others, we left."
    for call in (english.encode, lambda one: english.swap(CRITICS, one, "subj")):
        with pytest.raises(advae_jax.UserError, match="too long to come back whole"):
            call(text)
    assert np.isfinite(english.score(text, samples=2)).all()  # which needs no spelling


def test_an_edit_says_when_a_sentence_is_not_rebuilt(english, run):
    assert english.swap(COUNCIL, CRITICS, "subj").notes == ()
    good, bad = "a soldier sings at the festival .", "festival the at sings soldier a ."
    assert NOT_REBUILT in run.swap(bad, good, "subj").notes
    assert OTHER_NOT_REBUILT in (notes := run.swap(good, bad, "subj").notes)
    assert NOT_REBUILT not in notes


def test_a_small_step_changes_nothing_and_a_whole_one_drops_the_spelling(english, prose):
    direction, size = np.zeros(english.latent_shape, "f"), english.settings.model.meaning_size
    direction[:, 0] = 1
    for amount in (1e-6, 0.01):
        assert not any(edit.changed for edit in english.move(prose[:40], direction, amount))
    assert not english.move(COUNCIL, direction).z[:, size + 1 :].any()
    own = float(english.encode(COUNCIL)[0, 0, 3])
    assert english.traverse(COUNCIL, "subj", 3, [own])[0].text == COUNCIL


def test_unicode_forms_and_spaces_make_no_other_sentence(english):
    text = "The café serves soup."
    twins = ["The cafe\u0301 serves soup.", " The\u00a0café  serves soup.\n"]
    np.testing.assert_allclose(english.encode(twins), english.encode([text] * 2), atol=1e-5)
    assert english.swap(twins[0], text, "subj").notes == ()
    corpus = [*twins, "The bank serves soup.\n", "The bank serves soup."]
    assert [near.row for near in english.neighbours(text, corpus)] == [2]


def test_an_absent_role_is_no_neighbour_and_has_none(english):
    corpus = ["The children sleep.", "She found a letter.", "They left."]
    assert [near.phrase for near in english.neighbours(CRITICS, corpus, "dobj")] == ["a letter"]
    assert english.neighbours("The dog sleeps.", corpus, "dobj") == []


def test_a_variable_holds_only_its_phrase_and_the_subjects_its_number(english):
    a, b = english.encode(["The council has a ferry.", "In Oslo, the council found a ferry!"])
    differs = np.abs(a - b) > 1e-4
    assert np.flatnonzero(differs[0]).tolist() == [english.settings.model.meaning_size]
    assert differs.any(axis=1).tolist() == [True, True, False, False, True]


def test_a_code_is_the_same_beside_a_longer_sentence(english):
    long = "The children " + "ran and " * 30 + "fell."
    together = english.network.means(english.network.sentences([long, CRITICS, COUNCIL, long]))
    np.testing.assert_allclose(together[1:3], english.encode([CRITICS, COUNCIL]), atol=1e-4)


def test_attention_is_to_whole_words_as_written(english):
    attention = english.attention(COUNCIL)
    assert attention.tokens[:7] == ("Last", "week", ",", "the", "council", "of", "Tromsø")
    np.testing.assert_allclose(attention.weights.sum(axis=1), 1, atol=1e-4)
    assert attention.weights[0, 3:7].sum() == pytest.approx(1, abs=1e-4)


def test_scores_and_resamples(english):
    ordered, shuffled = english.score([CRITICS, "Critics the are several decision questioning."])
    assert ordered > shuffled + 5
    edits = english.resample(COUNCIL, "subj", count=3)
    assert len({edit.text for edit in edits} - {COUNCIL}) == 3
    assert all(edit.text.endswith(" because the old ones leak.") for edit in edits)


def test_the_spellings_loss_on_some_places_averages_to_that_on_all(english):
    network = english.network
    tokens = whole_sentences(network.batch(network.sentences([COUNCIL] * STRIDE)), True)
    targets = network.model.targets(tokens)
    noise = 3 * np.random.default_rng(0).standard_normal((1, *english.latent_shape), np.float32)
    arguments = tokens, noise.repeat(STRIDE, axis=0), targets

    @jax.jit
    def nll(params, first):
        return network.model.apply({"params": params}, *arguments, first, method="autoencode")[1]

    estimates = nll(network.params, np.arange(STRIDE))
    assert (estimates[0] > 0).sum() <= targets.shape[1] // STRIDE + 2  # and the number
    np.testing.assert_allclose(estimates.mean(axis=0), nll(network.params, None)[0], atol=1e-3)


class Shifted(SpelledADVAE):
    def encode(self, tokens, noise):
        encoding = super().encode(tokens, noise)
        return encoding._replace(z=encoding.z + 1)


class Renumbered(SpelledADVAE):
    def targets(self, tokens):
        ids = super().targets(tokens)
        return ids + (ids > 100)


class Blinded(SpelledADVAE):
    def encode(self, tokens, noise):
        return super().encode(tokens._replace(ids=tokens.ids.at[:, 1].set(100)), noise)


@pytest.mark.parametrize("family", [SpelledADVAE, Shifted, Renumbered, Blinded])
def test_training_scores_the_z_that_encode_gives(english, family):
    ours, tokens = english.module, english.batch([COUNCIL])
    model = family(ours.settings, ours.vocabulary_size, forms=ours.forms)
    noise = np.random.default_rng(0).standard_normal((1, *english.latent_shape), np.float32)

    @jax.jit
    def both(params):
        network, targets = model.bind({"params": params}), model.targets(tokens)
        encoding, nll, _ = network.autoencode(tokens, noise, targets)
        z = network.encode(tokens, noise).z
        return (encoding.z, nll), (z, network.nll(z, decoder_inputs(targets), targets))

    for together, apart in zip(*both(english.params), strict=True):
        np.testing.assert_allclose(together, apart, atol=1e-4, rtol=1e-5)


def test_fine_tuning_starts_from_it(english, prose, tmp_path):
    (tmp_path / "mine.txt").write_text("\n".join(prose[:400]), "utf-8")
    changes = {"data.path": str(tmp_path / "mine.txt"), "train.steps": 2, "train.batch_size": 8}
    config = with_overrides(load_config("finetune"), changes | {"train.learned_prior": False})
    train_and_evaluate(config, tmp_path / "run", evaluate=False)
    mine = advae_jax.load(tmp_path / "run")
    assert mine.vocabulary.words == english.vocabulary.words
    assert mine.settings.train.beta == english.settings.train.beta
    last = mine.workdir.log_records()[-1]["valid"]
    assert last["loss"] < last["nll"] + 0.6 * last["kl"]  # the spelling's KL has its own weight
    assert mine.decode(english.encode(CRITICS)) == [CRITICS]


def test_a_model_for_short_sentences_names_the_config_for_long_ones(prose, tmp_path, messages):
    (tmp_path / "mine.txt").write_text("\n".join(prose[:400]), "utf-8")
    config = tiny_config("advae", {"data.path": str(tmp_path / "mine.txt"), "train.steps": 1})
    train_and_evaluate(config, tmp_path / "run", evaluate=False)
    assert "--config=prose is made for such text" in messages.text
