"""The matrices that an evaluation can hold, with the words that present each."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

from advae_jax.metrics import Metrics, Scores
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import csv_line

SUBSCRIPT = re.compile(r"\b([ΓDN])_(enc|dec)\b")
_DERIVED = "Arguments are derived from the dependency parse, not by an OpenIE system."
_CHANGES = "How often redrawing the variable changes the words of"
_APPEARS = "How often redrawing the variable makes"
_PEAKS = "How often the variable's most attended word lies in"

TITLES = {
    "encoder": ("Encoder influence, Γ_enc", f"{_PEAKS} the role."),
    "decoder": ("Decoder influence, Γ_dec", f"{_CHANGES} the role."),
    "decoder_learned_prior": (
        "Γ_dec under the learned prior",
        f"{_CHANGES} the role, with the learned prior in place of the model's own.",
    ),
    "position_baseline": (
        "Position baseline",
        "Γ_enc of pointers fixed at each role's median position.",
    ),
    "encoder_true_spans": (
        "Γ_enc from the true spans",
        f"{_PEAKS} the span that the grammar gave.",
    ),
    "structure": ("Structure", f"{_APPEARS} the role appear or vanish."),
    "encoder_labels": ("Γ_enc over all dependency labels", f"{_PEAKS} the label's first subtree."),
    "decoder_labels": (
        "Γ_dec over all dependency labels",
        f"{_CHANGES} the label's first subtree.",
    ),
    "encoder_tags": ("Γ_enc over all parts of speech", f"{_PEAKS} the first word with the tag."),
    "decoder_tags": ("Γ_dec over all parts of speech", f"{_CHANGES} the first word with the tag."),
    "root_dep_appear": (
        "ROOT-DEP-APPEAR",
        f"{_APPEARS} the label appear or vanish under the root.",
    ),
    "dep_appear": ("DEP-APPEAR", f"{_APPEARS} the label appear or vanish anywhere."),
    "dep_alter": ("DEP-ALTER", f"{_CHANGES} the label, in pairs of equal length."),
    "oie_appear": ("OIE-APPEAR", f"{_APPEARS} the argument appear or vanish. {_DERIVED}"),
    "oie_alter": ("OIE-ALTER", f"{_CHANGES} the argument, in pairs with the same ones. {_DERIVED}"),
}


class Matrix(NamedTuple):
    name: str
    title: str
    explanation: str
    scores: Scores
    columns: list[str]

    @property
    def across(self) -> str:
        return "word position" if "positions" in self.scores else "latent variable"

    @property
    def down(self) -> str:
        return "role" if self.scores["influence"].keys() == set(ROLES) else "label"


def matrices(metrics: Metrics) -> Iterator[Matrix]:
    """Those that `metrics` has, and that have rows."""
    variables = [f"z{index}" for index in range(metrics["num_variables"])]
    found = {name: cast(Scores | None, metrics.get(name)) for name in TITLES}
    if true := metrics.get("true_spans"):
        found["encoder_true_spans"] = true["encoder"]
    titles = dict(TITLES)
    for layer, of_layer in enumerate(metrics.get("encoder_by_layer", []), 1):
        found[f"encoder_layer_{layer}"] = of_layer
        titles[f"encoder_layer_{layer}"] = f"Γ_enc in layer {layer}", TITLES["encoder"][1]
    suffix = " (synthetic corpus)" if metrics["data"]["synthetic"] else ""
    for name, (title, explanation) in titles.items():
        if (scores := found[name]) and any(scores["influence"].values()):
            pointers = [f"at {position}" for position in scores.get("positions", {}).values()]
            yield Matrix(name, title + suffix, explanation, scores, pointers or variables)


def matrix_csv(matrix: Matrix) -> str:
    """A row a cell. What is undefined is empty."""
    scores = matrix.scores
    rows = [
        [label, column, value, *(interval or (None, None)), cases]
        for label, values in scores["influence"].items()
        for column, value, interval, cases in zip(
            matrix.columns,
            values,
            scores["influence_interval"][label],
            scores["cases"][label],
            strict=True,
        )
    ]
    headers = ["label", "variable", "influence", "low", "high", "cases"]
    return csv_line(headers) + "".join(map(csv_line, rows))
