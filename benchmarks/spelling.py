"""What each part of a spelled model earns: its scores beside those of three controls.

    python benchmarks/spelling.py MODEL... CORPUS_FOLDER [--split=valid] [--sentences=1000]

MODEL is a workdir, an export or a shipped name. Several get a row each, with D_dec in place of the
controls, as for a curve over β. The last line is JSON.
"""

import argparse
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import advae_jax
from advae_jax import cli
from advae_jax.data.readers import read_splits
from advae_jax.data.sentence import Sentence
from advae_jax.data.vocabulary import START
from advae_jax.editing.run import Run
from advae_jax.evaluation.decoder import parse_generated
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.protocol import Options, score_decoder, score_swaps
from advae_jax.evaluation.swaps import Swap, judge
from advae_jax.inference.network import HostLatents, Network
from advae_jax.models.phrases import FIRST_PLACEHOLDER, SUBJECT
from advae_jax.runs.state import folder_named
from advae_jax.runtime import prepare_process
from advae_jax.scoring.text_swaps import with_text_swaps
from advae_jax.settings import DataSettings
from advae_jax.studies.measures import protocol_model
from advae_jax.syntax.lexicon import lemma_of
from advae_jax.syntax.parses import ROOT, Parse, Parser, remembering
from advae_jax.tables import Table, number, to_markdown

Row = dict[str, float | None]
SWAPPED = ("subj", "verb", "dobj")


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.lower()))


def share_of_real_subjects(network: Network, z: HostLatents, known: set[str]) -> float | None:
    """Of those that the decoder writes and that have a letter, the share with only known words."""
    found = []
    for row, _ in network.write(z):
        if FIRST_PLACEHOLDER + SUBJECT in row:
            rest = [*row[row.index(FIRST_PLACEHOLDER + SUBJECT) + 1 :], START]
            found.append(words_of(network.vocabulary.text_of(rest[: rest.index(START)])))
    return float(np.mean([words <= known for words in found if words])) if any(found) else None


def clean_but_for_number(swaps: Sequence[Swap], role: str, parser: Parser) -> float:
    """The protocol wants the verb's very word, so a right "plays" → "play" fails there."""

    def plain(parse: Parse) -> Parse:
        pairs = zip(parse.words, parse.labels, strict=True)
        return parse._replace(
            words=tuple(lemma_of(w, "VBZ") if of == ROOT and w[-1] == "s" else w for w, of in pairs)
        )

    clean = []
    for swap in (swap for swap in swaps if swap.role == role):
        parses = *parser.parse([swap.sentence, swap.other]), *parse_generated(parser, [swap.result])
        clean.append(judge(role, *map(plain, parses))[1])
    return float(np.mean(clean))


def measure(
    run: Run,
    network: Network,
    kept: np.ndarray,
    text: Sequence[Sentence],
    parser: Parser,
    known: set[str],
) -> tuple[Row, Row]:
    """With only the `kept` dimensions of every mean. The second row is the splice's."""
    whole = with_text_swaps(protocol_model(network, text), run, text)
    assert whole.phrase_of
    z = network.means(text) * kept
    means = dict(zip(text, z, strict=True))
    model = replace(
        whole,
        faithful_swap=None,
        encode=lambda named: np.stack([means[Sentence(n)] for n in named]),
    )
    held: dict[str, int | None] = {role: whole.phrase_of[role] for role in SWAPPED}
    swaps: list[Swap] = []
    scores = score_swaps(model, parser, text, held, Options(), swaps.append)
    assert scores["swap_splice"]

    noise = np.random.default_rng(0).standard_normal(z.shape, np.float32) * kept
    is_subject = (np.arange(z.shape[1]) == SUBJECT)[:, None]
    subjects = {"redrawn": noise, "midpoints": (z + np.roll(z, 1, axis=0)) / 2}
    terms = network.terms(network.batch(text), noise, spelling=False)
    spelling_kl = float((z[..., network.settings.model.meaning_size :] ** 2).sum() / 2 / len(z))
    row: Row = {
        "rebuilt": scores["exact_reconstruction"],
        **{role: scores["swap"][role]["clean"] for role in SWAPPED},
        **{f"{role}*": clean_but_for_number(swaps, role, parser) for role in SWAPPED[:2]},
        "agreement": scores["agreement"]["latent"],
        **{
            name: share_of_real_subjects(network, np.where(is_subject, new, z), known)
            for name, new in subjects.items()
        },
        "KL": (meaning_kl := float(terms.meaning_kl.sum(axis=1).mean())) + spelling_kl,
        "of the meaning": meaning_kl,
    }
    print("Cases of agreement:", scores["agreement"]["cases"], flush=True)
    return row, {role: scores["swap_splice"][role]["clean"] for role in SWAPPED}


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("models", nargs="+")
    flags.add_argument("corpus", type=Path)
    flags.add_argument("--split", choices=("valid", "test"), default="valid")
    flags.add_argument("--sentences", type=int, default=1000, help="the split's first")
    args = flags.parse_args()
    prepare_process(trains=False)
    splits = read_splits(args.corpus, DataSettings())
    known, parser = words_of(" ".join(splits["train"])), remembering(load_parser("en_core_web_sm"))
    rows: dict[str, Row] = {}
    for model in args.models:
        run = advae_jax.load(folder_named(model))
        network, size = run.network, run.settings.model.meaning_size
        text = network.sentences(splits[args.split][: args.sentences])
        dimensions = np.arange(run.latent_shape[1])
        row, splice = measure(run, network, dimensions >= 0, text, parser, known)
        if args.models[1:]:
            roles = score_decoder(protocol_model(network), parser, Options(len(text)))["decoder"]
            name = f"{run.folder.path}: β {run.settings.train.beta:g}, {run.step:,} steps"
            rows[name] = row | {"D_dec": roles["D"], "N_dec": roles["N"]}
            continue
        rows["the model"] = row
        for name, one, kept in (
            ("without its number", network, dimensions != size),
            ("without its spelling", network, dimensions <= size),
            ("untrained", network.untrained(run.settings.seed), dimensions >= 0),
        ):
            rows[name], _ = measure(run, one, kept, text, parser, known)
    rows["splice"] = splice
    columns = list(next(iter(rows.values())))
    cells = [
        [name, *(number(row[c]) if c in row else "" for c in columns)] for name, row in rows.items()
    ]
    print(to_markdown(Table(["", *columns], cells)))
    print(json.dumps(rows))


if __name__ == "__main__":
    cli.run_command(main)
