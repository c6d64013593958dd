"""Mean (sd) over seeds, for runs that differ in nothing else."""

import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from advae_jax.caveats import SUPERVISED
from advae_jax.errors import UserError
from advae_jax.sweeps import published
from advae_jax.sweeps.scored import Result
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table

SIDES = {"enc": "encoder", "dec": "decoder"}
# Heading → its place in metrics.json
COLUMNS: dict[str, dict[str, tuple[str, ...]]] = {
    "main": {
        **{f"{key}_{short}": (side, key) for short, side in SIDES.items() for key in "DN"},
        "NLL": ("likelihood", "nll"),
        "KL": ("likelihood", "kl"),
        "D_position": ("position_baseline", "D"),
    },
    "gaps": {f"{r}_{short}": (side, "gap", r) for short, side in SIDES.items() for r in ROLES},
    "likelihood": {
        "NLL": ("likelihood", "nll"),
        "KL": ("likelihood", "kl"),
        "perplexity": ("likelihood", "perplexity_bound"),
        "active units": ("likelihood", "active_units"),
    },
    "swaps": {f"{r} {kind}": ("swap", r, kind) for kind in ("transfer", "clean") for r in ROLES},
    "faithful": {
        **{f"{r} faithful": ("swap_faithful", r, "clean") for r in ROLES},
        **{f"{r} splice": ("swap_splice", r, "clean") for r in ROLES},
        "agreement": ("agreement", "faithful"),
    },
}
_MUST_MATCH = {
    "parsers": ("parser",),
    "encoder-side parsers": ("encoder_parser",),
    "numbers of samples": ("samples", "count"),
    "numbers of importance samples": ("likelihood", "importance_samples"),
    "ways of resampling": ("redraw_below",),
}


def check_comparable(group: Sequence[Result]) -> None:
    seeds: dict[int, Result] = {}
    ends_by_itself = group[0].settings.train.objective == "max_kl"  # at a step of its own
    must_match = _MUST_MATCH if ends_by_itself else _MUST_MATCH | {"steps": ("step",)}
    for result in group:
        for what, place in must_match.items():
            if result.value(place) != group[0].value(place):
                raise UserError(
                    f"Won't average {group[0].path} and {result.path}: they have different {what} "
                    f"({group[0].value(place)} and {result.value(place)}). "
                    "Evaluate them alike, or aggregate them apart."
                )
        if (twin := seeds.setdefault(result.settings.seed, result)) is not result:
            raise UserError(f"{twin.path} and {result.path} are one seed twice. Leave one out.")


def mean_and_sd(values: Sequence[float | None]) -> str:
    defined = [value for value in values if value is not None]
    if not defined:
        return "n/a"
    sd = f" ({statistics.stdev(defined):.2f})" if len(defined) > 1 else ""
    some = f" of {len(defined)}" if len(defined) < len(values) else ""
    return f"{statistics.fmean(defined):.2f}{sd}{some}"


def _differing_keys(groups: Sequence[Sequence[Result]]) -> list[str]:
    """Keys that vary within one config. Between configs, the name says it all."""
    recipes = [group[0].recipe() for group in groups]
    pairs = [(a, b) for a in recipes for b in recipes if a["name"] == b["name"]]
    keys = dict.fromkeys(key for recipe in recipes for key in recipe)  # only some may have a loss
    return [key for key in keys if any(a.get(key) != b.get(key) for a, b in pairs)]


def _warnings(result: Result) -> list[str]:
    """Its evaluation's own. Older ones only counted the sentences that training had seen."""
    warnings = [line for line in result.metrics.get("warnings", []) if line != SUPERVISED]
    data, is_split = result.value(["data"]), re.match(r"the \w+ split", result.texts()[1])
    seen = data.get("held_out_in_training")
    if seen and is_split and "in_training" not in result.metrics:
        held_out = data["sentences"]["valid"] + data["sentences"]["test"]
        warnings.append(
            f"{seen:,} of the {held_out:,} validation and test sentences ({seen / held_out:.1%}) "
            "are also in the training text, which flatters the scores."
        )
    return warnings


def caveats(results: Sequence[Result]) -> list[str]:
    warned: dict[str, list[str]] = {}
    for result in results:
        for warning in _warnings(result):
            warned.setdefault(warning, []).append(str(result.path))
    notes = [
        f"{'Every run' if len(paths) == len(results) > 1 else ', '.join(paths)}: {warning}"
        for warning, paths in warned.items()
    ]
    guided = {r.settings.name for r in results if r.settings.model.is_supervised}
    notes += [f"{name}: {SUPERVISED}" for name in sorted(guided)]
    for group in seed_groups(results):
        by_code = {mark: r for r in group if (mark := r.metrics.get("code_fingerprint"))}
        if len(by_code) > 1:
            paths = " and ".join(str(result.path) for result in by_code.values())
            notes.append(f"{paths} count as seeds of one recipe, but their config files differ.")
    return notes + [
        f"The rows have different {what}."
        for what, place in _MUST_MATCH.items()
        if len({result.value(place) for result in results}) > 1
    ]


def seed_groups(results: Sequence[Result]) -> list[list[Result]]:
    """The runs that differ only in their seed."""
    by_recipe: dict[tuple[Any, ...], list[Result]] = {}
    for result in results:
        by_recipe.setdefault((tuple(result.recipe().items()), result.texts()), []).append(result)
    groups = [by_recipe[recipe] for recipe in sorted(by_recipe)]
    for group in groups:
        check_comparable(group)
    return groups


def _labels(names: Sequence[str], fingerprints: Sequence[str]) -> list[str]:
    """Names of texts, with a fingerprint where one name stands for several."""
    pairs = list(zip(names, fingerprints, strict=True))
    twice = [name for name, _ in set(pairs)]
    return [f"{name} ({mark[:6]})" if twice.count(name) > 1 else name for name, mark in pairs]


def _text_columns(firsts: Sequence[Result]) -> dict[str, list[str]]:
    data, evaluated, sentences = zip(*(result.texts() for result in firsts), strict=True)
    columns = {"data": _labels([Path(r.value(["data", "name"])).name for r in firsts], data)}
    several = len(set(zip(data, sentences, strict=True))) > len(set(data))
    if several or set(evaluated) != {"the test split"}:
        columns["evaluated on"] = _labels(evaluated, sentences) if several else list(evaluated)
    return columns


def described_groups(results: Sequence[Result]) -> list[tuple[list[Result], dict[str, Any]]]:
    """`seed_groups`, each with its config, its texts and the settings that tell it from others."""
    groups, described = seed_groups(results), []
    keys, texts = _differing_keys(groups), _text_columns([group[0] for group in groups])
    for row, group in enumerate(groups):
        recipe = group[0].recipe()
        about = {"config": recipe["name"]} | {name: column[row] for name, column in texts.items()}
        described.append((group, about | {key: recipe.get(key, "") for key in keys}))
    return described


def average(results: Sequence[Result], columns: str, with_published: bool) -> Table:
    rows, scores = [], COLUMNS[columns]
    for group, about in described_groups(results):
        first = group[0]
        size = [str(first.value([key])) for key in ("num_variables", "vocabulary_size")]
        rows.append(
            [
                *map(str, about.values()),
                str(len(group)),
                *size,
                *(mean_and_sd([r.value(place) for r in group]) for place in scores.values()),
            ]
        )
        figures = published.published_figures(first.settings) if with_published else {}
        if figures.keys() & scores.keys():
            cells = (figures.get(name, "") for name in scores)
            blanks = [""] * (len(about) - 2)
            rows.append(["published", "paper_snli", *blanks, "5", "", "", *cells])
    headers = [*about, "seeds", "variables", "vocabulary", *scores]
    return Table(headers, rows, caveats(results) + [published.NOTE] * with_published)


def each_run(results: Sequence[Result], columns: str, with_published: bool) -> list[dict[str, Any]]:
    """What `average` is made of, as numbers: a row a run. A score that is undefined is None."""
    rows, scores = [], COLUMNS[columns]
    for group, about in described_groups(results):
        for result in sorted(group, key=lambda result: result.settings.seed):
            row = {"run": str(result.path), **about, "seed": result.settings.seed}
            row["variables"] = result.value(["num_variables"])
            row["vocabulary"] = result.value(["vocabulary_size"])
            rows.append(row | {name: result.value(place) for name, place in scores.items()})
        figures = published.published_figures(group[0].settings) if with_published else {}
        pairs = {name: re.findall(r"[\d.]+", figures.get(name, "")) for name in scores}
        for at, what in enumerate(("mean", "sd") if any(pairs.values()) else ()):
            row = dict.fromkeys(rows[-1]) | {"run": f"published {what}", "config": "published"}
            row["data"] = "paper_snli"
            rows.append(row | {name: float(pair[at]) for name, pair in pairs.items() if pair})
    return rows
