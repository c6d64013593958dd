"""Fits the role cutter's automaton to plain text, by expectation maximisation in small steps.

The weights are renewed after every few sentences, so that one pass over much text is enough.
"""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from advae_jax.cutting.automaton import (
    Automaton,
    expected_counts,
    move_table,
    related_kinds,
    shares,
)
from advae_jax.cutting.hmm import LEAST_MOVE, one_thread
from advae_jax.cutting.lexicon import Lexicon, PerEntry, Usage
from advae_jax.cutting.role_grammar import role_moves
from advae_jax.cutting.role_kinds import FAMILIES, ByKind, first_guess, limits
from advae_jax.cutting.spelling import SIGNS
from advae_jax.data.batches import grouped

Table = Float[np.ndarray, "entries kinds"]
Rows = Sequence[Sequence[int]]

STEPS, TOKENS_A_STEP, MOST_PASSES = 40, 25_000, 12
GUESS_FLOOR = 0.003
# How hard each step pushes a word towards the family of kinds (nouns, verbs, ...) that it is most
# used in. At 0, not at all.
LEANING = 0.5
# The grammar's own weights keep the moves from drifting. They count as this many moves out of each
# state, and then make up this share of the result.
MOVE_SMOOTHING, GRAMMAR_SHARE = 5, 0.2
ANY_WORD = 0.3  # the kind "any" has every word, at this share of its frequency
LEAST_WORD = 1e-12  # products of smaller numbers underflow, which is slow
# To be a dummy subject, like "there", a word must be followed by each form of "be" at least this
# often, as a share of how often that form stands for "be" at all.
DUMMY_MATCH = 0.35


def _table(by_kind: ByKind, kinds: Sequence[str]) -> Table:
    return np.column_stack([by_kind[kind] for kind in kinds]).astype(np.float32)


def _word_model(
    usage: Usage, lexicon: Lexicon, kinds: Sequence[str]
) -> tuple[Table, Callable[[Table], Table]]:
    """The first weights of the words, and the function that makes new ones from counts."""
    guess = first_guess(usage, lexicon)
    limit = _table(limits(usage, guess), kinds)
    prior = shares((_table(guess, kinds) + GUESS_FLOOR) * limit, 1)
    related = related_kinds(kinds, FAMILIES).astype(np.float32)
    uses = usage.uses[:, None].astype(np.float32)
    ending_of = Lexicon([], lexicon.endings, []).index()
    ending = np.array([*map(ending_of, lexicon.words), *range(len(lexicon.endings) + 1)])

    def weights(kinds_of_entry: Table) -> Table:
        words = shares(kinds_of_entry * uses, 0) * limit
        words[:, kinds.index("any")] = ANY_WORD * shares(uses[:, 0], 0)
        return words + np.float32(LEAST_WORD)

    def from_counts(counts: Table) -> Table:
        """As if each word had two more uses: one as guessed, one as others with its ending."""
        counts = (counts * [kind != "any" for kind in kinds]).astype(np.float32)
        votes = counts / (counts.sum(axis=1, keepdims=True) + 2)  # about one for each word
        by_ending = np.column_stack([np.bincount(ending, column) for column in votes.T])
        by_ending = shares(by_ending + shares(by_ending.sum(axis=0) + 1, 0), 1).astype(np.float32)
        mixed = shares(counts + prior + by_ending[ending] * limit, 1)
        return weights(shares(mixed * (mixed @ related + 1e-6) ** LEANING, 1))

    return weights(prior), from_counts


def _dummies(rows: Rows, lexicon: Lexicon, be: PerEntry) -> list[str]:
    """The opener, if any, that like "there" precedes each of the three commonest forms of "be".

    A real subject agrees with only some of them.
    """
    firsts, seconds = np.array([row[:2] for row in rows if len(row) > 1], int).reshape(-1, 2).T
    opens = np.bincount(firsts, minlength=len(be)) + 50
    whole = [entry for entry, word in enumerate(lexicon.words) if word.isalpha()]  # not "'s"
    matches = [
        np.bincount(firsts[seconds == form], minlength=len(be)) / opens / be[form]
        for form in sorted(whole, key=lambda entry: -be[entry])[:3]
    ]
    match = np.min(matches, axis=0)[: len(lexicon.words)]
    best = lexicon.words[match.argmax()]
    return [best] if match.max() > DUMMY_MATCH and best not in SIGNS else []


@one_thread
def fit_automaton(rows: Rows, lexicon: Lexicon) -> tuple[Automaton, list[str]]:
    """Also gives the words that only hold the subject's place."""
    states, grammar = move_table(role_moves())
    grammar = shares(grammar, 1)
    kinds = sorted({state.kind for state in states})
    words, from_counts = _word_model(Usage(rows, lexicon), lexicon, kinds)
    automaton = Automaton(
        grammar,
        words,
        np.array([kinds.index(state.kind) for state in states]),
        np.array([state.phrase for state in states]),
        np.zeros(len(states), bool),
    )
    rows = sorted(rows, key=len)  # so that each part has its share of every length
    parts = max(1, round(sum(map(len, rows)) / TOKENS_A_STEP))
    moved, seen = np.zeros(grammar.shape), np.zeros(words.shape)
    for step in range(min(STEPS, MOST_PASSES * parts)):
        floored = automaton._replace(moves=automaton.moves + LEAST_MOVE)
        moves, counts = expected_counts(floored, grouped(rows[step % parts :: parts]))
        kept = step / (step + 4)  # the early counts came from poor weights
        moved, seen = kept * moved + moves * (grammar > 0), kept * seen + counts
        learned = shares(moved + MOVE_SMOOTHING * grammar, 1)
        automaton = automaton._replace(
            moves=(1 - GRAMMAR_SHARE) * learned + GRAMMAR_SHARE * grammar,
            words=from_counts(seen),
        )
    dummies = _dummies(rows, lexicon, automaton.words[:, kinds.index("be")])
    return automaton, dummies
