"""ml_collections configs: finding them, overriding them, and freezing them into `Settings`."""

import copy
import dataclasses
import logging
import math
import re
import runpy
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from advae_jax.cutting import CUTTERS, cutter_class
from advae_jax.errors import UserError, first_line, unknown_name
from advae_jax.extensions import OPTIMIZERS, own, running_config
from advae_jax.settings import (
    ADVAES,
    DEFAULTS,
    FAMILIES,
    Settings,
    TrainSettings,
    checked_value,
    flatten,
    from_flat,
)

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parent
# Inside the package in a wheel; beside it in a checkout.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
# These follow `train.steps` in a new run, until a config file or an override sets them.
SCHEDULE = ("train.ramp_steps", "train.decay_start", "train.decay_steps")
# And until then, a resumed or fine-tuned run may take these from the run before it.
_OPEN = (*SCHEDULE, "data.too_long", "model.cutter", "train.beta")


class _Config(ConfigDict):
    """A ConfigDict that knows which of its keys nobody has set. Their values can't tell."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # By key, the `train.steps` for which its value was written.
        object.__setattr__(self, "unset", {})
        super().__init__(*args, **kwargs)

    def __setitem__(self, key: str, value: Any) -> None:
        # Any ConfigDict may replace a group, though it isn't of this class.
        with self.ignore_type() if isinstance(value, ConfigDict) else nullcontext():
            super().__setitem__(key, value)
        self.unset.pop(key, None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # a copy is made by setting every key
        self.unset.update(state["unset"])


def leave_open(config: ConfigDict, *keys: str) -> None:
    """Has the present values of these keys count as defaults, and not as the user's choice.

    Those of `SCHEDULE` are taken to suit the present `train.steps`.
    """
    for key in keys:
        group, name = key.split(".")
        config[group].unset[name] = config.train.steps


def _unset(config: ConfigDict) -> dict[str, int]:
    groups = ((name, group) for name, group in config.items() if isinstance(group, _Config))
    return {f"{name}.{key}": steps for name, group in groups for key, steps in group.unset.items()}


def _completed(config: ConfigDict) -> ConfigDict:
    """An unlocked copy, in which each key that `config` lacks has its default."""
    config = copy.deepcopy(config).unlock()
    had = flatten(config.to_dict())
    for key in had.keys() - DEFAULTS.keys():
        checked_value(
            key, had[key], like=had[key]
        )  # refuses all but the settings of the user's parts
    for key in DEFAULTS.keys() - had.keys() - {"left_open"}:
        group, _, name = key.rpartition(".")
        if group and not isinstance(config.get(group), _Config):
            config[group] = _Config(config.get(group))
        (config[group] if group else config)[name] = DEFAULTS[key]
        if key in _OPEN:
            config[group].unset[name] = DEFAULTS["train.steps"]
    return config


def to_config(settings: Settings) -> ConfigDict:
    """A locked ConfigDict, so that a mistyped key is an error. Every key counts as set."""
    values = dataclasses.asdict(settings)
    del values["left_open"]
    return ConfigDict(values).lock()


def base_config() -> ConfigDict:
    """Every key, at its default."""
    return _completed(_Config({"losses": {}})).lock()


def to_settings(config: ConfigDict) -> Settings:
    config = _completed(config)
    asked, unset = flatten(config.to_dict()), _unset(config)
    asked = {key: value for key, value in asked.items() if not _is_idle_option(key, asked)}
    settings = from_flat(asked | {"left_open": sorted({*unset, *_referring_to_steps(config)})})
    settings = dataclasses.replace(settings, train=_stretched(settings.train, unset))
    cutter_class(settings.model)  # these refuse an unknown name
    if settings.model.family not in FAMILIES:
        own("family", settings.model.family, FAMILIES)
    if settings.train.optimizer not in OPTIMIZERS:
        own("optimizer", settings.train.optimizer, OPTIMIZERS)
    for name in settings.losses:
        own("loss", name)
    if not settings.train.init_from:  # whose source decides the model
        _say_if_another_model(asked, settings)
    return settings


def _is_idle_option(key: str, flat: Mapping[str, Any]) -> bool:
    """Whether the part that took it has given way to one of ours, as in a sweep's baseline."""
    if key.startswith("train.options."):
        return flat["train.optimizer"] in OPTIMIZERS
    is_ours = flat["model.family"] in FAMILIES and flat["model.cutter"] in CUTTERS
    return key.startswith("model.options.") and is_ours


def _stretched(train: TrainSettings, unset: Mapping[str, int]) -> TrainSettings:
    """The decay keeps its share of the run. The KL ramp only shrinks, to end within a short one."""

    def scaled(name: str, rounded: Callable[[float], int]) -> int:
        written_for = unset.get(f"train.{name}", train.steps)
        return rounded(getattr(train, name) * train.steps / written_for)

    return dataclasses.replace(
        train,
        ramp_steps=min(train.ramp_steps, scaled("ramp_steps", math.floor)),
        decay_start=scaled("decay_start", math.floor),
        decay_steps=scaled("decay_steps", math.ceil),  # 0 would mean no decay
    )


def _referring_to_steps(config: ConfigDict) -> list[str]:
    """The keys that follow `train.steps` by a `get_ref`. A resumed run keeps these too."""
    longer = copy.deepcopy(config)
    with longer.train.ignore_type():
        longer.train.steps = 10 * checked_value("train.steps", config.train.steps) + 1000
    keys = (key for key, value in config.train.items() if value != longer.train[key])
    return [f"train.{key}" for key in keys if key != "steps"]


def _say_if_another_model(asked: Mapping[str, Any], settings: Settings) -> None:
    model = settings.model
    if model.family != asked["model.family"]:
        log.warning(
            f"These settings make the model {model.family}, not {asked['model.family']}: "
            f"{ADVAES[model.family]}; {ADVAES[asked['model.family']]}."
        )
    elif model.has_phrases and model.spelling_blocks != asked["model.spelling_blocks"]:
        log.warning(f"This {model.family} has no spelling: {ADVAES['spelled_advae']}.")


def load_config(name_or_path: str | Path) -> ConfigDict:
    """The config of a Python file with `get_config()`, or a shipped config by name.

    `file.py:text` passes `text` to `get_config`.
    """
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("[!_]*.py"))}
    name, *argument = re.split(r"(?<=\.py):", str(name_or_path), maxsplit=1)
    path = shipped.get(name, Path(name).expanduser())
    if not path.is_file():
        raise unknown_name("config name or file", name, shipped)
    try:
        with running_config(path, is_users=path.resolve().parent != SHIPPED.resolve()):
            config = runpy.run_path(str(path))["get_config"](*argument)
    except Exception as error:  # the file is the user's own code
        raise UserError(
            f"Can't load {path} ({type(error).__name__}: {first_line(error)}). "
            "A config file defines get_config(), which returns a ConfigDict."
        ) from error
    if not isinstance(config, ConfigDict):
        raise UserError(f"get_config() in {path} must return an ml_collections ConfigDict.")
    with config.unlocked():
        config.name = ":".join([path.stem, *argument])
    return config


def parse_overrides(arguments: Sequence[str]) -> dict[str, str]:
    """`--config.a.b=value` and `--config.a.b value`, by key."""
    overrides = {}
    rest = list(arguments)
    while rest:
        argument = rest.pop(0)
        if not argument.startswith("--config."):
            raise UserError(
                f"Unknown argument '{argument}'. Settings are written like "
                "--config.train.steps=1000; --help lists the other flags."
            )
        key, equals, value = argument.removeprefix("--config.").partition("=")
        if not equals:
            value = rest.pop(0) if rest and not rest[0].startswith("--") else "true"
        overrides[key] = value
    return overrides


def with_overrides(config: ConfigDict, overrides: Mapping[str, Any]) -> ConfigDict:
    """A copy of `config` with dotted keys set, and all that refers to them following.

    Strings are read as the key's type, and a key that `config` lacks has its default.
    """
    config = _completed(config)
    had = flatten(config.to_dict())
    for key, value in overrides.items():
        group, _, name = key.rpartition(".")
        options = [other for other in had.keys() - DEFAULTS.keys() if other.startswith(f"{group}.")]
        if key not in had and "." in group and options:
            raise unknown_name("setting", key, sorted(options))
        value = checked_value(key, value, had.get(key))
        with config.ignore_type():
            (config[group] if group else config)[name] = value
    built = from_flat(flatten(config.to_dict()))  # refuses what is impossible
    _refuse_undone(overrides, had["model.family"], built)
    return config.lock()


def _refuse_undone(overrides: Mapping[str, Any], family_before: str, built: Settings) -> None:
    """Some settings change the model's family, and with it others. No override may be lost so."""
    now, family = flatten(built), built.model.family
    lost_spelling = family_before == "spelled_advae" and not built.model.has_frame
    for key, text in overrides.items():
        if _is_idle_option(key, now):
            raise UserError(f"{key} is for a part of your own that this run lacks. Leave it out.")
        value = checked_value(key, text, like=now[key])
        is_idle = lost_spelling and key in ("model.block_size", "train.spelling_beta")
        if is_idle or (key.startswith("model.") and value != now[key]):
            needed = value if key == "model.family" else "spelled_advae"
            raise UserError(
                f"{key}={value} doesn't go with the other settings, which make the model "
                f"{family}: {ADVAES[needed]}. Leave out {key}, or change those."
            )
