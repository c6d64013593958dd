"""Rewrites a verb group in place. Adverbs, and a question's subject, stay between its words."""

from typing import NamedTuple

from advae_jax.syntax import verbs
from advae_jax.syntax.clauses import Group
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.verbs import Chain
from advae_jax.syntax.words import Span, Word
from advae_jax.text_edits import chains
from advae_jax.text_edits.forms import check_known, spelled
from advae_jax.text_edits.pronouns import PERSONAL
from advae_jax.text_edits.splices import Splice, is_tokenised, like, removal

_CLITIC_OF = {"is": "'s", "are": "'re", "am": "'m", "will": "'ll", "would": "'d"}
_CLITIC_OF_HAVE = {"has": "'s", "have": "'ve", "had": "'d"}
_BEFORE_NT = {"will": "wo", "can": "ca", "shall": "sha"}
_AFTER_NOT = word_set("always really often usually even ever necessarily normally fully")
_MIDDLE = _AFTER_NOT | word_set("never not also still already just probably definitely certainly")


class Setting(NamedTuple):
    """Where a group stands."""

    text: str
    words: list[Word]
    agreement: str  # that it must show
    inverted: Word | None = None  # the last word of a question's subject
    host: str | None = None  # what stands before it, if that is new


def _contracted(word: str, old: Word, setting: Setting, is_auxiliary: bool) -> str:
    """`word` in the place of a contraction: "She's" gives "They're", but "The twins are"."""
    clitic = (_CLITIC_OF | _CLITIC_OF_HAVE if is_auxiliary else _CLITIC_OF).get(word)
    host = (setting.host or setting.words[old.index - 1].lower).lower()
    can_lean = host in PERSONAL or (clitic == "'ll" and host in ("that", "there"))
    can_lean |= not setting.host and clitic in (old.lower, "'s")
    if clitic and can_lean and old.lower[0] == "'":  # "im" mustn't give "ill"
        return clitic.replace("'", old.text[0])
    return word if setting.text[old.start - 1].isspace() else f" {word}"


def _first_word(word: str, negation: str, old: Word, setting: Setting, is_auxiliary: bool) -> str:
    """With its "not" or "n't", in the style of the text."""
    space = " " * is_tokenised(setting.text)
    word = "are" if (word, negation) == ("am", "n't") and setting.inverted else word
    if negation in ("n't", "nt") and word not in ("am", "may"):
        negation = negation.replace("'", "’") if "’" in setting.text else negation
        word, negation = _BEFORE_NT.get(word, word) + space + negation, ""
    elif negation and word == "can" and not space and "can not" not in setting.text:
        word, negation = "cannot", ""
    if old.lower in chains.CLITICS:
        word = _contracted(word, old, setting, is_auxiliary)
    return word + " not" * bool(negation)


def _room(group: Group, setting: Setting, chain: Chain, place: Span) -> list[Span]:
    """A lone verb's place and an empty one, in the order in which they take a longer group."""
    verb, (start, end) = group.words[0], place
    if setting.inverted:
        return [place, (setting.inverted.end, setting.inverted.end)]
    if group.chain[0].lemma == "be" and chain[0].lemma != "do":  # "is also": "will also be"
        for word in setting.words[verb.index + 1 :]:
            if word.lower not in _MIDDLE and word.end > end:
                break
            end = word.end
        return [place, (end, end)]
    for word in reversed(setting.words[1 : verb.index]):  # "will also run", "also does not run"
        is_adverb = word.tag == "RB" and word.head is verb
        if not is_adverb or (chain[0].lemma == "do" and word.lower not in _AFTER_NOT):
            break
        start = word.start
    return [(start, start), place]


def _shared_out(words: list[str], places: int, main_goes_last: bool) -> list[str]:
    """What each place holds: the first has the first word, and the rest are filled from the end."""
    if main_goes_last:  # "will often run" gives "often runs"
        return [""] * (places - 1) + words
    rest = [""] * (places - len(words)) + words[1:]
    together = len(rest) - places + 2
    return [words[0], " ".join(rest[:together]), *rest[together:]][:places]


def regrouped(group: Group, setting: Setting, chain: Chain, negated: bool) -> list[Splice]:
    """What makes the group read as `chain`."""
    text, first, old_not = setting.text, group.words[0], group.negation
    places = [(word.start, word.end) for word in group.words]
    splices, negation = [], ""
    if old_not and old_not.index == first.index + 1 and old_not.lower != "never":
        places[0], negation = (first.start, old_not.end), old_not.lower * negated
    elif old_not and not negated:
        splices.append(removal(text, (old_not.start, old_not.end), "verb"))
    elif negated and not old_not:
        negation = "n't" if setting.inverted else "not"

    old_words = verbs.in_full(group.words)
    kept = {  # a form that shows no agreement keeps its spelling, such as "learnt"
        verb: word
        for verb, word in zip(group.chain, old_words, strict=True)
        if verb.form != verbs.PRESENT and verb.lemma != "be"
    }
    if chain[-1] != group.chain[-1]:
        check_known(chain[-1].lemma)  # or else its lemma and its form were guesses
    words = [kept.get(verb) or spelled(verb, setting.agreement) for verb in chain]
    is_same = (words[0], len(words), negated) == (old_words[0], len(old_words), bool(old_not))
    if is_same and not (setting.host and first.lower in chains.CLITICS):
        words[0] = text[slice(*places[0])]
    else:
        words[0] = _first_word(words[0], negation, first, setting, len(chain) > 1)

    if len(places) == 1 and len(words) > 1:
        places = _room(group, setting, chain, places[0])
    shares = _shared_out(words, len(places), len(words) == 1 and chain[0].lemma != "be")
    for index, ((start, end), new) in enumerate(zip(places, shares, strict=True)):
        old = text[start:end]
        if not new:
            splices.append(removal(text, (start, end), "verb"))
        elif not old:
            splices.append(Splice(start, end, f" {new}" if index else f"{new} ", "verb"))
        elif start == setting.words[0].start:  # its capital goes to whichever word comes first
            splices.append(Splice(start, end, new, "verb"))
        elif new.lower() != old.lower():
            splices.append(Splice(start, end, like(new.lstrip() if index else new, old), "verb"))
    return splices
