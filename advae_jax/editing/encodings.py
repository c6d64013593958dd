"""`perturb encode`: an .npz file with a row for each item of the input."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from advae_jax.data.vocabulary import END, MARKERS, PAD
from advae_jax.editing.items import Item
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.files import replacing

_NO_ANSWER = {"U": "", "f": np.nan, "i": -1}


def _arrays(run: Run, items: Sequence[Item]) -> dict[str, np.ndarray]:
    network, length = run.network, run.network.max_length
    sentences = [item.sentences[0] for item in items if not item.problem]
    batch, words = network.batch(sentences), ([*s.words, MARKERS[END]] for s in sentences)
    answers = {
        "sentences": np.array([sentence.text for sentence in sentences], str),
        "tokens": np.array([row + [""] * (length - len(row)) for row in words], str).reshape(
            -1, length
        ),
        "lengths": batch.lengths(),
        **run.posterior(sentences)._asdict(),
    }
    if network.cutter:
        answers["phrases"] = np.where(np.isin(batch.ids, (END, PAD)), -1, batch.slots)
    if network.model.has_attention:
        answers["attention"] = network.attention(batch)

    arrays = {"problems": np.array([item.problem for item in items])}
    for name, found in answers.items():
        shape = (len(items), *found.shape[1:])
        arrays[name] = np.full(shape, _NO_ANSWER[found.dtype.kind], found.dtype)
        arrays[name][arrays["problems"] == ""] = found
    for name in items[0].origin:
        cells = [item.origin.get(name) for item in items]
        if name in ("row", "column"):
            arrays[f"{name}s"] = np.array(cells)
        else:
            arrays[f"input_{name}"] = np.array(
                ["" if cell is None else str(cell) for cell in cells]
            )
    return arrays


def write_encodings(run: Run, parts: Iterable[Sequence[Item]], path: Path) -> None:
    """A file that is there stays, and is an error unless it is this very result."""
    taken = UserError(f"{path} holds something else already. Remove it, or give another --output.")
    if path.exists() and not (path.is_file() and zipfile.is_zipfile(io.BytesIO(path.read_bytes()))):
        raise taken
    found = [_arrays(run, part) for part in parts]
    names = dict.fromkeys(name for part in found for name in part)
    arrays: dict[str, Any] = {
        name: np.concatenate([part.get(name, np.full(len(part["rows"]), "")) for part in found])
        for name in names
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # strings are padded to the longest
    if path.exists() and path.read_bytes() != buffer.getvalue():
        raise taken
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(buffer.getbuffer())
