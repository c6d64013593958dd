"""What a user waits for, each in a new process with an empty compilation cache.

    python benchmarks/waits.py CORPUS [--config=advae] [--before=CHECKOUT] [--config.KEY=VALUE ...]

It times a first edit with `english`, a whole run, and `evaluate` again on that run. `--before` also
times the whole run of another version's checkout. Leave the machine idle. The last line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from advae_jax.tables import Table, to_markdown

FIRST_EDIT = """import advae_jax
advae_jax.pretrained("english").swap("The council met.", "Several critics agree.", "subj")"""
# The parser has a process of its own, which is the only child.
EVALUATE = """import resource, sys
from advae_jax.evaluate import main
main(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime)"""


def timed(*arguments: str, code: Path | None = None) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
        start = time.perf_counter()
        command = [sys.executable, *arguments]
        with subprocess.Popen(command, cwd=code, env=environment, stdout=subprocess.PIPE) as child:
            assert child.stdout
            printed, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    found = {"seconds": time.perf_counter() - start, "peak GB": usage.ru_maxrss * 1024 / 1e9}
    return found | ({"parser's seconds": float(printed)} if EVALUATE in arguments else {})


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--config", default="advae")
    flags.add_argument("--before", type=Path, metavar="CHECKOUT")
    args, overrides = flags.parse_known_args()
    train = ["-m", "advae_jax.train", f"--config={args.config}", *overrides]
    train.append(f"--config.data.path={args.corpus.resolve()}")
    with tempfile.TemporaryDirectory() as root:
        now, again = f"--workdir={root}/now", f"--output={root}/again"
        results = {
            "first edit": timed("-c", FIRST_EDIT),
            "whole run": timed(*train, now),
            "evaluate, without fluency": timed("-c", EVALUATE, now, again, "--judge="),
        }
        if args.before:
            results["whole run, before"] = timed(*train, f"--workdir={root}/old", code=args.before)
    columns = ["seconds", "parser's seconds", "peak GB"]
    rows = [
        [name, *(f"{found[column]:.1f}" if column in found else "" for column in columns)]
        for name, found in results.items()
    ]
    print(to_markdown(Table(["", *columns], rows)))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
