"""A restored model, and the edits that it can make. `advae_jax.load` returns one."""

# A string is also an iterable of strings, so each pair of overloads overlaps.
# mypy: disable-error-code="overload-overlap"

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, get_args, overload

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from advae_jax.data.batches import Batch
from advae_jax.data.sentence import Sentence, Span
from advae_jax.editing import candidates, checks, draws, text
from advae_jax.editing.checks import Sentences
from advae_jax.editing.draws import Draws
from advae_jax.editing.latent import LatentEditor
from advae_jax.editing.results import (
    Attention,
    Attentions,
    Edit,
    Edits,
    FaithfulEdit,
    Neighbour,
    Neighbours,
    Posterior,
    Score,
    Scores,
    Similarities,
    Similarity,
)
from advae_jax.editing.role_map import Choice, RoleMap, Variables, listed
from advae_jax.editing.samples import redrawn
from advae_jax.errors import UserError, unknown_name
from advae_jax.files import as_path
from advae_jax.inference.likelihood import SAMPLES
from advae_jax.inference.network import HostLatents, Network
from advae_jax.models.interface import Params, SentenceVAE, Tokens, whole_sentences
from advae_jax.priors.interface import Prior
from advae_jax.priors.learned import Learned as LearnedPrior
from advae_jax.priors.standard import Standard
from advae_jax.runs.state import Learned, training_text
from advae_jax.runs.workdir import Workdir
from advae_jax.settings import MOST_SAMPLES
from advae_jax.studies import directions, reading
from advae_jax.studies.directions import Direction
from advae_jax.studies.neighbours import Index, typed_sentence
from advae_jax.studies.similarity import likeness
from advae_jax.syntax.roles import ROLES, variable_names
from advae_jax.text_edits.editor import Editor, NewPhrase, Request

if TYPE_CHECKING:
    from advae_jax.editing.probes import Probes


log = logging.getLogger(__name__)


class Decoding(TypedDict, total=False):
    """The options of `Run.decode`, which every edit takes too."""

    temperature: float
    top_p: float
    ban_unknown: bool
    beam: int


PriorName = Literal["standard", "learned", "context"]
Seed = int | Draws  # a command passes one `Draws` for all the parts of its input


class Swapping(Decoding, total=False):
    faithful: bool
    inflect: bool


class Resampling(Swapping, total=False):
    redraw_below: bool
    prior: PriorName | None
    fill: bool
    distance: float | None


def _draws(seed: Seed) -> Draws:
    return seed if isinstance(seed, Draws) else Draws(seed)


def _like(results: list[Any], *given: object) -> Any:
    """One result for one string, and a list for a list: what the overloads below say."""
    return results[0] if all(isinstance(one, str) for one in given) else results


class Run:
    """Sentences are raw text. Where one string goes in, one result comes out; where a list goes
    in, a list. A sentence that is longer than the model reads is refused, except in a text edit.
    A draw depends on `seed`, on its sentence, and on how many copies of that come before it.
    """

    def __init__(self, learned: Learned) -> None:
        self.folder, self.step, params, cutter, prior = self._learned = learned
        self.workdir = self.folder if isinstance(self.folder, Workdir) else None
        self.settings, self.vocabulary = self.folder.settings(), self.folder.vocabulary()
        self.latent_shape = self.settings.model.latent_shape
        params = jax.device_put(params)
        self.network = Network(self.settings, self.vocabulary, cutter, params, prior=prior)
        self._role_map = RoleMap(self.folder, self.step, self.network)
        self._index: Index | None = None

    def __repr__(self) -> str:
        variables, size = self.latent_shape
        return (
            f"Run({str(self.folder.path)!r}, step {self.step}: {self.settings.model.family}, "
            f"{variables} variables of {size} dimensions, "
            f"{len(self.vocabulary):,} {self.settings.data.unit}"
            f"{'; supervised' * self.settings.model.is_supervised})"
        )

    @cached_property
    def editor(self) -> Editor:
        return Editor()

    # For JAX

    @property
    def module(self) -> SentenceVAE:
        """The Flax module. Its `posterior_of(batch)` and `log_likelihood(z, batch)` are pure, as in
        `module.apply({"params": params}, batch, method="posterior_of")`.
        """
        return self.network.model

    @property
    def params(self) -> Params:
        """The module's weights."""
        return self.network.params

    def batch(self, sentences: Sentences) -> Tokens:
        """The module's input: a tree of arrays with a row a sentence, always of one length."""
        batch = self.network.batch(checks.readable(sentences, self.network))
        return whole_sentences(jax.device_put(batch), self.settings.model.mask_padding)

    # Between text and z

    def readable(self, sentences: Sentences) -> list[bool]:
        """Whether each can be encoded and edited: it isn't empty, nor too long for this model."""
        return checks.would_be_carried(sentences, self.network)

    def posterior(self, sentences: Sentences) -> Posterior:
        """Means and deviations, each (sentences, variables, dimensions)."""
        return Posterior(*self.network.posterior(self._to_encode(sentences)))

    def encode(self, sentences: Sentences) -> HostLatents:
        """Posterior means: (sentences, variables, dimensions)."""
        return self.network.means(self._to_encode(sentences))

    def meanings(self, sentences: Sentences) -> HostLatents:
        """`encode`, less any dimensions that only spell. Probes and neighbours use these."""
        return self.network.meanings(self.network.batch(checks.readable(sentences, self.network)))

    def decode(self, z: ArrayLike, *, seed: Seed = 0, **decoding: Unpack[Decoding]) -> list[str]:
        """A sentence for each z. Greedy, unless `temperature` is above 0, `top_p` below 1 or
        `beam`, the width of a beam search, above 1. With `ban_unknown` it never writes `<unk>`.
        """
        options, rows = checks.decoding(**decoding), checks.latents(z, self.latent_shape)
        rngs = _draws(seed).of(row.tobytes() for row in rows if options["temperature"])
        return self.network.generate_text(
            rows, seeds=draws.seeds(rngs) if rngs else None, **options
        )

    def score(
        self, sentences: Sentences, samples: int = SAMPLES, seed: int = 0
    ) -> Float[np.ndarray, " sentences"]:
        """The model's lower bound on each sentence's log probability, in nats.

        It is E log p(x | z) − KL, over `samples` draws of z, under the model's own prior. It is no
        test of grammar: a model with a frame scores each phrase apart from the others.
        It is NaN for a sentence with a word that the model doesn't know: write
        `<unk>` there to score "any unknown word".
        """
        found = self.score_words(checks.texts(sentences), samples, seed)
        return np.array([one.total for one in found])

    @overload
    def score_words(self, sentences: str, samples: int = ..., seed: int = ...) -> Score: ...
    @overload
    def score_words(
        self, sentences: Iterable[str], samples: int = ..., seed: int = ...
    ) -> Scores: ...
    def score_words(
        self, sentences: Sentences, samples: int = SAMPLES, seed: int = 0
    ) -> Score | Scores:
        """`score`, with its error, by length and for each word: a `Score`, or `Scores`."""
        samples = checks.whole_number("samples", samples, 1, checks.MOST_STEPS)
        read = checks.readable(sentences, self.network)
        found = reading.word_scores(self.network, read, samples, checks.whole_seed(seed))
        scores = Scores(Score(one.text, *parts) for one, parts in zip(read, found, strict=True))
        return _like(scores, sentences)

    @overload
    def attention(self, sentences: str) -> Attention: ...
    @overload
    def attention(self, sentences: Iterable[str]) -> Attentions: ...
    def attention(self, sentences: Sentences) -> Attention | Attentions:
        """What each variable attends to: an `Attention`, or `Attentions`."""
        network, names = self.network, self.variable_names()
        read = checks.readable(sentences, network)
        maps = Attentions(
            Attention(network.shown(one), tokens, weights, names, reading.notes_on(network, one))
            for one, (tokens, weights) in zip(read, reading.attention(network, read), strict=True)
        )
        return _like(maps, sentences)

    @overload
    def spans(self, sentences: str) -> dict[str, list[Span]]: ...
    @overload
    def spans(self, sentences: Iterable[str]) -> list[dict[str, list[Span]]]: ...
    def spans(self, sentences: Sentences) -> dict[str, list[Span]] | list[dict[str, list[Span]]]:
        """What each variable reads, by the model's cutter: `{"subj": [(0, 5)], ...}`, in
        characters. The sentence may have any length.
        """
        return _like(reading.spans(self.network, self._any_length(sentences)), sentences)

    def sample(
        self,
        count: int = 1,
        seed: Seed = 0,
        *,
        prior: PriorName | None = None,
        **decoding: Unpack[Decoding],
    ) -> list[str]:
        """Sentences from the prior that was learned after training, if the model has one, or else
        from the "standard" one that it was trained with.
        """
        count, seed = checks.whole_number("count", count, 0, MOST_SAMPLES), _draws(seed)
        noise = seed.stream.standard_normal((count, *self.latent_shape), np.float32)
        z = self._prior(prior or self._own_default()).sample(noise)
        seeds = draws.seeds(seed.of([""] * count)) if decoding else None
        return self.network.generate_text(z, seeds=seeds, **checks.decoding(**decoding))

    def resample_samples(
        self,
        count: int,
        variables: Iterable[Variables] | None = None,
        seed: Seed = 0,
        *,
        prior: PriorName | None = None,
        redraw_below: bool = False,
        **decoding: Unpack[Decoding],
    ) -> list[Edits]:
        """The paper's Table 2. It draws the z that `sample` would, and redraws each of `variables`
        in turn, or else every variable. The result has `count` edits for each of those.
        """
        count, options = (
            checks.whole_number("count", count, 1, MOST_SAMPLES),
            checks.decoding(**decoding),
        )
        if prior == "context":
            raise UserError("The context prior draws no samples. Use learned or standard.")
        choose, names = self._role_map.choose, enumerate(self.variable_names())
        choices = [choose(at)._replace(label=name) for at, name in names]
        if variables is not None:
            choices = list(map(choose, listed(variables)))  # type: ignore[arg-type]
        if redraw_below:
            choices = [c._replace(mask=self.network.with_levels_below(c.mask)) for c in choices]
        source = self._prior(prior or self._own_default())
        return redrawn(self.network, source, count, choices, _draws(seed), options)

    # Edits

    @overload
    def phrases(self, sentences: str) -> dict[str, str]: ...
    @overload
    def phrases(self, sentences: Iterable[str]) -> list[dict[str, str]]: ...
    def phrases(self, sentences: Sentences) -> dict[str, str] | list[dict[str, str]]:
        """Each role of the main clause as written, or "" if it is absent. The parser finds them."""
        texts = self._written(sentences)
        found = [
            {role: one[slice(*spans.get(role, (0, 0)))] for role in ROLES}
            for one, spans in zip(texts, self.editor.spans(texts), strict=True)
        ]
        return _like(found, sentences)

    @overload
    def edit(
        self,
        sentences: str,
        *,
        tense: Literal["past", "present", "future"] | None = ...,
        negated: bool | None = ...,
        number: Literal["singular", "plural"] | None = ...,
        voice: Literal["active", "passive"] | None = ...,
        inflect: bool = ...,
        **phrases: str | None,
    ) -> FaithfulEdit: ...
    @overload
    def edit(
        self,
        sentences: Sentences,
        *,
        tense: Literal["past", "present", "future"] | None = ...,
        negated: bool | None = ...,
        number: Literal["singular", "plural"] | None = ...,
        voice: Literal["active", "passive"] | None = ...,
        inflect: bool = ...,
        **phrases: Sentences | None,
    ) -> Edits: ...
    def edit(
        self,
        sentences: Sentences,
        *,
        tense: Literal["past", "present", "future"] | None = None,
        negated: bool | None = None,
        number: Literal["singular", "plural"] | None = None,
        voice: Literal["active", "passive"] | None = None,
        inflect: bool = True,
        **phrases: Sentences | None,
    ) -> FaithfulEdit | Edits:
        """A text edit, as in `edit(sentence, subj="Two engineers", tense="past")`.

        The parser and the grammar make it, not the model. "" removes a phrase, and each role takes
        a string or a list. A verb that you type stays as typed. `number` is the subject's. Without
        `inflect`, a regular verb such as "walks" keeps its ending after a new subject.
        It returns a `FaithfulEdit` or, if any argument is a list, `Edits` of them.
        """
        given = {role: new for role, new in phrases.items() if new is not None}
        grammar = checks.grammar(given, tense=tense, negated=negated, number=number, voice=voice)
        columns = [checks.texts(new, f"Phrase for {role}, number") for role, new in given.items()]
        arguments = [sentences, *given.values()]
        requests = [
            Request(one, dict(zip(given, map(NewPhrase, new), strict=True)), **grammar)
            for one, *new in zip(
                *checks.paired(arguments, [self._written(sentences), *columns]), strict=True
            )
        ]
        change = "edit " + " + ".join([*given, *(f"{k}={v}" for k, v in grammar.items())])
        edits = Edits(
            text.result(self.network, request, outcome, change, inflect or bool(grammar))
            for request, outcome in zip(requests, self.editor.edit(requests), strict=True)
        )
        return _like(edits, *arguments)

    @overload
    def resample(
        self,
        sentences: str,
        variable: Variables,
        seed: Seed = ...,
        *,
        count: None = ...,
        **options: Unpack[Resampling],
    ) -> Edit: ...
    @overload
    def resample(
        self,
        sentences: Sentences,
        variable: Variables,
        seed: Seed = ...,
        *,
        count: int | None = ...,
        **options: Unpack[Resampling],
    ) -> Edits: ...
    def resample(
        self,
        sentences: Sentences,
        variable: Variables,
        seed: Seed = 0,
        *,
        redraw_below: bool = False,
        faithful: bool = False,
        inflect: bool = True,
        prior: PriorName | None = None,
        count: int | None = None,
        fill: bool = False,
        distance: float | None = None,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """Draws `variable` from `prior` and keeps all others; `redraw_below` also redraws the
        levels below it. With `faithful`, the drawn phrase goes into your own string by a text edit.

        `priors` lists the choices, and docs/resampling.md explains them. The learned and the
        context prior give a phrase another one, and leave an absent one absent unless you `fill`
        it. With `count`, the result is a list: up to that many distinct candidates for each
        sentence in turn, the best first, each with its sentence's `row`.

        `distance` says how far the meaning should move, from 0, the nearest other phrase, to 1,
        an unrelated one. Each edit's own `distance` is what it came to. It takes `guided`.
        """
        options, network, variable = checks.decoding(**decoding), self.network, listed(variable)
        name = prior or ("context" if self.priors[0] == "context" else self._own_default())
        if fill and name == "standard":
            raise UserError(
                'The standard prior can\'t fill a phrase. Pass prior="learned" or "context".'
                if prior
                else self.folder.how_to_get_a_prior(self.step)
            )
        if count is not None:
            count = checks.whole_number("count", count, 1, checks.MOST_CANDIDATES)
        distance = checks.distance(distance, name, network)
        how = candidates.Redraw(self._prior(name), bool(fill), count, distance)
        read = self._any_length(sentences) if faithful else checks.carried(sentences, network)
        choice, rngs = self._role_map.choose(variable, by_cutter=faithful), _draws(seed).of(read)
        if redraw_below:
            choice = choice._replace(mask=network.with_levels_below(choice.mask))
        if faithful:
            texts, roles = [one.text for one in read], self._role_map.as_roles(variable)
            groups = text.resamples(
                network, self.editor, texts, roles, choice.mask, rngs, how, inflect, options
            )
        else:
            groups = LatentEditor(network, choice, options).resamples(read, how, rngs)
        if count is not None:
            groups = candidates.distinct(groups, count)
            groups = groups if name == "context" else candidates.likeliest_first(network, groups)
        edits = Edits.of_rows(groups, how.prior.note)
        return edits if count else _like(edits, sentences)

    @overload
    def swap(
        self, a: str, b: str, variable: Variables, seed: Seed = ..., **options: Unpack[Swapping]
    ) -> Edit: ...
    @overload
    def swap(
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables,
        seed: Seed = ...,
        **options: Unpack[Swapping],
    ) -> Edits: ...
    def swap(
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables,
        seed: Seed = 0,
        *,
        faithful: bool = False,
        inflect: bool = True,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """a, with b's value of `variable`; with `faithful`, a text edit that gives a b's phrase.

        Lists are paired in order; a lone string is paired with every sentence of the other side.
        """
        options, network = checks.decoding(**decoding), self.network
        if faithful:
            ours, theirs = checks.paired([a, b], [self._written(a), self._written(b)])
            roles = self._role_map.as_roles(variable)
            return _like(text.swaps(network, self.editor, ours, theirs, roles, inflect), a, b)
        first, second = checks.paired([a, b], [checks.carried(x, network) for x in (a, b)])
        editor = LatentEditor(network, self._role_map.choose(variable), options)
        return _like(editor.swaps(first, second, _draws(seed).of(first)), a, b)

    def interpolate(
        self,
        a: Sentences,
        b: Sentences,
        variable: Variables | None = None,
        steps: int = 5,
        seed: Seed = 0,
        **decoding: Unpack[Decoding],
    ) -> Edits:
        """`steps` points on the line from a to b, both ends included, in all variables or some.

        Lists are paired as in `swap`. Each pair's points come in turn, with that pair's `row`.
        """
        first, second = checks.paired([a, b], [checks.carried(x, self.network) for x in (a, b)])
        steps = checks.whole_number("steps", steps, 2, checks.MOST_STEPS)
        choice, rngs = self._some_or_all(variable), _draws(seed).of(first)
        editor = LatentEditor(self.network, choice, checks.decoding(**decoding))
        return Edits.of_rows(editor.interpolations(first, second, steps, rngs))

    def direction(
        self, start: Sentences, end: Sentences, variable: Variables | None = None
    ) -> Direction:
        """The mean z of `end` less that of `start`: (variables, dimensions), and 0 outside
        `variable`. The lists needn't be pairs, though pairs leave out more of what else differs.
        """
        starts, ends = (checks.readable(side, self.network) for side in (start, end))
        if not (starts and ends):
            raise UserError("A direction needs a sentence or more in each of its two lists.")
        return directions.direction(self.network, starts, ends, self._some_or_all(variable).mask)

    @overload
    def move(
        self,
        sentences: str,
        direction: ArrayLike,
        amount: float = ...,
        seed: Seed = ...,
        **decoding: Unpack[Decoding],
    ) -> Edit: ...
    @overload
    def move(
        self,
        sentences: Iterable[str],
        direction: ArrayLike,
        amount: float = ...,
        seed: Seed = ...,
        **decoding: Unpack[Decoding],
    ) -> Edits: ...
    def move(
        self,
        sentences: Sentences,
        direction: ArrayLike,
        amount: float = 1.0,
        seed: Seed = 0,
        **decoding: Unpack[Decoding],
    ) -> Edit | Edits:
        """Adds `amount` times a direction to each sentence's z. A variable's spelling would bring
        the old words back, so it fades as the variable moves, and is gone after a step of length 1.
        `guided` keeps as much of it as brings the words nearest to the moved meaning.
        """
        along, (amount,) = checks.direction(direction, self.latent_shape), checks.finite([amount])
        read, options = checks.carried(sentences, self.network), checks.decoding(**decoding)
        choice = self._role_map.choose(np.flatnonzero(along.any(axis=1)).tolist())
        editor = LatentEditor(self.network, choice, options)
        return _like(editor.moves(read, along, amount, _draws(seed).of(read)), sentences)

    def traverse(
        self,
        sentence: Sentences,
        variable: Variables,
        dimension: int,
        values: Iterable[float] = (-3, -2, -1, 0, 1, 2, 3),
        seed: Seed = 0,
        **decoding: Unpack[Decoding],
    ) -> Edits:
        """The sentence with one dimension of `variable` set to each of `values`. As in `move`, the
        variable's spelling fades. Of a list, each sentence's edits come in turn, with its `row`.
        """
        read, choice = checks.carried(sentence, self.network), self._role_map.choose(variable)
        dimension = checks.whole_number("dimension", dimension, 0, self.latent_shape[1] - 1)
        editor = LatentEditor(self.network, choice, checks.decoding(**decoding))
        walks = editor.traversals(read, dimension, checks.finite(values), _draws(seed).of(read))
        return Edits.of_rows(walks)

    # Studies

    @overload
    def neighbours(
        self, sentences: str, corpus: Sentences, variable: Variables | None = ..., count: int = ...
    ) -> Neighbours: ...
    @overload
    def neighbours(
        self,
        sentences: Iterable[str],
        corpus: Sentences,
        variable: Variables | None = ...,
        count: int = ...,
    ) -> list[Neighbours]: ...
    def neighbours(
        self,
        sentences: Sentences,
        corpus: Sentences,
        variable: Variables | None = None,
        count: int = 5,
    ) -> Neighbours | list[Neighbours]:
        """The `count` distinct sentences of `corpus` whose meanings are nearest, in all variables
        or some: `Neighbours`, or a list of them. The latest corpus stays encoded for the next call.
        A sentence that lacks the role is no neighbour, and has none.
        """
        count = checks.whole_number("count", count, 1, checks.MOST_CANDIDATES)
        read, chosen = checks.readable(sentences, self.network), self._some_or_all(variable).mask
        found = self._index_of(corpus).nearest(read, chosen, count)
        return _like([Neighbours(map(Neighbour._make, near)) for near in found], sentences)

    def search(self, corpus: Sentences, *, count: int = 5, **phrases: str | None) -> Neighbours:
        """The `count` sentences of `corpus` whose roles are nearest to the phrases that you type,
        as in `search(corpus, subj="a doctor", verb="prescribed")`. The distance is the mean over
        those roles, and a sentence must have them all. The latest corpus stays encoded.
        """
        checks.with_a_frame(self.network, "search by role")
        count = checks.whole_number("count", count, 1, checks.MOST_CANDIDATES)
        typed = checks.typed_phrases(phrases)
        sentence, cut = typed_sentence(self.network, typed)
        if not self.network.can_read(sentence):
            raise UserError("These phrases are too long for this model. Shorten them.")
        chosen = np.isin(self.network.slot_names, [*typed])
        found = self._index_of(corpus).search(sentence, cut, chosen, count)
        return Neighbours(map(Neighbour._make, found))

    @overload
    def similarity(self, a: str, b: str) -> Similarity: ...
    @overload
    def similarity(self, a: Sentences, b: Sentences) -> Similarities: ...
    def similarity(self, a: Sentences, b: Sentences) -> Similarity | Similarities:
        """How alike a and b are, in each role and in all: a `Similarity`, or `Similarities`.

        Lists are paired as in `swap`. docs/meaning.md says how the total is made.
        """
        network = checks.with_a_frame(self.network, "compare by role")
        first, second = checks.paired([a, b], [checks.readable(x, network) for x in (a, b)])
        found, results = likeness(network, first, second), Similarities()
        for row, (total, cosines) in enumerate(zip(found.total, found.by_role, strict=True)):
            by_role = [None if np.isnan(cosine) else float(cosine) for cosine in cosines]
            results.append(
                Similarity(
                    first[row].text,
                    second[row].text,
                    float(total),
                    dict(zip(network.slot_names, by_role, strict=True)),
                    float(found.of_roles[row]),
                    None if found.of_whole is None else float(found.of_whole[row]),
                )
            )
        return _like(results, a, b)

    def probe(
        self,
        sentences: Sentences,
        labels: Mapping[str, Sequence[Any]],
        *,
        balanced: bool = False,
        seed: int = 0,
    ) -> "Probes":
        """How well a logistic regression reads each label from each variable's meaning, in five
        folds, beside two controls. `labels` has a column for each name; None or "" is no label.
        With `balanced`, every class counts the same.
        """
        from advae_jax.editing.probes import probe  # late, as it brings in scikit-learn

        if not isinstance(labels, Mapping) or not labels:
            raise UserError('Give the labels by name, as in {"tense": ["past", "present", ...]}.')
        read, seed = checks.readable(sentences, self.network), checks.whole_seed(seed)
        return probe(self.network, read, labels, self.variable_names(), bool(balanced), seed)

    def fit_prior(self, data: str | Path = "") -> None:
        """Gives this step a learned prior, and saves it in the workdir. The training text is read
        again, from `data` if it has moved.
        """
        from advae_jax.training.prior import fit_and_save  # late, as it brings in Optax

        if not (self.workdir and self.step):
            raise UserError("Only a trained step of a workdir can be given a prior.")
        if not self.network.prior:
            text = training_text(self.workdir, str(data))
            prior = fit_and_save(self.network, text, self.workdir, self.step)
            self._learned = self._learned._replace(prior=prior)
            self.network = dataclasses.replace(self.network, prior=prior)

    @property
    def priors(self) -> tuple[PriorName, ...]:
        """Those that `resample` can draw from in this model, its default first."""
        own: tuple[PriorName, ...] = (
            ("learned", "standard") if self.network.prior else ("standard",)
        )
        if "frame" not in self.network.slot_names:
            return own
        # A model that the parser taught has no claim to be unsupervised, so it may as well use T5.
        return ("context", *own) if self.settings.model.cutter == "parser" else (*own, "context")

    # Roles

    @property
    def roles(self) -> dict[str, int | None]:
        """Each role's variable: the one with the largest Γ_dec, or None if none moves it. In a
        model with a frame, the one that reads it.
        """
        return self._role_map.held()

    def variables(self, variable: Variables) -> list[int]:
        """The indices that an index, a role's name or a list of them stands for."""
        return list(self._role_map.choose(variable).variables)

    def variable_names(self) -> tuple[str, ...]:
        """`z0`, `z1 (subj)` and so on. Roles are named only if they are known already."""
        frame = {name: at for at, name in enumerate(self.network.slot_names) if name == "frame"}
        return variable_names(self.latent_shape[0], self._role_map.held(work_out=False) | frame)

    def export(
        self,
        folder: str | Path,
        credit: str = "",
        *,
        data: str | Path = "",
        allow_rare_words: bool = False,
    ) -> Path:
        """Writes a small model for inference, which `load` opens, into a new or empty folder.

        `credit` goes on its card: where the training text is from, and what its licence asks. That
        text is read again, from `data` if it has moved, so that no table keeps what is in under 10
        of its sentences. If the vocabulary has such words, the error lists them in its `words`.
        """
        from advae_jax.exporting.writing import export  # late, as it brings in Optax

        roles, target = self._role_map.scores, as_path(folder)
        return export(
            target, self._learned, self.network, roles, credit, str(data), allow_rare_words
        )

    # Shared by the above

    def _some_or_all(self, variable: Variables | None) -> Choice:
        everything = Choice(np.ones(self.latent_shape[0], bool), "all variables")
        return everything if variable is None else self._role_map.choose(variable)

    def _index_of(self, corpus: Sentences) -> Index:
        texts = corpus if isinstance(corpus, list) else checks.texts(corpus, "Corpus sentence")
        if not (self._index and self._index.texts == texts):
            self._index = Index(self.network, checks.texts(texts, "Corpus sentence"))
        return self._index

    def _to_encode(self, sentences: Sentences) -> Batch:
        read = checks.carried(sentences, self.network)
        reading.warn_of_unknown_words(self.network, read, "They are read as <unk>.")
        return self.network.batch(read)

    def _any_length(self, sentences: Sentences) -> list[Sentence]:
        return checks.as_sentences(sentences, self.network)

    def _written(self, sentences: Sentences) -> list[str]:
        return [sentence.text for sentence in self._any_length(sentences)]

    def _own_default(self) -> PriorName:
        """The learned prior, or else the standard one. A run that asked for the first is told."""
        if self.settings.train.learned_prior and self.step and not self.network.prior:
            advice = self.folder.how_to_get_a_prior(self.step)
            log.warning(f'{advice} Until then, draws are from the "standard" prior.')
        return "learned" if self.network.prior else "standard"

    def _prior(self, name: str) -> Prior:
        if name not in get_args(PriorName):
            raise unknown_name("prior", name, get_args(PriorName))
        if name == "learned" and name not in self.priors:
            raise UserError(self.folder.how_to_get_a_prior(self.step))
        if name not in self.priors:
            raise UserError("The context prior needs a model with a frame, such as `english`.")
        if name == "context":
            return self._context
        return LearnedPrior(self.network) if name == "learned" else Standard(self.network)

    @cached_property
    def _context(self) -> Prior:
        from advae_jax.priors.context import Context  # late, as it brings in the parser

        return Context(self.network)
