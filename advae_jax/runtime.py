"""Process-wide settings for speed. The commands apply them; importing the library never does."""

import ctypes
import gc
import os
import platform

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
