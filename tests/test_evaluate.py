"""The evaluate command and its report."""

import csv
import dataclasses
import json
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from helpers import RELEASED_RUN

import advae_jax
from advae_jax import evaluate
from advae_jax.data.vocabulary import END
from advae_jax.evaluation import protocol
from advae_jax.evaluation.protocol import Options
from advae_jax.runs.workdir import Workdir
from advae_jax.scoring.assessment import Text, evaluate_if_needed, evaluate_run

QUICK = ["--samples=60", "--importance_samples=2"]


def evaluated(output, *flags):
    evaluate.main([f"--workdir={RELEASED_RUN}", f"--output={output}", *QUICK, *flags])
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
    assert metrics["decoder"]["D"] > metrics["untrained"]["decoder"]["D"]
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
    assert metrics["structure"]["cases"]["subj"] == [120] * 4
    extra = ["encoder_layer_2", "decoder_tags", "oie_alter", "strongest_variables", "attention_1"]
    assert all((tmp_path / "figures" / f"{name}.png").exists() for name in extra)
    assert "derived from the dependency parse" in (tmp_path / "report.html").read_text()
    evaluated(tmp_path)  # a plain evaluation leaves none of the fuller one behind
    names = [sorted(p.name for p in folder.rglob("*")) for folder in (tmp_path, plain[0])]
    assert names[0] == names[1]


def test_the_config_can_ask_train_for_a_fuller_evaluation(workdir, parser, monkeypatch):
    asked = []

    def stop_at_the_protocol(model, sentences, parser, options, **others):
        asked.append((options.full, options.resamplings))
        raise InterruptedError

    monkeypatch.setattr(protocol, "evaluate", stop_at_the_protocol)
    (workdir / "eval" / "report.html").touch()
    run = advae_jax.load(workdir)
    evaluate_if_needed(run, parser)  # the saved evaluation will do
    for change in ({"full": True}, {"resamplings": 2}):
        run = advae_jax.load(workdir)
        run.settings = dataclasses.replace(
            run.settings, eval=dataclasses.replace(run.settings.eval, **change)
        )
        with pytest.raises(InterruptedError):
            evaluate_if_needed(run, parser)
    assert asked == [(True, 1), (False, 2)]


def test_a_model_that_writes_nothing_gets_a_report_that_says_so(parser, tmp_path):
    run = advae_jax.load(RELEASED_RUN)
    params = run.network.params
    output = params["token_decoder"]["output"]
    table = params["embedding"]["table"].at[END].set(10.0)
    params["embedding"]["table"] = table
    output.update(kernel=0 * output["kernel"], bias=table[END])
    run.network = dataclasses.replace(run.network, params=params)
    text = Text("a test", ["the dog runs", "a man sings"])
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
    sentences = ["=cmd dogs chase <img/src=x> $\\bad{$ cats", "@sum men hold <b>boxes</b>"] * 2
    text, options = Text("<script>.txt", sentences), Options(20, full=True)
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
    assert (metrics["sentences"], metrics["too_long"]) == (2, 1)
    assert metrics["unknown_rate"] == 1 / 21


def test_an_earlier_step_does_not_replace_the_newest_evaluation(workdir, undrawn):
    evaluate.main([f"--workdir={workdir}", "--step=1500", *QUICK])
    assert (workdir / "eval" / "step_1500" / "report.html").exists()
    assert all(Workdir(workdir).metrics(step) for step in (1500, 3000))


def test_history(plain, tmp_path):
    evaluate.main([f"--workdir={RELEASED_RUN}", f"--output={tmp_path}", "--history", *QUICK])
    rows = rows_of(tmp_path / "history.csv")
    assert [row["step"] for row in rows] == ["1500", "3000"]
    assert float(rows[1]["D_dec"]) == plain[1]["decoder"]["D"] != float(rows[0]["D_dec"])
    assert (tmp_path / "figures" / "history.png").exists()


def test_the_protocol_needs_no_jax():
    code = "import sys, advae_jax.evaluation.protocol; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
