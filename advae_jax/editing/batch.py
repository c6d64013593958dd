"""What each command of `perturb` makes of some sentences: a table, and records for scripts."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from advae_jax.data.tokenizer import tokenize_as
from advae_jax.data.vocabulary import END, MARKERS, PAD
from advae_jax.editing import views
from advae_jax.editing.results import Change, Edit
from advae_jax.files import replacing
from advae_jax.syntax.roles import ROLES
from advae_jax.tables import Table, changes

if TYPE_CHECKING:
    from advae_jax.editing.run import Run

Records = list[dict[str, Any]]
Output = tuple[Table, Records]


def _decoding(args: Namespace) -> dict[str, Any]:
    names = ("seed", "temperature", "top_p", "ban_unknown", "beam")
    return {name: getattr(args, name) for name in names}


def _choices(run: Run, args: Namespace) -> list[Any]:
    """The variables of each edit."""
    if args.variable:
        return [[name.strip() for name in choice.split(",")] for choice in args.variable]
    if args.command == "interpolate":
        return [None]
    by_variable: dict[int, list[str]] = {}
    for role, variable in ((args.faithful and run.network.phrase_of) or run.roles).items():
        if variable is not None:
            by_variable.setdefault(variable, []).append(role)
    return list(by_variable.values()) or list(range(run.latent_shape[0]))


def _of_edits(edits: Sequence[Edit]) -> Output:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(x._asdict() if isinstance(x, Change) else x for x in value)
        return value

    records = [{k: plain(v) for k, v in vars(edit).items() if k != "z"} for edit in edits]
    return views.edit_table(edits), records


def _of_records(records: Records) -> Output:
    rows = [[f"{v:.2f}" if isinstance(v, float) else v for v in r.values()] for r in records]
    return Table(list(records[0]), rows), records


def _by_sentence(columns: Iterable[Sequence[Edit]]) -> list[Edit]:
    return [edit for row in zip(*columns, strict=True) for edit in row]


def edit(run: Run, args: Namespace, sentences: list[str]) -> Output:
    phrases = {role: getattr(args, role) for role in ROLES}
    return _of_edits(run.edit(sentences, inflect=args.inflect is not False, **phrases))


def phrases(run: Run, args: Namespace, sentences: list[str]) -> Output:
    found = zip(sentences, run.phrases(sentences), strict=True)
    return _of_records([{"sentence": sentence, **by_role} for sentence, by_role in found])


def resample(run: Run, args: Namespace, sentences: list[str]) -> Output:
    options = {name: getattr(args, name) for name in ("redraw_below", "faithful", "count", "fill")}
    options |= _decoding(args) | {"prior": args.prior or "standard", "inflect": bool(args.inflect)}
    columns = [run.resample(sentences, choice, **options) for choice in _choices(run, args)]
    if args.count:
        return _of_edits([edit for column in columns for edit in column])
    table, records = _of_edits(_by_sentence(columns))
    return table if args.faithful else views.wide_table(columns), records


def swap(run: Run, args: Namespace, sentences: list[str]) -> Output:
    a, b, options = (
        sentences[::2],
        sentences[1::2],
        _decoding(args) | {"faithful": args.faithful, "inflect": bool(args.inflect)},
    )
    return _of_edits(_by_sentence(run.swap(a, b, v, **options) for v in _choices(run, args)))


def sample(run: Run, args: Namespace, places: list[str]) -> Output:
    texts = run.sample(len(places), prior=args.prior or "standard", **_decoding(args))
    return Table(["sample"], [[text] for text in texts]), [{"text": text} for text in texts]


def interpolate(run: Run, args: Namespace, sentences: list[str]) -> Output:
    return _of_edits(
        [
            edit
            for a, b in zip(sentences[::2], sentences[1::2], strict=True)
            for choice in _choices(run, args)
            for edit in run.interpolate(a, b, choice, args.steps, **_decoding(args))
        ]
    )


def attention(run: Run, args: Namespace, sentences: list[str]) -> Output:
    """A record for each variable and token."""
    maps = run.attention(sentences)
    return views.attention_table(maps), [
        {
            "sentence": item.sentence,
            "variable": variable,
            "position": position,
            "token": token,
            "weight": weight,
            "to_latents": float(share),
            "notes": item.notes,
        }
        for item in maps
        for variable, share in enumerate(item.to_latents.mean(axis=0))
        for position, (token, weight) in enumerate(
            zip(item.tokens, item.weights[variable].tolist(), strict=True)
        )
    ]


def reconstruct(run: Run, args: Namespace, sentences: list[str]) -> Output:
    texts = run.decode(run.encode(sentences), **_decoding(args))
    pairs = [(tokenize_as(s, run.settings.data), t) for s, t in zip(sentences, texts, strict=True)]
    table = Table(["sentence", "reconstruction"], [[a, changes(a, b)] for a, b in pairs])
    return table, [{"sentence": a, "text": b, "exact": a == b} for a, b in pairs]


def score(run: Run, args: Namespace, sentences: list[str]) -> Output:
    scores = zip(sentences, run.score(sentences, seed=args.seed).tolist(), strict=True)
    return _of_records([{"sentence": sentence, "score": value} for sentence, value in scores])


COMMANDS: dict[str, Callable[[Run, Namespace, list[str]], Output]] = {
    command.__name__: command
    for command in (
        edit,
        phrases,
        resample,
        swap,
        sample,
        interpolate,
        attention,
        reconstruct,
        score,
    )
}


def _encodings(run: Run, sentences: list[str]) -> dict[str, np.ndarray]:
    network, posterior = run.network, run.posterior(sentences)
    tokens = [tokenize_as(text, run.settings.data) for text in sentences]
    batch, length = network.batch(tokens), network.max_length
    rows = ([*text.split()[: length - 1], MARKERS[END]] for text in tokens)
    arrays = {
        "sentences": np.array(sentences),
        "tokens": np.array([row + [""] * (length - len(row)) for row in rows]),
        "lengths": batch.lengths(),
        **posterior._asdict(),
    }
    if network.cutter:
        arrays["phrases"] = np.where(np.isin(batch.ids, (END, PAD)), -1, batch.slots)
    if network.model.has_attention:
        arrays["attention"] = network.attention(batch)
    return arrays


def write_encodings(run: Run, parts: Iterable[list[str]], path: Path) -> int:
    """Writes an .npz file, and returns its number of sentences."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        found = [_encodings(run, part) for part in parts]
        arrays = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
        np.savez(file, allow_pickle=False, **arrays)
    return len(arrays["mean"])
