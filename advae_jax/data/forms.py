"""Which words are one verb in its forms for each subject, as the training text suggests.

A word that ends in "s" may be a form of the same word without it. Nouns have such pairs too, and
they find the irregular verbs: "are" comes before what "is" comes before, and after the plurals of
what "is" comes after. Those in turn show where a verb stands: after the words that "is" follows.
A regular pair is kept unless its plain form is the usual one there. So "he walks" makes a pair,
while "he thought" and "his thoughts" make none.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, product

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.vocabulary import Form

COMMON = 500  # pieces, among which the irregular forms are sought
SHORT = 3  # letters; a stem of fewer says nothing
IN_PLACE = 0.02  # the least that an irregular verb stands in a verb's place, against "is" or "are"
USUAL = 0.5  # the least that "walks" follows a singular subject, against "walk"
USUAL_WITH_ED = 0.02  # or this will do, if "walked" follows one a third as usually
TAKES = 0.01  # the share of a subject's uses that a verb follows, if it takes that verb

Text = Int[np.ndarray, " uses"]
Pair = tuple[int, int]  # a singular, and its plain form


def _likeness(own: Text, beside: Text) -> np.ndarray:
    """Bhattacharyya's coefficient of what stands beside each two of the common pieces."""
    counts: Float[np.ndarray, "common pieces"] = np.zeros((COMMON, beside.max() + 1))
    np.add.at(counts, (own[own < COMMON], beside[own < COMMON]), 1)
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
    return roots @ roots.T


def _irregular(words: dict[str, int], text: Text) -> Iterator[Pair]:
    """The likeliest first."""
    regular = dict(_regular(words))
    stems = np.array([regular.get(index, index) for index in range(text.max() + 1)])[text]
    gain = _likeness(text[1:], stems[:-1]) - _likeness(text[1:], text[:-1])
    onward = _likeness(text[:-1], text[1:])
    fit = gain * onward**6  # any plural verb has a gain, so what follows must decide among them
    plurals, singulars = (
        np.bincount(text[1:], np.isin(text[:-1], list(nouns)), COMMON)
        for nouns in (regular, regular.values())
    )
    odds = (plurals + 1) / (singulars + 1)  # that a noun before the piece is a plural
    common = {word: index for word, index in words.items() if index < COMMON}
    short = [index for word, index in common.items() if word[-1] == "s" and len(word) <= SHORT]
    least = fit.max() / 200
    pairs = [
        (s, other)
        for s, other in product(short, common.values())
        if odds[other] > max(1 / 2, 6 * odds[s]) and fit[s, other] > least
    ]
    yield from sorted(pairs, key=lambda pair: -fit[pair])


def _singular(plain: str) -> str:
    """As English spells it."""
    if re.search(r"[^aeiou]y$", plain):
        return plain[:-1] + "ies"
    return plain + ("es" if re.search(r"([sxzo]|[cs]h)$", plain) else "s")


def _with_ending(plain: str, ending: str) -> set[str]:
    """The ways that it may be spelled with "ed" or "ing": walk-ed, vot-ed, deni-ed and stopp-ed."""
    stems = plain, re.sub("e$", "", plain), re.sub("y$", "i", plain), plain + plain[-1]
    return {stem + ending for stem in stems}


def _regular(words: dict[str, int]) -> Iterator[Pair]:
    for word, index in words.items():
        if (singular := _singular(word)) in words and len(singular) > SHORT:
            yield words[singular], index


def _one_each(pairs: Iterable[Pair]) -> dict[int, int]:
    """A piece stays in the first pair that has it."""
    kept, taken = {}, set[int]()
    for singular, plain in pairs:
        if taken.isdisjoint((singular, plain)):
            kept[singular] = plain
            taken |= {singular, plain}
    return kept


def _uses_like(text: Text, verbs: Iterable[int], power: int) -> Float[np.ndarray, " pieces"]:
    """Each piece's uses, weighted by how often one of `verbs` follows the piece before it.

    A higher `power` counts only the surest places, such as that after "he".
    """
    before, own = text[:-1], text[1:]
    shares = np.bincount(before, np.isin(own, list(verbs))) / (np.bincount(before) + 5)
    return np.bincount(own, shares[before] ** power, text.max() + 1)


def _in_a_verbs_place(pairs: list[Pair], text: Text) -> Iterator[Pair]:
    """Those whose two forms stand where the likeliest pair's do."""
    uses = np.bincount(text).clip(1)
    for is_, are in pairs[:1]:
        like_is, like_are = (_uses_like(text, [form], 2) for form in (is_, are))
        for singular, plain in pairs:
            shares = (
                like[own] / uses[own] / (like[known] / uses[known])
                for like, own, known in ((like_is, singular, is_), (like_are, plain, are))
            )
            if min(shares) > IN_PLACE:
                yield singular, plain


def _first_person(
    irregular: dict[int, int], words: dict[str, int], text: Text, is_whole: np.ndarray
) -> dict[int, int]:
    """By an irregular verb's singular, its form after "I".

    "I" is the subject that takes one verb's singular, another's plain form, and neither form of a
    third: "I was", "I have". In that one's place it has a word that needs it, "am". `is_whole` says
    which uses, from the second on, are no mere start of a word, as in "am|ong".
    """
    if len(irregular) < 3:
        return {}
    before, own, uses = text[:-1], text[1:], np.bincount(text).clip(1)
    takes = [
        np.bincount(before, np.isin(own, pair), len(uses)) / uses for pair in irregular.items()
    ]
    least, next_least = np.sort(takes, axis=0)[:2]
    for subject in np.flatnonzero((next_least > TAKES) & (least < next_least / 5)):
        after = np.bincount(own[(before == subject) & is_whole], minlength=len(uses))
        needs_it = after / (np.bincount(own, is_whole, len(uses)) + 10)
        am = max(words.values(), key=needs_it.__getitem__)
        shunned = list(irregular)[np.argmin(takes, axis=0)[subject]]
        usual = {s: max(p, s, key=after.__getitem__) for s, p in irregular.items() if s != shunned}
        is_mixed = len({singular == form for singular, form in usual.items()}) > 1
        if is_mixed and needs_it[am] > 1 / 2:
            return usual | {shunned: am}
    return {}


def _lower_case(spaced: Iterable[tuple[str, int]]) -> dict[str, int]:
    """The words in lower case, without their spaces."""
    return {w[1:]: at for w, at in spaced if w[:1] == " " and w[1:].isalpha() and w.islower()}


def irregular_verbs(pieces: Sequence[str], text: Text) -> list[Form]:
    """`pieces` are as written, the commonest first."""
    words = _lower_case((pieces[index], index) for index in np.unique(text).tolist())
    pairs = dict(_in_a_verbs_place([*_one_each(_irregular(words, text)).items()], text))
    goes_on = np.array([piece[:1].isalpha() for piece in pieces])[text[2:]]
    first = _first_person(pairs, words, text, np.append(~goes_on, True))
    return [Form(singular, plain, first.get(singular, plain)) for singular, plain in pairs.items()]


def regular_verbs(
    sentences: Iterable[Sequence[str]],
    irregular: Sequence[Sequence[str]],
    pieces: Container[str],
    least: int,
) -> list[tuple[str, str]]:
    """The singular and the plain form of each. All words have their spaces.

    Both are whole words of the text, so agreeing never makes one up. Unless both are `pieces`
    already, they need `least` uses together, and a form in "ed" or "ing" to show that it is a verb.
    """
    ids: dict[str, int] = {}
    text = np.array([ids.setdefault(w, len(ids)) for words in sentences for w in (*words, "")])
    names, uses, taken = [*ids], np.bincount(text), {*chain(*irregular)}
    words = _lower_case((word, at) for word, at in ids.items() if word not in taken)
    as_singular, as_plural = (
        _uses_like(text, [ids.get(verb[form], -1) for verb in irregular], 4) for form in (0, 1)
    )

    def is_verb(singular: int, plain: int) -> bool:
        past, ongoing = (
            [words[w] for w in _with_ending(names[plain][1:], ending) if w in words]
            for ending in ("ed", "ing")
        )
        has_past = 3 * as_singular[past].sum() >= USUAL * as_singular[plain]
        if as_singular[singular] < (USUAL_WITH_ED if has_past else USUAL) * as_singular[plain]:
            return False  # it is a past tense itself, as "put" and "found" are
        if names[singular] in pieces and names[plain] in pieces:
            return True
        return bool(uses[past + ongoing].sum() > 1 and uses[singular] + uses[plain] >= least)

    # "Uses" may be of "use" or of "us". It goes to the one that stands more in a verb's place.
    pairs = _one_each(sorted(_regular(words), key=lambda pair: -as_plural[pair[1]]))
    return [(names[s], names[plain]) for s, plain in pairs.items() if is_verb(s, plain)]
