"""The peak memory of `perturb`'s commands on files of several sizes, each in a new process.

    python benchmarks/memory.py TEXT [--commands encode "encode --meanings"] [--sizes 10000 100000]

TEXT has a sentence a line, and at least as many lines as the largest size: repeats would hide what
grows with each distinct sentence. `move` takes its direction from files of that size too. A small
unmeasured run of each command comes first, to fill the compilation cache. Other flags, such as
--workdir, go to every command. The last line is JSON.
"""

import argparse
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from advae_jax.perturb import COMMANDS
from advae_jax.tables import Table, to_markdown

WARM_UP = 1000  # sentences
SHORT = 50  # characters
WITH_CORPUS = ("neighbours", "search")  # which they hold whole
NEEDED = {
    **dict.fromkeys(("swap", "resample"), "--variable=subj"),
    "edit": "--tense=past",
    "interpolate": "--steps=3",
    "traverse": "--variable=subj --dimension=0 --steps=3",
    "move": "--start={folder}/start.txt --end={folder}/end.txt --variable=verb",
    "neighbours": "--corpus={file}",
}


def measured(command: str, lines: list[str], more: list[str]) -> dict[str, float]:
    name, *flags = shlex.split(command)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "in.txt"
        file.write_text("".join(lines), "utf-8")
        # `move` refuses a direction from a sentence that is too long for the model.
        short = [line for line in lines if len(line) < SHORT]
        for end, own in (("start", short[::2]), ("end", short[1::2])):
            repeated = itertools.islice(itertools.cycle(own), len(lines))
            (Path(folder) / f"{end}.txt").write_text("".join(repeated), "utf-8")
        needed = [flag.format(file=file, folder=folder) for flag in NEEDED.get(name, "").split()]
        source = [f"--sentences={file}", "--file_format=text"]
        source = [f"--count={len(lines)}"] if name == "sample" else source
        result = f"--output={folder}/z.npz" if name == "encode" else "--format=jsonl"
        arguments = ["-m", "advae_jax.perturb", name, *needed, *source, result, *flags, *more]
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"This failed: python {shlex.join(arguments)}")
    return {"peak GB": usage.ru_maxrss * 1024 / 1e9, "CPU seconds": usage.ru_utime + usage.ru_stime}


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    flags.add_argument("text", type=Path)
    flags.add_argument(
        "--commands", nargs="+", default=[c for c in COMMANDS if c not in WITH_CORPUS]
    )
    flags.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    args, more = flags.parse_known_args()
    if not any(flag.startswith(("--workdir", "--pretrained")) for flag in more):
        more.append("--pretrained=english")
    with args.text.open(encoding="utf-8") as file:
        lines = list(itertools.islice(file, max(args.sizes)))
    if len(lines) < max(args.sizes):
        flags.error(f"{args.text} has only {len(lines):,} lines")
    results, rows = {}, []
    for command in args.commands:
        measured(command, lines[: min(WARM_UP, *args.sizes)], more)
        found = results[command] = {n: measured(command, lines[:n], more) for n in args.sizes}
        print(json.dumps({command: found}), file=sys.stderr)
        peaks = [one["peak GB"] for one in found.values()]
        rows.append([command, *(f"{value:.2f}" for value in [*peaks, peaks[-1] / peaks[0]])])
    print(to_markdown(Table(["peak GB", *(f"{n:,}" for n in args.sizes), "ratio"], rows)))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
