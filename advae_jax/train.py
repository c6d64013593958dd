"""Train a model, then evaluate it. On an existing workdir, resume.

  python -m advae_jax.train --config=quickstart --workdir=runs/first
  python -m advae_jax.train --config=advae --config.data.path=my.txt --workdir=runs/a
  python -m advae_jax.train --branch=runs/a/checkpoints/500 --workdir=runs/b --config.train.beta=0.4

Any setting can be overridden, as in --config.seed=1 or --config.train.steps=2000.
"""

import dataclasses
import json
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event
from typing import Any

from ml_collections import ConfigDict

from advae_jax import cli, load
from advae_jax.config import load_config, parse_overrides, to_config, to_settings, with_overrides
from advae_jax.errors import UserError, memory_advice
from advae_jax.runs.workdir import Workdir, branch_point
from advae_jax.runtime import prepare_process
from advae_jax.scoring.parser_process import ParserProcess
from advae_jax.settings import MOST_SAMPLES, EvalSettings
from advae_jax.syntax.parses import ParseAhead

log = logging.getLogger("advae_jax.train")

HISTORY_POINTS = 10  # checkpoints that are kept for --history, unless train.keep_every is set
_IF_OUT_OF_MEMORY = "Raise train.accumulate, or lower train.batch_size or model.width."


def train_and_evaluate(
    config: ConfigDict,
    workdir: str | Path,
    evaluate: bool = True,
    *,
    branch: str | Path | None = None,
    on_record: Callable[[int, dict[str, Any]], object] | None = None,
) -> None:
    """What the command does, for Python programs. It leaves `jax.distributed` as it finds it.

    `branch` is a checkpoint's folder to go on from, and `config` is then its run's but for
    `train.*` and `losses.*`. `on_record(step, values)` gets each record of the log, on process 0.
    """
    _run(config, workdir, evaluate, joined_hosts=False, branch=branch, on_record=on_record)


def _run(
    config: ConfigDict,
    workdir: str | Path,
    evaluate: bool,
    joined_hosts: bool,
    history: int | None = None,
    **options: Any,
) -> None:
    """`history` is its number of samples, or 0 for the config's own."""
    settings, folder = to_settings(config), Workdir(workdir)
    if history is not None and not settings.train.keep_every:
        keep_every = math.ceil(settings.train.steps / HISTORY_POINTS)
        settings = dataclasses.replace(
            settings, train=dataclasses.replace(settings.train, keep_every=keep_every)
        )
    # Imported late, so that --help and errors in settings are quick.
    from advae_jax.training import hosts

    with ExitStack() as stack:
        with hosts.all_or_none():
            scored_here = evaluate and hosts.is_leader()
            process = ParserProcess(settings.eval.parser) if scored_here else None
            if process:
                stack.callback(process.close)
            from advae_jax.training.start import train  # takes seconds, as loading the parser does

            parser = stack.enter_context(closing(_parsing_ahead(process))) if process else None
        with memory_advice(_IF_OUT_OF_MEMORY), _parsing_meanwhile(parser, folder, settings.eval):
            train(settings, folder, **options)
        with hosts.all_or_none():  # the others wait here for the last checkpoint and the prior
            run = load(workdir) if parser else None
        if joined_hosts:
            hosts.leave_hosts()
        if run and parser:
            from advae_jax.scoring.assessment import evaluate_if_needed

            evaluate_if_needed(run, parser)
        if run and process and history is not None:
            from advae_jax.scoring.history import has_history, score_history
            from advae_jax.scoring.texts import held_out_text

            if not has_history(folder, settings.eval, samples := history or settings.eval.samples):
                score_history(folder, held_out_text(run), process, samples, 0, folder.evaluation)


def _parsing_ahead(process: ParserProcess) -> ParseAhead:
    try:
        return ParseAhead(process)  # it waits, so that a missing parser is told before training
    except UserError as error:
        raise UserError(f"{error} Or pass --noevaluate to train without it.") from error


@contextmanager
def _parsing_meanwhile(
    parser: ParseAhead | None, folder: Workdir, config: EvalSettings
) -> Iterator[None]:
    """The parser starts on the held-out sentences as soon as training has written them."""
    ended = Event()

    def begin(parser: ParseAhead) -> None:
        while not ended.wait(1):
            if folder.is_run():
                return parser.begin(folder.held_out(config.split))

    with ThreadPoolExecutor(1) as thread:
        if parser:
            thread.submit(begin, parser)  # if it fails, the evaluation meets the same and says so
        try:
            yield
        finally:
            ended.set()


def _config(name: str | None, workdir: str | None, branch: str | None) -> ConfigDict:
    """Before the overrides."""
    is_resumed = bool(workdir and Workdir(workdir).is_claimed())
    if name and branch:
        load_config(name)
        log.info(f"A branch has its source's settings and your overrides. {name} gives only code.")
    elif name or not (is_resumed or branch):
        return load_config(name or "advae")
    run = Workdir(str(workdir)) if is_resumed else branch_point(str(branch))[0]
    return to_config(run.settings())


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("train", __doc__)
    add = flags.add_argument
    add("--config", help="a file or a shipped name (default: the workdir's own, or advae)")
    add("--workdir", help="a folder or a gs:// path: new, empty, or a run to resume")
    add("--branch", metavar="RUN/checkpoints/STEP", help="go on from there, in a new workdir")
    add("--noevaluate", action="store_true", help="train only; needs no spaCy")
    add(
        "--history",
        nargs="?",
        const=0,
        type=cli.at_least(1, MOST_SAMPLES),
        metavar="SAMPLES",
        help="also keep checkpoints along the way, and score them (default: eval.samples each)",
    )
    add("--print_config", action="store_true", help="print every setting and leave")
    add = flags.add_argument_group("several hosts").add_argument
    add("--distributed", action="store_true", help="find them from Slurm or the TPU VM")
    add("--coordinator", metavar="HOST:PORT", help="or name process 0's address,")
    add("--num_processes", type=cli.at_least(1), metavar="N", help="their number")
    add("--process_id", type=cli.at_least(0), metavar="I", help="and this one's")
    add("--host_timeout", type=cli.at_least(1), default=100, metavar="S", help="default: 100 s")
    args, rest = flags.parse_known_args(arguments)
    overrides = parse_overrides(rest)
    if args.noevaluate and args.history is not None:
        flags.error("Give only one of --noevaluate and --history")

    config = with_overrides(_config(args.config, args.workdir, args.branch), overrides)
    if args.print_config:
        print(json.dumps(dataclasses.asdict(to_settings(config)), indent=1))
        return
    if not args.workdir:
        flags.error("--workdir is required")

    several_hosts = bool(args.distributed or args.coordinator)
    prepare_process(several_hosts=several_hosts)
    if several_hosts:
        from advae_jax.training.hosts import join_hosts

        join_hosts(args.coordinator, args.num_processes, args.process_id, args.host_timeout)
    _run(config, args.workdir, not args.noevaluate, several_hosts, args.history, branch=args.branch)


if __name__ == "__main__":
    cli.run_command(main)
