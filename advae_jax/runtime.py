"""What holds for a whole process. The commands apply its settings; importing never does."""

import ctypes
import functools
import gc
import os
import platform
from pathlib import Path
from typing import Any

from advae_jax.errors import UserError
from advae_jax.files import cache_dir

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_MAX = -1, -2, -4  # glibc's malloc.h


def prepare_process(*, trains: bool = True, several_hosts: bool = False) -> None:
    """Call before the first computation."""
    if not trains:  # JAX would take 75% of a GPU at once, and so fail beside a training run
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    _keep_freed_memory()
    gc.set_threshold(100_000)  # importing and tracing make many objects, and little garbage
    import jax

    # Only the main thread's heap can keep a block of over 64 MB, so a CPU's steps run in that
    # thread. (One heap for all threads would make those that compile wait for each other.)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    # Only process 0 writes the cache. If it alone finds a program there, the others can hang.
    if not (several_hosts or jax.config.values["jax_compilation_cache_dir"]):
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    _replace_unreadable_programs()


@functools.cache
def _replace_unreadable_programs() -> None:
    """A kill or a full disk can leave half of an entry in JAX's cache. JAX never writes over an
    entry, so it would warn and compile for ever. It has no public way to drop one.
    """
    import jax
    from jax._src import compilation_cache

    read = compilation_cache.get_executable_and_time

    def read_or_remove(key: str, *arguments: Any, **options: Any) -> Any:
        try:
            return read(key, *arguments, **options)
        except Exception:  # whichever the decompressor or the backend raises
            Path(jax.config.values["jax_compilation_cache_dir"], f"{key}-cache").unlink()
            return None, None  # not found, so JAX compiles it and writes it again

    compilation_cache.get_executable_and_time = read_or_remove  # type: ignore[assignment]


@functools.cache
def _first_process_to_use_a_model() -> int:
    return os.getpid()  # a forked child inherits the answer


def refuse_forked_child() -> None:
    """Call before a model computes. A forked child lacks JAX's threads, and waits for them."""
    if os.getpid() != _first_process_to_use_a_model():
        raise UserError(
            "This process was forked after a model had been used, and JAX would hang in it. Start "
            'workers with multiprocessing.get_context("spawn"), and load the model in each.'
        )


def return_freed_memory() -> None:
    """Reading a corpus, compiling and training each leave much that the next can't reuse."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _keep_freed_memory() -> None:
    """On a CPU, XLA allocates a step's scratch memory anew for every step. By default glibc hands
    it back to the system in between, and faulting it in again is a large part of the step.
    """
    if platform.libc_ver()[0] == "glibc" and "GLIBC_TUNABLES" not in os.environ:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TOP_PAD, 2**26)  # a thread's whole heap, which is otherwise dropped when empty
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
