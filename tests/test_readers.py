"""The same sentences give the same tokens, whatever the form of the file."""

import csv
import gzip
import io
import json
import tracemalloc
import unicodedata
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax import UserError
from advae_jax.data import lines
from advae_jax.data.readers import read_file, read_splits
from advae_jax.data.tokenizer import tokenize

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

RAW = ["The chef's café isn't open.", '"Two dogs, running" (fast)!', "A man; a T-shirt"]
TOKENS = [
    "the chef 's café is n't open .",
    '" two dogs , running " ( fast ) !',
    "a man ; a t-shirt",
]
TEXT = "\n".join(RAW) + "\n"


def table(sentences, separator=",", header=("id", "caption")):
    buffer = io.StringIO()
    rows = [header, *([index, text][-len(header) :] for index, text in enumerate(sentences))]
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue()


def json_lines(sentences):
    return "".join(json.dumps({"n": 1, "label": "yes", "said": text}) + "\n" for text in sentences)


def conllu(sentences):
    return "".join(
        "# text\n"
        + "".join(f"{n}\t{word}" + "\t_" * 8 + "\n" for n, word in enumerate(text.split(), 1))
        + "\n"
        for text in sentences
    )


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_file(folder / name, **options)


FORMS = {
    "plain.txt": TEXT,
    "bom.txt": TEXT.encode("utf-8-sig"),
    "crlf.txt": TEXT.replace("\n", "\r\n"),
    "cr.txt": TEXT.replace("\n", "\r"),
    "utf16.txt": TEXT.encode("utf-16"),
    "utf16be.txt": TEXT.encode("utf-16-be"),
    "windows.txt": TEXT.replace("'", "’").encode("cp1252"),
    "blanks.txt": "\n \n" + TEXT.replace("\n", "\n\n"),
    "spaces.txt": TEXT.replace(" ", "\u00a0\t"),
    "capitals.txt": TEXT.upper(),
    "curly.txt": TEXT.replace('"', "“", 1).replace('"', "”"),
    "decomposed.txt": unicodedata.normalize("NFD", TEXT),
    "tokenised.txt": "\n".join(TOKENS),
    "packed.txt.gz": gzip.compress(TEXT.encode()),
    "commas.csv": table(RAW),
    "semicolons.csv": table(RAW, ";"),
    "tabs.tsv": table(RAW, "\t"),
    "unquoted.tsv": "id\tcaption\n" + "".join(f"1\t{text}\n" for text in RAW),
    "wrapped_cell.tsv": table([text.replace(" ", "\n", 1) for text in RAW], "\t"),
    "coloured.txt": f"\x1b[32m{TEXT}\x1b[0m",
    "title.csv": "Captions that we collected\n\n" + table(RAW),
    "padded_title.csv": "Captions that we collected;\n;\n" + table(RAW, ";"),
    "title_with_commas.csv": "Corpus,v2\n" + table(RAW),
    "titled_column.csv": "My own title\ntext\n" + "\n".join(RAW).replace('"', "“"),
    "one_column.csv": table(RAW, header=["caption"]),
    "unnamed_index.csv": table(RAW, header=["", "said"]),
    "packed.csv.gz": gzip.compress(table(RAW).encode("utf-16")),
    "lines.jsonl": json_lines(RAW),
    "bank.conllu": conllu(TOKENS),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == TOKENS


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


# At most one accent a word: the encoding is told by how much the result looks like a language.
words = st.builds("{}{}".format, st.text("abc", min_size=2, max_size=5), st.sampled_from(["", "é"]))
sentences = st.builds("{} {}{} {}".format, words, words, st.sampled_from(list(',;"!|')), words)


@seeded
@given(
    st.lists(sentences, min_size=1, max_size=8),
    st.sampled_from([",", ";", "\t", "jsonl", "txt"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
)
def test_any_sentences_survive_any_form(tmp_path_factory, texts, form, encoding, packed):
    writers = {"jsonl": json_lines, "txt": "\r".join}
    content = (writers[form](texts) if form in writers else table(texts, form)).encode(encoding)
    name = f"file.{form if form in writers else 'csv'}"
    found = read(
        tmp_path_factory.getbasetemp(), name, gzip.compress(content) if packed else content
    )
    assert found == [tokenize(text) for text in texts]


@seeded
@given(
    st.binary(max_size=60) | st.text('a b,;"\t\n{}:1', max_size=60),
    st.sampled_from(["txt", "csv", "tsv", "jsonl", "conllu", "zip"]),
)
def test_any_bytes_are_read_or_refused_by_name(tmp_path_factory, content, suffix):
    try:
        found = read(tmp_path_factory.getbasetemp(), f"noise.{suffix}", content)
    except UserError as error:
        assert f"noise.{suffix}" in str(error)
    else:
        assert all(sentence == tokenize(sentence) != "" for sentence in found)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\na dog runs,a cat sits\n", "a.csv, line 1: several columns.*x, y"),
        ("a.csv", "text,notes\nyes,a long note\n", "several columns"),
        ("a.csv", "n,text,x\n1,a b,\n2,yes, a dog,\n3,a b,\n", "line 3: 4 cells"),
        ("a.txt", ("the café isn’t open\n" * 9).encode() + b"caf\xe9", "neither UTF-8"),
        ("a.csv", "n,text\n1,a dog\n2,a cat, a dog\n3,a cow\n", "a.csv, line 3: 3 cells"),
        ("a.csv", 'n,text\n1,a dog\n2,"a cat\n3,a cow\n', "a.csv, line 3: broken quotes"),
        ("a.jsonl", '{"text": "a dog"}\n{"text": \n', "a.jsonl, line 2: not a JSON object"),
        ("a.jsonl", '{"text": "a dog"}\n{"n": 1}\n', "a.jsonl, line 2: 'text' is missing"),
        ("a.conllu", "1\tdog\n", "a.conllu, line 1: CoNLL-U needs 10"),
        ("a.txt", "ok\nсобака бежит домой".encode("cp1251"), "a.txt is .* neither UTF-8"),
        ("a.txt", bytes(range(256)), "binary file"),
        ("a.gz", gzip.compress(TEXT.encode(), mtime=0)[:-12], "Can't read"),
        ("a.txt", "\n\n", "holds no sentences"),
    ],
)
def test_refusals_name_file_line_and_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


def test_a_named_column_is_never_ignored(tmp_path):
    assert read(tmp_path, "stdin", '"n","said"\n1,a dog\n', column="said") == ["a dog"]
    with pytest.raises(UserError, match="no column 'said'"):
        read(tmp_path, "a.txt", "a dog runs\n", column="said")


def test_windows_text_with_a_line_that_is_valid_utf8(tmp_path):
    content = "CAFÉ’S\nnaïve\nrosé".encode("cp1252")
    assert read(tmp_path, "a.txt", content) == ["café 's", "naïve", "rosé"]


def test_empty_cells_are_counted(tmp_path, messages):
    assert read(tmp_path, "a.csv", "n,text\n1,a dog\n2,\n3,a cat\n") == ["a dog", "a cat"]
    assert "1 cells of text are empty" in messages.text


def test_column_and_encoding_can_be_named(tmp_path):
    content = "x,y\na dog runs,собака бежит\n".encode("cp1251")
    assert read(tmp_path, "a.csv", content, column="Y", encoding="cp1251") == ["собака бежит"]
    with pytest.raises(UserError, match=r"no column 'z'\. It has: x, y"):
        read(tmp_path, "a.csv", content, column="z", encoding="cp1251")


@pytest.mark.parametrize(
    ("unit", "limit", "message"),
    [(b"a" * 8, 2**30, "line 1: longer than"), (b"a b c d\n", 2**24, "unpacks to more than")],
)
def test_huge_input_is_refused_in_bounded_memory(tmp_path, monkeypatch, unit, limit, message):
    monkeypatch.setattr(lines, "MAX_UNPACKED_BYTES", limit)
    (tmp_path / "big.gz").write_bytes(gzip.compress(unit * 2**23, 1))
    tracemalloc.start()
    with pytest.raises(UserError, match=message):
        read_file(tmp_path / "big.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


def test_folders(tmp_path):
    for name in ("train.0", "train.1", "dev.0", "test.0"):
        (tmp_path / f"sentiment.{name}").write_text(f"from {name}")
    (tmp_path / "reference.0").write_text("not\tused")
    expected = {"train": ["from train.0", "from train.1"], "valid": ["from dev.0"]}
    assert read_splits(tmp_path) == expected | {"test": ["from test.0"]}
    (tmp_path / "train_old.txt").write_text("stale")
    with pytest.raises(UserError, match="both look like the same split"):
        read_splits(tmp_path)


def test_real_tokenised_text_passes_unchanged(shared):
    for corpus in ("snli", "yelp"):
        for line in (shared / "data" / corpus / "train.txt").read_text().splitlines():
            assert tokenize(line) in (line, line[:-1] + " .")


def test_snlis_official_files(shared, tmp_path):
    formats = shared / "data" / "formats"
    from_json, from_tabs = (read_file(formats / f"snli_1.0_dev.{end}") for end in ("jsonl", "txt"))
    assert len(from_tabs) == 4 + 10  # a premise once, however many hypotheses follow
    assert from_json[:14] == from_tabs
    with zipfile.ZipFile(tmp_path / "snli_1.0.zip", "w") as archive:
        archive.writestr("__MACOSX/snli_1.0/._snli_1.0_train.txt", b"\0")
        archive.writestr("snli_1.0/Icon\r", b"")
        for name in ("train.jsonl", "train.txt", "dev.jsonl", "test.txt"):
            source = formats / f"snli_1.0_dev.{name.partition('.')[2]}"
            archive.write(source, f"snli_1.0/snli_1.0_{name}")
    splits = read_splits(tmp_path / "snli_1.0.zip")
    assert splits == {"train": from_json, "valid": from_json, "test": from_tabs}
