"""The direction of descent. The learning rate is applied apart, so a reset leaves it alone."""

import inspect
from collections import defaultdict
from typing import Any

import jax
import jax.numpy as jnp
import optax

from advae_jax.errors import UserError, first_line
from advae_jax.extensions import OPTIMIZERS, own
from advae_jax.models.interface import Params, learned_part
from advae_jax.settings import TrainSettings

_KERNELS = "kernels"


def _groups(params: Params) -> dict[str, list[int]]:
    """The numbers of the leaves that are of one kind and shape."""
    groups = defaultdict(list)
    for number, (path, leaf) in enumerate(jax.tree.leaves_with_path(params)):
        kind = _KERNELS if path[-1].key == "kernel" and leaf.ndim == 2 else "others"
        groups["_".join([kind, *map(str, leaf.shape)])].append(number)
    return groups


def stacked(params: Params) -> Params:
    """Like weights in one array. A few large arrays compile and run faster than many small."""
    leaves = jax.tree.leaves(params)
    return {name: jnp.stack([leaves[n] for n in group]) for name, group in _groups(params).items()}


def _unstacked(stacks: Params, like: Params) -> Params:
    groups = _groups(like).items()
    leaves = {n: stacks[name][row] for name, group in groups for row, n in enumerate(group)}
    return jax.tree.unflatten(jax.tree.structure(like), [leaves[n] for n in sorted(leaves)])


def _on_stacks(inner: optax.GradientTransformation) -> optax.GradientTransformation:
    def update(grads: Params, moments: Any, params: Params) -> tuple[Params, Any]:
        direction, moments = inner.update(stacked(grads), moments, stacked(params))
        return _unstacked(direction, grads), moments

    return optax.GradientTransformation(lambda params: inner.init(stacked(params)), update)


def kernels_only(params: Params) -> Params:
    """Zeros in the place of all other weights."""
    return jax.tree.map_with_path(lambda path, leaf: leaf * (path[-1].key == "kernel"), params)


def _takes_rate(settings: TrainSettings) -> bool:
    """Whether the user's optimiser asks for the run's learning rate."""
    named = inspect.signature(own("optimizer", settings.optimizer, OPTIMIZERS)).parameters
    return "learning_rate" in named and "learning_rate" not in settings.options


def _users(settings: TrainSettings, rate: Any) -> optax.GradientTransformation:
    name, passed = settings.optimizer, {"learning_rate": rate} if _takes_rate(settings) else {}
    try:
        made = own("optimizer", name)(**passed, **settings.options)
        return optax.GradientTransformation(made.init, made.update)
    except (TypeError, AttributeError) as error:
        raise UserError(
            f"The optimiser {name} must take its settings and give an Optax transformation "
            f"({first_line(error)})."
        ) from error


def gives_steps(settings: TrainSettings, params: Params) -> bool:
    """Optax has two kinds of transformation, of one type and of opposite signs: `optax.lion` gives
    the step to add, and `optax.scale_by_lion` a direction to go against, as ours do. The wrong
    guess would climb the loss, so a user's is tried once, on small arrays of ones.
    """
    if settings.optimizer in OPTIMIZERS:
        return False
    with jax.ensure_compile_time_eval():
        ones = jax.tree.map(lambda leaf: jnp.ones([2] * leaf.ndim), params)
        optimizer = _users(settings, 1.0)
        first, _ = optimizer.update(ones, optimizer.init(ones), ones)
        return bool(optax.tree.sum(first) <= 0)  # a warm-up's first step may be 0


def follows_schedule(settings: TrainSettings, params: Params) -> bool:
    """All do but a user's optimiser that has a learning rate of its own."""
    return not gives_steps(settings, params) or _takes_rate(settings)


def make_optimizer(settings: TrainSettings, rate: Any = 1.0) -> optax.GradientTransformation:
    """`rate` is only for an optimiser of the user's that asks for it.

    It is started with all the weights, and keeps nothing for the frozen ones.
    """
    inner = _optimizer(settings, rate)
    return optax.GradientTransformation(lambda all_: inner.init(learned_part(all_)), inner.update)


def _optimizer(settings: TrainSettings, rate: Any) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(settings.clip_norm)
    if settings.optimizer not in OPTIMIZERS:
        return optax.chain(clip, _users(settings, rate))
    if settings.optimizer == "adam":  # not on stacks: saved runs hold its moments weight by weight
        return optax.chain(clip, optax.scale_by_adam(settings.adam_b1, settings.adam_b2))
    each_of_a_stack = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=2)
    muon = optax.contrib.muon(
        learning_rate=-1.0,  # Optax negates it
        beta=settings.adam_b1,
        adam_b1=settings.adam_b1,
        adam_b2=settings.adam_b2,
        consistent_rms=0.2,  # steps as large as Adam's, so that one rate serves both
        muon_weight_dimension_numbers=lambda stacks: {
            name: each_of_a_stack if name.startswith(_KERNELS) else None for name in stacks
        },
    )
    return _on_stacks(optax.chain(clip, muon))
