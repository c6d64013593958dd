"""An export: one step of a run, for inference, in a small folder that can be handed on."""

import re
from pathlib import Path
from typing import Any

from advae_jax.errors import unknown_name
from advae_jax.files import file_digest
from advae_jax.metrics import Metrics, Scores
from advae_jax.runs.folder import Folder, metrics_in
from advae_jax.runs.records import ExportInfo

EXPORT_VERSION = 3
INFO, WEIGHTS, PRIOR, ROLE_MAP = "model.json", "weights.npz", "prior.npz", "roles.json"
SHIPPED = Path(__file__).parent.parent / "shipped"
CARD, CREDITS = "README.md", "## Data and licences"  # the card, and a heading in it

_SNLI = (
    "SNLI (Bowman, Angeli, Potts and Manning 2015), whose premises are from Flickr30k and Visual "
    "Genome, under [CC BY-SA 4.0](https://creativecommons.org/licenses/by-sa/4.0/)."
)
_KNOWN_DATA = {
    "paper_snli": _SNLI,
    "tfds_snli": _SNLI,
    "paper_yelp": "Yelp reviews (Li, Jia, He and Liang 2018), under Yelp's dataset terms.",
    "synthetic": "The built-in synthetic corpus of advae-jax, under the Apache License 2.0.",
}


class Export(Folder):
    """It opens only if every file is as it was written."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        for name, digest in self.info()["files"].items():
            if Path(name).name != name:
                raise self.damaged(INFO, f"it lists {name!r}")
            if not (self.path / name).exists():
                raise self.damaged(name, "it is missing")
            if file_digest(self.path / name) != digest:
                raise self.damaged(name, f"its checksum isn't the one in {INFO}")

    def info(self) -> dict[str, Any]:
        return self.read_info(INFO, ExportInfo, EXPORT_VERSION)

    def card(self) -> str:
        """Its owner may have edited or deleted it."""
        path = self.path / CARD
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def metrics(self, step: int) -> Metrics | None:
        return metrics_in(self.path) if step else None

    def role_scores(self, step: int) -> Scores | None:
        return self.read_json(ROLE_MAP, Scores) if step else None

    def how_to_get_a_prior(self, step: int) -> str:
        return (
            f"{self.path} has no learned prior. Fit one in the run that it came from, with `python "
            "-m advae_jax.fit_prior --workdir=RUN`, and export it again."
        )


def is_export(path: Path) -> bool:
    signs = (INFO, WEIGHTS)
    return any((path / name).exists() for name in signs) and not (path / "run.json").exists()


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{INFO}"))


def shipped(name: str) -> Path:
    if name not in shipped_names():
        raise unknown_name("pretrained model", name, shipped_names())
    return SHIPPED / name


def shipped_ancestors(folder: Folder) -> list[Export]:
    """The shipped models that it may have been fine-tuned from, directly or through other runs.

    Fine-tuning keeps a vocabulary's words and their order. But a shipped model may have been made
    again since then, so without a record of the source its name counts too.
    """
    if not (start := folder.settings().train.init_from):
        return []
    if start in shipped_names() and not folder.info().get("source"):
        return [Export(shipped(start))]
    words = folder.vocabulary().words
    models = (Export(shipped(name)) for name in shipped_names())
    return [one for one in models if words[: len(theirs := one.vocabulary().words)] == theirs]


def own_credit(folder: Folder) -> str:
    """What an export's card says of data and licences, or what we know of a run's corpus."""
    if not isinstance(folder, Export):
        return _KNOWN_DATA.get(folder.info()["data"]["name"], "")
    section = re.search(rf"^{CREDITS}\n(.*?)(?=^## |\Z)", folder.card(), re.M | re.S)
    return section[1].strip() if section else ""


def inherited_credit(folder: Folder) -> str:
    """That of the models that it was fine-tuned from."""
    if source := folder.info().get("source"):
        return str(source.get("credit", ""))
    return next(map(own_credit, shipped_ancestors(folder)), "")


def whole_credit(folder: Folder) -> str:
    """What a model that is fine-tuned from it has to carry on."""
    own, inherited = own_credit(folder), inherited_credit(folder)
    return own if inherited in own else f"{own}\n\n{inherited}".strip()
