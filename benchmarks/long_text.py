"""The default's time for each token, and its peak memory, with longer sentences and more words.

    python benchmarks/long_text.py

The words are random, and as frequent as Zipf's law says. Each case has a process of its own. The
last line is JSON. Leave the machine idle.
"""

import itertools
import json
import multiprocessing
import resource

import numpy as np
from timing import DECODED, our_steps, race

from advae_jax.config import load_config, to_settings, with_overrides
from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import END, MARKERS, Vocabulary
from advae_jax.inference.network import Network
from advae_jax.models import build_model
from advae_jax.models.interface import untrained_params
from advae_jax.runtime import prepare_process

LENGTHS, VOCABULARIES = (15, 64), (5000, 50_000)


def measure(length: int, words: int) -> dict[str, float]:
    prepare_process()
    settings = to_settings(with_overrides(load_config("advae"), {"data.max_length": length + 1}))
    vocabulary, rng = Vocabulary([f"w{n}" for n in range(words)]), np.random.default_rng(0)
    params = untrained_params(build_model(settings.model, len(vocabulary)), 0)
    network, zipf = Network(settings, vocabulary, None, params), 1 / np.arange(1, words + 1)

    shape = (1, settings.train.batch_size, length + 1)
    ids = len(MARKERS) + rng.choice(words, shape, p=zipf / zipf.sum())
    ids[..., -1] = END
    phrases = np.broadcast_to(np.arange(length + 1) * 4 // length, shape)
    batch = Batch(ids.astype(np.int32), phrases.astype(np.int32))
    z = rng.standard_normal((DECODED, *settings.model.latent_shape), np.float32)
    written = network.write(z)  # untrained, it writes every position
    seconds = race(
        {"step": our_steps(network, settings, [batch]), "decode": lambda: network.write(z)}
    )
    return {
        "words": length,
        "vocabulary": words,
        "step_microseconds_a_token": round(1e6 * seconds["step"] / ids.size),
        "decode_microseconds_a_token": round(1e6 * seconds["decode"] / (written != END).sum()),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
    }


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print(json.dumps(pool.starmap(measure, itertools.product(LENGTHS, VOCABULARIES), 1)))
