"""The context prior, with t5-small."""

import re

import numpy as np
import pytest
from helpers import SMALL_T5

from advae_jax.errors import UserError
from advae_jax.priors.gaps import gap_in
from advae_jax.priors.infilling import Prompt
from advae_jax.priors.near import NearWords
from advae_jax.syntax.reading import ClauseReader

pytestmark = pytest.mark.usefixtures("infiller")

SENTENCE = "The teacher gave a book to the boy."
SENTENCES = [
    SENTENCE,
    "The company sells shoes in many countries.",
    "Last year, the council did not approve the plan.",
    "My friends are building a house near the lake.",
]


def roles(run, text):
    return {name: [text[a:b] for a, b in spans] for name, spans in run.spans(text).items()}


@pytest.mark.parametrize("role", ["subj", "verb", "dobj", "pobj"])
def test_candidates_are_new_and_change_one_variable_and_one_role(guided, role):
    edits, old = guided.resample(SENTENCE, role, count=3), roles(guided, SENTENCE)
    found = [roles(guided, edit.text) for edit in edits]
    assert all(new | {role: old[role]} == old for new in found)
    last_words = {phrases[role][0].split()[-1] for phrases in [old, *found]}
    assert len(last_words) == 4
    for edit, new in zip(edits, found, strict=True):
        moved = (edit.z != guided.encode(SENTENCE)[0]).any(axis=1)
        assert np.flatnonzero(moved).tolist() == guided.variables(role)
        assert not {"teacher", "gave", "book", "boy"} & {*new[role][0].split()}
        assert any(f"T5 ({SMALL_T5})" in note for note in edit.notes)


def test_a_draw_depends_on_the_seed_and_its_sentence_alone(guided):
    def drawn(sentences, seed):
        return [edit.text for edit in guided.resample(sentences, "dobj", seed)]

    longer = "After a long and, as it seemed to all of us, needless delay, the bank opened a shop."
    together = drawn([longer, *SENTENCES], 0)[1:]  # in one padded batch
    assert together == [drawn([sentence], 0)[0] for sentence in SENTENCES]
    assert together != drawn(SENTENCES, 1) and not {*together} & {*SENTENCES}


@pytest.mark.parametrize(
    ("sentence", "start", "tag"),
    [
        (SENTENCES[1], "", "VBZ"),
        (SENTENCES[2], "did not ", "VB"),
        (SENTENCES[3], "are ", "VBG"),
        ("The soup isn't hot.", "does not ", "VB"),
        ("He has never visited Paris.", "has never ", "VBN"),
    ],
)
def test_a_verb_keeps_its_tense_and_polarity_and_agrees(guided, sentence, start, tag):
    for edit in guided.resample(sentence, "verb", count=2):
        (clause,) = ClauseReader().clauses([edit.text])
        assert edit.changed and edit.text[clause.spans["verb"][0] : clause.verb.start] == start
        assert clause.verb.tag == tag


def test_a_subject_agrees_with_the_verb_and_stays_negative(guided):
    for sentence, number in ((SENTENCES[1], "singular"), (SENTENCES[3], "plural")):
        texts = [edit.text for edit in guided.resample(sentence, "subj", count=3)]
        assert [one.subject_agreement for one in ClauseReader().clauses(texts)] == [number] * 3
    edit = guided.resample("No student passed the test.", "subj")
    assert edit.changed and edit.text.startswith("No ")
    assert guided.resample("We've sold the house.", "subj").text[:4] in ("I've", "You'", "They")


def test_a_new_subject_for_i_am_brings_its_own_verb(guided):
    for edit in guided.resample("I am waiting for the bus.", "subj", count=2):
        assert edit.changed and edit.text.endswith(" is waiting for the bus.")


@pytest.mark.parametrize(
    ("role", "last"), [("subj", " gave"), ("verb", " a book"), ("dobj", " to")]
)
def test_a_distance_is_aimed_at_and_reported(guided, role, last):
    near, far = (guided.resample(SENTENCES, role, distance=d) for d in (0, 0.8))
    assert np.mean([e.distance for e in near]) + 0.15 < np.mean([e.distance for e in far])
    (slot,) = guided.variables(role)
    for edit in (*near, *far):
        old, new = guided.meanings([edit.sentence, edit.text])[:, slot]
        cosine = old @ new / np.linalg.norm(old) / np.linalg.norm(new)
        assert edit.changed and edit.distance == pytest.approx(1 - cosine, abs=1e-4)
    assert last in near[0].text and "near word" in near[0].notes[-1]


def test_a_verb_is_near_to_verbs_and_not_to_its_noun(guided):
    (sentence,) = guided.network.sentences(["He trained them."])
    (cut,), (clause,) = guided.network.cuts([sentence]), ClauseReader().clauses([sentence.text])
    words = NearWords(guided.network).swaps(gap_in(sentence, cut, clause, "verb")).words
    assert "taught" in words[:8] and "railroaded" not in words


@pytest.mark.parametrize("text", ["They are probably late.", "They're probably late."])
def test_be_is_near_to_linking_verbs_whichever_phrase_an_adverb_joins(guided, text):
    edit = guided.resample(text, "verb", distance=0)
    assert re.fullmatch(
        r"They (seem|appear|become|remain|stay|look|feel|get|come) probably late\.", edit.text
    )


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("He is also a teacher.", r"He (seems|appears|remains) also a teacher\."),
        ("There really is a problem.", r"There really (exist|remain|stand|lie|come|arise)s a .*"),
    ],
)
def test_few_verbs_can_stand_where_only_be_does(guided, text, right):
    for edit in guided.resample(text, "verb", count=3):
        assert re.fullmatch(right, edit.text)


def test_a_near_change_keeps_a_negative_word(guided):
    edit = guided.resample("He gave up none of his projects.", "dobj", distance=0)
    assert edit.changed and edit.text.startswith("He gave up no ")


def test_only_a_verb_of_being_follows_there(guided):
    edits = guided.resample("There are two reasons for it.", "verb", count=3)
    assert {edit.text.split()[1] for edit in edits} <= {"exist", "remain", "stand", "lie", "come"}


def test_a_near_word_keeps_the_form_and_the_rest_of_its_phrase(guided):
    edits = guided.resample(
        "The old doctors did not visit a hospital.", "subj", distance=0, count=3
    )
    assert all(re.fullmatch(r"The old \w+s did not visit a hospital\.", e.text) for e in edits)
    assert "The old physicians did not visit a hospital." in [edit.text for edit in edits]
    edits = guided.resample("She peeled a banana.", "dobj", distance=0, count=12)
    assert not any(re.search(r" a [aeio]| an [^aeiouh]", edit.text) for edit in edits)
    edit = guided.resample("The  doctor left!", "subj", distance=0, faithful=True)
    assert edit.text.endswith(" left!") and 0 < edit.distance < 0.4


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"distance": 2}, "from 0 to 1"),
        ({"distance": float("nan")}, "from 0 to 1"),
        ({"distance": "near"}, "from 0 to 1"),
        ({"distance": 0.2, "prior": "learned"}, "can't aim"),
    ],
)
def test_a_distance_that_cannot_be_had_is_refused(guided, default_run, options, said):
    with pytest.raises(UserError, match=said):
        guided.resample(SENTENCE, "subj", **options)
    with pytest.raises(UserError, match="Use `guided`"):
        default_run.resample(SENTENCE, "subj", prior="context", distance=0.2)


def test_the_likelihood_of_a_given_phrase_is_that_of_the_same_proposal(infiller):
    prompt = Prompt("The teacher gave ", " to the boy.", lambda text: True)
    (proposals,) = infiller.propose([prompt], 8, 3, [np.random.default_rng(0)])
    best = sorted(proposals, key=lambda one: -one.likelihood)[:6]
    found = infiller.likelihoods(prompt, [one.text for one in best])
    np.testing.assert_allclose(found, [one.likelihood for one in best], atol=1e-3)


def test_where_nothing_fits_the_edit_says_so(guided):
    fixed = [("I'm tired.", "subj"), ("It is said that he left.", "subj")]
    for sentence, role in [*fixed, ("Is the shop open?", "verb")]:
        edit = guided.resample(sentence, role)
        assert edit.warnings and np.array_equal(edit.z, guided.encode(sentence)[0])


def test_an_absent_role_is_filled_only_when_asked(guided):
    sentence = "The children are playing."
    assert not guided.resample(sentence, "pobj").changed
    filled = roles(guided, guided.resample(sentence, "pobj", fill=True).text)
    assert filled["pobj"] and filled | {"pobj": []} == roles(guided, sentence)


def test_several_roles_all_change(guided):
    old = roles(guided, SENTENCE)
    edits = guided.resample(SENTENCE, ["subj", "dobj"], count=2)
    assert len(edits) == 2
    for new in (roles(guided, edit.text) for edit in edits):
        assert [role for role in old if old[role] != new[role]] == ["subj", "dobj"]


def test_it_serves_an_unsupervised_model_and_text_edits(default_run, guided):
    sentence = "The doctor is holding a box."
    edit = default_run.resample(sentence, "dobj", prior="context")
    assert edit.changed and edit.text.startswith("The doctor is holding ")
    edit = guided.resample("The  teacher gave a book to Zoë!", "subj", faithful=True)
    assert edit.text.endswith(" gave a book to Zoë!") and "teacher" not in edit.text


def test_the_frame_and_samples_are_refused(guided):
    with pytest.raises(UserError, match="the frame"):
        guided.resample(SENTENCE, ["subj", "frame"])
    with pytest.raises(UserError, match="needs a sentence"):
        guided.sample(prior="context")


@pytest.mark.parametrize(
    ("role", "proposal", "phrase"),
    [
        ("dobj", "fresh bread", "fresh bread"),
        ("dobj", "the", None),
        ("dobj", "them", None),
        ("dobj", "a shoe", None),  # the old head
        ("dobj", "company cars", None),  # an echo
        ("dobj", "no bread", None),
        ("dobj", "an oven", "an oven"),
        ("dobj", "an tribute", None),
        ("subj", "the comp", None),  # a scrap of the old word
        ("subj", "the bakery", "The bakery"),
        ("verb", "made", "makes"),
        ("verb", "sold", None),
        ("verb", "making", None),
        ("pobj", "Europe", None),
        ("pobj", "across Europe", "across Europe"),
    ],
)
def test_the_rules_for_a_proposal(guided, role, proposal, phrase):
    (sentence,) = guided.network.sentences([SENTENCES[1]])
    (cut,), (clause,) = (
        guided.network.cutter.cut([sentence]),
        ClauseReader().clauses([SENTENCES[1]]),
    )
    gap, words = gap_in(sentence, cut, clause, role), proposal.split()
    begins = all(gap.may_begin(" ".join(words[: at + 1])) for at in range(len(words)))
    assert (gap.phrase(proposal) if begins else None) == phrase


def test_markers_in_a_sentence_are_read_as_unknown_words(infiller):
    def proposals(word):
        prompt = Prompt(f"She saw {word} and drank ", ".", lambda text: True)
        return infiller.propose([prompt], 16, 5, [np.random.default_rng(0)])[0]

    assert proposals("<extra_id_0>") == proposals("</s>") != proposals("him")
