"""The training log, as JSON Lines and for TensorBoard."""

import json
import socket
import struct
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from advae_jax.errors import UserError, first_line
from advae_jax.files import copy_folder, in_bucket, write_text
from advae_jax.runs.workdir import Workdir


def _event(**fields: Any) -> bytes:
    """As TensorBoard stores one: its length, then itself, each followed by a checksum.

    tensorboardX's own writer hands events to a thread. On a full disk that thread dies, and
    training would wait for it for ever.
    """
    event = Event(wall_time=time.time(), **fields).SerializeToString()
    parts = struct.pack("<Q", len(event)), event
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)


def _scalars(values: dict[str, Any]) -> Summary:
    summary = Summary()
    train = {name: value for name, value in values.items() if name != "valid"}
    for split, group in {"train": train, "valid": values.get("valid", {})}.items():
        for name, value in group.items():
            for index, number in enumerate(np.atleast_1d(value).tolist()):
                suffix = f"/{index}" if isinstance(value, list) else ""
                summary.value.add(tag=f"{split}/{name}{suffix}", simple_value=float(number))
    return summary


def _append(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise UserError(
            f"Can't add to {path} ({first_line(error)}). The checkpoints are intact: free some "
            "disk space, then run the same command to resume."
        ) from error


class TrainingLog:
    """One record a logged step: means since the last record, and `valid` where it was measured.

    A bucket's files can't be added to, so its log is kept here and copied at each checkpoint.
    """

    def __init__(self, workdir: Workdir, step: int) -> None:
        self._home = workdir.metrics_log.parent
        self._stage = tempfile.TemporaryDirectory() if in_bucket(self._home) else None
        folder = Path(self._stage.name) if self._stage else self._home
        self._path = folder / workdir.metrics_log.name
        self.tensorboard = folder / workdir.tensorboard.name
        self.tensorboard.mkdir(parents=True, exist_ok=True)
        # Steps after the checkpoint that we resume from are about to be taken again.
        kept = [record for record in workdir.log_records() if record["step"] <= step]
        write_text(self._path, "".join(json.dumps(record) + "\n" for record in kept))
        # TensorBoard reads files in the order of their names, and forgets those steps at a START.
        name = f"events.out.tfevents.{time.time():.6f}.{socket.gethostname()}"
        self._events = self.tensorboard / name
        start = _event(step=step + 1, session_log=SessionLog(status=SessionLog.START))
        _append(self._events, _event(file_version="brain.Event:2") + start)

    def write(self, step: int, values: dict[str, Any]) -> None:
        _append(self._path, json.dumps({"step": step, **values}).encode() + b"\n")
        _append(self._events, _event(step=step, summary=_scalars(values)))

    def flush(self) -> None:
        if self._stage:
            copy_folder(self._path.parent, self._home)

    def close(self) -> None:
        self.flush()
        if self._stage:
            self._stage.cleanup()
