"""Hands a network to the evaluation, which knows only functions and arrays."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from advae_jax.data.batches import Batch
from advae_jax.data.sentence import Sentence
from advae_jax.editing.faithful import Request, faithful_tokens, spliced, swap_requests
from advae_jax.evaluation.model import Model
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.protocol import Options, score_decoder
from advae_jax.inference.network import HostLatents, Network
from advae_jax.metrics import Scores
from advae_jax.syntax.roles import ROLES


def protocol_model(
    network: Network, sentences: Sequence[Sentence] = (), redraw_below: bool = False
) -> Model:
    """The protocol names a sentence by its words alone. `sentences` are those that it will."""
    shape = network.settings.model.latent_shape
    by_words = {str(sentence): sentence for sentence in sentences}

    def batch(named: Sequence[str]) -> Batch:
        return network.batch([by_words[words] for words in named])

    def attend(named: Sequence[str]) -> np.ndarray:
        return np.asarray(network.attention(batch(named)).mean(axis=2))

    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        chosen = np.arange(shape[0]) == variable
        return network.redraw(
            z, noise, network.with_levels_below(chosen) if redraw_below else chosen
        )

    return Model(
        shape,
        decode=lambda z: network.vocabulary.decode(network.generate(z)),
        encode=lambda named: network.posterior(batch(named))[0],
        attend=attend if network.model.has_attention else None,
        sample=network.prior_sample,
        resample=resample,
    )


def with_learned_prior(network: Network) -> Model:
    def resample(z: HostLatents, variable: int, noise: HostLatents) -> HostLatents:
        return network.learned_redraw(z, noise, np.arange(z.shape[1]) == variable)

    return replace(protocol_model(network), sample=network.learned_sample, resample=resample)


def role_scores(network: Network) -> Scores:
    """Γ_dec as the run's own settings ask for it."""
    config = network.settings.eval
    parser = load_parser(config.parser)
    return score_decoder(protocol_model(network), parser, Options(config.samples))["decoder"]


def with_text_swaps(model: Model, network: Network) -> Model:
    if not network.cutter:
        return model

    @lru_cache(len(ROLES))  # the splices are of the pairs that have just been swapped faithfully
    def requests(firsts: tuple[str, ...], seconds: tuple[str, ...], variable: int) -> list[Request]:
        return swap_requests(network, firsts, seconds, [variable])

    def faithful(firsts: Sequence[str], seconds: Sequence[str], variable: int) -> list[str]:
        return faithful_tokens(network, requests(tuple(firsts), tuple(seconds), variable))

    def splice(firsts: Sequence[str], seconds: Sequence[str], variable: int) -> list[str]:
        asked = requests(tuple(firsts), tuple(seconds), variable)
        return [" ".join(spliced(network, request).tokens) for request in asked]

    return replace(model, faithful_swap=faithful, splice=splice, phrase_of=network.phrase_of)
