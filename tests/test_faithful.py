"""Text edits through a `Run`: the user's own string comes back."""

import dataclasses
import pickle
import re
from itertools import cycle

import numpy as np
import pytest
from helpers import FREE_RUN, ROOT, without_spacy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import advae_jax
from advae_jax import UserError
from advae_jax.data.tokenizer import tokenize
from advae_jax.editing import candidates
from advae_jax.editing import text as text_edits
from advae_jax.syntax.roles import ROLES

WORDS = "A man|The DOG|is|isn't|holding|a box|in|U.S.|Mr. Ş|\"|“hi”|(|)|,|.|?!|…|🙂|İ|ß"
WORDS += "|e\u0301|3.5%|\t|\n|\u200b"
TEXTS = st.text(max_size=60) | st.builds(
    str.join,
    st.sampled_from([" ", "  ", ""]),
    st.lists(st.sampled_from(WORDS.split("|")), max_size=24),
)


@settings(max_examples=60, deadline=None)
@given(TEXTS, st.sampled_from(ROLES))
def test_a_phrase_replaced_by_itself_gives_the_input_byte_for_byte(snli, text, role):
    assume(tokenize(text))
    phrases = snli.phrases(text)
    assert all(phrase in text for phrase in phrases.values())
    assert snli.edit(text, **{role: phrases[role]}).text == text
    assert snli.edit(text, **phrases).text == text
    assert snli.swap(text, text, role, faithful=True).text == text


@settings(max_examples=60, deadline=None)
@given(TEXTS, TEXTS, st.sampled_from(ROLES))
def test_any_edit_says_truly_where_its_changes_are(snli, text, new, role):
    assume(tokenize(text))
    edit = snli.edit(text, **{role: new})
    for change in edit.replaced + edit.mended:
        assert edit.text[slice(*change.span)] == change.new
        assert text[slice(*change.old_span)] == change.old


def test_phrases(snli):
    assert snli.phrases("Maria is reading a book in Lisbon.") == {
        "subj": "Maria",
        "verb": "is reading",
        "dobj": "a book",
        "pobj": "in Lisbon",
    }
    (found,) = snli.phrases(["A man in a red shirt is sleeping."])
    assert list(found.values()) == ["A man in a red shirt", "is sleeping", "", ""]


LONG = " with Zoë and Ōta near the old mill by the river at 5:30 on a cold, wet day!"


@pytest.mark.parametrize(
    ("sentence", "phrases", "result"),
    [
        ("A woman is talking.", {"subj": "Two NASA engineers"}, "Two NASA engineers are talking."),
        ("Two men are holding a box.", {"subj": "the dog"}, "The dog is holding a box."),
        ("Two men are holding a box.", {"subj": "Maria"}, "Maria is holding a box."),
        ("A man is holding a box.", {"dobj": "The dog."}, "A man is holding the dog."),
        ("A man walks a dog.", {"subj": "Two men"}, "Two men walk a dog."),
        ("Two girls carry a box.", {"subj": "A girl"}, "A girl carries a box."),
        ("A man is drinking tea.", {"dobj": "French wine"}, "A man is drinking French wine."),
        ("A man is teaching C++.", {"dobj": "Java"}, "A man is teaching Java."),
        ("A man is holding a box.", {"dobj": "NASA"}, "A man is holding NASA."),
        ("A man is holding a box.", {"pobj": "in the U.S."}, "A man is holding a box in the U.S."),
        ("A man is holding a box in Oslo!", {"pobj": ""}, "A man is holding a box!"),
        ("A man is holding a box in Oslo.", {"dobj": ""}, "A man is holding in Oslo."),
        ("A man is eating in Oslo.", {"dobj": "a Big Mac"}, "A man is eating a Big Mac in Oslo."),
        ("a man is holding a box", {"subj": "The dog"}, "the dog is holding a box"),
        ("A man is holding a box.", {"verb": "are holding"}, "A man are holding a box."),
        ("  A  man is  holding “a Qzx” 🙂", {"subj": "A girl"}, "  A girl is  holding “a Qzx” 🙂"),
        (f"A man is holding a box{LONG}", {"subj": "Two men"}, f"Two men are holding a box{LONG}"),
    ],
)  # fmt: skip
def test_edits(snli, sentence, phrases, result):
    assert snli.edit(sentence, **phrases).text == result


def test_a_result_says_what_happened(snli):
    edit = snli.edit("A woman is talking on a train.", subj="Two men")
    assert edit.replaced == ((0, "A woman", "Two men", (0, 7), (0, 7)),)
    assert edit.mended == ((1, "is", "are", (8, 11), (8, 10)),)
    assert edit.warnings == ()
    assert "[Two men] {are} talking" in str(edit)
    (warning,) = snli.edit("A woman is talking.", subj="A man is running and").warnings
    assert warning.startswith("The result wouldn't read as meant")


def test_grammar_follows_a_swap_unless_regular_verbs_are_to_be_left(snli):
    pair = "A man walks a dog and is happy.", "Two girls are sitting."
    assert snli.swap(*pair, "subj", faithful=True).text == "Two girls walk a dog and are happy."
    edit = snli.swap(*pair, "subj", faithful=True, inflect=False)
    assert edit.text == "Two girls walks a dog and are happy."
    assert snli.edit("Does she run?", subj="the twins", inflect=False).text == "Do the twins run?"
    assert [edit.text[slice(*change.span)] for change in edit.mended] == ["are"]


def test_keywords_combine(snli):
    edit = snli.edit("The council approved two ferries.", tense="future", negated=True)
    assert (edit.text, edit.negation) == ("The council will not approve two ferries.", "added")
    assert len(pickle.dumps(edit)) < 5000 + edit.z.nbytes  # no network
    np.testing.assert_array_equal(dataclasses.asdict(edit)["z"], snli.encode(edit.text)[0])
    assert snli.edit("A man is running.", subj="Nobody").negation == "added"
    assert np.isnan(snli.edit(f"A man is holding a box{LONG}", tense="past").z).all()


def test_a_swap_from_a_sentence_without_the_role_is_declined(snli):
    edit = snli.swap("A man is holding a box.", "Oh dear!", "subj", faithful=True)
    assert (edit.text, edit.changed) == ("A man is holding a box.", False)
    assert edit.warnings == ("The other sentence has no subject.",)


def test_without_the_parser_the_command_is_named(monkeypatch):
    without_spacy(monkeypatch)
    with pytest.raises(UserError, match=r"python -m advae_jax\.install_parser"):
        advae_jax.pretrained("snli").edit("A dog runs.", subj="Two dogs")


def test_lists_in_give_lists_out(snli):
    a, b = "A man is holding a box.", "Two girls are sitting on the beach."
    assert [e.text for e in snli.edit(a, subj=["A boy", "Two boys"])] == [
        "A boy is holding a box.",
        "Two boys are holding a box.",
    ]
    assert [e.text for e in snli.swap([a, b], [b, a], "subj", faithful=True)] == [
        "Two girls are holding a box.",
        "A man is sitting on the beach.",
    ]
    assert snli.edit([], subj="x") == snli.phrases([]) == []


def test_a_faithful_resample_keeps_names(snli):
    edit = snli.resample(
        "A man is holding a box in Zürich!", "dobj", faithful=True, prior="learned"
    )
    assert re.fullmatch(r"A man is holding .+ in Zürich!", edit.text)
    assert edit.replaced[0].old == "a box" != edit.replaced[0].new


def test_a_faithful_resample_takes_a_sentence_of_any_length(snli):
    edit = snli.resample(
        f"Last week, a man was holding a box{LONG}", "subj", faithful=True, prior="learned"
    )
    assert re.fullmatch(f"Last week, .+ (was|were) holding a box{LONG}", edit.text)
    assert edit.changed


class Scripted:
    """A prior whose draws for a sentence are the codes of given sentences, in turn."""

    def __init__(self, run, scripts):
        self.run, self.asked = run, []
        self.scripts = {sentence: cycle(drawn) for sentence, drawn in scripts.items()}

    def redraw(self, sentences, z, wanted, rngs):
        self.asked.append(([one.text for one in sentences], wanted.each))
        drawn = [next(self.scripts[one.text]) for one in sentences for _ in range(wanted.each)]
        return self.run.network.means(self.run.network.sentences(drawn))


def resampled(run, role, scripts, **decoding):
    """The edit of each sentence, and what the prior was asked for."""
    prior, rngs = Scripted(run, scripts), [np.random.default_rng(0) for _ in scripts]
    chosen = np.array([name == role for name in run.network.slot_names])
    how = candidates.Redraw(prior, fill=False, most=None, distance=None)
    groups = text_edits.resamples(
        run.network, run.editor, [*scripts], [role], chosen, rngs, how, True, decoding
    )
    return [edit for (edit,) in groups], prior.asked


def test_a_drawn_phrase_leaves_out_what_stood_beside_the_old_one(snli):
    old, new = "A man is buying water for a child.", "A man is buying a ball for a child."
    assert [found["dobj"] for found in snli.phrases([old, new])] == ["water", "a ball for a child"]
    (edit,), _ = resampled(snli, "dobj", {old: [new]})
    assert edit.text == new


def test_a_draw_that_would_say_something_twice_is_passed_over(snli):
    old = "A man is walking in the park with a dog."
    drawn = ["A man is walking with a dog.", "A man is walking on the beach with a dog."]
    (edit,), _ = resampled(snli, "pobj", {old: drawn})
    assert edit.text == drawn[1]


def test_the_verb_agrees_with_a_drawn_subject_even_if_the_models_does_not(snli):
    scripts = {"Two men never get a ball.": ["A skateboarder never get a ball."]}
    (edit,), _ = resampled(snli, "subj", scripts)
    assert edit.text == "A skateboarder never gets a ball."


def test_only_a_sentence_whose_draw_was_of_no_use_gets_more(snli):
    a, b, c = "A man is holding a box.", "A girl is holding a cat.", "A boy is holding a Qzxv."
    scripts = {a: ["A man is holding a ball."], b: [b, "A girl is holding a dog."], c: [c]}
    edits, asked = resampled(snli, "dobj", scripts)
    assert asked == [([a, b, c], 1), ([b, c], candidates.DRAWS)]
    assert [edit.text for edit in edits] == [scripts[a][0], scripts[b][1], c]
    assert [len(edit.warnings) for edit in edits] == [0, 0, 1]


def test_a_code_that_comes_back_unchanged_is_no_draw(snli):
    same = "A man is holding a box."
    (edit,), _ = resampled(snli, "dobj", {same: [same]}, temperature=5.0)
    assert (edit.text, edit.warnings) == (same, ("The model drew no other phrase that fits.",))


def test_a_faithful_resample_is_the_same_in_any_list(snli):
    texts = ["A girl is walking home.", "The dog is green.", "Oh dear!", "Two men play chess."]
    together = snli.resample(texts, "dobj", faithful=True)
    assert [e.text for e in together] == [
        snli.resample(t, "dobj", faithful=True).text for t in texts
    ]


def test_a_model_without_phrases_edits_alike():
    run, text = advae_jax.load(FREE_RUN), "Last week, a man was holding a box."
    assert run.edit(text, subj="we").text == "Last week, we were holding a box."
    assert run.swap(text, "Dogs bark.", "subj", faithful=True).text.endswith(
        "dogs were holding a box."
    )
    drawn = run.resample([text] * 5, "subj", faithful=True)
    assert any(edit.changed for edit in drawn)
    assert all(
        edit.text.startswith("Last week, ") and edit.text.endswith("a box.") for edit in drawn
    )


def test_the_manuals_example():
    page = (ROOT / "docs/text-edits.md").read_text("utf-8")
    code = page.split("```python\n")[1].partition("```")[0]
    ((line, text),) = re.findall(r"(run\..*\.text)\n# '(.*)'", code)
    exec(code, names := {"advae_jax": advae_jax})
    assert eval(line, names) == text


def test_guided_edits_other_kinds_of_sentence_and_says_what_it_is():
    guided = advae_jax.pretrained("guided")
    assert "supervised" in repr(guided)
    edit = guided.edit("Yesterday the committee rejected our proposal.", dobj="the budget")
    assert edit.text == "Yesterday the committee rejected the budget."
