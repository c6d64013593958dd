"""A trainer takes a workdir: a new one is made, and an old one must hold the same run."""

import dataclasses
import json
from typing import Any

import numpy as np

from advae_jax.data.corpus import HELD_OUT, Corpus, fingerprint, refuses_long, sentence_hashes
from advae_jax.errors import UserError
from advae_jax.files import PARTIAL, replacing, write_json, write_text
from advae_jax.runs import lock
from advae_jax.runs.folder import library_versions
from advae_jax.runs.workdir import FORMAT_VERSION, HASHES, WRITTEN, Workdir
from advae_jax.settings import SAFE_TO_CHANGE, Settings, flatten

_READING = ("data.max_length", "data.tokenizer", "data.unknown_word", "data.pieces")


def weights_depend_on(settings: Settings) -> dict[str, Any]:
    """The settings that would give wrong results in silence if they were edited."""
    flat = flatten(settings)
    return {key: flat[key] for key in flat if key.startswith("model.") or key in _READING}


def check_usable(workdir: Workdir, settings: Settings) -> None:
    """Refuses a folder that holds something else, or a run with other settings."""
    if workdir.is_claimed():
        saved, wanted = flatten(workdir.settings()), flatten(settings)
        differences = [
            f"{key} was {saved.get(key)!r}, now {wanted.get(key)!r}"
            for key in saved | wanted
            if saved.get(key) != wanted.get(key) and key not in SAFE_TO_CHANGE
        ]
        if (step := workdir.newest_step()) > wanted["train.steps"]:
            differences.append(f"train.steps has reached {step}, now {settings.train.steps}")
        if differences:
            raise UserError(
                f"{workdir.path} holds a run with other settings: {'; '.join(differences)}. "
                "Use the old values, leave out --config, or use a new --workdir."
            )
    elif workdir.is_ours():  # it failed or was killed at its start, unless it has been trained
        workdir.info()
        if workdir.checkpoints.exists():
            raise workdir.damaged("config.json", "it is missing")
    elif workdir.path.exists() and (not workdir.path.is_dir() or _holds_other_files(workdir)):
        raise UserError(
            f"{workdir.path} holds something that isn't a run. Use a new or empty --workdir."
        )


def _holds_other_files(workdir: Workdir) -> bool:
    return any(
        entry.name != lock.NAME and not entry.match(f".run.json.*{PARTIAL}")
        for entry in workdir.path.iterdir()
    )


def create_or_update(
    workdir: Workdir, settings: Settings, corpus: Corpus, origin: dict[str, Any] | None = None
) -> None:
    """Call with the lock held. `origin` goes into a new run.json, to say what it starts from."""
    check_usable(workdir, settings)
    if workdir.is_claimed():
        check_same_data(workdir, corpus)
        write_json(workdir.path / "run.json", workdir.info() | {"format_version": FORMAT_VERSION})
    else:
        (workdir.path / "config.json").unlink(missing_ok=True)
        _create(workdir, settings, corpus, origin or {})
    if workdir.training_hashes() is None or not workdir.is_run():
        with replacing(workdir.path / HASHES) as file:
            np.save(file, np.unique(sentence_hashes(corpus.splits["train"])))
    write_json(workdir.path / "config.json", dataclasses.asdict(settings) | {"left_open": []})


def check_same_data(workdir: Workdir, corpus: Corpus) -> None:
    old, new = workdir.info()["data"], corpus.summary
    # The fingerprint leaves out sentences that are too long, but a run that refuses them had none.
    has_more = refuses_long(corpus.settings) and new["too_long"]
    if has_more or old["fingerprint"] != new["fingerprint"]:
        before, now = (
            f"{data['name']} ({data['read']:,} sentences, fingerprint {data['fingerprint']})"
            for data in (old, new)
        )
        raise UserError(
            f"{workdir.path} was trained on other data: {before}, not {now}. "
            "Use the old data, read as then (data.format, column, header), or a new --workdir."
        )


def _create(workdir: Workdir, settings: Settings, corpus: Corpus, origin: dict[str, Any]) -> None:
    words = list(corpus.vocabulary.words)
    info = {
        "format": "advae_jax",
        "format_version": FORMAT_VERSION,
        "data": corpus.summary,
        "vocabulary_fingerprint": fingerprint(words),
        "held_out": {split: fingerprint(corpus.splits[split]) for split in HELD_OUT},
        "weights_depend_on": weights_depend_on(settings),
        "versions": library_versions(),
    }
    write_json(workdir.path / "run.json", info | origin)
    write_text(workdir.path / "vocabulary.txt", "\n".join(words) + "\n")
    for split in HELD_OUT:
        write_text(workdir.path / f"{split}.txt", "\n".join(corpus.splits[split]) + "\n")
    held_out = (sentence for split in HELD_OUT for sentence in corpus.splits[split])
    write_json(workdir.path / WRITTEN, {s: s.text for s in held_out if s != s.text})
    if corpus.summary["synthetic"]:
        write_text(workdir.path / "true_spans.json", json.dumps(corpus.true_spans))
