"""Every setting, with its meaning and its limits.

Users see an ml_collections ConfigDict (`config.py`); the code sees these frozen dataclasses.
A saved run that lacks a field gets the default written here, so a default never changes and a
new field's default keeps the old behaviour. Recipes live in `configs/`.
"""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from advae_jax.errors import UserError, unknown_name

FAMILIES = ("advae", "hierarchical", "structured", "sequence_vae", "transformer_vae")
SOURCES = ("paper_snli", "paper_yelp", "tfds_snli", "synthetic")
MAX_POSITIONS = 256
# Limits far above real use, so that a slip of the finger is refused at once.
MOST_UNITS, MOST_PARTS, MOST_SAMPLES = 16_384, 1024, 1_000_000


def _number(default: float, low: float = 0, high: float = 1e18) -> Any:
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def _choice(*choices: str) -> Any:
    return dataclasses.field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class DataSettings:
    path: str = ""  # a file, or a folder with train, valid and test files; wins over `source`
    source: str = _choice(*SOURCES)  # the dataset to use when there is no `path`
    archive: str = ""  # tfds_snli: a local snli_1.0.zip, in place of the download
    # detect: a table is known by its content; text: each line is a sentence, whatever it holds;
    # by_name: a table is a .csv or .tsv file, as in the first release
    format: str = _choice("by_name", "detect", "text")
    column: str = ""  # tables and JSON: a name, a number from 1 or a.nested.key; commas for several
    header: str = _choice("detect", "yes", "no")  # whether a table's first row names its columns
    encoding: str = ""  # empty: UTF-8, UTF-16, UTF-32 or Windows-1252, whichever fits
    split_sentences: bool = False  # lines or cells are paragraphs, to be split into sentences
    tokenizer: str = _choice("penn", "spaces")  # spaces: for text that is tokenised already
    unknown_word: str = ""  # the corpus's own marker for an unknown word, such as <unk> or [UNK]
    max_length: int = _number(16, low=2, high=MAX_POSITIONS)  # the words and the end marker
    too_long: str = _choice("cut", "drop")  # what becomes of a sentence over `max_length`
    min_count: int = _number(5, low=1)  # rarer training words become the unknown word
    split_seed: int = _number(0)  # apart from `seed`, so that all seeds share one test split
    synthetic_size: int = _number(30_000, 1, 10**7)  # sentences in the built-in corpus


@dataclass(frozen=True)
class ModelSettings:
    family: str = _choice(*FAMILIES)  # advae is the paper's model or, with phrases, ours
    num_variables: int = _number(4, 1, MOST_PARTS)  # N_Z, in each level
    levels: int = _number(1, 1, MOST_PARTS)  # of variables; 2 or more in the two hierarchies
    variable_size: int = _number(32, 0, MOST_UNITS)  # dimensions of each; 0: use `latent_size`
    latent_size: int = _number(0, 0, MOST_UNITS)  # of one level, shared out evenly, rounding down
    width: int = _number(128, 1, MOST_UNITS)  # of the encoder's layers
    decoder_width: int = _number(0, 0, MOST_UNITS)  # 0: `width`
    heads: int = _number(4, low=1)  # of every attention; it must divide both widths
    encoder_layers: int = _number(2, 1, MOST_PARTS)  # of self-attention over the tokens
    reader_layers: int = _number(
        2, 1, MOST_PARTS
    )  # in which the variables' queries read the tokens
    latent_layers: int = _number(0, 0, MOST_PARTS)  # that mix the variables for the decoder
    decoder_layers: int = _number(2, 1, MOST_PARTS)  # also of each level's learned prior
    embedding_size: int = _number(128, 1, MOST_UNITS)  # of a word's vector
    embedding_scale: float = _number(0.3, low=1e-6)  # embeddings start uniform in ± this
    frequent_words: int = _number(0)  # in the first of two levels of softmax; 0: one level
    identifier_size: int = _number(64, 1, MOST_UNITS)  # of the vector that tells variables apart
    reader_mlp_factor: int = _number(2, 0, 64)  # hidden size over width; 0: `num_variables`
    # Either of the next two makes the model ours, `PhraseADVAE`.
    read_phrases: bool = False  # each variable attends to its own phrase alone
    write_phrases: bool = False  # the decoder writes each phrase from that phrase's variable
    cutter: str = "chain"  # what finds those phrases: a name in `cutting.CUTTERS`
    query_self_attention: bool = False  # the variables' queries also attend to each other
    identifiers_each_layer: bool = False  # the authors' latent encoder
    mask_padding: bool = True  # false: the encoder reads padding, as the authors' does
    dropout: float = _number(0.1, high=0.99)  # on residual branches
    inner_dropout: float = _number(0.0, high=0.99)  # on attention weights and inside the MLPs
    word_dropout: float = _number(0.1, high=0.99)  # share of the decoder's inputs that is hidden
    word_dropout_to: str = _choice("unknown", "zero")  # what stands in a hidden word's place

    @property
    def has_phrases(self) -> bool:
        return self.read_phrases or self.write_phrases

    @property
    def is_supervised(self) -> bool:
        return self.has_phrases and self.cutter == "parser"

    @property
    def latent_shape(self) -> tuple[int, int]:
        """(variables in all levels, dimensions of each)."""
        size = self.variable_size or self.latent_size // self.num_variables
        return self.levels * self.num_variables, size


@dataclass(frozen=True)
class TrainSettings:
    steps: int = _number(4000, low=1)  # optimiser steps in all; raise it to train on
    init_from: str = ""  # fine-tune a run, an export or a shipped model: its folder or name
    batch_size: int = _number(128, 1, MOST_SAMPLES)  # sentences a step, over all devices and hosts
    objective: str = _choice("beta_vae", "max_kl")  # the paper's, or the forerunner's
    beta: float = _number(0.3)  # beta_vae: the KL's weight; max_kl: its first divisor
    final_beta: float = _number(3.0, low=1e-6)  # max_kl: the last divisor
    plateau_epochs: int = _number(3, low=1)  # max_kl: epochs between perplexity checks
    ramp_start: int = _number(800)  # the KL's weight is 0 up to this step
    ramp_steps: int = _number(800)  # over which it then rises to its full value
    damage: float = _number(0.75, high=1)  # share of encoder inputs that are damaged
    damage_per_batch: bool = False  # one draw for the whole batch
    edge_cues: bool = True  # the chain cutter learns from how sentences begin and end
    short_second_phrase: bool = True  # it gives the second variable at most two words
    optimizer: str = _choice("adam", "muon")  # muon: for the dense layers; the rest keep Adam
    learning_rate: float = _number(1e-3)  # between the warm-up and the decay
    warmup_steps: int = _number(150)  # over which the learning rate rises from 0
    decay_start: int = _number(2800)  # the step at which it begins to fall, linearly
    decay_steps: int = _number(1200)  # 0: no decay
    decay_to: float = _number(0.05)  # share of the learning rate that is left after the decay
    adam_b1: float = _number(0.9, high=0.999999)  # decay of the gradient's running mean
    adam_b2: float = _number(0.99, high=0.999999)  # and of its square's
    clip_norm: float = _number(5.0, low=1e-6)  # a longer gradient is scaled down to this
    reset_adam_at_ramp: bool = False  # zero Adam's moments at `ramp_start`, as the authors do
    length_buckets: int = _number(4, low=1)  # batch shapes, each compiled once
    steps_per_call: int = _number(1, 1, 10_000)  # steps under one lax.scan, for accelerators
    accumulate: int = _number(1, low=1)  # parts that a device's share of a batch is worked in
    precision: str = _choice("float32", "bfloat16")  # of the layers; weights stay float32
    log_every: int = _number(50, low=1)  # steps between records of the training log
    validate_every: int = _number(500, low=1)  # steps between validation losses
    checkpoint_every: int = _number(500, low=1)  # steps between saves; the newest three stay
    keep_every: int = _number(0)  # checkpoints at multiples of this stay for good; 0: none
    profile_steps: int = _number(0)  # trace this many steps into logs/tensorboard
    learned_prior: bool = False  # after the last step, fit a prior whose samples are sentences

    @property
    def ramp_end(self) -> int:
        """The step from which the KL term has its full weight."""
        return self.ramp_start + self.ramp_steps


@dataclass(frozen=True)
class EvalSettings:
    split: str = _choice("test", "valid")  # choose settings on valid
    samples: int = _number(2000, 1, MOST_SAMPLES)  # of the prior, behind Γ_dec
    resamplings: int = _number(1, low=1, high=10_000)  # of each variable of each sample
    full: bool = False  # every other analysis of both papers
    parser: str = "en_core_web_sm"  # a spaCy pipeline, or a UDPipe model file
    judge: str = "distilbert/distilgpt2"  # of fluency: a causal language model; empty: none
    judged: int = _number(500, 1, MOST_SAMPLES)  # sentences of each kind that the judge reads


@dataclass(frozen=True)
class Settings:
    name: str = ""  # of the config that these began as; it labels rows in tables
    seed: int = _number(0, high=2**31 - 1)  # of the weights, batches and noise
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    eval: EvalSettings = EvalSettings()


# These say where things are, how far to go or what to record, never what a step computes.
# (The data may move: its fingerprint is compared in place of its path.)
SAFE_TO_CHANGE = frozenset(
    {
        f"data.{name}"
        for name in ("path", "source", "archive", "format", "column", "header", "encoding")
    }
    | {f"train.{name}_every" for name in ("log", "validate", "checkpoint", "keep")}
    | {f"eval.{field.name}" for field in dataclasses.fields(EvalSettings)}
    | {"name", "train.steps", "train.profile_steps", "train.learned_prior"}
)
# These may hold a path, which is cut to its last part in what is published.
PATH_KEYS = (("data", "path"), ("data", "archive"), ("train", "init_from"), ("eval", "parser"))


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Settings, or nested dictionaries, by dotted key, as overrides spell them."""
    flat = {}
    values = settings if isinstance(settings, dict) else dataclasses.asdict(settings)
    for name, value in values.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}."))
        else:
            flat[prefix + name] = value
    return flat


def nested(settings: Settings, without: Collection[str] = ()) -> dict[str, Any]:
    """Settings as nested dictionaries, less some dotted keys."""
    values = dataclasses.asdict(settings)
    for group, _, name in (key.rpartition(".") for key in without):
        del (values[group] if group else values)[name]
    return values


def from_dict(values: dict[str, Any]) -> Settings:
    """Settings from nested dictionaries. Anything impossible is refused by name."""
    settings: Settings = _build(Settings, values, "")
    _check_model(settings.model)
    if settings.train.objective == "max_kl" and settings.train.beta < settings.train.final_beta:
        raise UserError("With max_kl, train.beta is a divisor: make it at least train.final_beta.")
    if settings.train.objective == "max_kl" and settings.model.write_phrases:
        raise UserError("max_kl doesn't go with model.write_phrases. Start from --config=damaged.")
    return settings


def _build(kind: Any, values: Any, prefix: str) -> Any:
    if not isinstance(values, dict):
        raise UserError(f"'{prefix.rstrip('.') or 'config'}' must be a group of settings.")
    fields = {field.name: field for field in dataclasses.fields(kind)}
    checked = {}
    for name, value in values.items():
        if name not in fields:
            raise unknown_name("setting", prefix + name, (prefix + known for known in fields))
        if dataclasses.is_dataclass(fields[name].type):
            checked[name] = _build(fields[name].type, value, f"{prefix}{name}.")
        else:
            checked[name] = _check_value(prefix + name, value, fields[name])
    return kind(**checked)


def _check_value(key: str, value: Any, field: dataclasses.Field[Any]) -> Any:
    kind = type(field.default)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        raise UserError(f"{key} must be of type {kind.__name__}, not {value!r}.")
    if value not in field.metadata.get("choices", [value]):
        raise unknown_name(key, value, field.metadata["choices"])
    if "range" in field.metadata:
        low, high = field.metadata["range"]
        if not low <= value <= high:
            limit = f"at most {high}" if value > high else f"at least {low}"
            raise UserError(f"{key} is {value}; it must be {limit}.")
    return value


def _check_model(model: ModelSettings) -> None:
    if model.family != "sequence_vae":
        for name in ("width", "decoder_width"):
            if getattr(model, name) % model.heads:
                raise UserError(
                    f"model.heads ({model.heads}) must divide model.{name} "
                    f"({getattr(model, name)}); change one of them."
                )
    if bool(model.variable_size) == bool(model.latent_size):
        raise UserError("Set one of model.variable_size and model.latent_size, and the other to 0.")
    if model.latent_shape[1] < 1:
        raise UserError("model.latent_size must be at least model.num_variables.")
    if (model.levels > 1) != (model.family in ("hierarchical", "structured")):
        raise UserError(
            f"model.levels={model.levels} doesn't fit model.family={model.family}: hierarchical "
            "and structured take 2 or more levels, the other families exactly 1."
        )
    if model.has_phrases and not (model.family == "advae" and model.mask_padding):
        raise UserError(
            "model.read_phrases and model.write_phrases need model.family=advae and "
            "model.mask_padding. Set both to false, or start from --config=damaged."
        )
    if model.identifiers_each_layer and (
        not model.latent_layers or (model.decoder_width or model.width) % 2
    ):
        raise UserError(
            "model.identifiers_each_layer needs model.latent_layers of 1 or more "
            "and an even model.decoder_width."
        )
