"""A loss, a model family, a cutter or an optimiser that a config file of the user's own brings.

A run stores their names and settings. They are known to a process once it has run that file, so
that opening a workdir runs nothing that the user didn't name.
"""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from advae_jax.errors import UserError, unknown_name

OPTIMIZERS = ("adam", "muon")  # the package's own
Key = tuple[str, str]  # a kind and a name
_OWN: dict[Key, Any] = {}
_FILES: dict[Key, dict[Path, bytes]] = {}  # the user's files behind each, as they were when run


def _module_file(part: Any) -> dict[Path, bytes]:
    """Of a part that the config file has imported, unless it comes from an installed library."""
    name = getattr(part, "__module__", "")
    path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
    is_installed = {"site-packages", "dist-packages"} & {*path.parts}
    is_ours = name.partition(".")[0] == "advae_jax"
    if name == "__main__" or is_installed or is_ours or not path.is_file():
        return {}
    return {path.resolve(): path.read_bytes()}


def _name(kind: str, part: Any, taken: Collection[str] = ()) -> str:
    if not (name := getattr(part, "__name__", "")).isidentifier():
        raise UserError(f"A {kind} is stored by its name, so define it with `def` or `class`.")
    name = f"own_{name}" if name in taken else name
    _OWN[kind, name], _FILES[kind, name] = part, _module_file(part)
    return name


def _add_options(group: ConfigDict, settings: Mapping[str, float | str]) -> None:
    with group.unlocked():
        group.options = ConfigDict({**group.get("options", {}), **settings})


def add_loss(
    config: ConfigDict, term: Callable[..., Any], weight: float = 1.0, **settings: float | str
) -> None:
    """Adds `weight * term(z, posterior, batch, **settings)` to each sentence's loss.

    The term gives a number a sentence, or their mean. It also gets `attention` and `step`, if it
    has parameters of those names. The weight and the settings become `config.losses.NAME`, where
    NAME is the function's, and the log gets `losses/NAME`.
    """
    with config.unlocked():
        config.losses[_name("loss", term)] = ConfigDict({"weight": float(weight), **settings})


def use_family(config: ConfigDict, family: type, **settings: float | str) -> None:
    """Trains this subclass of `SentenceVAE`. The settings become `config.model.options`, and it
    reads them in `self.settings.options`.
    """
    config.model.family = _name("family", family)
    _add_options(config.model, settings)


def use_cutter(config: ConfigDict, cutter: type, **settings: float | str) -> None:
    """Has this `Cutter` give each word its variable. The settings join the family's in
    `config.model.options`, and it reads them in `settings.model.options`.
    """
    config.model.cutter = _name("cutter", cutter)
    _add_options(config.model, settings)


def use_optimizer(
    config: ConfigDict, optimizer: Callable[..., Any], **settings: float | str
) -> None:
    """Trains with the Optax transformation that `optimizer(**settings)` gives.

    It also gets the step's `learning_rate`, if it has a parameter of that name that the settings
    leave out. The settings become `config.train.options`.
    """
    config.train.optimizer = _name("optimizer", optimizer, taken=OPTIMIZERS)
    with config.train.unlocked():
        config.train.options = ConfigDict(settings)


def own(kind: str, name: str, ours: Collection[str] = ()) -> Any:
    """`ours` are the package's own names, for the message."""
    if (kind, name) not in _OWN:
        key = f"{'train' if kind == 'optimizer' else 'model'}.{kind}"
        unknown = unknown_name(key, name, ours) if ours else f"Unknown loss '{name}'."
        raise UserError(
            f"{unknown} If a config file of your own defines it, name that file with --config or, "
            "in Python, call advae_jax.config.load_config on it first."
        )
    return _OWN[kind, name]


@contextmanager
def running_config(path: Path, is_users: bool) -> Iterator[None]:
    """Notes the file's text under its name, and under each part that it brings meanwhile."""
    text, before = {path.resolve(): path.read_bytes()} if is_users else {}, dict(_FILES)
    yield
    for key, files in _FILES.items():
        if files is not before.get(key):
            files.update(text)
    _FILES["config", path.stem] = text


def files_behind(parts: Iterable[Key]) -> dict[Path, bytes]:
    """The user's files that define these, as this process has run them."""
    return {path: text for key in parts for path, text in _FILES.get(key, {}).items()}
