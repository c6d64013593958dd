"""A restored model, and the edits that it can make. `advae_jax.load` returns one."""

import logging
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

import jax
import numpy as np

from advae_jax.data.vocabulary import END, MARKERS, PAD
from advae_jax.errors import UserError
from advae_jax.evaluation.caveats import role_caveats
from advae_jax.evaluation.parsers import load_parser
from advae_jax.evaluation.protocol import Options, score_decoder
from advae_jax.evaluation.roles import ROLES, variable_names
from advae_jax.models import build_model
from advae_jax.models.interface import Params, param_shapes
from advae_jax.runs import checkpoints, checks
from advae_jax.runs.checks import Sentences
from advae_jax.runs.measures import protocol_model
from advae_jax.runs.network import HostIds, HostLatents, Network
from advae_jax.runs.results import Attention, Attentions, Edit, Edits, Posterior
from advae_jax.runs.workdir import Workdir

log = logging.getLogger(__name__)

Variables = int | str | Iterable[int | str]  # an index, a role's name, or a list of them


class Decoding(TypedDict, total=False):
    """The options of `Run.decode`, which every edit takes too."""

    temperature: float
    top_p: float
    ban_unknown: bool


def load_run(path: Path, step: int | None = None) -> "Run":
    workdir = Workdir(path)
    model = build_model(workdir.settings().model, len(workdir.vocabulary()))
    checkpoint = checkpoints.restore(workdir.checkpoints, {"params": param_shapes(model)}, step)
    return Run(workdir, checkpoint.step, checkpoint.trees["params"])


class Run:
    """Sentences are raw text. Where one string goes in, an edit gives one result; where a list
    goes in, a list. The same `seed` always gives the same result.
    """

    def __init__(self, workdir: Workdir, step: int, params: Params) -> None:
        self.workdir, self.step = workdir, step
        self.settings, self.vocabulary = workdir.settings(), workdir.vocabulary()
        self.latent_shape = self.settings.model.latent_shape
        model = build_model(self.settings.model, len(self.vocabulary))
        self.network = Network(model, jax.device_put(params), self.settings.data.max_length)

    def __repr__(self) -> str:
        variables, size = self.latent_shape
        return (
            f"Run({str(self.workdir.path)!r}, step {self.step}: {self.settings.model.family}, "
            f"{variables} variables of {size} dimensions, {len(self.vocabulary):,} words)"
        )

    # Between text and z

    def posterior(self, sentences: Sentences) -> Posterior:
        """Means and deviations, each (sentences, variables, dimensions)."""
        tokens = checks.tokenized(sentences)
        if noted := [notes for sentence in tokens if (notes := self._notes(sentence))]:
            more = f" {len(noted) - 1:,} more sentences are cut or have unknown words."
            log.warning("%s%s", " ".join(noted[0]), more if len(noted) > 1 else "")
        return Posterior(*self.network.posterior(self._ids(tokens)))

    def encode(self, sentences: Sentences) -> HostLatents:
        """Posterior means: (sentences, variables, dimensions)."""
        return self.posterior(sentences).mean

    def decode(
        self,
        z: Any,
        *,
        seed: int = 0,
        temperature: float = 0.0,
        top_p: float = 1.0,
        ban_unknown: bool = False,
    ) -> list[str]:
        """A sentence for each z. Greedy, unless `temperature` is above 0 or `top_p` below 1."""
        checks.sampling(temperature, top_p)
        temperature = temperature or float(top_p < 1)
        z = checks.latents(z, self.latent_shape)
        ids = self.network.generate(z, temperature, top_p, bool(ban_unknown), checks.seed(seed))
        return self.vocabulary.decode(ids)

    @overload
    def attention(self, sentences: str) -> Attention: ...  # type: ignore[overload-overlap]
    @overload
    def attention(self, sentences: Iterable[str]) -> Attentions: ...
    def attention(self, sentences: Sentences) -> Attention | Attentions:
        """What each variable attends to."""
        if not self.network.model.has_attention:
            raise UserError(
                f"A {self.settings.model.family} has no attention from variables to words. "
                "The families advae, hierarchical and structured have."
            )
        tokens, names, maps = checks.tokenized(sentences), self.variable_names(), Attentions()
        ids = self._ids(tokens)
        for sentence, row, weights in zip(tokens, ids, self.network.attention(ids), strict=True):
            shown = [*sentence.split()[: len(row) - 1], MARKERS[END]]
            if not self.settings.model.mask_padding:
                shown += [MARKERS[PAD]] * (len(row) - len(shown))
            notes = self._notes(sentence)
            maps.append(Attention(sentence, tuple(shown), weights[..., : len(shown)], names, notes))
        return maps[0] if isinstance(sentences, str) else maps

    def sample(self, count: int = 1, seed: int = 0, **decoding: Unpack[Decoding]) -> list[str]:
        """Sentences from the prior."""
        noise = self._noise(checks.whole_number("count", count, 0), seed)
        return self.decode(self.network.prior_sample(noise), seed=seed, **decoding)

    # Edits

    def resample(
        self,
        sentences: Sentences,
        variable: Variables,
        seed: int = 0,
        *,
        redraw_below: bool = False,
        **decoding: Unpack[Decoding],
    ) -> Any:
        """Draws `variable` from its prior and keeps all others; `redraw_below` also redraws the
        levels below it. Returns an `Edit`, or `Edits`.
        """
        tokens = checks.tokenized(sentences)
        chosen, label, notes = self._choose(variable)
        if redraw_below:
            chosen = self.network.with_levels_below(chosen)
        z = self._means(tokens)
        edited = self.network.redraw(z, self._noise(len(z), seed), chosen)
        changes = [f"resample {label}"] * len(z)
        edits = self._edits(tokens, None, z, edited, changes, chosen, notes, seed, decoding)
        return edits[0] if isinstance(sentences, str) else edits

    def swap(
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables,
        seed: int = 0,
        **decoding: Unpack[Decoding],
    ) -> Any:
        """a, with b's value of `variable`. Lists are paired in order; a lone string is paired
        with every sentence of the other side. Returns an `Edit`, or `Edits`.
        """
        first, second = checks.tokenized(a), checks.tokenized(b)
        first *= len(second) if isinstance(a, str) else 1
        second *= len(first) if isinstance(b, str) else 1
        if len(first) != len(second):
            raise UserError(
                f"Can't pair {len(first)} sentences with {len(second)}. "
                "Give lists of one length, or one string."
            )
        chosen, label, notes = self._choose(variable)
        z = self._means(first)
        edited = np.where(chosen[:, None], self._means(second), z)
        changes = [f"swap {label}"] * len(z)
        edits = self._edits(first, second, z, edited, changes, chosen, notes, seed, decoding)
        return edits[0] if isinstance(a, str) and isinstance(b, str) else edits

    def interpolate(
        self,
        a: str,
        b: str,
        variable: Variables | None = None,
        steps: int = 5,
        seed: int = 0,
        **decoding: Unpack[Decoding],
    ) -> Edits:
        """`steps` points on the line from a to b, both ends included, in all variables or some."""
        first, second = checks.tokenized([a, b])
        shares = np.linspace(0, 1, checks.whole_number("steps", steps, 2), dtype=np.float32)
        everything = np.ones(self.latent_shape[0], bool), "all variables", ()
        chosen, label, notes = everything if variable is None else self._choose(variable)
        start, end = self._means([first, second])
        weights = shares[:, None, None] * chosen[:, None]
        edited = (1 - weights) * start + weights * end
        changes = [f"{share:.0%} of {label}" for share in shares]
        z, firsts, seconds = np.stack([start] * steps), [first] * steps, [second] * steps
        return self._edits(firsts, seconds, z, edited, changes, chosen, notes, seed, decoding)

    # Roles

    @property
    def roles(self) -> dict[str, int | None]:
        """Each role's variable: the one with the largest Γ_dec, or None if none moves it."""
        return dict(self._decoder_scores["variable"])

    def variables(self, variable: Variables) -> list[int]:
        """The indices that an index, a role's name or a list of them stands for."""
        return [int(index) for index in np.flatnonzero(self._choose(variable)[0])]

    def variable_names(self) -> tuple[str, ...]:
        """`z0`, `z1 (subj)` and so on. Roles are named only if they are known already."""
        known = self.__dict__.get("_decoder_scores") or self._saved_scores()
        return variable_names(self.latent_shape[0], known["variable"] if known else {})

    def _saved_scores(self) -> dict[str, Any] | None:
        metrics = self.workdir.metrics(self.step)
        return metrics["decoder"] if metrics else None

    @cached_property
    def _decoder_scores(self) -> dict[str, Any]:
        if saved := self._saved_scores():
            return saved
        command = f"python -m advae_jax.evaluate --workdir={self.workdir.path} --step={self.step}"
        try:
            parser = load_parser(self.settings.eval.parser)
        except UserError as error:
            raise UserError(
                f"Step {self.step} has no role map. {error} Then run `{command}`; "
                "or name variables by index."
            ) from error
        log.warning(
            f"Step {self.step} has no saved role map: working it out. `{command}` saves it."
        )
        model = protocol_model(self.network, self.vocabulary)
        scores: dict[str, Any] = score_decoder(model, parser, Options(self.settings.eval.samples))
        return dict(scores["decoder"])

    def _choose(self, variable: Variables) -> tuple[np.ndarray, str, tuple[str, ...]]:
        """A mask over the variables, a label for it, and warnings about its roles."""
        count = self.latent_shape[0]
        valid = (
            f"Give an index from 0 to {count - 1}, one of {', '.join(ROLES)}, or a list of them."
        )
        is_list = isinstance(variable, Iterable) and not isinstance(variable, str)
        chosen, labels, notes = np.zeros(count, bool), [], []
        for item in variable if is_list else [variable]:  # type: ignore[union-attr]
            if isinstance(item, str) and item in ROLES:
                if (index := self.roles[item]) is None:
                    raise UserError(
                        f"No variable moves {item}. Give an index from 0 to {count - 1}."
                    )
                labels.append(f"{item} (z{index})")
                notes += role_caveats(self._decoder_scores, item)
            elif (digits := str(item).removeprefix("z")).isdecimal() and int(digits) < count:
                index = int(digits)
                labels.append(f"z{index}")
            else:
                raise UserError(f"There is no variable or role {item!r}. {valid}")
            chosen[index] = True
        if not labels:
            raise UserError(f"No variable was named. {valid}")
        return chosen, " + ".join(labels), tuple(notes)

    # Shared by the above

    def _ids(self, tokens: Sequence[str]) -> HostIds:
        return self.vocabulary.encode(tokens, self.network.max_length)

    def _means(self, tokens: Sequence[str]) -> HostLatents:
        return self.network.posterior(self._ids(tokens))[0]

    def _noise(self, count: int, seed: int) -> HostLatents:
        rng = np.random.default_rng(checks.seed(seed))
        return rng.standard_normal((count, *self.latent_shape), np.float32)

    def _notes(self, sentence: str) -> tuple[str, ...]:
        words, most = sentence.split(), self.network.max_length - 1
        notes = []
        if unknown := [word for word in dict.fromkeys(words[:most]) if word not in self.vocabulary]:
            notes.append(f"The model doesn't know: {', '.join(unknown)}.")
        if len(words) > most:
            notes.append(
                f"A sentence of {len(words)} words was cut to {most}, at '{words[most - 1]}'."
            )
        return tuple(notes)

    def _edits(
        self,
        sentences: list[str],
        others: list[str] | None,
        z: HostLatents,
        edited: HostLatents,
        changes: list[str],
        chosen: np.ndarray,
        role_notes: tuple[str, ...],
        seed: int,
        decoding: Decoding,
    ) -> Edits:
        # One seed for both, so that with sampling too they differ only through the edit.
        plain, texts = (self.decode(x, seed=seed, **decoding) for x in (z, edited))
        variables, edits = tuple(np.flatnonzero(chosen).tolist()), Edits()
        for row, sentence in enumerate(sentences):
            other = others[row] if others else None
            notes = dict.fromkeys((*self._notes(sentence), *self._notes(other or ""), *role_notes))
            edits.append(
                Edit(
                    texts[row],
                    sentence,
                    plain[row],
                    changes[row],
                    variables,
                    other,
                    tuple(notes),
                    edited[row],
                )
            )
        return edits
