"""The main paper's SNLI figures, as mean (sd) of 5 seeds: its Tables 1, 4, 10 and 11."""

from advae_jax.settings import Settings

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
    ("sequence_vae", 0, 0.4): "||1.28 (0.24)|1.40 (0.55)",
    ("transformer_vae", 0, 0.3): "||0.12 (0.10)|3.00 (0.70)|24.35 (0.14)|13.38 (0.19)",
    ("transformer_vae", 0, 0.4): "||0.11 (0.04)|3.20 (0.44)|26.57 (0.27)|8.36 (0.32)",
}


def published_figures(settings: Settings) -> dict[str, str]:
    """By column; empty if the paper has no such model. It reports a baseline's best size only."""
    model = settings.model
    size = {"advae": model.num_variables, "hierarchical": model.levels}.get(model.family, 0)
    row = _ROWS.get((model.family, size, settings.train.beta))
    return dict(zip(COLUMNS, row.split("|"), strict=False)) if row else {}
