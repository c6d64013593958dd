"""The real parsers, on real text."""

import json
import re
import runpy
import subprocess
import sys
from contextlib import closing

import pytest
from helpers import ROOT

from advae_jax import UserError, evaluate
from advae_jax.evaluation.decoder import realisations
from advae_jax.evaluation.encoder import position_baseline
from advae_jax.evaluation.parsers import GoldParser, load_parser
from advae_jax.scoring.parser_process import ParserProcess
from advae_jax.syntax.roles import core_roles

QUICK = ["--samples=30", "--importance_samples=1"]


def test_spacy_keeps_our_tokens_and_finds_the_roles(parser):
    (parse,) = parser.parse(["a young man is washing a t-shirt in the river"])
    roles = {"subj": "a young man", "verb": "washing", "dobj": "a t-shirt", "pobj": "the river"}
    assert realisations(parse) == roles


def test_position_baseline_on_snli(parser, shared):
    sentences = (shared / "data" / "snli" / "test.txt").read_text().splitlines()
    scores = position_baseline([core_roles(parse) for parse in parser.parse(sentences)])
    assert list(scores["positions"].values()) == [1, 3, 5, 6]
    assert list(scores["gap"].values()) == pytest.approx([0.73, 0.34, 0.13, 0.04], abs=0.005)
    assert (round(scores["D"], 2), scores["N"]) == (1.24, 3)


@pytest.fixture(scope="module")
def udpipe_model(shared, tmp_path_factory):
    from ufal import udpipe

    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText((shared / "data" / "treebanks" / "en_ewt-ud-dev.conllu").read_text())
    while len(sentences) < 300 and reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.push_back(sentence)
    tagger = "iterations=1;use_lemma=0;provide_lemma=0;use_feats=0;provide_feats=0"
    model = udpipe.Trainer.train(
        "morphodita_parsito",
        sentences,
        udpipe.Sentences(),
        "none",
        tagger,
        "iterations=2;hidden_layer=40",
    )
    path = tmp_path_factory.mktemp("udpipe") / "brief.udpipe"
    path.write_bytes(model)
    return path


def test_a_full_evaluation_over_universal_dependencies(udpipe_model, workdir, undrawn):
    evaluate.main([f"--workdir={workdir}", f"--parser={udpipe_model}", "--full", *QUICK])
    metrics = json.loads((workdir / "eval/brief_udpipe/metrics.json").read_text())
    assert metrics["parser"].startswith("brief.udpipe (UDPipe")
    for side in ("encoder_labels", "decoder_labels"):
        assert {"obj", "case", "nsubj"} <= metrics[side]["influence"].keys()
    assert metrics["encoder"]["undefined"] == []


def test_a_parser_in_its_own_process_gives_the_same_parses_and_says_if_it_is_killed(parser):
    sentences = ["a dog chases the ball .", "zoë 's café is shut"]
    with closing(ParserProcess("en_core_web_sm")) as apart:
        assert apart.parse(sentences) == parser.parse(sentences)
        assert apart.name == parser.name
        apart._process.kill()
        with pytest.raises(UserError, match="process stopped"):
            apart.parse(sentences)


def test_the_parsers_process_ends_quietly_with_a_caller_that_is_killed():
    caller = (
        "import os; from advae_jax.scoring.parser_process import ParserProcess;"
        "kept = ParserProcess('en_core_web_sm'); kept.name; os.kill(os.getpid(), 9)"
    )
    # It shares the caller's stderr, so this returns only when both have ended.
    ended = subprocess.run([sys.executable, "-c", caller], capture_output=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (-9, b"")


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "notes.udpipe").write_text("hello")
    with pytest.raises(UserError, match="isn't a UDPipe"):
        load_parser(str(tmp_path / "notes.udpipe"))


def test_gold_parses_stand_in_on_the_encoder_side(shared, workdir, undrawn):
    treebank = shared / "data" / "treebanks" / "en_ewt-ud-test.conllu"
    evaluate.main([f"--workdir={workdir}", f"--gold={treebank}", *QUICK])
    metrics = json.loads(next(workdir.glob("eval/*-gold/metrics.json")).read_text())
    gold = GoldParser(treebank)
    short = gold.parse([text for text in gold.sentences if len(text.split()) < 16])
    assert metrics["encoder"]["cases"]["subj"][0] == sum("nsubj" in parse.labels for parse in short)
    assert metrics["too_long"] == len(gold.sentences) - len(short) > 0


def test_predicate_arguments_against_propbank(shared, parser):
    measure = runpy.run_path(str(ROOT / "benchmarks" / "predicates.py"))["precision_and_recall"]
    scores = measure(shared / "data" / "treebanks" / "en_ewt-up-dev.conllu", parser)
    assert min(scores["ARG0"][:2]) > 0.7
    assert min(scores["ARG1"][:2]) > 0.7


def test_the_pytorch_example_in_the_docs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "own-model.md").read_text(), re.S)
    names = {}
    exec(code, names)
    scores = names["scores"]
    assert scores["decoder"]["variable"] == {"subj": 0, "verb": 1, "dobj": 2, "pobj": 3}
    assert scores["encoder"]["D"] > 3.5
    assert scores["swap"]["subj"]["clean"] > 0.9
    assert names["from_arrays"] == scores["encoder"]
