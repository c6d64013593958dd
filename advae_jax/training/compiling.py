"""Compiles the step for all lengths of batch, while the cutter is being fitted."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from advae_jax.data.batches import Batch
from advae_jax.models.interface import SentenceVAE, param_shapes
from advae_jax.runtime import return_freed_memory
from advae_jax.settings import Settings
from advae_jax.training.optimizers import make_optimizer
from advae_jax.training.step import Metrics, Moment, TrainState, make_train_steps

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_AT_ONCE = min(3, max(1, _CORES // 4))  # each takes over a gigabyte, and more than one core


def _compiled(lowered: Any) -> Any:
    program = lowered.compile()
    return_freed_memory()
    return program


class CompiledSteps:
    """`make_train_steps`. A shape that hasn't been prepared is compiled when it is met."""

    def __init__(self, model: SentenceVAE, settings: Settings) -> None:
        self._model, self._train = model, settings.train
        self._steps: Any = make_train_steps(model, settings)
        self._threads = ThreadPoolExecutor(_AT_ONCE)
        self._programs: dict[tuple[int, ...], Future[Any]] = {}

    def prepare(self, lengths: Iterable[int]) -> None:
        """Returns once they are traced. Several hosts compile in step with each other instead."""
        if jax.process_count() > 1:
            return
        devices, train, params = jax.device_count(), self._train, param_shapes(self._model)
        state = TrainState(params, jax.eval_shape(make_optimizer(train).init, params))
        whole = np.int32(0)
        state, now, stop = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((devices, *x.shape), x.dtype),
            (state, Moment._make([whole, whole, np.float32(0)]), whole),
        )
        for length in lengths:
            shape = (devices, train.steps_per_call, train.batch_size // devices, length)
            if shape not in self._programs:
                ids = jax.ShapeDtypeStruct(shape, np.int32)
                features = jax.ShapeDtypeStruct((*shape[:3], self._model.feature_size), np.float32)
                batch = Batch(ids, ids, features if self._model.feature_size else None)
                lowered = self._steps.lower(state, batch, now, stop)
                self._programs[shape] = self._threads.submit(_compiled, lowered)

    def __call__(
        self, state: TrainState, batches: Batch, now: Moment, stop: Array
    ) -> tuple[TrainState, Metrics, Array]:
        program = self._programs.get(batches.ids.shape)
        steps = program.result() if program else self._steps
        return steps(state, batches, now, stop)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
