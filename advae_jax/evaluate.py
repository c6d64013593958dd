"""Score a run: writes metrics.json, report.html, figures, matrices and sentence pairs.

python -m advae_jax.evaluate --workdir=runs/a [--full]
"""

import argparse
import dataclasses
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from advae_jax import cli
from advae_jax.errors import UserError
from advae_jax.scoring.outputs import in_the_way
from advae_jax.scoring.parser_process import ParserProcess
from advae_jax.settings import MOST_SAMPLES
from advae_jax.syntax.parses import Parser

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

FULL_RESAMPLINGS = 3


def _flags() -> cli.ArgumentParser:
    flags = cli.ArgumentParser("evaluate", __doc__)
    cli.add_run_flags(flags)
    cli.add_file_flags(flags, "score on these sentences, in place of the held-out ones")
    add, positive = flags.add_argument, cli.at_least(1, MOST_SAMPLES)
    add("--split", choices=("test", "valid"), help="default: the config's eval.split")
    add(
        "--gold",
        metavar="CONLLU",
        type=cli.path,
        help="score the encoder on this treebank's own parses",
    )
    add("--parser", help="a spaCy pipeline, or a UDPipe model file")
    add("--judge", help="of fit and fluency: a causal language model; empty for none (eval.judge)")
    add("--context", action="store_true", help="add the fit of T5's proposals (900 MB; slow)")
    add("--output", metavar="DIR", type=cli.path, help="default: WORKDIR/eval, or a folder in it")
    add("--full", action="store_true", help="add every analysis, with 3 resamplings")
    add("--history", action="store_true", help="instead, score and plot every checkpoint")
    add("--samples", type=positive, metavar="N", help="of the prior (default: eval.samples)")
    add("--resamplings", type=positive, metavar="N", help="of each variable (eval.resamplings)")
    add("--redraw_below", action="store_true", help="also redraw the levels below a variable")
    add("--importance_samples", type=positive, metavar="N", help="default: 10 with --full, else 0")
    add("--batch_size", type=positive, metavar="N", help="default: 256")
    add("--seed", type=cli.at_least(0, 2**32 - 1), default=0, metavar="N")
    return flags


def main(arguments: Sequence[str] | None = None) -> None:
    flags = _flags()
    args = flags.parse_args(arguments)
    if sum(map(bool, (args.sentences, args.gold, args.split))) > 1:
        flags.error("Give only one of --sentences, --gold and --split")
    has_step = args.step is not None
    if args.history and any(
        [args.full, has_step, args.resamplings, args.redraw_below, args.context]
    ):
        flags.error(
            "--history takes none of --full, --step, --resamplings, --redraw_below and --context"
        )
    run = cli.open_run(args)
    with closing(ParserProcess(args.parser or run.settings.eval.parser)) as parser:
        _score(run, parser, args)


def _score(run: "Run", parser: Parser, args: argparse.Namespace) -> None:
    # Imported late, so that --help and errors are quick.
    from advae_jax.scoring import assessment, places, texts
    from advae_jax.scoring.assessment import Options
    from advae_jax.scoring.history import score_history

    if args.batch_size:
        run.network = dataclasses.replace(run.network, batch_size=args.batch_size)
    if args.sentences:
        text = texts.file_text(run, args.sentences, cli.how_to_read(args, run))
    elif args.gold:
        text = texts.gold_text(run, args.gold)
    else:
        text = texts.held_out_text(run, args.split)
    if args.output and (given := args.sentences or args.gold):
        results = in_the_way(args.output, assessment.FILES)
        if given.resolve() in [path.resolve() for path in results]:
            raise UserError(f"The results would take the place of {given}. Give another --output.")
    config = run.settings.eval
    if args.judge is not None:
        judged_so = dataclasses.replace(config, judge=args.judge)
        run.settings = dataclasses.replace(run.settings, eval=judged_so)
    samples = args.samples or config.samples
    if args.history:
        if not run.workdir:
            raise UserError("An export holds one step, and so has no history. Give a workdir.")
        output = args.output or places.place_of_text(run, text, parser)
        score_history(run.workdir, text, parser, samples, args.seed, output)
        return
    usual = FULL_RESAMPLINGS if args.full and not config.full else config.resamplings
    full, resamplings = args.full or config.full, args.resamplings or usual
    assessment.evaluate_run(
        run,
        text=text,
        parser=parser,
        options=Options(samples, resamplings, args.seed, full, progress=True),
        output=args.output,
        importance_samples=args.importance_samples,
        redraw_below=args.redraw_below,
        context=args.context,
    )


if __name__ == "__main__":
    cli.run_command(main)
