"""A config file of the user's own brings a loss, a model family, a cutter and an optimiser."""

import dataclasses
import json
import shutil
import sys

import jax
import numpy as np
import optax
import pytest
from helpers import ROOT, SIMPLEST, TINY, finish, start, tiny_config

import advae_jax
from advae_jax import UserError, evaluate, extensions, train
from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.models.likelihood import Terms
from advae_jax.runs import code
from advae_jax.runs.workdir import Workdir
from advae_jax.training.objectives import objective
from advae_jax.training.optimizers import make_optimizer

OWN = """
from advae_jax.config import load_config
from advae_jax.extensions import add_loss, use_cutter, use_family
from advae_jax.models.phrase_advae import PhraseADVAE


class Doubled(PhraseADVAE):
    def start(self, z, length):
        return super().start(self.settings.options["factor"] * z, length)


class InPairs:
    in_role_order = False
    fit = from_arrays = classmethod(lambda cls, _, settings: cls(settings.model.options["size"]))
    arrays = lambda self: {}

    def __init__(self, size):
        self.size = size

    def cut(self, sentences):
        return [[min(at // self.size, 3) for at in range(len(one.words))] for one in sentences]


def offset(z, posterior, batch, target):
    return (posterior.mean[:, 0, 0] - target) ** 2


def get_config():
    config = load_config("phrases")
    use_family(config, Doubled, factor=2.0)
    use_cutter(config, InPairs, size=3)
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
    flags.append("--config.model.options.size=2")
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
    with pytest.raises(UserError, match=r"model.options.factor was 2.0, now 0.5"):
        train.main([*flags, "--config.model.options.factor=.5"])
    without = [flag.replace(f"{folder}/mine.py", "phrases") for flag in flags[:-1]]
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


def test_options_are_checked_and_go_with_their_parts(own):
    config = load_config(own[0] / "mine.py")
    for changes, message in [
        ({"model.options.facter": "1"}, "Did you mean 'model.options.factor'"),
        ({"model.options.size": "2.5"}, "can't be 2.5"),
        ({"train.options.b1": "0.9"}, "Unknown setting"),
    ]:
        with pytest.raises(UserError, match=message):
            with_overrides(config, changes)
    ours = {"model.family": "phrase_advae", "model.cutter": "automaton"}
    assert to_settings(with_overrides(config, ours)).model.options == {}
    with pytest.raises(UserError, match="that this run lacks"):
        with_overrides(config, ours | {"model.options.size": "2"})


def test_an_option_reaches_the_compiled_model(own):
    """Two models that differ in nothing else must not share a compiled program."""
    load_config(own[0] / "mine.py")
    run = advae_jax.load(own[0] / "run")
    model = dataclasses.replace(run.settings.model, options={"factor": 1.0, "size": 2})
    single = dataclasses.replace(
        run.network, settings=dataclasses.replace(run.settings, model=model)
    )
    z = np.random.default_rng(0).standard_normal((8, *run.latent_shape), "f")
    assert run.network.generate_text(z) == single.generate_text(2 * z) != single.generate_text(z)


def test_a_changed_config_file_is_told_and_recorded(own, tmp_path, messages, undrawn):
    workdir = Workdir(shutil.copytree(own[0] / "run", tmp_path / "run"))
    assert (workdir.code / "mine.py").read_text() == OWN
    moved, edited = tmp_path / "moved.py", OWN.replace('["factor"] * z', '["factor"] + z')

    def scored(text):
        moved.write_text(text)
        messages.clear()
        evaluate.main([f"--workdir={workdir.path}", f"--config={moved}", "--judge="])
        return json.loads((workdir.evaluation / "metrics.json").read_text())

    assert scored(OWN)["changed_code"] == [] and "has changed" not in messages.text
    metrics = scored(edited)
    assert metrics["changed_code"] == ["moved.py"] and "moved.py has changed" in messages.text
    assert "moved.py has changed" in metrics["warnings"][0]

    messages.clear()
    step, flags = workdir.newest_step(), [*own[1], "--config.losses.offset.target=3"]
    moved.write_text(edited + "\n# and again")
    train.main(
        [*flags, f"--config={moved}", f"--workdir={workdir.path}", "--config.train.steps=45"]
    )
    assert "moved.py has changed" in messages.text
    assert (workdir.code / "mine.py").read_text() == OWN
    assert (workdir.code / f"from_step_{step}" / "moved.py").read_text() == moved.read_text()
    load_config(own[0] / "mine.py")  # the first file doesn't undo what the other has trained
    assert code.changed(workdir, workdir.settings(), step) == []
    assert code.changed(workdir, workdir.settings(), 45) == ["moved.py"]


def test_a_module_that_the_config_imports_is_kept_too(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_parts.py").write_text(OWN)
    (tmp_path / "outer.py").write_text("from my_parts import get_config")
    workdir, settings = Workdir(tmp_path / "run"), to_settings(load_config(tmp_path / "outer.py"))
    code.keep_first(workdir, settings, None, 0)
    assert sorted(path.name for path in workdir.code.iterdir()) == ["my_parts.py", "outer.py"]
    (tmp_path / "my_parts.py").write_text(OWN.replace("** 2", "** 4 / 2"))
    del sys.modules["my_parts"]
    load_config(tmp_path / "outer.py")
    assert code.changed(workdir, settings, 0) == ["my_parts.py"]
    code.keep_first(
        shipped := Workdir(tmp_path / "other"), to_settings(load_config("tuned")), None, 0
    )
    assert not shipped.code.exists()


def test_a_loss_gets_attention_and_the_step_and_a_callback_each_record(tmp_path):
    def first_word(z, posterior, batch, attention):
        return attention[..., 0].mean(axis=(1, 2, 3))

    def clock(z, posterior, batch, step):
        return 1.0 * step

    config, seen = tiny_config("damaged", {"train.steps": 20, "train.damage": 0}), []
    extensions.add_loss(config, first_word, weight=-100)
    extensions.add_loss(config, clock, weight=0)
    train.train_and_evaluate(config, tmp_path, False, on_record=lambda *both: seen.append(both))
    run = advae_jax.load(tmp_path)
    assert [{"step": step, **values} for step, values in seen] == run.workdir.log_records()
    assert [values["losses/clock"] for _, values in seen] == list(range(20))
    assert "valid" in seen[-1][1]
    before = advae_jax.load(tmp_path, 0).attention(SENTENCE).weights[:, 0].mean()
    assert before < 0.3 and run.attention(SENTENCE).weights[:, 0].mean() > 0.6

    without = with_overrides(config, {"model.family": "sequence_vae"})
    with pytest.raises(UserError, match="first_word asks for attention, and sequence_vae has none"):
        train.train_and_evaluate(without, tmp_path / "without", False)


def halved(share):
    return optax.scale(share)


def with_its_own_rate(rate):
    return optax.sgd(rate)


def test_each_kind_of_optimiser_takes_the_same_step_downhill(tmp_path, monkeypatch):
    monkeypatch.setattr(extensions, "_OWN", {})  # other tests take "sgd" for an unknown name

    def trained(name, runs_rate, optimizer, steps=3, **settings):
        changes = {"train.steps": steps, "train.warmup_steps": 0, "train.learning_rate": runs_rate}
        config = tiny_config("advae", SIMPLEST | changes)
        extensions.use_optimizer(config, optimizer, **settings)
        train.train_and_evaluate(config, tmp_path / name, evaluate=False)
        run = advae_jax.load(tmp_path / name)
        return np.concatenate(list(map(np.ravel, jax.tree.leaves(run.params)))), run.workdir

    whole, workdir = trained("whole", 0.1, optax.sgd)
    assert [record["learning_rate"] for record in workdir.log_records()] == pytest.approx([0.1] * 3)
    assert workdir.log_records()[-1]["nll"] < workdir.log_records()[0]["nll"]
    np.testing.assert_allclose(trained("direction", 0.2, halved, share=0.5)[0], whole, atol=1e-5)
    trained("own", 9.0, with_its_own_rate, steps=2, rate=0.1)
    resumed, workdir = trained("own", 9.0, with_its_own_rate, rate=0.1)
    np.testing.assert_allclose(resumed, whole, atol=1e-5)
    assert "learning_rate" not in workdir.log_records()[0]
    assert workdir.settings().train.options == {"rate": 0.1}


def test_an_optimiser_is_not_taken_for_ours_and_must_be_one():
    config = tiny_config()
    extensions.use_optimizer(config, optax.adam, b1=0.5)
    train_settings = to_settings(with_overrides(config, {"train.options.b1": "0"})).train
    params = {"w": np.zeros(2, "f")}
    optimizer = make_optimizer(train_settings, 0.25)
    step, (_, (moments, _)) = optimizer.update(
        {"w": np.ones(2, "f")}, optimizer.init(params), params
    )
    np.testing.assert_allclose([step["w"], moments.mu["w"]], [[-0.25] * 2, [1, 1]], rtol=1e-4)
    extensions.use_optimizer(config, halved, shore=1.0)
    with pytest.raises(UserError, match=r"halved must take its settings.*shore"):
        make_optimizer(to_settings(config).train)


def test_the_documented_config(tmp_path):
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    whole, overlap = (part.partition("```")[0] for part in page.split("```python\n")[1:3])
    with_both = whole.replace(
        "    return config", "    add_loss(config, overlap)\n    return config"
    )
    (tmp_path / "mine.py").write_text(with_both + overlap)
    changes = {"model.family": "advae", "train.steps": 2}
    config = with_overrides(load_config(tmp_path / "mine.py"), TINY | SIMPLEST | changes)
    train.train_and_evaluate(config, tmp_path / "run", evaluate=False)
    first, second = advae_jax.load(tmp_path / "run").workdir.log_records()
    assert first["losses/sparsity"] > 0 and first["losses/overlap"] == 0 < second["losses/overlap"]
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
