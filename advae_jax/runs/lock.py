"""Keeps a second trainer out of a workdir. The system drops the lock however a process ends."""

import errno
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from advae_jax.errors import UserError
from advae_jax.files import in_bucket

log = logging.getLogger(__name__)

NAME = ".lock"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def held(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            if in_bucket(folder):
                raise NotImplementedError
            # A lock made of the file's presence would outlive a killed job, and shut out its heir.
            lock = filelock.FileLock(folder / NAME, blocking=False, fallback_to_soft=False)
            stack.enter_context(lock)
        except filelock.Timeout:
            raise UserError(
                f"Another trainer is using {folder}: it holds {folder / NAME}. "
                "Wait for it, or use a new --workdir."
            ) from None
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            log.warning(f"{folder / NAME} can't be locked there. Run one trainer at a time.")
        yield
