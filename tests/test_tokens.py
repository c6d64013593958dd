"""Raw text → tokens."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax.data.tokenizer import tokenize

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

TEXT = """The chef's café isn't open. "Two dogs, running" (fast)! A man; a T-shirt"""
TOKENS = """the chef 's café is n't open . " two dogs , running " ( fast ) ! a man ; a t-shirt"""


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TOKENS,
        TEXT.upper(),
        TEXT.replace(" ", "\u00a0\t"),
        TEXT.replace("'", "’").replace('"', "“", 1).replace('"', "”"),
        unicodedata.normalize("NFD", TEXT),
        f"\x1b[32m{TEXT}\x1b[0m",
    ],
)
def test_ways_of_writing_give_the_same_tokens(text):
    assert tokenize(text) == TOKENS


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Dr. Lee paid $1,000.50 at 9:30.", "dr. lee paid $ 1,000.50 at 9:30 ."),
        ("Open until 9 p.m.", "open until 9 p.m ."),
        ("He said 'stop.' The kids' dog can't", "he said ' stop . ' the kids ' dog ca n't"),
        ("rock 'n' roll of the '90s don´t \ud83d", "rock 'n' roll of the '90s do n't \ufffd"),
        ("wait... red,green—blue", "wait ... red , green -- blue"),
        ("it was _num_ <pad> n't great.", "it was _num_ <pad> n't great ."),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


@seeded
@given(st.text() | st.text("ab1 .,'\"-sn:t()`"))
def test_tokenising_twice_changes_nothing(text):
    once = tokenize(text)
    assert tokenize(once) == once
    assert once == " ".join(once.split())


@seeded
@given(st.text("abn't1 .,!-"))
def test_tokenising_loses_no_character(text):
    assert tokenize(text).replace(" ", "") == text.replace(" ", "")


def test_real_tokenised_text_passes_unchanged(shared):
    for corpus in ("snli", "yelp"):
        for line in (shared / "data" / corpus / "train.txt").read_text().splitlines():
            assert tokenize(line) in (line, line[:-1] + " .")
