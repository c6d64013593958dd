"""Latent edits from Python, and the command."""

import csv
import io
import json
import re
import shutil

import jax
import numpy as np
import pyarrow
import pytest
from helpers import FREE_RUN, RELEASED, RUN, finish, start, without_spacy

import advae_jax
from advae_jax import UserError, perturb
from advae_jax.caveats import role_caveats
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.tables import Table, changes, to_markdown, to_text

A, B = "A man is holding a box.", "Two girls are sitting on the beach."
LONG = "a dog " * 9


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


def test_a_list_of_walks_is_each_walk_in_turn(run):
    def told(edits):
        return [(edit.sentence, edit.other, edit.change, edit.text) for edit in edits]

    both = run.interpolate([A, B], [B, A], 1, steps=3)
    assert [edit.row for edit in both] == [0, 0, 0, 1, 1, 1]
    assert told(both) == told(run.interpolate(A, B, 1, 3) + run.interpolate(B, A, 1, 3))
    apart = [edit for one in (A, B) for edit in run.traverse(one, 1, 2, [-4, 4])]
    both = run.traverse([A, B], 1, 2, [-4, 4])
    assert told(both) == told(apart)
    np.testing.assert_allclose([e.z for e in both], [e.z for e in apart], atol=1e-5)
    assert run.interpolate([], []) == run.traverse([], 1, 2) == []


def test_new_counts_compile_nothing(run, caplog):
    for count in (1, 65):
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


@pytest.mark.parametrize(
    "options", [{}, {"prior": "learned"}, {"temperature": 1.0}, {"count": 2}, {"faithful": True}]
)
def test_a_draw_depends_on_the_seed_and_its_own_sentence(run, options):
    sentences = [sentence.text for sentence in run.workdir.held_out("valid")[:12]]

    def texts(given, seed=0):
        return [(e.sentence, e.text) for e in run.resample(given, "subj", seed, **options)]

    together = texts(sentences)
    assert together == [edit for one in sentences for edit in texts([one])]
    assert set(texts(sentences[:0:-1])) < set(together)
    assert together != texts(sentences, seed=1)
    assert len({text.split()[1] for _, text in together}) > 3
    assert len(set(texts([A] * 6))) > len(texts([A]))  # each copy has its own


def test_every_result_says_what_it_changed(snli):
    plain, negated = "A man is sleeping.", "A dog is not running."
    edits = snli.swap([plain, plain, negated], [plain, negated, plain], "verb")
    assert [(e.changed, e.negation) for e in edits] == [
        (False, None),
        (True, "added"),
        (True, "removed"),
    ]


def test_spans_are_what_the_variables_read(run, command):
    found = run.spans("  Two GIRLS are holding a box.")
    assert found == {"subj": [(2, 11)], "verb": [(12, 23)], "dobj": [(24, 29)], "pobj": [(29, 30)]}
    assert re.search("A man +is holding +a box", command("spans", A))
    with pytest.raises(UserError, match="read the whole sentence"):
        advae_jax.load(FREE_RUN).spans(A)


def test_the_unknown_word_can_be_banned(run):
    assert "<unk>" in " ".join(run.sample(200, temperature=20.0))
    assert "<unk>" not in " ".join(run.sample(200, temperature=20.0, ban_unknown=True))


def test_the_user_is_told(run, messages):
    notes = " ".join(run.swap("A zebra runs", B, 0).notes)
    assert "doesn't know: zebra" in notes
    run.encode("A zebra runs")
    assert "zebra" in messages.text
    scores = {"variable": {"subj": 0, "dobj": 1, "pobj": 1}, "gap": {"subj": 0.5, "dobj": 0.02}}
    shared, small = role_caveats(scores, "dobj")
    assert (shared, small[:27]) == ("dobj and pobj share z1.", "dobj has a small gap (0.02)")
    assert role_caveats(scores, "subj") == []


def test_the_role_map_is_worked_out_or_the_command_is_named(workdir, monkeypatch):
    saved = advae_jax.load(workdir).roles
    with monkeypatch.context() as patch:
        without_spacy(patch)
        earlier = advae_jax.load(workdir, step=750)  # the saved evaluation is of step 1500
        with pytest.raises(UserError, match=r"advae_jax\.evaluate --workdir=.* --step=750"):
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
        (lambda run: run.sample(10**9), "0 to 1,000,000"),
        (lambda run: run.interpolate(A, B, steps=10**9), "2 to 10,000"),
        (lambda run: run.sample(prior="learnt"), "Did you mean 'learned'"),
        (lambda run: run.edit(A, object="x"), "subj, verb, dobj, pobj"),
        (lambda run: run.edit(A, tense="then"), "past, present, future"),
        (lambda run: run.encode([A, LONG]), "Sentence 2 has 18 words .* at most 15"),
        (lambda run: run.score(LONG), "Sentence 1 has 18 words"),
        (lambda run: run.swap(A, LONG, 0), "has 18 words"),
        (lambda run: run.edit(A), "at least one of"),
        (lambda run: run.edit("x " * 5000, subj="He"), "the limit is 5,000"),
        (lambda run: advae_jax.load(RELEASED), "isn't a run"),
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
    assert to_text(Table(["h"], [[changes("a man runs fast", "a man runs")]])).endswith("[-fast-]")
    hostile = to_text(Table(["h"], [["[red]x \x1b[2J"]]), color=True)
    assert r"[red]x \x1b[2J" in hostile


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
        output = finish(start("perturb", "swap", f"--workdir={RUN}", stdin=stdin))
    assert "two girls are sitting on the beach ." in output


def test_the_study_commands(run, command, tmp_path):
    def records(*arguments):
        return [json.loads(line) for line in command(*arguments, "--format=jsonl").splitlines()]

    (edit,) = records("edit", "--subj=Two girls", "--dobj=", A)
    assert edit["text"] == run.edit(A, subj="Two girls", dobj="").text == "Two girls are holding."
    assert [(word["old"], word["new"]) for word in edit["mended"]] == [("is", "are")]
    assert records("phrases", A) == [{"row": 1, "sentence": A, **run.phrases(A), "problem": None}]
    assert records("swap", A, B, "--faithful")[0]["text"] == "Two girls are holding a box."
    assert [row["score"] for row in records("score", A, B)] == run.score([A, B]).tolist()
    assert records("reconstruct", A, "--beam=3")[0]["exact"]
    drawn = records("resample", A, "--variable=subj", "--count=3", "--prior=learned", "--faithful")
    assert len({edit["text"] for edit in drawn}) == 3
    with pytest.raises(UserError, match="--faithful goes with swap"):
        command("sample", "--faithful")
    with pytest.raises(UserError, match="--redraw_below goes with resample"):
        command("sample", "--redraw_below")
    with pytest.raises(UserError, match="over the limit of 1,000,000"):
        command("sample", "--count=1000000000")

    command("encode", A, B, f"--output={tmp_path / 'z.npz'}")
    saved = np.load(tmp_path / "z.npz")
    np.testing.assert_array_equal([saved["mean"], saved["std"]], run.posterior([A, B]))
    assert saved["phrases"][0].tolist() == [0, 0, 1, 1, 2, 2, 3] + [-1] * 9
    np.testing.assert_array_equal(saved["attention"][0, ..., :8], run.attention(A).by_head)
    assert not saved["attention"][0, ..., 8:].any()


def test_a_long_file_is_written_as_it_is_read(run, command, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(perturb, "AT_ONCE", 500)
    (tmp_path / "in.txt").write_text("A dog runs.\n" * 2000 + "x" * 200_000)
    with pytest.raises(UserError, match="line 2001"):
        command("phrases", f"--sentences={tmp_path / 'in.txt'}", "--format=csv")
    assert len(capsys.readouterr().out.splitlines()) == 1 + 2000
    samples = command("sample", "--count=1000", "--format=csv").splitlines()[1:]
    assert len(samples) == 1000
    assert [row[1] for row in csv.reader(samples[500:503])] == run.sample(503)[500:]


def test_a_table_is_refused_and_an_arrow_array_is_read(default_run):
    texts = ["Rose sings.", "A chef sleeps."]
    for table in ({"text": texts}, pyarrow.table({"text": texts})):
        for call in (default_run.encode, lambda given: default_run.edit(given, tense="past")):
            with pytest.raises(UserError, match="Give one of its columns"):
                call(table)
    for column in (pyarrow.array(texts), pyarrow.chunked_array([texts])):
        np.testing.assert_array_equal(default_run.encode(column), default_run.encode(texts))


def test_numpy_scalars_will_do_as_settings(default_run):
    given = {"seed": np.int64(3), "count": np.int32(2), "temperature": np.float32(0.5)}
    found, usual = (
        [edit.text for edit in default_run.resample("Rose sings.", np.int64(0), **options)]
        for options in (given, {name: value.item() for name, value in given.items()})
    )
    assert found == usual
    changes = {"seed": np.int64(3), "train.beta": np.float32(0.5), "eval.full": np.True_}
    settings = to_settings(with_overrides(load_config("advae"), changes))
    assert (settings.seed, settings.train.beta, settings.eval.full) == (3, 0.5, True)
