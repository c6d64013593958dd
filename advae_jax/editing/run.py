"""A restored model, and the edits that it can make. `advae_jax.load` returns one."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypedDict, Unpack, overload

import jax
import numpy as np
from numpy.typing import ArrayLike

from advae_jax.cutting import Cutter
from advae_jax.data.vocabulary import END, MARKERS, PAD
from advae_jax.editing import checks
from advae_jax.editing.checks import Sentences
from advae_jax.editing.results import Attention, Attentions, Edit, Edits, Posterior
from advae_jax.editing.roles import Choice, RoleMap, Variables
from advae_jax.errors import UserError
from advae_jax.evaluation.roles import variable_names
from advae_jax.inference.network import HostLatents, Network
from advae_jax.models import build_model
from advae_jax.models.interface import Params, param_shapes
from advae_jax.runs import state
from advae_jax.runs.workdir import Workdir

log = logging.getLogger(__name__)


class Decoding(TypedDict, total=False):
    """The options of `Run.decode`, which every edit takes too."""

    temperature: float
    top_p: float
    ban_unknown: bool


def _restore(workdir: Workdir, step: int | None) -> tuple[int, Params, Cutter | None]:
    model = build_model(workdir.settings().model, len(workdir.vocabulary()))
    checkpoint, cutter = state.restore(workdir, {"params": param_shapes(model)}, step)
    return checkpoint.step, checkpoint.trees["params"], cutter


def load_run(path: Path, step: int | None = None) -> "Run":
    workdir = Workdir(path)
    return Run(workdir, *_restore(workdir, step))


class Run:
    """Sentences are raw text. Where one string goes in, an edit gives one result; where a list
    goes in, a list. The same `seed` always gives the same result.
    """

    def __init__(
        self, workdir: Workdir, step: int, params: Params, cutter: Cutter | None = None
    ) -> None:
        self.workdir, self.step = workdir, step
        self.settings, self.vocabulary = workdir.settings(), workdir.vocabulary()
        self.latent_shape = self.settings.model.latent_shape
        if self.settings.model.has_phrases and not cutter:
            *_, cutter = _restore(workdir, None)
        self.network = Network(self.settings, self.vocabulary, cutter, jax.device_put(params))
        self._role_map = RoleMap(workdir, step, self.network)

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
        return Posterior(*self.network.posterior(self.network.batch(tokens)))

    def encode(self, sentences: Sentences) -> HostLatents:
        """Posterior means: (sentences, variables, dimensions)."""
        return self.posterior(sentences).mean

    def decode(
        self,
        z: ArrayLike,
        *,
        seed: int = 0,
        temperature: float = 0.0,
        top_p: float = 1.0,
        ban_unknown: bool = False,
    ) -> list[str]:
        """A sentence for each z. Greedy, unless `temperature` is above 0 or `top_p` below 1."""
        checks.sampling(temperature, top_p)
        temperature = temperature or float(top_p < 1)
        rows = checks.latents(z, self.latent_shape)
        ids = self.network.generate(rows, temperature, top_p, bool(ban_unknown), checks.seed(seed))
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
        batch = self.network.batch(tokens)
        attention = self.network.attention(batch)
        for sentence, row, weights in zip(tokens, batch.ids, attention, strict=True):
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

    @overload
    def resample(  # type: ignore[overload-overlap]
        self,
        sentences: str,
        variable: Variables,
        seed: int = 0,
        *,
        redraw_below: bool = False,
        **decoding: Unpack[Decoding],
    ) -> Edit: ...
    @overload
    def resample(
        self,
        sentences: Iterable[str],
        variable: Variables,
        seed: int = 0,
        *,
        redraw_below: bool = False,
        **decoding: Unpack[Decoding],
    ) -> Edits: ...
    def resample(
        self,
        sentences: Sentences,
        variable: Variables,
        seed: int = 0,
        *,
        redraw_below: bool = False,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """Draws `variable` from its prior and keeps all others; `redraw_below` also redraws the
        levels below it.
        """
        tokens, choice = checks.tokenized(sentences), self._role_map.choose(variable)
        if redraw_below:
            choice = choice._replace(mask=self.network.with_levels_below(choice.mask))
        z = self._means(tokens)
        edited = self.network.redraw(z, self._noise(len(z), seed), choice.mask)
        changes = [f"resample {choice.label}"] * len(z)
        edits = self._edits(tokens, None, z, edited, changes, choice, seed, decoding)
        return edits[0] if isinstance(sentences, str) else edits

    @overload
    def swap(  # type: ignore[overload-overlap]
        self, a: str, b: str, variable: Variables, seed: int = 0, **decoding: Unpack[Decoding]
    ) -> Edit: ...
    @overload
    def swap(
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables,
        seed: int = 0,
        **decoding: Unpack[Decoding],
    ) -> Edits: ...
    def swap(
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables,
        seed: int = 0,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """a, with b's value of `variable`. Lists are paired in order; a lone string is paired
        with every sentence of the other side.
        """
        first, second = checks.tokenized(a), checks.tokenized(b)
        first *= len(second) if isinstance(a, str) else 1
        second *= len(first) if isinstance(b, str) else 1
        if len(first) != len(second):
            raise UserError(
                f"Can't pair {len(first)} sentences with {len(second)}. "
                "Give lists of one length, or one string."
            )
        choice, z = self._role_map.choose(variable), self._means(first)
        edited = np.where(choice.mask[:, None], self._means(second), z)
        changes = [f"swap {choice.label}"] * len(z)
        edits = self._edits(first, second, z, edited, changes, choice, seed, decoding)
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
        everything = Choice(np.ones(self.latent_shape[0], bool), "all variables")
        choice = everything if variable is None else self._role_map.choose(variable)
        start, end = self._means([first, second])
        weights = shares[:, None, None] * choice.mask[:, None]
        edited = (1 - weights) * start + weights * end
        changes = [f"{share:.0%} of {choice.label}" for share in shares]
        z, firsts, seconds = np.stack([start] * steps), [first] * steps, [second] * steps
        return self._edits(firsts, seconds, z, edited, changes, choice, seed, decoding)

    # Roles

    @property
    def roles(self) -> dict[str, int | None]:
        """Each role's variable: the one with the largest Γ_dec, or None if none moves it."""
        return dict(self._role_map.scores()["variable"])

    def variables(self, variable: Variables) -> list[int]:
        """The indices that an index, a role's name or a list of them stands for."""
        return [int(index) for index in np.flatnonzero(self._role_map.choose(variable).mask)]

    def variable_names(self) -> tuple[str, ...]:
        """`z0`, `z1 (subj)` and so on. Roles are named only if they are known already."""
        known = self._role_map.known_scores()
        return variable_names(self.latent_shape[0], known["variable"] if known else {})

    # Shared by the above

    def _means(self, tokens: Sequence[str]) -> HostLatents:
        return self.network.posterior(self.network.batch(tokens))[0]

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
        choice: Choice,
        seed: int,
        decoding: Decoding,
    ) -> Edits:
        # One seed for both, so that with sampling too they differ only through the edit.
        plain, texts = (self.decode(x, seed=seed, **decoding) for x in (z, edited))
        variables, edits = tuple(np.flatnonzero(choice.mask).tolist()), Edits()
        for row, sentence in enumerate(sentences):
            other = others[row] if others else None
            notes = dict.fromkeys(
                (*self._notes(sentence), *self._notes(other or ""), *choice.notes)
            )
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
