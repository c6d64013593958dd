"""The forerunner's question: which of its 48 variables hold the verb, subject and objects?"""

from paper_tables import compared, with_position_baseline
from saved import seeds_of

from advae_jax.sweeps.scored import Result
from advae_jax.tables import Table

CONFIGS = ("structured", "structured_short", "structured_roles")
FOLDER = "cpu/structured_short"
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
    tables = {name: compared(f"cpu/{name}", published=False) for name in CONFIGS}
    rows = [[name, *row[1:]] for name, table in tables.items() for row in table.rows]
    return with_position_baseline(Table(tables["structured"].headers, rows), FOLDER)


def role_leaders() -> Table:
    rows = [
        [str(run.settings.seed), *(_leader(run, "decoder", role) for role in ROLES)]
        for run in seeds_of("cpu/structured_roles")
    ]
    return Table(["seed", *ROLES], rows)


def leaders() -> Table:
    labels, arguments, published = zip(*ROLES.values(), strict=True)
    measures = {
        "changes the role": ("decoder", ROLES),
        "changes its dependency label": ("dep_alter", labels),
        "changes its argument": ("oie_alter", arguments),
        "adds or removes its argument": ("oie_appear", arguments),
    }
    rows = [
        [measure, str(run.settings.seed), *(_leader(run, matrix, name) for name in names)]
        for measure, (matrix, names) in measures.items()
        for run in seeds_of(FOLDER)
    ]
    rows.append(["published", "", *(_with_level(seeds_of(FOLDER)[0], at) for at in published)])
    headers = [f"{role}, {label}, {argument}" for role, (label, argument, _) in ROLES.items()]
    return Table(["the variable that most often", "seed", *headers], rows)
