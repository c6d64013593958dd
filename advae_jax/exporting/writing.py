"""Writes an export. It has no optimiser state, path or pickle."""

import json
from collections.abc import Callable
from pathlib import Path

from advae_jax.errors import UserError
from advae_jax.exporting.card import Contents, model_card
from advae_jax.exporting.vetting import vetted
from advae_jax.files import copy_folder, file_digest, write_json, write_text
from advae_jax.inference.network import Network
from advae_jax.metrics import Metrics, Scores
from advae_jax.runs import arrays
from advae_jax.runs.exports import EXPORT_VERSION, INFO, PRIOR, ROLE_MAP, WEIGHTS
from advae_jax.runs.folder import library_versions
from advae_jax.runs.publishing import last_part, public_config, public_metrics
from advae_jax.runs.state import Learned

_NOT_ITS = ("_learned", "_faithful")


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} holds something already. Export into a new or empty folder.")


def _of_the_export(metrics: Metrics) -> Metrics:
    """Less the scores of the run's own learned prior and of text edits, which aren't its."""
    public: Metrics = public_metrics(metrics)
    public["decoder_learned_prior"] = public["swap_faithful"] = None
    if agreement := public.get("agreement"):
        agreement["faithful"] = agreement["faithful_interval"] = None
    if kinds := public.get("fluency"):
        public["fluency"] = {k: v for k, v in kinds.items() if not k.endswith(_NOT_ITS)}
    return public


def write(folder: Path, learned: Learned, contents: Contents, roles: Scores, credit: str) -> Path:
    check_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    source = learned.folder
    settings, info = source.settings(), source.info()
    data = info["data"] | {"name": last_part(info["data"]["name"])}
    write_json(folder / "config.json", public_config(settings))
    write_text(folder / "vocabulary.txt", "\n".join(source.vocabulary().words) + "\n")
    write_json(folder / ROLE_MAP, roles)
    arrays.save_tree(folder / WEIGHTS, learned.params)
    if learned.cutter:
        arrays.save_cutter(folder, learned.cutter)
    if learned.prior:
        arrays.save_prior(folder / PRIOR, learned.prior)
    if metrics := source.metrics(learned.step):
        metrics = _of_the_export(metrics)
        write_text(folder / "metrics.json", json.dumps(metrics) + "\n")
    files = {path.name: file_digest(path) for path in sorted(folder.iterdir())}
    # The card has no checksum, since it is there to be edited.
    card = model_card(settings, data, learned.step, roles, metrics, contents, credit)
    write_text(folder / "README.md", card)
    own = {
        "format": "advae_jax export",
        "format_version": EXPORT_VERSION,
        "step": learned.step,
        "vetted": contents.checked,
        "data": data,
        "vocabulary_fingerprint": info["vocabulary_fingerprint"],
        "versions": info["versions"],
        "exported_with": library_versions(),
        "files": files,
    }
    write_json(folder / INFO, own)  # last, since it marks the export as whole
    return folder


def export(
    target: Path,
    learned: Learned,
    network: Network,
    roles: Callable[[], Scores],
    credit: str,
    data: str,
    allow_rare_words: bool,
) -> Path:
    """`roles` may take a while, so it is called after every check."""
    if not learned.step:
        raise UserError("Step 0 is untrained. Export a later one: `load` can make step 0 of it.")
    check_free(target)
    if learned.folder.info().get("vetted") and not (data or credit):  # an export already
        copy_folder(learned.folder.path, target, last=INFO)
        return target
    learned, contents = vetted(learned, network, data, allow_rare_words)
    return write(target, learned, contents, roles(), credit)
