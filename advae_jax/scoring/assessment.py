"""Evaluates a run, and writes metrics.json, the sentence pairs and the report."""

import copy
import dataclasses
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from threading import Event
from typing import NamedTuple, cast

import numpy as np

from advae_jax.caveats import score_caveats
from advae_jax.cutting.interface import Cut, Cutter
from advae_jax.data.corpus import fingerprint, sentence_hashes
from advae_jax.data.sentence import Sentence
from advae_jax.editing.run import PriorName, Run
from advae_jax.errors import UserError
from advae_jax.evaluation import protocol
from advae_jax.evaluation.model import progress_bar
from advae_jax.evaluation.protocol import Options
from advae_jax.files import write_json, write_text
from advae_jax.inference.likelihood import Sampled, information_in, sampled_from
from advae_jax.inference.network import Network
from advae_jax.metrics import Context, Information, Likelihood, Metrics, Scores
from advae_jax.report.page import REPORT_FILES, Examples, add_history, gap_plot, write_report
from advae_jax.report.summary import fit_table, score_table, swap_rate_table
from advae_jax.runs import code
from advae_jax.runs.exports import is_export
from advae_jax.runs.folder import library_versions, metrics_in
from advae_jax.runs.records import Lineage
from advae_jax.scoring.by_sentence import by_sentence
from advae_jax.scoring.fit import score_fit
from advae_jax.scoring.fluency import judge_or_reason, score_fluency
from advae_jax.scoring.outputs import staged
from advae_jax.scoring.places import (
    answers,
    has_changed,
    is_inside_evaluation,
    made_from,
    place_of_scores,
)
from advae_jax.scoring.sentence_files import SentenceFiles
from advae_jax.scoring.text_swaps import with_text_swaps
from advae_jax.scoring.texts import Text, held_out_text
from advae_jax.studies import measures
from advae_jax.syntax.parses import ParseAhead, Parser
from advae_jax.syntax.roles import variable_names
from advae_jax.tables import csv_line, to_text

log = logging.getLogger(__name__)

FILES = (
    "metrics.json",
    "sentences.csv",
    "pairs.csv",
    "swaps.csv",
    "agreement.csv",
    "swaps_faithful.csv",
    "swaps_splice.csv",
    *REPORT_FILES,
)
EXAMPLES = 8  # samples, and sentences with attention maps
FULL_IMPORTANCE_SAMPLES = 10


class _Extras(NamedTuple):
    """What is asked for beyond the protocol's options."""

    importance_samples: int
    redraw_below: bool
    context: bool
    costly: bool


class _Recorded(Metrics, Lineage):
    """All of metrics.json."""


class _CutOnce:
    """A cutter that remembers, since every measure begins by cutting the same sentences."""

    def __init__(self, cutter: Cutter) -> None:
        self.in_role_order, self._cutter = cutter.in_role_order, cutter
        self._cuts: dict[tuple[Sentence, str], Cut] = {}

    def cut(self, sentences: Sequence[Sentence]) -> list[Cut]:
        keys = [(sentence, sentence.text) for sentence in sentences]
        if new := [key for key in dict.fromkeys(keys) if key not in self._cuts]:
            cuts = self._cutter.cut([sentence for sentence, _ in new])
            self._cuts.update(zip(new, cuts, strict=True))
        return [self._cuts[key] for key in keys]


def _cutting_once(run: Run) -> Run:
    run, cutter = copy.copy(run), run.network.cutter
    if cutter:
        run.network = dataclasses.replace(run.network, cutter=cast(Cutter, _CutOnce(cutter)))
    return run


def _learned_prior_scores(network: Network, parser: Parser, options: Options) -> Scores | None:
    if not network.prior:
        return None
    plain = Options(options.samples, seed=options.seed, progress=options.progress)
    model = measures.with_learned_prior(network)
    return protocol.score_decoder(model, parser, plain, description="Learned prior")["decoder"]


@contextmanager
def _likelihood_meanwhile(
    network: Network, text: Text, options: Options, extras: _Extras
) -> Iterator[Future[tuple[Likelihood, Sampled]]]:
    """It needs no parser, so it has a thread of its own, and the core that the parser leaves."""
    batch, samples, abandoned = network.batch(text.sentences), extras.importance_samples, Event()

    def measure() -> tuple[Likelihood, Sampled]:
        def on_pass(sentences: int) -> None:
            if abandoned.is_set():
                raise CancelledError
            bar.update(sentences)

        passes = max(samples, 1)  # the first gives NLL and KL
        with progress_bar(passes * len(batch.ids), "Likelihood", options.progress) as bar:
            sampled = sampled_from(network, batch, passes, options.seed, on_pass)
        fit = sampled.summary(batch.lengths().sum(), network.settings.model.levels)
        if not samples:
            fit |= {"nll_bound": None, "perplexity_bound": None, "importance_samples": 0}
        information: Information = {
            "mutual_information": None,
            "mutual_information_ceiling": None,
            "active_units": None,
            "units": int(np.prod(network.settings.model.latent_shape)),
        }
        if extras.costly:
            information = information_in(network, batch, options.seed)
        return {**fit, **information}, sampled

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(measure)
        finally:
            abandoned.set()


def _share_in_training(run: Run, text: Text) -> float | None:
    known = run.workdir.training_hashes() if run.workdir else None
    return None if known is None else float(np.isin(sentence_hashes(text.sentences), known).mean())


def _context(run: Run, text: Text) -> Context:
    info = run.folder.info()
    return {
        "step": run.step,
        "family": run.settings.model.family,
        "phrases": run.settings.model.has_phrases,
        "frame": "frame" in run.network.slot_names,
        "supervised": run.settings.model.is_supervised,
        "ramp_end": run.settings.train.ramp_end,
        "num_variables": run.latent_shape[0],
        "vocabulary_size": len(run.vocabulary),
        "unknown_rate": run.vocabulary.unknown_rate(text.sentences),
        "evaluated_on": text.name,
        "sentences_fingerprint": fingerprint(text.sentences),
        "made_from": made_from(run),
        "in_training": _share_in_training(run, text),
        "too_long": text.too_long,
        "too_long_were": "left out",
        "data": info["data"],
        "versions": library_versions(),
        "trained_with": info["versions"],
    }


def evaluate_run(
    run: Run,
    *,
    parser: Parser,
    text: Text | None = None,
    options: Options | None = None,
    output: Path | None = None,
    importance_samples: int | None = None,
    redraw_below: bool = False,
    context: bool = False,
    costly: bool = False,
) -> Metrics:
    """Returns what it writes to metrics.json. What isn't given comes from the run's config.

    `context` adds the fit of the prior in which T5 proposes phrases. `costly` adds a part of
    a full evaluation: the importance-weighted bound, the information in z, the learned prior's
    matrix and the parser's text edits.
    """
    text, config = text or held_out_text(run), run.settings.eval
    ahead = parser if isinstance(parser, ParseAhead) else ParseAhead(parser)
    options = options or Options(
        config.samples, config.resamplings, full=config.full, progress=True
    )
    if context and "context" not in run.priors:
        raise UserError("Only a model with a frame has the context prior. Leave out --context.")
    costly = costly or options.full
    draws = importance_samples or (FULL_IMPORTANCE_SAMPLES if costly else 0)
    extras = _Extras(draws, redraw_below, context, costly)
    output = output or place_of_scores(run, text, ahead, options, draws, redraw_below, context)
    if is_export(output):
        raise UserError(
            f"Nothing is written into an export, as {output} is. Give another --output."
        )
    is_ours = is_inside_evaluation(run, output) or bool(metrics_in(output, quietly=True))
    with staged(output, FILES, is_ours) as stage:
        metrics = _write(_cutting_once(run), text, ahead, options, extras, stage)
        add_history(stage / "report.html", gap_plot(output))

    tables = [score_table(metrics), swap_rate_table(metrics, ["clean"])]
    for table in [*tables, fit_table(metrics)] if metrics["fit"] else tables:
        for line in to_text(table).splitlines():
            log.info("%s", line)
    for warning in metrics["warnings"]:
        log.warning("%s", warning)
    log.info("Report: %s", output.absolute() / "report.html")
    return metrics


def _write(
    run: Run,
    text: Text,
    parser: ParseAhead,
    options: Options,
    extras: _Extras,
    output: Path,
) -> Metrics:
    judge, about_judge = judge_or_reason(run.settings.eval.judge)
    if extras.context and not judge:
        raise UserError(f"--context measures fit, which needs a judge. {about_judge}")
    priors: list[PriorName] = [one for one in run.priors if one != "context" or extras.context]
    network, rng = run.network, np.random.default_rng(options.seed)
    example_samples = set(rng.permutation(options.samples)[:EXAMPLES].tolist())
    model, untrained = (
        measures.protocol_model(one, text.sentences, extras.redraw_below)
        for one in (network, network.untrained(run.settings.seed))
    )
    rebuilt: dict[str, str] = {}
    by_words = {str(sentence): sentence for sentence in text.sentences}

    def on_rebuilt(words: str, reconstruction: str) -> None:
        rebuilt[by_words[words].text] = model.text_of(reconstruction)

    with (
        closing(parser),
        _likelihood_meanwhile(network, text, options, extras) as likelihood,
        SentenceFiles(output, example_samples, options.seed, model.text_of) as files,
    ):
        scores = protocol.evaluate(
            with_text_swaps(model, run, text.sentences, edits=extras.costly),
            text.sentences,
            parser,
            options,
            untrained=untrained,
            encoder_parser=text.gold,
            true_spans=text.true_spans,
            on_pair=files.on_pair,
            on_swap=partial(files.on_swap, "latent"),
            on_text_swap=files.on_swap,
            on_rebuilt=on_rebuilt,
            on_agreed=files.on_agreed,
        )
        held = scores["decoder"]["variable"]
        learned = _learned_prior_scores(network, parser, options) if extras.costly else None
        has_frame = "frame" in network.slot_names
        own = network.phrase_of if has_frame and network.phrase_of else held  # as edits have them
        metrics: _Recorded = {
            **scores,
            "decoder_learned_prior": learned,
            "likelihood": likelihood.result()[0],
            "fit": judge and score_fit(run, priors, text.sentences, own, parser, judge, options),
            "fluency": judge and score_fluency(run, text.sentences, held, parser, judge, options),
            "fluency_judge": about_judge,
            **_context(run, text),
            **code.lineage(run.workdir, run.settings, run.step),
            "redraw_below": extras.redraw_below,
            "warnings": [],
        }
    metrics["warnings"] = score_caveats(metrics)
    if metrics["changed_code"]:
        metrics["warnings"].insert(0, code.caveat(metrics["changed_code"]))

    table = by_sentence(network, text.sentences, likelihood.result()[1], rebuilt)
    write_text(output / "sentences.csv", "".join(map(csv_line, table.records())))

    attention = []
    if run.network.model.has_attention:
        drawn = [text.sentences[row] for row in rng.permutation(len(text.sentences))[:EXAMPLES]]
        names = variable_names(run.latent_shape[0], held)
        names = run.variable_names() if has_frame else names
        attention = [dataclasses.replace(item, names=names) for item in run.attention(drawn)]
    logged = run.workdir.log_records() if run.workdir else []
    records = [record for record in logged if record["step"] <= run.step]
    examples = Examples(files.pairs, files.swaps("latent"), attention, files.swaps("faithful"))
    write_report(output, metrics, examples, records)
    write_json(output / "metrics.json", metrics)
    return metrics


def evaluate_if_needed(run: Run, parser: Parser) -> None:
    """The evaluation that the config asks for, unless it (or a fuller one) is there already."""
    assert run.workdir
    saved, report = run.workdir.metrics(run.step), run.workdir.evaluation / "report.html"
    is_stale = saved and (has_changed(run, saved, "weights") or has_changed(run, saved, "prior"))
    if saved and saved.get("changed_code", []) != code.changed(run.workdir, run.settings, run.step):
        is_stale = True
    if saved and not is_stale and answers(saved, run.settings.eval) and report.exists():
        log.info("Already evaluated. Report: %s", report)
        return
    evaluate_run(run, parser=parser, output=run.workdir.evaluation)
