"""Sentence → a phrase number for each token. One interface, several cutters; no JAX."""

from advae_jax.cutting.automaton import AutomatonCutter
from advae_jax.cutting.chain import ChainCutter
from advae_jax.cutting.interface import Cutter
from advae_jax.cutting.parsed import ParsedCutter
from advae_jax.cutting.parsed_roles import ParsedRoleCutter
from advae_jax.cutting.roles import RoleCutter
from advae_jax.errors import unknown_name

# By the name that `model.cutter` gives.
CUTTERS: dict[str, type[Cutter]] = {
    "automaton": AutomatonCutter,
    "chain": ChainCutter,
    "parser": ParsedCutter,
    "roles": RoleCutter,
    "parsed_roles": ParsedRoleCutter,
}


def cutter_class(name: str) -> type[Cutter]:
    if name not in CUTTERS:
        raise unknown_name("model.cutter", name, CUTTERS)
    return CUTTERS[name]
