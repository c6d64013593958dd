"""Tables and JSON give their sentences, or a message; plain text stays plain text."""

import datetime
import json

import openpyxl
import openpyxl.chart
import pyarrow.parquet
import pytest

from advae_jax import UserError
from advae_jax.data.readers import read_rows, read_splits
from advae_jax.settings import DataSettings
from advae_jax.tables import Table, number, to_latex, to_markdown

SAID = ["A mole digs, slowly.", 'The sign says "shut" today.', "Ann’s tram is late.", "Bells ring."]


def numbered(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(folder / name, DataSettings(**options)))


def raw(folder, name, content, **options):
    return [text for row in numbered(folder, name, content, **options) for text in row.texts]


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
    "words_over_labels": rows("{label}\t{text}", "mood\tsaid\n"),
    "name_as_label": rows("review\t{text}"),
    "spaced": rows("{n}, {quoted}", "id, text\n"),
    "doubled_returns": rows("{n},{quoted}\r\r", "id,text\r\r\n"),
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
    "metadata": json_lines(lambda text: {"text": text, "meta": {"from": "a small diary"}}),
    "speakers": json_lines(lambda text: {"speaker": "Ann Lee", "turn": {"said": text}}),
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
        ["Yes,I like it.", "Well,it is cold.", "No,we left.", "Yes,I do."] * 3,
        ["In 1990,we left;they stayed.", "By 2001,all had gone;we too."],
        ["Text,like this,is short.", "It says little."],
        ["2 dogs run.", "3 cats sit.", "<unk> sleeps"],
        ["Mr. Ames sold Acme Corp. in May.", "flight no. 1 left .", "It is 9 a.m. here."],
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
        ("a.json", '[\n"a mole digs"\n"bells ring"]', "broken JSON.*line 3"),
    ],
)
def test_whole_rows_are_never_a_fallback(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        raw(tmp_path, name, content)


def test_the_choice_is_announced(tmp_path, messages):
    messages.set_level("INFO", "advae_jax")
    raw(tmp_path, "a.txt", TABLES["titled"].replace("mole", "\x1b[1mmole"))
    assert r"reading 'column 2', from: A \x1b[1mmole digs" in messages.text


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.json"])
def test_any_file_can_be_called_plain_text(tmp_path, name):
    content = TABLES["number_first"]
    assert raw(tmp_path, name, content, format="text") == content.splitlines()


def test_parts_that_overlap(tmp_path, messages):
    (tmp_path / "train.2.txt").write_text("\n".join(SAID[:2]))
    (tmp_path / "train.10.txt").write_text("\n".join(SAID))
    with pytest.raises(UserError, match=r"train\.10\.txt and .*train\.2\.txt overlap: 100%"):
        read_splits(tmp_path, DataSettings())
    (tmp_path / "train.10.txt").write_text("\n".join(SAID[1:]))
    assert len(read_splits(tmp_path, DataSettings())["train"]) == 5
    assert "overlap: 50%" in messages.text


def test_sentences_come_before_the_file_is_read_to_its_end(tmp_path):
    (tmp_path / "a.csv").write_text(TABLES["commas"] * 200 + 'bad,"never closed\n')
    sentences = read_rows(tmp_path / "a.csv", DataSettings())
    assert next(sentences).texts == (SAID[0],)
    with pytest.raises(UserError, match="line 801: broken quotes"):
        list(sentences)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (rows("{label},{quoted}", "question,Where is it?\n"), "Where is it?"),
        (rows("{quoted}", "Hello\n"), "Hello"),
        (rows("{n},{quoted}", "id,Describe the picture.\n"), "Describe the picture."),
        (rows("{quoted},{label}", "We go home.,\n"), "We go home."),
    ],
)
def test_a_doubtful_header_is_asked_about(tmp_path, content, first):
    with pytest.raises(UserError, match=r"--config.data.header=yes or no \(--header"):
        raw(tmp_path, "a.csv", content)
    assert raw(tmp_path, "a.csv", content, header="no") == [first, *SAID]
    if not content.startswith("We"):
        assert raw(tmp_path, "a.csv", content, header="yes") == SAID


def test_a_first_row_that_is_a_sentence_is_kept(tmp_path):
    assert raw(tmp_path, "a.csv", rows("{quoted}", "Hello!\n")) == ["Hello!", *SAID]
    content = rows("{label}\t{text}", "bad\tWhere is it?\n")
    assert raw(tmp_path, "a.tsv", content) == ["Where is it?", *SAID]


def test_no_row_is_dropped(tmp_path):
    content = "A title\nid,a,b\n7,It rains.,\n\n,,\n9,It rains.,We stay.\n10\n,,\n\n"
    assert numbered(tmp_path, "a.csv", content, column="b,a") == [
        (1, ("", "It rains."), {"id": "7"}),
        (2, ("", ""), {"id": ""}),
        (3, ("We stay.", "It rains."), {"id": "9"}),
        (4, ("", ""), {"id": "10"}),
    ]
    assert raw(tmp_path, "a.csv", "text\nIt rains.\n\nWe stay.\n") == ["It rains.", "", "We stay."]


@pytest.mark.parametrize(("header", "count"), [("sentence1,sentence2", 3), ("a,b", 4)])
def test_only_training_takes_a_premise_once(tmp_path, header, count):
    content = f"{header}\nIt rains.,We stay.\nIt rains.,We go.\n"
    assert raw(tmp_path, "a.csv", content, column=header).count("It rains.") == 2
    assert len(read_splits(tmp_path / "a.csv", DataSettings(column=header))["train"]) == count


@pytest.mark.parametrize("space", [" ", "\n"])
def test_a_very_long_cell(tmp_path, space):
    page = f"word{space}" * 30_000
    content = f'page,text\n"{page}",A mole digs.\n'
    assert numbered(tmp_path, "a.csv", content, column="text") == [
        (1, ("A mole digs.",), {"page": page})
    ]


def test_a_description_is_not_taken_for_the_sentences(tmp_path):
    content = json.dumps({"description": "My list of things", "items": SAID})
    with pytest.raises(UserError, match=r"description, items with --config.data.column \(--col"):
        raw(tmp_path, "a.json", content)
    assert raw(tmp_path, "a.json", content, column="items") == SAID
    content = json.dumps({"caption": "My list of things", "items": [{"s": s} for s in SAID]})
    with pytest.raises(UserError, match=r"Choose from caption, items\.s"):
        raw(tmp_path, "a.json", content)


def test_short_turns_win_over_a_speakers_name(tmp_path):
    content = json.dumps(
        [{"who": "Ann Lee", "says": ["Hi.", "Yes!"]}, {"who": "Bo Li", "says": []}]
    )
    assert numbered(tmp_path, "a.json", content) == [
        (1, ("Hi.",), {"who": "Ann Lee"}),
        (1, ("Yes!",), {"who": "Ann Lee"}),
        (2, ("",), {"who": "Bo Li"}),
    ]
    with pytest.raises(UserError, match="Choose from who, says"):
        raw(tmp_path, "a.json", json.dumps({"who": "Ann van Lee", "says": ["Hi", "Yes"]}))


@pytest.mark.parametrize(
    ("name", "others"),
    [("by_column", {"n": 1}), ("wrapped", {"v": 1}), ("objects", {"id": 1}), ("array", {})],
)
def test_items_of_json_keep_their_other_keys(tmp_path, name, others):
    assert numbered(tmp_path, "a.json", JSON[name])[1] == (2, (SAID[1],), others)


def test_one_sentence_many_times(tmp_path):
    assert raw(tmp_path, "a.csv", "id,said\n1,It rains.\n2,It rains.\n") == ["It rains."] * 2


def test_a_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([1, 2])
    sheet, day = book.create_sheet("Said"), datetime.date(2020, 1, 2)
    for row in (["Our survey"], [], ["id", "day", "answer"], [7, day, SAID[1]], [8.5, day, None]):
        sheet.append([None, *row])
    book.create_sheet("Read me").append(["We asked two people."])
    book.save(tmp_path / "a.xlsx")
    assert list(read_rows(tmp_path / "a.xlsx", DataSettings())) == [
        (1, (SAID[1],), {"column 1": "", "id": "7", "day": "2020-01-02"}),
        (2, ("",), {"column 1": "", "id": "8.5", "day": "2020-01-02"}),
    ]
    book.create_sheet("More").append([SAID[0]])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="the sheets Said, More all hold text"):
        read_rows(tmp_path / "a.xlsx", DataSettings())


def test_parquet(tmp_path):
    day = datetime.date(2020, 1, 2)
    columns = {"said": [SAID[0], None], "p": [0.5, float("nan")], "meta": [{"day": day}] * 2}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    assert list(read_rows(tmp_path / "a.parquet", DataSettings())) == [
        (1, (SAID[0],), {"p": 0.5, "meta.day": "2020-01-02"}),
        (2, ("",), {"p": None, "meta.day": "2020-01-02"}),
    ]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheets_and_charts_are_not_read(tmp_path, state):
    book = openpyxl.Workbook()
    book.active.append(["An old draft of this."])
    book.active.sheet_state = state
    book.create_chartsheet("Chart").add_chart(openpyxl.chart.BarChart())
    sheet = book.active = book.create_sheet("Said")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="holds no sentences"):
        read_rows(tmp_path / "a.xlsx", DataSettings())
    for text in SAID:
        sheet.append([text])
    book.save(tmp_path / "a.xlsx")
    assert [row.texts[0] for row in read_rows(tmp_path / "a.xlsx", DataSettings())] == SAID


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl"])
def test_long_ids_are_written_in_full(tmp_path, name):
    ids = {1.2e16: "12000000000000000", 1.23456789012345e18: "1234567890123450000", 0.25: "0.25"}
    found = [{"id": value, "text": SAID[0]} for value in ids]
    book = openpyxl.Workbook()
    for row in (found[0].keys(), *(row.values() for row in found)):
        book.active.append(list(row))
    book.save(tmp_path / "a.xlsx")
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(found), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, found)))
    read = read_rows(tmp_path / name, DataSettings())
    assert [str(row.others["id"]) for row in read] == list(ids.values())


def test_parquet_keeps_its_nanoseconds(tmp_path):
    moment, time, stamp = 10**18 + 1, "2001-09-09 01:46:40.000000001", pyarrow.timestamp("ns")
    columns = {
        "at": (moment, stamp, time),
        "zoned": (moment, pyarrow.timestamp("ns", "UTC"), f"{time}Z"),
        "never": (None, stamp, None),
        "clock": (1, pyarrow.time64("ns"), "00:00:00.000000001"),
        "took": (1001, pyarrow.duration("ns"), "1001"),
        "edits": ([moment], pyarrow.list_(stamp), [time]),
        "pair": ([moment] * 2, pyarrow.list_(stamp, 2), [time] * 2),
        "seen": ([("a", moment)], pyarrow.map_(pyarrow.string(), stamp), [["a", time]]),
    }
    meta = pyarrow.array([(moment, 3)], pyarrow.struct({"at": stamp, "n": pyarrow.int8()}))
    arrays = {name: pyarrow.array([value], kind) for name, (value, kind, _) in columns.items()}
    table = pyarrow.table(arrays | {"text": [SAID[0]], "meta": meta})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    (row,) = read_rows(tmp_path / "a.parquet", DataSettings())
    expected = {name: text for name, (*_, text) in columns.items()}
    assert row == (1, (SAID[0],), expected | {"meta.at": time, "meta.n": 3})


def test_a_date_that_python_cannot_hold_gets_a_message(tmp_path):
    table = pyarrow.table({"text": SAID[:1], "day": pyarrow.array([10**8], pyarrow.date32())})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(UserError, match=r"Can't read .*a\.parquet"):
        read_rows(tmp_path / "a.parquet", DataSettings())


def test_an_empty_table_declares_its_columns():
    empty = Table(["a", "b"], [])
    assert to_latex(empty).startswith("\\begin{tabular}{ll}\n")
    assert [line.count("|") for line in to_markdown(empty).splitlines()] == [3, 3]


def test_zero_has_no_sign():
    assert number(-0.001, (-0.004, 0.1)) == "0.00 [0.00, 0.10]"
    assert number(-0.25) == "-0.25"
