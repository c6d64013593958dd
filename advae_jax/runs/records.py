"""The shapes of a workdir's JSON files. What is read is checked against them."""

from typing import Any, NotRequired, TypedDict

from advae_jax.metrics import Fit, Samples, Scores


class SplitSizes(TypedDict):
    train: int
    valid: int
    test: int


class DataSummary(TypedDict):
    name: str
    synthetic: bool
    fingerprint: str
    read: int
    sentences: SplitSizes


class Branching(TypedDict):
    source: str  # the workdir that a run branched from
    step: int
    before: dict[str, Any]  # the source's value of each setting that the branch changed


class RunInfo(TypedDict):
    """run.json."""

    format_version: int
    data: DataSummary
    vocabulary_fingerprint: str
    versions: dict[str, str]
    held_out: NotRequired[dict[str, str]]  # a fingerprint of each split's file
    weights_depend_on: NotRequired[dict[str, Any]]
    branches: NotRequired[list[Branching]]  # the oldest first


class ExportInfo(RunInfo):
    """model.json."""

    step: int
    files: dict[str, str]  # the SHA-256 of each


class Validation(TypedDict):
    nll: float
    kl: float
    kl_per_variable: list[float]
    loss: float
    perplexity_bound: NotRequired[float]


class LogRecord(TypedDict):
    """What the package reads of a line of logs/metrics.jsonl: means since the line before."""

    step: int
    nll: float
    kl: float
    kl_per_variable: list[float]
    beta: float
    seconds_per_step: float
    valid: NotRequired[Validation]
    schedule_finished: NotRequired[bool]


class Lineage(TypedDict):
    """What metrics.json says of a run that its settings don't."""

    code_fingerprint: str  # of the user's files that the run began with; "" if it had none
    changed_code: list[str]  # the user's files that differ from those that the run began with
    branched: str  # where it went on from other settings, and from which; "" if it never did


class HistoryRow(TypedDict):
    """One checkpoint in history.json."""

    step: int
    encoder: Scores | None
    decoder: Scores
    D_position: float | None
    nll: float
    kl: float
    kl_per_variable: list[float]
    evaluated_on: str
    parser: str
    samples: int  # of the prior, behind `decoder`
    changed_code: list[str]


class SavedMetrics(TypedDict):
    """What the package relies on in a metrics.json of any release."""

    step: int
    decoder: Scores
    samples: Samples
    likelihood: Fit
    evaluated_on: str
    parser: str
    seed: int
    redraw_below: bool
