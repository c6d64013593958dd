"""Real processes, killed, signalled and starved."""

import resource
import shutil
import signal

import jax
import numpy as np
import pytest
from helpers import SIMPLEST, finish, start, tiny_flags, wait_until

import advae_jax
from advae_jax import evaluate
from advae_jax.runs.workdir import Workdir, saved_steps

SETTINGS = SIMPLEST | {
    "train.steps": 120,  # across two epochs of 50 steps
    "train.checkpoint_every": 20,
    **{"model.dropout": 0.1, "model.word_dropout": 0.1, "train.damage": 0.5},  # every random key
}


def trainer(path, changes=None, **popen):
    return start("train", *tiny_flags(path, SETTINGS | (changes or {})), **popen)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken")
    output = finish(trainer(path, env={"PYTHONPROFILEIMPORTTIME": "1"}))
    return path, output


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken[0], tmp_path / "copy")


def assert_same_run(path, reference):
    ours, theirs = (advae_jax.load(folder) for folder in (path, reference))
    jax.tree.map(np.testing.assert_array_equal, ours.network.params, theirs.network.params)
    logs = [[(r["step"], r["loss"]) for r in run.workdir.log_records()] for run in (ours, theirs)]
    assert logs[0] == logs[1]
    assert [step for step, _ in logs[0]] == list(range(1, 121))


def test_training_alone_imports_no_parser_and_names_its_device(unbroken):
    output = unbroken[1]
    imported = {line.rpartition("|")[2].strip() for line in output.splitlines()}
    assert "jax" in imported
    assert not imported & {"spacy", "tensorflow_datasets", "tensorflow", "matplotlib"}
    assert "Devices: 1 × CPU" in output


def test_kill_9_between_saves_and_during_one(unbroken, tmp_path):
    workdir = Workdir(tmp_path)
    moments = (
        lambda: len(workdir.log_records()) > 25,
        lambda: (
            len(saved_steps(workdir.checkpoints)) > 1 and any(workdir.checkpoints.glob("*tmp*"))
        ),
    )
    for moment in moments:
        process = trainer(tmp_path)
        wait_until(moment, process, every=0.005)
        process.kill()
        process.communicate()
    with workdir.metrics_log.open("a") as log:
        log.write('{"step": 1')  # as if it had died in the middle of a line
    assert "Resuming from step" in finish(trainer(tmp_path))
    assert_same_run(tmp_path, unbroken[0])
    assert not any(workdir.checkpoints.glob("*tmp*"))


def test_signals_save_and_leave(unbroken, tmp_path):
    workdir = Workdir(tmp_path)
    for number, after in ((signal.SIGTERM, 3), (signal.SIGINT, 45), (signal.SIGUSR1, 70)):
        process = trainer(tmp_path)
        wait_until(lambda after=after: len(workdir.log_records()) >= after, process)
        process.send_signal(number)
        output = finish(process, 128 + number)
        step = saved_steps(workdir.checkpoints)[-1]
        assert f"saved at step {step}" in output
        assert after <= step == len(workdir.log_records()) < 120
    finish(trainer(tmp_path))
    assert_same_run(tmp_path, unbroken[0])


def test_a_live_workdir_refuses_trainers_and_admits_readers(copy):
    endless = {"train.steps": 10**7, "train.checkpoint_every": 200}
    process = trainer(copy, endless)
    try:
        wait_until(lambda: saved_steps(copy / "checkpoints")[-1] > 120, process)
        assert "Another trainer" in finish(trainer(copy, endless), 1)
        assert advae_jax.load(copy).step > 120
        process.send_signal(signal.SIGSTOP)  # it keeps its lock, and frees the processor
        evaluate.main([f"--workdir={copy}", "--importance_samples=1"])
        assert Workdir(copy).unfinished(steps=121) is None
    finally:
        process.kill()
        process.communicate()


def test_a_non_finite_loss_stops_the_run(tmp_path):
    # So high a rate overflows the weights within a few steps.
    changes = {"train.learning_rate": 1e12, "train.checkpoint_every": 1}
    output = finish(trainer(tmp_path, changes), 1)
    run = advae_jax.load(tmp_path)
    assert f"Error: Step {run.step + 1}: nll is not finite" in output
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(run.network.params))


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, 16_000))


@pytest.mark.filterwarnings("ignore:os.fork")  # the child only sets a limit, then execs
def test_a_full_disk_leaves_the_last_checkpoint(copy):
    (copy / "logs" / "metrics.jsonl").unlink()  # or it would be the first to hit the limit
    saved, changes = copy / "checkpoints", {"train.steps": 140, "train.log_every": 20}
    before = {path: path.read_bytes() for path in saved.rglob("*") if path.is_file()}
    assert "Can't save step 140" in finish(trainer(copy, changes, preexec_fn=limit_file_size), 1)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert advae_jax.load(copy).step == 120
    assert "Resuming from step 120" in finish(trainer(copy, changes))
    assert sorted(path.name for path in saved.iterdir()) == ["100", "120", "140"]  # and no debris


@pytest.mark.filterwarnings("ignore:os.fork")
def test_a_full_disk_under_the_log_ends_training_with_one_line(copy):
    (copy / "logs" / "metrics.jsonl").unlink()
    changes = {f"train.{name}": 10**7 for name in ("steps", "checkpoint_every", "validate_every")}
    output = finish(trainer(copy, changes, preexec_fn=limit_file_size), 1)
    assert output.splitlines()[-1].startswith(f"Error: Can't add to {copy / 'logs'}")
    assert advae_jax.load(copy).step == 120


def test_a_damaged_checkpoint_is_passed_over_and_kept(unbroken, copy):
    # Step 120 gets readable but wrong weights, which only the checksum shows; step 100 is torn.
    saved = copy / "checkpoints"
    shutil.rmtree(saved / "120" / "params")
    shutil.copytree(saved / "80" / "params", saved / "120" / "params")
    for path in (saved / "100").rglob("d/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert advae_jax.load(copy).step == 80
    with pytest.raises(advae_jax.UserError, match="120 is damaged"):
        advae_jax.load(copy, step=120)
    output = finish(trainer(copy))
    assert output.count("is damaged") == 2
    assert (copy / "checkpoints" / "120.damaged-1" / "params").is_dir()
    assert_same_run(copy, unbroken[0])


def test_with_no_sound_checkpoint_training_does_not_start_over(copy):
    for step in (80, 100, 120):
        shutil.rmtree(copy / "checkpoints" / str(step) / "optimizer")
    assert "Nothing was deleted" in finish(trainer(copy), 1)
    assert saved_steps(copy / "checkpoints") == [80, 100, 120]
