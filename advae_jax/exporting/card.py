"""The model card of an export."""

from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.caveats import SUPERVISED
from advae_jax.metrics import Metrics, Scores
from advae_jax.runs.publishing import public_config
from advae_jax.settings import Settings
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, number, to_markdown

FEWEST_SENTENCES = 10  # distinct ones, behind each entry of an export's tables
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
_FRAME = (
    "The table has the variable that moves each role most. Edits by a role's name use z0 to z3, "
    "in the order above. z4 is the frame, which holds all other words."
)
_NO_CREDIT = "The source and licence of the text weren't given. Add them before you pass this on."


class Contents(NamedTuple):
    rare_words: int  # in the vocabulary
    checked: bool  # against the training text
    has_prior: bool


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


def _inside(contents: Contents, has_table: bool) -> str:
    rare = f"{contents.rare_words:,} of its words are in under {FEWEST_SENTENCES} distinct"
    parts = [
        "The folder holds the weights and the vocabulary.",
        f"{rare} training sentences."
        if contents.checked
        else "Its words weren't all checked against the text, so any may be rare or private.",
        "The cutter's table has common words and the vocabulary's, so it may cut a sentence with "
        "another word otherwise than the run did." * (has_table and contents.checked),
        "The learned prior has phrases, and counts of up to three words in a row, each from "
        f"{FEWEST_SENTENCES} or more distinct sentences. Put together, its phrases can give a "
        "sentence of the text." * contents.has_prior,
        "Weights can memorise: the model may write parts of its training text, biases included.",
    ]
    return " ".join(filter(None, parts))


def model_card(
    settings: Settings,
    data: dict[str, Any],
    step: int,
    roles: Scores,
    metrics: Metrics | None,
    contents: Contents,
    credit: str,
) -> str:
    variables, size = settings.model.latent_shape
    facts = {
        "config": public_config(settings)["name"],
        "family": settings.model.family,
        "variables": f"{variables}, of {size} dimensions",
        "trained": f"{step:,} steps, with seed {settings.seed}",
        "text": f"{data['name']}: {data['sentences']['train']:,} sentences",
        "longest sentence": f"{settings.data.max_length - 1} {settings.data.unit}",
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
        *[_FRAME] * settings.model.has_frame,
        "## Data and licences",
        credit.strip() or _KNOWN_DATA.get(data["name"], _NO_CREDIT),
        "## What is inside",
        _inside(contents, settings.model.has_phrases and not settings.model.is_supervised),
    ]
    return "\n\n".join(sections) + "\n"
