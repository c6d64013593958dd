"""`perturb`'s command line, and what its commands share."""

import csv
import hashlib
import io
import itertools
import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from helpers import edit_json

from advae_jax import UserError, perturb
from advae_jax.editing import commands
from advae_jax.editing.draws import Draws

A, B, C = "A man is holding a box.", "Two girls are sitting on the beach.", "A dog runs."


def parsed(*arguments):
    return perturb._parse(["--workdir=run", *arguments])


def test_flags_stand_anywhere():
    usual = parsed("swap", "--variable=subj", "--seed=3", A, B)
    assert (usual.command, usual.texts, usual.variable, usual.seed) == ("swap", [A, B], ["subj"], 3)
    for first, second in itertools.combinations(range(5), 2):
        groups = [["swap"], [A], [B]]
        groups.insert(first, ["--variable", "subj"])
        groups.insert(second, ["--seed=3"])
        assert parsed(*itertools.chain(*groups)) == usual
    named_like_commands = parsed("--verb", "move", "edit", "sample", "--subj=Two men")
    assert (named_like_commands.verb, named_like_commands.texts) == ("move", ["sample"])
    assert parsed("phrases", "--format=csv", "--", "-5", "--steps").texts == ["-5", "--steps"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["swap", A, B, "--steps=5"], "--steps goes with interpolate or traverse, not swap"),
        (["--steps", "3", "resample", A], "--steps goes with"),
        (["swap", "--subj=Two men", A], "--subj goes with edit"),
        (["edit", A, "--tense=past", "--temperature=0"], "--temperature goes with"),
        (["phrases", A, "--seed=0"], "--seed goes with"),
        (["encode", A, "--output=z.npz", "--format=csv"], "--format goes with"),
        (["score", A, "--meanings"], "--meanings goes with encode"),
        (["swap", A, B, "--no-inflect"], "give swap --faithful"),
        (["swap", A, B, "--faithful", "--beam=2"], "Drop --beam"),
        (["score", A, "--split_sentences"], "none is read"),
        (["sample", "--column=text"], "none is read"),
        (["sample", A], "takes no sentences"),
        (["encode", A], "needs --output=FILE"),
        (["move", A, "--start=a.txt"], "needs --end"),
        (["swap", A, B, "--varaible=0"], "unrecognized.*--varaible=0.*perturb swap --help"),
        (["swop", A, B], "invalid choice: 'swop'.*resample"),
        ([], "required: COMMAND"),
    ],
)
def test_what_a_command_would_not_use_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        parsed(*arguments)


@pytest.mark.parametrize("name", perturb.COMMANDS)
def test_each_command_lists_its_own_flags(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        perturb.main([name, "--help"])
    shown = capsys.readouterr().out
    assert shown.startswith(f"usage: python -m advae_jax.perturb {name} ")
    assert ("--steps" in shown) == (name in ("interpolate", "traverse"))
    assert ("--column" in shown) == (name != "sample")
    assert ("context" in shown) == (name == "resample")


def test_a_runs_splitting_can_be_turned_off(workdir, tmp_path, capsys):
    edit_json(workdir / "config.json", lambda config: config["data"].update(split_sentences=True))
    (tmp_path / "a.txt").write_text(f"{C} {A}\n")

    def read(*flags):
        files = [f"--workdir={workdir}", f"--sentences={tmp_path}/a.txt"]
        perturb.main(["spans", *files, "--format=jsonl", *flags])
        return [json.loads(line)["sentence"] for line in capsys.readouterr().out.splitlines()]

    assert read() == [C, A]
    assert read("--no-split_sentences") == read("--file_format=text") == [f"{C} {A}"]


def test_output_is_utf8_in_any_locale():
    script = "from advae_jax import cli; cli.run_command(lambda: print('caf\\xe9,\\u732b'))"
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | ascii_locale)
    assert output == "café,猫\n".encode()


@pytest.mark.parametrize(
    "arguments",
    [["reconstruct"], ["resample", "--variable=0"], ["swap", "--variable=0", B]],
    ids=lambda arguments: arguments[0],
)
def test_every_format_shows_the_notes(command, run, arguments):
    odd = "A man is holding a xqzzv."
    name, *more = arguments
    notes = run.swap(odd, B, 0).notes
    assert notes
    (row,) = csv.DictReader(io.StringIO(command(name, odd, *more, "--format=csv")))
    assert json.loads(command(name, odd, *more, "--format=jsonl"))["notes"] == list(notes)
    for shown in (row["notes"], command(name, odd, *more)):
        assert all(note in shown for note in notes)


def test_move_sums_its_files_in_parts(command, run, tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "_SUMMED_AT_ONCE", 2)
    starts, ends, used = [A, C, A], [B, B, C, B, A], []
    (tmp_path / "a.txt").write_text("\n\n".join(starts))
    (tmp_path / "b.txt").write_text("\n".join(ends))
    move = type(run).move
    monkeypatch.setattr(type(run), "move", lambda *a, **k: used.append(a[2]) or move(*a, **k))
    files = [f"--start={tmp_path}/a.txt", f"--end={tmp_path}/b.txt"]
    command("move", *files, A)
    command("move", *files, A, "--variable=subj,3")
    expected = [run.direction(starts, ends, choice) for choice in (None, ["subj", 3])]
    np.testing.assert_allclose(used, expected, atol=1e-5)
    (tmp_path / "b.txt").write_text(f"{B}\n{'a dog ' * 9}")
    with pytest.raises(UserError, match=r"b\.txt, row 2: It has 18 words"):
        command("move", *files, A)


def test_draws_count_copies_without_holding_the_sentences():
    draws = Draws(7)
    draws.of([A, B, A])
    tracemalloc.start()
    draws.of(map(str, range(3000)))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 50_000
    key = int.from_bytes(hashlib.blake2b(A.encode(), digest_size=8).digest())
    expected = [np.random.default_rng([7, key, copy]).random() for copy in (2, 3)]
    assert [generator.random() for generator in draws.of([A, A])] == expected
