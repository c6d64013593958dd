"""The shipped `guided`: what its variables hold, and comparing and searching by role."""

import json
import pickle
import re

import jax
import numpy as np
import pytest

import advae_jax
from advae_jax import UserError, perturb
from advae_jax.editing.latent import OTHER_LACKS_IT
from advae_jax.models.interface import decoder_inputs
from advae_jax.studies.measures import protocol_model
from advae_jax.syntax.lexicon import lemmas

BITE, BITTEN = "The dog bit the man.", "The man was bitten by the dog."
CORPUS = [
    "A lawyer prescribed rest.",
    "",
    "The physician prescribed antibiotics for the infection.",
    "The mayor thanked a doctor.",
    "Sit down!",
    "A doctor sang.",
    "She died of an illness.",
]


@pytest.mark.parametrize(
    ("sentence", "slot", "text", "forms"),
    [
        ("The old doctors left.", 0, "The old doctor", {"plural", "takes a plural verb"}),
        ("Ann and Bo left.", 0, "Ann and Bo", {"name", "takes a plural verb"}),
        ("I left.", 0, "I", {"first person"}),
        ("We left.", 0, "I", {"first person", "plural", "takes a plural verb"}),
        ("These doctors saw them.", 0, "this doctor", {"plural", "takes a plural verb"}),
        ("These doctors saw them.", 2, "it", {"plural"}),
        ("The US left.", 0, "The US", {"name"}),
        (
            "It hasn't been prescribed.",
            1,
            "prescribe",
            {"perfect", "passive", "negated", "contracted"},
        ),
        ("They will never give up.", 1, "never give up", {"will"}),
        ("She did not go.", 1, "go", {"past", "negated"}),
        ("Did she go?", 1, "go", {"bare"}),
        ("We were walking with children.", 1, "walk", {"past", "progressive"}),
        ("We were walking with children.", 3, "with child", {"plural"}),
        ("We left.", 2, "", set()),
    ],
)
def test_a_phrase_is_read_as_a_lemma_and_a_form(guided, sentence, slot, text, forms):
    (cut,) = guided.network.cuts(guided.network.sentences([sentence]))
    assert cut.phrases[slot] == (text, forms)


def test_any_text_comes_back_exactly(guided):
    texts = [
        "In Tromsø, eBay's 3 lawyers weren't told (by NASA) about the “zyxqv” clause.",
        "I am reading Dostoyevsky 😀",
        "why?",
        BITTEN,
    ]
    assert guided.decode(guided.encode(texts)) == texts


def test_the_decoder_reads_the_meaning(guided):
    """With no spelling in any role."""
    texts = [
        "The physician has not prescribed antibiotics.",
        "Two astronauts will repair a satellite.",
        "The farmers were selling horses.",
        "A lawyer has written the contract.",
        "She did not like the music.",
        "The volcano destroyed several villages.",
        "Our team won the final.",
        "The children are building a castle.",
    ]
    z = guided.encode(texts)
    z[:, :4, guided.settings.model.meaning_size :] = 0
    assert np.equal(guided.decode(z), texts).mean() >= 0.75


def test_a_verb_agrees_with_a_new_subject(guided):
    a = ["The council organizes concerts.", "We saw it.", "She can swim.", "I am late."]
    b = ["Several banks failed.", "The dog ran.", "Dogs ran.", "The dogs ran."]
    assert [edit.text for edit in guided.swap(a, b, "subj")] == [
        "Several banks organize concerts.",
        "The dog saw it.",
        "Dogs can swim.",
        "The dogs are late.",
    ]


@pytest.mark.parametrize(
    ("start", "end", "role", "result"),
    [
        ("He walks.", "He walked.", "verb", "The engineer repaired a bridge."),
        ("He walks.", "He does not walk.", "verb", "The engineer does not repair a bridge."),
        ("The dog ran.", "The dogs ran.", "subj", "The engineers repair a bridge."),
    ],
)
def test_a_direction_changes_the_form_and_nothing_else(guided, start, end, role, result):
    direction = guided.direction([start], [end], role)
    assert guided.move("The engineer repairs a bridge.", direction).text == result


def test_a_move_in_form_keeps_the_words_that_only_the_spelling_holds(guided):
    plural = guided.direction(["The dog barks."], ["The dogs bark."], "subj")
    edit = guided.move("The engineer from Tromsø repairs a bridge.", plural)
    assert edit.text == "The engineers from Tromsø repair a bridge."
    unspelled = edit.z.copy()
    unspelled[0, guided.settings.model.meaning_size + 1 :] = 0
    assert "Tromsø" not in guided.decode(unspelled[None])[0]


def test_a_move_to_another_meaning_drops_the_spelling(guided):
    sentence = "The engineer from Tromsø is here."
    direction = guided.direction([sentence], ["The doctor is here."], "subj")
    direction[:, guided.settings.model.meaning_size :] = 0
    assert guided.move(sentence, direction).text == "The doctor is here."


def test_interpolations_keep_to_real_words(guided):
    a, b = "The archaeologists catalogued the potsherds.", "A beekeeper reheated the marmalade."
    edits = guided.interpolate(a, b, ["subj", "verb", "dobj"], steps=7)
    assert (edits[0].text, edits[-1].text) == (a, b)
    assert all(edit.text in (a, b) for edit in edits if edit.warnings)
    known = re.findall(r"\w+", f"{a} {b}".lower())
    for word in re.findall(r"\w+", " ".join(edit.text for edit in edits).lower()):
        assert word in known or any(lemmas(word, kind) for kind in ("NOUN", "VERB", "ADJ")), word


@pytest.mark.parametrize(
    "a",
    ["In Tromsø, the council is buying two ferries.", "After the café closed, Chloé went home."],
)
def test_interpolations_have_no_half_letters_or_scraps(guided, a):
    b = "The physician recommended rest."
    written = " ".join(edit.text for edit in guided.interpolate(a, b, steps=7))
    assert "\ufffd" not in written
    assert not re.search(r"\b(Tr|[B-HJ-Z])\b", written)


def test_the_protocol_draws_real_phrases(guided):
    sentences = guided.network.sentences(["Dogs bark.", "Cats sleep."])
    model = protocol_model(guided.network, sentences)
    noise = np.random.default_rng(0).standard_normal((2, 16, *guided.latent_shape), np.float32)
    z = model.sample(noise[0])
    assert set(guided.decode(z)) == {"Dogs bark.", "Dogs sleep.", "Cats bark.", "Cats sleep."}
    assert (model.resample(z, 1, noise[1]) != z).any(axis=(0, 2)).tolist() == [0, 1, 0, 0, 0]


def test_readable_tells_which_sentences_can_be_edited(guided):
    texts = [BITE, "", "Dogs ran. " * 60, " ".join(f"x{n}" for n in range(40))]
    assert guided.readable(texts) == [True, False, False, False]
    for text in texts[1:]:
        with pytest.raises(UserError):
            guided.encode(text)


def test_the_module_is_differentiable_and_its_cache_is_right(guided):
    batch, z = guided.batch([BITE, BITTEN]), guided.encode([BITE, BITTEN])

    def apply(method, *arguments):
        return guided.module.apply({"params": guided.params}, *arguments, method=method)

    gradient = jax.jit(jax.grad(lambda z: apply("log_likelihood", z, batch).sum()))(0.5 * z)
    assert np.isfinite(gradient).all() and np.abs(gradient[:, 0, :256]).min() > 0
    np.testing.assert_allclose(jax.jit(lambda: apply("posterior_of", batch).mean)(), z, atol=1e-3)
    inputs = decoder_inputs(guided.module.targets(batch))[:, :16]
    expected, cache = jax.jit(lambda: (apply("decode", z, inputs), apply("start", z, 16)))()
    advance = jax.jit(lambda *arguments: apply("advance", *arguments))
    for position in range(12):
        logits, cache = advance(cache, inputs[:, position, None], position)
        np.testing.assert_allclose(logits[:, 0], expected[:, position], atol=5e-3)


def test_similarity_knows_who_did_what(guided):
    reversed_, passive, close = guided.similarity(
        BITE, ["The man bit the dog.", BITTEN, "The puppy bit the gentleman."]
    )
    assert reversed_.by_role["pobj"] is None
    assert (reversed_.by_role["verb"], reversed_.by_role["frame"]) == pytest.approx(
        (1, 1), abs=1e-5
    )
    assert reversed_.of_whole > 0.9 and reversed_.by_role["subj"] < 0.6
    assert passive.by_role["dobj"] == pytest.approx(1, abs=1e-5)
    assert min(passive.of_roles, close.of_roles) > reversed_.of_roles + 0.1
    assert passive.total == pytest.approx((passive.of_roles + passive.of_whole) / 2)
    assert guided.similarity(BITTEN, BITE).total == pytest.approx(passive.total, abs=1e-5)
    assert guided.similarity("Dogs bark.", BITE).by_role["dobj"] == 0
    assert guided.similarity([], []) == []


def test_search_goes_by_role_and_meaning(guided):
    found = guided.search(CORPUS, subj="a doctor", verb="prescribed", count=2)
    assert [one.row for one in found] == [2, 0]
    assert found[0].phrase == "The physician … prescribed"
    assert [one.row for one in guided.search(CORPUS, dobj="a physician")][:1] == [3]
    assert [one.row for one in guided.search(CORPUS, pobj="from a disease")] == [6]
    assert guided.search(CORPUS, subj="A doctor")[0].distance == pytest.approx(0, abs=1e-4)


def test_a_typed_pronoun_is_read_as_it_is_in_a_sentence(guided):
    found = guided.search(["This won.", "These won."], subj="these")[0]
    assert (found.row, found.distance) == (1, pytest.approx(0, abs=1e-4))


def test_a_swap_says_when_the_other_sentence_has_nothing_to_give(guided):
    lacking, having = guided.swap(BITE, ["Hello there!", "The cat slept."], "subj")
    assert (lacking.notes, having.notes) == ((OTHER_LACKS_IT,), ())


def test_any_model_with_a_frame_compares_and_searches(snli, run):
    a, b = "A man is holding a box.", "A man is holding a ball."
    found = snli.similarity(a, b)
    assert found.of_whole is None and found.total == found.of_roles < 1
    assert found.by_role["subj"] == pytest.approx(1, abs=1e-5)
    assert snli.search([a, b], dobj="a ball")[0][:2] == (b, "a ball")
    with pytest.raises(UserError, match="with a frame"):
        run.similarity(a, b)
    with pytest.raises(UserError, match="with a frame"):
        run.search([a], subj="a man")


@pytest.mark.parametrize(
    ("phrases", "said"),
    [
        ({}, "at least one of"),
        ({"subject": "a man"}, "subj"),
        ({"subj": " . "}, "with a word in it"),
        ({"subj": ["a man"]}, "one string"),
        ({"subj": "man " * 300}, "too long"),
    ],
)
def test_a_search_says_what_is_wrong_with_its_phrases(snli, phrases, said):
    with pytest.raises(UserError, match=said):
        snli.search(CORPUS, **phrases)


def test_every_edit_has_its_distance(guided):
    same, swapped = guided.swap(BITE, [BITE, "The cat slept."], "subj")
    assert same.distance == 0
    assert swapped.distance == pytest.approx(
        1 - guided.similarity(BITE, "The cat slept.").by_role["subj"], abs=1e-4
    )
    typed = pickle.loads(pickle.dumps(guided.edit(BITE, subj="The cat")))
    assert typed.distance == pytest.approx(swapped.distance, abs=1e-4)


def test_the_commands(guided, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(advae_jax, "load", lambda *_: guided)

    def records(*arguments):
        perturb.main([*arguments, "--pretrained=guided", "--format=jsonl"])
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    (tmp_path / "corpus.txt").write_text("\n".join(CORPUS))
    found = records("search", f"--corpus={tmp_path}/corpus.txt", "--subj=a doctor", "--count=1")
    assert [(one["sentence"], one["corpus_row"]) for one in found] == [(CORPUS[5], 6)]
    (tmp_path / "pairs.csv").write_text(f"id,a,b\n7,{BITE},{BITTEN}\n8,{BITE},\n")
    first, second = records("similarity", f"--sentences={tmp_path}/pairs.csv", "--column=a,b")
    assert first["total"] == pytest.approx(guided.similarity(BITE, BITTEN).total, abs=1e-5)
    assert (first["id"], first["pobj"], second["total"]) == ("7", None, None) and second["problem"]
    assert records("swap", "--variable=subj", BITE, BITTEN)[0]["distance"] > 0.3
