"""Bytes become the text that was saved, in every encoding that the docs name."""

import pytest

from advae_jax import UserError
from advae_jax.data import lines
from advae_jax.data.lines import Source, read_lines

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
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


@pytest.mark.parametrize(
    "text",
    [
        "Hi.\n",
        "a\u200bb c\u200d d\u200c\n" * 3,
        "\x1b[32mA dog\x1b[0m\n",
        "cafÃ© was garbled before it was saved",
        '<?xml encoding="koi8-r"?> é',
        FILLER + "😀",
    ],
    ids=range(6),
)
def test_valid_utf8_is_utf8(tmp_path, text):
    assert text_of(tmp_path, text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_must_be_named(tmp_path, encoding):
    with pytest.raises(UserError, match=r"--config\.data\.encoding \(--encoding"):
        text_of(tmp_path, "A café.".encode(encoding))
    assert list(read_lines(Source(tmp_path / "a.txt"), encoding)) == ["A café."]


def test_a_guess_is_announced(tmp_path, messages):
    text_of(tmp_path, "The café is open.".encode())
    assert not messages.text
    text_of(tmp_path, "The café is open.".encode("cp1252"))
    assert "reading it as Windows-1252" in messages.text


def test_utf8_that_breaks_far_down_is_refused(tmp_path):
    with pytest.raises(UserError, match="neither UTF-8 nor Windows-1252"):
        text_of(tmp_path, f"The café is open.\n{FILLER}é".encode()[:-1])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_character_at_the_edge_of_a_block(tmp_path, monkeypatch, encoding):
    text = "The shop isn’t open; déjà vu… “é” é"
    for size in range(8, 24):
        monkeypatch.setattr(lines, "BLOCK", size)
        assert text_of(tmp_path, text.encode(encoding)) == text


def test_every_block_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK", 2**12)
    assert text_of(tmp_path, f"{FILLER}café".encode("cp1252")) == f"{FILLER}café"
    with pytest.raises(UserError, match="neither UTF-8 nor Windows-1252"):
        text_of(tmp_path, f"café {FILLER}".encode("cp1252") + "café".encode())
