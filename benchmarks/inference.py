"""`english` at work on a corpus, beside another version's checkout. Leave the machine idle.

    python benchmarks/inference.py CORPUS --before=CHECKOUT

Both versions open the other checkout's `english`, each in a process of its own. A call is timed
after one on other sentences has compiled it. The last line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

HERE = Path(__file__).resolve().parent.parent
EDITED, SCORED, RESAMPLED, QUERIES = 2500, 2500, 256, 1000  # sentences
SEEDS, FOR_THE_ERROR = 12, 16
MOVED = {"bytes": 0}


class Counted:
    """A compiled function that counts the bytes of the host's arrays that go in, and of results."""

    def __init__(self, compiled: Any) -> None:
        self.compiled = compiled

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled, name)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        result = self.compiled(*arguments, **named)
        sent = [x for x in jax.tree.leaves((arguments, named)) if isinstance(x, np.ndarray)]
        fetched = [x for x in jax.tree.leaves(result) if not isinstance(x, jax.core.Tracer)]
        MOVED["bytes"] += sum(getattr(x, "nbytes", 0) for x in sent + fetched) * bool(fetched)
        return result


def measure(model: str, corpus: Path, searched: int) -> dict[str, float]:
    import flax.linen  # noqa: F401  (before `jit` is replaced, as only our calls count)

    jit = jax.jit
    jax.jit = lambda *arguments, **named: Counted(jit(*arguments, **named))  # type: ignore[assignment]
    import advae_jax
    from advae_jax.runtime import prepare_process

    prepare_process(trains=False)
    run = advae_jax.load(model)
    train, valid, test = (
        (corpus / f"{split}.txt").read_text("utf-8").splitlines()
        for split in ("train", "valid", "test")
    )
    # Short enough for any version to take, whatever their phrases.
    most = run.settings.model.spelling_blocks - run.latent_shape[0]
    valid, test = (
        [one.text for one in run.network.sentences(texts) if run.network.length_of(one) <= most]
        for texts in (valid, test)
    )

    def seconds(call: Callable[[list[str]], object], count: int) -> float:
        call(valid[:count])
        MOVED["bytes"], start = 0, time.perf_counter()
        call(test[:count])
        return time.perf_counter() - start

    found = {
        f"encode {EDITED}, seconds": seconds(run.encode, EDITED),
        f"swap {EDITED // 2} pairs, seconds": seconds(
            lambda x: run.swap(x[::2], x[1::2], "subj"), EDITED
        ),
        f"score {SCORED}, seconds": seconds(run.score, SCORED),
    }
    scores = [run.score(test[:FOR_THE_ERROR], seed=seed) for seed in range(SEEDS)]
    found["score's deviation over seeds, nats"] = float(np.std(scores, axis=0, ddof=1).mean())
    run = advae_jax.load(model)  # which remembers no phrase
    found[f"resample {RESAMPLED}, seconds"] = seconds(lambda x: run.resample(x, "subj"), RESAMPLED)
    found["its MB to and from the device"] = MOVED["bytes"] / 1e6
    train = train[:searched]
    name = f"{QUERIES} neighbours in {len(train)}, seconds"
    return found | {name: seconds(lambda x: run.neighbours(x, train, "subj"), QUERIES)}


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--before", type=Path, required=True, metavar="CHECKOUT")
    flags.add_argument("--searched", type=int, default=100_000, help="sentences, for neighbours")
    flags.add_argument("--alone", action="store_true", help="measure the version that is imported")
    args = flags.parse_args()
    if args.alone:
        print(
            json.dumps(
                measure(str(args.before / "advae_jax/shipped/english"), args.corpus, args.searched)
            )
        )
        return
    from waits import machine

    from advae_jax.tables import Table, to_markdown

    def of(code: Path) -> dict[str, float]:
        command = [sys.executable, __file__, *sys.argv[1:], "--alone"]
        output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(code)})
        return dict(json.loads(output.splitlines()[-1]))

    before, now = of(args.before.resolve()), of(HERE)
    rows = [
        [name, *(f"{x:.2f}" for x in (before[name], now[name], before[name] / now[name]))]
        for name in now
    ]
    print(to_markdown(Table([machine(), "before", "now", "ratio"], rows)))
    print(json.dumps({"machine": machine(), "before": before, "now": now}))


if __name__ == "__main__":
    main()
