"""The context prior: T5 proposes a phrase for its place in a sentence, and the model encodes it.

`infilling.py` has T5's search, and `gaps.py` the rules that a phrase must pass. Where a distance is
wanted, `near.py` adds phrases with a near head word, which T5 only ranks.
"""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np

from advae_jax.cutting.interface import Cut
from advae_jax.data.sentence import Sentence
from advae_jax.errors import UserError
from advae_jax.inference.network import HostLatents, Network
from advae_jax.priors.gaps import Gap, gap_in, stems, words_of
from advae_jax.priors.infilling import NOISE, load_infiller
from advae_jax.priors.interface import Generators, Wanted
from advae_jax.priors.near import NearWords, Swaps
from advae_jax.syntax.reading import shared_reader
from advae_jax.syntax.roles import ROLES

INFILLER = "google-t5/t5-base"
DRAWS = 4  # that `Run` asks for, for each candidate that it needs
AIM = 20  # nats of T5's score that a phrase loses for each unit that it misses a wanted distance by
STRETCH = 6  # nats. A near word that T5 finds so much less likely than the old one seldom fits.
_AT_ONCE = 256  # sentences, which bounds the memory

Scored = dict[str, float]  # phrases, each with its score
Candidate = tuple[Sentence, tuple[str, ...]]  # the new sentence, and its new phrases


class Round(NamedTuple):
    beams: int
    of_verb: int  # the most pieces
    of_other: int
    least_need: int = 1  # it is left out unless so many candidates are needed


# A sentence takes part in a round only while it lacks candidates.
ROUNDS = (Round(16, 2, 5), Round(32, 3, 8), Round(128, 4, 8, least_need=10))


@dataclass
class _Search:
    """For one gap's candidates."""

    gap: Gap
    rng: np.random.Generator
    need: int
    distance: float | None
    near: Scored = field(default_factory=dict)  # they are tried with the first round's proposals
    found: list[tuple[Sentence, str]] = field(default_factory=list)
    heads: set[str] = field(default_factory=set)  # of those, in all their forms
    tried: set[str] = field(default_factory=set)

    def untried(self, scored: Scored) -> Iterator[str]:
        """The phrases that are worth cutting, the best first."""
        noisy = np.array([*scored.values()]) + self.rng.gumbel(0, NOISE, len(scored))
        for phrase in np.array([*scored], object)[np.argsort(-noisy)]:
            if phrase.lower() not in self.tried and self.is_new(phrase.split()[-1]):
                self.tried.add(phrase.lower())
                yield phrase

    def is_new(self, head: str) -> bool:
        return not stems(head.lower()) & self.heads


class Context:
    def __init__(self, network: Network) -> None:
        self.network, self.name = network, os.environ.get("ADVAE_INFILLER") or INFILLER
        near = ", or is a near word that T5 chose" * bool(network.settings.model.backbone)
        self.note = (
            f"The new phrase was proposed by T5 ({self.name}){near}; the model only encoded it."
        )
        self._reader, self._near_words = shared_reader(), NearWords(network)

    def sample(self, noise: HostLatents) -> HostLatents:
        raise UserError(
            'The context prior needs a sentence to read. To sample, use prior="learned" or '
            '"standard".'
        )

    def redraw(
        self, sentences: Sequence[Sentence], z: HostLatents, wanted: Wanted, rngs: Generators
    ) -> HostLatents:
        """A sentence's distinct candidates come best first, and then again. With none, its z stays.

        Several roles are drawn in turn, each in the sentence that the one before has left.
        """
        if wanted.chosen[len(ROLES) :].any():
            raise UserError(
                "The context prior redraws a role's phrase, and the frame is none. Choose among "
                f'{", ".join(ROLES)}, or use prior="learned" or "standard".'
            )
        drawn = np.repeat(z[:, None], wanted.each, axis=1)
        for start in range(0, len(sentences), _AT_ONCE):
            rows = slice(start, start + _AT_ONCE)
            groups = self._candidates(sentences[rows], wanted, rngs[rows])
            for own, best in zip(drawn[rows], self._encoded(groups, z[rows], wanted), strict=True):
                if len(best):
                    own[:] = best[np.arange(wanted.each) % len(best)]
        return drawn.reshape(-1, *z.shape[1:])

    def _candidates(
        self, sentences: Sequence[Sentence], wanted: Wanted, rngs: Generators
    ) -> list[list[Candidate]]:
        """The first role that is drawn gives the candidates. Each gets one phrase for any other."""
        groups: list[list[Candidate]] = [[(sentence, ())] for sentence in sentences]
        for role in (ROLES[slot] for slot in np.flatnonzero(wanted.chosen)):
            drafts = [(row, *draft) for row, group in enumerate(groups) for draft in group]
            gaps = self._gaps([sentence for _, sentence, _ in drafts], role)
            groups, searches = [[] for _ in sentences], {}
            for (row, sentence, phrases), gap in zip(drafts, gaps, strict=True):
                if gap and (gap.old or wanted.fill):
                    need = 1 if phrases else math.ceil(wanted.each / DRAWS)
                    searches[row, phrases] = _Search(gap, rngs[row], need, wanted.distance)
                elif gap:  # the role is absent, and stays so
                    groups[row].append((sentence, phrases))
            if wanted.distance is not None:
                self._near_round(list(searches.values()), wanted.distance)
            for one in ROUNDS:
                short = [s for s in searches.values() if len(s.found) < s.need >= one.least_need]
                if short:
                    self._round(short, one.beams, one.of_verb if role == "verb" else one.of_other)
            if wanted.distance is None and self.network.settings.model.backbone:  # a last resort
                self._near_round([search for search in searches.values() if not search.found], 0)
            for (row, phrases), search in searches.items():
                kept = search.found[: 1 if phrases else None]
                groups[row] += [(new, (*phrases, phrase)) for new, phrase in kept]
        return [[(new, phrases) for new, phrases in group if phrases] for group in groups]

    def _cuts(self, sentences: Sequence[Sentence]) -> Sequence[Cut]:
        assert self.network.cutter  # as it has a frame
        return self.network.cutter.cut(sentences)

    def _gaps(self, sentences: Sequence[Sentence], role: str) -> list[Gap | None]:
        clauses = self._reader.clauses([sentence.text for sentence in sentences])
        rows = zip(sentences, self._cuts(sentences), clauses, strict=True)
        return [gap_in(*row, role) for row in rows]

    def _distances(self, gap: Gap, phrases: Sequence[str]) -> np.ndarray:
        """Nearly what each would move the meaning by. To be sure, it would have to be parsed."""
        embedded = self.network.backbone.embed(list(map(gap.gist, [gap.old, *phrases])))
        return np.asarray(1 - embedded[1:] @ embedded[0])

    def _aimed(self, search: _Search, scored: Scored) -> Scored:
        """Scores count from the best, so that those of near words and of proposals compare."""
        if search.distance is None or not scored:
            return scored
        misses, best = (
            abs(self._distances(search.gap, [*scored]) - search.distance),
            max(scored.values()),
        )
        return {p: scored[p] - best - AIM * miss for p, miss in zip(scored, misses, strict=True)}

    def _near_round(self, searches: Sequence[_Search], distance: float) -> None:
        """Where most near words go far enough, they are tried at once. Where even the farthest
        falls well short, none is. In between, they compete with T5's own proposals.
        """
        at_once = []
        for search in searches:
            gap, swaps = search.gap, self._near_words.swaps(search.gap)
            reached = self._distances(gap, swaps.phrases)
            if distance < reached.max(initial=-1) + 0.15:
                search.near = self._aimed(search, self._scored(gap, swaps))
                at_once += [search] if distance <= np.median(reached) else []
        self._try_in_order([(search, search.untried(search.near)) for search in at_once])

    def _scored(self, gap: Gap, swaps: Swaps) -> Scored:
        """The plain prompt tells whether a word fits, and the primed one whether it is meant so.

        Only that tells "attempted" from "helped", for the "tried" of "He tried to lead me".
        """
        likelihoods, ends = load_infiller(self.name).likelihoods, (swaps.before, swaps.after)
        old, *plain = likelihoods(gap.prompt(*ends), [swaps.old, *swaps.words])
        if not (fitting := np.flatnonzero(np.array(plain) > old - STRETCH)).size:
            return {}
        primed = likelihoods(gap.primed(*ends), [swaps.words[at] for at in fitting])
        phrases = swaps.phrases
        return {phrases[at]: x + plain[at] / 2 for at, x in zip(fitting, primed, strict=True)}

    def _round(self, searches: Sequence[_Search], beams: int, pieces: int) -> None:
        prompts, rngs = [s.gap.prompt() for s in searches], [s.rng for s in searches]
        proposed, queues = load_infiller(self.name).propose(prompts, beams, pieces, rngs), []
        for search, proposals in zip(searches, proposed, strict=True):
            rising = sorted(proposals, key=lambda one: one.score)  # two may give the same phrase
            scored = {p: one.score for one in rising if (p := search.gap.phrase(one.text))}
            pool = search.near | self._aimed(search, scored)
            queues.append((search, islice(search.untried(pool), 2 * beams)))
        self._try_in_order(queues)

    def _try_in_order(self, queues: Sequence[tuple[_Search, Iterator[str]]]) -> None:
        """It keeps one more than is needed, in case the decoder or a text edit loses one."""
        while tries := [
            (search, phrase)
            for search, queue in queues
            if len(search.found) <= search.need
            for phrase in islice(queue, 1)
        ]:
            self._try(tries)

    def _try(self, tries: Sequence[tuple[_Search, str]]) -> None:
        """Keeps the phrases that the model can read, and that its cutter and the parser accept."""
        sentences = self.network.sentences(search.gap.filled(phrase) for search, phrase in tries)
        rows = [
            (search, phrase, new)
            for (search, phrase), new in zip(tries, sentences, strict=True)
            if self._can_read(new, search.gap.sentence)
        ]
        cuts = zip(rows, self._cuts([new for *_, new in rows]), strict=True)
        rows = [
            (s, text, new) for (s, text, new), cut in cuts if s.gap.is_cut_alike(text, new, cut)
        ]
        clauses = self._reader.clauses([new.text for *_, new in rows])
        for (search, phrase, new), clause in zip(rows, clauses, strict=True):
            if (head := search.gap.head(phrase, clause)) and search.is_new(head):
                search.found.append((new, phrase))
                search.heads |= stems(head)

    def _can_read(self, new: Sentence, old: Sentence) -> bool:
        is_known = all(word in self.network.vocabulary for word in {*new.words} - {*old.words})
        return is_known and self.network.can_read(new)

    def _encoded(
        self, groups: Sequence[Sequence[Candidate]], z: HostLatents, wanted: Wanted
    ) -> list[HostLatents]:
        """Each candidate's z. One whose phrase the decoder would get wrong is dropped, unless all
        are so.
        """
        flat, counts = [one for group in groups for one in group], list(map(len, groups))
        edited = np.repeat(z, counts, axis=0)
        if not flat:
            return [edited] * len(groups)
        edited[:, wanted.chosen] = self.network.means([new for new, _ in flat])[:, wanted.chosen]
        written = self.network.generate(edited, ban_unknown=wanted.ban_unknown)
        is_right = [
            all(_has(sentence.text, phrase) for phrase in phrases)
            for (_, phrases), sentence in zip(flat, written, strict=True)
        ]
        rows = (range(*ends) for ends in pairwise(accumulate(counts, initial=0)))
        return [edited[[row for row in own if is_right[row]] or [*own]] for own in rows]


def _has(text: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(text))} "
