"""A pretrained model's files, from a folder or by its name at huggingface.co."""

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub
import numpy as np
import safetensors.numpy
from huggingface_hub import constants, errors
from tokenizers import Tokenizer

from advae_jax.errors import UserError, first_line, printable

CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"
_OFFLINE = "it isn't downloaded yet, and huggingface.co can't be reached"
_REASONS = {
    errors.HFValidationError: "there is no such folder",
    errors.RepositoryNotFoundError: "it is neither a folder nor a model at huggingface.co",
    errors.RevisionNotFoundError: "huggingface.co doesn't have that revision of it",
    errors.LocalEntryNotFoundError: _OFFLINE,
    errors.EntryNotFoundError: f"it lacks {CONFIG}, {TOKENIZER} or {WEIGHTS}",
}


class Pretrained(NamedTuple):
    config: dict[str, Any]
    tokenizer: Tokenizer
    weights: dict[str, np.ndarray]  # by PyTorch's names, and as PyTorch lays them out
    revision: str  # its commit at huggingface.co; a folder has none


def _size(name: str, file: str, revision: str | None) -> int:
    """Offline this fails at once, where a download would try again and again."""
    url = huggingface_hub.hf_hub_url(name, file, revision=revision)
    try:
        return huggingface_hub.get_hf_file_metadata(url).size or 0
    except errors.HfHubHTTPError:
        raise
    except Exception as error:  # the HTTP client's own, which depends on the hub's version
        raise OSError(_OFFLINE) from error


def is_folder(name: str) -> bool:
    return Path(name).expanduser().is_dir()


def _file(name: str, file: str, revision: str | None) -> Path:
    """What has been downloaded once is used without asking the hub again."""
    if is_folder(name):
        return Path(name).expanduser() / file
    cached = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    size = _size(name, file, revision)
    if file == WEIGHTS:  # the others are small
        where = constants.HF_HUB_CACHE
        # Not logged, or a notebook would show the hub's progress bar with no word of what it is.
        print(f"Downloading {name} ({size / 1e6:,.0f} MB) into {where}, once.", file=sys.stderr)
    return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))


def load(name: str, architecture: str, advice: str, revision: str = "") -> Pretrained:
    """`architecture` is the `model_type` that it must have. `advice` ends every error."""
    try:
        path = _file(name, CONFIG, revision or None)
        config = json.loads(path.read_bytes())
        revision = "" if is_folder(name) else path.parent.name  # the cache has a folder a commit
        if (found := config.get("model_type")) != architecture:
            raise ValueError(f"its architecture is {found}, not {architecture}")
        tokenizer = Tokenizer.from_str(_file(name, TOKENIZER, revision).read_text("utf-8"))
        weights = safetensors.numpy.load_file(_file(name, WEIGHTS, revision))
    except Exception as error:  # `tokenizers` and `safetensors` raise nothing narrower
        known = (why for kind, why in _REASONS.items() if isinstance(error, kind))
        raise cannot_load(name, next(known, first_line(error)), advice) from error
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return Pretrained(config, tokenizer, weights, revision)


def cannot_load(name: str, why: str, advice: str) -> UserError:
    return UserError(printable(f"Can't load {name}: {why.rstrip('.')}. {advice}"))
