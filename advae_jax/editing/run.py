"""A restored model, and the edits that it can make. `advae_jax.load` returns one."""

import logging
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, overload

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from advae_jax.data.vocabulary import END, MARKERS, PAD
from advae_jax.editing import candidates, checks
from advae_jax.editing.checks import Sentences
from advae_jax.editing.faithful import (
    Request,
    cut_up,
    drawn_requests,
    faithful_edits,
    swap_requests,
)
from advae_jax.editing.latent import latent_edits, notes_on
from advae_jax.editing.pasting import NewPhrase
from advae_jax.editing.results import Attention, Attentions, Edit, Edits, Posterior
from advae_jax.editing.roles import Choice, RoleMap, Variables
from advae_jax.errors import UserError, unknown_name
from advae_jax.files import as_path
from advae_jax.inference.likelihood import log_probabilities
from advae_jax.inference.network import HostLatents, Network
from advae_jax.metrics import Scores
from advae_jax.runs import exporting
from advae_jax.runs.state import Learned
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import MOST_SAMPLES
from advae_jax.syntax.roles import ROLES, variable_names

log = logging.getLogger(__name__)


class Decoding(TypedDict, total=False):
    """The options of `Run.decode`, which every edit takes too."""

    temperature: float
    top_p: float
    ban_unknown: bool
    beam: int


Prior = Literal["standard", "learned"]
PRIORS = ("standard", "learned")


class Run:
    """Sentences are raw text. Where one string goes in, an edit gives one result; where a list
    goes in, a list. The same `seed` always gives the same result.
    """

    def __init__(self, learned: Learned, measure_roles: Callable[[Network], Scores]) -> None:
        self.folder, self.step, params, cutter, prior = self._learned = learned
        self.workdir = self.folder if isinstance(self.folder, Workdir) else None
        self.settings, self.vocabulary = self.folder.settings(), self.folder.vocabulary()
        self.latent_shape = self.settings.model.latent_shape
        params, prior = jax.device_put((params, prior))
        self.network = Network(self.settings, self.vocabulary, cutter, params, prior=prior)
        self._role_map = RoleMap(self.folder, self.step, self.network, measure_roles)

    def __repr__(self) -> str:
        variables, size = self.latent_shape
        return (
            f"Run({str(self.folder.path)!r}, step {self.step}: {self.settings.model.family}, "
            f"{variables} variables of {size} dimensions, {len(self.vocabulary):,} words"
            f"{'; supervised: a parser cuts its phrases' * self.settings.model.is_supervised})"
        )

    # Between text and z

    def posterior(self, sentences: Sentences) -> Posterior:
        """Means and deviations, each (sentences, variables, dimensions)."""
        tokens = self._tokens(sentences)
        if noted := [notes for sentence in tokens if (notes := notes_on(self.network, sentence))]:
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
        beam: int = 1,
    ) -> list[str]:
        """A sentence for each z. Greedy, unless `temperature` is above 0, `top_p` below 1 or
        `beam`, the width of a beam search, above 1.
        """
        options = checks.decoding(seed, temperature, top_p, ban_unknown, beam)
        rows = checks.latents(z, self.latent_shape)
        return self.vocabulary.decode(self.network.generate(rows, **options))

    def score(
        self, sentences: Sentences, samples: int = 10, seed: int = 0
    ) -> Float[np.ndarray, " sentences"]:
        """Each sentence's log probability in nats; higher is likelier.

        It is the importance-weighted lower bound, log mean p(x, z) / q(z | x) over `samples` draws
        of z, under the model's own prior. Unknown words count as `<unk>`, and words past the
        length limit don't count.
        """
        batch = self.network.batch(self._tokens(sentences))
        samples = checks.whole_number("samples", samples, 1, checks.MOST_STEPS)
        return log_probabilities(self.network, batch, samples, checks.whole_seed(seed))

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
        tokens, names, maps = self._tokens(sentences), self.variable_names(), Attentions()
        batch = self.network.batch(tokens)
        attention = self.network.attention(batch)
        for sentence, row, weights in zip(tokens, batch.ids, attention, strict=True):
            shown = [*sentence.split()[: len(row) - 1], MARKERS[END]]
            if not self.settings.model.mask_padding:
                shown += [MARKERS[PAD]] * (len(row) - len(shown))
            notes = notes_on(self.network, sentence)
            maps.append(Attention(sentence, tuple(shown), weights[..., : len(shown)], names, notes))
        return maps[0] if isinstance(sentences, str) else maps

    def sample(
        self,
        count: int = 1,
        seed: int = 0,
        *,
        prior: Prior = "standard",
        **decoding: Unpack[Decoding],
    ) -> list[str]:
        """Sentences from the model's own prior, or from the one learned after training."""
        noise = self._noise(checks.whole_number("count", count, 0, MOST_SAMPLES), seed)
        draw = self.network.learned_sample if self._is_learned(prior) else self.network.prior_sample
        return self.decode(draw(noise), seed=seed, **decoding)

    # Edits

    @overload
    def phrases(self, sentences: str) -> dict[str, str]: ...  # type: ignore[overload-overlap]
    @overload
    def phrases(self, sentences: Iterable[str]) -> list[dict[str, str]]: ...
    def phrases(self, sentences: Sentences) -> dict[str, str] | list[dict[str, str]]:
        """Each role's phrase as written, or "" if it is absent. The last has the final mark."""
        cut = cut_up(self.network, checks.written(sentences, self.settings.data))
        places = self._role_map.places()
        found = [{r: "" if v is None else one.shown(v) for r, v in places.items()} for one in cut]
        return found[0] if isinstance(sentences, str) else found

    def edit(
        self, sentences: Sentences, *, inflect: bool = True, **phrases: Sentences | None
    ) -> Any:
        """A faithful edit with the phrases given, as in `edit(sentence, subj="Two engineers")`.

        "" removes a phrase. Each role takes a string or a list. What you type is never mended.
        With `inflect`, "walks" may become "walk"; without, only words like "is" and "has" are.
        It returns a `FaithfulEdit` or, if any argument is a list, `Edits` of them.
        """
        given = {role: new for role, new in phrases.items() if new is not None}
        if not given:
            raise UserError(f"Give a new phrase for at least one of {', '.join(ROLES)}.")
        listed = [checks.texts(new, f"Phrase for {role}, number") for role, new in given.items()]
        arguments = [sentences, *given.values()]
        texts, *columns = checks.paired(
            arguments, [checks.written(sentences, self.settings.data), *listed]
        )
        cut, choice = cut_up(self.network, texts), self._role_map.choose(given, faithful=True)
        if len(choice.variables) < len(given):
            raise UserError(f"{choice.label}: these share a variable. Edit one at a time.")
        variables = [self._role_map.choose(role, faithful=True).variables[0] for role in given]
        requests = [
            Request(sentence, dict(zip(variables, map(NewPhrase, new), strict=True)))
            for sentence, *new in zip(cut, *columns, strict=True)
        ]
        edits = faithful_edits(self.network, requests, f"edit {choice.label}", choice, inflect)
        return edits[0] if all(isinstance(x, str) for x in arguments) else edits

    @overload
    def resample(
        self,
        sentences: str,
        variable: Variables,
        seed: int = 0,
        *,
        count: None = None,
        **options: Any,
    ) -> Edit: ...
    @overload
    def resample(
        self, sentences: Sentences, variable: Variables, seed: int = 0, **options: Any
    ) -> Edits: ...
    def resample(  # type: ignore[misc]
        self,
        sentences: Sentences,
        variable: Variables,
        seed: int = 0,
        *,
        redraw_below: bool = False,
        faithful: bool = False,
        inflect: bool = False,
        prior: Prior = "standard",
        count: int | None = None,
        fill: bool = False,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """Draws `variable` from `prior` and keeps all others; `redraw_below` also redraws the
        levels below it. With `faithful`, the drawn phrase goes into your own string.

        The learned prior draws several times, and keeps a phrase with which the sentence reads
        well. It gives a phrase that is there another one, and may leave an absent one absent,
        unless you `fill` it. With `count`, the result is a list: up to that many distinct
        candidates for each sentence in turn, likeliest first by `score`.
        """
        options, learned = checks.decoding(seed, **decoding), self._is_learned(prior)
        if fill and not learned:
            raise UserError('Only the learned prior can fill a phrase. Pass prior="learned".')
        texts = self._given(sentences, faithful)
        choice = self._role_map.choose(variable, faithful)
        if redraw_below:
            choice = choice._replace(mask=self.network.with_levels_below(choice.mask))
        draws = 1
        if count is not None:
            draws = candidates.DRAWS * checks.whole_number(
                "count", count, 1, checks.MOST_CANDIDATES
            )
        z = np.repeat(self._means(self._tokens(texts) if faithful else texts), draws, axis=0)
        texts = [text for text in texts for _ in range(draws)]
        if learned:
            edited = candidates.best_learned_draws(
                self.network,
                z,
                choice.mask,
                np.random.default_rng(checks.whole_seed(seed)),
                texts if faithful else None,
                tries=candidates.TRIES // min(draws, candidates.DRAWS),
                fill=bool(fill),
                ban_unknown=options["ban_unknown"],
            )
        else:
            edited = self.network.redraw(z, self._noise(len(z), seed), choice.mask)
        change = f"resample {choice.label}"
        if faithful:
            requests = drawn_requests(self.network, texts, edited, choice.variables, **options)
            edits = faithful_edits(self.network, requests, change, choice, inflect)
        else:
            changes = [change] * len(z)
            edits = latent_edits(self.network, texts, None, z, edited, changes, choice, options)
        if count is not None:
            return candidates.ranked(edits, count, self.score)
        return edits[0] if isinstance(sentences, str) else edits

    @overload
    def swap(self, a: str, b: str, variable: Variables, seed: int = 0, **options: Any) -> Edit: ...
    @overload
    def swap(
        self, a: Sentences, b: Sentences, variable: Variables, seed: int = 0, **options: Any
    ) -> Edits: ...
    def swap(  # type: ignore[misc]
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables,
        seed: int = 0,
        *,
        faithful: bool = False,
        inflect: bool = False,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """a, with b's value of `variable`; with `faithful`, a's own string with b's phrase.

        Lists are paired in order; a lone string is paired with every sentence of the other side.
        `inflect` is as in `edit`. It is off here, so that the other roles stay word for word.
        """
        options = checks.decoding(seed, **decoding)
        first, second = checks.paired([a, b], [self._given(x, faithful) for x in (a, b)])
        choice = self._role_map.choose(variable, faithful)
        change = f"swap {choice.label}"
        if faithful:
            requests = swap_requests(self.network, first, second, choice.variables)
            edits = faithful_edits(self.network, requests, change, choice, inflect)
        else:
            z, changes = self._means(first), [change] * len(first)
            edited = np.where(choice.mask[:, None], self._means(second), z)
            edits = latent_edits(self.network, first, second, z, edited, changes, choice, options)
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
        first, second = self._tokens([a, b])
        steps = checks.whole_number("steps", steps, 2, checks.MOST_STEPS)
        shares = np.linspace(0, 1, steps, dtype=np.float32)
        everything = Choice(np.ones(self.latent_shape[0], bool), "all variables")
        choice = everything if variable is None else self._role_map.choose(variable)
        start, end = self._means([first, second])
        weights = shares[:, None, None] * choice.mask[:, None]
        edited = (1 - weights) * start + weights * end
        changes = [f"{share:.0%} of {choice.label}" for share in shares]
        z, firsts, seconds = np.stack([start] * steps), [first] * steps, [second] * steps
        options = checks.decoding(seed, **decoding)
        return latent_edits(self.network, firsts, seconds, z, edited, changes, choice, options)

    # Roles

    @property
    def roles(self) -> dict[str, int | None]:
        """Each role's variable: the one with the largest Γ_dec, or None if none moves it."""
        return dict(self._role_map.scores()["variable"])

    def variables(self, variable: Variables) -> list[int]:
        """The indices that an index, a role's name or a list of them stands for."""
        return list(self._role_map.choose(variable).variables)

    def variable_names(self) -> tuple[str, ...]:
        """`z0`, `z1 (subj)` and so on. Roles are named only if they are known already."""
        known = self._role_map.known_scores()
        return variable_names(self.latent_shape[0], known["variable"] if known else {})

    def export(self, folder: str | Path, credit: str = "") -> Path:
        """Writes a small model for inference, which `load` opens, into a new or empty folder.

        `credit` goes on its card: where the training text is from, and what its licence asks.
        """
        return exporting.write(as_path(folder), self._learned, self._role_map.scores(), credit)

    # Shared by the above

    def _tokens(self, sentences: Sentences) -> list[str]:
        return checks.tokenized(sentences, self.settings.data)

    def _given(self, sentences: Sentences, faithful: bool) -> list[str]:
        if not faithful:
            return self._tokens(sentences)
        cut_up(self.network, [])  # refuses a model without phrases, before any role is looked up
        return checks.written(sentences, self.settings.data)

    def _means(self, tokens: Sequence[str]) -> HostLatents:
        return self.network.posterior(self.network.batch(tokens))[0]

    def _noise(self, count: int, seed: int) -> HostLatents:
        rng = np.random.default_rng(checks.whole_seed(seed))
        return rng.standard_normal((count, *self.latent_shape), np.float32)

    def _is_learned(self, prior: str) -> bool:
        if prior not in PRIORS:
            raise unknown_name("prior", prior, PRIORS)
        if prior == "learned" and not self.network.prior:
            raise UserError(self.folder.how_to_get_a_prior(self.step))
        return prior == "learned"
