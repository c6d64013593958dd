"""The main paper's SNLI figures, as mean (sd) of 5 seeds: its Tables 1, 4, 7, 8, 10 and 11."""

from advae_jax.settings import Settings
from advae_jax.syntax.roles import ROLES

COLUMNS = ("D_enc", "N_enc", "D_dec", "N_dec", "NLL", "KL")
NOTE = (
    "Published rows are the paper's SNLI figures for the same family, number of variables or "
    "levels, and β. They are comparable only with runs on its own file (data.source=paper_snli)."
)

# (family, variables or levels, β) → the columns above, with | between them
_ROWS = {
    ("advae", 4, 0.3): "1.48 (0.15)|3.00 (0.00)|0.71 (0.06)|3.00 (0.00)|10.75 (0.94)|42.63 (1.16)",
    ("advae", 4, 0.4): "1.43 (0.79)|3.00 (0.00)|0.72 (0.37)|2.80 (0.45)|16.01 (0.64)|27.93 (1.52)",
    ("advae", 8, 0.3): "1.34 (0.18)|3.80 (0.45)|0.51 (0.14)|2.80 (0.45)|8.83 (1.66)|46.99 (2.99)",
    ("advae", 8, 0.4): "1.75 (0.47)|2.80 (0.45)|0.98 (0.27)|2.60 (0.89)|16.84 (8.50)|27.34 (14.99)",
    ("advae", 2, 0.3): "2.01 (0.07)|2.00 (0.00)|0.92 (0.06)|2.00 (0.00)",
    ("advae", 2, 0.4): "0.33 (0.15)|1.60 (0.55)|0.13 (0.09)|1.20 (0.45)",
    ("advae", 16, 0.3): "0.60 (0.31)|3.60 (0.55)|0.33 (0.30)|2.60 (0.55)",
    ("advae", 16, 0.4): "0.65 (0.16)|3.40 (0.55)|0.56 (0.28)|2.60 (0.55)",
    ("hierarchical", 2, 0.3): "0.79 (0.36)|3.60 (0.55)|0.51 (0.22)|2.60 (0.55)",
    ("hierarchical", 2, 0.4): "0.42 (0.23)|2.80 (0.45)|0.12 (0.20)|2.20 (0.45)",
    ("hierarchical", 3, 0.3): "0.90 (0.25)|3.14 (0.69)|0.52 (0.20)|2.43 (0.53)",
    ("hierarchical", 3, 0.4): "0.32 (0.38)|2.75 (0.50)|0.25 (0.42)|2.25 (0.50)",
    ("sequence_vae", 0, 0.3): "||0.60 (0.09)|2.40 (0.55)",
    ("sequence_vae", 0, 0.4): "||1.28 (0.24)|1.40 (0.55)|32.19 (0.13)|1.22 (0.04)",
    ("transformer_vae", 0, 0.3): "||0.12 (0.10)|3.00 (0.70)|24.35 (0.14)|13.38 (0.19)",
    ("transformer_vae", 0, 0.4): "||0.11 (0.04)|3.20 (0.44)|26.57 (0.27)|8.36 (0.32)",
}
# The gaps of subj, verb, dobj and pobj. They come from other runs than the rows above.
_GAPS = {
    "enc": {
        ("advae", 4, 0.3): "0.65 (0.02)|0.28 (0.05)|0.08 (0.03)|0.29 (0.03)",
        ("advae", 4, 0.4): "0.64 (0.10)|0.38 (0.12)|0.14 (0.04)|0.30 (0.10)",
        ("advae", 8, 0.3): "0.60 (0.18)|0.44 (0.12)|0.21 (0.08)|0.11 (0.06)",
        ("advae", 8, 0.4): "0.61 (0.34)|0.42 (0.23)|0.17 (0.10)|0.23 (0.16)",
    },
    "dec": {
        ("advae", 4, 0.3): "0.35 (0.18)|0.19 (0.04)|0.06 (0.03)|0.07 (0.03)",
        ("advae", 4, 0.4): "0.47 (0.03)|0.21 (0.04)|0.06 (0.02)|0.07 (0.02)",
        ("advae", 8, 0.3): "0.31 (0.08)|0.17 (0.04)|0.05 (0.04)|0.07 (0.04)",
        ("advae", 8, 0.4): "0.32 (0.18)|0.17 (0.10)|0.05 (0.04)|0.08 (0.05)",
        ("sequence_vae", 0, 0.3): "0.03 (0.04)|0.24 (0.06)|0.03 (0.02)|0.31 (0.03)",
        ("sequence_vae", 0, 0.4): "0.23 (0.02)|0.45 (0.12)|0.02 (0.02)|0.57 (0.11)",
        ("transformer_vae", 0, 0.3): "0.07 (0.06)|0.01 (0.01)|0.01 (0.01)|0.03 (0.03)",
        ("transformer_vae", 0, 0.4): "0.04 (0.04)|0.03 (0.02)|0.01 (0.01)|0.02 (0.01)",
    },
}
_PERPLEXITY = {
    ("advae", 4, 0.3): "68.49 (5.96)",
    ("advae", 4, 0.4): "36.16 (2.20)",
    ("advae", 8, 0.3): "77.26 (9.02)",
    ("advae", 8, 0.4): "39.23 (11.27)",
    ("transformer_vae", 0, 0.3): "25.07 (0.27)",
    ("transformer_vae", 0, 0.4): "20.68 (0.16)",
}


def published_figures(settings: Settings) -> dict[str, str]:
    """By column; empty if the paper has no such model. It reports a baseline's best size only."""
    model = settings.model
    size = {"advae": model.num_variables, "hierarchical": model.levels}.get(model.family, 0)
    key = model.family, size, settings.train.beta
    figures = dict(zip(COLUMNS, _ROWS[key].split("|"), strict=False)) if key in _ROWS else {}
    for side, rows in _GAPS.items():
        if key in rows:
            figures |= zip((f"{role}_{side}" for role in ROLES), rows[key].split("|"), strict=True)
    return figures | ({"perplexity": _PERPLEXITY[key]} if key in _PERPLEXITY else {})
