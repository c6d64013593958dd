"""`perturb encode`: an .npz file with a row for each item of the input."""

import gzip
import json
import logging
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import END, MARKERS, UNKNOWN
from advae_jax.editing.items import Item
from advae_jax.editing.results import Posterior
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.files import in_bucket, replacing
from advae_jax.studies.reading import shown_words

log = logging.getLogger(__name__)

_NO_ANSWER = {"U": "", "f": np.nan, "i": -1}
_LONGEST_STRING = 2**29 - 1  # that NumPy can hold


def _answers(run: Run, sentences: Sequence[Sentence], only_meanings: bool) -> dict[str, np.ndarray]:
    network, length = run.network, run.network.max_length
    batch = network.batch(sentences)
    answers = {
        "sentences": np.array([sentence.text for sentence in sentences], str),
        "unknown": (batch.ids == UNKNOWN).sum(axis=1),
    }
    if only_meanings:
        return answers | {"meanings": network.meanings(batch)}
    words = [[*shown_words(network, sentence), MARKERS[END]] for sentence in sentences]
    tokens = np.array([row + [""] * (length - len(row)) for row in words], str)
    answers["tokens"] = tokens.reshape(-1, length)
    answers["lengths"] = np.array(list(map(len, words)), int)
    answers |= Posterior(*network.posterior(batch))._asdict()
    if network.cutter:
        phrases = answers["phrases"] = np.full_like(batch.slots, -1)
        for row, sentence in enumerate(sentences):  # a word's slot is that of its first piece
            owners, count = network.vocabulary.owners(sentence), len(sentence.words)
            phrases[row, :count] = batch.slots[row, np.searchsorted(owners, range(count))]
    if network.model.has_attention:
        answers["attention"] = network.attention_to_words(sentences)
    return answers


def _arrays(run: Run, items: Sequence[Item], only_meanings: bool) -> dict[str, np.ndarray]:
    """An item with a problem has "", NaN or -1 in each."""
    sentences = [item.sentences[0] for item in items if not item.problem]
    arrays = {"problems": np.array([item.problem for item in items])}
    for name, found in _answers(run, sentences, only_meanings).items():
        shape = (len(items), *found.shape[1:])
        arrays[name] = np.full(shape, _NO_ANSWER[found.dtype.kind], found.dtype)
        arrays[name][arrays["problems"] == ""] = found
    return arrays | {"rows": np.array([item.origin["row"] for item in items])}


class _Spool:
    """An array that grows on disk. A zip takes one member at a time, and an array's header needs
    its length and the width of its longest string, so no part can go straight into the result.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._dtypes, self.rows = file, list[np.dtype](), 0

    def append(self, part: np.ndarray) -> None:
        with gzip.GzipFile("", "wb", 1, self._file) as packed:  # most of a z is zeros
            npy.write_array(packed, part)
        self._dtypes.append(part.dtype)
        self._row_shape, self.rows = part.shape[1:], self.rows + len(part)

    def save(self, member: IO[bytes], as_one_string: bool) -> None:
        """As an .npy file. The characters of `as_one_string` are joined."""
        dtype = max(self._dtypes, key=lambda dtype: dtype.itemsize)
        header = {"descr": dtype.str, "shape": (self.rows, *self._row_shape)}
        if as_one_string:
            header = {"descr": np.dtype((str, self.rows)).str, "shape": ()}
        npy.write_array_header_1_0(member, header | {"fortran_order": False})
        self._file.seek(0)
        with gzip.GzipFile("", "rb", fileobj=self._file) as packed:
            for _ in self._dtypes:
                member.write(npy.read_array(packed).astype(dtype, copy=False).tobytes())


def _characters(text: str) -> np.ndarray:
    return np.array([text]).view("U1")


def _contents(archive: zipfile.ZipFile) -> dict[str, tuple[int, int]]:
    return {member.filename: (member.file_size, member.CRC) for member in archive.infolist()}


def _taken(path: Path) -> UserError:
    return UserError(f"{path} holds something else already. Remove it, or give another --output.")


def _check_replaceable(path: Path, contents: Mapping[str, tuple[int, int]] | None = None) -> None:
    """A file that is there must have these contents or, until they are known, be an encoding."""
    if not path.exists():
        return
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            found = _contents(archive)
    # In a bucket, a file that is too short for a zip is a ValueError.
    except (zipfile.BadZipFile, IsADirectoryError, ValueError) as error:
        raise _taken(path) from error
    if "rows.npy" not in found or contents not in (None, found):
        raise _taken(path)


def _save(spools: Mapping[str, _Spool], path: Path) -> None:
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, spool in spools.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                spool.save(member, as_one_string=name == "inputs")
        _check_replaceable(path, _contents(archive))


def write_encodings(
    run: Run, parts: Iterable[Sequence[Item]], path: Path, only_meanings: bool = False
) -> None:
    """Each part goes to disk at once, and `path` appears when all are there.

    A file that is there stays, and is an error unless it is this very result.
    """
    _check_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = None if in_bucket(path) else path.parent  # /tmp may be small, or be memory itself
    spools: dict[str, _Spool] = {}
    with_unknown = first_unknown = 0
    with ExitStack() as files:
        for part in parts:
            arrays = _arrays(run, part, only_meanings)
            # One JSON list in one string, so that no cell is padded.
            origins = json.dumps([item.origin for item in part])[1:-1]
            arrays["inputs"] = _characters((", " if spools else "[") + origins)
            spools = spools or {
                name: _Spool(files.enter_context(tempfile.TemporaryFile(dir=folder)))
                for name in arrays
            }
            for name, array in arrays.items():
                spools[name].append(array)
            if spools["inputs"].rows >= _LONGEST_STRING:
                raise UserError("The other columns are too large for `inputs`. Split the file.")
            if len(rows := arrays["rows"][arrays["unknown"] > 0]):
                with_unknown, first_unknown = with_unknown + len(rows), first_unknown or rows[0]
        spools["inputs"].append(_characters("]"))
        _save(spools, path)
    if with_unknown:
        log.warning(
            f"{with_unknown:,} rows have unknown words, read as <unk>: first, row {first_unknown}."
        )
