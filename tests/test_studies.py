"""Studying a representation: JAX access, directions, neighbours, probes, scores and comparisons."""

import csv
import json
import shutil
from functools import partial

import jax
import numpy as np
import pytest
from helpers import EXPORT, ROOT, RUN

import advae_jax
from advae_jax import UserError, compare, fit_prior, perturb, probe
from advae_jax.evaluation.disentanglement import disentanglement
from advae_jax.models.interface import untrained_params
from advae_jax.scoring import by_sentence
from advae_jax.studies.probes import cross_validated
from advae_jax.syntax.factors import factors

A, B = "a man is holding a box .", "two girls are singing in the park ."


@pytest.fixture(scope="module")
def held_out(run):
    return [sentence.text for sentence in run.workdir.held_out("valid")[:200]]


def test_the_documented_examples_run(tmp_path, monkeypatch):
    page = (ROOT / "docs/studies.md").read_text("utf-8")
    code, names = page.partition("## In JAX")[2].split("```python\n")[1].partition("```")[0], {}
    exec(code, names)
    assert names["gradient"].shape == (4, *names["run"].latent_shape)
    assert np.abs(names["gradient"]).max(axis=(0, 2)).min() > 0
    assert names["losses"][-1] < names["losses"][0] / 2
    before, after = (
        p["latent_reader"]["queries"] for p in (names["run"].params, names["weights"][0])
    )
    assert not np.allclose(before, after)


def test_step_0_is_the_untrained_network_with_its_cutter(run):
    for folder in (RUN, EXPORT):
        untrained = advae_jax.load(folder, step=0)
        first = untrained_params(run.module, run.settings.seed)
        jax.tree.map(np.testing.assert_array_equal, untrained.params, first)
        assert untrained.spans(A) == run.spans(A)
        assert (untrained.network.prior, untrained.folder.role_scores(0)) == (None, None)
    with pytest.raises(UserError, match="untrained"):
        untrained.export("anywhere")


def test_a_direction_is_a_difference_of_means_and_moves_only_its_variable(run):
    z, direction = run.encode([A, B]), run.direction([A, A], B, "subj")
    np.testing.assert_allclose(direction[0], z[1, 0] - z[0, 0], atol=1e-5)
    assert not direction[1:].any()
    assert run.move(A, direction).text == run.swap(A, B, "subj").text != A
    assert [edit.changed for edit in run.move([A, B], direction, 0)] == [False, False]
    assert run.move(A, run.direction(A, B)).text == run.decode(z[1])[0]


def test_a_traversal_sets_one_dimension(run):
    z, edits = run.encode(A)[0], run.traverse(A, "verb", 2, [-4, 4])
    assert [np.argwhere(edit.z != z).tolist() for edit in edits] == [[[1, 2]]] * 2
    assert [edit.z[1, 2] for edit in edits] == [-4, 4]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run.direction([], A), "each of its two lists"),
        (lambda run: run.move(A, np.zeros(run.latent_shape)), "isn't all zeros"),
        (lambda run: run.move(A, np.ones(3)), "of shape"),
        (lambda run: run.move(A, np.ones(run.latent_shape), np.nan), "numbers within"),
        (lambda run: run.traverse(A, 0, 999), "dimension must be"),
        (lambda run: run.traverse(A, 0, 0, []), "Give 1 to"),
        (lambda run: run.neighbours(A, [""]), "no sentence that this model can read"),
        (lambda run: run.probe([A, B], ["x", "y"]), "by name"),
        (lambda run: run.probe([A, B], {"kind": ["x"]}), "1 labels, for 2"),
        (lambda run: run.probe([A, B] * 9, {"kind": ["x", "y"] * 9}), "distinct sentences"),
    ],
)
def test_bad_input(run, call, message):
    with pytest.raises(UserError, match=message):
        call(run)


def test_neighbours_share_the_variables_phrase_and_keep_their_rows(run, held_out, monkeypatch):
    wanted = ["a man is singing .", "a man is eating an apple ."]
    corpus = ["", "so " * 40, *held_out, A, *wanted, *wanted]
    found = run.neighbours(A, corpus, "subj", count=2)
    assert [(n.phrase, round(n.distance, 4)) for n in found] == [("a man", 0)] * 2
    everything = run.neighbours(A, corpus, "subj", count=1000)
    assert {n.text for n in everything} == {*held_out, *wanted} - {A}
    assert all(corpus.index(n.text) == n.row for n in everything)
    assert [n.distance for n in everything] == sorted(n.distance for n in everything)
    monkeypatch.setattr("advae_jax.editing.run.Index", None)  # it isn't encoded again
    (by_verb,) = run.neighbours([B], list(corpus), "verb", count=1)
    assert "singing" in by_verb[0].phrase


def test_a_probe_finds_a_label_only_where_it_is(run, held_out):
    labels = [text.split()[0] == "the" for text in held_out]
    found = run.probe(held_out, {"definite": [None, *labels[1:]]}, balanced=True)
    subject, *_, last = found.rows
    assert (subject.sentences, len(found.notes)) == (199, 1)
    assert subject.trained.interval[0] > 0.8 > 0.7 > max(subject.shuffled.value, last.trained.value)
    assert subject.untrained != subject.trained


def test_copies_of_a_sentence_never_train_its_probe():
    rng, groups = np.random.default_rng(0), np.arange(300) // 5
    noise, classes = rng.standard_normal((60, 80))[groups], rng.integers(2, size=60)[groups]
    assert cross_validated(noise, classes, groups, False, 0)[0] < 0.7
    assert cross_validated(noise, classes, np.arange(300), False, 0)[0] > 0.95


def test_the_probe_command(held_out, tmp_path, capsys):
    rows = [["text", "$first$"], *([t, t.split()[0] == "the"] for t in held_out), ["", True]]
    with (tmp_path / "a.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    flags = [f"--workdir={RUN}", f"--sentences={tmp_path}/a.csv", "--column=text"]
    with pytest.raises(UserError, match="column of labels"):
        probe.main([*flags, "--labels=tense"])
    probe.main(flags := [*flags, "--labels=$first$", f"--output={tmp_path}"])
    assert "z0 (subj)" in capsys.readouterr().out
    saved = list(csv.DictReader((tmp_path / "probes.csv").open()))
    assert [row["condition"] for row in saved] == ["trained", "untrained", "shuffled"] * 4
    assert (tmp_path / "probes.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(UserError, match="in the way"):
        probe.main(flags)


def test_mig_and_dci_of_perfect_constant_and_duplicated_codes():
    truth = np.random.default_rng(0).integers(4, size=(600, 3))
    labels = {name: column.tolist() for name, column in zip("abc", truth.T, strict=True)}
    perfect = truth[:, :, None].astype(float)
    codes = (
        perfect,
        np.zeros_like(perfect),
        np.hstack([perfect, perfect]),
        perfect.repeat(2, axis=2),
    )
    perfect, constant, twice, within = (disentanglement(z, labels) for z in codes)
    assert min(perfect["by_dimension"].values()) > 0.98
    assert perfect["informativeness"] == 1
    assert [np.argmax(row) for row in perfect["importance"].values()] == [0, 1, 2]
    assert max(constant["by_dimension"].values()) < 1e-9
    assert constant["informativeness"] == pytest.approx(1 / 4)
    assert twice["by_variable"]["mig"] == within["by_dimension"]["mig"] == 0
    assert (
        twice["by_variable"]["disentanglement"] > 0.8 > 0.65 > twice["by_variable"]["completeness"]
    )
    assert min(within["by_variable"].values()) > 0.8
    assert disentanglement(codes[0], {"rare": [1] + [0] * 599, "none": [None] * 600}) is None


def test_factors_of_a_parse(parser):
    texts = ["The dogs were n't fed by Ann .", "Will she buy a car ?", "He likes it .", "Oh dear !"]
    found = factors(parser.parse(texts))
    assert {name: column for name, column in found.items() if name != "verb head"} == {
        "tense": ["past", "future", "present", None],
        "negation": ["yes", "no", "no", None],
        "number": ["plural", "singular", "singular", None],
        "voice": ["passive", "active", "active", None],
        "question": ["no", "yes", "no", "no"],
        "subj head": ["dogs", "she", "he", None],
        "dobj head": [None, "car", "it", None],
        "pobj head": ["ann", None, None, None],
    }


def test_cannot_is_a_negation_of_no_tense(parser):
    found = factors(parser.parse(["We cannot stay ."]))
    assert (found["negation"], found["tense"]) == (["yes"], [None])


def test_a_score_has_its_words_and_a_true_error(run):
    odd = "a man is holding a singing ."
    usual, strange = run.score_words([A, odd])
    assert usual.words == (*A.split(), "</s>")
    assert usual.total == pytest.approx(run.score(A)[0]) == pytest.approx(8 * usual.per_word)
    assert strange.words[strange.by_word.argmin()] == "singing"
    seeds = [run.score_words(odd, seed=seed) for seed in range(20)]
    spread, told = np.std([s.total for s in seeds]), np.mean([s.error for s in seeds])
    assert 0.5 < spread / told < 2


def test_comparisons_are_paired(run, held_out, capsys):
    same = by_sentence.compare(run, run, held_out)
    assert {measure.interval for measure in same.measures.values()} == {(0, 0)}
    a = np.random.default_rng(0).normal(0, 10, 400)
    assert by_sentence.paired(a, a + 0.1, 0).interval == pytest.approx((0.1, 0.1))
    nll = by_sentence.compare(advae_jax.load(RUN, 0), run, split="valid").measures["nll"]
    assert nll.interval[0] < nll.b - nll.a < nll.interval[1] < 0
    compare.main([str(RUN), str(RUN), "--steps", "750", "1500"])
    assert "kl_z3" in capsys.readouterr().out


def test_an_earlier_step_can_have_its_prior(workdir):
    with pytest.raises(UserError, match=r"fit_prior .*--step=750"):
        advae_jax.load(workdir, 750).sample(prior="learned")
    newest = (workdir / "priors/1500.npz").read_bytes()
    fit_prior.main([f"--workdir={workdir}", "--step=750"])
    assert len(set(advae_jax.load(workdir, 750).sample(20, prior="learned"))) > 10
    assert (workdir / "priors/1500.npz").read_bytes() == newest
    with pytest.raises(UserError, match="of a workdir"):
        advae_jax.load(shutil.copytree(EXPORT, workdir / "export")).fit_prior()


def test_the_commands(run, tmp_path, capsys):
    def records(*arguments):
        perturb.main([*arguments, f"--workdir={RUN}", "--format=jsonl", A])
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    (tmp_path / "a.txt").write_text(A)
    (tmp_path / "b.txt").write_text(f"{B}\n\na man is singing .")
    of_subject = partial(records, "--variable=subj")
    (moved,) = of_subject(
        "move", f"--start={tmp_path}/a.txt", f"--end={tmp_path}/b.txt", "--amount=2"
    )
    assert moved["text"] == run.swap(A, B, "subj").text
    assert len(of_subject("traverse", "--dimension=1", "--steps=3")) == 3
    near = of_subject("neighbours", f"--corpus={tmp_path}/b.txt")
    assert [(one["corpus_row"], one["phrase"]) for one in near] == [(3, "a man"), (1, "two girls")]
    (tmp_path / "c.txt").write_text("Two girls sing. They dance.\nA man is singing.")
    near = of_subject("neighbours", f"--corpus={tmp_path}/c.txt", "--split_sentences")
    assert sorted(one["corpus_row"] for one in near) == [1, 1, 2]
    (scored,) = records("score")
    assert len(scored["by_word"]) == 8
    assert scored["error"] > 0
    with pytest.raises(UserError, match="needs --corpus"):
        records("neighbours")
