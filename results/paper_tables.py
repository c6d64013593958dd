"""The two papers' systems: our runs, beside what was published."""

import itertools
from collections.abc import Iterator, Sequence

from saved import SCORES, groups_in, mean, scores

from advae_jax.sweeps.published import published_figures
from advae_jax.sweeps.scored import Result
from advae_jax.tables import Table

FAMILIES = {
    "advae": "ADVAE-{0.num_variables}",
    "hierarchical": "{0.levels} levels",
    "sequence_vae": "Sequence VAE",
    "transformer_vae": "Transformer VAE",
}
# What sets each folder's runs apart from the published ones. docs/papers.md explains the words.
ON_SNLI = {
    "cpu/released": "half the batch and decoder",
    "cpu/paper": "follows the text",
    "cpu/table1": "small",
    "cpu/tuned": "small, Muon",
    "cpu/sequence": "small, but with dropout",
    "cpu/table11": "small",
    "cpu/table4": "small",
}
FORERUNNERS = {
    "structured": "fewer words; stopped at β 4",
    "structured_short": "short; stopped at β 6",
    "structured_roles": "short; ADVAE's objective",
}
FORERUNNER_FOLDERS = [f"cpu/{name}" for name in FORERUNNERS]
LEVELS = ("top", "middle", "leaf")
PUBLISHED_BASELINE = "0.98"
PUBLISHED_LEADERS = {"verb": 10, "subj": 30, "dobj": 35, "pobj": 43}


def _system(runs: Sequence[Result]) -> str:
    settings = runs[0].settings
    return f"{FAMILIES[settings.model.family].format(settings.model)}, {settings.train.beta}"


def _order(runs: Sequence[Result]) -> tuple[int, int, float]:
    model, beta = runs[0].settings.model, runs[0].settings.train.beta
    return list(FAMILIES).index(model.family), model.levels * model.num_variables, beta


def _ours(runs: Sequence[Result], differs: str) -> list[str]:
    name, steps = runs[0].settings.name, runs[0].value(["step"])
    return [f"{name} ({len(runs)})", f"{steps:,}", *scores(runs), differs]


def _published(run: Result) -> list[str]:
    """As `scores` has ours: only D keeps its deviation."""
    figures = dict.fromkeys(SCORES, "") | published_figures(run.settings)
    return [figures[name] if name[0] == "D" else figures[name].partition(" ")[0] for name in SCORES]


def _on_snli() -> Iterator[list[str]]:
    found = [(runs, differs) for folder, differs in ON_SNLI.items() for runs in groups_in(folder)]
    found.sort(key=lambda group: _order(group[0]))
    for name, alike in itertools.groupby(found, lambda group: _system(group[0])):
        groups = list(alike)
        yield [name, "published (5)", "14,060", *_published(groups[0][0][0]), ""]
        yield from (["", *_ours(*group)] for group in groups)


def _position_baseline() -> Iterator[list[str]]:
    ours = [mean(groups_in("cpu/paper")[0], "position_baseline", key) for key in "DN"]
    yield ["position baseline", "published", "", PUBLISHED_BASELINE, *[""] * len(SCORES)]
    yield ["", "ours", "", *ours, *[""] * (len(SCORES) - len(ours)), "another sample of SNLI"]


def _forerunners() -> Iterator[list[str]]:
    yield ["forerunner", "published (1)", "not given", *[""] * len(SCORES), ""]
    for runs in groups_in(*FORERUNNER_FOLDERS):
        settings = runs[0].settings
        has_ended = runs[0].value(["step"]) < settings.train.steps
        yield [
            "",
            *_ours(runs, "short, but to its own end" if has_ended else FORERUNNERS[settings.name]),
        ]


def systems() -> Table:
    yelp = [
        [f"{_system(runs)}, Yelp", *_ours(runs, "small, Muon")] for runs in groups_in("cpu/table5")
    ]
    rows = [*_on_snli(), *_position_baseline(), *yelp, *_forerunners()]
    return Table(["model, β", "config (seeds)", "steps", *SCORES, "what differs"], rows)


def reproduced() -> Table:
    """The paper's main row, and our two runs of about its size."""
    (paper,), (released,) = groups_in("cpu/paper"), groups_in("cpu/released")
    rows = [["published", "5", *_published(paper[0])]]
    rows += [[runs[0].settings.name, str(len(runs)), *scores(runs)] for runs in (paper, released)]
    return Table(["ADVAE on SNLI", "seeds", *SCORES], rows)


def leaders() -> Table:
    """Which of the forerunner's 48 variables changes each role most, and by what lead."""
    runs = [run for group in groups_in(*FORERUNNER_FOLDERS) for run in group]

    def named(variable: int) -> str:
        return f"{LEVELS[variable // runs[0].settings.model.num_variables]} {variable}"

    def leader(run: Result, role: str) -> str:
        decoder = run.metrics["decoder"]
        if round(decoder["gap_interval"][role][0], 2) <= 0:
            return "tie"
        return f"{named(decoder['variable'][role])}: {decoder['gap'][role]:.2f}"

    rows = [["published", "", "", *map(named, PUBLISHED_LEADERS.values())]]
    for run in runs:
        label = f"{run.settings.name}, {run.settings.seed}"
        levels = " ".join(f"{kl:.1f}" for kl in run.value(["likelihood", "kl_per_level"]))
        rows.append(
            [
                label,
                f"{run.value(['step']):,}",
                levels,
                *(leader(run, role) for role in PUBLISHED_LEADERS),
            ]
        )
    return Table(["config, seed", "steps", "KL by level", *PUBLISHED_LEADERS], rows)
