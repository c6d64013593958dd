"""The sentences behind the scores: all go into CSV files, and a few at random into the report."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from advae_jax.evaluation.decoder import Pair
from advae_jax.evaluation.swaps import Agreed, Swap
from advae_jax.files import replacing
from advae_jax.metrics import SWAP_KINDS
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import csv_line

SWAP_EXAMPLES = 3  # of each kind and role


class SentenceFiles(ExitStack):
    def __init__(
        self, output: Path, example_samples: set[int], seed: int, shown: Callable[[str], str]
    ) -> None:
        super().__init__()
        self._shown = shown
        self._output, self._example_samples = output, example_samples
        self._files: dict[str, IO[bytes]] = {}
        self._rng = np.random.default_rng(seed)
        self._kept: dict[tuple[str, str], list[tuple[float, Swap]]] = {}
        self.pairs: list[Pair] = []

    def _as_shown(self, row: Pair | Swap | Agreed, *texts: str) -> list[Any]:
        return [self._shown(v) if name in texts else v for name, v in row._asdict().items()]

    def _write(self, name: str, row: Pair | Swap | Agreed) -> None:
        if name not in self._files:
            self._files[name] = self.enter_context(replacing(self._output / f"{name}.csv"))
            self._files[name].write(csv_line(row._fields).encode())
        self._files[name].write(csv_line(row).encode())

    def on_pair(self, pair: Pair) -> None:
        pair = Pair._make(self._as_shown(pair, "original", "altered"))
        self._write("pairs", pair)
        if pair.sample in self._example_samples:
            self.pairs.append(pair)

    def on_swap(self, kind: str, swap: Swap) -> None:
        """Every swap is equally likely to be kept (reservoir sampling)."""
        swap = Swap._make(self._as_shown(swap, "sentence", "other", "reconstruction", "result"))
        self._write(SWAP_KINDS[kind].replace("swap", "swaps"), swap)
        entries = [*self._kept.get((kind, swap.role), []), (self._rng.random(), swap)]
        self._kept[kind, swap.role] = sorted(entries)[:SWAP_EXAMPLES]

    def on_agreed(self, row: Agreed) -> None:
        self._write("agreement", Agreed._make(self._as_shown(row, "sentence", "other", "result")))

    def swaps(self, kind: str) -> list[Swap]:
        return [swap for role in ROLES for _, swap in self._kept.get((kind, role), [])]
