"""Rewrites a verb group in place. Adverbs, and a question's subject, stay between its words."""

from typing import NamedTuple

from advae_jax.syntax import verbs
from advae_jax.syntax.clauses import Group
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.splices import Splice, is_tokenised, like, removal
from advae_jax.syntax.verbs import Chain
from advae_jax.syntax.words import Span, Word

_CLITICS = {"is": "'s", "are": "'re", "am": "'m", "will": "'ll", "would": "'d"}
_CLITICS_OF_HAVE = {"has": "'s", "have": "'ve", "had": "'d"}
_BEFORE_NT = {"will": "wo", "can": "ca", "shall": "sha"}
_AFTER_NOT = word_set("always really often usually even ever necessarily normally fully")
_MIDDLE = _AFTER_NOT | word_set("never not also still already just probably definitely certainly")


class Setting(NamedTuple):
    """Where a group stands."""

    text: str
    words: list[Word]
    agreement: str  # that it must show
    inverted: Word | None = None  # the last word of a question's subject
    host: str | None = None  # the word before it, if that is new


def _first_verb(group: Group, setting: Setting, word: str, negation: str, perfect: bool) -> str:
    """With its "not" or "n't", and contracted if it was and can be. Brings its own space."""
    old = group.words[0]
    space = " " * is_tokenised(setting.text)
    was_clitic = old.lower[0] == "'" or (
        old.index
        and setting.words[old.index - 1].end == old.start
        and old.lower in ("s", "m", "re", "ve", "ll", "d")
    )
    apostrophe = "’" if "’" in setting.text else "'"
    if negation == "n't" and word == "am" and setting.inverted:
        word = "are"
    if negation in ("n't", "nt") and word not in ("am", "may"):
        negation = negation.replace("'", apostrophe)
        return _BEFORE_NT.get(word, word) + space + negation
    if negation and word == "can" and not space and "can not" not in setting.text:
        return "cannot"
    if was_clitic:
        clitic = (_CLITICS | (_CLITICS_OF_HAVE if perfect else {})).get(word)
        host = (setting.host or setting.words[old.index - 1].lower).lower()
        is_pronoun = host in ("i", "you", "he", "she", "it", "we", "they")
        fits = is_pronoun or (not setting.host and clitic in (old.lower, "'s"))
        if clitic and fits:
            word = clitic.replace("'", apostrophe if old.lower[0] == "'" else "")
        elif not setting.text[old.start - 1].isspace():
            word = " " + word
    return word + " not" * bool(negation)


def _room(group: Group, setting: Setting, chain: Chain, end: int) -> list[Span]:
    """A lone verb's place and an empty one, in the order in which they take a longer group."""
    verb, words = group.words[0], setting.words
    if setting.inverted:
        return [(verb.start, end), (setting.inverted.end, setting.inverted.end)]
    if group.chain[0].lemma == "be":  # "is also" gives "will also be"
        after = end
        for word in words[verb.index + 1 :]:
            if word.lower not in _MIDDLE and word.end > end:
                break
            after = word.end
        return [(verb.start, end), (after, after)]
    start = verb.start  # "also runs" gives "will also run", but "also does not run"
    for word in reversed(words[: verb.index]):
        is_adverb = word.tag == "RB" and word.head is verb and word.index > 0
        if not is_adverb or (chain[0].lemma == "do" and word.lower not in _AFTER_NOT):
            break
        start = word.start
    return [(start, start), (verb.start, end)]


def regrouped(group: Group, setting: Setting, chain: Chain, negated: bool) -> list[Splice]:
    """What makes the group read as `chain`."""
    text, first, old_not = setting.text, group.words[0], group.negation
    places = [(word.start, word.end) for word in group.words]
    splices, negation = [], ""
    if old_not and old_not.index == first.index + 1 and old_not.lower != "never":
        places[0] = first.start, old_not.end
        negation = old_not.lower * negated
    elif old_not and not negated:
        splices.append(removal(text, (old_not.start, old_not.end), "verb"))
    elif negated and not old_not:
        negation = "n't" if setting.inverted else "not"

    # A form that stays keeps its spelling, such as "learnt".
    kept = dict(zip(group.chain, verbs.in_full(group.words), strict=True))
    new = [
        kept[verb]
        if verb in kept and verb.form != verbs.PRESENT and verb.lemma != "be"
        else verbs.spelled(verb, setting.agreement)
        for verb in chain
    ]
    same = new[0] == verbs.in_full(group.words)[0] and negated == bool(old_not)
    if same and not setting.host and len(chain) == len(group.chain):
        new[0] = text[slice(*places[0])]
    else:
        new[0] = _first_verb(group, setting, new[0], negation, perfect=len(chain) > 1)

    if len(places) == 1 and len(new) > 1:
        places = _room(group, setting, chain, places[0][1])
    if len(new) == 1 and chain[0].lemma != "be":  # "will often run" gives "often runs"
        texts = [""] * (len(places) - 1) + new
    else:
        rest = [""] * (len(places) - len(new)) + new[1:]
        surplus = len(rest) - len(places) + 2
        texts = [new[0], " ".join(rest[:surplus]), *rest[surplus:]][: len(places)]

    for index, ((start, end), words) in enumerate(zip(places, texts, strict=True)):
        old = text[start:end]
        if not words:
            splices.append(removal(text, (start, end), "verb"))
        elif not old:
            splices.append(Splice(start, end, f" {words}" if index else f"{words} ", "verb"))
        elif words.lower() != old.lower() or start == setting.words[0].start:
            words = words.lstrip() if index else words
            words = words if start == setting.words[0].start else like(words, old)
            splices.append(Splice(start, end, words, "verb"))
    return splices
