"""What every model must do. Each shipped config is shrunk, trained briefly and put through it."""

import csv
import dataclasses
import json
from functools import partial

import jax
import numpy as np
import pytest
from helpers import sentences, tiny_config
from scipy import stats

import advae_jax
from advae_jax.config import SHIPPED, load_config, to_settings
from advae_jax.data.vocabulary import END, PAD, START
from advae_jax.models import MODELS
from advae_jax.models.interface import decoder_inputs, whole_sentences
from advae_jax.runs.workdir import Workdir
from advae_jax.scoring.assessment import evaluate_run
from advae_jax.settings import FAMILIES
from advae_jax.training.start import train

# These bring no new model, but for `guided`, which test_backbone.py trains.
LEFT_OUT = {"quickstart", "damaged", "reduced", "tuned", "guided", "finetune"}
LEFT_OUT |= {"prose", "structured_short", "structured_roles"}
NAMES = sorted({path.stem for path in SHIPPED.glob("[!_]*.py")} - LEFT_OUT)
SENTENCES = sentences(
    "a dog runs .", "the old man is eating an apple in the park .", "two girls sing ."
)


def test_every_family_has_a_config():
    assert (
        {load_config(name).model.family for name in [*NAMES, "guided"]}
        == set(MODELS)
        == set(FAMILIES)
    )


@pytest.fixture(scope="module", params=NAMES)
def trained(request, tmp_path_factory):
    model = load_config(request.param).model
    changes = {
        "model.decoder_width": 24 if model.decoder_width else 0,
        "model.latent_layers": min(model.latent_layers, 1),
        "model.num_variables": 5 if model.cutter == "roles" else 4,
        "train.steps": 100,
        "train.ramp_start": 80,
        "train.checkpoint_every": 100,
    }
    workdir = Workdir(tmp_path_factory.mktemp(request.param))
    final = train(to_settings(tiny_config(request.param, changes)), workdir)
    return advae_jax.load(workdir.path), final


@pytest.fixture
def run(trained):
    return trained[0]


def noise_for(run, rows, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, *run.latent_shape), np.float32)


@partial(jax.jit, static_argnums=0)
def all_logits(model, params, z, inputs):
    return model.apply({"params": params}, z, inputs, method="decode")


def shaken(network):
    """Larger weights than so short a training gives, so that everything depends on its inputs."""
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: x + rng.normal(0, 0.5, x.shape).astype("f"), network.params)
    return dataclasses.replace(network, params=params)


def test_loss_falls(run):
    nll = [record["nll"] for record in run.workdir.log_records()]
    assert np.mean(nll[-5:]) < 0.85 * np.mean(nll[:2])


def test_restored_weights_are_the_saved_ones(trained):
    run, final = trained
    assert run.step == final.step == 100
    jax.tree.map(np.testing.assert_array_equal, run.network.params, final.trees["params"])


def test_no_future_token_reaches_a_prediction(run):
    z, network = noise_for(run, 3), run.network
    inputs = decoder_inputs(run.vocabulary.encode(SENTENCES, 16))
    before = all_logits(network.model, network.params, z, inputs)
    after = all_logits(network.model, network.params, z, inputs.at[:, 3:].set(20))
    np.testing.assert_array_equal(before[:, :3], after[:, :3])
    assert np.abs(before[:, 3] - after[:, 3]).max(axis=-1).min() > 1e-4


def test_every_variable_reaches_the_decoder(run):
    z, network = noise_for(run, 3), run.network
    inputs = decoder_inputs(network.model.targets(whole_sentences(network.batch(SENTENCES), True)))
    before = all_logits(network.model, network.params, z, inputs)
    for variable in range(run.latent_shape[0]):
        moved = z.copy()
        moved[:, variable] += 3
        assert not np.array_equal(before, all_logits(network.model, network.params, moved, inputs))


def test_rows_do_not_affect_each_other(run):
    batch, noise = run.network.batch(SENTENCES), noise_for(run, 3)
    together = run.network.terms(batch, noise)
    for row in range(3):
        alone = run.network.terms(batch.take([row]), noise[[row]])
        for one, of_all in zip(alone, together, strict=True):
            np.testing.assert_allclose(one[0], of_all[row], rtol=1e-5, atol=1e-5)


def test_amount_of_padding_matters_only_where_it_is_not_masked(run):
    noise = noise_for(run, 3)
    batch = run.network.batch(SENTENCES)
    short, long = (run.network.terms(batch.take(slice(3), n), noise) for n in (12, 16))
    alike = np.allclose(short.log_weight, long.log_weight, rtol=0, atol=1e-4)
    assert alike == run.settings.model.mask_padding


def uncached_greedy(network, z):
    breaks = network.model.breaks
    written = np.full((len(z), network.max_length + breaks), END, np.int32)
    for position in range(written.shape[1] - 1):
        logits = np.array(all_logits(network.model, network.params, z, decoder_inputs(written)))
        logits[..., [PAD] if breaks else [PAD, START]] = -np.inf
        written[:, position] = logits[:, position].argmax(axis=-1)
    return written


def test_cached_decoding_equals_uncached(run):
    z = noise_for(run, 3)
    for network in (run.network, shaken(run.network)):
        written, texts = uncached_greedy(network, z), network.generate_text(z)
        assert texts == run.vocabulary.decode(written, most=network.max_length - 1)


def test_the_cache_gives_every_positions_logits(run):
    """Greedy text could hide a wrong cache, by repeating one word. These are real sentences."""
    network, z = shaken(run.network), noise_for(run, 3)
    inputs = decoder_inputs(network.model.targets(whole_sentences(network.batch(SENTENCES), True)))
    expected = all_logits(network.model, network.params, z, inputs)
    assert np.abs(np.diff(expected[1, :10], axis=0)).max(axis=1).min() > 0.01
    apply = partial(network.model.apply, {"params": network.params})
    cache = jax.jit(partial(apply, length=inputs.shape[1], method="start"))(z)
    advance = jax.jit(partial(apply, method="advance"))
    for position in range(inputs.shape[1]):
        logits, cache = advance(cache, inputs[:, position, None], position)
        np.testing.assert_allclose(logits[:, 0], expected[:, position], atol=1e-3)


def test_conditional_kls_agree_with_monte_carlo(run):
    """Each variable's closed form, against draws of it with all that it depends on held fixed."""
    batch, noise, network = run.network.batch(SENTENCES), noise_for(run, 3), run.network
    tokens = whole_sentences(batch, run.settings.model.mask_padding)
    encoding, prior, _ = jax.jit(network.model.apply)(
        {"params": network.params}, tokens, noise, batch.ids
    )
    q, p = stats.norm(*encoding.posterior), stats.norm(*prior)
    draws = q.rvs((4000, *noise.shape), random_state=0)
    ratios = (q.logpdf(draws) - p.logpdf(draws)).sum(axis=-1)
    error = np.abs(network.terms(batch, noise).closed_form_kl - ratios.mean(axis=0))
    assert (error < 5 * ratios.std(axis=0) / np.sqrt(4000)).all()


def test_the_reported_kl_is_that_of_the_whole_posterior(run):
    """Larger weights couple the levels, which would show a closed form used where it is biased."""
    batch = run.network.batch(SENTENCES).take([0] * 2048)
    terms = shaken(run.network).terms(batch, noise_for(run, 2048))
    kl = terms.meaning_kl if run.settings.model.spelling_blocks else terms.kl
    difference = -(terms.log_weight + terms.meaning_nll.sum(axis=1)) - kl.sum(axis=1)
    assert abs(difference.mean()) < 4 * difference.std() / np.sqrt(2048) + 1e-3


def test_resampling_leaves_the_other_variables_bit_for_bit(run):
    z, variables = run.encode(SENTENCES[0])[0], np.arange(run.latent_shape[0])
    for variable in (0, variables[-1]):
        edit = run.resample(SENTENCES[0], variable, seed=1)
        np.testing.assert_array_equal((edit.z != z).any(axis=1), variables == variable)
    below = run.resample(SENTENCES[0], 0, seed=1, redraw_below=True)
    np.testing.assert_array_equal(
        (below.z != z).any(axis=1),
        (variables == 0) | (variables >= run.settings.model.num_variables),
    )


def test_a_variable_is_redrawn_from_its_prior_given_the_levels_above(run):
    z, noise, network = noise_for(run, 3), noise_for(run, 3, seed=1), run.network
    prior = jax.jit(partial(network.model.apply, {"params": network.params}, method="prior"))
    last = np.arange(run.latent_shape[0]) == run.latent_shape[0] - 1
    expected = prior(z).sample(noise)
    np.testing.assert_allclose(network.redraw(z, noise, last)[:, -1], expected[:, -1], atol=1e-5)
    # A sample is consistent with its own upper levels, and the top level is N(0, I).
    sample = network.prior_sample(noise)
    np.testing.assert_allclose(prior(sample).sample(noise), sample, atol=1e-5)
    np.testing.assert_array_equal(sample[:, :4], noise[:, :4])
    assert np.array_equal(sample, noise) == (run.settings.model.levels == 1)


def test_edits(run):
    a, b = SENTENCES[:2]
    rebuilt_a, rebuilt_b = run.decode(run.encode([a, b]))
    assert run.swap(a, a, 1).text == rebuilt_a
    assert run.swap(a, b, range(run.latent_shape[0])).text == rebuilt_b
    assert [edit.text for edit in run.interpolate(a, b, steps=2)] == [rebuilt_a, rebuilt_b]
    assert len(run.sample(3)) == 3


def test_attention_to_earlier_variables_is_kept_apart(run):
    if not run.network.model.has_attention:
        with pytest.raises(advae_jax.UserError, match="has no attention"):
            run.attention(SENTENCES[0])
        return
    attention = run.attention(SENTENCES[0])
    assert attention.weights.shape == (run.latent_shape[0], len(attention.tokens))
    reads_earlier = np.arange(run.latent_shape[0]) < (8 if run.settings.name == "structured" else 0)
    np.testing.assert_array_equal(attention.to_latents[0] > 0, reads_earlier)


def test_the_module_works_under_jax_transformations(run):
    batch, z = run.batch(SENTENCES), noise_for(run, 3)

    def log_likelihood(z):
        return run.module.apply({"params": run.params}, z, batch, method="log_likelihood")

    def means(params):
        return run.module.apply({"params": params}, batch, method="posterior_of").mean

    @jax.jit
    def all_ways(z, along):
        return (
            jax.grad(lambda z: log_likelihood(z).sum())(z),
            jax.jvp(log_likelihood, (z,), (along,))[1],
            jax.vmap(log_likelihood)(jax.numpy.stack([z - along / 100, z + along / 100])),
            jax.jvp(means, (run.params,), (run.params,)),
        )

    along = noise_for(run, 3, seed=1)
    gradient, slope, (below, above), (mean, change) = all_ways(z, along)
    np.testing.assert_allclose((gradient * along).sum(axis=(1, 2)), slope, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose((above - below) * 50, slope, rtol=0.02, atol=0.01)
    np.testing.assert_allclose(mean, run.encode(SENTENCES), atol=1e-4)
    assert np.abs(change).max() > 0


def test_evaluation(run, parser, tmp_path, undrawn):
    evaluate_run(run, parser=parser, output=tmp_path, importance_samples=2)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert len(metrics["decoder"]["influence"]["subj"]) == run.latent_shape[0]
    assert len(metrics["likelihood"]["kl_per_level"]) == run.settings.model.levels
    assert (metrics["encoder"] is not None) == run.network.model.has_attention
    rows = list(csv.DictReader((tmp_path / "sentences.csv").open()))
    for name in ("nll", "kl"):
        mean = np.mean([float(row[name]) for row in rows])
        assert mean == pytest.approx(metrics["likelihood"][name], abs=1e-3)
    assert np.mean([row["rebuilt"] == "True" for row in rows]) == metrics["exact_reconstruction"]
    says_why = "no encoder scores" in (tmp_path / "report.html").read_text()
    assert says_why == (metrics["encoder"] is None)
