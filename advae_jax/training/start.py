"""Starting or resuming a run: every check that can refuse it comes before any training."""

import dataclasses
import logging
from contextlib import ExitStack

import jax

from advae_jax.data.corpus import Corpus, load_corpus, log_summary
from advae_jax.errors import UserError
from advae_jax.models import build_model
from advae_jax.models.interface import Params, SentenceVAE, param_shapes
from advae_jax.runs import checkpoints
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.network import untrained_params
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.settings import Settings
from advae_jax.training import hosts
from advae_jax.training.loop import Loop
from advae_jax.training.phrase_fit import fit_cutter
from advae_jax.training.schedules import BetaSchedule
from advae_jax.training.step import make_optimizer

log = logging.getLogger(__name__)


def train(settings: Settings, workdir: Workdir) -> Checkpoint:
    """Trains to `train.steps`, from the workdir's newest checkpoint if it has one."""
    with ExitStack() as lock:
        with hosts.all_or_none():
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
        start = _starting_point(settings, model, corpus, workdir)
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
        return Loop(settings, model, corpus, workdir, start).run()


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


def first_params(settings: Settings, model: SentenceVAE, corpus: Corpus) -> Params:
    params = untrained_params(model, settings.seed)
    if not settings.model.has_phrases:
        return params
    log.info("Learning where phrases begin and end.")
    ids = corpus.vocabulary.encode(corpus.splits["train"], settings.data.max_length)
    cutter = fit_cutter(ids, len(corpus.vocabulary), settings)
    return params | {"phrase_cutter": cutter._asdict()}


def _starting_point(
    settings: Settings, model: SentenceVAE, corpus: Corpus, workdir: Workdir
) -> Checkpoint:
    optimizer = make_optimizer(settings.train)
    if not saved_steps(workdir.checkpoints):
        params = first_params(settings, model, corpus)
        trees = jax.device_get({"params": params, "optimizer": jax.jit(optimizer.init)(params)})
        return Checkpoint(0, trees, dataclasses.asdict(BetaSchedule(settings.train.beta)))
    shapes = param_shapes(model)
    start = checkpoints.restore(
        workdir.checkpoints, {"params": shapes, "optimizer": jax.eval_shape(optimizer.init, shapes)}
    )
    return start
