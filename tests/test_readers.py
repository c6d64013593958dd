"""The same sentences come back as they were written, whatever the form of the file."""

import csv
import gzip
import io
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from advae_jax import UserError
from advae_jax.data import lines
from advae_jax.data.readers import read_rows, read_splits
from advae_jax.settings import DataSettings

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)

RAW = ["The chef's café isn't open.", '"Two dogs, running" (fast)!', "A man; a T-shirt"]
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


def splits(path, **options):
    return read_splits(path, DataSettings(**{"format": "detect"} | options))


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return splits(folder / name, **options)["train"]


FORMS = {
    "plain.txt": TEXT,
    "bom.txt": TEXT.encode("utf-8-sig"),
    "crlf.txt": TEXT.replace("\n", "\r\n"),
    "cr.txt": TEXT.replace("\n", "\r"),
    "utf16.txt": TEXT.encode("utf-16"),
    "utf16be.txt": f"\ufeff{TEXT}".encode("utf-16-be"),
    "windows.txt": TEXT.encode("cp1252"),
    "blanks.txt": "\n \n" + TEXT.replace("\n", "\n\n"),
    "packed.txt.gz": gzip.compress(TEXT.encode()),
    "commas.csv": table(RAW),
    "semicolons.csv": table(RAW, ";"),
    "tabs.tsv": table(RAW, "\t"),
    "unquoted.tsv": "id\tcaption\n" + "".join(f"1\t{text}\n" for text in RAW),
    "wrapped_cell.tsv": table([text.replace(" ", "\n", 1) for text in RAW], "\t"),
    "invisible_lines.txt": f"\u200b\n{TEXT}\x1a",
    "title.csv": "Captions that we collected\n\n" + table(RAW),
    "padded_title.csv": "Captions that we collected;\n;\n" + table(RAW, ";"),
    "title_with_commas.csv": "Corpus,v2\n" + table(RAW),
    "titled_column.csv": "My own title\n" + table(RAW, header=["text"]),
    "one_column.csv": table(RAW, header=["caption"]),
    "unnamed_index.csv": table(RAW, header=["", "said"]),
    "packed.csv.gz": gzip.compress(table(RAW).encode("utf-16")),
    "lines.jsonl": json_lines(RAW),
    "bank.conllu": conllu(RAW),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms(tmp_path, name):
    assert read(tmp_path, name, FORMS[name]) == RAW


words = st.builds("{}{}".format, st.text("abc", min_size=2, max_size=5), st.sampled_from(["", "é"]))
sentences = st.builds("{} {}{} {}".format, words, words, st.sampled_from(list(',;":|')), words)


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
    assert found == texts


@seeded
@given(
    st.binary(max_size=60) | st.text('a b,;"\t\n{}:1', max_size=60),
    st.sampled_from(["txt", "csv", "tsv", "jsonl", "conllu", "zip", "json", "xlsx", "parquet"]),
)
def test_any_bytes_are_read_or_refused_by_name(tmp_path_factory, content, suffix):
    try:
        found = read(tmp_path_factory.getbasetemp(), f"noise.{suffix}", content)
    except UserError as error:
        assert f"noise.{suffix}" in str(error)
    else:
        assert found and all(sentence == sentence.strip() != "" for sentence in found)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "x,y\na dog runs,a cat sits\n", "a.csv: several columns.*x, y"),
        ("a.csv", "text,notes\nyes,a long note\n", "several columns"),
        ("a.csv", "n,text,x\n1,a b,\n2,yes, a dog,\n3,a b,\n", "line 3: 4 cells"),
        ("a.txt", ("the café isn’t open\n" * 9).encode() + b"caf\xe9", "neither UTF-8"),
        ("a.csv", "n,text\n1,a dog\n2,a cat, a dog\n3,a cow\n", "a.csv, line 3: 3 cells"),
        ("a.csv", 'n,text\n1,a dog\n2,"a cat\n3,a cow\n', "a.csv, line 3: broken quotes"),
        ("a.jsonl", '{"text": "a dog"}\n{"text": \n', "a.jsonl, line 2: broken JSON"),
        ("a.jsonl", '{"text": "a dog"}\n{"n": 1}\n', "a.jsonl, item 2: 'text' is missing"),
        ("a.conllu", "1\tdog\n", "a.conllu, line 1: CoNLL-U needs 10"),
        ("a.txt", bytes(range(128)), "a.txt, line 1: binary"),
        ("a.gz", gzip.compress(TEXT.encode(), mtime=0)[:-12], "Can't read"),
        ("a.txt", "\n\n", "holds no sentences"),
        ("a.txt", "label\n0\n1\n", "holds no sentences"),
        ("a.csv", "id,What did you see?\n", "a header, or the first row"),
        ("a.xlsx", "a dog runs\n", "Can't read .*a.xlsx"),
        ("a.parquet", "a dog runs\n", "Can't read .*a.parquet"),
    ],
)
def test_refusals_name_file_line_and_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, content)


def test_a_named_column_is_never_ignored(tmp_path):
    assert read(tmp_path, "stdin", '"n","said"\n1,a dog\n', column="said") == ["a dog"]
    with pytest.raises(UserError, match="no column 'said'"):
        read(tmp_path, "a.txt", "a dog runs.\n", column="said")


def test_windows_text_with_a_line_that_is_valid_utf8(tmp_path):
    content = "CAFÉ’S\nnaïve\nrosé".encode("cp1252")
    assert read(tmp_path, "a.txt", content) == ["CAFÉ’S", "naïve", "rosé"]


def test_empty_cells_are_counted(tmp_path, messages):
    assert read(tmp_path, "a.csv", "n,text\n1,a dog\n2,\n3,a cat\n") == ["a dog", "a cat"]
    assert "1 cells of text are empty" in messages.text


def test_column_and_encoding_can_be_named(tmp_path):
    content = "x,y\na dog runs,собака бежит\n".encode("cp1251")
    assert read(tmp_path, "a.csv", content, column="Y", encoding="cp1251") == ["собака бежит"]
    with pytest.raises(UserError, match=r"no column 'z'\. It has: x, y"):
        read(tmp_path, "a.csv", content, column="z", encoding="cp1251")


def test_huge_input_is_refused_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_BYTES", 2**20)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"a" * 2**25, 1))
    read(tmp_path, "a.txt", TEXT)  # so that no import is counted
    tracemalloc.start()
    with pytest.raises(UserError, match="more than 1,048,576 bytes"):
        splits(tmp_path / "big.gz")
    with pytest.raises(UserError, match="line 1: longer than"):
        splits(tmp_path / "big.gz", encoding="utf-8")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


def test_folders(tmp_path):
    for name in ("train.0", "train.1", "dev.0", "test.0"):
        (tmp_path / f"sentiment.{name}").write_text(f"from {name}")
    (tmp_path / "reference.0").write_text("not\tused")
    expected = {"train": ["from train.0", "from train.1"], "valid": ["from dev.0"]}
    assert splits(tmp_path) == expected | {"test": ["from test.0"]}
    (tmp_path / "train_old.txt").write_text("stale text")
    with pytest.raises(UserError, match="both look like the same split"):
        splits(tmp_path)


def test_snlis_official_files(shared, tmp_path):
    formats = shared / "data" / "formats"
    from_json, from_tabs = (
        splits(formats / f"snli_1.0_dev.{end}")["train"] for end in ("jsonl", "txt")
    )
    assert len(from_tabs) == 4 + 10  # a premise once, however many hypotheses follow
    assert from_json[:14] == from_tabs
    with zipfile.ZipFile(tmp_path / "snli_1.0.zip", "w") as archive:
        archive.writestr("__MACOSX/snli_1.0/._snli_1.0_train.txt", b"\0")
        archive.writestr("snli_1.0/Icon\r", b"")
        for name in ("train.jsonl", "train.txt", "dev.jsonl", "test.txt"):
            source = formats / f"snli_1.0_dev.{name.partition('.')[2]}"
            archive.write(source, f"snli_1.0/snli_1.0_{name}")
    found = splits(tmp_path / "snli_1.0.zip")
    assert found == {"train": from_json, "valid": from_json, "test": from_tabs}


def test_real_corpora_are_read_line_for_line(shared):
    for corpus in ("snli", "yelp", "tanaka", "coco", "prose"):
        path = shared / "data" / corpus / "valid.txt"
        assert splits(path) == {"train": path.read_text("utf-8").splitlines()}


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def test_subfolders(tmp_path):
    files = {"train/news.txt": "a b", "train/web/blogs.txt": "c d", "more/dev.txt": "e f"}
    ignored = {".git/train": "g h", "run/run.json": "{}", "run/train.txt": "i j"}
    assert splits(saved(tmp_path, files | ignored)) == {"train": ["a b", "c d"], "valid": ["e f"]}
    with pytest.raises(UserError, match=r"which split is extra/poems\.txt"):
        splits(saved(tmp_path, {"extra/poems.txt": "k l"}))


def test_one_file_beside_a_subfolder_is_not_the_corpus(tmp_path):
    with pytest.raises(UserError, match=r"it has: a\.txt, more/b\.txt"):
        splits(saved(tmp_path, {"a.txt": "a b", "more/b.txt": "c d"}))


@pytest.mark.parametrize(
    ("name", "content"),
    [("test_y.txt", "0\n1\n"), ("test.csv", "id,y\n1,pos\n"), ("train.labels", "very good\n")],
)
def test_labels_are_no_split(tmp_path, messages, name, content):
    assert splits(saved(tmp_path, {"train.txt": "a b", name: content})) == {"train": ["a b"]}
    assert f"not used: {name}" in messages.text


def test_rows_come_from_one_file(tmp_path):
    with pytest.raises(UserError, match="several splits or parts"):
        read_rows(saved(tmp_path, {"train.0": "a b", "train.1": "c d"}), DataSettings())


def test_lines_keep_their_numbers(tmp_path):
    rows = read_rows(saved(tmp_path, {"a.txt": "A b.\n\nA b.\n\n \n"}), DataSettings())
    assert list(rows) == [(1, ("A b.",), {}), (2, ("",), {}), (3, ("A b.",), {})]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("1\n00:00:01,000 --> 00:00:01,900\nA mole digs.\n", "subtitles"),
        ("WEBVTT\n\n00:01.000 --> 00:04.000\nA mole digs.\n", "subtitles"),
        ("<!DOCTYPE html>\n<html>\nA mole digs.\nBells ring.\nWe go.\n", "HTML"),
        ("<p>A mole digs.</p>\n<p>Bells ring.</p>\n", "HTML"),
        ("{\\rtf1\\ansi{\\fonttbl\\f0 Arial;}\nA mole digs.\\par\n}", "RTF"),
        ("Our list\n1. A mole digs.\n2. Bells ring.\n3. We go.\n", "numbers"),
        ("(1) a mole digs\n(2) bells ring\n", "numbers"),
        ("1 A mole digs.\n2 Bells ring.\n", "numbers"),
        ("- A mole digs.\n- Bells ring.\n", "bullets"),
        ("good,a mole digs\nbad,bells ring\n", "a table"),
        ("Good,The mole digs.\nBad,Bells ring.\n", "a table"),
    ],
)
def test_what_is_no_list_of_sentences(tmp_path, content, kind):
    with pytest.raises(UserError, match=f"looks like .*{kind}.*--file_format=text"):
        read(tmp_path, "a.txt", content)
    assert read(tmp_path, "a.txt", content, format="text") == [*filter(None, content.split("\n"))]


@pytest.mark.parametrize(
    "content",
    [
        "Bees hum. Wasps sting.\nAnts march.\n",
        "bees hum . wasps sting .\nants march .\n",
        " = = Bees = = \n\nBees hum .\nWasps sting .\nAnts march .\n",
    ],
)
def test_paragraphs_name_the_setting(tmp_path, content):
    with pytest.raises(UserError, match=r"--config.data.split_sentences \(--split_sentences"):
        read(tmp_path, "a.txt", content)
    assert len(read(tmp_path, "a.txt", content, split_sentences=True)) == 3
    rows = read_rows(tmp_path / "a.txt", DataSettings(), paragraphs=True)
    assert [row.texts[0] for row in rows] == [line.strip() for line in content.splitlines()]


def test_a_paragraphs_sentences_share_its_row(tmp_path):
    content = 'id,text\nx,# Bees\ny,"Dr. Ames  keeps bees. ""They\nsting,"" she says. (Ouch.)"\n'
    rows = read_rows(saved(tmp_path, {"a.csv": content}), DataSettings(split_sentences=True))
    said = ["Dr. Ames  keeps bees.", '"They sting," she says.', "(Ouch.)"]
    assert list(rows) == [(1, ("",), {"id": "x"}), *((2, (text,), {"id": "y"}) for text in said)]


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_rows_come_in_memory_that_does_not_grow(tmp_path, monkeypatch, name):
    monkeypatch.setattr(lines, "BLOCK", 2**14)
    write = {"a.txt": "\n".join, "a.csv": table, "a.jsonl": json_lines}[name]

    def peak(count):
        texts = [f"The café sold {n} {'very ' * 40}small cakes." for n in range(count)]
        (tmp_path / name).write_text(write(texts), "utf-8")
        tracemalloc.start()
        assert sum(1 for _ in read_rows(tmp_path / name, DataSettings())) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # so that no import is counted
    assert peak(4000) < 1.2 * peak(400)
