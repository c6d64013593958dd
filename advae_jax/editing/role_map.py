"""Which variables an index, a role's name or a list of them stands for."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from advae_jax.caveats import role_caveats
from advae_jax.errors import UserError
from advae_jax.inference.network import Chosen, Network
from advae_jax.metrics import Scores
from advae_jax.runs.exports import Export
from advae_jax.runs.workdir import Workdir
from advae_jax.syntax.roles import ROLES

log = logging.getLogger(__name__)

Variables = int | str | Iterable[int | str]


class Choice(NamedTuple):
    mask: Chosen
    label: str  # such as "subj (z0) + z3"
    notes: tuple[str, ...] = ()  # doubts about its roles

    @property
    def variables(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.mask).tolist())


def listed(variable: Variables) -> list[int | str]:
    alone = isinstance(variable, str) or not isinstance(variable, Iterable)
    return [variable] if alone else list(variable)  # type: ignore[list-item, arg-type]


class RoleMap:
    """A role's variable is the one with the largest Γ_dec at this step, unless there is a frame.

    That has phrases of its own, and so may move a sentence's first object most.
    """

    def __init__(self, folder: Workdir | Export, step: int, network: Network) -> None:
        self._folder, self._step, self._network = folder, step, network
        self._scores: Scores | None = None
        self._by_design = network.phrase_of if "frame" in network.slot_names else None

    def held(self, work_out: bool = True) -> dict[str, int | None]:
        """Each role's variable. Without `work_out`, it is empty until that is known."""
        if self._by_design:
            return {**self._by_design}
        scores = self.scores() if work_out else self.known_scores()
        return dict(scores["variable"]) if scores else {}

    def known_scores(self) -> Scores | None:
        """Γ_dec, if it has been saved or worked out."""
        self._scores = self._scores or self._folder.role_scores(self._step)
        return self._scores

    def scores(self) -> Scores:
        self._scores = self.known_scores() or self._work_out()
        return self._scores

    def _work_out(self) -> Scores:
        from advae_jax.studies.measures import role_scores  # late, as it brings in the protocol

        step = self._step
        command = f"python -m advae_jax.evaluate --workdir={self._folder.path} --step={step}"
        log.warning(f"Step {step} has no saved role map: working it out. `{command}` saves it.")
        try:
            return role_scores(self._network)
        except UserError as error:
            raise UserError(
                f"Step {step} has no role map. {error} Then run `{command}`; "
                "or name variables by index."
            ) from error

    def as_roles(self, variable: Variables) -> list[str]:
        """For a text edit, which knows no variables: an index stands for its roles."""
        roles = []
        for item in listed(variable):
            if item in ROLES:
                roles.append(item)
                continue
            (index,) = self.choose(item).variables
            held = self._network.phrase_of or self.scores()["variable"]
            if index not in held.values():
                raise UserError(f"z{index} holds no role. Name one of {', '.join(ROLES)}.")
            roles += [role for role in held if held[role] == index]
        if not roles:
            raise UserError(f"No variable was named. Name one of {', '.join(ROLES)}.")
        return [role for role in ROLES if role in roles]

    def choose(self, variable: Variables, by_cutter: bool = False) -> Choice:
        """`by_cutter` takes its word for a role's variable, where it gives one."""
        by_place = self._network.phrase_of if by_cutter else self._by_design
        count = self._network.settings.model.latent_shape[0]
        valid = (
            f"Give an index from 0 to {count - 1}, one of {', '.join(ROLES)}, or a list of them."
        )
        mask, labels, notes = np.zeros(count, bool), [], []
        for item in listed(variable):
            index: int | None
            if isinstance(item, str) and item in ROLES and by_place:
                index = by_place[item]
                labels.append(item if by_cutter else f"{item} (z{index})")
            elif isinstance(item, str) and item in ROLES:
                if (index := self.scores()["variable"][item]) is None:
                    raise UserError(
                        f"No variable moves {item}. Give an index from 0 to {count - 1}."
                    )
                labels.append(f"{item} (z{index})")
                notes += role_caveats(self.scores(), item)
            elif item == "frame" and item in self._network.slot_names:
                index = self._network.slot_names.index("frame")
                labels.append(f"frame (z{index})")
            elif (digits := str(item).removeprefix("z")).isdecimal() and int(digits) < count:
                index = int(digits)
                labels.append(f"z{index}")
            else:
                raise UserError(f"There is no variable or role {item!r}. {valid}")
            mask[index] = True
        if not labels:
            raise UserError(f"No variable was named. {valid}")
        return Choice(mask, " + ".join(labels), tuple(notes))
