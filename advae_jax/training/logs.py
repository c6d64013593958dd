"""The training log, as JSON Lines and for TensorBoard."""

import json
from typing import Any

import numpy as np
from tensorboardX import SummaryWriter

from advae_jax.files import write_text
from advae_jax.runs.workdir import Workdir


class TrainingLog:
    """One record a logged step: means since the last record, and `valid` where it was measured."""

    def __init__(self, workdir: Workdir, step: int) -> None:
        # Steps after the checkpoint that we resume from are about to be taken again.
        kept = [record for record in workdir.log_records() if record["step"] <= step]
        workdir.metrics_log.parent.mkdir(exist_ok=True)
        write_text(workdir.metrics_log, "".join(json.dumps(record) + "\n" for record in kept))
        self._path = workdir.metrics_log
        self._tensorboard = SummaryWriter(str(workdir.tensorboard), purge_step=step + 1)

    def write(self, step: int, values: dict[str, Any]) -> None:
        with self._path.open("a") as file:
            file.write(json.dumps({"step": step, **values}) + "\n")
        train = {name: value for name, value in values.items() if name != "valid"}
        for split, group in {"train": train, "valid": values.get("valid", {})}.items():
            for name, value in group.items():
                for index, number in enumerate(np.atleast_1d(value).tolist()):
                    suffix = f"/{index}" if isinstance(value, list) else ""
                    self._tensorboard.add_scalar(f"{split}/{name}{suffix}", number, step)

    def flush(self) -> None:
        self._tensorboard.flush()

    def close(self) -> None:
        self._tensorboard.close()
