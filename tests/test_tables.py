"""Tables and JSON give their sentences, or a message; plain text stays plain text."""

import json

import pytest

from advae_jax import UserError
from advae_jax.data.readers import raw_sentences, read_file, read_splits

SAID = ["A mole digs, slowly.", 'The sign says "shut" today.', "Ann’s tram is late.", "Bells ring."]


def raw(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(raw_sentences(folder / name, **options))


def rows(pattern, header="", quote='""'):
    return header + "".join(
        pattern.format(
            n=n, label=("good", "bad")[n % 2], text=text, quoted=f'"{text.replace(chr(34), quote)}"'
        )
        + "\n"
        for n, text in enumerate(SAID)
    )


def json_lines(make):
    return "".join(json.dumps(make(text)) + "\n" for text in SAID)


TABLES = {
    "number_first": rows("{n}\t{text}"),
    "first_label_missing": "NaN" + rows("{n}\t{text}")[1:],
    "label_last": rows("{text}\t{label}"),
    "commas": rows("{label},{quoted}"),
    "semicolons": rows("{n}.5;{quoted}"),
    "bars": rows("f{n}.jpg|{quoted}"),
    "series": rows("{n},{quoted}", ",0\n"),
    "frame": rows("{n},{quoted}", "0,1\n"),
    "question_over_numbers": rows("{n},{quoted}", "id,What is going on here?\n"),
    "question_over_ids": rows("f{n}.jpg,{quoted}", ",What is going on here?\n"),
    "question_over_labels": rows("{label}\t{text}", "mood\tWhat is going on here?\n"),
    "backslashes": rows("{n},{quoted}", "id,text\n", '\\"'),
    "backslashes_and_tabs": rows("{n}\t{quoted}", quote='\\"'),
    "titled": rows("{n}\t{text}", "Things that we saw\n\n"),
    "unicode_text": rows("{n}\t{quoted}\r", "id\tsaid\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("suffix", ["csv", "tsv", "txt", "dat"])
@pytest.mark.parametrize("name", TABLES)
def test_tables_under_any_extension(tmp_path, name, suffix):
    assert raw(tmp_path, f"{name}.{suffix}", TABLES[name]) == SAID


JSON = {
    "array": json.dumps(SAID),
    "indented": json.dumps(SAID, indent=1),
    "objects": json.dumps([{"id": 1, "said": text} for text in SAID]),
    "pairs": json.dumps([["good", text] for text in SAID], indent=1),
    "wrapped": json.dumps({"v": 1, "notes": [{"caption": text} for text in SAID]}, indent=1),
    "by_column": json.dumps({"n": dict(enumerate(range(4))), "said": dict(enumerate(SAID))}),
    "by_index": json.dumps({n: {"said": text} for n, text in enumerate(SAID)}),
    "nested": json_lines(lambda text: {"id": 1, "data": {"said": text}}),
    "metadata": json_lines(lambda text: {"said": text, "meta": {"from": "a small diary"}}),
    "lists": "".join(json.dumps({"captions": SAID[n : n + 2]}) + "\n" for n in (0, 2)),
}


@pytest.mark.parametrize("suffix", ["json", "jsonl", "txt"])
@pytest.mark.parametrize("name", JSON)
def test_json_of_any_shape(tmp_path, name, suffix):
    assert raw(tmp_path, f"{name}.{suffix}", JSON[name]) == SAID


def test_json_on_one_long_line(tmp_path):
    assert raw(tmp_path, "a.json", json.dumps(SAID * 2000)) == SAID * 2000


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, the mole digs.", "No, the tram is late.", "Well, bells ring."],
        ["we paid 1,200 for it", "they lost 3,5 metres", "it has 1 @,@ 000 rooms"],
        ['"Go home," she said.', '"Not yet," he said.', "It rains; we stay."],
        ["A mole digs.", "The tram\tis late today.", "Bells ring.", "We go home."],
        ["[laughs] that was fun", "[sighs] that was not"],
        ["A mole digs.\tIt is dark."],
    ],
)
def test_prose_is_no_table(tmp_path, messages, lines):
    assert raw(tmp_path, "a.txt", "".join(f"\t{line}\t\n" for line in lines)) == lines
    assert not messages.text


def test_a_table_of_one_row(tmp_path):
    assert raw(tmp_path, "a.csv", "7,A mole digs.") == ["A mole digs."]
    assert raw(tmp_path, "a.csv", "Yes, a mole digs.") == ["Yes, a mole digs."]


def test_columns_by_number(tmp_path):
    pairs = "A mole digs.\tIt is dark.\nBells ring.\tIt is noon.\n"
    with pytest.raises(UserError, match=r"several columns.*column 1, column 2"):
        raw(tmp_path, "a.txt", pairs)
    assert raw(tmp_path, "a.txt", pairs, column="2") == ["It is dark.", "It is noon."]
    assert raw(tmp_path, "a.txt", pairs, column="1,2") == pairs.replace("\t", "\n").splitlines()
    assert raw(tmp_path, "a.txt", "2\tA mole.\n1\tA tram.\n", column="2") == ["A mole.", "A tram."]
    assert raw(tmp_path, "a.csv", TABLES["series"], column="0") == SAID
    with pytest.raises(UserError, match="Numbers start at 1"):
        raw(tmp_path, "a.txt", pairs, column="0")


def test_a_nested_key_is_offered(tmp_path):
    content = json_lines(lambda text: {"book": "a small diary", "entry": {"body": text}})
    with pytest.raises(UserError, match=r"Choose from book, entry\.body"):
        raw(tmp_path, "a.jsonl", content)
    assert raw(tmp_path, "a.jsonl", content, column="entry.body") == SAID


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'id,text\n1,"a "big" mole"\n2,"a "late" tram"\n', "line 2: broken quotes"),
        ("a.txt", "1,a mole digs\n2,yes, a tram\n3,bells ring\n", "line 2: ',' may be a separator"),
        ("a.csv", "Yes, a mole digs.\nNo, it naps.\n", "line 1: ',' may be a separator"),
        ("a.txt", "1\ta mole digs\n2\ta tram\tis late\n3\tbells ring\n", "line 2: 3 cells"),
        ("a.json", '[\n"a mole digs"\n"bells ring"]', "neither JSON nor JSON Lines.*line 3"),
    ],
)
def test_whole_rows_are_never_a_fallback(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        raw(tmp_path, name, content)


def test_the_choice_is_announced(tmp_path, messages):
    messages.set_level("INFO", "advae_jax")
    raw(tmp_path, "a.txt", TABLES["titled"].replace("mole", "\x1b[1mmole"))
    assert r"reading 'column 2'. The first sentence, line 3: A \x1b[1mmole digs" in messages.text


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.json"])
def test_any_file_can_be_called_plain_text(tmp_path, name):
    content = TABLES["number_first"]
    assert raw(tmp_path, name, content, format="text") == content.splitlines()


@pytest.mark.parametrize(
    ("name", "content", "first"),
    [
        ("a.txt", TABLES["number_first"], "0 a mole digs , slowly ."),
        ("a.csv", 'id,text\n1,"a \\"b\\""\n2,"c d"\n', '1 , " a \\ " b\\ " "'),
        ("a.tsv", "good\tBells ring.\nbad\tA mole digs.\ngood\tWe go home.\n", "a mole digs ."),
        ("a.jsonl", json_lines(lambda text: {"book": "a diary", "in": {"text": text}}), "a diary"),
    ],
)
def test_by_name_reads_as_the_first_release_did(tmp_path, name, content, first):
    """Wrongly, here; but a workdir that was trained so must find the same sentences to resume."""
    (tmp_path / name).write_text(content)
    assert read_file(tmp_path / name, format="by_name")[0] == first


def test_a_table_that_is_read_whole_gets_a_warning(tmp_path, messages):
    raw(tmp_path, "a.txt", TABLES["number_first"], format="by_name")
    assert "most lines contain '\\t', but each is read whole" in messages.text


def test_parts_that_overlap(tmp_path, messages):
    (tmp_path / "train.2.txt").write_text("\n".join(SAID[:2]))
    (tmp_path / "train.10.txt").write_text("\n".join(SAID))
    with pytest.raises(UserError, match=r"train\.10\.txt and .*train\.2\.txt overlap: 100%"):
        read_splits(tmp_path)
    assert len(read_splits(tmp_path, format="by_name")["train"]) == 6
    (tmp_path / "train.10.txt").write_text("\n".join(SAID[1:]))
    assert len(read_splits(tmp_path)["train"]) == 5
    assert "overlap: 50%" in messages.text


def test_sentences_come_before_the_file_is_read_to_its_end(tmp_path):
    (tmp_path / "a.csv").write_text(TABLES["commas"] * 200 + 'bad,"never closed\n')
    sentences = raw_sentences(tmp_path / "a.csv")
    assert next(sentences) == SAID[0]
    with pytest.raises(UserError, match="line 801: broken quotes"):
        list(sentences)
