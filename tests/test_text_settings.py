"""The sentence record, tokenised text, and a corpus's own unknown word."""

from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax import UserError
from advae_jax.data import synthetic
from advae_jax.data.conventions import fitted_to, words_for
from advae_jax.data.corpus import load_corpus
from advae_jax.data.sentence import tokenized
from advae_jax.data.tokenizer import normalize, tokenize_as
from advae_jax.data.vocabulary import END, UNKNOWN
from advae_jax.settings import DataSettings

LINES = [caption.text for caption in synthetic.generate(400, seed=3)]
TOKENISED = ["Bolt co. made 2 @,@ 500 nails .", "the cat &apos;s [UNK] ran in 1990–91 ."]
TEXTS = st.text() | st.lists(st.sampled_from([*"aÉİ .,'’—…[]\t\u0301", "[UNK]", "n't"])).map(
    "".join
)

word_settings = partial(DataSettings, pieces=0)


def corpus_of(tmp_path, lines, **settings):
    (tmp_path / "a.txt").write_text("\n".join(lines))
    return load_corpus(word_settings(path=str(tmp_path / "a.txt"), **settings))


def test_tokenised_text_keeps_every_token(tmp_path):
    corpus = corpus_of(tmp_path, LINES + TOKENISED * 5)
    assert (corpus.settings.tokenizer, corpus.settings.unknown_word) == ("spaces", "[unk]")
    assert {sentence for split in corpus.splits.values() for sentence in split} - set(LINES) == {
        "bolt co. made 2 @,@ 500 nails .",
        "the cat &apos;s [unk] ran in 1990-91 .",
    }


@pytest.mark.parametrize(
    "texts",
    [
        ["Bolt co. made nails.", "The cat ran.", "Did it ?"],
        ["the cat ran .", "we shut at 9 p.m.", "it is n't late ."],
    ],
)
def test_text_whose_tokens_are_not_broken_is_split_by_our_rules(texts):
    assert fitted_to(texts, word_settings()).tokenizer == "penn"


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(TEXTS, st.sampled_from(["penn", "spaces"]), st.sampled_from(["", "<unk>", "[UNK]"]))
def test_tokens_are_the_normalised_characters_and_know_their_place(text, tokenizer, marker):
    data = word_settings(tokenizer=tokenizer, unknown_word=marker)
    tokens = tokenize_as(text, data)
    assert tokens.replace(" ", "") == "".join(normalize(text).split())
    assert tokens == " ".join(tokens.split())
    (sentence,) = tokenized([text], data)
    assert sentence.offsets == sorted(sentence.offsets)
    for word, (start, end) in zip(sentence.words, sentence.offsets, strict=True):
        assert word.replace("ς", "σ") in "".join(normalize(text[start:end]).split()).replace(
            "ς", "σ"
        )


@pytest.mark.parametrize("tokenizer", ["penn", "spaces"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The man isn't running, today.", "the man is n't running , today ."),
        ("A man's dog doesn't run .", "a man 's dog does n't run ."),
        ("Bolt co. made 2 @,@ 500 [UNK] .", "bolt co. made 2 @,@ 500 [unk] ."),
    ],
)
def test_a_trained_model_takes_raw_and_tokenised_sentences(tokenizer, text, words):
    assert words_for(text, word_settings(tokenizer=tokenizer, unknown_word=""), {"man"}) == words


def test_offsets():
    (sentence,) = tokenized(["  Zoë’s  dog isn't HERE."], word_settings())
    assert sentence == "zoë 's dog is n't here ."
    written = [sentence.text[start:end] for start, end in sentence.offsets]
    assert written == ["Zoë", "’s", "dog", "is", "n't", "HERE", "."]


@pytest.mark.parametrize("marker", ["<unk>", "[UNK]", "_UNK", "<OOV>"])
def test_a_corpus_has_its_own_unknown_word(tmp_path, marker):
    corpus = corpus_of(tmp_path, [f"{marker} {line}" for line in LINES], min_count=1)
    ids = corpus.vocabulary.encode(corpus.splits["train"], 20)
    assert (ids[:, 0] == UNKNOWN).all() and (ids[:, 1] > END).all()
    assert corpus.summary["unknown_rate"] > 1 / 15


def test_a_marker_that_may_be_a_word_is_asked_about(tmp_path):
    lines = [f"UNK {line}" for line in LINES]
    with pytest.raises(UserError, match=r"has unk, .*data\.unknown_word"):
        corpus_of(tmp_path, lines)
    assert "unk" not in corpus_of(tmp_path, lines, unknown_word="UNK").vocabulary
    assert "unk" in corpus_of(tmp_path, lines, unknown_word="").vocabulary
