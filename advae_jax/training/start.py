"""Starting or resuming a run: every check that can refuse it comes before any training."""

import dataclasses
import logging
from contextlib import ExitStack

import jax

from advae_jax.cutting import Cutter, cutter_class
from advae_jax.data.corpus import Corpus, load_corpus, log_summary
from advae_jax.errors import UserError
from advae_jax.models import build_model
from advae_jax.models.interface import SentenceVAE, param_shapes, untrained_params
from advae_jax.runs import checkpoints, state
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.settings import Settings, flatten
from advae_jax.training import hosts
from advae_jax.training.loop import Loop
from advae_jax.training.schedules import BetaSchedule
from advae_jax.training.step import make_optimizer

log = logging.getLogger(__name__)


def train(settings: Settings, workdir: Workdir) -> Checkpoint:
    """Trains to `train.steps`, from the workdir's newest checkpoint if it has one."""
    with ExitStack() as lock:
        with hosts.all_or_none():
            settings = _as_the_run_began(settings, workdir)
            corpus = _checked_corpus(settings, workdir)
        hosts.check_alike(
            (corpus.summary["fingerprint"], settings.seed, settings.model, settings.train),
            "The hosts have different data or settings. Give each the same files and flags.",
        )
        with hosts.all_or_none():
            if hosts.is_leader():
                lock.enter_context(workdir.locked())
                workdir.create_or_update(settings, corpus)
        log_summary(corpus.summary, settings.data)

        model = build_model(settings.model, len(corpus.vocabulary), settings.train.precision)
        start, cutter = _starting_point(settings, model, corpus, workdir)
        hosts.check_alike(
            start.step, "The hosts found different checkpoints. Use a workdir that all can read."
        )
        if hosts.is_leader():
            checkpoints.set_aside_after(workdir.checkpoints, start.step)
        size = sum(leaf.size for leaf in jax.tree.leaves(start.trees["params"]))
        log.info(f"Model: {settings.model.family}, {size:,} parameters.")
        log.info(f"Devices: {hosts.describe_devices()}.")
        if start.step >= settings.train.steps or start.schedule["finished"]:
            log.info(f"Already trained to step {start.step}.")
            return start
        if start.step:
            log.info(f"Resuming from step {start.step}.")
        return Loop(settings, model, corpus, cutter, workdir, start).run()


def _as_the_run_began(settings: Settings, workdir: Workdir) -> Settings:
    kept = workdir.without_newer_keys(settings)
    wanted = flatten(settings)
    if old := [f"{key}={value!r}" for key, value in flatten(kept).items() if value != wanted[key]]:
        log.warning(f"This run is older than some settings, and keeps {', '.join(old)}.")
    return kept


def _checked_corpus(settings: Settings, workdir: Workdir) -> Corpus:
    hosts.check_batch_divides(settings.train)
    workdir.check_usable(settings)
    corpus = load_corpus(settings.data)
    if len(corpus.splits["train"]) < settings.train.batch_size:
        raise UserError(
            f"train.batch_size ({settings.train.batch_size}) is more than the "
            f"{len(corpus.splits['train'])} training sentences. Lower it, or use more text."
        )
    return corpus


def fit_cutter(settings: Settings, corpus: Corpus) -> Cutter | None:
    if not settings.model.has_phrases:
        return None
    log.info("Learning where phrases begin and end.")
    return cutter_class(settings.model.cutter).fit(corpus.splits["train"], settings)


def _starting_point(
    settings: Settings, model: SentenceVAE, corpus: Corpus, workdir: Workdir
) -> tuple[Checkpoint, Cutter | None]:
    optimizer = make_optimizer(settings.train)
    if saved_steps(workdir.checkpoints):
        shapes = param_shapes(model)
        moments = jax.eval_shape(optimizer.init, shapes)
        return state.restore(workdir, {"params": shapes, "optimizer": moments})
    cutter = fit_cutter(settings, corpus)
    if cutter and hosts.is_leader():
        state.save_cutter(workdir, cutter)
    params = untrained_params(model, settings.seed)
    trees = jax.device_get({"params": params, "optimizer": jax.jit(optimizer.init)(params)})
    return Checkpoint(0, trees, dataclasses.asdict(BetaSchedule(settings.train.beta))), cutter
