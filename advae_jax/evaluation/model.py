"""What the protocol needs of a model, in any framework: a few functions over NumPy arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from advae_jax.errors import UserError

Latents = Float[np.ndarray, "rows variables size"]
TextSwap = Callable[[Sequence[str], Sequence[str], int], Sequence[str]]  # (as, bs, variable)
CHUNK = 1024  # rows handed to a model at once, at most


def _standard_sample(noise: Latents) -> Latents:
    return noise


def _standard_resample(z: Latents, variable: int, noise: Latents) -> Latents:
    return np.where((np.arange(z.shape[1]) == variable)[:, None], noise, z)


@dataclass(frozen=True)
class Model:
    """Sentences are tokens joined by spaces. The protocol draws all the random numbers, as
    standard normal noise shaped like z; a model whose prior is N(0, I) needs neither `sample`
    nor `resample`.
    """

    latent_shape: tuple[int, int]  # variables, dimensions of each
    decode: Callable[[Latents], Sequence[str]]  # greedily
    encode: Callable[[Sequence[str]], Latents] | None = None  # to posterior means
    # → (sentences, variables, positions), or (sentences, layers, variables, positions), averaged
    # over heads. Position 0 is the first word.
    attend: Callable[[Sequence[str]], np.ndarray] | None = None
    sample: Callable[[Latents], Latents] = _standard_sample  # noise → z from the prior
    resample: Callable[[Latents, int, Latents], Latents] = _standard_resample
    # A model with phrases can also swap them as text: as a text edit, or only pasted.
    faithful_swap: TextSwap | None = None
    splice: TextSwap | None = None
    phrase_of: Mapping[str, int] | None = None  # each role's, where that isn't left to Γ_dec
    # For a model that writes capitals and spacing: the text behind a sentence, its own or given.
    text_of: Callable[[str], str] = str
    # In place of `encode` for MIG and DCI, if only some dimensions are to be studied.
    meanings: Callable[[Sequence[str]], Latents] | None = None


def decode_checked(model: Model, z: Latents) -> Sequence[str]:
    texts = model.decode(z)
    if len(texts) != len(z) or not all(isinstance(text, str) for text in texts):
        raise UserError(f"`decode` must return a list of {len(z)} strings for {len(z)} rows of z.")
    return texts


def progress_bar(total: int, description: str, progress: bool) -> tqdm:
    return tqdm(desc=description, total=total, disable=not progress, mininterval=1)


def chunks(count: int, description: str, progress: bool, size: int = CHUNK) -> Iterator[slice]:
    """Slices that cover `count` rows, with a progress bar if asked."""
    with progress_bar(count, description, progress) as bar:
        for start in range(0, count, size):
            yield slice(start, min(start + size, count))
            bar.update(min(size, count - start))
