"""`--branch`: a new run that goes on from another's checkpoint, perhaps with other settings.

It takes the weights, the optimiser's state, the cutter and the log so far. Batches and noise follow
from the seed and the step, so it has its source's place in the data too.
"""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.errors import UserError
from advae_jax.files import write_text
from advae_jax.runs import checkpoints
from advae_jax.runs.checkpoints import Checkpoint
from advae_jax.runs.records import Branching
from advae_jax.runs.workdir import Workdir, branch_point
from advae_jax.settings import SAFE_TO_CHANGE, Settings, flatten
from advae_jax.training.schedules import BetaSchedule

log = logging.getLogger(__name__)

_FIXED = ("train.optimizer", "train.init_from")


class Origin(NamedTuple):
    workdir: Workdir
    step: int


def origin_of(workdir: Workdir, branch: str | Path | None) -> Origin | None:
    """None unless the branch is still to be made. Once it has a checkpoint, its source may go."""
    made = workdir.info().get("branches", [])[-1:] if workdir.is_claimed() else []
    if not branch:
        if made and not workdir.newest_step():
            raise UserError(f"{workdir.path} was cut short as it was made. Give --branch again.")
        return None
    origin = Origin(*branch_point(branch))
    asked = [(str(origin.workdir.path.resolve()), origin.step)]
    if workdir.is_claimed() and [(one["source"], one["step"]) for one in made] != asked:
        raise UserError(
            f"{workdir.path} holds a run that isn't a branch of {branch}. Use a new --workdir, or "
            "leave out --branch to resume that run."
        )
    return None if made and workdir.newest_step() else origin


def _changes(origin: Origin, settings: Settings) -> dict[str, Any]:
    """The source's value of each setting that bears on a step, and that the branch has changed."""
    theirs, ours = flatten(origin.workdir.settings()), flatten(settings)
    keys = (key for key in theirs | ours if key not in SAFE_TO_CHANGE)
    return {key: theirs.get(key) for key in keys if theirs.get(key) != ours.get(key)}


def check_settings(origin: Origin, settings: Settings) -> None:
    changes = _changes(origin, settings)
    if fixed := [k for k in changes if k in _FIXED or not k.startswith(("train.", "losses."))]:
        raise UserError(
            f"A branch keeps its source's {', '.join(f'{k}={changes[k]!r}' for k in fixed)}. To "
            "start from its weights alone, give the checkpoint as train.init_from."
        )
    if settings.train.steps < origin.step:
        raise UserError(f"A branch from step {origin.step} needs at least so many train.steps.")


def record(origin: Origin, settings: Settings) -> dict[str, Any]:
    """What run.json keeps: every branching so far, and the source's credit if it has any."""
    info, source = origin.workdir.info(), str(origin.workdir.path.resolve())
    this = Branching(source=source, step=origin.step, before=_changes(origin, settings))
    credit = {"source": info["source"]} if "source" in info else {}
    return credit | {"branches": [*info.get("branches", []), this]}


def with_own_beta(origin: Origin, settings: Settings, saved: Checkpoint) -> Checkpoint:
    """A checkpoint holds β, which the forerunner's schedule lowers as it goes."""
    changes = _changes(origin, settings)
    if changes.keys() & {"train.beta", "train.objective"}:
        return saved._replace(schedule=dataclasses.asdict(BetaSchedule(settings.train.beta)))
    if "train.final_beta" in changes:
        return saved._replace(schedule=saved.schedule | {"finished": False})
    return saved


def begin(origin: Origin, settings: Settings, workdir: Workdir, first: Checkpoint) -> None:
    """Writes the log so far, and last the checkpoint, with which the branch stands alone."""
    earlier = (one for one in origin.workdir.log_records() if one["step"] <= origin.step)
    workdir.metrics_log.parent.mkdir(parents=True, exist_ok=True)
    write_text(workdir.metrics_log, "".join(json.dumps(one) + "\n" for one in earlier))
    checkpoints.save(workdir.checkpoints, first, keep=True)
    ours = flatten(settings)
    changes = "".join(f", with {key}={ours.get(key)}" for key in _changes(origin, settings))
    log.info(f"This is a branch from step {origin.step} of {origin.workdir.path}{changes}.")
