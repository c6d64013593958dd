"""The papers' own files, downloaded once into the cache."""

import logging
from pathlib import Path
from typing import Any

from advae_jax.errors import UserError, first_line
from advae_jax.files import cache_dir

log = logging.getLogger(__name__)

_GITHUB = "https://raw.githubusercontent.com"
_SNLI_COMMIT, _YELP_COMMIT = "460558d71729c77a29df726a42f1bc1fdc814877", "14a48fa"
# For each source: the address of its folder, and its files.
FILES = {
    "paper_snli": (f"{_GITHUB}/schmiflo/crf-generation/{_SNLI_COMMIT}/generated-text", ["train"]),
    "paper_yelp": (
        f"{_GITHUB}/lijuncen/Sentiment-and-Style-Transfer/{_YELP_COMMIT}/data/yelp",
        [f"sentiment.{split}.{label}" for split in ("train", "dev", "test") for label in "01"],
    ),
}


def _refuse_what_is_no_data(response: Any, **_: Any) -> None:
    """A file with no known hash would otherwise keep a captive portal's page for good."""
    if response.status_code == 200:
        if response.headers.get("Content-Type", "").lower().startswith("text/html"):
            raise OSError("a web page came back, not the data")
        if not response.content:
            raise OSError("nothing came back")


def download(url: str, target: Path, sha256: str | None = None) -> Path:
    if target.exists():
        return target
    import pooch  # slow to import, and seldom needed

    log.info("Downloading %s", url)
    pooch.get_logger().setLevel(logging.WARNING)  # its advice is for programmers
    downloader = pooch.HTTPDownloader(
        timeout=20, chunk_size=2**20, hooks={"response": _refuse_what_is_no_data}
    )
    try:
        pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # ValueError: the hash differs
        raise UserError(
            f"Can't download {url} ({first_line(error)}). Offline, pass "
            "--config.data.path=FILE_OR_FOLDER, or --config=quickstart for the built-in corpus."
        ) from error
    return target


def fetch(source: str) -> Path:
    """The cached folder that holds all of a source's files."""
    address, names = FILES[source]
    folder = cache_dir() / "data" / source
    for name in names:
        download(f"{address}/{name}", folder / name)
    return folder
