"""The settings for tokenised text, for paragraphs and for a corpus's own unknown word."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax import UserError
from advae_jax.data import synthetic
from advae_jax.data.corpus import load_corpus
from advae_jax.data.readers import raw_sentences, read_file
from advae_jax.data.tokenizer import normalize, tokenize_as
from advae_jax.data.vocabulary import END, UNKNOWN
from advae_jax.settings import DataSettings

LINES = [caption.text for caption in synthetic.generate(400, seed=3)]
TOKENISED = ["Bolt co. made 2 @,@ 500 nails .", "the cat &apos;s [UNK] ran in 1990–91 ."]
SENTENCES = [
    "Dr. Ames  keeps bees.",
    '"They sting," she says.',
    "Do they mind?",
    "<unk> weighs 1 @.@ 5 kg .",
    "(Nobody knows.)",
]


@pytest.fixture
def saved(tmp_path):
    def save(lines, name="a.txt"):
        (tmp_path / name).write_text("\n".join(lines))
        return tmp_path / name

    return save


def test_splitting_on_spaces_keeps_every_token(saved, messages):
    assert read_file(saved(TOKENISED), settings=DataSettings(tokenizer="spaces")) == [
        "bolt co. made 2 @,@ 500 nails .",
        "the cat &apos;s [unk] ran in 1990-91 .",
    ]
    assert not messages.text


def test_only_text_whose_tokens_are_broken_gets_the_hint(saved, messages):
    read_file(saved(["Bolt co. made nails.", "The cat ran.", "Did it ?"]))
    read_file(saved(["the cat ran .", "we shut at 9 p.m.", "it is n't late ."]))
    assert not messages.text
    read_file(saved(TOKENISED))
    assert "'co.' are split again" in messages.text
    assert "data.tokenizer=spaces" in messages.text


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    st.text() | st.lists(st.sampled_from([*"aÉ .,'’—[]\t", "[UNK]", "n't"])).map("".join),
    st.sampled_from(["penn", "spaces"]),
    st.sampled_from(["", "<unk>", "[UNK]"]),
)
def test_tokens_are_the_normalised_characters(text, tokenizer, marker):
    tokens = tokenize_as(text, DataSettings(tokenizer=tokenizer, unknown_word=marker))
    assert tokens.replace(" ", "") == "".join(normalize(text).split())
    assert tokens == " ".join(tokens.split())


def test_paragraphs_are_split_and_headings_dropped(saved):
    split = DataSettings(split_sentences=True)
    text = saved(
        [" = = Bees = = ", "", " ".join(SENTENCES[:3]), "# Hives", " ".join(SENTENCES[3:])]
    )
    assert list(raw_sentences(text, settings=split)) == SENTENCES
    table = saved(["id,text", '1,"Bees hum. Wasps\nsting."'], "a.csv")
    assert read_file(table, settings=split) == ["bees hum .", "wasps sting ."]


def test_many_long_lines_name_the_setting(saved, messages):
    path = str(saved(f"{line} . {line} . {line} . {line} ." for line in LINES[:60]))
    with pytest.raises(UserError, match="too small"):
        load_corpus(DataSettings(path=path))
    assert "data.split_sentences" in messages.text


@pytest.mark.parametrize("marker", ["<unk>", "[UNK]", "_UNK"])
def test_a_corpus_has_its_own_unknown_word(saved, messages, marker):
    path = str(saved(f"{marker} {line}" for line in LINES))
    corpus = load_corpus(DataSettings(path=path, unknown_word=marker, min_count=1))
    ids = corpus.vocabulary.encode(corpus.splits["train"], 20)
    assert (ids[:, 0] == UNKNOWN).all() and (ids[:, 1] > END).all()
    assert corpus.summary["unknown_rate"] > 1 / 15
    assert "ordinary word" not in messages.text

    as_released = load_corpus(DataSettings(path=path))
    assert marker.lower().strip("[]") in as_released.vocabulary
    assert "data.unknown_word" in messages.text
