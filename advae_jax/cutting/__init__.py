"""Sentence → a phrase number for each token. One interface, several cutters; no JAX."""

from advae_jax.cutting.interface import Cutter
from advae_jax.cutting.older.automaton import AutomatonCutter
from advae_jax.cutting.older.chain import ChainCutter
from advae_jax.cutting.older.parsed import ParsedCutter
from advae_jax.cutting.parsed_roles import ParsedRoleCutter
from advae_jax.cutting.role_cutter import RoleCutter
from advae_jax.extensions import own
from advae_jax.settings import ModelSettings

# By the name that `model.cutter` gives.
CUTTERS: dict[str, type[Cutter]] = {
    "automaton": AutomatonCutter,
    "chain": ChainCutter,
    "parser": ParsedCutter,
    "roles": RoleCutter,
}


def cutter_class(model: ModelSettings) -> type[Cutter]:
    if model.cutter == "parser" and model.has_frame:
        return ParsedRoleCutter
    return CUTTERS.get(model.cutter) or own("cutter", model.cutter, CUTTERS)
