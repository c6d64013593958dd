import dataclasses
import itertools
import shutil
import threading
from functools import partial

import jax
import numpy as np
import pytest
from helpers import tiny_config

import advae_jax
from advae_jax import UserError
from advae_jax.config import to_settings
from advae_jax.data.batches import Batch, Batches
from advae_jax.data.corpus import load_corpus
from advae_jax.data.vocabulary import PAD
from advae_jax.inference.network import Network
from advae_jax.models import build_model
from advae_jax.models.interface import untrained_params
from advae_jax.runs import checkpoints
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.training import step
from advae_jax.training.logs import TrainingLog
from advae_jax.training.start import fit_cutter, train

NO_DROPOUT = {"model.dropout": 0.0, "model.word_dropout": 0.0}


def trained(path, changes=None, name="damaged"):
    workdir = Workdir(path)
    train(to_settings(tiny_config(name, NO_DROPOUT | (changes or {}))), workdir)
    return workdir


def logged(workdir, name="loss"):
    return [record[name] for record in workdir.log_records()]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("plain"), {"train.keep_every": 5, "train.steps": 12})


def gradient(devices, changes=None, length=16, name="damaged"):
    """Damage and sampling noise stay on: they are drawn by row, not by device."""
    settings = to_settings(tiny_config(name, NO_DROPOUT | (changes or {})))
    corpus = load_corpus(settings.data)
    model = build_model(settings.model, len(corpus.vocabulary), settings.train.precision)
    settings = dataclasses.replace(settings, data=corpus.settings)
    network = Network(settings, corpus.vocabulary, fit_cutter(settings, corpus), None)
    batch = network.batch(corpus.splits["train"][:16])
    batch = batch.take(np.arange(16).reshape(devices, -1), length)
    now = step.Moment(np.int32(30), np.int32(0), np.float32(3))
    function = partial(step.gradients, model, settings)
    grads, _ = jax.pmap(function, step.DEVICES, in_axes=(None, 0, None))(
        untrained_params(model, settings.seed), batch, now
    )
    assert {leaf.dtype for leaf in jax.tree.leaves(grads)} == {np.dtype("float32")}
    return np.concatenate([np.asarray(leaf)[0].ravel() for leaf in jax.tree.leaves(grads)])


def assert_same_gradient(found, expected):
    """The order of a sum changes its rounding, by some of float32's steps of 1.2e-7."""
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize(("name", "objective"), [("advae", "beta_vae"), ("damaged", "max_kl")])
def test_one_device_and_four_give_the_same_gradient(name, objective):
    changes = {"train.objective": objective, "train.beta": 3.0}
    one = gradient(1, changes, name=name)
    assert np.abs(one).max() > 0.01
    assert_same_gradient(gradient(4, changes, name=name), one)


def test_trimming_a_batch_keeps_the_gradient_even_where_padding_is_not_masked():
    unmasked = {"model.mask_padding": False, "data.max_length": 24}
    assert_same_gradient(gradient(1, unmasked), gradient(1, unmasked, length=24))


def test_accumulation_and_bfloat16_keep_the_gradient():
    exact = gradient(1, {"train.beta": 3.0}, name="advae")
    assert_same_gradient(gradient(2, {"train.accumulate": 4}, name="advae"), exact)
    rough = gradient(1, {"train.precision": "bfloat16"}, name="advae")
    assert 1e-4 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 0.05


def test_several_steps_a_call_train_alike_and_can_be_profiled(plain, tmp_path):
    changes = {"train.steps_per_call": 4, "train.steps": 12, "train.profile_steps": 2}
    scanned = trained(tmp_path, changes)
    np.testing.assert_allclose(logged(scanned), logged(plain), rtol=1e-4)
    assert list(scanned.tensorboard.rglob("*.xplane.pb"))


@pytest.mark.parametrize("count", [40, 1000])  # an epoch that is shorter than a call, and longer
def test_the_steps_of_a_call_share_a_length_and_lose_no_batch(count):
    lengths = np.random.default_rng(0).choice([5, 12, 40], count, p=[0.6, 0.3, 0.1])
    ids = np.where(np.arange(40) < lengths[:, None], 7, PAD)

    def steps(start, per_call):
        rows = Batches(Batch(ids, ids), 4, [5, 12, 40], seed=1).rows_from(start, per_call)
        return np.stack(list(itertools.islice(rows, 2000 - start)))

    single, together = steps(0, 1), steps(0, 20)
    widths = lengths[together].max(axis=1).reshape(-1, 20)
    assert (widths == widths[:, :1]).all()
    for width in (5, 12, 40):  # the same batches in the same order, but for those still waiting
        ours, theirs = (rows[lengths[rows].max(axis=1) == width] for rows in (together, single))
        both = min(len(ours), len(theirs))
        assert both > 100 and abs(len(ours) - len(theirs)) < 60
        np.testing.assert_array_equal(ours[:both], theirs[:both])
    np.testing.assert_array_equal(steps(1013, 20), together[1013:])
    np.testing.assert_array_equal(steps(1013, 1), single[1013:])


def test_the_default_model_with_muon_resumes_bit_for_bit(tmp_path):
    changes = {"train.steps": 60, "train.keep_every": 20}  # past the end of an epoch
    changes |= {"train.length_buckets": 2}
    settings = to_settings(tiny_config("advae", changes))
    assert (settings.model.family, settings.train.optimizer) == ("spelled_advae", "muon")
    unbroken = Workdir(tmp_path / "Thesis [2027]" / "a")
    expected = train(settings, unbroken)
    resumed = Workdir(shutil.copytree(unbroken.path, tmp_path / "Thesis [2027]" / "b"))
    for later in saved_steps(resumed.checkpoints)[1:]:
        shutil.rmtree(resumed.checkpoints / str(later))
    assert resumed.newest_step() == 20
    jax.tree.map(np.testing.assert_array_equal, train(settings, resumed), expected)
    assert logged(resumed) == logged(unbroken)


def test_steps_go_on_during_a_save_and_stop_when_it_fails(plain, tmp_path, monkeypatch):
    went_on, save, write = threading.Event(), checkpoints.save, TrainingLog.write

    def noting(log, step, values):
        write(log, step, values)
        if step == 8:
            went_on.set()

    def slow_then_failing(folder, checkpoint, *others):
        assert went_on.wait(60)
        if checkpoint.step > 5:
            raise UserError("The disk is full.")
        save(folder, checkpoint, *others)

    monkeypatch.setattr(TrainingLog, "write", noting)
    monkeypatch.setattr(checkpoints, "save", slow_then_failing)
    with pytest.raises(UserError, match="The disk is full"):
        trained(tmp_path, {"train.checkpoint_every": 5})
    assert logged(Workdir(tmp_path), "step")[-1] <= 15
    # What was written after step 8 is still the state of step 5.
    ours, theirs = advae_jax.load(tmp_path), advae_jax.load(plain.path, step=5)
    jax.tree.map(np.testing.assert_array_equal, ours.network.params, theirs.network.params)


def test_logs(plain):
    last = plain.log_records()[-1]
    assert logged(plain, "step") == list(range(1, 13))
    assert last["kl"] == pytest.approx(sum(last["kl_per_variable"]))
    # The ramp hasn't begun, and yet validation weighs KL at the full β.
    assert last["loss"] == last["nll"]
    assert last["valid"]["loss"] == pytest.approx(last["valid"]["nll"] + 0.3 * last["valid"]["kl"])
    events = next(plain.tensorboard.glob("events*")).read_bytes()
    assert b"train/kl_per_variable/3" in events
    assert b"valid/loss" in events


def test_kept_checkpoints_stay_for_good_when_a_moved_run_goes_on(plain, tmp_path):
    moved = trained(shutil.copytree(plain.path, tmp_path / "moved"), {"train.steps": 60})
    assert saved_steps(moved.checkpoints) == [5, 10, 40, 50, 60]
    assert advae_jax.load(moved.path, step=5).step == 5
    with pytest.raises(UserError, match="Saved steps: 5, 10, 40, 50, 60"):
        advae_jax.load(moved.path, step=20)


def test_adam_starts_afresh_at_the_ramp(tmp_path):
    settings = to_settings(tiny_config("damaged", {"train.reset_adam_at_ramp": True}))
    assert train(settings, Workdir(tmp_path)).trees["optimizer"][1].count == 40 - 20


def test_beta_schedule_survives_a_resume(tmp_path):
    # With no learning, perplexity never falls, so β drops at each check after the first.
    changes = {
        "train.objective": "max_kl",
        "train.beta": 5.0,
        "train.plateau_epochs": 1,
        "train.batch_size": 80,  # 10 steps an epoch
        "train.learning_rate": 0.0,
        "train.ramp_start": 0,
        "train.ramp_steps": 10,
    }
    trained(tmp_path, changes | {"train.steps": 25})
    workdir = trained(tmp_path, changes | {"train.steps": 1000})
    assert logged(workdir, "beta") == [5] * 20 + [4] * 10 + [3] * 10
    assert workdir.unfinished(evaluated=False) is None


def test_a_collapsed_posterior_is_announced(tmp_path, messages):
    trained(tmp_path / "healthy", {"train.steps": 12})
    assert "collapsed" not in messages.text
    trained(tmp_path / "collapsed", {"train.beta": 50.0, "train.steps": 60})
    assert "Step 60: the posterior has collapsed" in messages.text


def test_sentences_of_64_tokens_in_several_buckets(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        " ".join(f"w{n}" for n in rng.integers(30, size=rng.integers(5, 65))) for _ in range(300)
    ]
    (tmp_path / "long.txt").write_text("\n".join(lines))
    changes = {"data.path": str(tmp_path / "long.txt")}
    changes |= {"train.steps": 10, "train.length_buckets": 2}
    workdir = trained(tmp_path / "run", changes, name="advae")
    assert workdir.settings().data.max_length == 129  # each word is a letter and a number
    assert len(advae_jax.load(workdir.path).attention(" ".join(["w1"] * 64)).tokens) == 65


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"train.beta": 0.4, "seed": 2}, "seed was 0, now 2; train.beta was 0.3, now 0.4"),
        ({"train.steps": 11}, "train.steps has reached 12, now 11"),
        ({"data.path": "other.txt"}, "trained on other data: synthetic .*, not other.txt"),
    ],
)
def test_resuming_with_other_settings_or_data_is_refused(
    plain, changes, message, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    corpus = load_corpus(dataclasses.replace(plain.settings().data, split_seed=1))
    (tmp_path / "other.txt").write_text("\n".join(corpus.splits["train"]))
    before = (plain.path / "config.json").read_bytes()
    with pytest.raises(UserError, match=message):
        trained(plain.path, changes)
    assert (plain.path / "config.json").read_bytes() == before


@pytest.mark.parametrize("name", ["thesis.tex", "config.json", "run.json"])
def test_a_folder_that_holds_something_else_is_left_alone(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UserError, match="isn't a run"):
        trained(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_workdir_that_was_half_made_is_finished(plain, tmp_path):
    shutil.copy(plain.path / "run.json", tmp_path)
    assert logged(trained(tmp_path, {"train.steps": 12})) == logged(plain)
