"""The wait for a trained, scored default, against the same command at an earlier commit.

    python benchmarks/whole_run.py --data=corpora/snli

Both start with an empty compilation cache, and leave out fluency. Then `evaluate` is set against
the parser alone, on one core, for the same distinct sentences. The last line is JSON. It needs
Linux and a git checkout, and takes about 15 minutes. Leave the machine idle.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

EVALUATE_AND_NOTE_SENTENCES = """
import sys
from advae_jax import evaluate
from advae_jax.scoring.parser_process import ParserProcess

with open(sys.argv[1], "w", encoding="utf-8") as file:
    parse = ParserProcess.parse
    ParserProcess.parse = lambda self, new: print(*new, sep="\\n", file=file) or parse(self, new)
    evaluate.main(sys.argv[2:])
"""


def timed(code: Path, cache: Path, *arguments: str) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a Python process that imports from `code`."""
    start, env = time.perf_counter(), os.environ | {"ADVAE_CACHE": str(cache)}
    process = subprocess.Popen([sys.executable, *arguments], cwd=code, env=env, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: python {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def parser_alone(sentences: list[str]) -> float:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    from advae_jax.evaluation.parsers import SpacyParser

    parser, start = SpacyParser(), time.perf_counter()
    parser.parse(sentences)
    return time.perf_counter() - start


def measure(data: Path, commit: str, scratch: Path) -> dict[str, float]:
    earlier, run, cache, noted = (scratch / name for name in ("earlier", "run", "cache", "parsed"))
    earlier.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=earlier, check=True)
    train = "-m", "advae_jax.train", "--config=advae", f"--config.data.path={data}"
    before, before_gb = timed(earlier, earlier / "cache", *train, f"--workdir={earlier / 'run'}")
    now, now_gb = timed(ROOT, cache, *train, f"--workdir={run}", "--config.eval.judge=")
    (prior,) = (run / "priors").iterdir()  # fitted straight after the last checkpoint is written
    fitting = prior.stat().st_mtime - (run / "checkpoints" / prior.stem).stat().st_mtime

    flags = str(noted), f"--workdir={run}", f"--output={scratch / 'scores'}"
    evaluating, evaluating_gb = timed(ROOT, cache, "-c", EVALUATE_AND_NOTE_SENTENCES, *flags)
    sentences = noted.read_text(encoding="utf-8").splitlines()
    parsing = parser_alone(sentences)
    return {
        "earlier_seconds": before,
        "earlier_peak_gb": before_gb,
        "seconds": now,
        "of_which_prior": fitting,
        "peak_gb": now_gb,
        "run_ratio": before / (now - fitting),
        "run_ratio_with_prior": before / now,
        "evaluate_seconds": evaluating,
        "evaluate_peak_gb": evaluating_gb,
        "sentences_parsed": len(sentences),
        "parser_seconds": parsing,
        "evaluate_over_parser": evaluating / parsing,
    }


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--data", type=Path, required=True, help="a folder of SNLI text")
    flags.add_argument("--against", default="a2115f2", help="default: the first release")
    args = flags.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        found = measure(args.data.resolve(), args.against, Path(scratch))
    print(json.dumps({name: round(value, 2) for name, value in found.items()}))


if __name__ == "__main__":
    main()
