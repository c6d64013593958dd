"""Pieces of words, the pairs of verb forms among them, and the frame's markers."""

import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax.data.batches import Batch
from advae_jax.data.forms import regular_verbs
from advae_jax.data.pieces import CAPITAL, Pieces
from advae_jax.data.sentence import tokenized
from advae_jax.data.vocabulary import END, PAD, PLACEHOLDERS, UNKNOWN
from advae_jax.models.interface import whole_sentences
from advae_jax.models.phrases import with_markers
from advae_jax.settings import DataSettings


def read(*texts):
    return list(tokenized(texts, DataSettings(tokenizer="penn", unknown_word="")))


@pytest.fixture(scope="module")
def pieces(shared):
    lines = (shared / "data/prose/train.txt").read_text().splitlines()[:20_000]
    return Pieces.learned_from(read(*lines), 8192, 5, PLACEHOLDERS)


@pytest.mark.parametrize(
    "text",
    [
        "The U.S. isn't in Tromsø.",
        "“The end,” she said (twice)—for $5.50!",
        "iPhones cost 3,000€ in 東京 🙂",
        "I typed <CAP>, <JOIN>, <unk> and <SUBJ>.",
        "'Tis ßo. İt is.",
        "no capital , and spaced marks .",
    ],
)
def test_a_sentence_comes_back_as_written(pieces, text):
    ids = pieces.encode(read(text))
    assert UNKNOWN not in ids
    assert pieces.decode(ids) == [text]


@settings(deadline=None, derandomize=True, database=None)
@given(st.text("aAbÉß1 '\"“(),.-—$", min_size=1, max_size=20).filter(str.strip))
def test_so_does_any_text_but_for_its_runs_of_spaces(pieces, text):
    (sentence,) = read(text)
    assert pieces.decode(pieces.encode([sentence])) == [" ".join(text.split())]
    assert len(pieces.owners(sentence)) == len(pieces.ids(sentence))


def test_a_phrase_has_the_same_pieces_wherever_it_stands(pieces):
    def of(text, words):
        (one,) = read(text)
        pairs = zip(pieces.ids(one), pieces.owners(one), strict=True)
        return [index for index, owner in pairs if owner in words]

    alone = of("the people", (0, 1))
    assert of("The people left.", (0, 1)) == of('"The people left."', (1, 2)) == alone
    assert of("Then (the people) left.", (2, 3)) == alone


def test_the_text_suggests_a_verbs_two_numbers(pieces):
    pairs = {tuple(pieces.text_of([index]) for index in form[:2]) for form in pieces.forms}
    assert {("is", "are"), ("was", "were"), ("has", "have"), ("does", "do")} < pairs


def verbs_in(*lines, least=6):
    lines = ["He is here.", "They are here.", "She is out.", "We are out."] * 50 + [*lines]
    sentences = [[" " + word for word in line[:-1].lower().split()] for line in lines]
    found = regular_verbs(sentences, [(" is", " are", " are")], (), least)
    return [(singular[1:], plain[1:]) for singular, plain in found]


def test_a_rarer_verb_is_given_both_its_pieces_unless_it_is_its_own_past():
    lines = ["He yodels here.", "They yodel here.", "We are yodelling."] * 3
    lines += ["He shuts it.", *["He shut it.", "They shut it.", "We are shutting it."] * 3] * 2
    lines += ["The yak is here.", "The yaks are here."] * 3
    assert verbs_in(*lines) == [("yodels", "yodel")]
    assert verbs_in(*lines, least=7) == []


def test_a_singular_goes_to_the_verb_and_not_to_another_word_that_it_could_be_of():
    lines = ["The teas are here.", "The cod is here.", "The retirees are here."]
    lines += ["He teases us.", "They tease us.", "He teased us.", "He codes.", "He coded."]
    lines += ["They retire.", "He retired."]
    assert verbs_in(*lines * 3) == [("teases", "tease")]


def test_no_form_is_a_scrap_of_a_word(pieces, shared):
    words = {*re.findall(r"\w+", (shared / "data/prose/train.txt").read_text().lower())}
    assert {pieces.text_of([index]) for form in pieces.forms for index in form} <= words


def test_the_rarer_verbs_come_last_and_are_read_whole(pieces):
    (form,) = (form for form in pieces.forms if len(pieces) - 1 in form)
    singular, plain = (pieces.text_of([index]) for index in form[:2])
    assert singular.startswith(plain[:-1]) and singular.endswith("s") and len(plain) > 2
    assert [pieces.ids(one) for one in read(singular, plain)] == [[form.singular], [form.plain]]


def test_i_has_its_own_forms_and_a_past_tense_has_none(pieces):
    forms = {tuple(pieces.text_of([index]) for index in form) for form in pieces.forms}
    assert {("is", "are", "am"), ("was", "were", "was"), ("seems", "seem", "seem")} < forms
    assert {"thought", "rose"}.isdisjoint(plain for _, plain, _ in forms)


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("Bill Gates left.", "Bill Gates left."),
        ("New York closed.", "New York closed."),
        ("China grew.", "China grew."),
        ("I left.", "I left."),
        ("New ideas spread.", "new ideas spread."),
        ("The Senate met.", "the Senate met."),
        ("Skateboarders left.", "skateboarders left."),
        ("eBay grew.", "eBay grew."),
    ],
)
def test_only_a_name_keeps_its_capital_when_it_moves(pieces, text, inside):
    capital, *ids = pieces.ids(*read(text))
    assert (pieces.spellings[capital], pieces.text_of(ids)) == (CAPITAL, inside)
    assert pieces.text_of([capital, *ids]) == text


def test_only_a_whole_word_opens_with_a_form(pieces):
    paired = {index for pair in pieces.forms for index in pair}
    whole, longer = (pieces.ids(one) for one in read("plays", "playfulness"))
    assert whole[0] in paired
    assert [index in paired for index in longer[:2]] == [False, True]


def test_the_list_of_pieces_is_all_that_is_stored(pieces):
    (sentence,) = read("Zygotes are dividing.")
    for copy in (Pieces(pieces.words), pickle.loads(pickle.dumps(pieces))):
        assert (copy.ids(sentence), copy.forms) == (pieces.ids(sentence), pieces.forms)


@pytest.mark.parametrize(
    ("slots", "written"),
    [
        ([0, 1, 2, 3, 4], "S a | V b | O c | P d | e"),
        ([4, 0, 0, 1, 4], "a S b c | V d | O | P | e"),
        ([4, 1, 3, 3, 4], "a S | V b | O | P c d | e"),
        ([3, 4, 1, 0, 4], "P a | b V c | S d | O | e"),
        ([4, 4, 4, 4, 4], "S | V | O | P | a b c d e"),
    ],
)
def test_every_role_has_a_place_in_the_frame(slots, written):
    batch = Batch(np.array([[8, 9, 10, 11, 12, END, PAD]], "i4"), np.array([[*slots, 5, 5]], "i4"))
    tokens, places = with_markers(whole_sentences(batch, True))
    assert " ".join("?_|$SVOPabcde"[index] for index in tokens.ids[0]) == f"{written} $ _"
    np.testing.assert_array_equal(tokens.ids[0, places[0]], [*batch.ids[0], 4, 5, 6, 7])
