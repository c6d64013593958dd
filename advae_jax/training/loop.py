"""The training loop: steps, and between them logs, validation and checkpoints."""

import dataclasses
import itertools
import logging
import math
import signal
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

import jax
import numpy as np
from tqdm import tqdm

from advae_jax.caveats import COLLAPSED_KL
from advae_jax.data.batches import Batch, Batches, bucket_lengths
from advae_jax.data.corpus import Corpus
from advae_jax.errors import UserError
from advae_jax.inference.network import Network
from advae_jax.runs import checkpoints
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.records import Validation
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import Settings
from advae_jax.training import hosts
from advae_jax.training.compiling import CompiledSteps
from advae_jax.training.logs import TrainingLog
from advae_jax.training.schedules import BetaSchedule
from advae_jax.training.signals import Interrupted, stop_requests
from advae_jax.training.step import Moment, TrainState, as_step_output
from advae_jax.training.validation import validate

log = logging.getLogger(__name__)

PLATEAU_SAMPLES = 10  # importance samples behind the perplexity that drives β
OnRecord = Callable[[int, dict[str, Any]], object]  # gets the step and the values of each record


def batch_lengths(settings: Settings, corpus: Corpus) -> list[int]:
    """Those that batches are padded to, known before the sentences are cut."""
    return bucket_lengths(corpus.lengths, settings.train.length_buckets)


def calls_ahead() -> int:
    """How far the host runs ahead of the metrics that it reads, so that the device has a queue.

    A CPU's steps are slow, and a long queue would only delay a Ctrl-C.
    """
    return 1 if jax.default_backend() == "cpu" else 16


class Loop:
    def __init__(
        self,
        network: Network,
        batches: Batches,
        valid: Batch,
        workdir: Workdir,
        start: Checkpoint,
        train_steps: CompiledSteps,
        on_record: OnRecord | None = None,
    ) -> None:
        self.network, self.workdir = network, workdir
        self.settings, self.train = network.settings, network.settings.train
        self.batches, self.valid = batches, valid
        self.train_steps, self.on_record = train_steps, on_record
        self.plateau_every = 0
        if self.train.objective == "max_kl":
            self.plateau_every = self.train.plateau_epochs * self.batches.steps_per_epoch

        self.step = self.saved_step = start.step  # the last save may still be being written
        self.rows = batches.rows_from(self.step, self.train.steps_per_call)
        self.writer = ThreadPoolExecutor(1)
        self.saving: Future[None] | None = None
        self.state = as_step_output(hosts.on_each_device(TrainState(**start.trees)))
        self.schedule = BetaSchedule(**start.schedule)
        self.in_flight: list[tuple[int, Any, Any]] = []  # calls whose metrics aren't fetched yet
        self.window: list[dict[str, np.ndarray]] = []  # metrics of the steps since the last record
        self.window_start = time.monotonic()
        self.ahead, self.stopping = calls_ahead(), False
        self.compiled: set[tuple[int, ...]] = set()  # batch shapes

    def run(self) -> Checkpoint:
        """Trains to the end and returns the last state, which has been saved."""
        self.log = TrainingLog(self.workdir, self.step) if hosts.is_leader() else None
        log.info("Compiling the step, once for each length of batch. The first steps are slow.")
        self.bar = tqdm(
            desc="Training",
            total=self.train.steps,
            initial=self.step,
            unit="step",
            smoothing=0.02,
            mininterval=0.5 if sys.stderr.isatty() else 30,
            maxinterval=60,
            disable=not hosts.is_leader(),
        )
        try:
            with stop_requests() as signals, self.writer:  # however it ends, a save is finished
                self._profile_if_asked()
                while not (self._finished() or self.stopping):
                    self._advance(stop=bool(signals))
                    self.stopping |= bool(signals) and jax.process_count() == 1
                self._fetch()
                self._save(in_background=False)
        finally:
            self.bar.close()
            if self.log:
                self.log.close()
        if signals or self.stopping:
            log.info("Stopped and saved at step %d. The same command resumes.", self.step)
            raise Interrupted(signals[0] if signals else signal.SIGTERM)
        return self._checkpoint()

    def _finished(self) -> bool:
        return self.step >= self.train.steps or self.schedule.finished

    def _profile_if_asked(self) -> None:
        if not self.train.profile_steps:
            return
        # Meets every batch shape first, so that the trace shows steps rather than compiling.
        untraced = self.step + min(20, (self.train.steps - self.step) // 2)
        while self.step < untraced and not self._finished():
            self._advance(stop=False)
        with jax.profiler.trace(self.log.tensorboard) if self.log else nullcontext():
            while self.step < untraced + self.train.profile_steps and not self._finished():
                self._advance(stop=False)
            self._fetch()

    def _is_due(self, *intervals: int) -> bool:
        return any(interval and self.step % interval == 0 for interval in intervals)

    def _advance(self, stop: bool) -> None:
        """One call of the compiled steps, and whatever falls due after it."""
        train = self.train
        pauses = (
            train.validate_every,
            train.checkpoint_every,
            train.keep_every,
            self.plateau_every,
        )
        room = min(train.steps - self.step, *(n - self.step % n for n in pauses if n))
        is_whole_call = room >= train.steps_per_call and self._is_due(train.steps_per_call)
        count = train.steps_per_call if is_whole_call else 1
        now = np.int32(self.step), np.int32(self.settings.seed), np.float32(self.schedule.beta)
        batches = hosts.local_share(self.batches.padded(list(itertools.islice(self.rows, count))))
        self.state, metrics, agreed_stop = self.train_steps(
            self.state, batches, *hosts.on_each_device((Moment._make(now), np.int32(stop)))
        )
        if batches.ids.shape not in self.compiled:  # so that the estimate of the wait leaves it out
            self.compiled.add(batches.ids.shape)
            self.bar.unpause()
        jax.copy_to_host_async((metrics, agreed_stop))
        self.in_flight.append((self.step, metrics, agreed_stop))
        self.step += count
        self._fetch(but=self.ahead)
        if self.saving and self.saving.done():  # if it has failed, no more steps are wasted
            self._finish_saving()

        if self._is_due(train.validate_every, self.plateau_every) or self._finished():
            self._fetch(validate=True)
            self._save_if_best()
        if self._is_due(train.checkpoint_every, train.keep_every):
            self._fetch()
            self._save()

    def _fetch(self, but: int = 0, validate: bool = False) -> None:
        """Checks and logs the calls in flight, `but` the latest; `validate` validates the last."""
        while len(self.in_flight) > but:
            step, metrics, stop = self.in_flight.pop(0)
            metrics, stop = hosts.from_first_device((metrics, stop))
            self.stopping |= bool(stop)
            for index in range(len(metrics["loss"])):
                step += 1
                self.window.append({name: values[index] for name, values in metrics.items()})
                self._check_finite(step, self.window[-1])
                self.bar.update()
                if validate and step == self.step:
                    self._record(step, {"valid": self._validate()})
                elif step % self.train.log_every == 0:
                    self._record(step, {})

    def _check_finite(self, step: int, metrics: Mapping[str, Any]) -> None:
        for term in ("nll", "kl_per_variable", "loss", "gradient_norm"):
            if term in metrics and not np.isfinite(metrics[term]).all():
                self._finish_saving()
                kept = f"The checkpoint of step {self.saved_step} is kept"
                raise UserError(
                    f"Step {step}: {term} is not finite, so training has stopped. "
                    f"{kept if self.saved_step else 'No checkpoint had been saved'}. "
                    "Try a lower train.learning_rate in a new workdir."
                )

    def _record(self, step: int, extra: dict[str, Validation]) -> None:
        values = {
            name: np.mean([metrics[name] for metrics in self.window], axis=0).tolist()
            for name in self.window[0]
        }
        values["kl"] = sum(values["kl_per_variable"])
        values["seconds_per_step"] = (time.monotonic() - self.window_start) / len(self.window)
        if self.schedule.finished:
            values["schedule_finished"] = True
        self.window, self.window_start = [], time.monotonic()
        self.bar.set_postfix(nll=f"{values['nll']:.1f}", kl=f"{values['kl']:.1f}", refresh=False)
        if self.log:
            self.log.write(step, values | extra)
            if self.on_record:
                self.on_record(step, values | extra)

    def _validate(self) -> Validation:
        train = self.train
        params = jax.device_put(hosts.from_first_device(self.state.params))
        # While the KL term is still coming in, perplexity says nothing about a plateau.
        check_plateau = self._is_due(self.plateau_every) and self.step >= train.ramp_end
        samples = PLATEAU_SAMPLES if check_plateau else 1
        network = dataclasses.replace(self.network, params=params)
        valid, perplexity = validate(network, self.valid, samples)
        self._check_finite(self.step, valid)
        if valid["kl"] < COLLAPSED_KL:
            log.warning(
                f"Step {self.step}: the posterior has collapsed (KL {valid['kl']:.2f} nats), so "
                "sentences hardly depend on z. Weaken the KL term (train.beta), or start its ramp "
                "later (train.ramp_start)."
            )
        if check_plateau:
            valid["perplexity_bound"] = hosts.leaders_value(perplexity or math.inf)
            self.schedule = self.schedule.after_check(valid["perplexity_bound"], train.final_beta)
            if self.schedule.finished:
                log.info("Perplexity has stopped falling at the last β: training is over.")
        return valid

    def _checkpoint(self) -> Checkpoint:
        trees = hosts.from_first_device(self.state)._asdict()
        return Checkpoint(self.step, trees, dataclasses.asdict(self.schedule))

    def _best_step(self) -> int | None:
        """Of this step and those saved, which the log and the checkpoints must be whole to show."""
        self._finish_saving()
        if self.log:
            self.log.flush()
        return self.workdir.best_step(self.step)

    def _save_if_best(self) -> None:
        if self.log and self._best_step() == self.step:
            self._save()

    def _save(self, in_background: bool = True) -> None:
        """The steps wait only for a copy of the state, and for the save before this one."""
        if self.log and self.step != self.saved_step:
            keep, best = self._is_due(self.train.keep_every), self._best_step()
            arguments = self.workdir.checkpoints, self._checkpoint(), keep, best
            if in_background:
                self.saving = self.writer.submit(checkpoints.save, *arguments)
            else:  # where a second Ctrl-C can cut it short
                checkpoints.save(*arguments)
        self.saved_step = self.step
        if not in_background:
            self._finish_saving()

    def _finish_saving(self) -> None:
        """Waits for the save in the background, and raises its error if it has one."""
        if self.saving:
            self.saving.result()
            self.saving = None
