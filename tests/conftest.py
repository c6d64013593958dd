import gc
import logging
import os
import shutil
import socket
import sys

import jax
import pytest
from helpers import DEFAULT_RUN, FREE_RUN, RUN, SHARED, SMALL_T5, download

import advae_jax
from advae_jax import perturb
from advae_jax.evaluation.parsers import load_parser
from advae_jax.priors.infilling import load_infiller
from advae_jax.runtime import prepare_process

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
# The models here are tiny, so compiling is nearly all of the time. Child processes inherit this.
jax.config.update("jax_disable_most_optimizations", True)
os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, and the other worker needs the core
if jax.__version_info__ < (0, 11):  # its older code generator compiles in a third of the time
    os.environ["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"

# These start first, so that no worker is left alone with one of them at the end.
LONGEST_FILES = [
    f"test_{name}.py" for name in ("families", "faults", "hosts", "training", "platforms")
]
# These train, evaluate, start processes or download. `--quick` leaves them out.
SLOW_FILES = LONGEST_FILES + [
    f"test_{name}.py"
    for name in ("commands", "context", "evaluate", "exports", "finetuning", "fit", "page")
]
SLOW_FILES += [f"test_{name}.py" for name in ("backbone", "guided", "manual", "parsers", "runtime")]
SLOW_FILES += [f"test_{name}.py" for name in ("sweeps", "t5", "worked_example")]


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("--quick") and collection_path.name in SLOW_FILES) or None


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow files")
    parser.addoption("--no-skips", action="store_true", help="a skipped test fails")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def sandbox(tmp_path_factory):
    """A cache of the tests' own, and no names but loopback."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost", "::1"):
            pytest.fail(f"A test tried to reach {host}")
        return look_up(host, *args, **kwargs)

    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    # Child processes get no PyTorch, like most users: tensorboardX and spaCy would import it.
    no_torch = tmp_path_factory.mktemp("no_torch")
    (no_torch / "torch.py").write_text("raise ModuleNotFoundError('torch')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(no_torch), prepend=os.pathsep)
        patch.setenv("ADVAE_CACHE", str(cache))
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        patch.setitem(sys.modules, "transformers", None)  # nor has this one the fluency extra
        patch.setattr(socket, "getaddrinfo", loopback_only)
        prepare_process()
        yield


@pytest.fixture(scope="module", autouse=True)
def forget_programs(request):
    """Each compiled program holds memory maps, and a process with too many of those crashes."""
    yield
    if request.path.name in SLOW_FILES:
        jax.clear_caches()
        gc.collect()


@pytest.fixture
def messages(caplog, monkeypatch):
    """What the package logs, even after a command has taken over its logger."""
    monkeypatch.setattr(logging.getLogger("advae_jax"), "propagate", True)
    return caplog


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is half the time of a small evaluation."""
    monkeypatch.setattr("advae_jax.report.figures.rendered", lambda figure, kind: b"")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real data and reference outputs in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def parser():
    return load_parser("en_core_web_sm")


@pytest.fixture(scope="session")
def run():
    """A small `phrases` run that has learned the built-in corpus. Never write into its folder."""
    return advae_jax.load(RUN)


@pytest.fixture(scope="session")
def default_run():
    """A small run of the default model. Never write into its folder."""
    return advae_jax.load(DEFAULT_RUN)


@pytest.fixture(scope="session")
def snli():
    return advae_jax.pretrained("snli")


@pytest.fixture(scope="session")
def guided():
    run = advae_jax.pretrained("guided")
    download(run.settings.model.backbone, "bert", run.settings.model.backbone_revision)
    return run


@pytest.fixture(scope="module")
def infiller():
    download(SMALL_T5, "t5")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ADVAE_INFILLER", SMALL_T5)
        yield load_infiller(SMALL_T5)


@pytest.fixture
def workdir(tmp_path):
    """A copy of that run."""
    return shutil.copytree(RUN, tmp_path / "run")


@pytest.fixture
def command(capsys):
    """`perturb` on that run, giving its output."""

    def output(*arguments):
        perturb.main([arguments[0], f"--workdir={RUN}", *arguments[1:]])
        return capsys.readouterr().out

    return output


@pytest.fixture
def free_workdir(tmp_path):
    """A copy of a run in format 1, without phrases."""
    return shutil.copytree(FREE_RUN, tmp_path / "free")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if not path:
        pytest.skip("needs Chromium or Chrome on PATH, or named by $CHROMIUM")
    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=offline)
