"""Hands a network to the evaluation, which knows only functions and arrays."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtr

from advae_jax.data.sentence import Sentence
from advae_jax.evaluation.fluency import as_written
from advae_jax.evaluation.model import Model
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.protocol import Options, score_decoder
from advae_jax.inference.network import HostLatents, Network
from advae_jax.metrics import Scores
from advae_jax.priors.learned import Learned

MOST_DRAWN_FROM = 1000  # sentences


def protocol_model(
    network: Network, sentences: Sequence[Sentence] = (), redraw_below: bool = False
) -> Model:
    """The protocol names a sentence by its words alone. `sentences` are those that it will."""
    shape = network.settings.model.latent_shape
    by_words = {str(sentence): sentence for sentence in sentences}

    def found(named: Sequence[str]) -> list[Sentence]:
        return [by_words[words] for words in named]

    def attend(named: Sequence[str]) -> np.ndarray:
        return network.attention_to_words(found(named)).mean(axis=2)

    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        chosen = np.arange(shape[0]) == variable
        return network.redraw(
            z, noise, network.with_levels_below(chosen) if redraw_below else chosen
        )

    def text_of(words: str) -> str:
        """Words that are neither the model's nor one of `sentences` were pasted together."""
        known = words if isinstance(words, Sentence) else by_words.get(words)
        return as_written(words) if known is None else known.text

    model = Model(
        shape,
        decode=network.generate,
        encode=lambda named: network.means(found(named)),
        attend=attend if network.model.has_attention else None,
        sample=network.prior_sample,
        resample=resample,
        text_of=text_of if network.settings.data.pieces else str,
        meanings=lambda named: network.meanings(network.batch(found(named))),
    )
    if network.settings.model.backbone and sentences:
        return _with_real_phrases(model, network, sentences[:MOST_DRAWN_FROM])
    return model


def _with_real_phrases(model: Model, network: Network, sentences: Sequence[Sentence]) -> Model:
    """Nothing has fitted a frozen encoder to N(0, I), whose draws decode to long nonsense. So each
    variable is drawn from its values in these sentences.
    """
    means = cache(lambda: network.means(sentences))

    def sample(noise: HostLatents) -> HostLatents:
        rows = (ndtr(noise[..., 0]) * len(sentences)).astype(int) % len(sentences)
        return means()[rows, np.arange(noise.shape[1])]

    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        return model.resample(z, variable, sample(noise))

    return replace(model, sample=sample, resample=resample)


def with_learned_prior(network: Network) -> Model:
    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        return Learned(network).vary_sample(z, noise, np.arange(z.shape[1]) == variable)

    return replace(protocol_model(network), sample=Learned(network).sample, resample=resample)


def role_scores(network: Network) -> Scores:
    """Γ_dec as the run's own settings ask for it."""
    config = network.settings.eval
    parser = load_parser(config.parser)
    is_frozen = network.settings.model.backbone and network.prior  # and no sentences are at hand
    model = with_learned_prior(network) if is_frozen else protocol_model(network)
    return score_decoder(model, parser, Options(config.samples))["decoder"]
