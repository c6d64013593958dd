"""Evaluates a run, and writes metrics.json, the sentence pairs and the report."""

import dataclasses
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np

from advae_jax.caveats import score_caveats
from advae_jax.data.corpus import fingerprint
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation import protocol
from advae_jax.evaluation.model import progress_bar
from advae_jax.evaluation.protocol import Options
from advae_jax.files import write_json, write_text
from advae_jax.inference.likelihood import Sampled, information_in, sampled_from
from advae_jax.inference.network import Network
from advae_jax.metrics import Context, Likelihood, Metrics, Scores
from advae_jax.report.page import REPORT_FILES, Examples, add_history, gap_plot, write_report
from advae_jax.report.summary import score_table, swap_rate_table
from advae_jax.runs.exports import is_export
from advae_jax.runs.folder import library_versions, metrics_in
from advae_jax.scoring.by_sentence import by_sentence
from advae_jax.scoring.fluency import judge_or_reason, score_fluency
from advae_jax.scoring.outputs import staged
from advae_jax.scoring.places import answers, is_inside_evaluation, place_of_scores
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
    "swaps_faithful.csv",
    "swaps_splice.csv",
    *REPORT_FILES,
)
EXAMPLES = 8  # samples, and sentences with attention maps


def _learned_prior_scores(network: Network, parser: Parser, options: Options) -> Scores | None:
    if not network.prior:
        return None
    plain = Options(options.samples, seed=options.seed, progress=options.progress)
    model = measures.with_learned_prior(network)
    return protocol.score_decoder(model, parser, plain, description="Learned prior")["decoder"]


@contextmanager
def _likelihood_meanwhile(
    network: Network, text: Text, samples: int, options: Options
) -> Iterator[Future[tuple[Likelihood, Sampled]]]:
    """It needs no parser, so it has a thread of its own, and the core that the parser leaves."""
    batch, abandoned = network.batch(text.sentences), Event()

    def measure() -> tuple[Likelihood, Sampled]:
        def on_pass(sentences: int) -> None:
            if abandoned.is_set():
                raise CancelledError
            bar.update(sentences)

        with progress_bar(samples * len(batch.ids), "Likelihood", options.progress) as bar:
            sampled = sampled_from(network, batch, samples, options.seed, on_pass)
        fit = sampled.summary(batch.lengths().sum(), network.settings.model.levels)
        return {**fit, **information_in(network, batch, options.seed)}, sampled

    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(measure)
        finally:
            abandoned.set()


def _context(run: Run, text: Text) -> Context:
    info = run.folder.info()
    return {
        "step": run.step,
        "family": run.settings.model.family,
        "phrases": run.settings.model.has_phrases,
        "frame": run.settings.model.has_frame,
        "supervised": run.settings.model.is_supervised,
        "ramp_end": run.settings.train.ramp_end,
        "num_variables": run.latent_shape[0],
        "vocabulary_size": len(run.vocabulary),
        "unknown_rate": run.vocabulary.unknown_rate(text.sentences),
        "evaluated_on": text.name,
        "sentences_fingerprint": fingerprint(text.sentences),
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
    importance_samples: int = 10,
    redraw_below: bool = False,
) -> Metrics:
    """Returns what it writes to metrics.json. What isn't given comes from the run's config."""
    text, config = text or held_out_text(run), run.settings.eval
    ahead = ParseAhead(parser)
    options = options or Options(
        config.samples, config.resamplings, full=config.full, progress=True
    )
    output = output or place_of_scores(run, text, ahead, options, importance_samples, redraw_below)
    if is_export(output):
        raise UserError(
            f"Nothing is written into an export, as {output} is. Give another --output."
        )
    is_ours = is_inside_evaluation(run, output) or bool(metrics_in(output, quietly=True))
    with staged(output, FILES, is_ours) as stage:
        metrics = _write(run, text, ahead, options, stage, importance_samples, redraw_below)
        add_history(stage / "report.html", gap_plot(output))

    for table in (score_table(metrics), swap_rate_table(metrics, ["clean"])):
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
    output: Path,
    importance_samples: int,
    redraw_below: bool,
) -> Metrics:
    network, rng = run.network, np.random.default_rng(options.seed)
    example_samples = set(rng.permutation(options.samples)[:EXAMPLES].tolist())
    model, untrained = (
        measures.protocol_model(one, text.sentences, redraw_below)
        for one in (network, network.untrained(run.settings.seed))
    )
    with (
        closing(parser),
        _likelihood_meanwhile(network, text, importance_samples, options) as likelihood,
        SentenceFiles(output, example_samples, options.seed, model.text_of) as files,
    ):
        scores = protocol.evaluate(
            with_text_swaps(model, run, text.sentences),
            text.sentences,
            parser,
            options,
            untrained=untrained,
            encoder_parser=text.gold,
            true_spans=text.true_spans,
            on_pair=files.on_pair,
            on_swap=partial(files.on_swap, "latent"),
            on_text_swap=files.on_swap,
        )
        held = scores["decoder"]["variable"]
        judge, about_judge = judge_or_reason(run.settings.eval.judge)
        metrics: Metrics = {
            **scores,
            "decoder_learned_prior": _learned_prior_scores(network, parser, options),
            "likelihood": likelihood.result()[0],
            "fluency": judge and score_fluency(run, text.sentences, held, parser, judge, options),
            "fluency_judge": about_judge,
            **_context(run, text),
            "redraw_below": redraw_below,
            "warnings": [],
        }
    metrics["warnings"] = score_caveats(metrics)

    table = by_sentence(network, text.sentences, likelihood.result()[1])
    write_text(output / "sentences.csv", "".join(map(csv_line, table.records())))

    attention = []
    if run.network.model.has_attention:
        drawn = [text.sentences[row] for row in rng.permutation(len(text.sentences))[:EXAMPLES]]
        names = variable_names(run.latent_shape[0], held)
        names = run.variable_names() if run.settings.model.has_frame else names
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
    lacks_prior = saved and run.network.prior and not saved.get("decoder_learned_prior")
    if saved and answers(saved, run.settings.eval) and report.exists() and not lacks_prior:
        log.info("Already evaluated. Report: %s", report)
        return
    evaluate_run(run, parser=parser, output=run.workdir.evaluation)
