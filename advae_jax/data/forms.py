"""Which pieces are one verb in its forms for each subject, as the training text suggests.

A piece that ends in "s" may be a form of the same piece without it. Nouns have such pairs too, and
they find the irregular verbs: "are" comes before what "is" comes before, and after the plurals of
what "is" comes after. Those in turn show where a verb stands: after the words that "is" follows.
A regular pair is kept if its "s" is the usual form there. So "he walks" makes a pair, while
"he thought" and "his thoughts" make none.

Only whole pieces can agree, and most verbs are too rare to have two. `rarer_verbs` finds those
among the words, so that they can be given their pieces.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product

import numpy as np
from jaxtyping import Float, Int

from advae_jax.data.vocabulary import Form

COMMON = 500  # pieces, among which the irregular forms are sought
SHORT = 3  # letters; a stem of fewer says nothing
IN_PLACE = 0.02  # the least that an irregular verb stands in a verb's place, against "is" or "are"
USUAL = 0.03  # the least that "walks" follows a singular subject, against "walk"
RARE_IN_PLACE = 0.05  # as IN_PLACE, for either form of a rarer verb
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


def _regular(words: dict[str, int]) -> Iterator[Pair]:
    for word, index in words.items():
        for ending, plain_ending in (("ies", "y"), ("s", ""), ("es", "")):
            plain = word.removesuffix(ending) + plain_ending
            if word.endswith(ending) and len(word) > SHORT and plain in words:
                yield index, words[plain]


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


def _in_place_of(verb: Pair, text: Text) -> Float[np.ndarray, "2 pieces"]:
    """How much each piece stands where the verb's singular does, and where its plain form does."""
    uses = np.bincount(text).clip(1)
    shares = (_uses_like(text, [form], 2) / uses for form in verb)
    return np.array([own / own[form] for own, form in zip(shares, verb, strict=True)])


def _in_a_verbs_place(pairs: list[Pair], text: Text) -> Iterator[Pair]:
    """Those whose two forms stand where the likeliest pair's do."""
    for likeliest in pairs[:1]:
        in_place = _in_place_of(likeliest, text)
        yield from (pair for pair in pairs if in_place[(0, 1), pair].min() > IN_PLACE)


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


def paired_forms(pieces: Sequence[str], text: Text) -> list[Form]:
    """`pieces` are as written, the commonest first."""
    used = np.unique(text).tolist()
    words = {p[1:]: i for i in used if (p := pieces[i])[:1] == " " and p[1:].isalpha()}
    words = {word: index for word, index in words.items() if word.islower()}
    irregular = dict(_in_a_verbs_place([*_one_each(_irregular(words, text)).items()], text))
    as_singular = _uses_like(text, irregular, 4)
    regular = [
        (s, plain) for s, plain in _regular(words) if as_singular[s] >= USUAL * as_singular[plain]
    ]
    goes_on = np.array([piece[:1].isalpha() for piece in pieces])[text[2:]]
    first = _first_person(irregular, words, text, np.append(~goes_on, True))
    pairs = _one_each([*irregular.items(), *regular])
    return [Form(singular, plain, first.get(singular, plain)) for singular, plain in pairs.items()]


def rarer_verbs(
    sentences: Iterable[Sequence[str]], known: Sequence[Sequence[str]], least: int
) -> list[tuple[str, str]]:
    """The singular and the plain form of regular verbs, besides the forms that are `known`.

    Words have their spaces. Each form has several uses, and the two have `least` together.
    """
    ids: dict[str, int] = {}
    text = np.array([ids.setdefault(w, len(ids)) for words in sentences for w in (*words, "")])
    if not known or not all(word in ids for word in known[0]):
        return []
    names, uses, taken = [*ids], np.bincount(text), {*chain(*known)}
    words = {w[1:]: at for w, at in ids.items() if w[:1] == " " and uses[at] > 1 and w not in taken}
    words = {word: at for word, at in words.items() if word.isalpha() and word.islower()}
    is_, are = ids[known[0][0]], ids[known[0][1]]
    (like_is, like_are), as_singular = _in_place_of((is_, are), text), _uses_like(text, [is_], 4)

    def is_verb(s: int, plain: int) -> bool:
        """A past tense, as "put" is, follows any subject alike, and outnumbers "puts"."""
        agrees = like_are[plain] > 2 * like_is[plain] or as_singular[s] > 2 * as_singular[plain]
        in_place = max(like_is[s], like_are[plain]) > RARE_IN_PLACE
        return bool(agrees and in_place and uses[s] + uses[plain] >= least)

    pairs = _one_each(pair for pair in _regular(words) if is_verb(*pair))
    return [(names[singular], names[plain]) for singular, plain in pairs.items()]
