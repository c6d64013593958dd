"""`perturb` on files: every row of the input is answered, and no file is lost."""

import csv
import io
import json
import tracemalloc

import numpy as np
import pytest

from advae_jax import UserError, perturb
from advae_jax.editing.encodings import write_encodings
from advae_jax.editing.items import Item

A, B, C = "A man is holding a box.", "Two girls are sitting on the beach.", "A dog runs."
LONG = "a dog " * 9 + "runs."


@pytest.fixture
def records(command, tmp_path):
    def of(name, content, *arguments):
        (tmp_path / name).write_text(content)
        output = command(*arguments, f"--sentences={tmp_path / name}", "--format=jsonl")
        return [json.loads(line) for line in output.splitlines()]

    return of


@pytest.mark.parametrize(
    "arguments",
    [["score"], ["reconstruct"], ["attention"], ["resample", "--variable=0", "--count=2"]],
    ids=" ".join,
)
def test_a_row_keeps_its_number_and_columns_and_is_marked_if_it_must(records, messages, arguments):
    found = records("in.csv", f"id,text\na,\nb,{A}\nc,{LONG}\nd,{B}\n", *arguments)
    rows = {(r["row"], r["id"], (r["problem"] or "")[:15]): None for r in found}
    assert list(rows) == [
        (1, "a", "It is empty."),
        (2, "b", ""),
        (3, "c", "It has 20 words"),
        (4, "d", ""),
    ]
    assert len({tuple(record) for record in found}) == 1
    assert all("box" in record["sentence"] for record in found if record["id"] == "b")
    assert "2 of 4 rows are marked" in messages.text


def test_tables_and_csv_carry_them_too(command, tmp_path):
    (tmp_path / "in.csv").write_text(f"score,text\n7,\n8,{A}\n9,{B}\n")
    flag = f"--sentences={tmp_path / 'in.csv'}"
    empty, first, _ = csv.DictReader(io.StringIO(command("score", flag, "--format=csv")))
    assert (empty["row"], empty["input_score"], empty["score"]) == ("1", "7", "")
    assert float(first["score"]) < 0
    assert command("phrases", flag).splitlines()[3].split()[:4] == ["2", "8", "A", "man"]


def test_columns_go_by_name_and_none_is_lost(command, tmp_path):
    lines = [{"id": 1, "text": A}, {"text": B, "row": "r", "input_row": "i", "score": "s", "id": 2}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    output = command("score", f"--sentences={tmp_path / 'in.jsonl'}", "--format=csv")
    _, row = csv.DictReader(io.StringIO(output))
    names = "row", "id", "input_row", "input_input_row", "input_score", "sentence"
    assert [row[name] for name in names] == ["2", "2", "i", "r", "s", B]


def test_pairs_stay_in_their_rows(records):
    table = f"a,b\n{A},{B}\n{A},{C}\n{B},\n{C},{A}\n"
    found = records("in.csv", table, "swap", "--variable=0", "--column=a,b")
    assert [(r["row"], r["other"]) for r in found if not r["problem"]] == [
        (1, "two girls are sitting on the beach ."),
        (2, "a dog runs ."),
        (4, "a man is holding a box ."),
    ]
    found = records("in.txt", f"{A}\n{B}\n\n{C}\n\n{A}\n{B}\n{C}", "swap", "--variable=0")
    assert [(r["row"], r["other_row"], bool(r["problem"])) for r in found] == [
        (1, 2, False),
        (4, 5, True),
        (6, 7, False),
        (8, None, True),
    ]


def test_the_given_files(command, shared):
    def found(name, *arguments):
        output = command(*arguments, f"--sentences={shared / 'inputs' / name}", "--format=csv")
        return list(csv.DictReader(io.StringIO(output)))

    assert [r["row"] for r in found("pairs.csv", "swap", "--variable=0")] == list("1234")
    gaps = found("pairs_gap.csv", "swap", "--variable=0", "--column=a,b")
    assert sorted(bool(row["problem"]) for row in gaps) == [False, True, True]
    assert sum(bool(row["problem"]) for row in found("gaps.csv", "reconstruct")) == 1
    lines = (shared / "inputs" / "tokenised.txt").read_text().lower().splitlines()
    assert [row["sentence"] for row in found("tokenised.txt", "reconstruct")] == lines


def test_a_long_file_draws_as_python_does(records, run, monkeypatch):
    monkeypatch.setattr(perturb, "AT_ONCE", 3)
    sentences = [A, B, A, A, C, A, B]
    found = records("in.txt", "\n".join(sentences), "resample", "--variable=0", "--seed=5")
    assert [r["text"] for r in found] == [e.text for e in run.resample(sentences, 0, seed=5)]


def test_an_unknown_word_gets_no_score(records, run, messages):
    unknown = "A man is holding a xqzzv."
    scores = run.score([A, unknown, "A man is holding a <unk>."])
    assert np.isnan(scores).tolist() == [False, True, False]
    assert "xqzzv" in messages.text
    _, second = records("in.txt", f"{A}\n{unknown}", "score")
    assert (second["score"], second["problem"]) == (None, "The model doesn't know: xqzzv.")


def test_declined_edits_are_marked_and_counted(records, messages):
    done, declined = records("in.txt", f"{A}\nOh dear!", "edit", "--tense=past")
    assert (done["text"], done["changed"]) == ("A man was holding a box.", True)
    assert (declined["text"], declined["changed"]) == ("Oh dear!", False)
    assert declined["warnings"]
    assert "1 edits were declined" in messages.text


def test_encode_marks_rows_stays_small_and_replaces_nothing(command, run, tmp_path):
    text, output = tmp_path / "in.txt", tmp_path / "z.npz"
    text.write_text(content := "\n".join([A, "", "very " * 10_000, B]))
    flags = [f"--sentences={text}", f"--output={output}"]
    for _ in range(2):  # the same result again loses nothing
        command("encode", *flags)
    saved = np.load(output)
    assert saved["rows"].tolist() == [1, 2, 3, 4]
    assert saved["sentences"].tolist() == [A, "", "", B]
    assert json.loads(saved["inputs"].item())[3] == {"row": 4}
    assert saved["unknown"].tolist() == [0, -1, -1, 0]
    assert saved["sentences"].itemsize < 200
    np.testing.assert_array_equal(saved["mean"][[0, 3]], run.encode([A, B]))
    assert np.isnan(saved["mean"][1:3]).all() and all(saved["problems"][1:3])

    before = output.read_bytes()
    for other in ([flags[0], f"--output={text}"], [*flags, "--step=750"]):
        with pytest.raises(UserError, match="holds something else"):
            command("encode", *other)
    assert (text.read_text(), output.read_bytes()) == (content, before)


def test_encode_in_parts_gives_what_one_part_gives(command, run, tmp_path, monkeypatch, messages):
    texts = ["", "", C, A, "A xqzzv is extraordinarily tall.", LONG, B, "A zzyq."]
    lines = [json.dumps({"text": text, "id": "é" * row}) for row, text in enumerate(texts)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))

    def encoded(name, *flags):
        command("encode", f"--sentences={tmp_path}/in.jsonl", f"--output={tmp_path / name}", *flags)
        return dict(np.load(tmp_path / name))

    whole = encoded("whole.npz")
    monkeypatch.setattr(perturb, "AT_ONCE", 2)
    messages.clear()
    parts, small = encoded("parts.npz"), encoded("small.npz", "--meanings")
    assert "2 rows have unknown words, read as <unk>: first, row 5." in messages.text
    documented = "rows problems sentences tokens lengths unknown mean std phrases attention inputs"
    assert set(parts) == set(documented.split())
    for name, array in whole.items():
        np.testing.assert_array_equal(parts[name], array, strict=True)
    assert json.loads(parts["inputs"].item()) == [{"row": n + 1, "id": "é" * n} for n in range(8)]
    meanings = small.pop("meanings")
    np.testing.assert_array_equal(meanings[[2, 3, 6]], run.meanings([C, A, B]))
    assert np.isnan(meanings[[0, 1, 5]]).all()
    assert set(small) == {"rows", "problems", "sentences", "unknown", "inputs"}
    np.testing.assert_equal(small, {name: whole[name] for name in small})


def test_encode_holds_one_part_and_leaves_no_half_of_a_file(run, tmp_path):
    part = [Item({"row": 1, "page": "x" * 5000}, run.network.sentences([A]))] * 16

    def peak(count):
        tracemalloc.start()
        write_encodings(run, [part] * count, tmp_path / f"{count}.npz")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # so that compiling isn't counted
    assert peak(40) < 1.5 * peak(4)
    assert np.load(tmp_path / "40.npz")["mean"].shape == (640, *run.latent_shape)

    def stopped():
        yield part
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_encodings(run, stopped(), tmp_path / "new" / "z.npz")
    assert not list((tmp_path / "new").iterdir())
