"""Formulas against values worked out on paper or known exactly."""

from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from advae_jax.config import load_config, to_settings
from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import END, PAD, UNKNOWN, Form
from advae_jax.inference.likelihood import (
    active_units,
    even_noise,
    mutual_information,
    sampled_from,
)
from advae_jax.models import agreement
from advae_jax.models.dropout import Dropout, keep_mask
from advae_jax.models.gaussian import Gaussian, kl_divergence, standard_normal
from advae_jax.models.generation import greedy, nucleus
from advae_jax.studies.neighbours import highest
from advae_jax.training.damage import draw_shift, shifted
from advae_jax.training.objectives import beta_vae, max_kl
from advae_jax.training.schedules import BetaSchedule, kl_ramp, learning_rate


def gaussian(mean, std):
    return Gaussian(jnp.array([[mean]], float), jnp.array([[std]], float))


def test_kl_closed_form():
    q = gaussian(
        [1, 0], [1, 2]
    )  # ½ · 1² from the first dimension, ½ (4 − 1) − ln 2 from the second
    assert kl_divergence(q, standard_normal(q.mean)) == pytest.approx(2 - np.log(2))
    assert kl_divergence(q, q) == 0
    # ln(2 / 1) + (1 + 2²) / (2 · 2²) − ½
    assert kl_divergence(gaussian([1], [1]), gaussian([3], [2])) == pytest.approx(np.log(2) + 1 / 8)
    density = stats.norm.logpdf([0.5, 0.5], [1, 0], [1, 2]).sum()
    assert q.log_density(jnp.full((1, 1, 2), 0.5)) == pytest.approx(density)


def linear_gaussian_bound(mean_factor, std, samples):
    """z ~ N(0, 1) and x | z ~ N(z, 1), so x ~ N(0, 2), and the true posterior is N(x/2, ½)."""
    x = np.random.default_rng(5).normal(0, np.sqrt(2), 3000)

    def terms(batch, noise, spelling):
        rows = batch.ids[:, 0]
        q = stats.norm(mean_factor * x[rows], std)
        z = q.mean() + std * noise[:, 0, 0]
        nll = -stats.norm.logpdf(x[rows], z)
        log_weight = stats.norm.logpdf(z) - nll - q.logpdf(z)
        return SimpleNamespace(token_nll=nll[:, None], kl=0, log_weight=log_weight)

    model, rows = SimpleNamespace(latent_shape=(1, 1)), np.arange(len(x))[:, None]
    network = SimpleNamespace(terms=terms, settings=SimpleNamespace(model=model))
    result = sampled_from(network, Batch(rows, rows), samples).summary(2 * len(x))
    return result, -stats.norm.logpdf(x, 0, np.sqrt(2)).mean()


def test_bound_is_exact_with_the_true_posterior():
    result, exact = linear_gaussian_bound(0.5, np.sqrt(0.5), samples=3)
    assert result["nll_bound"] == pytest.approx(exact)
    assert result["perplexity_bound"] == pytest.approx(np.exp(exact / 2))  # two tokens a sentence


def test_bound_tightens_to_the_exact_likelihood():
    results = [linear_gaussian_bound(0.0, 1.5, samples) for samples in (1, 10, 500)]
    one, ten, many = (result["nll_bound"] - exact for result, exact in results)
    assert one > 0.5 > ten > 0.02 > abs(many)


def test_mutual_information_and_active_units():
    noise, ones = np.random.default_rng(0).normal(size=(400, 1, 2)), np.ones((400, 1, 2))
    assert mutual_information(0 * ones, ones, noise) == pytest.approx(0, abs=1e-9)
    mean = np.zeros((400, 1, 2))
    mean[::2, 0, 0] = 50  # z tells which half the sentence is in: one bit
    assert mutual_information(mean, ones, mean + noise) == pytest.approx(np.log(2))
    assert active_units(mean) == 1


def test_objectives():
    nll = jnp.array([[1.0, 4.0, 0.0], [2.0, 2.0, 2.0]])
    kl = jnp.array([[12.0, 6.0], [0.0, 3.0]])
    assert beta_vae(nll, kl, ramp=0.5, beta=0.2) == pytest.approx((11 + 2.1, 2))
    # The floors are 12/4 and 3/4, so only the first token is raised, to 3. Padding isn't.
    assert max_kl(nll, nll > 0, kl, ramp=1.0, beta=4.0) == (13, 5)
    assert max_kl(nll, nll > 0, kl, ramp=0.0, beta=4.0) == (11, 5)


def test_schedules_count_absolute_steps():
    damaged = to_settings(load_config("damaged")).train
    steps = jnp.array([0, 149, 800, 1200, 1600, 3400, 4000, 9000])
    for settings in (replace(damaged, steps=10), replace(damaged, steps=9000)):
        np.testing.assert_allclose(kl_ramp(settings, steps), [0, 0, 0, 0.5, 1, 1, 1, 1])
        rates = learning_rate(settings, steps) / settings.learning_rate
        np.testing.assert_allclose(rates, [1 / 150, 1, 1, 1, 1, 0.525, 0.05, 0.05], rtol=1e-5)


def test_beta_drops_when_perplexity_stops_falling_and_ends_at_the_last():
    schedule, seen = BetaSchedule(5), []
    for perplexity in (50, 40, 41, 30, 30, 20, 21):
        schedule = schedule.after_check(perplexity, final_beta=3)
        seen.append((schedule.beta, schedule.finished))
    assert seen == [(beta, False) for beta in (5, 5, 4, 4, 3, 3)] + [(3, True)]


def test_damage():
    ids, shift = jnp.array([[10, 11, 12, END, PAD, PAD]] * 2), jnp.array([-1, 4])
    moved = shifted(Batch(ids, 0 * ids), shift, 6, masked=False)
    assert moved.ids.tolist() == [[11, 12, END, PAD, PAD, UNKNOWN], [UNKNOWN] * 4 + [10, 11]]
    hidden = shifted(Batch(ids, 0 * ids), shift, 6, masked=True)
    assert hidden.visible.tolist() == [[0, 1, 1, 1, 0, 0], [1, 1, 0, 1, 0, 0]]
    assert hidden.positions[hidden.visible].tolist() == [0, 1, 2, 4, 5, 7]


@pytest.mark.parametrize(("length", "dropped", "kept"), [(16, 6, 11), (64, 24, 44)])
def test_damage_ranges_scale_with_the_length_limit(length, dropped, kept):
    keys = jax.random.split(jax.random.key(0), 4000)
    shifts = np.array(jax.vmap(lambda key: draw_shift(key, 0.75, length))(keys))
    assert set(shifts) == {*range(-dropped, 1), *range(length - kept, length + 1)}
    assert (shifts > 0).mean() == pytest.approx(0.375, abs=0.03)


def test_dropout_masks_are_independent_at_the_stated_rate():
    keys = jax.random.split(jax.random.key(0), 2)
    first, second = (np.array(keep_mask(key, 0.3, 400_000)) for key in keys)
    assert first.mean() == pytest.approx(0.7, abs=0.003)
    for other in (second, np.roll(first, 1), np.roll(first, 128)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.006
    ones = jnp.ones(1000)
    assert set(Dropout(0.5).apply({}, ones, rngs={"dropout": keys[0]}).tolist()) == {0, 2}
    assert (Dropout(0.5).apply({}, ones) == 1).all()


@pytest.mark.parametrize("words", [3, 128, 129, 256, 300])
def test_greedy_is_argmax_and_takes_the_first_of_equals(words):
    one_best = np.eye(words, dtype=np.float32)
    logits = np.concatenate([one_best, one_best + one_best[::-1], np.full((1, words), -np.inf)])
    np.testing.assert_array_equal(jax.jit(greedy)(logits, 0), logits.argmax(axis=1))


def test_decoding_rules():
    assert greedy(jnp.array([[0.0, 2.0, 2.0], [-1.0, -jnp.inf, -0.5]]), 0).tolist() == [1, 2]
    logits = jnp.log(jnp.tile(jnp.array([0.2, 0.5, 0.3]), (4000, 1)))
    keys = jax.random.split(jax.random.key(0), 4000)

    def shares(temperature, top_p):
        return np.bincount(nucleus(keys, temperature, top_p)(logits, 0), minlength=3) / 4000

    np.testing.assert_allclose(shares(1.0, 0.7), [0, 5 / 8, 3 / 8], atol=0.025)
    np.testing.assert_allclose(shares(0.5, 1.0), np.array([4, 25, 9]) / 38, atol=0.025)


def test_a_verbs_forms_share_the_probability_of_its_subjects():
    verbs = agreement.verbs((Form(0, 1, 2), Form(3, 4, 3), Form(5, 6, 6)), 8)  # am; was; walk
    odds = np.log([3.0, 1 / 4])  # "I" has .2, and of the rest a singular has three quarters
    shares = np.exp(-agreement.form_nll(verbs.takers, odds))
    np.testing.assert_allclose(shares, [0.6, 0.2, 0.2, 0.8, 0.2, 0.6, 0.4, 1], rtol=1e-5)
    ways, _ = agreement.corrections(verbs.takers[:3], odds)
    np.testing.assert_array_equal(ways, [[1, 0], [-1, 0], [0, 1]])


def test_the_highest_cosines_are_those_of_a_full_sort():
    cosines = np.random.default_rng(0).integers(200, size=(20, 1000)) / 200  # with many ties
    for count in (1, 6, 2000):
        expected = np.argsort(-cosines, kind="stable")[:, :count]
        np.testing.assert_array_equal(highest(cosines, count), expected)


@pytest.mark.parametrize("size", [1, 4])
def test_even_noise_is_standard_normal_and_errs_less(size):
    noise = np.stack([even_noise(6, (2, size), seed) for seed in range(1000)])
    first = noise[:, 0].reshape(1000, -1)
    assert all(stats.kstest(column, "norm").pvalue > 0.001 for column in first.T)
    np.testing.assert_allclose(np.corrcoef(first.T), np.eye(2 * size), atol=0.12)
    independent = np.sqrt(2 / (6 * size))  # the deviation of a mean of squares
    assert (noise[:, :, 0] ** 2).mean(axis=(1, 2)).std() < 0.6 * independent
