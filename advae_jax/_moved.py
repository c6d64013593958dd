"""Modules that have moved since a release. Importing the old name gives the new module."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "advae_jax.report.tables": "advae_jax.tables",
    "advae_jax.runs.assessment": "advae_jax.scoring.assessment",
    "advae_jax.runs.history": "advae_jax.scoring.history",
    "advae_jax.runs.results": "advae_jax.editing.results",
    "advae_jax.runs.run": "advae_jax.editing.run",
}


class OldNames(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
