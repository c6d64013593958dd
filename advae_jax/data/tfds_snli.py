"""SNLI through tensorflow-datasets, without TensorFlow."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import filelock

from advae_jax.data.downloads import download
from advae_jax.data.folders import files_in
from advae_jax.data.lines import read_lines
from advae_jax.errors import UserError, first_line
from advae_jax.files import as_path, cache_dir, file_digest

log = logging.getLogger(__name__)

ARCHIVE_URL = "https://nlp.stanford.edu/projects/snli/snli_1.0.zip"
# As tensorflow-datasets lists it, in datasets/snli/checksums.tsv.
ARCHIVE_SHA256 = "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e"
# Our name for each split, then TFDS's, and the file that it comes from.
_SPLITS = {
    "train": ("train", "snli_1.0_train.txt"),
    "valid": ("validation", "snli_1.0_dev.txt"),
    "test": ("test", "snli_1.0_test.txt"),
}


def _builder(archive: Path) -> Any:
    import tensorflow_datasets as tfds
    from tensorflow_datasets.datasets.snli.snli_dataset_builder import Builder

    # Otherwise TFDS asks Google Cloud Storage for metadata, even about a local archive.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    data_dir = cache_dir() / "tfds" / file_digest(archive)[:16]
    builder = Builder(data_dir=data_dir, file_format="array_record")
    if not builder.is_prepared():
        log.info("Preparing SNLI from %s; this is done once.", archive)
        with tempfile.TemporaryDirectory() as unpacked:
            _unpack(archive, Path(unpacked))
            # TFDS's own extractor calls TensorFlow, so its builder is handed unpacked files.
            builder._split_generators = lambda dl_manager: {
                split: builder._generate_examples(Path(unpacked) / name)
                for split, name in _SPLITS.values()
            }
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
    return builder


def _unpack(archive: Path, folder: Path) -> None:
    members = {member.name: member for member in files_in(archive)}
    for _, name in _SPLITS.values():
        if name not in members:
            raise UserError(f"{archive} lacks {name}. Give data.archive SNLI's snli_1.0.zip.")
        with (folder / name).open("w", encoding="utf-8") as file:
            file.writelines(read_lines(members[name]))


def read_tfds_snli(archive: str) -> dict[str, list[str]]:
    """The distinct premises and hypotheses of each split."""
    try:
        import tensorflow_datasets.datasets.snli.snli_dataset_builder  # noqa: F401
        from array_record.python import array_record_module  # noqa: F401  (TFDS imports it late)
    except ImportError as error:
        raise UserError(
            f"tfds_snli needs the extra `tfds`, which is for Linux only ({first_line(error)}). "
            "Run `pip install tensorflow-datasets importlib_resources`, or pass "
            "--config.data.path=snli_1.0.zip, which reads the same sentences without it."
        ) from error
    path = as_path(archive)
    if archive and (not path.exists() or path.is_dir()):
        raise UserError(f"data.archive: {archive} doesn't exist. Give the path of snli_1.0.zip.")
    if not archive:
        path = download(ARCHIVE_URL, cache_dir() / "data/snli_1.0.zip", ARCHIVE_SHA256)
    cache_dir().mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache_dir() / "tfds.lock"):  # of hosts that share a cache, one prepares
        builder = _builder(path)
    splits = {}
    for ours, (theirs, _) in _SPLITS.items():
        records = builder.as_data_source(split=theirs)
        texts = {record[key] for record in records for key in ("premise", "hypothesis")}
        splits[ours] = sorted(text.decode() for text in texts)
    return splits
