"""The study of docs/extending.md, run small, and `compare` on its kind of question."""

import csv
import runpy
import shlex

import numpy as np
import pytest
from helpers import ROOT, RUN, TINY, without_spacy

import advae_jax
from advae_jax import aggregate, compare, evaluate, sweep, train
from advae_jax.scoring.by_sentence import Comparison
from advae_jax.scoring.separation import with_separation

FOLDER = ROOT / "docs" / "slots"
PAGE = (ROOT / "docs" / "extending.md").read_text("utf-8")
CHOSEN = "4.0"  # the temperature


def test_the_page_shows_the_files_as_they_are():
    for name in ("slots.py", "slots.toml"):
        assert (FOLDER / name).read_text("utf-8") in PAGE


def test_the_variables_compete_for_each_word():
    compete = runpy.run_path(str(FOLDER / "slots.py"))["compete"]
    scores = np.random.default_rng(0).standard_normal((2, 3, 4, 5), "f")
    mask = np.array([[[1, 1, 1, 0, 0]], [[1, 1, 1, 1, 1]]], bool)
    shares = np.exp(scores / 0.5) / np.exp(scores / 0.5).sum(axis=2, keepdims=True) * mask[:, None]
    expected = shares / shares.sum(axis=3, keepdims=True)
    np.testing.assert_allclose(compete(scores, mask, 0.5), expected, atol=1e-6)


def test_the_documented_commands_run_the_study_small(tmp_path, monkeypatch, capsys, undrawn):
    """One seed and one temperature, with the trainers in this process."""

    def run_here(jobs, workers):
        for job in jobs:
            train.main(job.command[3:])

    (tmp_path / "docs/slots").mkdir(parents=True)
    (tmp_path / "docs/slots/slots.py").write_bytes((FOLDER / "slots.py").read_bytes())
    grid = (FOLDER / "slots.toml").read_text("utf-8").replace("history = 300", "history = 8")
    (tmp_path / "docs/slots/slots.toml").write_text(grid.replace("0.25, 1.0, 4.0", CHOSEN))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sweep, "run_locally", run_here)
    small = TINY | {"seed": 0, "train.steps": 10, "train.keep_every": 0, "train.optimizer": "adam"}
    flags = [f"--config.{key}={value}" for key, value in small.items()]
    lines = PAGE.partition("## A worked study")[2].splitlines()
    for line in (line for line in lines if "python -m advae_jax." in line and line[0] == " "):
        command, *words = shlex.split(line.partition("advae_jax.")[2].removesuffix("; done"))
        if command == "sweep":
            words = [word for word in words if "data.path" not in word] + flags
            assert sweep.main(words) == 0
            assert sweep.main([*words, "--dry_run"]) == 0
            assert "--workdir" not in capsys.readouterr().out
        elif command == "evaluate":
            for run in tmp_path.glob("runs/slots/slots-*"):
                evaluate.main([word.replace("$run", str(run)) for word in words])
        else:
            found = (sorted(map(str, tmp_path.glob(w))) if "*" in w else [w] for w in words)
            aggregate.main([word for some in found for word in some])

    table = capsys.readouterr().out
    assert "the valid split" in table and table.count("SlotADVAE") == 2
    rows = list(csv.DictReader((tmp_path / "study/histories.csv").read_text().splitlines()))
    assert [int(row["step"]) for row in rows] == [*range(11)] * 2
    ends = {row["model.family"]: row for row in rows}
    assert ends["SlotADVAE"]["model.options.temperature"] == CHOSEN
    assert ends["advae"]["model.options.temperature"] == ""
    assert ends["advae"]["kl"] != ends["SlotADVAE"]["kl"]


def test_compare_gives_the_protocols_d(run, capsys, monkeypatch):
    saved, untrained = run.workdir.metrics(run.step), advae_jax.load(RUN, 0)
    samples, empty = saved["samples"]["count"], Comparison({}, ())
    found = with_separation(empty, (untrained, run), None, None, samples, 0).measures
    assert found["D_enc"].b == pytest.approx(saved["encoder"]["D"])
    assert found["D_dec"].b == pytest.approx(saved["decoder"]["D"])
    for a, b, (low, high) in found.values():
        assert low < b - a < high
    same = with_separation(empty, (run, run), None, "valid", 20, 0).measures
    assert [one.interval for one in same.values()] == [(0, 0), (0, 0)]

    flags = [f"{RUN}/checkpoints/750", str(RUN), "--samples=20"]
    compare.main(flags)
    assert "D_dec, from 20 samples, has an N of" in capsys.readouterr().out
    without_spacy(monkeypatch)
    compare.main(flags)
    output = capsys.readouterr().out
    assert "There is no D." in output and "kl_z3" in output
