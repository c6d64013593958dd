"""The `released` architecture against the outputs of the authors' own network."""

import re

import jax
import numpy as np
import pytest
from flax.traverse_util import unflatten_dict

from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.batches import Batch
from advae_jax.models import build_model
from advae_jax.models.interface import decoder_inputs, param_shapes, whole_sentences
from advae_jax.models.likelihood import undamaged_terms
from advae_jax.training.objectives import beta_vae

SIZES = {
    "model.embedding_size": 16,
    "model.width": 24,
    "model.decoder_width": 40,
    "model.latent_size": 40,
    "model.word_dropout": 0.0,
}


def our_name(name):
    name = re.sub(r"/(\d)/(halve|\w+_identifiers)", r"/\2_\1", name.removeprefix("weights/"))
    return "embedding/table" if name == "embedding" else re.sub(r"/(\d)/", r"/layers_\1/", name)


@pytest.fixture(scope="module")
def reference(shared):
    return dict(np.load(shared / "reference" / "advae_forward.npz"))


@pytest.fixture(scope="module")
def network(reference):
    model = build_model(to_settings(with_overrides(load_config("released"), SIZES)).model, 40)
    weights = {our_name(k): v.astype("f") for k, v in reference.items() if k.startswith("weights/")}
    params = unflatten_dict(weights, sep="/")
    assert jax.tree.map(np.shape, params) == jax.tree.map(np.shape, param_shapes(model))
    tokens = whole_sentences(
        Batch(reference["encoder_input"], 0 * reference["encoder_input"]),
        model.settings.mask_padding,
    )
    return model, params, tokens, (reference["z"] - reference["mean"]) / reference["std"]


def assert_matches(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0)


def test_posterior_attention_and_logits(reference, network):
    model, params, tokens, noise = network
    inputs = reference["decoder_input"]
    np.testing.assert_array_equal(decoder_inputs(tokens.ids), inputs)
    encoding, _, logits = jax.jit(model.apply)({"params": params}, tokens, noise, inputs)
    assert_matches(encoding.posterior.mean, reference["mean"])
    assert_matches(encoding.posterior.std, reference["std"])
    assert_matches(encoding.attention.mean(axis=2).swapaxes(0, 1), reference["attention"])
    assert_matches(logits, reference["logits"])


def test_loss(reference, network):
    model, params, tokens, noise = network
    batch = Batch(tokens.ids, np.zeros_like(tokens.ids))
    terms = undamaged_terms(model, params, batch, noise)
    total, count = beta_vae(terms.token_nll, terms.kl, ramp=1.0, beta=0.3)
    assert_matches(terms.token_nll.sum(axis=1), reference["nll"])
    assert_matches(total / count, reference["loss"])
