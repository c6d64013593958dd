"""The forerunner's question: which of its 48 variables hold the verb, subject and objects?"""

from paper_tables import compared, with_position_baseline
from saved import seeds_of

from advae_jax.sweeps.scored import Result
from advae_jax.tables import Table

FOLDER = "cpu/structured"
LEVELS = ("top", "middle", "leaf")
# Our role → its dependency label, its predicate argument, and the forerunner's variable for it
ROLES = {
    "verb": ("ROOT", "V", 10),
    "subj": ("nsubj", "ARG0", 30),
    "dobj": ("dobj", "ARG1", 35),
    "pobj": ("pobj", "ARG2", 43),
}


def _with_level(run: Result, variable: int) -> str:
    return f"{variable} ({LEVELS[variable // run.settings.model.num_variables]})"


def _leader(run: Result, matrix: str, label: str) -> str:
    """The variable with the most influence on the label, and its lead over the next."""
    scores = run.metrics[matrix]
    if (variable := scores["variable"].get(label)) is None:
        return "none"
    low, high = scores["gap_interval"][label]
    return f"{_with_level(run, variable)}, by {scores['gap'][label]:.2f} [{low:.2f}, {high:.2f}]"


def scores() -> Table:
    return with_position_baseline(compared(FOLDER, published=False), FOLDER)


def leaders() -> Table:
    (run,) = seeds_of(FOLDER)
    labels, arguments, published = zip(*ROLES.values(), strict=True)
    rows = [
        ["changes the role", *(_leader(run, "decoder", role) for role in ROLES)],
        ["changes its dependency label", *(_leader(run, "dep_alter", name) for name in labels)],
        ["changes its argument", *(_leader(run, "oie_alter", name) for name in arguments)],
        ["adds or removes its argument", *(_leader(run, "oie_appear", name) for name in arguments)],
        ["published", *(_with_level(run, variable) for variable in published)],
    ]
    headers = [f"{role}, {label}, {argument}" for role, (label, argument, _) in ROLES.items()]
    return Table(["the variable that most often", *headers], rows)
