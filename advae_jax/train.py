"""Train a model, then evaluate it. On an existing workdir, resume.

  python -m advae_jax.train --config=quickstart --workdir=runs/first
  python -m advae_jax.train --config=advae --config.data.path=my.txt --workdir=runs/a

Any setting can be overridden, as in --config.seed=1 or --config.train.steps=2000.
"""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event

from ml_collections import ConfigDict

from advae_jax import cli, load
from advae_jax.config import load_config, parse_overrides, to_config, to_settings, with_overrides
from advae_jax.errors import UserError, memory_advice
from advae_jax.runs.workdir import Workdir
from advae_jax.runtime import prepare_process
from advae_jax.scoring.parser_process import ParserProcess
from advae_jax.settings import EvalSettings
from advae_jax.syntax.parses import ParseAhead

_IF_OUT_OF_MEMORY = "Raise train.accumulate, or lower train.batch_size or model.width."


def train_and_evaluate(config: ConfigDict, workdir: str | Path, evaluate: bool = True) -> None:
    """What the command does, for Python programs. It leaves `jax.distributed` as it finds it."""
    _run(config, workdir, evaluate, joined_hosts=False)


def _run(config: ConfigDict, workdir: str | Path, evaluate: bool, joined_hosts: bool) -> None:
    settings, folder = to_settings(config), Workdir(workdir)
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
            train(settings, folder)
        with hosts.all_or_none():  # the others wait here for the last checkpoint and the prior
            run = load(workdir) if parser else None
        if joined_hosts:
            hosts.leave_hosts()
        if run and parser:
            from advae_jax.scoring.assessment import evaluate_if_needed

            evaluate_if_needed(run, parser)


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


def main(arguments: Sequence[str] | None = None) -> None:
    flags = cli.ArgumentParser("train", __doc__)
    add = flags.add_argument
    add("--config", help="a file or a shipped name (default: the workdir's own, or advae)")
    add("--workdir", help="a folder or a gs:// path: new, empty, or a run to resume")
    add("--noevaluate", action="store_true", help="train only; needs no spaCy")
    add("--print_config", action="store_true", help="print every setting and leave")
    add = flags.add_argument_group("several hosts").add_argument
    add("--distributed", action="store_true", help="find them from Slurm or the TPU VM")
    add("--coordinator", metavar="HOST:PORT", help="or name process 0's address,")
    add("--num_processes", type=cli.at_least(1), metavar="N", help="their number")
    add("--process_id", type=cli.at_least(0), metavar="I", help="and this one's")
    add("--host_timeout", type=cli.at_least(1), default=100, metavar="S", help="default: 100 s")
    args, rest = flags.parse_known_args(arguments)
    overrides = parse_overrides(rest)

    if not args.config and args.workdir and Workdir(args.workdir).is_claimed():
        config = to_config(Workdir(args.workdir).settings())
    else:
        config = load_config(args.config or "advae")
    config = with_overrides(config, overrides)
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
    _run(config, args.workdir, not args.noevaluate, several_hosts)


if __name__ == "__main__":
    cli.run_command(main)
