"""The training log, as JSON Lines and for TensorBoard."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX import SummaryWriter

from advae_jax.files import copy_folder, in_bucket, write_text
from advae_jax.runs.workdir import Workdir


class TrainingLog:
    """One record a logged step: means since the last record, and `valid` where it was measured.

    A bucket's files can't be added to, so its log is kept here and copied at each checkpoint.
    """

    def __init__(self, workdir: Workdir, step: int) -> None:
        self._home = workdir.metrics_log.parent
        self._stage = tempfile.TemporaryDirectory() if in_bucket(self._home) else None
        folder = Path(self._stage.name) if self._stage else self._home
        folder.mkdir(exist_ok=True)
        self._path = folder / workdir.metrics_log.name
        self.tensorboard = folder / workdir.tensorboard.name
        # Steps after the checkpoint that we resume from are about to be taken again.
        kept = [record for record in workdir.log_records() if record["step"] <= step]
        write_text(self._path, "".join(json.dumps(record) + "\n" for record in kept))
        self._writer = SummaryWriter(str(self.tensorboard), purge_step=step + 1)

    def write(self, step: int, values: dict[str, Any]) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps({"step": step, **values}) + "\n")
        train = {name: value for name, value in values.items() if name != "valid"}
        for split, group in {"train": train, "valid": values.get("valid", {})}.items():
            for name, value in group.items():
                for index, number in enumerate(np.atleast_1d(value).tolist()):
                    suffix = f"/{index}" if isinstance(value, list) else ""
                    self._writer.add_scalar(f"{split}/{name}{suffix}", number, step)

    def flush(self) -> None:
        self._writer.flush()
        if self._stage:
            copy_folder(self._path.parent, self._home)

    def close(self) -> None:
        self._writer.close()
        if self._stage:
            copy_folder(self._path.parent, self._home)
            self._stage.cleanup()
