"""A loss, a model family or a cutter that a config file of the user's own brings.

A run stores only their names. They are known to a process once it has run that file, so that
opening a workdir runs nothing that the user didn't name.
"""

from collections.abc import Callable, Collection
from typing import Any

from ml_collections import ConfigDict

from advae_jax.errors import UserError, unknown_name

_OWN: dict[tuple[str, str], Any] = {}  # by kind and name


def _name(kind: str, part: Any) -> str:
    if not (name := getattr(part, "__name__", "")).isidentifier():
        raise UserError(f"A {kind} is stored by its name, so define it with `def` or `class`.")
    _OWN[kind, name] = part
    return name


def add_loss(
    config: ConfigDict, term: Callable[..., Any], weight: float = 1.0, **settings: float | str
) -> None:
    """Adds `weight * term(z, posterior, batch, **settings)` to each sentence's loss.

    The term gives a number a sentence, or their mean. The weight and the settings become
    `config.losses.NAME`, where NAME is the function's, and the log gets `losses/NAME`.
    """
    with config.unlocked():
        config.losses[_name("loss", term)] = ConfigDict({"weight": float(weight), **settings})


def use_family(config: ConfigDict, family: type) -> None:
    """Trains this subclass of `SentenceVAE`."""
    config.model.family = _name("family", family)


def use_cutter(config: ConfigDict, cutter: type) -> None:
    """Has this `Cutter` give each word its variable."""
    config.model.cutter = _name("cutter", cutter)


def own(kind: str, name: str, ours: Collection[str] = ()) -> Any:
    """`ours` are the package's own names, for the message."""
    if (kind, name) not in _OWN:
        unknown = unknown_name(f"model.{kind}", name, ours) if ours else f"Unknown loss '{name}'."
        raise UserError(
            f"{unknown} If a config file of your own defines it, name that file with --config or, "
            "in Python, call advae_jax.config.load_config on it first."
        )
    return _OWN[kind, name]
