"""What holds for a whole process, in processes of their own."""

import os
import subprocess
import sys

COMPILES = """
import jax
from advae_jax.runtime import prepare_process
prepare_process()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.monitoring.register_event_listener(lambda name, **_: "cache_hits" in name and print("found"))
print(jax.jit(lambda x: x + 1)(2))
"""
FORKS = """
import multiprocessing, subprocess
from advae_jax.runtime import refuse_forked_child
def in_child(method, function):
    with multiprocessing.get_context(method).Pool(1) as pool:
        try:
            print(pool.apply(function))
        except ValueError as error:
            print(error)
in_child("fork", refuse_forked_child)  # before any use
refuse_forked_child()
in_child("fork", refuse_forked_child)
in_child("fork", int)  # it leaves the model alone
in_child("spawn", refuse_forked_child)
subprocess.run(["true"], preexec_fn=int, check=True)
refuse_forked_child()
"""


def python(code, **env):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | env, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_a_truncated_program_in_the_cache_is_replaced(tmp_path):
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    assert python(COMPILES, **cache) == ["3"]
    (entry,) = tmp_path.glob("*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    assert python(COMPILES, **cache) == ["3"]
    assert python(COMPILES, **cache) == ["found", "3"]


def test_only_a_child_that_was_forked_after_a_model_was_used_is_refused():
    early, late, idle, spawned = python(FORKS)
    assert (early, idle, spawned) == ("None", "0", "None")
    assert 'get_context("spawn")' in late
