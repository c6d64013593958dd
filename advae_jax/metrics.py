"""The scores as typed records. Each is a dictionary, and `Metrics` is metrics.json.

What is undefined is None. docs/evaluation.md defines each score.
"""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

Interval = list[float] | None  # the two ends of a 95% interval
Side = Literal["encoder", "decoder"]
SIDES: tuple[Side, Side] = ("encoder", "decoder")
# Three kinds of swap, which are never mixed, and their keys in metrics.json.
SWAP_KINDS = {"latent": "swap", "faithful": "swap_faithful", "splice": "swap_splice"}
FIT_ROLES = ("subj", "verb", "dobj")


class Scores(TypedDict):
    """One influence matrix. Its dictionaries go by role or label, and their lists by variable."""

    D: float | None
    D_interval: Interval
    N: int | None
    undefined: list[str]
    influence: dict[str, list[float | None]]
    influence_interval: dict[str, list[Interval]]
    cases: dict[str, list[int]]
    gap: dict[str, float | None]
    gap_interval: dict[str, Interval]
    variable: dict[str, int | None]
    certainty: dict[str, float | None]
    positions: NotRequired[dict[str, int]]  # of the position baseline's pointers


class TrueSpanScores(TypedDict):
    encoder: Scores | None
    position_baseline: Scores
    parser_agreement: dict[str, float]


class EncoderSide(TypedDict):
    encoder: Scores | None
    position_baseline: Scores
    true_spans: NotRequired[TrueSpanScores]
    encoder_by_layer: NotRequired[list[Scores]]
    encoder_labels: NotRequired[Scores]
    encoder_tags: NotRequired[Scores]


class Resampling(TypedDict):
    decoder: Scores
    structure: NotRequired[Scores]
    decoder_labels: NotRequired[Scores]
    decoder_tags: NotRequired[Scores]
    root_dep_appear: NotRequired[Scores]
    dep_appear: NotRequired[Scores]
    dep_alter: NotRequired[Scores]
    oie_appear: NotRequired[Scores]
    oie_alter: NotRequired[Scores]


class Samples(TypedDict):
    count: int
    resamplings: int
    distinct: float
    empty: float
    unknown_rate: float | None


class DecoderSide(Resampling):
    samples: Samples


class SwapRates(TypedDict):
    cases: int
    transfer: float | None
    transfer_interval: Interval
    clean: float | None
    clean_interval: Interval


class Reconstruction(TypedDict):
    exact: float | None
    exact_interval: Interval


class LatentShare(TypedDict):
    cases: int
    latent: float | None
    latent_interval: Interval


class Agreement(LatentShare):
    """Of subject swaps after which the verb must change, the share in which it comes out right."""

    by_verb: NotRequired[dict[str, LatentShare]]  # the same cases: auxiliary, regular and I
    past_unchanged: NotRequired[LatentShare]  # other swaps, after which a past tense must stay
    faithful: float | None
    faithful_interval: Interval
    splice: float | None
    splice_interval: Interval


class SwapSide(TypedDict):
    swap: dict[str, SwapRates]  # latent: the papers' experiment
    swap_faithful: dict[str, SwapRates] | None
    swap_splice: dict[str, SwapRates] | None
    agreement: Agreement
    reconstruction: Reconstruction
    exact_reconstruction: float | None  # as reconstruction.exact
    exact_reconstruction_interval: Interval


class Fluency(TypedDict):
    """Of one kind of sentence. Short, repeated or copied ones are fluent, so the rest is needed."""

    fluency: float | None
    fluency_interval: Interval
    sentences: int
    mean_length: float
    distinct: float
    novel: float | None  # not in the training text
    changed: NotRequired[float | None]  # resamples in which the role's words are new


class PhraseFit(TypedDict):
    """Of one role's redrawn phrases: 1 is as good as the writer's, and 0 is blind."""

    fit: float | None
    fit_interval: Interval
    sentences: int
    no_draw: float | None
    copied: float | None  # draws that end as the old phrase did, or echo the sentence
    commonest: float | None  # the share of the draws that are one of the eight commonest
    commonest_written: float | None  # the same of the writer's phrases


class Separation(TypedDict):
    mig: float | None
    disentanglement: float | None
    completeness: float | None


class Disentanglement(TypedDict):
    """MIG and DCI. Its dictionaries go by factor, and their lists by variable."""

    by_dimension: Separation
    by_variable: Separation
    informativeness: float  # the mean of `accuracy`
    accuracy: dict[str, float]  # balanced
    importance: dict[str, list[float]]


class Control(TypedDict):
    encoder: Scores | None
    decoder: Scores
    factors: NotRequired[Disentanglement | None]


class ProtocolScores(EncoderSide, DecoderSide, SwapSide):
    """What `protocol.evaluate` returns."""

    untrained: NotRequired[Control]
    factors: NotRequired[Disentanglement | None]
    sentences: int
    parser: str
    encoder_parser: str
    seed: int


class Fit(TypedDict):
    nll: float
    kl: float
    kl_per_variable: list[float]
    kl_per_level: list[float]
    nll_bound: float | None  # None if there are no importance samples
    perplexity_bound: float | None
    importance_samples: int


class Information(TypedDict):
    """A full evaluation measures these."""

    mutual_information: float | None
    mutual_information_ceiling: float | None
    active_units: int | None
    units: int


class Likelihood(Fit, Information):
    pass


class MadeFrom(TypedDict):
    """Fingerprints, which tell whether an evaluation is still that of its run."""

    weights: str
    prior: str  # the learned one's
    judge: str  # of `eval.judge` and `eval.judged`


class Context(TypedDict):
    """What the scores were measured on, and with."""

    step: int
    family: str
    phrases: bool
    frame: NotRequired[bool]
    supervised: bool
    ramp_end: int
    num_variables: int
    vocabulary_size: int
    unknown_rate: float
    evaluated_on: str
    sentences_fingerprint: str
    made_from: NotRequired[MadeFrom]
    in_training: NotRequired[float | None]  # the share of the sentences that the model trained on
    too_long: int
    too_long_were: str
    data: Mapping[str, Any]  # the summary in run.json
    versions: dict[str, str]
    trained_with: dict[str, str]


class Metrics(ProtocolScores, Context):
    likelihood: Likelihood
    decoder_learned_prior: Scores | None  # Γ_dec with the learned prior in place of the model's
    fit: NotRequired[dict[str, dict[str, PhraseFit]] | None]  # of resamples, by prior and role
    fluency: dict[str, Fluency] | None
    fluency_judge: str  # its name or, without `fluency`, how to get that
    redraw_below: bool
    warnings: list[str]
