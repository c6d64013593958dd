"""What counting says about the role cutter's kinds of word, before it has read a sentence.

`lexicon.py` finds the determiners and the nouns. Each further kind is guessed from its neighbours
among those found before it. The guesses are rough, and the fit corrects them.
"""

from collections.abc import Mapping

import numpy as np

from advae_jax.cutting.lexicon import Lexicon, PerEntry, Usage, ramp
from advae_jax.cutting.role_grammar import USES
from advae_jax.cutting.spelling import ASKS, BREAK, COMMA, SIGNS

ByKind = Mapping[str, PerEntry]

FORMS = "finite", "base", "gerund", "participle"
VERBS = {f"{form} {use}" for form in FORMS for use in USES}
NOMINALS = {"modifier", "noun", "plural", "name", "adjective", "number"}
# Kinds in one family have much the same words. Any other kind is a family by itself.
FAMILIES = (NOMINALS, VERBS, {"link", "noun link"}, {"adverb", "opener", "closer", "degree"})
OPEN = {*NOMINALS, "adverb", "opener", "closer", "any"}  # these take rare words freely
NEVER = 1e-6


def _signs(usage: Usage, *signs: str) -> PerEntry:
    """1 at these signs' entries, which a lexicon has first."""
    return np.isin(np.arange(len(usage.uses)), list(map(SIGNS.index, signs))).astype(float)


def first_guess(usage: Usage, lexicon: Lexicon) -> ByKind:
    """How well each entry suits each kind, from 0 to about 1."""

    def before(kind: PerEntry, low: float, high: float) -> PerEntry:
        """How often an entry comes before that kind, on a scale from `low` to `high`."""
        return ramp(usage.next_word(kind), low, high)

    def after(kind: PerEntry, low: float, high: float) -> PerEntry:
        return ramp(usage.word_before(kind), low, high)

    word, comma = 1 - _signs(usage, *SIGNS), _signs(usage, COMMA)
    found, common = usage.first_guess(), usage.common * word
    nominal, determiner = found["modifier"] * word, found["determiner"] * word
    begins = usage.first / (usage.uses + 1)
    ends = usage.last / (usage.uses + 1) + usage.next_word(_signs(usage, COMMA, BREAK))
    final, leading = ramp(ends, 0.03, 0.2), before(np.maximum(determiner, nominal), 0.2, 0.5)
    function_word, content_word = common * (1 - nominal), word * (1 - common)

    pronoun = function_word * ramp(begins, 0.03, 0.2) * (1 - leading)
    pronoun *= 1 - after(determiner, 0.02, 0.1)
    pronoun *= (1 - before(pronoun, 0.05, 0.15)) * (1 - before(comma, 0.1, 0.3))  # not "however"
    finite = word * after(pronoun, 0.02, 0.15)
    helper, verbal = finite * common, content_word * (1 - nominal)
    modal = helper * (1 - before(determiner, 0.01, 0.06))
    be = helper * before(determiner, 0.02, 0.1)
    base, helped = word * after(modal, 0.01, 0.1) * (1 - helper), verbal * after(be, 0.03, 0.2)

    other = function_word * (1 - finite) * (1 - determiner) * (1 - pronoun)
    joining, clausal = other * (1 - ramp(ends, 0.03, 0.15)), before(pronoun, 0.03, 0.25)
    link = joining * before(determiner, 0.03, 0.2) * (1 - clausal)
    linked, unhelping = after(link, 0.05, 0.2), function_word * (1 - finite)
    relative = unhelping * before(finite, 0.1, 0.3) * (1 - ramp(begins, 0.05, 0.15))
    noun = ramp(ends, 0, 0.2)
    clitics = [entry for entry, text in enumerate(lexicon.words) if text.startswith("'")]

    guess = {
        "determiner": determiner,
        "modifier": nominal * (1.1 - ramp(ends, 0.05, 0.3)),
        "noun": nominal * noun,
        "plural": content_word * noun * (1 - finite) * (1.05 - after(determiner, 0.1, 0.4)),
        "number": 0.1 * function_word * leading,
        "possessive": np.isin(np.arange(len(lexicon)), clitics) * leading,
        "adjective": 0.1 * nominal * after(be, 0.02, 0.1),
        "pronoun": pronoun,
        "lone": unhelping * final * after(link, 0.03, 0.2),
        "modal": modal,
        "be": be,
        "have": 0.3 * be + 0.1 * helper,
        "being": base * common,
        "adverb": other * after(helper, 0.1, 0.4) * (1 - link),
        "degree": other * after(be, 0.05, 0.3) * leading,
        "opener": (1 - nominal) * ramp(begins, 0.05, 0.3) * before(comma + pronoun, 0.1, 0.4),
        "closer": (1 - nominal) * (1 - finite) * ramp(ends, 0.15, 0.5) * (1 - linked),
        "particle": other * final * before(link, 0.05, 0.2),
        "link": link,
        "noun link": link * after(nominal, 0.6, 0.85),
        "infinitive": joining * before(base, 0.1, 0.3),
        "coordinator": joining * after(comma, 0.05, 0.3) * common**4,
        "subordinator": other * clausal,
        "relative": relative,
        "asking": unhelping * after(_signs(usage, ASKS), 0.01, 0.1),
        "any": np.zeros_like(word),
    }
    gerund = (1 - finite) * (helped + 0.3 * verbal * (1 - base) * linked)
    forms = finite * content_word, base * content_word, gerund, helped
    takes = before(determiner, 0.05, 0.3)
    uses = 0.05 + takes, 1.05 - takes, 0.01 + before(pronoun + relative, 0.05, 0.3)
    for form, in_form in zip(FORMS, forms, strict=True):
        for use, in_use in zip(USES, uses, strict=True):
            guess[f"{form} {use}"] = (in_form + 0.03 * verbal) * in_use
    for sign in SIGNS:  # each has the kind of its name
        guess[sign.lower()] = guess.get(sign.lower(), 0) + _signs(usage, sign)
    return guess


def limits(usage: Usage, guess: ByKind) -> ByKind:
    """For each kind, a factor on each entry's weight, which the fit can't undo.

    Without them, a kind that the text hardly needs fills up with any frequent word.
    """
    closed, verb = usage.limit("link"), usage.limit("finite transitive")
    limit = {kind: verb if kind in VERBS else 1 if kind in OPEN else closed for kind in guess}
    determiner = guess["determiner"]
    limit |= dict.fromkeys(("comma", "break", "asks", "quoted"), 0)
    limit["name"] = (1 - usage.common) ** 10
    # Or "two" and "someone" would be openers where many sentences begin with them.
    limit["opener"] = 1 - np.maximum(ramp(determiner, 0, 0.5), ramp(guess["pronoun"], 0.1, 0.4))
    limit["coordinator"] = closed * limit["opener"]
    # Or "wearing" would report a clause in "a man wearing a hat is here".
    clausal = usage.next_word(guess["pronoun"] + guess["relative"])
    limit["finite saying"] = verb * (0.05 + ramp(clausal, 0.02, 0.2))
    # An adjective follows a determiner at times, and takes no object: not "he is SINGING".
    limit["adjective"] = 0.05 + ramp(usage.word_before(determiner), 0, 0.2)
    limit["adjective"] *= 1.01 - ramp(usage.next_word(determiner), 0.02, 0.1)

    is_sign, own = _signs(usage, *SIGNS), {sign.lower(): _signs(usage, sign) for sign in SIGNS}
    return {
        kind: np.where(is_sign, own.get(kind, 0), weight) + NEVER for kind, weight in limit.items()
    }
