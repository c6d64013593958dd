import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from advae_jax.config import load_config, with_overrides
from advae_jax.data.sentence import Sentence
from advae_jax.syntax.parser import load_pipeline
from advae_jax.syntax.parses import Parse
from advae_jax.syntax.reading import shared_reader

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
RELEASED = ROOT / "tests" / "released"
RUN = RELEASED / "108274b" / "workdir_2"  # the config `phrases`, at steps 750 and 1500
EXPORT = RELEASED / "108274b" / "export_1"  # of that run
# The default model, small, at step 600 and with a learned prior; and the text that it learned.
DEFAULT_RUN, DEFAULT_TEXT = RELEASED / "a0bbdef" / "workdir_3", RELEASED / "a0bbdef" / "names.txt"
FREE_RUN = RELEASED / "format_1"  # the paper's free attention, at steps 1500 and 3000
SMALL_T5 = "google-t5/t5-small"

TINY = {
    "data.source": "synthetic",
    "data.synthetic_size": 1000,
    "model.width": 16,
    "model.embedding_size": 16,
    "model.identifier_size": 8,
    "model.variable_size": 4,
    "model.latent_size": 0,
    "model.heads": 2,
    "model.encoder_layers": 1,
    "model.reader_layers": 1,
    "model.decoder_layers": 1,
    "train.steps": 40,
    "train.batch_size": 16,
    "train.learning_rate": 0.01,
    "train.warmup_steps": 5,
    "train.ramp_start": 20,
    "train.ramp_steps": 20,
    "train.decay_steps": 0,  # so that runs of different lengths begin alike
    "train.length_buckets": 1,
    "train.log_every": 1,
    "train.checkpoint_every": 10,
    "train.learned_prior": False,
    "eval.samples": 20,
}
# The quickest network to trace, for tests that start many processes and aren't about the model.
SIMPLEST = {
    "data.pieces": 0,
    "model.family": "transformer_vae",
    "train.optimizer": "adam",
    "model.read_phrases": False,
    "model.write_phrases": False,
}


def tiny_config(name="advae", changes=None):
    return with_overrides(load_config(name), TINY | (changes or {}))


def tiny_flags(workdir, changes=None):
    settings = TINY | (changes or {})
    return [f"--workdir={workdir}", "--noevaluate"] + [
        f"--config.{key}={value}" for key, value in settings.items()
    ]


def start(module, *arguments, env=None, **popen):
    """A command as a real process, with both of its streams in `.stdout`."""
    return subprocess.Popen(
        [sys.executable, "-m", f"advae_jax.{module}", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | (env or {}),
        **popen,
    )


def download(name, architecture, revision=""):
    """A child process does it, since this one may reach only loopback."""
    fetch = "import sys; from advae_jax.models.pretrained import hub; hub.load(*sys.argv[1:])"
    subprocess.run([sys.executable, "-c", fetch, name, architecture, "", revision], check=True)


def finish(process, code=0, timeout=300):
    try:
        output = process.communicate(timeout=timeout)[0]
    finally:
        process.kill()
    assert process.returncode == code, output
    assert "Traceback" not in output, output
    return output


def wait_until(condition, process, timeout=300, every=0.02):
    deadline = time.monotonic() + timeout
    while not condition():
        assert process.poll() is None, process.communicate()[0]
        if time.monotonic() > deadline:
            process.kill()
            raise TimeoutError
        time.sleep(every)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def sentences(*tokenised):
    return list(map(Sentence, tokenised))


def without_spacy(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    shared_reader.cache_clear()
    for name, module in list(sys.modules.items()):  # a pipeline that is loaded would still do
        if name.startswith("advae_jax.") and hasattr(module, "load_pipeline"):
            monkeypatch.setattr(module, "load_pipeline", load_pipeline.__wrapped__)


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def parse_of(text, universal=False):
    """A parse written as `word/TAG/head/label ...`, with heads counted from 0."""
    words, tags, heads, labels = zip(*(token.split("/") for token in text.split()), strict=True)
    return Parse(words, tags, tuple(map(int, heads)), labels, universal)
