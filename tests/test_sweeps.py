"""Sweeps, averages and the cluster scripts."""

import contextlib
import csv
import dataclasses
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import submitit
from helpers import (
    DEFAULT_RUN,
    DEFAULT_TEXT,
    FREE_RUN,
    ROOT,
    SIMPLEST,
    TINY,
    edit_json,
    finish,
    start,
    wait_until,
)

from advae_jax import UserError, aggregate, sweep
from advae_jax.report import figures
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.settings import DEFAULTS, flatten, from_flat
from advae_jax.sweeps import local, slurm
from advae_jax.sweeps.plan import Job, not_done, plan

OVERRIDES = {key: str(value) for key, value in (TINY | SIMPLEST).items()}
TINY_FLAGS = [f"--config.{key}={value}" for key, value in OVERRIDES.items()]


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("table1", 80),
        ("table4", 20),
        ("table5", 60),
        ("table11", 50),
        ("default", 3),
        ("prose", 1),
        ("phrases", 3),
        ("cpu/table1", 18),
        ("cpu/table4", 2),
        ("cpu/table5", 2),
        ("cpu/table11", 2),
        ("cpu/paper", 2),
        ("cpu/released", 1),
        ("cpu/structured", 2),
        ("cpu/structured_roles", 4),
    ],
)
def test_shipped_sweeps(name, runs, tmp_path):
    jobs = plan(ROOT / "launch" / "sweeps" / f"{name}.toml", tmp_path, {}, evaluate=True)
    assert len({job.settings for job in jobs}) == len(jobs) == runs


def test_a_mistake_in_any_run_stops_the_sweep_before_it_starts(tmp_path):
    (tmp_path / "s.toml").write_text("[[grid]]\nmodel.heads = [4, 5]")
    with pytest.raises(UserError, match=r"model\.heads \(5\)"):
        plan(tmp_path / "s.toml", tmp_path, {}, evaluate=True)


def test_each_process_gets_hardware_that_jax_can_use(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    assert not any("env" in slot for slot in local.slots(None))  # this JAX has only a CPU
    assert len(local.slots(1)) == 1
    monkeypatch.setattr(local, "backend", lambda: ("gpu", 2))
    assert [slot["env"]["CUDA_VISIBLE_DEVICES"] for slot in local.slots(None)] == ["2", "3"]
    monkeypatch.setattr(local, "backend", lambda: ("tpu", 8))
    assert local.slots(None) == [{}]


def stand_ins(folder, monkeypatch, **scripts):
    (folder / "bin").mkdir()
    for name, body in scripts.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}:{os.environ['PATH']}")


def test_a_dry_run_checks_the_data_and_slurms_options(tmp_path, monkeypatch):
    refuses = 'case "$*" in --test-only*=gpu*) ;; *) echo invalid partition >&2; exit 1 ;; esac'
    stand_ins(tmp_path, monkeypatch, sbatch=refuses)
    (tmp_path / "s.toml").write_text("[[grid]]")
    flags = [str(tmp_path / "s.toml"), f"--root={tmp_path / 'runs'}", "--dry_run", "--slurm"]
    assert sweep.main([*flags, "--sbatch=partition=gpu"]) == 0
    with pytest.raises(UserError, match="invalid partition"):
        sweep.main([*flags, "--sbatch=partition=gup"])
    with pytest.raises(UserError, match=r"absent\.txt doesn't exist"):
        sweep.main([*flags, "--config.data.path=absent.txt"])


def test_a_failed_re_evaluation_is_not_done(workdir):
    def is_done():
        return Job(workdir, [], Workdir(workdir).settings(), evaluate=True).is_done()

    assert is_done()
    edit_json(workdir / "config.json", lambda config: config["eval"].update(samples=77))
    assert not is_done()  # as a trainer leaves it that is killed while it evaluates


def test_a_fine_tuned_run_is_done_though_its_source_decided_some_settings(workdir):
    edit_json(workdir / "config.json", lambda config: config["train"].update(init_from="english"))
    saved = flatten(Workdir(workdir).settings())
    asked = saved | {"data.pieces": 77, "train.beta": DEFAULTS["train.beta"], "model.width": 8}
    asked["data.too_long"] = DEFAULTS["data.too_long"]
    chosen = from_flat(asked)  # a β that the user has set must be the run's, even if it is 0.55
    left_open = dataclasses.replace(chosen, left_open=("train.beta", "data.too_long"))
    assert Job(workdir, [], left_open, evaluate=True).is_done()
    chosen = dataclasses.replace(chosen, left_open=("data.too_long",))
    assert not Job(workdir, [], chosen, evaluate=True).is_done()


def test_a_run_is_not_done_once_its_text_has_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = Path(shutil.copy(DEFAULT_TEXT, tmp_path))
    jobs = [Job(DEFAULT_RUN, [], Workdir(DEFAULT_RUN).settings(), evaluate=False)]
    text.write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))  # other bytes, the same sentences
    assert not_done(jobs) == []
    text.write_text(text.read_text() + "One more sentence came.\n")
    assert not_done(jobs) == jobs


def test_a_killed_run_is_said_to_be_killed(tmp_path, monkeypatch, messages):
    command = ["sh", "-c", r"printf '\rTraining: 0%%'; kill -9 $$"]
    job = Job(tmp_path / "a [1]", command, from_flat({}), evaluate=False)
    monkeypatch.setattr(sweep, "plan", lambda *arguments: [job])
    monkeypatch.setattr(local, "backend", lambda: ("cpu", 1))
    assert sweep.main(["s.toml", f"--root={tmp_path}"]) == 1
    assert "a [1] failed: It was killed (signal 9), as when memory runs out" in messages.text


def test_a_job_that_slurm_killed_whole_is_named_with_its_state(tmp_path, monkeypatch, messages):
    sacct = "echo 'JobID|State|NodeList'; echo '8|OUT_OF_MEMORY|node'"
    stand_ins(tmp_path, monkeypatch, srun="", sbatch="echo Submitted batch job 8", sacct=sacct)
    (tmp_path / "s.toml").write_text("[[grid]]")
    assert sweep.main([str(tmp_path / "s.toml"), f"--root={tmp_path / 'runs'}", "--slurm"]) == 1
    assert "failed: Slurm ended its job: OUT_OF_MEMORY" in messages.text


def test_the_multinode_script_passes_the_warning_on_and_requeues(tmp_path, monkeypatch):
    trainer = (
        "trap 'sleep 1; touch saved; exit 138' USR1; touch started; while :; do sleep 0.1; done"
    )
    stand_ins(
        tmp_path, monkeypatch, srun=trainer, scontrol='ls saved > requeued; echo "$@" >> requeued'
    )
    command, env = [ROOT / "launch/slurm_multinode.sh", "--workdir=a"], {"SLURM_JOB_ID": "7"}
    script = subprocess.Popen(command, cwd=tmp_path, env=os.environ | env, start_new_session=True)
    try:
        wait_until((tmp_path / "started").exists, script)
        script.send_signal(signal.SIGUSR1)
        assert script.wait(60) == 138
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(script.pid, signal.SIGKILL)
    assert (tmp_path / "requeued").read_text() == "saved\nrequeue 7\n"


def test_a_sweep_skips_resumes_and_reports(tmp_path):
    (tmp_path / "s.toml").write_text("seeds = [0, 1]\n[[grid]]\nconfig = 'advae'")
    root = tmp_path / "Thesis [2027] *? 5% #é"
    blocked = root / "advae-seed=1"
    blocked.mkdir(parents=True)
    (blocked / "notes.txt").touch()
    flags = [tmp_path / "s.toml", f"--root={root}", "--noevaluate", *TINY_FLAGS]

    output = finish(start("sweep", *flags), 1)
    assert "advae-seed=1 failed: Error:" in output
    assert "1 of 2 runs are done" in output
    assert "1 done, 1 to do" in finish(start("sweep", *flags, "--dry_run"))
    assert "0 done" in finish(start("sweep", *flags, "--dry_run", f"--config.data.path={flags[0]}"))
    longer = start("sweep", *flags, "--config.seed=0", "--config.train.steps=45")
    assert "1 of 1 runs are done" in finish(longer)
    assert "Resuming from step 40" in (root / ".logs/advae-seed=0.log").read_text()


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["to every process", "to submitit"])
def test_a_preempted_slurm_job_saves_and_asks_to_be_requeued(tmp_path, monkeypatch, send):
    """submitit's real job runs as a local process; only Slurm's programs are stand-ins."""
    scripts = {"sbatch": "echo Submitted batch job 7", "scontrol": 'echo "$@" > requeued'}
    stand_ins(tmp_path, monkeypatch, srun="", **scripts)
    monkeypatch.setattr(submitit.Job, "wait", lambda job: None)
    (tmp_path / "s.toml").write_text("[[grid]]")
    overrides = OVERRIDES | {"train.steps": str(10**7)}
    (job,) = plan(tmp_path / "s.toml", tmp_path / "runs", overrides, evaluate=False)
    slurm.run_on_slurm([job], None, {"partition": "gpu"})
    folder = job.log.parent / "slurm"
    script = next(folder.glob("*submission.sh")).read_text()
    assert "#SBATCH --partition=gpu" in script
    assert "#SBATCH --requeue" in script

    env = os.environ | {"SLURM_JOB_ID": "7", "SUBMITIT_EXECUTOR": "slurm"}
    command = [job.command[0], "-m", "submitit.core._submit", folder]
    worker = subprocess.Popen(command, env=env, cwd=tmp_path, start_new_session=True)
    try:
        wait_until(lambda: saved_steps(job.workdir / "checkpoints"), worker)
        send(worker.pid, signal.SIGTERM)
        wait_until(lambda: "Stopped and saved" in job.log.read_text(), worker)
        worker.send_signal(signal.SIGUSR2)
        worker.wait(60)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)  # the endless trainer too
    assert (tmp_path / "requeued").read_text() == "requeue 7\n"


@pytest.mark.parametrize("script", ["slurm_multinode.sh", "tpu_vm.sh"])
def test_cluster_scripts_in_a_dry_run(script):
    env = os.environ | {"DRY_RUN": "1", "TPU_NAME": "tpu", "ZONE": "zone"}
    output = subprocess.check_output([ROOT / "launch" / script, "--workdir=a"], env=env, text=True)
    assert "-m advae_jax.train --distributed --workdir=a" in output.replace("\\", "")


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Three seeds at β = 0.3 with D_enc of 1, 2 and 3, and one at β = 0.4."""
    monkeypatch.chdir(tmp_path)
    for name, (seed, beta) in zip("abcd", [(1, 0.3), (2, 0.3), (3, 0.3), (1, 0.4)], strict=True):
        path = shutil.copytree(FREE_RUN, Path(name))
        edit_json(path / "config.json", lambda c, seed=seed: c.update(seed=seed))
        edit_json(path / "config.json", lambda c, beta=beta: c["train"].update(beta=beta))
        edit_json(path / "eval/metrics.json", lambda m, seed=seed: m["encoder"].update(D=seed))
    return list("abcd")


def averaged(capsys, *arguments):
    """The rows of `aggregate`'s table, by their headings."""
    aggregate.main([*arguments, "--format=markdown"])
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in capsys.readouterr().out.split("\n\n")[0].splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_averages(runs, capsys):
    rows = averaged(capsys, *runs, "--published")
    assert [[row[key] for key in ("train.beta", "seeds", "D_enc")] for row in rows] == [
        ["0.3", "3", "2.00 (1.00)"],
        ["", "5", "1.48 (0.15)"],
        ["0.4", "1", "1.00"],
        ["", "5", "1.43 (0.79)"],
    ]
    assert rows[0]["data"] == "synthetic"


def test_csv_has_numbers_a_row_a_run(runs, capsys):
    edit_json(Path("d/eval/metrics.json"), lambda metrics: metrics.update(encoder=None))
    aggregate.main([*runs[::-1], "--format=csv", "--published"])
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [[row[key] for key in ("run", "train.beta", "seed", "D_enc")] for row in rows] == [
        ["a", "0.3", "1", "1"],
        ["b", "0.3", "2", "2"],
        ["c", "0.3", "3", "3"],
        ["published mean", "", "", "1.48"],
        ["published sd", "", "", "0.15"],
        ["d", "0.4", "1", ""],
        ["published mean", "", "", "1.43"],
        ["published sd", "", "", "0.79"],
    ]
    assert float(rows[0]["NLL"]) == Workdir("a").metrics(3000)["likelihood"]["nll"]


def test_a_loss_that_only_some_runs_have_gets_a_column(runs, capsys):
    for name, weight in ("b", 0.1), ("c", 0.2):
        losses = {"losses": {"sparsity": {"weight": weight}}}
        edit_json(Path(name, "config.json"), lambda config, losses=losses: config.update(losses))
    assert [row["losses.sparsity.weight"] for row in averaged(capsys, *"abc")] == ["", "0.1", "0.2"]


def test_a_branch_has_a_row_of_its_own_and_seeds_of_other_code_are_named(runs, capsys):
    before = "train.beta=0.1 up to step 200"
    edit_json(Path("c/eval/metrics.json"), lambda metrics: metrics.update(branched=before))
    rows = averaged(capsys, *"abc")
    assert {row["branched"]: row["seeds"] for row in rows} == {"": "2", before: "1"}
    for name in "ab":
        edit_json(Path(name, "eval/metrics.json"), lambda m, n=name: m.update(code_fingerprint=n))
    aggregate.main(["a", "b"])
    assert "a and b count as seeds of one recipe, but their config" in capsys.readouterr().out


def test_published_gaps_stand_under_their_roles(runs, capsys):
    published = averaged(capsys, "a", "--published", "--columns=gaps")[1]
    assert (published["subj_enc"], published["verb_dec"]) == ("0.65 (0.02)", "0.19 (0.04)")


def give_history(name, steps, scale):
    """D_enc is the step times `scale`, and the KL of z2 ends largest."""
    scores = Workdir(name).metrics(3000)
    about = {"evaluated_on": "the test split", "parser": "p", "samples": 9, "changed_code": []}
    about |= {"decoder": scores["decoder"], "D_position": 1, "nll": 9, "kl": 6}
    about["kl_per_variable"] = [1, 0, 3, 2]
    rows = [about | {"step": n, "encoder": scores["encoder"] | {"D": n * scale}} for n in steps]
    Path(name, "eval/history.json").write_text(json.dumps(rows))


def test_histories_are_drawn_with_each_seed_under_its_mean(runs, monkeypatch, messages):
    give_history("a", [0, 1500, 3000], 1)
    give_history("b", [0, 500, 1500, 3000], 3)  # its best checkpoint is among them
    give_history("c", [0, 1500], 9)
    give_history("d", [0, 3000], 5)
    Path("d/eval/metrics.json").unlink()  # a history will do
    drawn = []
    monkeypatch.setattr(figures, "rendered", lambda figure, kind: drawn.append(figure) or b"")
    aggregate.main([*runs, "nowhere", "--history", "--output=study"])
    assert "since its history was made: c" in messages.text and "history: nowhere" in messages.text

    rows = list(csv.DictReader(Path("study/histories.csv").read_text().splitlines()))
    assert [row["run"] for row in rows] == [*"aaabbbbdd"]
    shown = ("train.beta", "seed", "step", "D_enc", "kl_z2")
    assert [rows[4][key] for key in shown] == ["0.3", "2", "500", "1500", "3"]
    (figure,) = drawn
    first, second, mean, _, _ = figure.axes[0].lines
    assert mean.get_xydata().tolist() == [[0, 0], [1500, 3000], [3000, 6000]]
    assert first.get_alpha() == second.get_alpha() < 1 and len(second.get_xdata()) == 4
    assert [axes.lines[2].get_ydata()[-1] for axes in figure.axes[4:]] == [3, 2, 1, 0]
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["beta=0.3 (2 seeds)", "beta=0.4 (1 seed)"]

    Path("mine").mkdir()
    Path("mine/histories.csv").write_text("mine")
    with pytest.raises(UserError, match="is in the way"):
        aggregate.main(["a", "--history", "--output=mine"])
    with pytest.raises(UserError, match="No history to draw"):
        aggregate.main(["c", "--history", "--output=study"])


def test_a_run_is_not_done_without_the_history_that_is_asked_for(workdir, tmp_path):
    job = Job(workdir, [], Workdir(workdir).settings(), evaluate=True)
    assert job.is_done() and not job._replace(history=9).is_done()
    for value, flags in {"true": ["--history=2000"], "50": ["--history=50"], "false": []}.items():
        (tmp_path / "s.toml").write_text(f"history = {value}\n[[grid]]")
        (job,) = plan(tmp_path / "s.toml", tmp_path, {}, evaluate=True)
        assert [flag for flag in job.command if flag.startswith("--history")] == flags
    (tmp_path / "s.toml").write_text("history = 'yes'\n[[grid]]")
    with pytest.raises(UserError, match="history is true, false, or a number"):
        plan(tmp_path / "s.toml", tmp_path, {}, evaluate=True)


@pytest.mark.parametrize("kind", ["table", "markdown", "latex"])
def test_unfinished_runs_are_named(runs, capsys, kind):
    shutil.rmtree("b/checkpoints/3000")
    shutil.rmtree("c/eval")
    aggregate.main([*runs, f"--format={kind}", "--columns=swaps"])
    output = capsys.readouterr().out
    assert "b (trained to step 1,500 of 3,000)" in output
    assert "c (step 3,000 is not evaluated)" in output


def test_scores_of_unlike_steps_are_not_averaged(runs, capsys):
    shutil.rmtree("b/checkpoints/3000")  # it was stopped halfway, and evaluated there
    edit_json(Path("b/eval/metrics.json"), lambda metrics: metrics.update(step=1500))
    rows = averaged(capsys, "a/eval", "b/eval", "c/eval", "--save=kept")
    assert {row["evaluated on"]: row["seeds"] for row in rows} == {
        "the test split": "2",
        "the test split, at step 1500": "1",
    }
    unlabelled = {"evaluated_on": "the test split"}  # as an earlier release saved it
    edit_json(Path("kept/b-eval.json"), lambda saved: saved["metrics"].update(unlabelled))
    with pytest.raises(UserError, match=r"different steps \(3000 and 1500\)"):
        aggregate.main(["kept/a-eval.json", "kept/b-eval.json"])


@pytest.mark.parametrize("part", ["", "/eval"])
def test_the_runs_warnings_stand_under_the_table(runs, capsys, part):
    def change(name, warnings, seen):
        data = {"held_out_in_training": seen, "sentences": {"valid": 100, "test": 100}}
        path = Path(name, "eval/metrics.json")
        edit_json(path, lambda m: m.update(warnings=warnings, data=m["data"] | data))

    own = "9% of these are in the training text."
    change("a", ["Shared.", "It has collapsed."], seen=0)
    change("b", ["Shared."], seen=50)
    change("c", ["Shared.", own], seen=18)
    edit_json(Path("c/eval/metrics.json"), lambda metrics: metrics.update(in_training=0.09))
    aggregate.main([f"{name}{part}" for name in "abc"] + ["--format=markdown"])
    output = capsys.readouterr().out
    assert "Every run: Shared." in output
    assert f"a{part}: It has collapsed." in output
    assert f"b{part}: 50 of the 200 validation and test sentences (25.0%) are also in" in output
    assert f"c{part}: {own}" in output
    assert output.count("training text") == 2


def test_scores_from_different_parsers_are_not_averaged(runs):
    edit_json(Path("b/eval/metrics.json"), lambda metrics: metrics.update(parser="another"))
    with pytest.raises(UserError, match="different parsers"):
        aggregate.main(runs)


def test_each_dataset_and_each_evaluated_text_has_a_row_and_a_label(runs, capsys):
    edit_json(
        Path("b/eval/metrics.json"), lambda m: m["data"].update(name="/x/yelp", fingerprint="0")
    )
    own = shutil.copytree("a/eval", Path("a/eval/own"))
    edit_json(
        own / "metrics.json", lambda m: m.update(evaluated_on="own.txt", sentences_fingerprint="0")
    )
    rows = averaged(capsys, "a", "b", "c", str(own))
    assert {(row["data"], row["evaluated on"]): row["seeds"] for row in rows} == {
        ("yelp", "the test split"): "1",
        ("synthetic", "the test split"): "2",
        ("synthetic", "own.txt"): "1",
    }


def test_saved_results_give_the_same_table_without_their_runs(runs, capsys):
    edit_json(Path("a/config.json"), lambda config: config["data"].update(path="/private/my.txt"))
    edit_json(Path("a/config.json"), lambda config: config["eval"].update(judge="/private/judge"))
    edit_json(Path("a/eval/metrics.json"), lambda m: m.update(fluency_judge="/private/judge"))
    aggregate.main([*runs, "--save=kept"])
    table = capsys.readouterr().out
    for name in runs:
        shutil.rmtree(name)
    aggregate.main([f"kept/{name}.json" for name in runs])
    assert capsys.readouterr().out == table
    assert "private" not in Path("kept/a.json").read_text()


def test_a_saved_result_is_not_replaced_by_another(runs):
    aggregate.main(["a", "--save=kept"])
    aggregate.main(["a", "--save=kept"])
    before = Path("kept/a.json").read_bytes()
    edit_json(Path("a/eval/metrics.json"), lambda metrics: metrics["encoder"].update(D=0))
    with pytest.raises(UserError, match="taken by another result"):
        aggregate.main(["a", "--save=kept"])
    assert Path("kept/a.json").read_bytes() == before


@pytest.mark.parametrize("path", ["a/eval/metrics.json", "a/run.json"])
def test_other_json_is_not_taken_for_a_result(runs, path):
    with pytest.raises(UserError, match="isn't a result file"):
        aggregate.main([path])


def test_a_result_file_that_lacks_a_score_is_named(runs):
    aggregate.main(["a", "--save=kept"])
    edit_json(Path("kept/a.json"), lambda saved: saved["metrics"].pop("likelihood"))
    with pytest.raises(UserError, match=r"a\.json lacks the score likelihood"):
        aggregate.main(["kept/a.json"])
