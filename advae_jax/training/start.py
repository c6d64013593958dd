"""Starting or resuming a run: every check that can refuse it comes before any training."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import jax
import numpy as np

from advae_jax.caveats import SUPERVISED, ramp_caveat
from advae_jax.cutting import CUTTERS, Cutter, cutter_class
from advae_jax.cutting.interface import show_cut
from advae_jax.cutting.privacy import exportable_words
from advae_jax.data.batches import Batches
from advae_jax.data.corpus import Corpus, load_corpus, log_summary
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import PLACEHOLDERS
from advae_jax.errors import UserError
from advae_jax.inference.network import Network
from advae_jax.models import build_model
from advae_jax.models.interface import FROZEN, SentenceVAE, param_shapes, untrained_params
from advae_jax.runs import arrays, checkpoints, claiming, code, lock, state
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.folder import Folder
from advae_jax.runs.workdir import Workdir, saved_steps
from advae_jax.runtime import refuse_forked_child, return_freed_memory
from advae_jax.settings import DEFAULTS, Settings, as_decided
from advae_jax.training import backbone_words, branching, finetuning, hosts
from advae_jax.training.branching import Origin
from advae_jax.training.compiling import CompiledSteps
from advae_jax.training.loop import Loop, OnRecord, batch_lengths
from advae_jax.training.optimizers import follows_schedule, make_optimizer
from advae_jax.training.prior import fit_and_save
from advae_jax.training.schedules import BetaSchedule, rate_from

log = logging.getLogger(__name__)

CUTS_SHOWN = 5
LONG = 15  # words and marks
MOST_VALIDATED = 1024  # sentences; the same ones in every run


@jax.enable_x64(False)
def train(
    settings: Settings,
    workdir: Workdir,
    branch: str | Path | None = None,
    on_record: OnRecord | None = None,
) -> Checkpoint:
    """Trains to `train.steps`, from the workdir's newest checkpoint, or else from `branch`."""
    refuse_forked_child()
    apart = f"The hosts don't share {workdir.path}. Use a workdir on a shared disk, or in gs://."
    hosts.check_alike(workdir.is_run(), apart)  # or a resumed run's settings would differ
    with ExitStack() as stack:
        with hosts.all_or_none():
            origin = branching.origin_of(workdir, branch)
            past = origin.workdir if origin else workdir  # the run that this one goes on with
            if origin or workdir.is_claimed():
                settings = as_decided(settings, past.settings())
                code.warn_if_changed(past, settings)
            was_left_open = settings.data.tokenizer == "detect"
            settings, source = finetuning.inherited(settings, past)
            settings = backbone_words.pinned(settings)
            if origin:
                branching.check_settings(origin, settings)
            claiming.check_usable(workdir, settings)
            corpus = _checked_corpus(settings, past, source)
            if was_left_open:
                finetuning.check_tokenizer_fits(corpus)
            settings = dataclasses.replace(settings, data=corpus.settings)
            vocabulary, precision = corpus.vocabulary, settings.train.precision
            model = build_model(settings.model, len(vocabulary), precision, vocabulary.forms)
            size = sum(leaf.size for leaf in jax.tree.leaves(param_shapes(model)))
            hosts.check_weights_fit(size)
            # Read before anything is written, so that a mistyped step leaves no workdir behind.
            branched = _restored(settings, model, *origin) if origin else None
        hosts.check_alike(
            (corpus.summary["fingerprint"], settings.seed, settings.model, settings.train),
            "The hosts have different data or settings. Give each the same files and flags.",
        )
        with hosts.all_or_none():
            if hosts.is_leader():
                stack.enter_context(lock.held(workdir.path))
                _claim(workdir, settings, corpus, source, origin)
        return_freed_memory()
        log_summary(corpus.summary, settings.data)
        hosts.check_alike((workdir.is_run(), saved_steps(workdir.checkpoints)), apart)
        steps = stack.enter_context(closing(CompiledSteps(model, settings)))
        lengths = batch_lengths(settings, corpus)
        if not saved_steps(workdir.checkpoints):
            steps.prepare(lengths)
        with hosts.all_or_none():
            reached, cutter = branched or _starting_point(settings, model, corpus, workdir, source)
        if origin:
            reached = branching.with_own_beta(origin, settings, reached)
        hosts.check_alike(reached.step, "The hosts could read different checkpoints. Try again.")
        if hosts.is_leader():
            checkpoints.set_aside_after(workdir.checkpoints, reached.step)
            arrays.remove_priors_after(workdir, reached.step)
            workdir.set_aside_scores_after(reached.step)
            if cutter:
                arrays.save_cutter(workdir.path, cutter)
            if origin:
                branching.begin(origin, settings, workdir, reached)
        log.info(f"Model: {settings.model.family}, {size:,} parameters.")
        log.info(f"Devices: {hosts.describe_devices()}.")
        _warn(settings, corpus)

        network = Network(settings, corpus.vocabulary, cutter, params=None)
        sentences = functools.cache(lambda: network.batch(corpus.splits["train"], compact=True))
        if reached.step >= settings.train.steps or reached.schedule["finished"]:
            log.info(f"Already trained to step {reached.step}.")
        else:
            if reached.step:
                is_scheduled = follows_schedule(settings.train, reached.trees["params"])
                rate = f" {rate_from(settings.train, reached.step)}" * is_scheduled
                log.info(f"Resuming from step {reached.step}.{rate}")
            if hosts.is_leader():
                code.keep_changed(workdir, settings, reached.step)
            steps.prepare(lengths)
            valid = network.batch(_some_of(corpus.splits["valid"], MOST_VALIDATED, seed=0))
            batches = Batches(sentences(), settings.train.batch_size, lengths, settings.seed)
            reached = Loop(network, batches, valid, workdir, reached, steps, on_record).run()
        return_freed_memory()
        wants_prior = settings.train.learned_prior and hosts.is_leader()
        params, path = reached.trees["params"], workdir.prior(reached.step)
        if wants_prior and not arrays.load_prior(workdir, path, params):
            trained = dataclasses.replace(network, params=jax.device_put(params))
            fit_and_save(trained, corpus.splits["train"], workdir, reached.step, sentences())
        log.info(f"The model of step {reached.step} is in {workdir.path}.")
        return reached


def _claim(
    workdir: Workdir,
    settings: Settings,
    corpus: Corpus,
    source: Folder | None,
    origin: Origin | None,
) -> None:
    is_new, record = not workdir.is_claimed(), None
    if origin:
        record = branching.record(origin, settings)
    elif source:
        record = {"source": finetuning.record(source, settings, corpus)}
    claiming.create_or_update(workdir, settings, corpus, record)
    if is_new:
        code.keep_first(workdir, settings, *(origin or (None, 0)))


def _some_of(sentences: Sequence[Sentence], count: int, seed: int) -> list[Sentence]:
    return [sentences[i] for i in np.random.default_rng(seed).permutation(len(sentences))[:count]]


def _first_words(settings: Settings, workdir: Workdir, source: Folder | None) -> Sequence[str]:
    """What the vocabulary begins with. A run's own is never learned again: another version of
    the library might learn other pieces, and the source of a fine-tuned run may be gone.
    """
    if workdir.is_claimed():
        return workdir.vocabulary().words
    if source:
        return source.vocabulary().words
    return PLACEHOLDERS if settings.model.has_frame else ()


def _checked_corpus(settings: Settings, workdir: Workdir, source: Folder | None) -> Corpus:
    hosts.check_batch_divides(settings.train)
    first_words = _first_words(settings, workdir, source)
    least_length = source.settings().data.max_length if source else 0
    is_new = not (workdir.is_claimed() or source)
    dictionary = backbone_words.dictionary(settings.model) if is_new else None
    corpus = load_corpus(settings.data, first_words, workdir.is_claimed(), least_length, dictionary)
    if workdir.is_claimed():
        claiming.check_same_data(workdir, corpus)
    if len(corpus.splits["train"]) < settings.train.batch_size:
        raise UserError(
            f"train.batch_size ({settings.train.batch_size}) is more than the "
            f"{len(corpus.splits['train'])} training sentences. Lower it, or use more text."
        )
    return corpus


def _warn(settings: Settings, corpus: Corpus) -> None:
    train, model = settings.train, settings.model
    for warning in filter(None, [ramp_caveat(train.steps, train.ramp_end), hosts.unused_gpu()]):
        log.warning(warning)
    if model.is_supervised:
        log.warning(SUPERVISED)
    sentences = corpus.splits["train"]
    is_long = sum(text.count(" ") + 1 for text in sentences) > LONG * len(sentences)
    if is_long and model.has_phrases and model.spelling_blocks <= DEFAULTS["model.spelling_blocks"]:
        log.warning(
            f"These sentences average over {LONG} words, and this model is sized for short ones. "
            "--config=prose is made for such text."
        )
    if settings.name == "prose" and not is_long:
        log.warning("These sentences are short. --config=advae learns such text in far less time.")


def fit_cutter(settings: Settings, corpus: Corpus) -> Cutter | None:
    if not settings.model.has_phrases:
        return None
    log.info("Finding where phrases begin and end.")
    cutter = cutter_class(settings.model).fit(corpus.splits["train"], settings)
    if settings.model.cutter not in CUTTERS or not hasattr(cutter, "knowing_only"):  # a user's own
        return cutter
    # An export would forget the other words, and then cut otherwise than its run.
    return cutter.knowing_only(exportable_words(corpus.splits["train"], corpus.vocabulary))


def _show_cuts(cutter: Cutter, settings: Settings, corpus: Corpus) -> None:
    shown = _some_of(corpus.splits["train"], CUTS_SHOWN, settings.seed)
    log.info("Some sentences, with a phrase for each variable:")
    for sentence, cut in zip(shown, cutter.cut(shown), strict=True):
        log.info("  %s", show_cut(sentence, cut, settings.model.num_variables))


def _restored(
    settings: Settings, model: SentenceVAE, workdir: Workdir, step: int | None = None
) -> tuple[Checkpoint, Cutter | None]:
    shapes = param_shapes(model)
    moments = jax.eval_shape(make_optimizer(settings.train).init, shapes)
    return state.restore(workdir, {"params": shapes, "optimizer": moments}, step)


def _starting_point(
    settings: Settings, model: SentenceVAE, corpus: Corpus, workdir: Workdir, source: Folder | None
) -> tuple[Checkpoint, Cutter | None]:
    if saved_steps(workdir.checkpoints):
        return _restored(settings, model, workdir)
    optimizer = make_optimizer(settings.train)
    params, cutter = untrained_params(model, settings.seed), None
    if source:
        params, cutter = finetuning.starting_point(settings, workdir, params)
    elif settings.model.backbone:
        params |= {FROZEN: backbone_words.frozen_tables(corpus.vocabulary, settings.model)}
    if cutter:
        log.info("Its cutter is kept.")
    else:
        cutter = fit_cutter(settings, corpus)
    if cutter:
        _show_cuts(cutter, settings, corpus)
    trees = jax.device_get({"params": params, "optimizer": jax.jit(optimizer.init)(params)})
    return Checkpoint(0, trees, dataclasses.asdict(BetaSchedule(settings.train.beta))), cutter
