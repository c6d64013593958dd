"""An export: one step of a run, for inference, in a small folder that can be handed on."""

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
