"""The papers' own files, downloaded once into the cache."""

import http.client
import logging
import urllib.request
from pathlib import Path

from advae_jax.errors import UserError, first_line
from advae_jax.files import cache_dir, replacing

log = logging.getLogger(__name__)

_GITHUB = "https://raw.githubusercontent.com"
# For each source: the address of its folder, and its files.
FILES = {
    "paper_snli": (f"{_GITHUB}/schmiflo/crf-generation/master/generated-text", ["train"]),
    "paper_yelp": (
        f"{_GITHUB}/lijuncen/Sentiment-and-Style-Transfer/master/data/yelp",
        [f"sentiment.{split}.{label}" for split in ("train", "dev", "test") for label in "01"],
    ),
}


def download(url: str, target: Path) -> Path:
    if target.exists():
        return target
    log.info("Downloading %s", url)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with urllib.request.urlopen(url, timeout=20) as response, replacing(target) as file:
            if response.headers.get_content_type() == "text/html":
                raise OSError("a web page came back, not the data")
            while block := response.read(2**20):
                file.write(block)
            if response.length or not file.tell():  # `length` is what was promised and not sent
                raise OSError("the connection closed early")
    except (OSError, http.client.HTTPException) as error:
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
