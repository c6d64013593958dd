"""Fits the role cutter's automaton to plain text, by expectation maximisation in small steps."""

import os
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from advae_jax.cutting.automaton import Automaton, expected_counts, grouped, shares
from advae_jax.cutting.grammar import EDGE
from advae_jax.cutting.hmm import one_thread
from advae_jax.cutting.lexicon import Lexicon, PerEntry, Usage, ramp
from advae_jax.cutting.role_grammar import role_moves
from advae_jax.cutting.spelling import ASKS, BREAK, COMMA, NAME, NUMBER, SIGNS

def P(name, default):
    return float(os.environ.get(name, default))

Table = Float[np.ndarray, "entries kinds"]
FORMS = "finite", "base", "gerund", "participle"
NOMINAL = {"modifier", "noun", "plural", "name", "adjective", "number", "doer", "doers"}
OPEN = NOMINAL | {"adverb", "opener", "closer", "any"}
MARK_KINDS = {COMMA: "comma", BREAK: "break", ASKS: "asks"}
SIGN_KINDS = {NAME: "name", NUMBER: "number"} | MARK_KINDS


def family(kind: str) -> str:
    if kind.split()[0] in FORMS:
        return "verb"
    return "nominal" if kind in NOMINAL else {"noun link": "link", "opener": "adverb", "degree": "adverb", "closer": "adverb"}.get(kind, kind)


def first_guess(usage: Usage, lexicon: Lexicon, seeds=None) -> dict[str, PerEntry]:
    old = usage.first_guess()
    def only(*signs):
        return np.isin(np.arange(len(lexicon)), [SIGNS.index(s) for s in signs]).astype(float)
    word = 1 - only(*SIGNS)
    old = {k: v * word for k, v in old.items()}
    nxt, before, common = usage.next_word, usage.word_before, usage.common * word
    begins = usage.first / (usage.uses + 1)
    final = usage.last / (usage.uses + 1) + nxt(only(COMMA, BREAK))
    nominal, determiner = old["modifier"], old["determiner"]
    function = common * (1 - nominal)
    leads = ramp(nxt(np.maximum(determiner, nominal)), 0.2, 0.5)
    pronoun = function * ramp(begins, 0.03, 0.2) * (1 - leads) * (1 - ramp(before(determiner), 0.02, 0.1))
    pronoun *= 1 - ramp(nxt(pronoun), 0.05, 0.15)
    pronoun *= 1 - ramp(nxt(only(COMMA)), 0.1, 0.3)
    finite = ramp(before(pronoun), 0.02, 0.15) * word
    helper = finite * common
    verbal = (1 - nominal) * (1 - common) * word
    plain = function * (1 - finite) * (1 - determiner) * (1 - pronoun)
    unfinal = 1 - ramp(final, 0.03, 0.15)
    clausal = ramp(nxt(pronoun), 0.03, 0.25)
    link = plain * unfinal * ramp(nxt(determiner), 0.03, 0.2) * (1 - clausal)
    modal = helper * (1 - ramp(nxt(determiner), 0.01, 0.06))
    base = ramp(before(modal), 0.01, 0.1) * word * (1 - finite * common)
    be = helper * ramp(nxt(determiner), 0.02, 0.1)
    helped = ramp(before(be), 0.03, 0.2) * verbal
    guess = {
        "determiner": determiner, "modifier": nominal * (1.1 - ramp(final, 0.05, 0.3)),
        "noun": nominal * ramp(final, 0, 0.2), "plural": (1-common) * (1 - finite) * ramp(final, 0, 0.2) * (1.05 - ramp(before(determiner), 0.1, 0.4)) * word,
        "name": 0 * word, "number": 0.1 * function * leads,
        "possessive": np.array([w.startswith("'") for w in lexicon.words] + [0] * (len(lexicon.endings) + 1)) * leads,
        "lone": function * (1 - finite) * ramp(final, 0.03, 0.2) * ramp(before(link), 0.03, 0.2),
        "pronoun": pronoun, "modal": modal, "be": be, "have": be * 0.3 + helper * 0.1,
        "being": base * common, "adverb": plain * ramp(before(helper), 0.1, 0.4) * (1 - link),
        "closer": word * (1 - nominal) * (1 - finite) * ramp(final, 0.15, 0.5) * (1 - ramp(before(link), 0.05, 0.2)), "any": 0 * word,
        "degree": plain * ramp(before(be), 0.05, 0.3) * leads,
        "opener": (1 - nominal) * ramp(begins, 0.05, 0.3) * ramp(nxt(only(COMMA) + pronoun), 0.1, 0.4),
        "adjective": P("ADJ", 0) * helped * ramp(final, 0.05, 0.3) + 0.1 * nominal * ramp(before(be), 0.02, 0.1),
        "particle": plain * ramp(final, 0.03, 0.2) * ramp(nxt(link), 0.05, 0.2),
        "link": link, "noun link": link * ramp(before(nominal), 0.6, 0.85),
        "infinitive": plain * unfinal * ramp(nxt(base), 0.1, 0.3),
        "coordinator": plain * unfinal * ramp(before(only(COMMA)), 0.05, 0.3) * common ** 4,
        "subordinator": plain * clausal,
        "relative": function * (1 - finite) * ramp(nxt(finite), 0.1, 0.3) * (1 - ramp(begins, 0.05, 0.15)),
        "asking": function * (1 - finite) * ramp(before(only(ASKS)), 0.01, 0.1),
    }
    forms = {"finite": finite * (1 - common), "base": base * (1 - common), "gerund": helped * (1 - finite) + 0.3 * verbal * (1-finite) * (1-base) * ramp(before(link), 0.05, 0.2), "participle": helped}
    guess["doer"], guess["doers"] = guess["modifier"], guess["modifier"] + guess["plural"]
    takes = ramp(nxt(determiner), 0.05, 0.3)
    uses = {"transitive": takes + 0.05, "intransitive": 1.05 - takes, "saying": ramp(nxt(pronoun + guess["relative"]), 0.05, 0.3) + 0.01}
    guess |= {f"{f} {u}": (a + 0.03 * verbal) * b for f, a in forms.items() for u, b in uses.items()}
    guess = {k: v * word for k, v in guess.items()}
    for sign, kind in SIGN_KINDS.items():
        guess[kind] = guess.get(kind, 0) + only(sign)
    return guess


@one_thread
def fit_automaton(rows: Sequence[Sequence[int]], lexicon: Lexicon, usage=None, seeds=None) -> Automaton:
    grammar = role_moves()
    states = sorted({state for move in grammar for state in move} - {EDGE})
    nodes = {state: at for at, state in enumerate([*states, EDGE])}
    first_moves = np.zeros((len(nodes), len(nodes)))
    for (a, b), weight in grammar.items():
        first_moves[nodes[a], nodes[b]] = weight
    first_moves = shares(first_moves, 1)
    kinds = sorted({state.kind for state in states})
    related = np.array([[family(a) == family(b) for a in kinds] for b in kinds], np.float32)
    form = lambda k: k.split()[0] if family(k) == "verb" else "nominal" if k in NOMINAL - {"adjective"} else k
    same_form = np.array([[form(a) == form(b) for a in kinds] for b in kinds], np.float32)
    usage = usage or Usage(rows, lexicon)
    guess = first_guess(usage, lexicon)
    suits = np.column_stack([guess[kind] + P("FLOOR", 0.003) for kind in kinds])
    limits = np.column_stack([usage.limit("finite transitive" if family(k) == "verb" else "noun" if k in OPEN else "link") for k in kinds])
    limits[:, kinds.index("name")] = (1 - usage.common) ** P("NAMEP", 10)
    limits[:, [family(k) == "verb" for k in kinds]] **= P("VERBP", 1)
    limits[:, kinds.index("opener")] *= (1 - ramp(guess["determiner"], 0, 0.5) * P("OPD", 1)) + 1e-4
    limits[:, kinds.index("pronoun")] *= 1 - 0.999 * ramp(guess["modifier"] + guess["noun"], 0.2, 0.8) * P("PRN", 0)
    after_be = usage.word_before(ramp(guess["be"] * usage.common, 0, 0.1 ))
    after_pronoun = usage.word_before(guess["pronoun"])
    odds = ((after_pronoun + 0.002) / (after_be + 0.002)).clip(0, 1)
    limits[:, [k.startswith("finite") for k in kinds]] *= odds[:, None] ** P("FIN", 0)
    limits[:, kinds.index("finite saying")] *= (0.05 + ramp(usage.next_word(guess["pronoun"] + guess["relative"]), 0.02, 0.2)) ** P("SAY", 1)
    limits[:, kinds.index("adjective")] *= (1.01 - ramp(usage.next_word(guess["determiner"]), 0.02, 0.1)) ** P("ADJD", 1)
    limits[:, kinds.index("adjective")] *= (0.05 + ramp(usage.word_before(guess["determiner"]), 0.0, 0.2)) ** P("ADJN", 1)
    limits[:, [kinds.index(k) for k in MARK_KINDS.values()]] = 1e-6
    for sign, kind in SIGN_KINDS.items():
        limits[SIGNS.index(sign)] = 1e-6
        limits[SIGNS.index(sign), kinds.index(kind)] = 1
    limits = limits.astype(np.float32)
    index = Lexicon([], lexicon.endings, []).index()
    ending = np.array([*map(index, lexicon.words), *range(len(lexicon.endings) + 1)])
    uses = usage.uses[:, None].astype(np.float32)
    prior = shares(suits * limits, 1).astype(np.float32)
    automaton = Automaton(
        first_moves, shares(prior * uses, 0) * limits + 1e-12,
        np.array([kinds.index(s.kind) for s in states]), np.array([s.phrase for s in states]), np.zeros(len(states), bool))
    if P("STEPS", 40) == 0:
        return automaton
    from scipy import sparse
    to_ending = sparse.csr_array((np.ones(len(ending), np.float32), (ending, np.arange(len(ending)))))
    rows = sorted(rows, key=len)
    total = sum(map(len, rows))
    parts = max(1, round(total / P("BATCH", 25000)))
    moves, words = 0, 0
    for step in range(int(P("STEPS", 40))):
        m, w = expected_counts(automaton, grouped(rows[step % parts :: parts]))
        if "any" in kinds:
            w[:, kinds.index("any")] = 0
        keep = min(P("KEEP", 0.95), step / (step + P("FORGET", 4)))
        moves, words = keep * moves + m, keep * words + w.astype(np.float32)
        seen = words.sum(1, keepdims=True)
        types = to_ending @ (words / (seen + 2)) 
        by_ending = shares(types + shares(types.sum(0), 0), 1)[ending]
        mix = words + P("END", 1) * by_ending * limits + P("PRIOR", 1) * prior + P("STICK", 0) * seen * prior
        mix = shares(mix, 1)
        mix = shares(mix * ((by_ending @ same_form + 1e-6) ** (P("ENDP", 0) * (1 - usage.common[:, None]) ** 2)).astype(np.float32), 1)
        mix = shares(mix * (mix @ same_form + 1e-6) ** P("FORMP", 0), 1)
        mix = shares(mix * (mix @ related + 1e-6) ** P("LEAN", 0.6), 1)
        automaton = automaton._replace(
            moves=(1 - P("FIX", 0.1)) * shares(moves + P("MS", 5) * first_moves, 1) + P("FIX", 0.1) * first_moves,
            words=shares(mix * uses, 0) * limits + 1e-12,
        )
        if "any" in kinds:
            automaton.words[:, kinds.index("any")] = shares(uses[:, 0], 0) * P("ANY", 0.3)
    fit_automaton.__dict__.update(); global LAST; LAST = (kinds, states, mix * uses, moves)
    return automaton
