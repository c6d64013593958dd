"""Schedules count absolute steps, which a run fixes at its start and keeps when it is resumed."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from advae_jax.settings import TrainSettings

Scalar = Float[Array, ""]
Step = Int[Array, ""]  # the number of steps already taken


def _ramp(step: Step, start: int, steps: int) -> Scalar:
    """0 up to `start`, then linearly to 1 over `steps`."""
    return jnp.clip((step - start) / steps, 0, 1) if steps else jnp.float32(step >= start)


def kl_ramp(settings: TrainSettings, step: Step) -> Scalar:
    return _ramp(step, settings.ramp_start, settings.ramp_steps)


def learning_rate(settings: TrainSettings, step: Step) -> Scalar:
    rate = settings.learning_rate * _ramp(step + 1, 0, settings.warmup_steps)
    if not settings.decay_steps:
        return rate
    decayed = _ramp(step, settings.decay_start, settings.decay_steps)
    return rate * (1 - (1 - settings.decay_to) * decayed)


def rate_from(settings: TrainSettings, step: int) -> str:
    """What a resumed run tells its user, who may expect more steps to stretch the decay."""
    first, last = (float(learning_rate(settings, jnp.int32(n))) for n in (step, settings.steps - 1))
    said = f"It keeps its schedule: the learning rate is {first:.3g} now, and {last:.3g} at the end"
    if settings.decay_steps and settings.steps > settings.decay_start + settings.decay_steps:
        return (
            f"{said}, of a peak of {settings.learning_rate:.3g}. For a new schedule, fine-tune it "
            "in another workdir, with train.init_from."
        )
    return f"{said}."


@dataclass(frozen=True)
class BetaSchedule:
    """β, and what the forerunner's schedule remembers. It is saved with every checkpoint."""

    beta: float
    perplexity: float | None = None  # at the last check
    finished: bool = False

    def after_check(self, perplexity: float, final_beta: float) -> "BetaSchedule":
        """β drops by 1 when perplexity stops falling; at its last value, training ends."""
        checked = replace(self, perplexity=perplexity)
        if self.perplexity is None or perplexity < self.perplexity:
            return checked
        if self.beta <= final_beta:
            return replace(checked, finished=True)
        return replace(checked, beta=max(self.beta - 1, final_beta))
