"""Hands a network to the evaluation, which knows only functions and arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advae_jax.data.sentence import Sentence
from advae_jax.evaluation.fluency import as_written
from advae_jax.evaluation.model import Model
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.protocol import Options, score_decoder
from advae_jax.inference.network import HostLatents, Network
from advae_jax.metrics import Scores
from advae_jax.priors.learned import Learned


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

    return Model(
        shape,
        decode=network.generate,
        encode=lambda named: network.means(found(named)),
        attend=attend if network.model.has_attention else None,
        sample=network.prior_sample,
        resample=resample,
        text_of=text_of if network.settings.data.pieces else str,
        meanings=lambda named: network.meanings(network.batch(found(named))),
    )


def with_learned_prior(network: Network) -> Model:
    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        return Learned(network).vary_sample(z, noise, np.arange(z.shape[1]) == variable)

    return replace(protocol_model(network), sample=Learned(network).sample, resample=resample)


def role_scores(network: Network) -> Scores:
    """Γ_dec as the run's own settings ask for it."""
    config = network.settings.eval
    parser = load_parser(config.parser)
    return score_decoder(protocol_model(network), parser, Options(config.samples))["decoder"]
