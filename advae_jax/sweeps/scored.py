"""A finished run's settings and scores, from its workdir or from a small file made of them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from advae_jax.errors import UserError, first_line
from advae_jax.files import write_text
from advae_jax.runs import code, migrate
from advae_jax.runs.folder import metrics_in
from advae_jax.runs.publishing import public_config, public_metrics
from advae_jax.runs.workdir import HISTORY, Workdir, history_in
from advae_jax.settings import SAFE_TO_CHANGE, Settings, flatten

_FORMAT = "advae_jax result 1"
_BULKY = ("influence_interval", "cases", "certainty")


class Result(NamedTuple):
    path: Path
    settings: Settings
    metrics: Mapping[str, Any]  # of any release, so perhaps without today's keys

    def value(self, place: Sequence[str]) -> Any:
        found: Any = self.metrics
        try:
            for key in place:
                found = found and found[key]
        except (KeyError, TypeError):
            raise UserError(
                f"{self.path} lacks the score {'.'.join(place)}. Evaluate or save the run again."
            ) from None
        return found

    def texts(self) -> tuple[str, ...]:
        """What it was trained and evaluated on."""
        places = ("data", "fingerprint"), ("evaluated_on",), ("sentences_fingerprint",)
        return tuple(map(self.value, places))

    def recipe(self) -> dict[str, Any]:
        """The settings that make one row."""
        # The marker shows in the data's fingerprint, where it makes any difference.
        ignored = (SAFE_TO_CHANGE | {"seed", "data.unknown_word"}) - {"name", "train.steps"}
        recipe = {key: value for key, value in flatten(self.settings).items() if key not in ignored}
        # A branch that changed a setting on the way isn't a run that had it from the start.
        return recipe | ({"branched": before} if (before := self.metrics.get("branched")) else {})


def collect(paths: Sequence[Path]) -> tuple[list[Result], list[str]]:
    """The finished runs, evaluations and result files, and a note for each other path."""
    results, notes = [], []
    for path in {path.resolve(): path for path in paths}.values():
        workdir = Workdir(path)
        if path.suffix == ".json" and path.is_file():
            results.append(_read(path))
        elif owner := _run_of_evaluation(path):
            if metrics := metrics_in(path):
                # Scores from before a run's end get a row for their step.
                if metrics["step"] != owner.newest_step() or owner.unfinished(evaluated=False):
                    metrics["evaluated_on"] += f", at step {metrics['step']}"
                results.append(Result(path, owner.settings(), metrics))
        elif not workdir.is_run():
            notes.append(f"Left out, not a run: {path}.")
        elif reason := workdir.unfinished():
            notes.append(f"Left out, unfinished: {path} ({reason}).")
        else:
            metrics = workdir.metrics(workdir.newest_step())
            results.append(Result(path, workdir.settings(), metrics or {}))
    return results, notes


def collect_histories(paths: Sequence[Path]) -> tuple[list[Result], list[str]]:
    """As `collect`. The metrics say what was measured, and have the checkpoints under "history"."""
    results, notes = [], []
    for path in {path.resolve(): path for path in paths}.values():
        owner = _run_of_evaluation(path, HISTORY)
        workdir = owner or Workdir(path)
        if not (workdir.is_run() and (rows := history_in(path if owner else workdir.evaluation))):
            notes.append(f"Left out, no history: {path}. `evaluate --history` makes a run's.")
        elif reason := workdir.unfinished(evaluated=False):
            notes.append(f"Left out, unfinished: {path} ({reason}).")
        elif (last := rows[-1])["step"] != workdir.newest_step():
            notes.append(f"Left out, trained on since its history was made: {path}.")
        else:
            metrics = {
                **last,
                "history": rows,
                "samples": {"count": last["samples"]},
                "sentences_fingerprint": last["evaluated_on"],
                "data": workdir.info()["data"],
                "branched": workdir.branched(),
                "code_fingerprint": code.fingerprint_of(workdir),
                "warnings": [code.caveat(last["changed_code"])] if last["changed_code"] else [],
                "encoder_parser": None,
                "likelihood": None,
                "redraw_below": False,
            }
            results.append(Result(path, workdir.settings(), metrics))
    return results, notes


def _run_of_evaluation(folder: Path, mark: str = "metrics.json") -> Workdir | None:
    if not (folder / mark).exists():
        return None
    return next(filter(Workdir.is_run, map(Workdir, folder.resolve().parents)), None)


def _read(path: Path) -> Result:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != _FORMAT:
            raise ValueError(f"its format is {saved['format']!r}")
        return Result(path, migrate.settings(saved["config"]), dict(saved["metrics"]))
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} isn't a result file ({first_line(error)}). "
            "Give workdirs, or files that `aggregate --save` wrote."
        ) from error


def _slim(value: Any) -> Any:
    if isinstance(value, dict):
        bulky = {key for key in _BULKY if isinstance(value.get(key), dict)}
        return {key: _slim(item) for key, item in value.items() if key not in bulky}
    if isinstance(value, list):
        return [_slim(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value


def _file_text(result: Result) -> str:
    """A line for each group of scores. Paths are cut to their last part, fit to be published."""
    result.value(["data", "name"])  # says so if it is missing
    config, metrics = public_config(result.settings), _slim(public_metrics(result.metrics))
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(item)}" for key, item in metrics.items())
    head = f'"format": "{_FORMAT}",\n "config": {json.dumps(config)}'
    return f'{{{head},\n "metrics": {{\n{lines}\n}}}}\n'


def save(results: Sequence[Result], folder: Path) -> None:
    """A file for each result, named after its run. It replaces no file that says anything else."""
    texts: dict[Path, str] = {}
    for result in results:
        source, owner = result.path.resolve(), _run_of_evaluation(result.path)
        name = "-".join(source.relative_to(owner.path.parent).parts) if owner else source.name
        path = folder / f"{name.removesuffix('.json')}.json"
        text = _file_text(result)
        if texts.setdefault(path, text) != text or (
            path.exists() and path.read_bytes() != text.encode()
        ):
            raise UserError(
                f"{path} is taken by another result than that of {result.path}. "
                "Remove it, rename the run or save to another folder."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        write_text(path, text)
