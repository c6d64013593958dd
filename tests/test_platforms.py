"""Accelerators, buckets and clusters, as nearly as a CPU can stand in for them."""

import errno
import fcntl
import os
import subprocess
import sys
from functools import partial

import fsspec
import jax
import numpy as np
import pytest
from etils.epath import backend
from fsspec.implementations.memory import MemoryFileSystem
from helpers import SIMPLEST, finish, start, tiny_config

import advae_jax
from advae_jax import UserError, doctor
from advae_jax.config import load_config, to_settings
from advae_jax.data import synthetic
from advae_jax.data.batches import Batch
from advae_jax.data.tfds_snli import read_tfds_snli
from advae_jax.inference import network
from advae_jax.models import build_model
from advae_jax.models.interface import param_shapes
from advae_jax.runs import lock
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.train import train_and_evaluate
from advae_jax.training import hosts, loop, step


@pytest.mark.parametrize(
    "name",
    [
        "advae",
        "framed",
        "paper",
        "released",
        "hierarchical",
        "structured",
        "sequence_vae",
        "transformer_vae",
    ],
)
def test_training_and_decoding_lower_for_accelerators(name):
    model = load_config(name).model
    changes = {
        "model.decoder_width": 24 if model.decoder_width else 0,
        "model.num_variables": 5 if name == "framed" else 4,
        "data.max_length": 16,
    }
    settings = to_settings(
        tiny_config(name, changes | {"model.latent_layers": min(model.latent_layers, 1)})
    )
    model = build_model(settings.model, 1000)
    params, ids = param_shapes(model), np.zeros((16, 16), np.int32)
    state = step.TrainState(
        params, jax.eval_shape(step.make_optimizer(settings.train).init, params)
    )
    now = step.Moment(np.int32(0), np.int32(0), np.float32(3))
    mesh = jax.sharding.Mesh(jax.devices()[:1], (step.DEVICES,))
    whole = {"mesh": mesh, "in_specs": jax.P(), "out_specs": jax.P(), "check_vma": False}
    one_step = jax.shard_map(partial(step.train_step, model, settings), **whole)
    lower = partial(jax.export.export, platforms=["cuda", "tpu"])
    assert lower(jax.jit(one_step))(state, Batch(ids, ids), now).platforms == ("cuda", "tpu")

    z = np.zeros((16, *settings.model.latent_shape), np.float32)
    write = jax.jit(partial(network._write, model, 16, 1))
    text = lower(write)(params, None, False, z, np.arange(16)).mlir_module()
    products = [line for line in text.splitlines() if "dot_general" in line and "stablehlo" in line]
    assert products
    assert all("HIGHEST" in line for line in products)  # not TF32 or bfloat16


class Bucket(MemoryFileSystem):
    """Objects, with no appending, under the names that gcsfs gives."""

    protocol, root_marker = ("gs", "gcs"), ""

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(str(path).removeprefix("gs://"))

    def glob(self, path):
        return [name.lstrip("/") for name in super().glob(path)]

    def _open(self, path, mode="rb", **options):
        assert "a" not in mode
        return super()._open(path, mode, **options)


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fsspec.register_implementation("gcs", Bucket, clobber=True)
    backend.fsspec_backend._get_filesystem.cache_clear()
    yield Bucket()
    Bucket.store.clear()
    assert not list(tmp_path.iterdir())


def test_a_run_and_its_data_in_a_bucket(bucket, undrawn):
    bucket.pipe("gs://b/text.txt", "\n".join(dict(synthetic.generate(500, 0))).encode())
    changes = SIMPLEST | {"data.path": "gs://b/text.txt", "train.keep_every": 10}
    train_and_evaluate(tiny_config("advae", changes | {"train.steps": 10}), "gs://b/run", False)
    bucket.pipe("gs://b/run/checkpoints/20/params/_METADATA", b"an upload that was cut off")
    more = {"train.steps": 60, "train.keep_every": 0}
    train_and_evaluate(tiny_config("advae", changes | more), "gs://b/run")

    run = advae_jax.load("gs://b/run")
    assert saved_steps(run.workdir.checkpoints) == [10, 40, 50, 60]
    assert [record["step"] for record in run.workdir.log_records()] == list(range(1, 61))
    assert bucket.exists("gs://b/run/eval/report.html")
    assert bucket.ls("gs://b/run/logs/tensorboard")
    assert advae_jax.load(run.export("gs://b/model", allow_rare_words=True)).sample(
        3
    ) == run.sample(3)


def test_a_deep_queue_of_steps_trains_and_logs_alike(tmp_path, monkeypatch):
    config = tiny_config("advae", SIMPLEST | {"train.checkpoint_every": 25})
    train_and_evaluate(config, tmp_path / "plain", False)
    monkeypatch.setattr(loop, "calls_ahead", lambda: 16)
    train_and_evaluate(config, tmp_path / "ahead", False)
    logs = [Workdir(tmp_path / name).log_records() for name in ("plain", "ahead")]
    plain, ahead = ([(record["step"], record["loss"]) for record in log] for log in logs)
    assert plain == ahead


def test_a_file_system_without_locks_shuts_no_one_out(tmp_path, monkeypatch, messages):
    def no_flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    (tmp_path / ".lock").write_text("left by a job that was killed")
    monkeypatch.setattr(fcntl, "flock", no_flock)
    with lock.held(tmp_path):
        assert f"{tmp_path / '.lock'} can't be locked" in messages.text


def test_a_callers_distributed_runtime_is_left_running(tmp_path, monkeypatch):
    monkeypatch.setattr(jax.distributed, "shutdown", pytest.fail)
    train_and_evaluate(tiny_config("advae", SIMPLEST | {"train.steps": 1}), tmp_path, False)
    assert Workdir(tmp_path).newest_step() == 1


@pytest.mark.parametrize(("tasks", "gpus"), [("1(x2)", [0, 1, 2, 3]), ("4(x2)", None)])
def test_a_nodes_only_task_takes_all_its_gpus(monkeypatch, tasks, gpus):
    asked = {}
    monkeypatch.setenv("SLURM_STEP_TASKS_PER_NODE", tasks)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1,2,3")
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **named: asked.update(named))
    hosts.join_hosts(None, None, None, 100)
    assert asked.get("local_device_ids") == gpus


def python(code, **env):
    # A command that another test ran in this process may have set the second.
    ours = ("JAX_PLATFORMS", "XLA_PYTHON_CLIENT_PREALLOCATE")
    unset = {name: value for name, value in os.environ.items() if name not in ours}
    return subprocess.check_output([sys.executable, "-c", code], env=unset | env, text=True)


def test_several_hosts_get_no_cache_and_readers_claim_no_memory():
    code = (
        "import os, jax; from advae_jax.runtime import prepare_process as p; p({});"
        "print(bool(jax.config.jax_compilation_cache_dir),"
        "os.getenv('XLA_PYTHON_CLIENT_PREALLOCATE'))"
    )
    assert python(code.format("several_hosts=True")) == "False None\n"
    assert python(code.format("trains=False")) == "True false\n"


def test_a_gpu_that_jax_does_not_use_is_mentioned(tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: a card'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    code = "from advae_jax.training.hosts import unused_gpu; print(unused_gpu())"
    path = f"{tmp_path}:{os.environ['PATH']}"
    assert "jax[cuda13]" in python(code, PATH=path)
    assert python(code, PATH=path, JAX_PLATFORMS="cpu") == "None\n"


def test_missing_array_record_is_explained(tmp_path, monkeypatch):
    (tmp_path / "snli.zip").touch()
    monkeypatch.setitem(sys.modules, "array_record.python", None)
    with pytest.raises(UserError, match=r"Linux only.*data\.path"):
        read_tfds_snli(str(tmp_path / "snli.zip"))


def test_the_doctor_on_two_devices():
    output = finish(start("doctor", env={"JAX_NUM_CPU_DEVICES": "2"}))
    assert "devices: ok: 2 × CPU" in output
    assert output.count(": ok: ") == 5


def test_the_doctor_finds_a_device_that_computes_wrongly(monkeypatch, capsys):
    real = jax.lax.psum
    monkeypatch.setattr(
        jax.lax,
        "psum",
        lambda sums, axis: real((sums[0], sums[1] | {"nll": 2 * sums[1]["nll"]}), axis),
    )
    monkeypatch.setattr(doctor, "STEPS", 2)
    monkeypatch.setattr(doctor, "prepare_process", lambda trains: None)
    assert doctor.main([]) == 1
    assert "against a CPU: FAILED" in capsys.readouterr().out
