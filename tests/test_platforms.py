"""Accelerators, buckets and clusters, as nearly as a CPU can stand in for them."""

import errno
import fcntl
import io
import os
import subprocess
import sys
import threading
from functools import partial
from importlib import metadata

import fsspec
import jax
import numpy as np
import pytest
from bucket_server import BucketServer
from helpers import ROOT, RUN, SIMPLEST, finish, start, tiny_config
from packaging.requirements import Requirement

import advae_jax
from advae_jax import UserError, cli, doctor
from advae_jax.config import load_config, to_settings
from advae_jax.data import synthetic
from advae_jax.data.batches import Batch
from advae_jax.data.tfds_snli import read_tfds_snli
from advae_jax.files import as_path
from advae_jax.inference import writing
from advae_jax.models import build_model
from advae_jax.models.interface import param_shapes
from advae_jax.runs import checkpoints, lock
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.scoring.outputs import staged
from advae_jax.scoring.places import is_inside_evaluation
from advae_jax.train import train_and_evaluate
from advae_jax.training import hosts, loop, step


@pytest.mark.parametrize(
    "name",
    [
        "advae",
        "phrases",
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
        "model.num_variables": 5 if name == "advae" else 4,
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
    write, rows = jax.jit(partial(writing._write, model, 16)), model.rows(z)
    seeds = np.arange(len(jax.tree.leaves(rows)[0]))
    text = lower(write)(params, None, False, rows, seeds, seeds >= 0).mlir_module()
    products = [line for line in text.splitlines() if "dot_general" in line and "stablehlo" in line]
    assert products
    assert all("HIGHEST" in line for line in products)  # not TF32 or bfloat16


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """The real gcsfs, with no credentials, and a server on loopback in Google's place."""
    monkeypatch.setenv("GCSFS_NO_TELEMETRY", "1")  # or it asks a metadata server where it runs
    from gcsfs.core import GCSFileSystem  # the default, its subclass, also speaks gRPC

    class OnLoopback(GCSFileSystem):
        def __init__(self, **options):
            super().__init__(**options, token="anon", endpoint_url=server.url)

    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    for name in ("gs", "gcs"):  # which stay, so that nothing later can reach Google either
        fsspec.register_implementation(name, OnLoopback, clobber=True)
    with BucketServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
    assert not list(empty.iterdir())


def test_a_run_and_its_data_in_a_bucket(bucket, undrawn):
    text = "\n".join(dict(synthetic.generate(500, 0))).encode()
    bucket.objects |= {"data/train.txt": text, "run/": b"", "model/": b""}
    bucket.mark_folders()
    changes = SIMPLEST | {"data.path": "gs://b/data", "train.keep_every": 10}
    train_and_evaluate(tiny_config("advae", changes | {"train.steps": 10}), "gs://b/run/", False)
    bucket.objects["run/checkpoints/20/params/_METADATA"] = b"an upload that was cut off"
    bucket.mark_folders()
    more = {"train.steps": 60, "train.keep_every": 0}
    train_and_evaluate(tiny_config("advae", changes | more), "gs://b/run")

    bucket.mark_folders()
    run = advae_jax.load("gs://b/run")
    assert saved_steps(run.workdir.checkpoints) == [10, 40, 50, 60]
    assert not any(name.startswith("run/checkpoints/20") for name in bucket.objects)
    assert [record["step"] for record in run.workdir.log_records()] == list(range(1, 61))
    assert bucket.objects["run/eval/report.html"]
    assert any(name.startswith("run/logs/tensorboard/events") for name in bucket.objects)
    exported = run.export("gs://b/model", allow_rare_words=True)
    assert advae_jax.load(exported).sample(3, prior="standard") == run.sample(3, prior="standard")
    with pytest.raises(UserError, match="holds something already"):
        run.export("gs://b/model", allow_rare_words=True)


def upload(bucket, folder, name):
    files = (path for path in folder.rglob("*") if path.is_file())
    bucket.objects |= {f"{name}/{path.relative_to(folder)}": path.read_bytes() for path in files}
    bucket.mark_folders()


def test_a_bucket_keeps_a_damaged_checkpoint_and_shows_what_others_write(bucket):
    upload(bucket, RUN, "run")
    folder = Workdir("gs://b/run").checkpoints
    assert saved_steps(folder) == [750, 1500]
    before = {name: data for name, data in bucket.objects.items() if "/1500/" in name and data}
    checkpoints.set_aside_after(folder, 750)
    assert saved_steps(folder) == [750]
    for name, data in before.items():
        assert bucket.objects[name.replace("/1500/", "/1500.damaged-1/")] == data
    assert not Workdir("gs://b/run").metrics_log.with_name("new").exists()
    assert list(Workdir("gs://b/run").metrics_log.parent.iterdir())
    bucket.objects["run/logs/new"] = b"from another host"
    assert Workdir("gs://b/run").metrics_log.with_name("new").exists()


def test_results_in_a_bucket_are_set_aside_and_not_lost(bucket):
    bucket.objects |= {"out/": b"", "out/figures/": b"", "out/figures/mine.png": b"mine"}
    for result in (b"first", b"first", b"second"):
        with staged(as_path("gs://b/out"), ["metrics.json", "figures/z[0-9].png"], True) as stage:
            (stage / "figures").mkdir()
            for name in ("metrics.json", "figures/z0.png"):
                (stage / name).write_bytes(result)
    assert {name: data for name, data in bucket.objects.items() if data} == {
        "out/figures/mine.png": b"mine",
        "out/figures/z0.png": b"second",
        "out/metrics.json": b"second",
        "out/replaced_1/figures/z0.png": b"first",
        "out/replaced_1/metrics.json": b"first",
    }


def test_an_output_may_lie_elsewhere_than_its_run(bucket, run, tmp_path):
    upload(bucket, RUN, "run")
    remote = advae_jax.load("gs://b/run")
    assert is_inside_evaluation(remote, as_path("gs://b/run/eval/more"))
    assert is_inside_evaluation(remote, as_path("gs://b/run/eval"))
    assert not is_inside_evaluation(remote, as_path("gs://b/run/evaluated"))
    assert not is_inside_evaluation(remote, tmp_path)
    assert not is_inside_evaluation(run, as_path("gs://b/run/eval"))


def test_encodings_in_a_bucket_replace_nothing(bucket, command):
    bucket.objects["in.txt"] = b"a man sees a dog\n"
    for _ in range(2):
        command("encode", "--sentences=gs://b/in.txt", "--output=gs://b/new/z.npz")
    assert list(np.load(io.BytesIO(bucket.objects["new/z.npz"]))["rows"]) == [1]
    with pytest.raises(UserError, match="holds something else"):
        command("encode", "--sentences=gs://b/in.txt", "--output=gs://b/in.txt")


def test_a_mistyped_bucket_is_not_created(bucket):
    as_path("gs://mistyped/run").mkdir(parents=True, exist_ok=True)
    assert not any(request.startswith("POST") for request in bucket.requests)


@pytest.mark.parametrize(("status", "said"), [(401, "Not for you, 401"), (403, "Forbidden")])
def test_a_buckets_refusal_is_one_line(bucket, monkeypatch, status, said):
    monkeypatch.setattr(cli, "show_messages", lambda: None)
    bucket.refusal = status
    for action in (advae_jax.load, lambda path: Workdir(path).read("run.json")):
        with pytest.raises(SystemExit, match=f"^Error: .*{said}.*same command again.$"):
            cli.run_command(partial(action, "gs://b/run"))
    with pytest.raises(ZeroDivisionError):
        cli.run_command(lambda: 1 // 0)


def test_a_bucket_is_read_alike_beside_tensorflow(bucket, monkeypatch):
    monkeypatch.setattr("etils.epath.gpath._is_tf_installed", lambda: True)
    monkeypatch.setattr("etils.epath.gpath._GPath._backend", property(pytest.fail))
    bucket.objects["a.txt"] = b"a"
    assert as_path("gs://b/a.txt").read_bytes() == b"a"
    with pytest.raises(FileNotFoundError):
        as_path("gs://b/missing.txt").read_bytes()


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


@pytest.mark.parametrize(
    ("tasks", "visible", "per_task", "gpus"),
    [
        ("1(x2)", "0,1,2,3", None, [0, 1, 2, 3]),
        ("4(x2)", "0,1,2,3", None, None),  # shared, so JAX takes the one numbered SLURM_LOCALID
        ("4(x2)", "0", "1", [0]),
        ("4(x2)", "3", None, [0]),  # --gpu-bind=single:1, where no cgroup renumbers the cards
        ("2(x2)", "0,1", "2", [0, 1]),
        ("2(x2)", "0,1,2,3", "2", None),  # --gpus-per-task=2 --gpu-bind=none
    ],
)
def test_a_task_takes_the_gpus_that_are_its_own(monkeypatch, tasks, visible, per_task, gpus):
    asked = {}
    monkeypatch.setenv("SLURM_STEP_TASKS_PER_NODE", tasks)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("SLURM_GPUS_PER_TASK", per_task or "")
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


def test_a_windows_checkout_changes_no_model_and_no_script(tmp_path):
    git = ["git", "-C", ROOT, "-c", "core.autocrlf=true"]
    kept = ["advae_jax/shipped", "tests/released", "launch/*.sh", ".ci/run"]
    names = subprocess.check_output([*git, "ls-files", "--", *kept], text=True).splitlines()
    subprocess.run([*git, "checkout-index", f"--prefix={tmp_path}/", *names], check=True)
    assert "advae_jax/shipped/snli/vocabulary.txt" in names
    assert not [n for n in names if (tmp_path / n).read_bytes() != (ROOT / n).read_bytes()]


@pytest.mark.parametrize("module", ["tensorflow_datasets", "array_record.python"])
def test_a_missing_tfds_is_explained_before_any_download(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr("advae_jax.data.tfds_snli.download", lambda *_: pytest.fail("downloads"))
    with pytest.raises(UserError, match=r"Linux only.*pip install.*data\.path"):
        read_tfds_snli("")


def test_the_package_names_both_licences_and_fits_beside_colabs_libraries(tmp_path):
    command = [sys.executable, "setup.py", "--quiet", "egg_info", f"--egg-base={tmp_path}"]
    subprocess.run(command, cwd=ROOT, check=True)
    package = metadata.PathDistribution(tmp_path / "advae_jax.egg-info")
    assert package.metadata["License-Expression"] == "Apache-2.0 AND CC-BY-SA-4.0"
    assert package.metadata.get_all("License-File") == ["LICENSE", "LICENSE-WEIGHTS"]
    needs = {r.name: r.specifier for r in map(Requirement, package.requires) if not r.marker}
    assert "tensorflow-datasets" not in needs
    colab = {  # from googlecolab/backend-info
        "beautifulsoup4": "4.13.5",
        "filelock": "3.24.3",
        "inflect": "7.5.0",
        "jinja2": "3.1.6",
        "matplotlib": "3.10.0",
        "numpy": "2.0.2",
        "orbax-checkpoint": "0.11.33",
        "pyarrow": "18.1.0",
        "rich": "13.9.4",
        "spacy": "3.8.11",
        "tqdm": "4.67.3",
    }
    assert not [name for name, version in colab.items() if version not in needs[name]]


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
