"""Evaluates a run, and writes metrics.json, the sentence pairs and the report."""

import dataclasses
import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from advae_jax.data.corpus import fingerprint, fit_length
from advae_jax.data.readers import read_file
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.evaluation import protocol
from advae_jax.evaluation.caveats import score_caveats
from advae_jax.evaluation.decoder import Pair
from advae_jax.evaluation.model import progress_bar
from advae_jax.evaluation.parsers import GoldParser, load_parser
from advae_jax.evaluation.parses import Parser, Spans
from advae_jax.evaluation.protocol import Options
from advae_jax.evaluation.records import Context, Likelihood, Metrics
from advae_jax.evaluation.roles import ROLES, variable_names
from advae_jax.evaluation.swaps import Swap
from advae_jax.files import replacing, write_json
from advae_jax.inference.measures import information_in, likelihood_of, protocol_model
from advae_jax.report.page import Examples, write_report
from advae_jax.report.summary import score_table
from advae_jax.runs.workdir import library_versions
from advae_jax.tables import csv_line, to_text

log = logging.getLogger(__name__)

EXAMPLES = 8  # samples, and sentences with attention maps
SWAP_EXAMPLES = 3  # for each role


class Text(NamedTuple):
    """The sentences that a run is scored on."""

    name: str
    sentences: list[str]
    too_long: int = 0
    too_long_were: str = "cut"
    true_spans: dict[str, Spans] | None = None
    gold: Parser | None = None


def held_out_text(run: Run, split: str | None = None) -> Text:
    split = split or run.settings.eval.split
    return Text(
        f"the {split} split", run.workdir.held_out(split), true_spans=run.workdir.true_spans()
    )


def file_text(run: Run, path: Path, column: str = "", encoding: str = "") -> Text:
    data = run.settings.data
    sentences, too_long = fit_length(read_file(path, column, encoding), data)
    return Text(path.name, sentences, too_long, "dropped" if data.too_long == "drop" else "cut")


def gold_text(run: Run, path: Path) -> Text:
    """Long sentences are dropped, since a cut one would no longer fit its parse."""
    gold = GoldParser(path)
    data = dataclasses.replace(run.settings.data, too_long="drop")
    return Text(path.name, *fit_length(gold.sentences, data), "dropped", gold=gold)


class _SwapExamples:
    """Keeps a few swaps of each role, all equally likely (reservoir sampling)."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._kept: dict[str, list[tuple[float, Swap]]] = {role: [] for role in ROLES}

    def offer(self, swap: Swap) -> None:
        entries = [*self._kept[swap.role], (self._rng.random(), swap)]
        self._kept[swap.role] = sorted(entries)[:SWAP_EXAMPLES]

    def swaps(self) -> list[Swap]:
        return [swap for entries in self._kept.values() for _, swap in entries]


def _likelihood(run: Run, text: Text, samples: int, options: Options) -> Likelihood:
    batch = run.network.batch(text.sentences)
    with progress_bar(samples * len(batch.ids), "Likelihood", options.progress) as bar:
        fit = likelihood_of(run.network, batch, samples, options.seed, bar.update)
    return {**fit, **information_in(run.network, batch, options.seed)}


def _context(run: Run, text: Text) -> Context:
    info = run.workdir.info()
    return {
        "step": run.step,
        "family": run.settings.model.family,
        "phrases": run.settings.model.has_phrases,
        "num_variables": run.latent_shape[0],
        "vocabulary_size": len(run.vocabulary),
        "unknown_rate": run.vocabulary.unknown_rate(text.sentences),
        "evaluated_on": text.name,
        "sentences_fingerprint": fingerprint(text.sentences),
        "too_long": text.too_long,
        "too_long_were": text.too_long_were,
        "data": info["data"],
        "versions": library_versions(),
        "trained_with": info["versions"],
    }


def evaluate_run(
    run: Run,
    *,
    text: Text | None = None,
    parser: Parser | None = None,
    options: Options | None = None,
    output: Path | None = None,
    importance_samples: int = 10,
    redraw_below: bool = False,
) -> Metrics:
    """Returns what it writes to metrics.json. What isn't given comes from the run's config."""
    text, output = text or held_out_text(run), output or run.workdir.evaluation
    config = run.settings.eval
    parser = parser or load_parser(config.parser)
    options = options or Options(
        config.samples, config.resamplings, full=config.full, progress=True
    )
    if not text.sentences:
        raise UserError(f"{text.name} has no sentence of under {run.network.max_length} words.")
    output.mkdir(parents=True, exist_ok=True)
    untrained = run.network.untrained(run.settings.seed)
    rng = np.random.default_rng(options.seed)
    example_samples = set(rng.permutation(options.samples)[:EXAMPLES].tolist())
    pairs, swaps = [], _SwapExamples(options.seed)

    with replacing(output / "pairs.csv") as pair_file, replacing(output / "swaps.csv") as swap_file:
        pair_file.write(csv_line(Pair._fields).encode())
        swap_file.write(csv_line(Swap._fields).encode())

        def on_pair(pair: Pair) -> None:
            pair_file.write(csv_line(pair).encode())
            if pair.sample in example_samples:
                pairs.append(pair)

        def on_swap(swap: Swap) -> None:
            swap_file.write(csv_line(swap).encode())
            swaps.offer(swap)

        scores = protocol.evaluate(
            protocol_model(run.network, redraw_below),
            text.sentences,
            parser,
            options,
            untrained=protocol_model(untrained, redraw_below),
            encoder_parser=text.gold,
            true_spans=text.true_spans,
            on_pair=on_pair,
            on_swap=on_swap,
        )
        metrics: Metrics = {
            **scores,
            "likelihood": _likelihood(run, text, importance_samples, options),
            **_context(run, text),
            "redraw_below": redraw_below,
            "warnings": [],
        }
    metrics["warnings"] = score_caveats(metrics)

    attention = []
    if run.network.model.has_attention:
        drawn = [text.sentences[row] for row in rng.permutation(len(text.sentences))[:EXAMPLES]]
        names = variable_names(run.latent_shape[0], metrics["decoder"]["variable"])
        attention = [dataclasses.replace(item, names=names) for item in run.attention(drawn)]
    records = [record for record in run.workdir.log_records() if record["step"] <= run.step]
    write_report(output, metrics, Examples(pairs, swaps.swaps(), attention), records)
    write_json(output / "metrics.json", metrics)  # last, since it marks the evaluation as done

    for line in to_text(score_table(metrics)).splitlines():
        log.info("%s", line)
    for warning in metrics["warnings"]:
        log.warning("%s", warning)
    log.info("Report: %s", output.absolute() / "report.html")
    return metrics


def _covers(saved: Metrics, run: Run, parser: Parser) -> bool:
    config, samples = run.settings.eval, saved["samples"]
    return bool(
        (saved["evaluated_on"], saved["parser"]) == (held_out_text(run).name, parser.name)
        and samples["count"] == config.samples
        and samples["resamplings"] >= config.resamplings
        and ("structure" in saved or not config.full)
    )


def evaluate_if_needed(run: Run, parser: Parser) -> None:
    """The evaluation that the config asks for, unless it (or a fuller one) is there already."""
    saved, report = run.workdir.metrics(run.step), run.workdir.evaluation / "report.html"
    if saved and _covers(saved, run, parser) and report.exists():
        log.info("Already evaluated. Report: %s", report)
    else:
        evaluate_run(run, parser=parser)
