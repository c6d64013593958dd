"""T5 in Flax against `transformers`, and the loader against a hub on this machine."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from advae_jax.errors import UserError
from advae_jax.models.pretrained import hub
from advae_jax.models.pretrained.t5 import T5
from advae_jax.priors.infilling import Infiller

SMALL = "google-t5/t5-small"
LENGTHS = np.array([140, 9])  # the first is past the widest bucket of distances

# It also saves a tiny T5 of version 1.1: gated, with an output table of its own, in bfloat16.
REFERENCE = """
import sys, numpy as np, torch, transformers as t
name, folder = sys.argv[1:]
torch.manual_seed(0)
tiny = t.T5ForConditionalGeneration(t.T5Config(
    d_model=16, d_ff=24, d_kv=4, num_heads=3, num_layers=1, num_decoder_layers=2,
    feed_forward_proj="gated-gelu", tie_word_embeddings=False))
tiny.lm_head.weight = torch.nn.Parameter(torch.randn(32128, 16))
tiny.bfloat16().save_pretrained(folder)
t.AutoTokenizer.from_pretrained(name).save_pretrained(folder)
given = {key: torch.tensor(value) for key, value in np.load(folder + "/given.npz").items()}
models = {"small": t.T5ForConditionalGeneration.from_pretrained(name), "tiny": tiny.float()}
with torch.no_grad():
    np.savez(folder + "/logits.npz", **{k: m.eval()(**given).logits for k, m in models.items()})
"""


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The tiny model's folder, which has both models' logits too."""
    folder, rng = tmp_path_factory.mktemp("tiny"), np.random.default_rng(0)
    np.savez(
        folder / "given.npz",
        input_ids=rng.integers(3, 3000, (2, 140)),
        attention_mask=np.arange(140) < LENGTHS[:, None],
        decoder_input_ids=rng.integers(3, 3000, (2, 20)),
    )
    command = [sys.executable, "-c", REFERENCE, SMALL, str(folder)]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": ""}, check=True)
    return folder


def model_of(name):
    config, _, weights, _ = hub.load(str(name), "t5", "")
    return T5.of(config, weights)


@pytest.mark.parametrize("which", ["small", "tiny"])
def test_logits_are_those_of_transformers(tiny, which):
    model, given = model_of(SMALL if which == "small" else tiny), np.load(tiny / "given.npz")
    tree, parts = model.encode(given["input_ids"], LENGTHS, np.arange(20)), []
    sees = np.tril(np.ones((2, 20, 20), bool))
    for rows in (slice(10), slice(10, 20)):  # the second half reads the first from the cache
        logits, tree = model.grow(tree, given["decoder_input_ids"][:, rows], sees[:, rows])
        parts.append(logits)
    np.testing.assert_allclose(np.hstack(parts), np.load(tiny / "logits.npz")[which], atol=2e-3)


def test_branches_of_a_tree_do_not_see_each_other(tiny):
    model, given = model_of(tiny), np.load(tiny / "given.npz")
    first, second, third = given["decoder_input_ids"][:, :3].T
    tree = model.encode(given["input_ids"], LENGTHS, np.array([0, 1, 1, 2, 2]))
    ancestors = [[0], [0, 1], [0, 2], [0, 2, 3], [0, 1, 4]]
    sees = np.array([[np.isin(range(5), own) for own in ancestors]] * 2)
    logits, _ = model.grow(tree, np.stack([first, second + 1, second, third, third], 1), sees)
    expected = np.load(tiny / "logits.npz")["tiny"]
    np.testing.assert_allclose(logits[:, [0, 2, 3], :], expected[:, :3], atol=2e-3)
    assert abs(logits[:, 4] - expected[:, 2]).max() > 0.1


def _change_config(folder, **changes):
    config = json.loads((folder / hub.CONFIG).read_text())
    (folder / hub.CONFIG).write_text(json.dumps(config | changes))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (partial(_change_config, model_type="bert"), "its architecture is bert, not t5"),
        (partial(_change_config, num_layers=3), "it has no 'encoder.block.1"),
        (partial(_change_config, feed_forward_proj="silu"), "relu or gated-gelu"),
        (lambda folder: (folder / hub.WEIGHTS).unlink(), hub.WEIGHTS),
        (lambda folder: os.truncate(folder / hub.WEIGHTS, 5000), "Can't load"),
        (shutil.rmtree, "there is no such folder"),
    ],
)
def test_a_wrong_folder_gets_one_line_that_says_what_to_do(tiny, tmp_path, damage, said):
    folder = shutil.copytree(tiny, tmp_path / "t5", ignore=shutil.ignore_patterns("*.npz"))
    damage(folder)
    with pytest.raises(UserError, match="ADVAE_INFILLER") as error:
        Infiller(str(folder))
    assert said in str(error.value) and "\n" not in str(error.value)


class Hub(SimpleHTTPRequestHandler):
    """Serves one folder as the model `own/tiny`."""

    def translate_path(self, path):
        path = path.replace("a" * 40, "main")  # its commit
        return super().translate_path(path.removeprefix("/own/tiny/resolve/main"))

    def end_headers(self):
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        super().end_headers()


LOADING = """
from advae_jax.errors import UserError
from advae_jax.models.pretrained import hub
try:
    print(len(hub.load("own/tiny", "t5", "Do this.").weights))
except UserError as error:
    print(error)
"""


def test_a_download_is_announced_once_and_then_serves_offline(tiny, tmp_path):
    def load(port):
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path)}
        own |= {"HF_HUB_CACHE": str(tmp_path), "TQDM_POSITION": "-1"}  # a bar without a terminal
        command = [sys.executable, "-c", LOADING]
        return subprocess.run(command, env=os.environ | own, capture_output=True, text=True)

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        offline = load(deaf.getsockname()[1])
        assert offline.stdout.endswith("can't be reached. Do this.\n") and not offline.stderr
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, directory=tiny)) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                online = load(server.server_port)
            finally:
                server.shutdown()
        megabytes = (tiny / hub.WEIGHTS).stat().st_size / 1e6
        assert f"Downloading own/tiny ({megabytes:.0f} MB) into {tmp_path}" in online.stderr
        assert "100%" in online.stderr and int(online.stdout) > 30
        again = load(deaf.getsockname()[1])
        assert (again.stdout, again.stderr) == (online.stdout, "")
