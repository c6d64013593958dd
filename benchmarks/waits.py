"""What a user waits for, each in a new process with an empty compilation cache.

    python benchmarks/waits.py CORPUS [--config=advae] [--before=CHECKOUT] [--config.KEY=VALUE ...]

It times a first edit with `english`, a whole run with no judge, and the evaluation of that run
again: as it is, and with the measures that have moved behind `--full`. `--before` also times the
whole run of another version's checkout, in turn with this one's. Leave the machine idle. Each
figure is the median of `--repeats`, and the last line is JSON.
"""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from advae_jax.tables import Table, to_markdown

HERE = Path(__file__).resolve().parent.parent
BEFORE, NOW = "whole run, before", "whole run"
BRIEF, WITH_MOVED = "evaluation", "evaluation with the measures that moved to --full"
COLUMNS = ["seconds", "CPU seconds", "peak GB"]
FIRST_EDIT = """import advae_jax
advae_jax.pretrained("english").swap("The council met.", "Several critics agree.", "subj")"""
EVALUATE = """import contextlib, pathlib, sys
from advae_jax import load
from advae_jax.runtime import prepare_process
from advae_jax.scoring.parser_process import ParserProcess
prepare_process(trains=False)
from advae_jax.scoring.assessment import evaluate_run
run, output = load(sys.argv[1]), pathlib.Path(sys.argv[2])
with contextlib.closing(ParserProcess(run.settings.eval.parser)) as parser:
    evaluate_run(run, parser=parser, output=output, costly=sys.argv[3] == "costly")"""


def machine() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"^model name\s*: (.*)", text, re.MULTILINE)
    vectors = "AVX-512" if "avx512f" in text else "AVX2" if "avx2" in text else platform.machine()
    cores = len(os.sched_getaffinity(0)) if text else os.cpu_count()
    return f"{cores} × {name[1] if name else platform.processor()} ({vectors})"


def timed(*arguments: str, code: Path = HERE) -> dict[str, float]:
    """CPU seconds count the parser's process too. The peak is that of the largest process."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache, "PYTHONPATH": str(code)}
        start = time.perf_counter()
        command = [sys.executable, *arguments]
        with subprocess.Popen(command, cwd=code, env=environment, stdout=sys.stderr) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    figures = seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
    return dict(zip(COLUMNS, figures, strict=True))


def gain(seconds: dict[str, float]) -> dict[str, float]:
    saved, moved = seconds[BEFORE] - seconds[NOW], seconds[WITH_MOVED] - seconds[BRIEF]
    return {
        "times as fast": seconds[BEFORE] / seconds[NOW],
        "seconds saved": saved,
        "seconds of work that moved to --full": moved,
        "times as fast, had nothing moved": seconds[BEFORE] / (seconds[NOW] + moved),
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--config", default="advae")
    flags.add_argument("--before", type=Path, metavar="CHECKOUT")
    flags.add_argument("--repeats", type=int, default=1)
    args, overrides = flags.parse_known_args()
    train = ["-m", "advae_jax.train", f"--config={args.config}", "--config.eval.judge="]
    train += [*overrides, f"--config.data.path={args.corpus.resolve()}"]
    found = defaultdict(list)
    for _ in range(args.repeats):
        with tempfile.TemporaryDirectory() as root:
            found["first edit"].append(timed("-c", FIRST_EDIT))
            if args.before:
                old = f"--workdir={root}/old"
                found[BEFORE].append(timed(*train, old, code=args.before.resolve()))
            found[NOW].append(timed(*train, f"--workdir={root}/now"))
            for name, how in ((BRIEF, "brief"), (WITH_MOVED, "costly")):
                found[name].append(timed("-c", EVALUATE, f"{root}/now", f"{root}/{how}", how))
    results = {
        name: {column: statistics.median(one[column] for one in runs) for column in COLUMNS}
        for name, runs in found.items()
    }
    rows = [[name, *(f"{of[column]:.1f}" for column in COLUMNS)] for name, of in results.items()]
    print(to_markdown(Table([machine(), *COLUMNS], rows)))
    gains = gain({name: of["seconds"] for name, of in results.items()}) if args.before else {}
    for name, value in gains.items():
        print(f"{name}: {value:.2f}")
    print(json.dumps({"machine": machine(), **results, **gains}))


if __name__ == "__main__":
    main()
