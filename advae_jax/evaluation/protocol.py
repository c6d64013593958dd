"""The whole protocol, for any model. docs/own-model.md shows it on a PyTorch model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from advae_jax.errors import UserError
from advae_jax.evaluation.agreement import agreement_cases
from advae_jax.evaluation.decoder import DecoderAnalyses, Pair, resampled_pairs
from advae_jax.evaluation.disentanglement import disentanglement
from advae_jax.evaluation.encoder import agreement, peaks_of, position_baseline, score_peaks
from advae_jax.evaluation.model import CHUNK, Model, chunks, decode_checked
from advae_jax.evaluation.scores import rate
from advae_jax.evaluation.swaps import (
    Agreed,
    Swap,
    agreement_rates,
    neighbour_swaps,
    subject_swaps,
    swap_rates,
)
from advae_jax.metrics import (
    DecoderSide,
    Disentanglement,
    EncoderSide,
    ProtocolScores,
    Scores,
    SwapSide,
)
from advae_jax.settings import MOST_SAMPLES
from advae_jax.syntax.factors import factors
from advae_jax.syntax.parses import Parse, Parser, Spans, expect, lagging, remembering
from advae_jax.syntax.roles import ROLES, core_roles, label_spans, tag_spans

MOST_FOR_FACTORS = 5000  # sentences
# Of the untrained control, unless the evaluation is full. It seldom ends a sentence, so it is slow.
CONTROL_SAMPLES = 256


@dataclass(frozen=True)
class Options:
    """How much the protocol measures, and its seed."""

    samples: int = 2000  # of the prior: the paper's T_dec
    resamplings: int = 1  # of each variable of each sample
    seed: int = 0
    full: bool = False  # every analysis of both papers
    progress: bool = False

    def __post_init__(self) -> None:
        if self.samples < 1 or not 1 <= self.resamplings <= 10_000 or self.seed < 0:
            raise UserError("Use 1 or more samples, 1 to 10,000 resamplings and a seed from 0 up.")
        if self.samples > MOST_SAMPLES:
            raise UserError(f"Use at most {MOST_SAMPLES:,} samples, not {self.samples:,}.")


def _ignore(*row: object) -> None:
    """For callers who don't want the sentences behind the scores."""


def encoder_scores(
    attention: np.ndarray, sentences: Sequence[str], parser: Parser, seed: int = 0
) -> Scores:
    """Γ_enc from an array of (sentences, variables, positions), or with layers second."""
    spans = [core_roles(parse) for parse in parser.parse(sentences)]
    return score_peaks(peaks_of(attention, len(sentences))[0], spans, seed=seed)


def decoder_scores(
    originals: Sequence[str], altered: Sequence[Sequence[str]], parser: Parser, seed: int = 0
) -> Scores:
    """Γ_dec from generated text: `altered[i][v]` is `originals[i]` with variable v redrawn."""
    if len(altered) != len(originals) or len({len(row) for row in altered}) != 1:
        raise UserError("`altered` needs a row for each original, with a sentence a variable.")
    analyses = DecoderAnalyses(remembering(parser), len(originals), len(altered[0]), full=False)
    analyses.add(
        [
            Pair(i, v, originals[i], text)
            for i, row in enumerate(altered)
            for v, text in enumerate(row)
        ]
    )
    return analyses.scores(seed)["decoder"]


def score_encoder(
    model: Model,
    parses: Sequence[Parse],
    options: Options,
    true_spans: Sequence[Spans] | None = None,
) -> EncoderSide:
    """Everything that attention to the parsed sentences shows."""
    seed, spans = options.seed, [core_roles(parse) for parse in parses]
    results: EncoderSide = {"encoder": None, "position_baseline": position_baseline(spans, seed)}
    if true_spans:
        results["true_spans"] = {
            "encoder": None,
            "position_baseline": position_baseline(true_spans, seed),
            "parser_agreement": agreement(spans, true_spans),
        }
    if model.attend is None:
        return results
    sentences = [" ".join(parse.words) for parse in parses]
    batches = (sentences[rows] for rows in chunks(len(sentences), "Attention", progress=False))
    peaks, *by_layer = np.concatenate([peaks_of(model.attend(b), len(b)) for b in batches], axis=1)
    results["encoder"] = score_peaks(peaks, spans, seed=seed)
    if true_spans:
        results["true_spans"]["encoder"] = score_peaks(peaks, true_spans, seed=seed)
    if options.full:
        results["encoder_by_layer"] = [score_peaks(layer, spans, seed=seed) for layer in by_layer]
        results["encoder_labels"] = score_peaks(peaks, list(map(label_spans, parses)), None, seed)
        results["encoder_tags"] = score_peaks(peaks, list(map(tag_spans, parses)), None, seed)
    return results


def score_decoder(
    model: Model,
    parser: Parser,
    options: Options,
    on_pair: Callable[[Pair], object] = _ignore,
    description: str = "Resampling",
) -> DecoderSide:
    """Everything that resampling shows."""
    samples, resamplings, seed = options.samples, options.resamplings, options.seed
    analyses = DecoderAnalyses(remembering(parser), samples, model.latent_shape[0], options.full)
    originals = {}
    written = resampled_pairs(model, samples, resamplings, seed, description, options.progress)
    for pairs in lagging(map(analyses.expect, written), by=8):
        analyses.add(pairs)
        for pair in pairs:
            originals[pair.sample] = pair.original
            on_pair(pair)
    words = [word for text in originals.values() for word in text.split()]
    return {
        **analyses.scores(seed),
        "samples": {
            "count": samples,
            "resamplings": resamplings,
            "distinct": len(set(originals.values())) / samples,
            "empty": sum(not text.strip(".!? ") for text in originals.values()) / samples,
            "unknown_rate": words.count("<unk>") / len(words) if words else None,
        },
    }


def score_swaps(
    model: Model,
    parser: Parser,
    sentences: Sequence[str],
    role_variables: dict[str, int | None],
    options: Options,
    on_swap: Callable[[Swap], object] = _ignore,
    on_text_swap: Callable[[str, Swap], object] = _ignore,
    on_rebuilt: Callable[[str, str], object] = _ignore,
    on_agreed: Callable[[Agreed], object] = _ignore,
) -> SwapSide:
    """Exact reconstruction, and each role's swap rates and agreement for each kind of swap.

    Sentences are paired at random, by the seed.
    """
    seed, parser = options.seed, remembering(parser)
    sentences = [sentences[row] for row in np.random.default_rng(seed).permutation(len(sentences))]
    kinds = ["latent", *["faithful"] * bool(model.faithful_swap), *["splice"] * bool(model.splice)]
    outcomes: dict[tuple[str, str], list[tuple[bool, bool]]] = defaultdict(list)
    cases = agreement_cases(parser.parse(sentences), seed) if model.encode else []
    needed, codes = {row for case in cases for row in (case.a, case.b)}, {}
    exact: list[bool] = []

    def written() -> Iterator[tuple[str, Iterator[Swap]]]:
        count = len(sentences) if model.encode else 0
        for rows in chunks(count, "Swapping", options.progress, CHUNK - 1):
            assert model.encode
            batch = sentences[rows.start : rows.stop + 1]  # one more: the last one's partner
            z, parses = np.asarray(model.encode(batch)), parser.parse(batch)
            rebuilt = decode_checked(model, z)
            for row, (sentence, text) in enumerate(zip(sentences[rows], rebuilt, strict=False)):
                exact.append(model.text_of(sentence) == model.text_of(text))
                on_rebuilt(sentence, text)
                if rows.start + row in needed:
                    codes[rows.start + row] = z[row].copy()
            for kind in kinds:
                yield kind, neighbour_swaps(model, parser, role_variables, parses, z, rebuilt, kind)

    for kind, swaps in lagging(written(), by=len(kinds)):
        for swap in swaps:
            outcomes[kind, swap.role].append((swap.transfer, swap.clean))
            (on_swap if kind == "latent" else partial(on_text_swap, kind))(swap)

    rates = {k: {role: swap_rates(outcomes[k, role], seed) for role in ROLES} for k in kinds}
    subject = role_variables.get("subj")
    results = {k: subject_swaps(model, subject, cases, sentences, codes, k) for k in kinds}
    for case, text in zip(cases, results["latent"], strict=False):
        a, b = sentences[case.a], sentences[case.b]
        on_agreed(Agreed(case.kind, a, b, text, case.expected, case.is_right(text)))
    share, interval = rate(exact, seed)
    return {
        "swap": rates["latent"],
        "swap_faithful": rates.get("faithful"),
        "swap_splice": rates.get("splice"),
        "agreement": agreement_rates(cases, results, seed),
        "reconstruction": {"exact": share, "exact_interval": interval},
        "exact_reconstruction": share,
        "exact_reconstruction_interval": interval,
    }


def score_factors(
    model: Model, sentences: Sequence[str], parses: Sequence[Parse], seed: int
) -> Disentanglement | None:
    if not (encode := model.meanings or model.encode):
        return None
    parts = chunks(min(len(sentences), MOST_FOR_FACTORS), "Factors", progress=False)
    codes = np.concatenate([encode(sentences[rows]) for rows in parts])
    return disentanglement(codes, factors(parses[: len(codes)]), seed)


def evaluate(
    model: Model,
    sentences: Sequence[str],
    parser: Parser,
    options: Options = Options(),
    *,
    untrained: Model | None = None,
    encoder_parser: Parser | None = None,
    true_spans: Mapping[str, Spans] | None = None,
    on_pair: Callable[[Pair], object] = _ignore,
    on_swap: Callable[[Swap], object] = _ignore,
    on_text_swap: Callable[[str, Swap], object] = _ignore,
    on_rebuilt: Callable[[str, str], object] = _ignore,
    on_agreed: Callable[[Agreed], object] = _ignore,
) -> ProtocolScores:
    """The scores of `model` on held-out `sentences`, which are tokens joined by spaces.

    `untrained` is scored too, as a control. `encoder_parser` replaces `parser` on the encoder
    side, as gold parses may. `true_spans` gives each sentence's known roles. `on_swap` gets the
    latent swaps, and `on_text_swap` the others, with their kind. `on_rebuilt` gets each sentence
    with its reconstruction, and `on_agreed` the swaps behind the agreement.
    """
    sentences = [" ".join(sentence.split()) for sentence in sentences]
    if not sentences or not all(sentences):
        raise UserError("Evaluation needs at least one sentence, and no empty ones.")
    parser = remembering(parser)
    expect(parser, sentences)
    decoder = score_decoder(model, parser, options, on_pair)
    parses = [
        parse
        for rows in chunks(len(sentences), "Parsing", options.progress)
        for parse in (encoder_parser or parser).parse(sentences[rows])
    ]
    known = [true_spans[sentence] for sentence in sentences] if true_spans else None
    encoder = score_encoder(model, parses, options, known)
    held = decoder["decoder"]["variable"]
    listeners = on_swap, on_text_swap, on_rebuilt, on_agreed
    results: ProtocolScores = {
        **encoder,
        **decoder,
        **score_swaps(model, parser, sentences, held, options, *listeners),
        "sentences": len(sentences),
        "parser": parser.name,
        "encoder_parser": (encoder_parser or parser).name,
        "seed": options.seed,
    }
    if options.full:
        results["factors"] = score_factors(model, sentences, parses, options.seed)
    if untrained:
        samples = options.samples if options.full else min(options.samples, CONTROL_SAMPLES)
        plain = Options(samples, seed=options.seed, progress=options.progress)
        control = score_decoder(untrained, parser, plain, description="Untrained control")
        results["untrained"] = {
            "encoder": score_encoder(untrained, parses, plain)["encoder"],
            "decoder": control["decoder"],
        }
        if options.full:
            results["untrained"]["factors"] = score_factors(
                untrained, sentences, parses, options.seed
            )
    return results
