"""One optimiser step, the same code on any number of devices and hosts."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Int

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import PAD
from advae_jax.models.interface import Params, SentenceVAE, learned_part, whole_sentences
from advae_jax.models.likelihood import likelihood_terms
from advae_jax.settings import Settings
from advae_jax.training import schedules
from advae_jax.training.damage import draw_shift, shifted
from advae_jax.training.objectives import objective, own_terms
from advae_jax.training.optimizers import (
    follows_schedule,
    gives_steps,
    kernels_only,
    make_optimizer,
    stacked,
)
from advae_jax.training.schedules import Scalar, Step

DEVICES = "devices"  # pmap's axis
Metrics = dict[str, Array]


class TrainState(NamedTuple):
    params: Params
    optimizer: Any


class Moment(NamedTuple):
    """Arguments rather than constants, so that runs which differ in them share compiled code."""

    step: Step
    seed: Int[Array, ""]
    beta: Scalar


def summed_loss(
    params: Params,
    model: SentenceVAE,
    settings: Settings,
    batch: Batch,
    first_row: Int[Array, ""],
    now: Moment,
) -> tuple[Scalar, Metrics]:
    """The loss of some rows of a step's batch, and other sums over them.

    Damage and noise are drawn for each row of the whole batch, so they don't depend on how it is
    shared out.
    """
    train, max_length, ids = settings.train, settings.data.max_length, batch.ids
    step_key = jax.random.fold_in(jax.random.key(now.seed), now.step)
    damage_key, noise_key, dropout_key = jax.random.split(step_key, 3)
    rows = first_row + jnp.arange(len(ids))
    row_keys = jax.vmap(jax.random.fold_in, (None, 0))

    damage_keys = row_keys(damage_key, rows * (not train.damage_per_batch))
    shift = jax.vmap(partial(draw_shift, rate=train.damage, max_length=max_length))(damage_keys)
    tokens = shifted(batch, shift, max_length, settings.model.mask_padding)
    noise = jax.vmap(partial(jax.random.normal, shape=settings.model.latent_shape))(
        row_keys(noise_key, rows)
    )
    rngs = {"dropout": jax.random.fold_in(dropout_key, first_row)}
    network = model.bind({"params": params}, rngs=rngs)
    encoding, terms = likelihood_terms(network, tokens, noise, batch, first=rows + now.step)
    ramp = schedules.kl_ramp(train, now.step)
    loss, count = objective(settings, terms, ids != PAD, ramp, now.beta)
    sums = {"nll": terms.token_nll.sum(), "kl_per_variable": terms.closed_form_kl.sum(axis=0)}
    whole = whole_sentences(batch, settings.model.mask_padding)
    for name, weight, mean in own_terms(settings, encoding, whole, now.step):
        loss, sums[f"losses/{name}"] = loss + weight * mean * count, mean * len(ids)
    return loss, {"loss": loss, "count": count, **sums}


def gradients(
    model: SentenceVAE, settings: Settings, params: Params, batch: Batch, now: Moment
) -> tuple[Params, Metrics]:
    """The gradient of the whole batch's mean loss, given this device's share of the batch."""
    parts, share = settings.train.accumulate, len(batch.ids)

    def of_part(index: Array | int) -> tuple[Params, Metrics]:
        part = jax.tree.map(lambda x: x.reshape(parts, share // parts, -1)[index], batch)
        first_row = jax.lax.axis_index(DEVICES) * share + index * (share // parts)

        def loss(learned: Params) -> tuple[Scalar, Metrics]:
            return summed_loss(params | learned, model, settings, part, first_row, now)

        return jax.grad(loss, has_aux=True)(learned_part(params))

    totals = of_part(0)
    if parts > 1:
        totals = jax.lax.fori_loop(
            1, parts, lambda index, sums: optax.tree.add(sums, of_part(index)), totals
        )
    grads, sums = jax.lax.psum(totals, DEVICES)
    loss, count = sums.pop("loss"), sums.pop("count")
    means = {name: total / settings.train.batch_size for name, total in sums.items()}
    return optax.tree.scale(1 / count, grads), {"loss": loss / count, **means}


def train_step(
    model: SentenceVAE, settings: Settings, state: TrainState, batch: Batch, now: Moment
) -> tuple[TrainState, Metrics]:
    train, moments = settings.train, state.optimizer
    grads, metrics = gradients(model, settings, state.params, batch, now)
    if train.reset_adam_at_ramp:
        moments = jax.tree.map(lambda x: jnp.where(now.step == train.ramp_start, 0, x), moments)
    params = before = learned_part(state.params)
    rate = schedules.learning_rate(train, now.step)
    direction, moments = make_optimizer(train, rate).update(grads, moments, params)
    if gives_steps(train, params):  # only the weight decay is left to do
        params, direction = optax.apply_updates(params, direction), optax.tree.zeros_like(params)
    if follows_schedule(train, params):
        metrics["learning_rate"] = rate
    if train.weight_decay:
        direction = optax.tree.add_scale(direction, train.weight_decay, kernels_only(before))
    params = optax.tree.add_scale(params, -rate, direction)
    return TrainState(state.params | params, moments), metrics | {
        "gradient_norm": optax.tree.norm(stacked(grads)),
        "ramp": schedules.kl_ramp(train, now.step),
        "beta": now.beta,
    }


def make_train_steps(
    model: SentenceVAE, settings: Settings
) -> Callable[..., tuple[TrainState, Metrics, Array]]:
    """`steps(state, batches, now, stop)` under pmap; batches are (devices, steps, rows,
    length), and the metrics come back for each step.

    `stop` comes back true on every host if it is on any, so that all leave at the same step.
    """

    def steps(
        state: TrainState, batches: Batch, now: Moment, stop: Array
    ) -> tuple[TrainState, Metrics, Array]:
        def one(state: TrainState, inputs: tuple[Batch, Step]) -> tuple[TrainState, Metrics]:
            batch, step = inputs
            return train_step(model, settings, state, batch, now._replace(step=step))

        numbers = now.step + jnp.arange(len(batches.ids))
        state, metrics = jax.lax.scan(one, state, (batches, numbers))
        # This makes the hosts' vote wait for the steps. Run beside their sums, it can crash XLA.
        stop = jnp.where(jnp.isfinite(metrics["loss"][-1]), stop, 1)
        return state, metrics, jax.lax.pmax(stop, DEVICES)

    return jax.pmap(steps, DEVICES, donate_argnums=0)


def as_step_output(state: TrainState) -> TrainState:
    """Laid out as the steps return it. Given host arrays, they would compile one time more."""
    return jax.pmap(lambda state: state, DEVICES)(state)
