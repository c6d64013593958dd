"""A config file of the user's own brings a loss, a model family and a cutter."""

import json

import numpy as np
import pytest
from helpers import ROOT, SIMPLEST, TINY, finish, start, tiny_config

import advae_jax
from advae_jax import UserError, extensions, train
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.models.likelihood import Terms
from advae_jax.training.objectives import objective

OWN = """
from advae_jax.config import load_config
from advae_jax.extensions import add_loss, use_cutter, use_family
from advae_jax.models.phrase_advae import PhraseADVAE


class Doubled(PhraseADVAE):
    def start(self, z, length):
        return super().start(2 * z, length)


class InPairs:
    in_role_order = False
    fit = from_arrays = classmethod(lambda cls, *_: cls())
    arrays = lambda self: {}

    def cut(self, sentences):
        return [[min(at // 2, 3) for at in range(len(one.words))] for one in sentences]


def offset(z, posterior, batch, target):
    return (posterior.mean[:, 0, 0] - target) ** 2


def get_config():
    config = load_config("phrases")
    use_family(config, Doubled)
    use_cutter(config, InPairs)
    add_loss(config, offset, weight=50, target=0.0)
    return config
"""
SENTENCE = "a man is holding a box ."


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text(OWN)
    flags = [f"--config={folder}/mine.py", f"--workdir={folder}/run", "--noevaluate"]
    flags += [f"--config.{key}={value}" for key, value in TINY.items()]
    train.main([*flags, "--config.losses.offset.target=3"])
    return folder, flags


def test_all_three_take_part(own):
    run = advae_jax.load(own[0] / "run")
    assert type(run.module).__name__ == "Doubled"
    assert run.spans(SENTENCE)["z1"] == [(6, 16)]
    assert run.encode(SENTENCE)[0, 0, 0] == pytest.approx(3, abs=0.5)
    first, *_, last = run.workdir.log_records()
    assert last["losses/offset"] < 0.1 * first["losses/offset"]
    assert first["loss"] == pytest.approx(first["nll"] + 50 * first["losses/offset"], rel=1e-4)


def test_a_run_refuses_to_resume_without_them(own, monkeypatch):
    folder, flags = own
    with pytest.raises(UserError, match=r"losses.offset.target was 3.0, now 0.0"):
        train.main(flags)
    without = [flag.replace(f"{folder}/mine.py", "phrases") for flag in flags]
    with pytest.raises(UserError, match=r"losses.offset.weight was 50.0, now None"):
        train.main(without)
    monkeypatch.delitem(extensions._OWN, ("loss", "offset"))
    with pytest.raises(UserError, match=r"Unknown loss 'offset'.* --config"):
        train.main([f"--workdir={folder}/run", "--noevaluate"])
    train.main([*flags, "--config.losses.offset.target=3", "--config.train.steps=41"])
    assert advae_jax.load(folder / "run").step == 41


def test_opening_runs_only_the_file_that_the_user_names(own):
    flags = ["spans", f"--workdir={own[0]}/run", "--format=jsonl", SENTENCE]
    assert "model.family 'Doubled'" in finish(start("perturb", *flags), code=1)
    found = json.loads(finish(start("perturb", *flags, f"--config={own[0]}/mine.py")))
    assert found["z1"] == [[6, 16]]


def test_the_documented_config(tmp_path):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    (tmp_path / "mine.py").write_text(page.split("```python\n")[1].partition("```")[0])
    config = with_overrides(load_config(tmp_path / "mine.py"), TINY | SIMPLEST | {"train.steps": 1})
    train.train_and_evaluate(config, tmp_path / "run", evaluate=False)
    assert advae_jax.load(tmp_path / "run").workdir.log_records()[0]["losses/sparsity"] > 0
    with pytest.raises(UserError, match="setting"):
        with_overrides(config, {"losses.sparsity.wieght": 1})
    with pytest.raises(UserError, match="`def`"):
        extensions.add_loss(config, lambda *_: 0)


def test_free_bits_and_a_beta_for_each_variable():
    kl, nll = np.array([[0.5, 2, 4, 0]], "f"), np.ones((1, 3), "f")

    def loss(changes):
        settings = to_settings(tiny_config("phrases", changes))
        return objective(settings, Terms(nll, kl, None, kl, nll, kl), nll > 0, 1.0, 0.5)[0]

    assert loss({}) == 3 + 0.5 * 6.5
    assert loss({"train.free_bits": 1}) == 3 + 0.5 * 8
    assert loss({"train.betas": "(2, 0, .25, 9)"}) == 3 + 1 + 1
    with pytest.raises(UserError, match="needs 4 values"):
        loss({"train.betas": "1,2"})


def test_weight_decay_shrinks_only_kernels(tmp_path):
    def reader(decay):
        changes = {"train.weight_decay": decay, "train.steps": 1, "train.warmup_steps": 0}
        train.train_and_evaluate(tiny_config("advae", SIMPLEST | changes), tmp_path / decay, False)
        return advae_jax.load(tmp_path / decay).params

    plain, decayed, first = reader("0"), reader("10"), advae_jax.load(tmp_path / "0", 0).params
    np.testing.assert_allclose(
        *(p["embedding"]["table"] for p in (plain, decayed)), rtol=1e-5, atol=1e-6
    )
    a, b, c = (params["token_decoder"]["input"]["kernel"] for params in (plain, decayed, first))
    np.testing.assert_allclose(a - b, 0.01 * 10 * c, rtol=1e-5, atol=1e-6)
