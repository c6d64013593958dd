"""Writes an export and its card, once `vetting.py` has passed it. It has no path or pickle."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from advae_jax.caveats import SUPERVISED
from advae_jax.cutting.privacy import FEWEST_SENTENCES
from advae_jax.errors import UserError
from advae_jax.exporting.vetting import Findings, vetted
from advae_jax.files import file_digest, write_json, write_text
from advae_jax.inference.network import Network
from advae_jax.metrics import Metrics, Scores
from advae_jax.runs import arrays, exports
from advae_jax.runs.exports import (
    CARD,
    CREDITS,
    EXPORT_VERSION,
    INFO,
    PRIOR,
    ROLE_MAP,
    WEIGHTS,
    Export,
)
from advae_jax.runs.folder import Folder, library_versions
from advae_jax.runs.publishing import last_part, public_config, public_metrics
from advae_jax.runs.state import Learned
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, number, to_markdown

# Sentences of the card.
_FRAME = (
    "The table has the variable that moves each role most. Edits by a role's name use z0 to z3, "
    "in the order above. z4 is the frame, which holds all other words."
)
_NO_CREDIT = "The source and licence of the text weren't given. Add them before you pass this on."
_PRIOR = (
    f"The learned prior has phrases, each from {FEWEST_SENTENCES} or more distinct sentences. Put "
    "together, they can give a sentence of the text."
)
_WEIGHTS = "Weights can memorise: the model may write parts of its training text, biases included."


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
    _check_free(target)
    source = learned.folder
    if isinstance(source, Export) and source.info().get("vetted") and not data:
        _copy(source, target, credit.strip())
        return target
    learned, findings = vetted(learned, network, data, allow_rare_words)
    scores, metrics = roles(), _own_metrics(learned)
    card = _card(learned, network, findings, scores, metrics, credit.strip())
    _check_free(target)  # again, after the wait
    _write(target, learned, findings, scores, metrics, card)
    return target


def _check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} holds something already. Export into a new or empty folder.")


def _copy(source: Export, target: Path, credit: str) -> None:
    """Only the export's own files: its folder may have gained others, such as the training text."""
    target.mkdir(parents=True, exist_ok=True)
    for name in source.info()["files"]:
        (target / name).write_bytes((source.path / name).read_bytes())
    card = source.card()
    if credit:
        before, _, after = card.partition(f"{CREDITS}\n")
        after = after.removeprefix(f"\n{_NO_CREDIT}\n")
        card = f"{before}{CREDITS}\n\n{credit}\n{after}"
    write_text(target / CARD, card)
    write_text(target / INFO, source.read(INFO))  # last, since it marks the export as whole


def _own_metrics(learned: Learned) -> Metrics | None:
    """The run's scores, less those of its learned prior and of text edits. Neither is exported."""
    if not (metrics := learned.folder.metrics(learned.step)):
        return None
    public: Metrics = public_metrics(metrics)
    public["decoder_learned_prior"] = public["swap_faithful"] = None
    if agreement := public.get("agreement"):
        agreement["faithful"] = agreement["faithful_interval"] = None
    if kinds := public.get("fluency"):
        others = "_learned", "_faithful"
        public["fluency"] = {k: v for k, v in kinds.items() if not k.endswith(others)}
    if fits := public.get("fit"):
        public["fit"] = {prior: found for prior, found in fits.items() if prior == "standard"}
    return public


def _data_summary(folder: Folder) -> dict[str, Any]:
    data: dict[str, Any] = folder.info()["data"]
    return data | {"name": last_part(data["name"])}


def _write(
    target: Path,
    learned: Learned,
    findings: Findings,
    roles: Scores,
    metrics: Metrics | None,
    card: str,
) -> None:
    target.mkdir(parents=True, exist_ok=True)
    source, info = learned.folder, learned.folder.info()
    write_json(target / "config.json", public_config(source.settings()))
    write_text(target / "vocabulary.txt", "\n".join(source.vocabulary().words) + "\n")
    write_json(target / ROLE_MAP, roles)
    arrays.save_tree(target / WEIGHTS, learned.params)
    if learned.cutter:
        arrays.save_cutter(target, learned.cutter)
    if learned.prior:
        arrays.save_prior(target / PRIOR, learned.prior)
    if metrics:
        write_text(target / "metrics.json", json.dumps(metrics) + "\n")
    files = {path.name: file_digest(path) for path in sorted(target.iterdir())}
    write_text(target / CARD, card)  # it has no checksum, since it is there to be edited
    own = {
        "format": "advae_jax export",
        "format_version": EXPORT_VERSION,
        "step": learned.step,
        "vetted": findings.checked,
        "cut_otherwise": findings.cut_otherwise,
        "data": _data_summary(source),
        "source": info.get("source", {}),
        "vocabulary_fingerprint": info["vocabulary_fingerprint"],
        "versions": info["versions"],
        "exported_with": library_versions(),
        "files": files,
    }
    write_json(target / INFO, own)  # last, since it marks the export as whole


# The card


def _card(
    learned: Learned,
    network: Network,
    findings: Findings,
    roles: Scores,
    metrics: Metrics | None,
    credit: str,
) -> str:
    settings, data = network.settings, _data_summary(learned.folder)
    variables, size = settings.model.latent_shape
    facts = {
        "config": public_config(settings)["name"],
        "family": settings.model.family,
        "variables": f"{variables}, of {size} dimensions",
        "trained": f"{learned.step:,} steps, with seed {settings.seed}",
        "text": f"{data['name']}: {data['sentences']['train']:,} sentences",
        "longest sentence": f"{settings.data.max_length - 1} {settings.data.unit}",
    }
    if backbone := public_config(settings)["model"]["backbone"]:
        revision = settings.model.backbone_revision
        facts["frozen encoder"] = backbone + f", at commit {revision}" * bool(revision)
        facts["also taught by"] = "spaCy's parser en_core_web_sm, and lemminflect's forms of words"
    if start := last_part(settings.train.init_from):
        facts["fine-tuned from"] = f"{start}, whose data and licences apply too"
    sections = [
        "# A model for advae-jax",
        "Open this folder with `advae_jax.load`.",
        SUPERVISED if settings.model.is_supervised else "It learned from plain text alone.",
        to_markdown(Table(["what", "value"], list(facts.items()))),
        "## Scores",
        to_markdown(_role_table(roles, metrics)),
        *([_FRAME] if "frame" in network.slot_names else []),
        CREDITS,
        _credits(learned.folder, credit, start),
        "## What is inside",
        _inside(findings, has_prior=bool(learned.prior)),
    ]
    return "\n\n".join(sections) + "\n"


def _role_table(roles: Scores, metrics: Metrics | None) -> Table:
    swaps = metrics["swap"] if metrics else None
    rows = [
        [
            role,
            "none" if (variable := roles["variable"][role]) is None else f"z{variable}",
            number(roles["gap"][role]),
            number(swaps[role]["clean"]) if swaps else "",
        ]
        for role in ROLES
    ]
    notes = ["It wasn't evaluated at this step."]
    if metrics:
        fit = metrics["likelihood"]
        notes = [
            f"On {metrics['evaluated_on']}, parsed by {metrics['parser']}: D_dec "
            f"{number(roles['D'])}, NLL {number(fit['nll'])} and KL {number(fit['kl'])} nats a "
            "sentence. metrics.json has every score.",
            *(warning for warning in metrics["warnings"] if warning != SUPERVISED),
        ]
    return Table(["role", "variable", "decoder gap", "clean latent swaps"], rows, notes)


def _credits(folder: Folder, given: str, start: str) -> str:
    known = exports.own_credit(folder)
    if given:  # an export's card may still ask for it
        known = known.removeprefix(_NO_CREDIT).strip()
    own = f"{given}\n\n{known}".strip() or _NO_CREDIT
    inherited = exports.inherited_credit(folder)
    if inherited in own:
        return own
    return f"{own}\n\nThe credit and licence of the model {start} apply too:\n\n{inherited}"


def _inside(findings: Findings, has_prior: bool) -> str:
    parts = ["The folder holds the weights and the vocabulary."]
    if findings.checked:
        parts.append(
            f"{findings.rare_words:,} of its words are in under {FEWEST_SENTENCES} distinct "
            "training sentences, not counting any that came from a public model."
        )
    else:
        parts.append(
            "Its words weren't all checked against the text, so any may be rare or private."
        )
    if findings.cut_otherwise:
        parts.append(
            f"Its cutter has forgotten rare words, and so cuts {findings.cut_otherwise:.1%} of "
            "held-out sentences otherwise than the run did."
        )
    if has_prior:
        parts.append(_PRIOR)
    return " ".join([*parts, _WEIGHTS])
