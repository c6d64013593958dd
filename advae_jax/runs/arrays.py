"""Cutters, priors and exported weights, as .npz files that hold no pickle."""

import io
import logging
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from advae_jax.cutting import Cutter, cutter_class
from advae_jax.errors import UserError, first_line
from advae_jax.files import replacing
from advae_jax.models.interface import Params
from advae_jax.models.prior import LearnedPrior
from advae_jax.runs import migrate
from advae_jax.runs.folder import Folder
from advae_jax.runs.workdir import Workdir

log = logging.getLogger(__name__)

CUTTER = "cutter.npz"
_FITTED_TO = "weights_checksum"
_OF_DAMAGE = (FileNotFoundError, EOFError, KeyError, ValueError, TypeError, NotImplementedError)


def save_tree(path: Path, tree: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez_compressed(file, **flatten_dict(dict(tree), sep="/"))


@contextmanager
def _opened(folder: Folder, name: str) -> Iterator[dict[str, Any]]:
    """A tree of arrays. What goes wrong in using it is the file's fault too."""
    try:
        with np.load(io.BytesIO((folder.path / name).read_bytes()), allow_pickle=False) as arrays:
            yield unflatten_dict(dict(arrays), sep="/")
    except UserError:
        raise
    except (*_OF_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise folder.damaged(name, first_line(error)) from error


def load_tree(folder: Folder, name: str, shapes: Params | None) -> Params:
    with _opened(folder, name) as tree:
        if shapes and jax.tree.map(np.shape, tree) != jax.tree.map(np.shape, shapes):
            raise ValueError("its shapes aren't those of config.json")
        return tree


def save_cutter(folder: Path, cutter: Cutter) -> None:
    save_tree(folder / CUTTER, cutter.arrays())


def load_cutter(folder: Folder) -> Cutter | None:
    settings = folder.settings()
    if not settings.model.has_phrases:
        return None
    with _opened(folder, CUTTER) as arrays:
        return cutter_class(settings.model).from_arrays(arrays, settings)


def _as(dtype: type, prior: LearnedPrior) -> LearnedPrior:
    codes, towers = jax.tree.map(lambda x: np.asarray(x, dtype), (prior.codes, prior.towers))
    return prior._replace(codes=codes, towers=towers)


def _checksum(params: Params) -> int:
    return zlib.crc32(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(params)))


def save_prior(path: Path, prior: LearnedPrior, params: Params | None = None) -> None:
    """In half precision, which is ample for drawing and keeps an export small.

    It is tied to the `params` that it was fitted to. An export's checksums do that for its own.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    tree = _as(np.float16, prior)._asdict()
    save_tree(path, tree | ({_FITTED_TO: _checksum(params)} if params else {}))


def load_prior(folder: Folder, path: Path, params: Params | None = None) -> LearnedPrior | None:
    """None if it was fitted to other weights than `params`.

    It can be fitted again, so a damaged one doesn't keep the weights from loading.
    """
    if not path.exists():
        return None
    try:
        with _opened(folder, str(path.relative_to(folder.path))) as tree:
            fitted_to = tree.pop(_FITTED_TO, None)
            if params and fitted_to is not None and fitted_to != _checksum(params):
                log.warning(f"{path} was fitted to other weights than this step's, and isn't used.")
                return None
            return _as(np.float32, LearnedPrior(**migrate.prior(tree)))
    except UserError as error:
        log.warning("%s", error)
        return None


def remove_priors_after(workdir: Workdir, step: int) -> None:
    """Training is about to make new weights for the later steps, which these priors won't fit."""
    for path in list(workdir.prior(step).parent.glob("*.npz")):
        if path.stem.isdecimal() and int(path.stem) > step:
            path.unlink()
