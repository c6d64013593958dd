"""Two real processes of two CPU devices each, on loopback."""

import shutil
import signal

import numpy as np
import pytest
from helpers import SIMPLEST, finish, free_port, start, tiny_flags, wait_until

from advae_jax.runs import lock
from advae_jax.runs.workdir import Workdir, saved_steps

# With a decay, which follows train.steps, runs of 20 steps and of 30 would differ.
ALIKE = {"model.dropout": 0.0, "model.word_dropout": 0.0, "train.decay_steps": 0}


def two_hosts(path, changes, evaluate=False, second_path=None):
    flags = [flag for flag in tiny_flags(path, ALIKE | changes) if flag != "--noevaluate"]
    flags += ["--noevaluate"] * (not evaluate)
    flags += [f"--coordinator=127.0.0.1:{free_port()}", "--num_processes=2", "--host_timeout=20"]
    env = {"JAX_NUM_CPU_DEVICES": "2"}
    own = [["--process_id=0"], ["--process_id=1", f"--workdir={second_path or path}"]]
    return [start("train", *flags, *more, env=env) for more in own]


def one_host(path, devices, changes):
    env = {"JAX_NUM_CPU_DEVICES": str(devices)}
    return finish(start("train", *tiny_flags(path, ALIKE | changes), env=env))


def losses(path):
    return [record["loss"] for record in Workdir(path).log_records()]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    path = tmp_path_factory.mktemp("alone")
    one_host(path, 1, {"train.steps": 30})
    return losses(path)


@pytest.fixture(scope="module")
def together(tmp_path_factory):
    path = tmp_path_factory.mktemp("together")
    return path, [finish(host) for host in two_hosts(path, {"train.steps": 20}, evaluate=True)]


def test_two_hosts_train_as_one_and_report_once(alone, together):
    path, (leader, follower) = together
    np.testing.assert_allclose(losses(path), alone[:20], rtol=1e-4)
    assert "4 × CPU on 2 hosts" in leader
    assert "Report:" in leader
    assert "Report:" not in follower
    assert len(list(Workdir(path).tensorboard.iterdir())) == 1


@pytest.mark.parametrize("devices", [1, 2])
def test_a_run_saved_on_four_devices_goes_on_with_fewer(alone, together, tmp_path, devices):
    path = shutil.copytree(together[0], tmp_path / "run")
    assert "Resuming from step 20" in one_host(path, devices, {"train.steps": 30})
    np.testing.assert_allclose(losses(path), alone, rtol=1e-4)


def test_one_hosts_refusal_ends_both_with_a_clear_line(together):
    with lock.held(together[0]):
        leader, follower = (finish(host, 1) for host in two_hosts(together[0], {}))
    assert "Error: Another trainer" in leader
    assert "Error: Another host refused" in follower


def test_hosts_that_do_not_share_the_workdir_are_told_so(together, tmp_path):
    path = shutil.copytree(together[0], tmp_path / "run")
    for host in two_hosts(path, {"train.steps": 30}, second_path=tmp_path / "elsewhere"):
        output = finish(host, 1)
        assert "The hosts don't share" in output
        assert "damaged" not in output


def test_one_host_dying_ends_the_other_and_a_restart_resumes(tmp_path):
    path, endless = tmp_path / "run", SIMPLEST | {"train.steps": 10**7}
    hosts = two_hosts(path, endless)
    try:
        wait_until(lambda: saved_steps(path / "checkpoints"), hosts[0])
        hosts[1].kill()
        hosts[0].communicate(timeout=120)
        assert hosts[0].returncode != 0

        saved = saved_steps(path / "checkpoints")[-1]
        hosts = two_hosts(path, endless)
        wait_until(lambda: saved_steps(path / "checkpoints")[-1] > saved, hosts[0])
        hosts[1].send_signal(signal.SIGTERM)  # one host's signal stops both, at the same step
        assert f"Resuming from step {saved}" in finish(hosts[0], 143)
        finish(hosts[1], 143)
    finally:
        for host in hosts:
            host.kill()
    steps = [record["step"] for record in Workdir(path).log_records()]
    assert steps == list(range(1, saved_steps(path / "checkpoints")[-1] + 1))
