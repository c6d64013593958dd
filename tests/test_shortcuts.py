"""What is done for speed gives the result of the plain way."""

import dataclasses
import threading
from contextlib import closing
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import SIMPLEST, tiny_config

from advae_jax.config import to_settings
from advae_jax.data.batches import Batch, Batches
from advae_jax.data.corpus import load_corpus
from advae_jax.models import softmax
from advae_jax.syntax.parses import Parse, ParseAhead
from advae_jax.training.loop import batch_lengths
from advae_jax.training.optimizers import make_optimizer


def normal(*shapes):
    rng = np.random.default_rng(0)
    return [jnp.asarray(rng.standard_normal(shape, np.float32)) for shape in shapes]


@pytest.mark.parametrize("banned", [[], [0, 1, 2, 25], list(range(20))])
@pytest.mark.parametrize("scale", [0, 2])
def test_the_best_word_in_two_levels_is_the_best_of_all(banned, scale):
    x, first, rare, lifts = normal((300, 4), (21, 4), (200, 4), (300, 220))
    first, rare, banned = first.at[-1].mul(5), 4 * rare, np.isin(np.arange(220), banned)
    wanted = np.arange(300) % 7 > 0
    lifted = softmax.two_level_logits(x, first, rare) + scale * lifts
    expected = np.where(banned, -np.inf, lifted).argmax(axis=1)
    whole = jnp.vstack([first[:-1], rare])
    lift = softmax.Lift(lambda rows, words: scale * lifts[rows, words], scale * lifts.max(axis=1))
    found = jax.jit(partial(softmax.two_level_best, lift=lift))(x, first, whole, banned, wanted)
    assert (expected >= 20).sum() > 64  # more rare words than one chunk holds
    np.testing.assert_array_equal(found[wanted], expected[wanted])


@pytest.mark.parametrize("rare_share", [0, 0.1, 1])
def test_the_two_level_softmax_has_the_gradient_that_autodiff_gives(rare_share):
    x, first, rare, weights = normal((150, 4), (21, 4), (200, 4), (150,))
    rng = np.random.default_rng(0)
    words = np.where(
        rng.random(150) < rare_share, rng.integers(20, 220, 150), rng.integers(20, size=150)
    )

    def plain(x, first, rare, words):
        return softmax.nll_from_logits(softmax.two_level_logits(x, first, rare), words)

    def value_and_gradients(nll):
        total = jax.value_and_grad(lambda *trained: weights @ nll(*trained, words), (0, 1, 2))
        return jax.tree.leaves(jax.jit(total)(x, first, rare))

    for ours, usual in zip(*map(value_and_gradients, (softmax.two_level_nll, plain)), strict=True):
        np.testing.assert_allclose(ours, usual, rtol=1e-5, atol=2e-4)


def test_the_two_level_softmax_takes_weights_in_bfloat16():
    arrays, words = normal((150, 4), (21, 4), (200, 4)), np.arange(150)
    gradient = jax.jit(jax.grad(lambda *x: softmax.two_level_nll(*x, words).mean(), 2))
    coarse = gradient(*(x.astype(jnp.bfloat16) for x in arrays))
    np.testing.assert_allclose(coarse.astype(np.float32), gradient(*arrays), rtol=1e-5, atol=2e-3)


def test_muon_on_stacks_is_muon_on_each_weight():
    a, b, c, d, e = normal((4, 6), (4, 6), (6, 4), (6,), (4, 6))
    grads = {"a": {"kernel": a, "bias": d}, "b": {"kernel": b}, "c": {"kernel": c}, "table": e}
    kernel = optax.contrib.MuonDimensionNumbers()
    marks = {name: {"kernel": kernel} for name in "bc"}
    marks |= {"a": {"kernel": kernel, "bias": None}, "table": None}
    plain = optax.contrib.muon(
        -1.0, beta=0.9, adam_b2=0.99, consistent_rms=0.2, muon_weight_dimension_numbers=marks
    )
    found, expected = (
        jax.tree.leaves(jax.jit(optimizer.update)(grads, optimizer.init(grads), grads)[0])
        for optimizer in (make_optimizer(to_settings(tiny_config()).train), plain)
    )
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    "changes", [{}, {"data.max_length": 9, "data.too_long": "cut"}, {"train.steps_per_call": 2}]
)
def test_the_lengths_compiled_ahead_are_those_of_the_batches(changes):
    settings = to_settings(tiny_config("advae", SIMPLEST | {"train.length_buckets": 3} | changes))
    corpus = load_corpus(settings.data)
    settings = dataclasses.replace(settings, data=corpus.settings)
    ids = corpus.vocabulary.encode(corpus.splits["train"], settings.data.max_length)
    np.testing.assert_array_equal(Batch(ids, ids).lengths(), corpus.lengths)
    lengths = batch_lengths(settings, corpus)
    batches = Batches(Batch(ids, ids), settings.train.batch_size, lengths, 0)
    met = {batches.take(step, 1).ids.shape[-1] for step in range(batches.steps_per_epoch)}
    assert sorted(met) == lengths


class Slow:
    name = "slow"

    def __init__(self):
        self.may_go, self.seen = threading.Event(), []

    def parse(self, sentences):
        assert self.may_go.wait(60)
        if "bad" in sentences:
            raise ValueError("can't parse")
        self.seen += sentences
        return [Parse((text,), ("X",), (0,), ("ROOT",)) for text in sentences]


def test_parsing_ahead_waits_for_nothing_parses_once_and_passes_errors_on():
    slow = Slow()
    with closing(ParseAhead(slow)) as parser:
        parser.begin(["a", "b", "a"])
        slow.may_go.set()
        assert [parse.words for parse in parser.parse(["b", "", "c"])] == [("b",), (), ("c",)]
        assert slow.seen == ["a", "b", "c"]
        with pytest.raises(ValueError, match="can't parse"):
            parser.parse(["bad"])
