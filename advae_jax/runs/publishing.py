"""Settings and scores as they may be handed on: with every path cut to its last part."""

import copy
import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from advae_jax.settings import Settings

_PATH_KEYS = (("data", "path"), ("data", "archive"), ("train", "init_from"), ("eval", "parser"))


def last_part(path: str) -> str:
    """A checkpoint's folder is called after its run."""
    whole = PureWindowsPath(path)  # which knows both kinds of slash
    is_checkpoint = whole.parent.name == "checkpoints" and whole.name.isdecimal()
    return (is_checkpoint and whole.parent.parent.name) or whole.name


def _model_name(name: str) -> str:
    """A name at Hugging Face has a slash too, and stays whole."""
    is_name = re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not Path(name).exists()
    return name if is_name else last_part(name)


def public_config(settings: Settings) -> dict[str, Any]:
    config = dataclasses.asdict(settings)
    for group, key in _PATH_KEYS:
        config[group][key] = last_part(config[group][key])
    name, colon, argument = settings.name.partition(":")
    config["name"] = name + colon + last_part(argument)
    config["eval"]["judge"] = _model_name(settings.eval.judge)
    config["model"]["backbone"] = _model_name(settings.model.backbone)
    return config


def public_metrics(metrics: Mapping[str, Any]) -> Any:
    public = copy.deepcopy(dict(metrics))
    public["data"]["name"] = last_part(public["data"]["name"])
    # Without scores of fluency, this says why there are none, which may name a path.
    public["fluency_judge"] = _model_name(public["fluency_judge"]) if public.get("fluency") else ""
    return public
