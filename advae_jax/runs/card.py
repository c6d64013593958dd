"""The model card of an export."""

from pathlib import Path
from typing import Any

from advae_jax.caveats import SUPERVISED
from advae_jax.metrics import SWAP_KINDS, Metrics, Scores
from advae_jax.settings import Settings
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, number, to_markdown

_SNLI = "SNLI (Bowman, Angeli, Potts and Manning 2015), under CC BY-SA 4.0."
_KNOWN_DATA = {
    "paper_snli": _SNLI,
    "tfds_snli": _SNLI,
    "paper_yelp": "Yelp reviews (Li, Jia, He and Liang 2018), under Yelp's dataset terms.",
    "synthetic": "The built-in synthetic corpus of advae-jax, under the Apache License 2.0.",
}
_NO_CREDIT = "The source and licence of the text weren't given. Add them before you pass this on."


def _role_table(roles: Scores, metrics: Metrics | None) -> Table:
    found: Any = metrics or {}
    kinds = {kind: found[key] for kind, key in SWAP_KINDS.items() if found.get(key)}
    rows = [
        [
            role,
            "none" if (variable := roles["variable"][role]) is None else f"z{variable}",
            number(roles["gap"][role]),
            *(number(rates[role]["clean"]) for rates in kinds.values()),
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
    headers = ["role", "variable", "decoder gap", *(f"clean swaps, {kind}" for kind in kinds)]
    return Table(headers, rows, notes)


def model_card(
    settings: Settings,
    data: dict[str, Any],
    step: int,
    roles: Scores,
    metrics: Metrics | None,
    credit: str,
) -> str:
    variables, size = settings.model.latent_shape
    facts = {
        "config": settings.name,
        "family": settings.model.family,
        "variables": f"{variables}, of {size} dimensions",
        "trained": f"{step:,} steps, with seed {settings.seed}",
        "text": f"{data['name']}: {data['sentences']['train']:,} sentences",
        "longest sentence": f"{settings.data.max_length - 1} words",
    }
    if settings.train.init_from:
        start = Path(settings.train.init_from).name
        facts["fine-tuned from"] = f"{start}, whose data and licences apply too"
    sections = [
        "# A model for advae-jax",
        "Open this folder with `advae_jax.load`.",
        SUPERVISED if settings.model.is_supervised else "It learned from plain text alone.",
        to_markdown(Table(["what", "value"], list(facts.items()))),
        "## Scores",
        to_markdown(_role_table(roles, metrics)),
        "## Data and licences",
        credit.strip() or _KNOWN_DATA.get(data["name"], _NO_CREDIT),
        "The folder holds no sentence of that text. It does hold its words, and the model can "
        "write its common phrases, biases included.",
    ]
    return "\n\n".join(sections) + "\n"
