"""Bytes become the text that was saved, in every encoding that the docs name."""

import pytest

from advae_jax import UserError
from advae_jax.data.lines import Source, read_lines

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
FILLER = "A heron stands in the reeds.\n" * 5000


def text_of(tmp_path, content):
    (tmp_path / "a.txt").write_bytes(content)
    return "".join(read_lines(Source(tmp_path / "a.txt")))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    "line", ["The café is open.", "The shop isn’t open.\n", "L'été à Noël, où ça? Déjà vu.\n"]
)
def test_one_accent_or_quote_anywhere(tmp_path, line, encoding):
    for text in (line, line + FILLER, FILLER + line):
        assert text_of(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_character_on_the_edge_of_the_sample(tmp_path, encoding):
    for short in range(1, 5):
        text = FILLER[: 2**16 // len("a".encode(encoding)) - short] + "😀" + FILLER
        assert text_of(tmp_path, text.encode(encoding)) == text


def test_a_guess_is_announced(tmp_path, messages):
    text_of(tmp_path, "The café is open.".encode())
    assert not messages.text
    text_of(tmp_path, "The café is open.".encode("cp1252"))
    assert "reading it as cp1252" in messages.text


def test_utf8_that_breaks_far_down_is_refused(tmp_path):
    with pytest.raises(UserError, match="can't be read as utf_8"):
        text_of(tmp_path, f"The café is open.\n{FILLER}é".encode()[:-1])
