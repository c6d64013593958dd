"""Configs, overrides and refusals, as a user meets them."""

import dataclasses
import json
import os
import pickle
import subprocess

import pytest
from helpers import ROOT, finish, start
from ml_collections import ConfigDict

from advae_jax import UserError, train
from advae_jax.config import load_config, parse_overrides, to_settings, with_overrides
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import DEFAULTS, SAFE_TO_CHANGE, Settings, as_decided, flatten, from_flat

COMMANDS = ["train", "evaluate", "perturb", "explore", "aggregate", "sweep", "install_parser"]
COMMANDS += ["export", "doctor"]


def printed_config(capsys, *flags):
    train.main([*flags, "--print_config"])
    return json.loads(capsys.readouterr().out)


def test_overrides(capsys):
    flags = ["--config.train.steps=1e4", "--config.model.mask_padding", "false"]
    config = printed_config(capsys, f"--config={ROOT}/configs/paper.py", *flags, "--config.seed=3")
    assert config["train"]["steps"] == 10_000
    assert config["model"]["mask_padding"] is False
    assert (config["name"], config["seed"], config["model"]["width"]) == ("paper", 3, 192)


def test_a_reference_follows_an_override_and_a_config_takes_an_argument(capsys, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from advae_jax.config import load_config\n"
        "def get_config(variables):\n"
        "    config = load_config('advae')\n"
        "    config.model.num_variables = int(variables)\n"
        "    config.train.decay_steps = config.train.get_ref('steps') // 2\n"
        "    return config\n"
    )
    config = printed_config(capsys, f"--config={tmp_path}/mine.py:8", "--config.train.steps=100")
    assert (config["train"]["decay_steps"], config["model"]["num_variables"]) == (50, 8)
    loaded = load_config(f"{tmp_path}/mine.py:8")
    assert with_overrides(loaded, {"train.steps": 10}).train.decay_steps == 5
    assert loaded.train.decay_steps == 500


def test_a_config_from_scratch_is_the_best_recipe(capsys, tmp_path):
    (tmp_path / "advae.py").write_text(
        "from ml_collections import ConfigDict\ndef get_config(): return ConfigDict({'seed': 0})"
    )
    flag = "--config.train.beta=.5"
    config = printed_config(capsys, f"--config={tmp_path}/advae.py", flag)
    assert config == printed_config(capsys, "--config=advae", flag)
    assert (config["model"]["cutter"], config["train"]["beta"]) == ("roles", 0.5)


@pytest.mark.parametrize(
    ("config", "flags", "family"),
    [
        ("advae", ["num_variables=6"], "phrase_advae"),
        ("advae", ["read_phrases=false"], "phrase_advae"),
        ("advae", ["spelling_blocks=0", "cutter=automaton"], "phrase_advae"),
        ("advae", ["read_phrases=false", "write_phrases=false", "family=advae"], "advae"),
        ("phrases", ["read_phrases=false", "write_phrases=false"], "advae"),
        ("paper", ["read_phrases=true"], "phrase_advae"),
    ],
)
def test_settings_that_make_another_model_name_it(capsys, messages, config, flags, family):
    printed = printed_config(capsys, f"--config={config}", *(f"--config.model.{f}" for f in flags))
    model = printed["model"]
    assert (model["family"], model["cutter"], model["spelling_blocks"]) == (family, "automaton", 0)
    was_asked_for = f"family={family}" in flags
    assert messages.text.count(f"make the model {family}, not") == (not was_asked_for)


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        ("advae", ["model.num_variables=6", "model.cutter=roles"]),
        ("advae", ["model.num_variables=6", "model.spelling_blocks=30"]),
        ("advae", ["model.num_variables=6", "model.spelling_blocks=24"]),
        ("advae", ["model.write_phrases=false", "model.block_size=10"]),
        ("advae", ["model.num_variables=6", "train.spelling_beta=0.1"]),
        ("advae", ["model.num_variables=6", "model.family=spelled_advae"]),
        ("advae", ["model.family=advae"]),
        ("advae", ["model.family=phrase_advae"]),
        ("phrases", ["model.cutter=roles"]),
    ],
)
def test_an_override_that_would_be_undone_is_refused(capsys, config, flags):
    for order in (flags, flags[::-1]):
        with pytest.raises(UserError, match=f"^{flags[-1]} doesn't go with"):
            printed_config(capsys, f"--config={config}", *(f"--config.{flag}" for flag in order))


def test_a_config_file_may_call_the_default_by_its_former_family(messages):
    config = load_config("advae")
    config.model.family = "advae"
    assert to_settings(with_overrides(config, {"seed": 1})).model == Settings().model
    assert "make the model spelled_advae, not advae" in messages.text


def test_a_config_is_used_like_any_config_dict():
    config = load_config("advae")
    config.train.update(beta=config.train.get_ref("learning_rate") * 100)
    config.data = ConfigDict({"min_count": 3})
    settings = to_settings(pickle.loads(pickle.dumps(config)))
    assert (settings.train.beta, settings.data.min_count) == (pytest.approx(0.4), 3)
    assert "train.beta" not in settings.left_open
    assert "model.cutter" in settings.left_open
    with pytest.raises(AttributeError, match="Did you mean"):
        config.train.step = 5


def schedule(config, changes=None):
    found = to_settings(with_overrides(config, changes or {})).train
    return found.ramp_steps, found.decay_start, found.decay_steps


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("advae", (350, 400, 600)),
        ("quickstart", (350, 400, 600)),
        ("guided", (0, 1600, 2400)),
        ("phrases", (500, 600, 900)),
        ("prose", (800, 1600, 2400)),
        ("finetune", (0, 100, 200)),
    ],
)
def test_the_decay_of_our_configs_follows_the_steps(name, own):
    config, (ramp, start, length) = load_config(name), own
    steps = config.train.steps
    assert schedule(config) == own
    assert schedule(config, {"train.steps": 5 * steps}) == (ramp, 5 * start, 5 * length)
    assert schedule(config, {"train.steps": steps // 10}) == tuple(value // 10 for value in own)
    assert schedule(config, {"train.steps": 1}) == (0, 0, 1)
    config.train.steps = 7777  # as a config file does it
    assert sum(schedule(config)[1:]) == 7777


def test_a_schedule_that_is_set_stays():
    usual = {"train.ramp_steps": 350, "train.decay_start": 400, "train.decay_steps": 600}
    assert schedule(load_config("advae"), usual | {"train.steps": 100}) == (350, 400, 600)
    config = load_config("advae")
    config.train.update(steps=5000, decay_steps=600)
    assert schedule(config) == (350, 2000, 600)
    assert schedule(ConfigDict({"train": {"steps": 5000}})) == (350, 2000, 3000)
    for name in PAPERS:
        assert schedule(load_config(name), {"train.steps": 77}) == schedule(load_config(name))


def test_a_resumed_run_keeps_a_schedule_that_refers_to_the_steps():
    config = load_config("advae")
    config.train.warmup_steps = config.train.get_ref("steps") // 10
    first, longer = (to_settings(with_overrides(config, {"train.steps": n})) for n in (100, 900))
    assert (first.train.warmup_steps, longer.train.warmup_steps) == (10, 90)
    assert as_decided(longer, first).train == dataclasses.replace(first.train, steps=900)


# As commit a0bbdef had them: all of `paper`, and where each of the others differs from it.
PAPERS = json.loads((ROOT / "tests" / "papers_configs.json").read_text())
OTHER = {int: 1, float: 0.01, str: "x", tuple: (0.1,)}  # added to a default, to retune it


@pytest.mark.parametrize("name", PAPERS)
def test_the_papers_configs_keep_their_values(name):
    expected = PAPERS["paper"] | PAPERS[name]
    found = json.loads(json.dumps(flatten(to_settings(load_config(name)))))
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("name", PAPERS)
def test_retuning_the_default_does_not_reach_the_papers_configs(name, monkeypatch):
    """A new setting that bears on what is learned needs its value in configs/paper.py."""
    keys = DEFAULTS.keys() - SAFE_TO_CHANGE - {"seed", "data.synthetic_size"}
    keys |= {"train.steps", "train.learned_prior", "eval.samples"}
    before = flatten(load_config(name).to_dict())
    for key in keys:
        usual = DEFAULTS[key]
        other = not usual if isinstance(usual, bool) else usual + OTHER[type(usual)]
        monkeypatch.setitem(DEFAULTS, key, other)
    default = flatten(load_config("advae").to_dict())
    assert all(default[key] == DEFAULTS[key] for key in keys)
    assert flatten(load_config(name).to_dict()) == before


def test_a_workdir_supplies_its_own_config(capsys, workdir):
    config = printed_config(capsys, f"--workdir={workdir}")
    assert from_flat(flatten(config)) == Workdir(workdir).settings()
    saved = flatten(json.loads((workdir / "config.json").read_text()))
    assert saved.items() - flatten(from_flat(flatten(config))).items() == {
        ("model.family", "advae"),
        ("train.edge_cues", True),
        ("train.short_second_phrase", True),
    }
    assert saved["model.width"] != load_config("quickstart").model.width


@pytest.mark.parametrize("variables", [2, 4, 6, 8, 16])
def test_paper_shares_768_dimensions_among_its_variables(variables):
    config = with_overrides(load_config("paper"), {"model.num_variables": variables})
    assert to_settings(config).model.latent_shape == (variables, 768 // variables)


@pytest.mark.parametrize(
    ("config", "flag", "message"),
    [
        ("advae", "--config.train.step=5", "Did you mean 'train.steps'"),
        ("advae", "--config.steps=5", "train.steps"),
        ("advae", "--config.train.steps=many", "can't be many. Expected int"),
        ("advae", "--config.train.steps=0", ">= 1"),
        ("advae", "--config.train.beta=nan", "train.beta can't be nan"),
        ("advae", "--steps=5", "Unknown argument"),
        ("advae", "--config.model.heads=5", r"model.heads \(5\) must divide model.width"),
        ("advae", "--config.model.num_variables=0", "model.num_variables can't be 0"),
        ("advae", "--config.model.levels=2", "model.levels=2 doesn't fit"),
        ("hierarchical", "--config.model.levels=1", "model.levels=1 doesn't fit"),
        ("advae", "--config.model.family=lstm", "Choose from: advae, phrase_advae"),
        ("advae", "--config.model.family=transformer_vae", "need model.family=phrase_advae"),
        ("advae", "--config.model.mask_padding=false", "start from --config=damaged"),
        ("structured", "--config.model.write_phrases=true", "need model.family=phrase_advae"),
        ("paper", "--config.model.variable_size=8", "Set one of"),
        ("structured", "--config.train.beta=0.3", "divisor"),
        ("advae", "--config.model.width=1000000", "model.width can't be 1000000. .* <= 16384"),
        ("advae", "--config.eval.samples=1e9", "<= 1000000"),
        ("advae", "--config.train.optimizer=sgd", "Choose from: adam, muon"),
        ("avdae", "--config.seed=1", "Did you mean 'advae'"),
    ],
)
def test_impossible_settings_are_refused_by_name(config, flag, message):
    with pytest.raises(UserError, match=message):
        to_settings(with_overrides(load_config(config), parse_overrides([flag])))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--noevaluate", "--config.data.path=missing.txt"], "missing.txt doesn't exist"),
        (["--config.trian.steps=1"], "Unknown setting 'trian.steps'"),
        (["--noevaluate", "--config.train.batch_size=30"], "multiple of 4"),
        (["--workdir=s3://bucket/run"], "Can't use s3:// paths"),
        (
            ["--noevaluate", "--config.model.width=16384", "--config.model.decoder_layers=100"],
            "GB to train, and this machine has",
        ),
        (["--config.eval.parser=xx_absent"], "xx_absent isn't installed"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(tmp_path, flags, message):
    env = {"JAX_NUM_CPU_DEVICES": "4"}
    process = start("train", "--config=quickstart", "--workdir=run", *flags, cwd=tmp_path, env=env)
    (line,) = finish(process, 1).splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert not list(tmp_path.iterdir())


def test_missing_spacy_is_named(tmp_path, monkeypatch):
    (tmp_path / "spacy.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UserError, match=r"en_core_web_sm needs spaCy.*--noevaluate"):
        train.train_and_evaluate(load_config("quickstart"), tmp_path / "run")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_short_and_does_not_wait_for_heavy_libraries(command):
    lines = finish(start(command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})).splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time")}
    assert not imported & {"jax", "spacy", "starlette", "matplotlib"}
    assert 3 < sum(not line.startswith("import time") for line in lines) < 55


def test_an_old_python_gets_a_clear_message(tmp_path):
    (tmp_path / "launch").mkdir()
    (tmp_path / "launch" / "setup.sh").symlink_to(ROOT / "launch" / "setup.sh")
    old = tmp_path / "python"
    old.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.8.1\n')
    old.chmod(0o755)
    result = subprocess.run(
        [tmp_path / "launch" / "setup.sh"],
        env=os.environ | {"PYTHON": str(old)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "needs Python 3.11 or newer" in result.stderr
    assert "3.8.1" in result.stderr
