"""The evaluate command and its report."""

import copy
import csv
import dataclasses
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter

import jax
import numpy as np
import pytest
from helpers import (
    DEFAULT_RUN,
    DEFAULT_TEXT,
    FREE_RUN,
    RUN,
    SIMPLEST,
    edit_json,
    finish,
    sentences,
    start,
    tiny_config,
)

import advae_jax
from advae_jax import UserError, evaluate
from advae_jax.caveats import score_caveats
from advae_jax.data.vocabulary import END
from advae_jax.evaluation.protocol import Options
from advae_jax.runs.state import training_text
from advae_jax.runs.workdir import Workdir
from advae_jax.scoring import assessment
from advae_jax.scoring.assessment import evaluate_if_needed, evaluate_run
from advae_jax.scoring.parser_process import ParserProcess
from advae_jax.scoring.texts import Text
from advae_jax.settings import EvalSettings
from advae_jax.train import train_and_evaluate

QUICK = ["--samples=60", "--importance_samples=2"]


def evaluated(output, *flags):
    evaluate.main([f"--workdir={RUN}", f"--output={output}", *QUICK, *flags])
    return json.loads((output / "metrics.json").read_text())


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    output = tmp_path_factory.mktemp("plain")
    return output, evaluated(output)


def test_metrics_and_files(plain):
    output, metrics = plain
    for side in ("encoder", "decoder", "position_baseline"):
        scores = metrics[side]
        assert scores["D"] == pytest.approx(sum(scores["gap"].values()))
        assert scores["D_interval"][0] < scores["D"] < scores["D_interval"][1]
        assert np.shape(list(scores["influence_interval"].values())) == (4, 4, 2)
        assert len(rows_of(output / "matrices" / f"{side}.csv")) == 16
        assert (output / "figures" / f"{side}.pdf").read_bytes().startswith(b"%PDF")
    assert metrics["encoder"]["influence"] != metrics["untrained"]["encoder"]["influence"]
    assert metrics["decoder"]["N"] > metrics["untrained"]["decoder"]["N"]
    assert min(metrics["true_spans"]["parser_agreement"].values()) > 0.85
    assert metrics["likelihood"]["nll_bound"] > metrics["likelihood"]["nll"] > 0
    assert len(rows_of(output / "pairs.csv")) == 60 * 4
    clean = [
        row["clean"] == "True" for row in rows_of(output / "swaps.csv") if row["role"] == "subj"
    ]
    assert metrics["swap"]["subj"]["clean"] == np.mean(clean)


def test_the_seed_decides_and_the_batch_size_does_not(plain, tmp_path, undrawn):
    output, metrics = plain
    evaluated(tmp_path)
    assert (tmp_path / "metrics.json").read_bytes() == (output / "metrics.json").read_bytes()
    other = evaluated(tmp_path, "--batch_size=50")
    assert other["decoder"]["D"] == pytest.approx(metrics["decoder"]["D"], abs=0.02)
    assert other["likelihood"]["nll_bound"] == pytest.approx(
        metrics["likelihood"]["nll_bound"], 1e-5
    )
    assert evaluated(tmp_path, "--seed=1")["decoder"] != metrics["decoder"]


def test_full_adds_the_rest_and_parses_each_sentence_once(run, parser, plain, tmp_path):
    class Counting:
        name, seen = parser.name, Counter()

        def parse(self, sentences):
            self.seen.update(sentences)
            return parser.parse(sentences)

    options = Options(60, resamplings=2, full=True)
    metrics = evaluate_run(run, parser=Counting(), options=options, output=tmp_path)
    assert set(Counting.seen.values()) == {1}
    assert metrics["swap_faithful"] and metrics["likelihood"]["importance_samples"] == 10
    assert metrics["structure"]["cases"]["subj"] == [120] * 4
    extra = ["encoder_layer_1", "decoder_tags", "oie_alter", "strongest_variables", "attention_1"]
    assert all((tmp_path / "figures" / f"{name}.png").exists() for name in extra)
    assert "derived from the dependency parse" in (tmp_path / "report.html").read_text()
    evaluated(tmp_path)  # a plain evaluation leaves none of the fuller one behind
    names = [sorted(p.name for p in folder.glob("[!r]*/*")) for folder in (tmp_path, plain[0])]
    assert names[0] == names[1]
    assert (tmp_path / "replaced_1" / "figures" / "oie_alter.png").exists()


def test_what_few_read_waits_for_a_full_evaluation(default_run, parser, tmp_path, undrawn):
    text = Text("some", default_run.workdir.held_out("test")[:60])
    brief, fuller = (
        evaluate_run(
            default_run, text=text, parser=parser, options=Options(20), output=tmp_path, costly=more
        )
        for more in (False, True)
    )
    for key in ("decoder_learned_prior", "swap_faithful"):
        assert brief[key] is None and fuller[key]
    for key in ("nll_bound", "perplexity_bound", "mutual_information", "active_units"):
        assert brief["likelihood"][key] is None and fuller["likelihood"][key]
    for key in ("encoder", "decoder", "untrained", "swap", "swap_splice"):
        assert brief[key] == fuller[key]
    assert all(brief["likelihood"][key] == fuller["likelihood"][key] for key in ("nll", "kl"))
    assert fuller["agreement"]["splice"] == 0 < 0.8 < fuller["agreement"]["faithful"]
    assert fuller["decoder_learned_prior"]["influence"] != fuller["decoder"]["influence"]
    rebuilt = [row["reconstruction"] for row in rows_of(tmp_path / "sentences.csv")]
    assert rebuilt == default_run.decode(default_run.encode(text.sentences))


def with_eval(run, **changes):
    run, changed = copy.copy(run), dataclasses.replace(run.settings.eval, **changes)
    run.settings = dataclasses.replace(run.settings, eval=changed)
    return run


def with_network(run, **changes):
    run = copy.copy(run)
    run.network = dataclasses.replace(run.network, **changes)
    return run


def test_an_evaluation_is_tied_to_all_that_it_was_made_from(parser, tmp_path, monkeypatch, undrawn):
    path = shutil.copytree(DEFAULT_RUN, tmp_path / "run")
    shutil.rmtree(path / "eval", ignore_errors=True)
    run = with_eval(advae_jax.load(path), samples=20, judge="one/judge")
    evaluate_if_needed(run, parser)

    def is_evaluated(run):
        again = []
        monkeypatch.setattr(assessment, "evaluate_run", lambda *_, **__: again.append(True))
        evaluate_if_needed(run, parser)
        return not again

    assert is_evaluated(run) and is_evaluated(with_eval(run, judge=""))
    for change in ({"judge": "other/judge"}, {"judged": 9}, {"full": True}, {"resamplings": 2}):
        assert not is_evaluated(with_eval(run, **change))
    assert not is_evaluated(with_network(run, prior=None))
    retrained = with_network(run, params=jax.tree.map(lambda x: x * 1.001, run.params))
    assert not is_evaluated(retrained)

    before = (path / "eval/metrics.json").read_bytes()
    Workdir(path).set_aside_scores_after(run.step)
    assert Workdir(path).metrics(run.step)
    Workdir(path).set_aside_scores_after(run.step - 1)
    assert Workdir(path).metrics(run.step) is None
    assert (path / "eval/replaced_1/metrics.json").read_bytes() == before


def test_a_step_that_is_trained_again_does_not_adopt_older_scores(tmp_path):
    config = tiny_config(changes=SIMPLEST | {"train.steps": 2})
    train_and_evaluate(config, tmp_path, evaluate=False)
    shutil.copytree(RUN / "eval", tmp_path / "eval")  # which name no weights
    edit_json(tmp_path / "eval/metrics.json", lambda metrics: metrics.update(step=2))
    train_and_evaluate(config, tmp_path, evaluate=False)
    assert Workdir(tmp_path).metrics(2)
    shutil.rmtree(tmp_path / "checkpoints")
    train_and_evaluate(config, tmp_path, evaluate=False)
    assert Workdir(tmp_path).metrics(2) is None
    assert (tmp_path / "eval/replaced_1/metrics.json").exists()


def test_the_held_out_text_is_parsed_while_training_runs(tmp_path, monkeypatch):
    asked, parse = [], ParserProcess.parse
    monkeypatch.setattr(ParserProcess, "parse", lambda p, s: asked.extend(s) or parse(p, s))

    def wait_for_the_parser(settings, workdir, **options):
        shutil.copytree(DEFAULT_RUN, workdir.path)
        deadline = time.monotonic() + 120
        while not asked and time.monotonic() < deadline:
            time.sleep(0.05)
        raise InterruptedError

    monkeypatch.setattr("advae_jax.training.start.train", wait_for_the_parser)
    with pytest.raises(InterruptedError):
        train_and_evaluate(tiny_config(), tmp_path / "run")
    assert asked and set(asked) <= set(Workdir(DEFAULT_RUN).held_out("test"))


def test_sentences_that_the_model_trained_on_are_told(default_run, parser, tmp_path, undrawn):
    held_out = default_run.workdir.held_out("test")[:6]
    trained_on = training_text(default_run.workdir, str(DEFAULT_TEXT))[:2]
    text = Text("mixed", held_out + trained_on)
    found = evaluate_run(default_run, text=text, parser=parser, options=Options(5), output=tmp_path)
    said = "2 of the 8 evaluated sentences (25%) are also in the training text"
    assert found["in_training"] == 0.25
    assert said in " ".join(found["warnings"])
    assert said in (tmp_path / "report.html").read_text()


def test_the_context_prior_is_asked_for_only_where_it_can_be_judged(tmp_path):
    with pytest.raises(UserError, match="Only a model with a frame"):
        evaluated(tmp_path, "--context")
    with pytest.raises(UserError, match="needs a judge"):
        evaluate.main([f"--workdir={DEFAULT_RUN}", f"--output={tmp_path}", "--context", "--judge="])


def test_a_model_that_writes_nothing_gets_a_report_that_says_so(parser, tmp_path):
    run = advae_jax.load(FREE_RUN)
    params = run.network.params
    output = params["token_decoder"]["output"]
    table = params["embedding"]["table"].at[END].set(10.0)
    params["embedding"]["table"] = table
    output.update(kernel=0 * output["kernel"], bias=table[END])
    run.network = dataclasses.replace(run.network, params=params)
    text = Text("a test", sentences("the dog runs", "a man sings"))
    metrics = evaluate_run(run, text=text, parser=parser, options=Options(30), output=tmp_path)
    assert (metrics["decoder"]["D"], metrics["decoder"]["N"]) == (None, None)
    assert metrics["encoder"]["gap"]["dobj"] is metrics["swap"]["subj"]["clean"] is None
    report = (tmp_path / "report.html").read_text()
    for words in (
        "collapsed",
        "100% of the generated sentences are empty",
        "dobj, pobj is undefined",
    ):
        assert words in report


def test_the_report_opens_offline_and_keeps_text_as_text(run, parser, browser, tmp_path):
    hostile = ["=cmd dogs chase <img/src=x> $\\bad{$ cats", "@sum men hold <b>boxes</b>"] * 2
    text, options = Text("<script>.txt", sentences(*hostile)), Options(20, full=True)
    evaluate_run(run, text=text, parser=parser, options=options, output=tmp_path)
    swapped = [row["sentence"] for row in rows_of(tmp_path / "swaps.csv")]
    assert swapped
    assert all(sentence.startswith(("'=", "'@")) for sentence in swapped)

    alone = tmp_path / "alone"
    alone.mkdir()
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"file://{shutil.copy(tmp_path / 'report.html', alone)}")
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("h2").first.inner_text() == "Which variable holds which role"
    assert "<b>boxes</b>" in page.inner_text("body")
    assert page.locator("script, b").count() == 0
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth > 0)") == [True] * 2
    assert page.locator("mark").count() > 0


def test_a_users_file(tmp_path, undrawn):
    (tmp_path / "own.csv").write_text("n,text\n1,A dog chases a zebra.\n2," + "Two men sit " * 9)
    metrics = evaluated(tmp_path, f"--sentences={tmp_path / 'own.csv'}")
    assert (metrics["sentences"], metrics["too_long"]) == (1, 1)
    assert metrics["unknown_rate"] == 1 / 6


def test_an_earlier_step_does_not_replace_the_newest_evaluation(free_workdir, undrawn):
    evaluate.main([f"--workdir={free_workdir}", "--step=1500", *QUICK])
    assert (free_workdir / "eval" / "step_1500" / "report.html").exists()
    earlier, newest = (Workdir(free_workdir).metrics(step) for step in (1500, 3000))
    assert newest["step"] == 3000
    assert earlier["decoder"]["D"] > earlier["untrained"]["decoder"]["D"]


@pytest.mark.parametrize("flags", [[], ["--history"]])
def test_a_file_of_sentences_that_are_all_too_long(tmp_path, flags):
    (tmp_path / "long.txt").write_text("a man and " * 30 + "a dog sit .")
    with pytest.raises(UserError, match="has no sentence of under"):
        evaluated(tmp_path / "out", f"--sentences={tmp_path / 'long.txt'}", *flags)


def test_history(plain, tmp_path):
    shutil.copy(plain[0] / "report.html", tmp_path)
    evaluate.main([f"--workdir={RUN}", f"--output={tmp_path}", "--history", *QUICK])
    rows = rows_of(tmp_path / "history.csv")
    assert [row["step"] for row in rows] == ["0", "750", "1500"]
    assert float(rows[2]["D_dec"]) == plain[1]["decoder"]["D"] != float(rows[1]["D_dec"])
    assert float(rows[0]["D_enc"]) == plain[1]["untrained"]["encoder"]["D"]
    assert sum(float(rows[2][f"kl_z{z}"]) for z in range(4)) == pytest.approx(float(rows[2]["kl"]))
    assert all((tmp_path / "figures" / f"{name}.png").exists() for name in ("history", "strip"))
    whole = json.loads((tmp_path / "history.json").read_text())
    assert whole[2]["decoder"] == plain[1]["decoder"]
    assert whole[2]["encoder"] == plain[1]["encoder"]
    assert (tmp_path / "report.html").read_text().count("gap against the step") == 1


def test_other_text_and_trials_leave_the_evaluation_alone(free_workdir, tmp_path, undrawn):
    (tmp_path / "own.txt").write_text("A dog chases a cat.\nTwo men sit.")
    before = (free_workdir / "eval/metrics.json").read_bytes()
    for flag in (f"--sentences={tmp_path / 'own.txt'}", "--split=valid", "--seed=0"):
        evaluate.main([f"--workdir={free_workdir}", "--samples=3", "--importance_samples=1", flag])
    assert (free_workdir / "eval/metrics.json").read_bytes() == before
    found = free_workdir.glob("eval/*/metrics.json")
    labels = {path.parent.name[:9]: json.loads(path.read_text())["evaluated_on"] for path in found}
    assert sorted(labels.values()) == ["own.txt", "the test split", "the valid split"]
    assert labels["valid"] == "the valid split"


@pytest.mark.parametrize(
    "name", ["pairs.csv", "metrics.json", "figures/encoder.png", "history.csv"]
)
def test_a_users_own_files_are_left_alone(tmp_path, name):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(UserError, match=f"{name} is in the way"):
        evaluated(tmp_path, *["--history"] * name.startswith("history"))
    assert [p.read_text() for p in tmp_path.rglob("*") if p.is_file()] == ["mine"]


def test_the_input_is_never_a_result(plain):
    with pytest.raises(UserError, match="would take the place of"):
        evaluated(plain[0], f"--sentences={plain[0] / 'pairs.csv'}", "--column=original")


def test_fewer_importance_samples_lose_no_result(free_workdir, undrawn):
    before = (free_workdir / "eval/metrics.json").read_bytes()
    flags = [f"--workdir={free_workdir}", "--importance_samples=1", "--samples=3"]
    evaluate.main(flags)
    assert (free_workdir / "eval/metrics.json").read_bytes() == before
    assert (free_workdir / "eval/samples_3-importance_1/metrics.json").exists()
    evaluate.main([*flags, f"--output={free_workdir / 'eval'}"])
    assert (free_workdir / "eval/replaced_1/metrics.json").read_bytes() == before


def test_a_small_trial_never_becomes_the_role_map(free_workdir, undrawn):
    shutil.rmtree(free_workdir / "eval")
    evaluate.main([f"--workdir={free_workdir}", "--samples=3", "--importance_samples=1"])
    assert Workdir(free_workdir).metrics(3000)
    assert Workdir(free_workdir).role_scores(3000) is None


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """A phrase model's evaluation, by a process that has the fluency extra."""
    path = shutil.copytree(RUN, tmp_path_factory.mktemp("judged") / "run")
    edit_json(path / "config.json", lambda config: config["eval"].update(judged=60))
    flags = [f"--workdir={path}", f"--output={path / 'new'}", f"--judge={EvalSettings.judge}"]
    finish(start("evaluate", *flags, *QUICK, env={"PYTHONPATH": ""}))
    return path / "new", json.loads((path / "new/metrics.json").read_text())


def test_kinds_of_swap_are_kept_apart(judged):
    output, metrics = judged
    for key in ("swap", "swap_splice"):
        rows = [r for r in rows_of(output / f"swaps{key[4:]}.csv") if r["role"] == "subj"]
        assert metrics[key]["subj"]["clean"] == np.mean([row["clean"] == "True" for row in rows])
    agreement = metrics["agreement"]
    right = [r["right"] == "True" for r in rows_of(output / "agreement.csv") if r["kind"] != "past"]
    assert (agreement["latent"], agreement["cases"]) == (np.mean(right), 600)
    assert agreement["splice"] == 0
    run = advae_jax.load(RUN)
    test = run.workdir.held_out("test")
    rebuilt = np.mean([a == b for a, b in zip(test, run.decode(run.encode(test)), strict=True)])
    assert metrics["exact_reconstruction"] == pytest.approx(rebuilt, abs=0.003)


def test_fit_and_fluency_with_the_real_judge_and_without_one(judged, tmp_path, undrawn):
    found = judged[1]["fluency"]
    assert found["reconstructions"]["fluency"] > found["samples"]["fluency"]
    fit = judged[1]["fit"]
    assert list(fit) == ["learned", "standard"]
    assert all(list(roles) == ["subj", "verb", "dobj"] for roles in fit.values())
    for of in fit["learned"].values():
        assert of["sentences"] == 20 and of["no_draw"] < 0.5 and 0.4 <= of["commonest"] <= 1
    assert {
        "samples",
        "samples_learned",
        "swaps",
        "interpolations",
        "reconstructions",
    } < found.keys()
    without = evaluated(tmp_path, f"--judge={EvalSettings.judge}")
    assert without["fluency"] is without["fit"] is None
    assert "pip install transformers torch" in (tmp_path / "report.html").read_text()


JUDGING = """
import json, sys
from advae_jax.evaluation.fluency import fluency
from advae_jax.evaluation.judge import load_judge
name, texts, sets = json.load(sys.stdin)
judge = load_judge(name)
shares = {kind: found["fluency"] for kind, found in fluency(sets, judge).items()}
together, alone = judge(texts), [judge([text])[0] for text in texts]
print(json.dumps([[-x.mean() for x in together], [-x.mean() for x in alone], shares]))
"""


def test_the_judge_prefers_english_and_the_learned_prior_and_scores_each_alone(snli, shared):
    texts = ["A man is reading a book.", "Book a is man a reading.", "Two dogs run " * 5]
    sets = {prior: snli.sample(50, prior=prior) for prior in ("standard", "learned")}
    sets["real"] = (shared / "data/snli/valid.txt").read_text().splitlines()[:50]
    output = subprocess.check_output(
        [sys.executable, "-c", JUDGING],
        input=json.dumps([EvalSettings.judge, texts, sets]).encode(),
        env=os.environ | {"PYTHONPATH": ""},
    )
    together, alone, shares = json.loads(output)
    assert together[0] + 1 < together[1]
    assert together == pytest.approx(alone, abs=1e-3)
    assert shares["learned"] > shares["standard"] + 0.2


def test_the_user_is_told_what_does_not_work(judged):
    metrics = copy.deepcopy(judged[1])
    metrics["decoder"]["variable"] = {"subj": 0, "verb": 1, "dobj": 2, "pobj": 3}
    metrics["swap"]["verb"]["clean"] = 0.5
    assert len(score_caveats(metrics)) == 1  # that the corpus is synthetic
    metrics["swap"]["verb"]["clean"] = 0.02
    metrics["decoder"]["variable"]["verb"] = 0
    metrics["likelihood"]["kl"] = 0.1
    said = " ".join(score_caveats(metrics | {"ramp_end": 10**6}))
    for words in ("2% of verb swaps", "--config=guided", "subj and verb share z0", "collapsed"):
        assert words in said
    assert "autoencoder with no usable prior" in said


def test_the_report_fits_a_narrow_window(judged, browser):
    page = browser.new_page(viewport={"width": 430, "height": 900})
    page.goto(f"file://{judged[0] / 'report.html'}")
    assert page.evaluate("document.documentElement.scrollWidth") <= 430
    assert page.locator("nav a").count() == page.locator("h2").count()
    assert "_dec" not in page.inner_text("body")


def test_the_protocol_needs_no_jax():
    code = "import sys, advae_jax.evaluation.protocol; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
