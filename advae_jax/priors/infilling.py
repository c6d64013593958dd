"""T5 fills gaps in sentences, by a beam search with noise.

Each beam also says how likely the gap is to end there, so every beam of every step is a proposal.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import jax
import msgspec
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.special import log_softmax
from tokenizers.models import Unigram

from advae_jax.models.pretrained import hub
from advae_jax.models.pretrained.t5 import T5, UNSEEN, Tree
from advae_jax.priors.interface import Generators

ADVICE = (
    "Set ADVAE_INFILLER to the name or the folder of a T5 (config.json, tokenizer.json and "
    'model.safetensors), or use prior="learned" or "standard", which need no download.'
)
NEXT_PIECES = 64  # that a beam may go on with. Many are ruled out, such as all pronouns.
# By likelihood alone, short and common phrases would always win. So a score forgives this share of
# a phrase's rarity, and this many nats for each word.
RARITY, EACH_WORD = 0.5, 0.7
LEAST_LIKELIHOOD = -15.0  # what T5 finds less likely is nearly always nonsense
NOISE = 0.3  # the scale of the Gumbel noise on scores, which makes seeds differ
ROWS = 128  # beams in a batch
_SPACE = "▁"
_OF_WORDS = re.compile(r"▁?([^\W_]|['’$%-])*")


class Prompt(NamedTuple):
    before: str
    after: str
    may_begin: Callable[[str], bool]  # whether a phrase may start with this text


class Proposal(NamedTuple):
    text: str
    likelihood: float  # T5's log probability that this, and no more, fills the gap
    rarity: float  # −log probability of its rarest piece, in any text

    @property
    def score(self) -> float:
        return self.likelihood + RARITY * self.rarity + EACH_WORD * len(self.text.split())


class Beam(NamedTuple):
    so_far: Proposal  # without the end's probability, and with the space that it starts with
    places: tuple[int, ...]  # in the tree, its own last
    piece: int


@dataclass
class _Search:
    prompt: Prompt
    rng: np.random.Generator
    beams: Sequence[Beam]
    found: list[Proposal] = field(default_factory=list)

    def finish(self, ends: Float[np.ndarray, " beams"]) -> None:
        """Each beam is a proposal, with the log probability that the gap ends after it."""
        for ((text, likelihood, rarity), _, _), end in zip(self.beams, ends, strict=False):
            if text[-1:].strip() and likelihood + end > LEAST_LIKELIHOOD:
                self.found.append(Proposal(text.strip(), float(likelihood + end), rarity))

    def allows(self, beam: Beam) -> bool:
        """A phrase starts a word, unless a quotation mark or a bracket comes just before it."""
        text = beam.so_far.text
        starts_word = text[0] == " " or self.prompt.before[-1:].strip()
        return bool(starts_word) and "  " not in text and self.prompt.may_begin(text)


@partial(jax.jit, static_argnums=2)
def _likeliest(
    logits: Float[Array, "sentences beams vocabulary"], bans: Float[Array, " vocabulary"], end: int
) -> tuple[Float[Array, "sentences beams next"], Int[Array, "sentences beams next"], Array]:
    """The next pieces with their log probabilities, and that of the gap's end."""
    total = jax.nn.logsumexp(logits, axis=-1)
    best, pieces = jax.lax.top_k((logits + bans).reshape(-1, len(bans)), NEXT_PIECES)
    shape = (*total.shape, -1)
    return best.reshape(shape) - total[..., None], pieces.reshape(shape), logits[..., end] - total


def _batches(order: Sequence[int], size: int) -> Iterator[tuple[Sequence[int], int]]:
    """Rows, and the number that they are padded to. There are two sizes, so little is compiled."""
    for start in range(0, len(order), size):
        if len(rows := order[start : start + size]) > size // 3:
            yield rows, size
        else:
            yield from (([row], 1) for row in rows)


class Infiller:
    def __init__(self, name: str) -> None:
        config, self._tokenizer, weights, _ = hub.load(name, "t5", ADVICE)
        try:
            self._model, ids = T5.of(config, weights), self._tokenizer.get_vocab()
            start, self._unknown, self._last = ids["<pad>"], ids["<unk>"], ids["</s>"]
            self._gap, self._end, self._stop = ids["<extra_id_0>"], ids["<extra_id_1>"], ids["."]
        except KeyError as error:
            raise hub.cannot_load(name, f"it has no {error}", ADVICE) from error
        if not isinstance(self._tokenizer.model, Unigram):
            raise hub.cannot_load(name, "its tokeniser isn't T5's", ADVICE)
        # A unigram tokeniser stores each piece's log probability in the text that it learned from.
        known = msgspec.json.decode(self._tokenizer.to_str())["model"]["vocab"]
        known += [("<>", 0.0)] * (len(self._model.embeddings) - len(known))
        self._texts = [piece.replace(_SPACE, " ") for piece, _ in known]
        self._rarities = [-score for _, score in known]
        self._markers = set(self._tokenizer.get_added_tokens_decoder())
        of_words = [bool(_OF_WORDS.fullmatch(piece)) for piece, _ in known]
        self._bans = jax.device_put(np.where(of_words, np.float32(0), UNSEEN))
        # Every answer opens with the start marker and the gap's. Only the second has children.
        empty = Proposal("", 0.0, 0.0)
        self._opening = [Beam(empty._replace(likelihood=-np.inf), (0,), start)]
        self._opening.append(Beam(empty, (0, 1), self._gap))

    def _pieces(self, text: str) -> list[int]:
        """A marker in the user's text, such as "</s>", is no marker."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [self._unknown if piece in self._markers else piece for piece in ids]

    def _ids(self, prompt: Prompt) -> list[int]:
        """In T5's training, a text never began with a gap, and always ended with one."""
        before, after = self._pieces(prompt.before.strip()), self._pieces(prompt.after.strip())
        if after and self._texts[after[0]] == " " and prompt.after[0] != " ":
            del after[0]  # the tokeniser starts every text with a space
        return [self._stop, *before, self._gap, *after, self._end, self._last]

    def propose(
        self, prompts: Sequence[Prompt], width: int, steps: int, rngs: Generators
    ) -> list[list[Proposal]]:
        """For each prompt, texts of up to `steps` pieces: at most `width` of each length."""
        ids = list(map(self._ids, prompts))
        found: dict[int, list[Proposal]] = {}
        own = [rng.spawn(1)[0] for rng in rngs]  # so that batches can't change the order of draws
        depths = np.concatenate([[0, 1], np.repeat(np.arange(steps) + 2, width)])
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        for rows, size in _batches(order, max(ROWS // width, 1)):
            tree = self._encoded([ids[row] for row in rows], size, depths)
            searches = [_Search(prompts[row], own[row], self._opening) for row in rows]
            self._search(searches, tree, size, width)
            found.update(zip(rows, (search.found for search in searches), strict=True))
        return [found[row] for row in range(len(ids))]

    def likelihoods(self, prompt: Prompt, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
        """T5's log probability that each text, and no more, fills the gap."""
        start, gap = (beam.piece for beam in self._opening)
        answers = [(start, gap, *self._pieces(text), self._end) for text in texts]
        starts = dict.fromkeys(one[:n] for one in answers for n in range(1, len(one)))
        nodes = {node: place for place, node in enumerate(starts)}
        pieces, depths = np.zeros((2, -(-len(nodes) // 32) * 32), np.int32)
        sees = np.zeros((len(pieces), len(pieces)), bool)
        for node, place in nodes.items():
            pieces[place], depths[place] = node[-1], len(node) - 1
            sees[place, [nodes[node[: n + 1]] for n in range(len(node))]] = True
        tree = self._encoded([self._ids(prompt)], 1, depths)
        logits = np.asarray(self._model.grow(tree, pieces[None], sees[None])[0][0])
        log_p = log_softmax(logits[: len(nodes)], axis=-1)
        return np.array([sum(log_p[nodes[a[:n]], a[n]] for n in range(2, len(a))) for a in answers])

    def _encoded(self, ids: Sequence[list[int]], size: int, depths: np.ndarray) -> Tree:
        """`size` trees, for prompts that are padded to few lengths."""
        lengths = np.array([*map(len, ids)] + [1] * (size - len(ids)))
        padded = np.zeros((size, -(-lengths.max() // 16) * 16), np.int32)
        for line, own in zip(padded, ids, strict=False):
            line[: len(own)] = own
        return self._model.encode(padded, lengths, depths)

    def _search(self, searches: Sequence[_Search], tree: Tree, size: int, width: int) -> None:
        """Grows the trees by a level at a time, until they are full or no beam is left."""
        while tree.filled < len(tree.depths) and any(search.beams for search in searches):
            pieces = np.zeros((size, width if tree.filled else len(self._opening)), np.int32)
            sees = np.zeros((*pieces.shape, len(tree.depths)), bool)
            for row, search in enumerate(searches):
                for at, beam in enumerate(search.beams):
                    pieces[row, at], sees[row, at, beam.places] = beam.piece, True
            logits, tree = self._model.grow(tree, pieces, sees)
            results = jax.device_get(_likeliest(logits, self._bans, self._end))
            for search, odds, nexts, ends in zip(searches, *results, strict=False):
                search.finish(ends)
                kept = islice(filter(search.allows, self._children(search, odds, nexts)), width)
                search.beams = [
                    beam._replace(places=(*beam.places, place))
                    for place, beam in enumerate(kept, tree.filled)
                ]

    def _children(self, search: _Search, odds: np.ndarray, pieces: np.ndarray) -> Iterator[Beam]:
        """Each beam with each of its next pieces, the likeliest first but for noise."""
        so_far = np.array([beam.so_far.likelihood for beam in search.beams])
        likelihoods = so_far[:, None] + odds[: len(so_far)]
        order = np.argsort(-likelihoods - search.rng.gumbel(0, NOISE, likelihoods.shape), axis=None)
        for index in order[likelihoods.flat[order] > LEAST_LIKELIHOOD]:
            at = divmod(index, NEXT_PIECES)
            ((text, _, rarity), places, _), piece = search.beams[at[0]], pieces[at]
            rarity = max(rarity, self._rarities[piece])
            yield Beam(Proposal(text + self._texts[piece], likelihoods[at], rarity), places, piece)


@lru_cache(1)
def load_infiller(name: str) -> Infiller:
    """One copy for all the models of a process."""
    return Infiller(name)
