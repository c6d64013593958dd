"""A workdir that was edited, torn or is out of reach gets the right diagnosis."""

import errno
import json
import logging
import shutil
from pathlib import Path

import jax
import pytest
from helpers import (
    DEFAULT_RUN,
    DEFAULT_TEXT,
    EXPORT,
    RUN,
    SIMPLEST,
    TINY,
    finish,
    start,
    tiny_config,
    tiny_flags,
)

import advae_jax
from advae_jax import UserError, train
from advae_jax.files import write_json
from advae_jax.runs import arrays, checkpoints
from advae_jax.runs.workdir import Workdir


def set_model(path, **changes):
    config = json.loads((path / "config.json").read_text())
    config["model"].update(changes)
    (path / "config.json").write_text(json.dumps(config))


def test_an_edited_model_setting_is_named(workdir):
    set_model(workdir, heads=2)
    with pytest.raises(UserError, match=r"config\.json was changed.*model\.heads back to 4"):
        advae_jax.load(workdir)


@pytest.mark.parametrize("change", [{"width": 8}, {"decoder_layers": 5}])
def test_in_format_1_other_shapes_are_a_mismatch_and_no_damage(free_workdir, change, messages):
    set_model(free_workdir, **change)
    with pytest.raises(UserError, match="3000 is sound, but isn't of the model"):
        advae_jax.load(free_workdir)
    assert "Falling back" not in messages.text


@pytest.mark.parametrize("lost", [5, 2000])
def test_a_truncated_split_is_not_scored(workdir, free_workdir, lost):
    for path in (workdir, free_workdir):
        (path / "test.txt").write_bytes((path / "test.txt").read_bytes()[:-lost])
        with pytest.raises(UserError, match=r"test\.txt is damaged"):
            Workdir(path).held_out("test")


@pytest.mark.parametrize(
    "text",
    ['{"format": "adv', "[]", "null", '{"format": "advae_jax", "format_version": 2, "data": 3}'],
)
def test_a_wrong_run_json_is_damaged_not_missing(workdir, text):
    (workdir / "run.json").write_text(text)
    for use in (advae_jax.load, lambda path: train.main([f"--workdir={path}"])):
        with pytest.raises(UserError, match=r"run\.json is damaged"):
            use(workdir)


@pytest.mark.parametrize("text", ['{"step": 1', "[]", '{"step": 1500, "decoder": {}}'])
def test_wrong_metrics_stand_in_the_way_of_nothing(workdir, text, messages):
    (workdir / "eval/metrics.json").write_text(text)
    assert Workdir(workdir).unfinished() == "step 1,500 is not evaluated"
    assert "metrics.json is damaged" in messages.text
    assert advae_jax.load(workdir).variable_names()[0] == "z0"


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (PermissionError(errno.EACCES, "Permission denied"), UserError, "may be sound"),
        (ValueError("RESOURCE_EXHAUSTED: no memory"), UserError, "may be sound"),
        (MemoryError("too large"), MemoryError, "too large"),
        (ImportError("no tensorstore"), ImportError, "no tensorstore"),
    ],
)
def test_only_damage_falls_back(free_workdir, monkeypatch, messages, error, raised, message):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(checkpoints, "_read", fail)
    with pytest.raises(raised, match=message):
        advae_jax.load(free_workdir)
    assert "damaged" not in messages.text


def test_damage_leaves_other_libraries_logging(free_workdir):
    before = [logging.getLogger(name).level for name in ("absl", "asyncio")]
    for path in (free_workdir / "checkpoints/3000").rglob("d/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert advae_jax.load(free_workdir).step == 1500
    assert [logging.getLogger(name).level for name in ("absl", "asyncio")] == before


@pytest.fixture
def default_workdir(tmp_path):
    return Workdir(shutil.copytree(DEFAULT_RUN, tmp_path / "run"))


def resume(workdir, text=DEFAULT_TEXT, *flags):
    train.main([f"--workdir={workdir.path}", "--noevaluate", f"--config.data.path={text}", *flags])


def test_a_prior_belongs_to_its_weights(default_workdir, default_run, messages):
    path, params = default_workdir.prior(default_run.step), default_run.network.params
    arrays.save_prior(path, default_run.network.prior, jax.tree.map(lambda x: x + 1, params))
    assert not advae_jax.load(default_workdir.path).network.prior
    assert "was fitted to other weights" in messages.text
    resume(default_workdir)
    assert advae_jax.load(default_workdir.path).network.prior
    assert not arrays.load_prior(default_workdir, path, jax.tree.map(lambda x: x + 1, params))


def test_a_step_that_is_trained_again_does_not_adopt_the_old_prior(default_workdir, default_run):
    """The prior of a release doesn't say whose it is."""
    step = default_run.step
    shutil.copy(default_workdir.prior(step), default_workdir.prior(step + 1))
    (default_workdir.checkpoints / str(step + 1)).mkdir()  # a damaged one
    flags = [f"--config.train.steps={step + 1}", "--config.train.learned_prior=false"]
    resume(default_workdir, DEFAULT_TEXT, *flags)
    run = advae_jax.load(default_workdir.path)
    assert (run.step, run.network.prior) == (step + 1, None)
    assert advae_jax.load(default_workdir.path, step).network.prior


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [f"{line[:-1]}{', and so on' * 20}." for line in lines],
        lambda lines: [*lines, "It is" + " very" * 60 + " long."],
        lambda lines: lines[:20],
    ],
    ids=["longer", "one more that is too long", "too small"],
)
def test_resuming_on_another_corpus_says_so(default_workdir, tmp_path, change):
    lines = change(DEFAULT_TEXT.read_text("utf-8").splitlines())
    (tmp_path / "other.txt").write_text("\n".join(lines), "utf-8")
    with pytest.raises(UserError, match=r"was trained on other data: .* not .*other\.txt"):
        resume(default_workdir, tmp_path / "other.txt")


def test_a_resumed_run_keeps_its_schedule_and_says_its_rate(tmp_path, messages):
    messages.set_level("INFO", "advae_jax")
    tiny = {key: value for key, value in (TINY | SIMPLEST).items() if "decay" not in key}
    flags = [f"--workdir={tmp_path}", "--noevaluate"]
    command = ["--config=advae", *flags, *(f"--config.{k}={v}" for k, v in tiny.items())]
    for given, steps in ((command, 10), (command, 12), (flags, 14)):
        train.main([*given, f"--config.train.steps={steps}"])
        saved = Workdir(tmp_path).settings().train
        assert (saved.steps, saved.decay_start, saved.decay_steps) == (steps, 4, 6)
    assert messages.text.count("the learning rate is 0.0005 now") == 2
    with pytest.raises(UserError, match=r"train\.decay_steps was 6, now 600"):
        train.main([*command, "--config.train.decay_steps=600"])


def test_everything_works_with_64_bit_jax(tmp_path):
    flags = tiny_flags(tmp_path, {"train.steps": 2, "train.learned_prior": True})
    flags.remove("--noevaluate")
    output = finish(start("train", *flags, env={"JAX_ENABLE_X64": "1"}))
    assert "Report:" in output
    assert output.count("KL ramp isn't over") == 2  # at the start, and with the scores
    assert output.partition("for each variable:")[2].partition("Model:")[0].count(" | ") == 20
    expected = advae_jax.load(RUN).sample(3, temperature=1.0)
    with jax.enable_x64(True):
        assert advae_jax.load(RUN).sample(3, temperature=1.0) == expected


def test_running_out_of_memory_names_a_setting_and_claims_no_workdir(tmp_path, monkeypatch):
    def too_large(*arguments):
        return jax.numpy.zeros(2**50, "float32").block_until_ready()

    with monkeypatch.context() as patch:
        patch.setattr("advae_jax.training.compiling.CompiledSteps.__call__", too_large)
        with pytest.raises(UserError, match=r"Out of memory.*train\.batch_size"):
            train.train_and_evaluate(tiny_config("advae", SIMPLEST), tmp_path, False)
    smaller = SIMPLEST | {"train.batch_size": 8, "train.steps": 1, "data.synthetic_size": 500}
    train.train_and_evaluate(tiny_config("advae", smaller), Path(tmp_path), False)
    assert len(advae_jax.load(tmp_path).workdir.held_out("test")) == 50


def test_a_step_that_is_trained_again_does_not_adopt_its_old_scores(workdir):
    folder = Workdir(workdir)
    scores = json.loads((EXPORT / "metrics.json").read_text())
    for step in (750, 1500):
        folder.earlier_evaluation(step).mkdir(parents=True)
        write_json(folder.earlier_evaluation(step) / "metrics.json", scores | {"step": step})
    shutil.rmtree(folder.checkpoints / "1500")
    more = ["--config.train.steps=751", "--config.train.learned_prior=false"]
    train.main([f"--workdir={workdir}", "--noevaluate", *more])
    assert folder.metrics(750) and not folder.metrics(1500)
