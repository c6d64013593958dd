"""`perturb encode`: an .npz file with a row for each item of the input."""

import io
import json
import logging
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from advae_jax.data.vocabulary import END, MARKERS, UNKNOWN
from advae_jax.editing.items import Item
from advae_jax.editing.results import Posterior
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.files import replacing
from advae_jax.studies.reading import shown_words

log = logging.getLogger(__name__)

_NO_ANSWER = {"U": "", "f": np.nan, "i": -1}


def _arrays(run: Run, items: Sequence[Item]) -> dict[str, np.ndarray]:
    network, length = run.network, run.network.max_length
    sentences = [item.sentences[0] for item in items if not item.problem]
    batch = network.batch(sentences)
    words = [[*shown_words(network, sentence), MARKERS[END]] for sentence in sentences]
    answers = {
        "sentences": np.array([sentence.text for sentence in sentences], str),
        "tokens": np.array([row + [""] * (length - len(row)) for row in words], str).reshape(
            -1, length
        ),
        "lengths": np.array(list(map(len, words)), int),
        "unknown": (batch.ids == UNKNOWN).sum(axis=1),
        **Posterior(*network.posterior(batch))._asdict(),
    }
    if network.cutter:
        phrases = answers["phrases"] = np.full_like(batch.slots, -1)
        for row, sentence in enumerate(sentences):  # a word's slot is that of its first piece
            owners, count = network.vocabulary.owners(sentence), len(sentence.words)
            phrases[row, :count] = batch.slots[row, np.searchsorted(owners, range(count))]
    if network.model.has_attention:
        answers["attention"] = network.attention_to_words(sentences)

    arrays = {"problems": np.array([item.problem for item in items])}
    for name, found in answers.items():
        shape = (len(items), *found.shape[1:])
        arrays[name] = np.full(shape, _NO_ANSWER[found.dtype.kind], found.dtype)
        arrays[name][arrays["problems"] == ""] = found
    return arrays | {"rows": np.array([item.origin["row"] for item in items])}


def write_encodings(run: Run, parts: Iterable[Sequence[Item]], path: Path) -> None:
    """A file that is there stays, and is an error unless it is this very result."""
    taken = UserError(f"{path} holds something else already. Remove it, or give another --output.")
    if path.exists() and not (path.is_file() and zipfile.is_zipfile(io.BytesIO(path.read_bytes()))):
        raise taken
    found = []
    inputs: list[Mapping[str, Any]] = []
    for part in parts:
        found.append(_arrays(run, part))
        inputs += (item.origin for item in part)
    arrays: dict[str, Any] = {
        name: np.concatenate([part[name] for part in found]) for name in found[0]
    }
    arrays["inputs"] = np.array(json.dumps(inputs))  # one string, so that no cell is padded
    if len(unknown := arrays["rows"][arrays["unknown"] > 0]):
        log.warning(
            f"{len(unknown):,} rows have unknown words, read as <unk>: first, row {unknown[0]}."
        )
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # strings are padded to the longest
    if path.exists() and path.read_bytes() != buffer.getvalue():
        raise taken
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(buffer.getbuffer())
