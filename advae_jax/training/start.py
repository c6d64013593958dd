"""Starting or resuming a run: every check that can refuse it comes before any training."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing

import jax
import numpy as np

from advae_jax.cutting import Cutter, cutter_class
from advae_jax.cutting.interface import cut_batch, show_cut
from advae_jax.data.batches import Batch
from advae_jax.data.corpus import Corpus, load_corpus, log_summary
from advae_jax.errors import UserError
from advae_jax.evaluation.caveats import SUPERVISED, ramp_caveat
from advae_jax.models import build_model
from advae_jax.models.interface import SentenceVAE, param_shapes, untrained_params
from advae_jax.runs import arrays, checkpoints, state
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.settings import Settings, flatten
from advae_jax.training import finetuning, hosts, validation
from advae_jax.training.compiling import CompiledSteps
from advae_jax.training.loop import Loop, batch_lengths
from advae_jax.training.optimizers import make_optimizer
from advae_jax.training.prior import fit_prior
from advae_jax.training.schedules import BetaSchedule

log = logging.getLogger(__name__)

CUTS_SHOWN = 5


@jax.enable_x64(False)
def train(settings: Settings, workdir: Workdir) -> Checkpoint:
    """Trains to `train.steps`, from the workdir's newest checkpoint if it has one."""
    with ExitStack() as stack:
        with hosts.all_or_none():
            settings = _as_the_run_began(settings, workdir)
            settings, first_words = finetuning.inherited(settings, workdir)
            corpus = _checked_corpus(settings, workdir, first_words)
            model = build_model(settings.model, len(corpus.vocabulary), settings.train.precision)
            size = sum(leaf.size for leaf in jax.tree.leaves(param_shapes(model)))
            hosts.check_weights_fit(size)
        hosts.check_alike(
            (corpus.summary["fingerprint"], settings.seed, settings.model, settings.train),
            "The hosts have different data or settings. Give each the same files and flags.",
        )
        with hosts.all_or_none():
            if hosts.is_leader():
                stack.enter_context(workdir.locked())
                workdir.create_or_update(settings, corpus)
        log_summary(corpus.summary, settings.data)
        hosts.check_alike(
            (workdir.is_run(), saved_steps(workdir.checkpoints)),
            f"The hosts don't share {workdir.path}. Use a workdir on a shared disk, or in gs://.",
        )
        steps = stack.enter_context(closing(CompiledSteps(model, settings)))
        lengths = batch_lengths(settings, corpus.splits["train"])
        if not saved_steps(workdir.checkpoints):
            steps.prepare(lengths)
        with hosts.all_or_none():
            reached, cutter = _starting_point(settings, model, corpus, workdir)
        hosts.check_alike(reached.step, "The hosts could read different checkpoints. Try again.")
        if hosts.is_leader():
            checkpoints.set_aside_after(workdir.checkpoints, reached.step)
        log.info(f"Model: {settings.model.family}, {size:,} parameters.")
        log.info(f"Devices: {hosts.describe_devices()}.")
        _warn(settings)

        @functools.cache
        def sentences() -> Batch:
            return cut_batch(corpus.splits["train"], cutter, corpus.vocabulary, settings)

        if reached.step >= settings.train.steps or reached.schedule["finished"]:
            log.info(f"Already trained to step {reached.step}.")
        else:
            if reached.step:
                log.info(f"Resuming from step {reached.step}.")
            steps.prepare(lengths)
            some = validation.some_of(corpus.splits["valid"])
            valid = cut_batch(some, cutter, corpus.vocabulary, settings)
            loop = Loop(settings, model, sentences(), valid, cutter, workdir, reached, steps)
            reached = loop.run()
        wants_prior = settings.train.learned_prior and hosts.is_leader()
        if wants_prior and not state.load_prior(workdir, reached.step):
            log.info("Fitting the learned prior.")
            exact, params = (
                build_model(settings.model, model.vocabulary_size),
                reached.trees["params"],
            )
            prior = fit_prior(exact, params, sentences(), corpus.vocabulary, settings.seed)
            state.save_prior(workdir, reached.step, prior)
        return reached


def _as_the_run_began(settings: Settings, workdir: Workdir) -> Settings:
    kept = workdir.without_newer_keys(settings)
    wanted = flatten(settings)
    if old := [f"{key}={value!r}" for key, value in flatten(kept).items() if value != wanted[key]]:
        log.warning(f"This run is older than some settings, and keeps {', '.join(old)}.")
    return kept


def _checked_corpus(settings: Settings, workdir: Workdir, first_words: Sequence[str]) -> Corpus:
    hosts.check_batch_divides(settings.train)
    workdir.check_usable(settings)
    corpus = load_corpus(settings.data, first_words)
    if len(corpus.splits["train"]) < settings.train.batch_size:
        raise UserError(
            f"train.batch_size ({settings.train.batch_size}) is more than the "
            f"{len(corpus.splits['train'])} training sentences. Lower it, or use more text."
        )
    return corpus


def _warn(settings: Settings) -> None:
    train, model = settings.train, settings.model
    for warning in filter(None, [ramp_caveat(train.steps, train.ramp_end), hosts.unused_gpu()]):
        log.warning(warning)
    if model.is_supervised:
        log.warning(SUPERVISED)
    if model.cutter != "chain" and not (train.edge_cues and train.short_second_phrase):
        log.warning("train.edge_cues and short_second_phrase act only with model.cutter=chain.")


def fit_cutter(settings: Settings, corpus: Corpus) -> Cutter | None:
    if not settings.model.has_phrases:
        return None
    log.info("Finding where phrases begin and end.")
    sentences = corpus.splits["train"]
    cutter = cutter_class(settings.model.cutter).fit(sentences, settings)
    rows = np.random.default_rng(settings.seed).permutation(len(sentences))[:CUTS_SHOWN]
    shown = [sentences[row] for row in rows]
    log.info("Some sentences, with a phrase for each variable:")
    for sentence, cut in zip(shown, cutter.cut(shown), strict=True):
        log.info("  %s", show_cut(sentence, cut, settings.model.num_variables))
    return cutter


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
        arrays.save_cutter(workdir.path, cutter)
    params = untrained_params(model, settings.seed)
    if settings.train.init_from:
        params = finetuning.starting_weights(settings.train.init_from, params)
    trees = jax.device_get({"params": params, "optimizer": jax.jit(optimizer.init)(params)})
    return Checkpoint(0, trees, dataclasses.asdict(BetaSchedule(settings.train.beta))), cutter
