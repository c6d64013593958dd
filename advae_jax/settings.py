"""Every setting, with its meaning and its limits. The defaults are the recipe `advae`.

Users see an ml_collections ConfigDict (`config.py`); the code sees these frozen dataclasses.
"""

import dataclasses
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta

from advae_jax.errors import UserError, unknown_name

# The paper's model, and our three that read and write by phrases. The other settings decide among
# them, whichever `model.family` names.
ADVAES = {
    "advae": "advae is the paper's model, as in --config=paper and --config=damaged, with "
    "model.read_phrases and write_phrases off",
    "phrase_advae": "phrase_advae has consecutive phrases, and no frame or spelling, as in "
    "--config=phrases",
    "spelled_advae": "spelled_advae, with its frame and spelling, takes model.num_variables=5, "
    "read_phrases, write_phrases and spelling_blocks above 0",
    "guided_advae": "guided_advae is spelled_advae with a model.backbone, as in --config=guided",
}
FAMILIES = (*ADVAES, "hierarchical", "structured", "sequence_vae", "transformer_vae")
MAX_POSITIONS, MOST_SAMPLES = 256, 1_000_000

Source = Literal["paper_snli", "paper_yelp", "tfds_snli", "synthetic"]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0, le=1e18)]
AboveZero = Annotated[float, Meta(gt=0, le=1e18)]
Share = Annotated[float, Meta(ge=0, le=1)]
Rate = Annotated[float, Meta(ge=0, le=0.999999)]
# Limits far above real use, so that a slip of the finger is refused at once.
Size = Annotated[int, Meta(ge=1, le=16_384)]
SizeOrZero = Annotated[int, Meta(ge=0, le=16_384)]
Parts = Annotated[int, Meta(ge=1, le=1024)]
Repeats = Annotated[int, Meta(ge=1, le=10_000)]
Samples = Annotated[int, Meta(ge=1, le=MOST_SAMPLES)]
Option = bool | int | float | str  # a setting of the user's own loss, family, cutter or optimiser


@dataclass(frozen=True)
class DataSettings:
    path: str = ""  # a file, or a folder with train, valid and test files; wins over `source`
    source: Source = "paper_snli"  # the dataset to use when there is no `path`
    archive: str = ""  # tfds_snli: a local snli_1.0.zip, in place of the download
    # detect: a table is known by its name or content; text: each line is a sentence
    format: Literal["detect", "text"] = "detect"
    column: str = ""  # tables and JSON: a name, a number from 1 or a.nested.key; commas for several
    header: Literal["detect", "yes", "no"] = "detect"  # does a table's first row name columns?
    encoding: str = ""  # empty: UTF-8, UTF-16, UTF-32 or Windows-1252, whichever fits
    split_sentences: bool = False  # lines or cells are paragraphs, to be split into sentences
    # The next three follow the corpus if they are left so. A run saves what they became.
    tokenizer: Literal["detect", "penn", "spaces"] = "detect"  # spaces: for tokenised text
    unknown_word: str = "detect"  # the corpus's own marker, such as [UNK]; empty: it has none
    max_length: Annotated[int, Meta(ge=0, le=MAX_POSITIONS)] = 0  # the words and the end marker
    too_long: Literal["refuse", "drop", "cut"] = "refuse"  # training text over `max_length`
    min_count: Positive = 5  # rarer training words become the unknown word, or are spelled out
    # Above 0, the model reads and writes cased pieces of words, of at most so many kinds,
    # besides the forms of rarer verbs. `max_length` then counts pieces.
    pieces: Annotated[int, Meta(ge=0, le=100_000)] = 8192
    split_seed: Count = 0  # apart from `seed`, so that all seeds share one test split
    synthetic_size: Annotated[int, Meta(ge=1, le=10**7)] = 30_000  # of the built-in corpus

    @property
    def unit(self) -> str:
        """What `max_length` counts."""
        return "pieces of words" if self.pieces else "words"


@dataclass(frozen=True)
class ModelSettings:
    family: str = "spelled_advae"  # one of FAMILIES, or your own; advae is the paper's model
    num_variables: Parts = 5  # N_Z, in each level
    levels: Parts = 1  # of variables; 2 or more in the two hierarchies
    variable_size: SizeOrZero = 32  # dimensions of each; 0: use `latent_size`
    latent_size: SizeOrZero = 0  # of one level, shared out evenly, rounding down
    # Above 0, roles come in any order inside a frame, and each variable also holds its phrase's
    # spelling, in so many blocks: spelled_advae. That takes 5 variables, and the phrases below.
    spelling_blocks: Annotated[int, Meta(ge=0, le=MAX_POSITIONS)] = 24
    block_size: Parts = 20  # dimensions of each, on top of `variable_size`
    width: Size = 128  # of the encoder's layers
    decoder_width: SizeOrZero = 0  # 0: `width`
    heads: Positive = 4  # of every attention; it must divide both widths
    encoder_layers: Parts = 1  # of self-attention over the tokens
    reader_layers: Parts = 1  # in which the variables' queries read the tokens
    latent_layers: Annotated[int, Meta(ge=0, le=1024)] = 0  # that mix the variables for the decoder
    decoder_layers: Parts = 2  # also of each level's learned prior
    embedding_size: Size = 64  # of a word's vector
    embedding_scale: AboveZero = 0.3  # embeddings start uniform in ± this
    frequent_words: Count = 384  # in the first of two levels of softmax; 0: one level
    identifier_size: Size = 64  # of the vector that tells variables apart
    reader_mlp_factor: Annotated[int, Meta(ge=0, le=64)] = 2  # hidden / width; 0: `num_variables`
    # Without the spelling, either of the next two makes the model a phrase_advae.
    read_phrases: bool = True  # each variable attends to its own phrase alone
    write_phrases: bool = True  # the decoder writes each phrase from that phrase's variable
    cutter: str = "roles"  # what finds those phrases: roles, automaton, parser, or one of your own
    # A sentence encoder of the BERT family, by its name at huggingface.co or its folder. It is
    # frozen, and reads the phrases in place of our encoder: guided_advae. `width` becomes its own.
    backbone: str = ""
    backbone_revision: str = ""  # a commit; if it is left empty, the run saves the one it found
    backbone_checksum: str = ""  # of its weights; the run saves it, and refuses any others
    supervised: bool = False  # set it if a loss or a cutter of your own uses labels
    query_self_attention: bool = False  # the variables' queries also attend to each other
    identifiers_each_layer: bool = False  # the authors' latent encoder
    mask_padding: bool = True  # false: the encoder reads padding, as the authors' does
    dropout: Rate = 0.0  # on residual branches
    inner_dropout: Rate = 0.0  # on attention weights and inside the MLPs
    word_dropout: Rate = 0.0  # share of the decoder's inputs that is hidden
    word_dropout_to: Literal["unknown", "zero"] = "unknown"  # what stands in a hidden word's place
    # The settings of your own family and cutter. See `extensions.use_family`.
    options: dict[str, Option] = dataclasses.field(default_factory=dict, hash=False)

    @property
    def has_phrases(self) -> bool:
        return self.read_phrases or self.write_phrases

    @property
    def is_supervised(self) -> bool:
        """A backbone needs the parser's cut, so it counts too."""
        return self.supervised or (self.has_phrases and self.cutter == "parser")

    @property
    def has_frame(self) -> bool:
        """Roles come in any order, and a fifth variable holds all else."""
        return self.spelling_blocks > 0

    @property
    def meaning_size(self) -> int:
        """A variable's dimensions, less those of its spelling."""
        return self.variable_size or self.latent_size // self.num_variables

    @property
    def latent_shape(self) -> tuple[int, int]:
        """(variables in all levels, dimensions of each)."""
        spelling = self.spelling_blocks and 1 + self.spelling_blocks * self.block_size
        return self.levels * self.num_variables, self.meaning_size + spelling


@dataclass(frozen=True)
class TrainSettings:
    steps: Positive = 1000  # optimiser steps in all; raise it to train on
    init_from: str = ""  # fine-tune a run, an export or a shipped model: its folder or name
    batch_size: Samples = 128  # sentences a step, over all devices and hosts
    objective: Literal["beta_vae", "max_kl"] = "beta_vae"  # the paper's, or the forerunner's
    beta: Weight = 0.55  # beta_vae: the KL's weight; max_kl: its first divisor
    betas: tuple[Weight, ...] = ()  # beta_vae: in place of `beta`, a weight for each variable
    free_bits: Weight = 0.0  # nats of KL that each variable may spend on a sentence at no cost
    spelling_beta: Weight = 0.025  # the weight of the spelling's KL
    final_beta: AboveZero = 3.0  # max_kl: the last divisor
    plateau_epochs: Positive = 3  # max_kl: epochs between perplexity checks
    ramp_start: Count = 0  # the KL's weight is 0 up to this step
    ramp_steps: Count = 350  # over which it then rises; unless it is set, fewer in a short run
    damage: Share = 0.0  # share of encoder inputs that are damaged
    damage_per_batch: bool = False  # one draw for the whole batch
    optimizer: str = "muon"  # adam; muon, for the dense layers, with Adam for the rest; or your own
    learning_rate: Weight = 4e-3  # between the warm-up and the decay
    warmup_steps: Count = 50  # over which the learning rate rises from 0
    # Unless they are set, the next two keep their share of `steps` in a new run of our configs.
    decay_start: Count = 400  # the step at which it begins to fall, linearly
    decay_steps: Count = 600  # 0: no decay
    decay_to: Weight = 0.05  # share of the learning rate that is left after the decay
    adam_b1: Rate = 0.9  # decay of the gradient's running mean
    adam_b2: Rate = 0.99  # and of its square's
    weight_decay: Weight = 0.0  # of the dense layers' kernels, times the learning rate, as in AdamW
    clip_norm: AboveZero = 5.0  # a longer gradient is scaled down to this
    reset_adam_at_ramp: bool = False  # zero Adam's moments at `ramp_start`, as the authors do
    length_buckets: Positive = 2  # batch shapes, each compiled once
    steps_per_call: Repeats = 1  # steps under one lax.scan, for accelerators
    accumulate: Positive = 1  # parts that a device's share of a batch is worked in
    precision: Literal["float32", "bfloat16"] = "float32"  # of the layers; weights stay float32
    log_every: Positive = 50  # steps between records of the training log
    validate_every: Positive = 500  # steps between validation losses
    checkpoint_every: Positive = 500  # steps between saves; the newest three stay
    keep_every: Count = 0  # checkpoints at multiples of this stay for good; 0: none
    profile_steps: Count = 0  # trace this many steps into logs/tensorboard
    learned_prior: bool = True  # after the last step, fit a prior whose samples are sentences
    # The settings of your own optimiser. See `extensions.use_optimizer`.
    options: dict[str, Option] = dataclasses.field(default_factory=dict, hash=False)

    @property
    def ramp_end(self) -> int:
        """The step from which the KL term has its full weight."""
        return self.ramp_start + self.ramp_steps


@dataclass(frozen=True)
class EvalSettings:
    split: Literal["test", "valid"] = "test"  # choose settings on valid
    samples: Samples = 2000  # of the prior, behind Γ_dec
    resamplings: Repeats = 1  # of each variable of each sample
    full: bool = False  # every other analysis of both papers
    parser: str = "en_core_web_sm"  # a spaCy pipeline, or a UDPipe model file
    judge: str = "distilbert/distilgpt2"  # of fit and fluency: a causal language model, or empty
    judged: Samples = 500  # sentences of each kind that the judge reads


@dataclass(frozen=True)
class Settings:
    name: str = ""  # of the config that these began as; it labels rows in tables
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0  # of the weights, batches and noise
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()
    eval: EvalSettings = EvalSettings()
    # Terms of your own, by name: each one's weight and settings. See `extensions.add_loss`.
    losses: dict[str, dict[str, Option]] = dataclasses.field(default_factory=dict, hash=False)
    # Not a setting: the keys that nobody has set, for which a resumed or fine-tuned run may take
    # another value. `config.to_settings` fills it in, and a saved run has none left.
    left_open: tuple[str, ...] = dataclasses.field(default=(), compare=False)


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Settings, or nested dictionaries, by dotted key, as overrides spell them."""
    flat: dict[str, Any] = {}
    values = settings if isinstance(settings, dict) else dataclasses.asdict(settings)
    for name, value in values.items():
        is_group = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{name}.") if is_group else {prefix + name: value}
    return flat


DEFAULTS = flatten(Settings())
_GROUPS: dict[str, Any] = {"": Settings, **Settings.__annotations__}
# These say where things are, how far to go, what to record or how a batch is shared out, never what
# a step learns from. (The data may move: its fingerprint is compared in place of its path.)
SAFE_TO_CHANGE = frozenset(
    {f"data.{name}" for name in ("path", "source", "archive")}
    | {f"data.{name}" for name in ("format", "column", "header", "encoding")}
    | {f"train.{name}_every" for name in ("log", "validate", "checkpoint", "keep")}
    | {key for key in DEFAULTS if key.startswith("eval.")}
    | {"name", "left_open", "train.steps", "train.profile_steps", "train.learned_prior"}
    | {"train.accumulate"}
)
# These values ask for the setting to be worked out from the corpus, or from the backbone.
_FROM_THE_CORPUS = {"data.tokenizer": "detect", "data.unknown_word": "detect", "data.max_length": 0}
_FROM_THE_CORPUS |= {"model.backbone_revision": "", "model.backbone_checksum": ""}
_FROM_THE_SOURCE = ("model.cutter", "train.beta")


def as_decided(wanted: Settings, saved: Settings) -> Settings:
    """`wanted`, in which what is left to the corpus or left open is as in the `saved` run."""
    ours, theirs = flatten(wanted), flatten(saved)
    keys = [key for key, asks in _FROM_THE_CORPUS.items() if ours[key] == asks]
    keys += [key for key in wanted.left_open if key not in _FROM_THE_SOURCE]
    for key in keys:
        group, name = key.split(".")
        changed = dataclasses.replace(getattr(wanted, group), **{name: theirs[key]})
        wanted = dataclasses.replace(wanted, **{group: changed})
    return wanted


def inheritance(wanted: Settings, source: Settings) -> dict[str, Any]:
    """What a run that is fine-tuned takes from its source. Dropout says how to train, not what.

    A family of the user's own stays, and so do the options that the run has itself.
    """
    theirs = flatten(source)
    keys = [key for key in theirs if key.startswith("model.") and not key.endswith("dropout")]
    keys.append("data.pieces")
    if source.train.objective == "beta_vae":
        keys.append("train.beta")
    if wanted.data.tokenizer == "detect" and source.data.tokenizer == "spaces":
        keys.append("data.tokenizer")  # its words are split so
    chosen = {*_FROM_THE_SOURCE} - {*wanted.left_open}
    chosen |= {f"model.options.{name}" for name in wanted.model.options}
    if wanted.model.family not in FAMILIES:
        chosen.add("model.family")
    return {key: theirs[key] for key in keys if key not in chosen}


def _as_number(text: str) -> float | str:
    with suppress(ValueError):  # msgspec would refuse .5 and 1_000
        return text if text.isdecimal() else float(text)
    return text


def checked_value(key: str, value: Any, like: Any = None) -> Any:
    """`value` as the setting's type, which for an `Option` is that of `like`.

    Text is read as that type, and 1e4 will do for an integer.
    """
    group, _, name = key.rpartition(".")
    value, like = (x.tolist() if hasattr(x, "tolist") else x for x in (value, like))  # of NumPy
    own = re.fullmatch(r"losses\.\w+|(model|train)\.options", group) and isinstance(like, Option)
    if not own and key not in DEFAULTS:
        near = [k for k in DEFAULTS if k.startswith(f"{group}.") or k.endswith(f".{name}")]
        raise unknown_name("setting", key, near or DEFAULTS)
    kind, usual = (
        (type(like), like) if own else (_GROUPS[group].__annotations__[name], DEFAULTS[key])
    )
    if isinstance(value, str) and isinstance(usual, tuple):  # 0.3,0.5 or (0.3, 0.5)
        value = [_as_number(item) for item in re.findall(r"[^\s,()\[\]]+", value)]
    elif isinstance(value, str) and not isinstance(usual, str):
        value = _as_number(value)
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        if get_origin(kind) is Literal:
            raise unknown_name(key, value, get_args(kind)) from None
        raise UserError(f"{key} can't be {value}. {error}.".replace("`", "")) from None


def from_flat(values: Mapping[str, Any]) -> Settings:
    """The defaults, with these values by dotted key. Anything impossible is refused by name."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        *groups, name = key.split(".")
        branch = reduce(lambda node, group: node.setdefault(group, {}), groups, tree)
        branch[name] = checked_value(key, value, like=value)
    settings = msgspec.convert(tree, Settings)
    settings = dataclasses.replace(settings, model=_as_it_can_be_built(settings.model))
    _check_model(settings.model)
    betas, variables = settings.train.betas, settings.model.latent_shape[0]
    if betas and (len(betas) != variables or settings.train.objective != "beta_vae"):
        raise UserError(f"train.betas needs {variables} values, and train.objective=beta_vae.")
    if settings.data.max_length == 1:
        raise UserError("data.max_length counts the end marker. Make it 2 or more, or 0.")
    if settings.model.backbone and not (
        settings.model.has_frame
        and settings.model.cutter == "parser"
        and settings.model.frequent_words
        and settings.data.pieces
    ):
        raise UserError(
            "model.backbone needs a frame, model.cutter=parser, model.frequent_words and "
            "data.pieces. Start from --config=guided, and keep those as they are."
        )
    if settings.data.pieces and settings.data.too_long == "cut":
        raise UserError("data.too_long=cut doesn't go with data.pieces. Use drop.")
    if settings.train.objective == "max_kl" and settings.train.beta < settings.train.final_beta:
        raise UserError("With max_kl, train.beta is a divisor: make it at least train.final_beta.")
    if settings.train.objective == "max_kl" and settings.model.write_phrases:
        raise UserError("max_kl doesn't go with model.write_phrases. Start from --config=damaged.")
    return settings


def _as_it_can_be_built(model: ModelSettings) -> ModelSettings:
    """A frame takes five variables that read and write by phrases. Without one, the phrases are
    consecutive, and it takes the automaton to cut those.
    """
    if model.has_frame and model.num_variables == 5 and model.read_phrases and model.write_phrases:
        family = "guided_advae" if model.backbone else "spelled_advae"
    else:
        family = "phrase_advae" if model.has_phrases else "advae"
        cutter = "automaton" if model.cutter == "roles" else model.cutter
        model = dataclasses.replace(model, spelling_blocks=0, cutter=cutter)
    return dataclasses.replace(model, family=family) if model.family in ADVAES else model


def _check_model(model: ModelSettings) -> None:
    is_own = model.family not in FAMILIES
    if model.family != "sequence_vae":
        for name in ("width", "decoder_width"):
            if getattr(model, name) % model.heads:
                raise UserError(
                    f"model.heads ({model.heads}) must divide model.{name} "
                    f"({getattr(model, name)}); change one of them."
                )
    if bool(model.variable_size) == bool(model.latent_size):
        raise UserError("Set one of model.variable_size and model.latent_size, and the other to 0.")
    if model.meaning_size < 1:
        raise UserError("model.latent_size must be at least model.num_variables.")
    if (model.levels > 1) != (model.family in ("hierarchical", "structured")) and not is_own:
        raise UserError(
            f"model.levels={model.levels} doesn't fit model.family={model.family}: hierarchical "
            "and structured take 2 or more levels, the other families exactly 1."
        )
    if model.has_phrases and not ((model.family in ADVAES or is_own) and model.mask_padding):
        raise UserError(
            "model.read_phrases and model.write_phrases need model.family=phrase_advae and "
            "model.mask_padding. Set both to false, or start from --config=damaged."
        )
    if model.identifiers_each_layer and (
        not model.latent_layers or (model.decoder_width or model.width) % 2
    ):
        raise UserError(
            "model.identifiers_each_layer needs model.latent_layers of 1 or more "
            "and an even model.decoder_width."
        )
