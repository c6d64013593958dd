"""Edits from Python, from the command and in the page."""

import csv
import io
import json
import re
import shutil
import sys

import jax
import numpy as np
import pytest
from helpers import PHRASE_RUN, RELEASED_RUN, finish, free_port, start
from playwright.sync_api import expect

import advae_jax
from advae_jax import UserError, perturb
from advae_jax.evaluation.caveats import role_caveats
from advae_jax.tables import Table, changes, to_markdown, to_text

A, B = "A man is holding a box.", "Two girls are sitting on the beach."


@pytest.fixture(scope="module")
def run():
    return advae_jax.load(PHRASE_RUN)


def test_swapping_by_role_on_raw_text(run):
    edit = run.swap(A, B, "subj")
    assert edit.sentence == "a man is holding a box ."
    assert edit.reconstruction == run.decode(run.encode(A))[0] == edit.sentence
    assert edit.text == run.decode(edit.z)[0] == "two girls are holding a box ."
    assert edit.variables == (run.roles["subj"],)
    assert "[two girls are] holding" in str(edit)
    assert "<mark>two girls are</mark> holding" in edit._repr_html_()


def test_several_variables_and_many_sentences(run):
    a, b = run.encode([A, B])
    np.testing.assert_array_equal(run.swap(A, B, [0, 3]).z, [b[0], a[1], a[2], b[3]])
    assert [edit.other for edit in run.swap(A, [A, B], 0)] == [
        edit.sentence for edit in run.swap([A, B], B, 0)
    ]
    middle = run.interpolate(A, B, 1, steps=3)[1].z
    np.testing.assert_allclose(middle, [a[0], (a[1] + b[1]) / 2, a[2], a[3]], atol=1e-6)
    assert run.encode([]).shape == (0, 4, 8)
    assert run.swap([], [], 0) == []


def test_new_counts_compile_nothing(run, caplog):
    for count in (1, 17):
        run.resample([A] * count, 0)
    with jax.log_compiles():
        for count in (2, 16, 100, 600):
            assert len(run.resample([A] * count, 1, seed=count)) == count
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(1)
        assert "Compiling" in caplog.text


def test_seeds(run):
    assert run.sample(5, seed=1) == run.sample(40, seed=1)[:5] != run.sample(5, seed=2)
    z = run.encode([A] * 8)
    hot = run.decode(z, temperature=2.0, seed=1)
    assert hot == run.decode(z, temperature=2.0, seed=1) != run.decode(z, temperature=2.0, seed=2)
    assert len(set(hot)) > 1
    assert run.decode(z, temperature=2.0, top_p=1e-6) == run.decode(z)


def test_the_unknown_word_can_be_banned(run):
    assert "<unk>" in " ".join(run.sample(200, temperature=20.0))
    assert "<unk>" not in " ".join(run.sample(200, temperature=20.0, ban_unknown=True))


def test_the_user_is_told(run, messages):
    notes = " ".join(run.swap("A zebra runs", "a dog " * 9, 0).notes)
    assert "doesn't know: zebra" in notes
    assert "18 words was cut to 15" in notes
    run.encode("A zebra runs")
    assert "zebra" in messages.text
    scores = {"variable": {"subj": 0, "dobj": 1, "pobj": 1}, "gap": {"subj": 0.5, "dobj": 0.02}}
    shared, small = role_caveats(scores, "dobj")
    assert (shared, small[:27]) == ("dobj and pobj share z1.", "dobj has a small gap (0.02)")
    assert role_caveats(scores, "subj") == []


def test_the_role_map_is_worked_out_or_the_command_is_named(workdir, monkeypatch):
    saved = advae_jax.load(workdir).roles
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "spacy", None)
        earlier = advae_jax.load(workdir, step=1500)  # the saved evaluation is of step 3000
        with pytest.raises(UserError, match=r"advae_jax\.evaluate --workdir=.* --step=1500"):
            earlier.swap(A, B, "subj")
        assert earlier.swap(A, B, 0).variables == (0,)
    shutil.rmtree(workdir / "eval")
    assert advae_jax.load(workdir).roles == saved


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.encode([A, " "]), "Sentence 2 is empty"),
        (lambda run: run.encode([None]), "not text"),
        (lambda run: run.swap(A, B, "object"), "0 to 3, one of subj, verb, dobj, pobj"),
        (lambda run: run.resample(A, 4), "0 to 3"),
        (lambda run: run.resample(A, -1), "0 to 3"),
        (lambda run: run.resample(A, []), "No variable"),
        (lambda run: run.swap([A], [A, B], 0), "Can't pair 1 sentences with 2"),
        (lambda run: run.decode(np.zeros((2, 32))), r"\(sentences, 4, 8\)"),
        (lambda run: run.decode(np.full((1, 4, 8), np.nan)), "NaN"),
        (lambda run: run.sample(1, top_p=0), "top_p"),
        (lambda run: run.sample(1, seed=-1), "seed"),
        (lambda run: advae_jax.load(RELEASED_RUN.parent), "isn't a run"),
    ],
)
def test_bad_input(run, call, message):
    with pytest.raises(UserError, match=message):
        call(run)


def test_changed_words_are_marked():
    table = Table(["h"], [[changes("a man runs fast", "two men runs | fast")]])
    assert to_text(table).endswith("[two men] runs [|] fast")
    assert to_markdown(table).endswith(r"| **two men** runs **\|** fast |")
    assert "\x1b[1;33mtwo men" in to_text(table, color=True)
    hostile = to_text(Table(["h"], [["[red]x \x1b[2J"]]), color=True)
    assert r"[red]x \x1b[2J" in hostile


@pytest.fixture
def command(capsys):
    def output(*arguments):
        perturb.main([arguments[0], f"--workdir={PHRASE_RUN}", *arguments[1:]])
        return capsys.readouterr().out

    return output


def test_the_command_gives_what_python_gives(run, command, tmp_path):
    def texts(*arguments):
        return [
            json.loads(line)["text"] for line in command(*arguments, "--format=jsonl").splitlines()
        ]

    (tmp_path / "two.txt").write_text(f"{A}\n{B}\n")
    from_file = f"--sentences={tmp_path / 'two.txt'}"
    assert texts("swap", from_file, "--variable=subj,3") == [run.swap(A, B, ["subj", 3]).text]
    assert texts("resample", A, "--variable=1", "--seed=4") == [run.resample(A, 1, seed=4).text]
    assert texts("interpolate", A, B, "--steps=3") == [
        e.text for e in run.interpolate(A, B, steps=3)
    ]
    assert texts("sample", "--count=2", "--temperature=1") == run.sample(2, temperature=1.0)
    rows = list(csv.DictReader(io.StringIO(command("attention", A, "--format=csv"))))
    assert [float(row["weight"]) for row in rows] == run.attention(A).weights.ravel().tolist()
    assert re.match(r"sentence +reconstruction +resample subj", command("resample", A))
    with pytest.raises(UserError, match="two by two"):
        command("swap", A)


def test_text_stays_text_in_csv_and_latex(command):
    sentence = r"=sum a_b & \input 5% ~"
    (row,) = csv.DictReader(
        io.StringIO(command("resample", sentence, "--variable=0", "--format=csv"))
    )
    assert row["sentence"].startswith("'=sum")
    latex = command("resample", sentence, "--format=latex")
    assert r"a\_b \& \textbackslash{}input 5 \% \textasciitilde{} &" in latex


def test_standard_input(tmp_path):
    (tmp_path / "in").write_bytes(f"{A}\r\n{B}\r\n".encode("utf-16"))
    with (tmp_path / "in").open() as stdin:
        output = finish(start("perturb", "swap", f"--workdir={PHRASE_RUN}", stdin=stdin))
    assert "two girls are sitting on the beach ." in output


def test_the_page(run, browser):
    port = free_port()
    server = start("explore", f"--workdir={PHRASE_RUN}", f"--port={port}")
    try:
        assert f"http://127.0.0.1:{port}" in server.stdout.readline()
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"http://127.0.0.1:{port}")
        expect.set_options(timeout=60_000)
        result = page.locator("#result")

        page.get_by_label("Sentence A").fill(A)
        page.get_by_label("Sentence B").fill(B)
        page.get_by_role("button", name="Swap").click()
        expect(result).to_contain_text(run.swap(A, B, "subj").text)
        expect(page.locator("#attention")).to_contain_text("two girls are sitting")
        page.get_by_role("button", name="Resample A").click()
        expect(result).to_contain_text("resample subj")
        expect(page.get_by_label("Seed")).to_have_value("1")
        page.get_by_role("slider").fill("0.5")
        expect(result).to_contain_text("50% of subj")

        page.get_by_label("Sentence A").fill("a <i>dog</i> runs")
        page.get_by_role("button", name="Swap").click()
        expect(result).to_contain_text("doesn't know: <i>dog</i>")
        page.get_by_label("Sentence A").fill("")
        page.get_by_role("button", name="Swap").click()
        expect(result).to_contain_text("Sentence 1 is empty")
        local = (f"http://127.0.0.1:{port}", "data:", "blob:")
        assert [url for url in requests if not url.startswith(local)] == []
    finally:
        server.kill()
        server.communicate()
