"""A subject that changes, and the words outside the verb that follow it."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from advae_jax.syntax import nouns
from advae_jax.syntax.clauses import Clause, group_of
from advae_jax.syntax.lexicon import FUNCTION_WORDS, lemmas, word_set
from advae_jax.syntax.nouns import FIRST_PERSON, PLURAL, SINGULAR
from advae_jax.syntax.reading import as_subject
from advae_jax.syntax.words import SUBJECTS, Phrase, Reader, Word
from advae_jax.text_edits import chains, pronouns
from advae_jax.text_edits.conjugation import owner
from advae_jax.text_edits.forms import is_same_in_both
from advae_jax.text_edits.groups import Setting, regrouped
from advae_jax.text_edits.number import in_number
from advae_jax.text_edits.requests import Declined, NewPhrase
from advae_jax.text_edits.splices import Splice, as_inner, is_cased, like

_VERBS_OF_THINGS = chains.LINKING | word_set("cost contain include happen depend mean consist")
_SPEAKERS = word_set("i me we us you")


class Subject(NamedTuple):
    phrase: Phrase
    text: str  # with no capital for standing first
    agreement: str


def read_noun_phrases(reader: Reader, texts: Sequence[str]) -> dict[str, Phrase]:
    """Each is parsed as the subject of a short sentence."""
    readings = [as_subject(text) for text in texts]
    phrases = {}
    for text, reading, words in zip(texts, readings, reader.parse(readings), strict=True):
        if own := [word for word in words if word.end <= len(text)]:
            tops = [word for word in own if not word.head or word.head.end > len(text)]
            # Where the parse is broken, the first noun with no noun after it is the best guess.
            nouns = [word for word in own if word.tag.startswith(("NN", "PRP"))]
            nouns = [word for word in nouns if word.dep not in ("compound", "poss")]
            head = (tops if len(tops) == 1 and tops[0].dep in SUBJECTS else nouns or own)[0]
            phrases[text] = Phrase(reading.text, head, own)
    return phrases


def new_subject(new: NewPhrase, parses: Mapping[str, Phrase], cased: bool) -> Subject:
    if new.text not in parses:
        raise Declined(f"“{new.text}” can't be a subject.")
    phrase = parses[new.text]
    keeps_capital = new.agreement or phrase.words[0].lower in FUNCTION_WORDS  # "The Hague"
    text = pronouns.in_case(new.text if keeps_capital else as_inner(phrase), True, cased)
    return Subject(phrase, text, new.agreement or nouns.agreement(phrase))


def is_noun_phrase(phrase: Phrase) -> bool:
    """Whether the parser read all of it as one subject, or it has the shape "the one who …"."""
    head, after = phrase.head, [word for word in phrase.words if word.index > phrase.head.index]
    if after[1:] and after[0].lower in ("who", "that", "which", "about") and after[-1].tag != "CC":
        return True
    return head.dep in SUBJECTS and set(head.subtree()) >= set(phrase.words)


def _renumbered_noun(phrase: Phrase, number: str) -> str:
    """In "the man who owns it", the verb follows the noun's number."""
    splices = []
    words = [phrase.head] * phrase.words[0].index + phrase.words  # indexed as in the sentence
    setting = Setting(phrase.source, words, number)
    for verb in phrase.head.all("relcl"):
        subject = verb.child(*SUBJECTS)
        if subject and subject.lower in ("who", "which", "that"):
            joined = [w for w in verb.all("conj") if not w.child(*SUBJECTS) and w.tag != "VB"]
            for each in (word for word in (verb, *joined) if word in phrase.words):
                group = group_of(each, words, SINGULAR if number == PLURAL else PLURAL)
                splices += regrouped(group, setting, group.chain, bool(group.negation))
    return in_number(phrase, number, splices)


def _singular_of_they(clause: Clause) -> str:
    """A guess, from the sentence's other pronouns or else from its verb."""
    for word in clause.words:
        if word.lower in ("he", "him", "his", "she", "her") and word.dep != "dobj":
            return "she" if word.lower in ("she", "her") else "he"
    chain, complement = clause.group.chain, clause.verb.child("attr")
    if complement and (pronoun := pronouns.pronoun_for(complement)):
        return "he" if pronoun == "they" else pronoun
    is_thing = chain[-1].lemma in _VERBS_OF_THINGS or chains.voice_of(chain) == "passive"
    return "it" if is_thing else "he"


def _points_ahead(clause: Clause) -> bool:
    """As "it" does in "It is good to go", "It is hard for us to go" and "It took a day to go"."""
    verb, lemma = clause.verb, clause.group.chain[-1].lemma
    if lemma in ("take", "cost") and (amount := verb.child("dobj")):
        is_definite = amount.tag == "PRP" or any(w.lower == "the" for w in amount.children)
        return bool(verb.child("xcomp")) and not (is_definite or amount.child("poss"))
    later = takewhile(lambda word: word.tag != "CC", clause.words[verb.index :])
    from_for = dropwhile(lambda word: word.lower != "for", later)
    has_for_to = verb.child("acomp") and any(word.tag == "TO" for word in from_for)
    is_link = lemma in chains.LINKING or verb.child("nsubjpass")
    return bool(is_link and (has_for_to or verb.child("ccomp", "xcomp")))


def renumbered(clause: Clause, subject: Subject, number: str) -> Subject:
    phrase, word = subject.phrase, subject.text.lower()
    own = subject.agreement if is_same_in_both(phrase.head.lower) else nouns.agreement(phrase)
    if own != subject.agreement:
        raise Declined(f"It isn't clear whether “{subject.text}” is singular or plural.")
    if word == "you" or (own == PLURAL) == (number == PLURAL):
        return subject
    if word not in pronouns.PERSONAL:
        return Subject(phrase, _renumbered_noun(phrase, number), number)
    is_weather = any(lemmas(w.lower, "VERB") in (("rain",), ("snow",)) for w in clause.words)
    if word == "it" and (is_weather or _points_ahead(clause)):
        raise Declined("This “it” stands for nothing, so it has no plural.")
    word = pronouns.OTHER_NUMBER.get(word) or _singular_of_they(clause)
    text = pronouns.in_case(word, is_subject=True, cased=is_cased(clause.text))
    return Subject(phrase, text, FIRST_PERSON if word == "i" else number)


def renumbered_complement(clause: Clause, number: str, people_only: bool) -> list[Splice]:
    """For "They are cooks", from "He is a cook". Many can be "a problem", but not "a cook"."""
    phrase = clause.phrases.get("dobj")
    if (
        not phrase
        or phrase.head.dep not in ("attr", "oprd")
        or not lemmas(phrase.head.lower, "NOUN")
    ):
        return []
    is_definite = phrase.words[0].lower == "the" or phrase.head.child("poss")
    if people_only and (is_definite or pronouns.pronoun_for(phrase.head) in ("it", None)):
        return []
    try:
        differs = (nouns.agreement(phrase) == PLURAL) != (number == PLURAL)
        return [Splice(*phrase.span, _renumbered_noun(phrase, number), "dobj")] if differs else []
    except Declined:
        if number == SINGULAR and phrase.head.tag == "NNS" and not phrase.head.child("conj"):
            raise
        return []  # "They are good value"


def reflexives(
    clause: Clause, subject: Subject, kept: list[Word], number: str | None
) -> list[Splice]:
    """Mends those among the words `kept` that stand for the subject."""
    old, splices = clause.phrases["subj"], []
    was_speaker = any(word.lower in _SPEAKERS for word in old.words)
    for word in kept:
        pair = f"{clause.words[word.index - 1].lower} {word.lower}"
        is_mutual = pair in ("each other", "one another")
        if not (is_mutual or word.lower in pronouns.REFLEXIVES):
            continue
        is_about_another = word.dep == "appos" and word.head is not old.head
        is_about_another |= word.lower.startswith(("my", "our", "your")) and not was_speaker
        above = word.dep in SUBJECTS and word.head and word.head.head  # "let myself go"
        if is_about_another or owner(above or word) is not owner(clause.verb):
            continue
        if not is_mutual:
            new = pronouns.reflexive(subject.phrase, subject.text, subject.agreement, word.lower)
            new = "yourselves" if (new, number) == ("yourself", PLURAL) else new
            role = "dobj" if word.head is clause.verb else "pobj"
            splices.append(Splice(word.start, word.end, like(new, word.text), role))
        elif subject.agreement != PLURAL:
            raise Declined(f"“{pair}” needs a plural subject.")
    return splices


def check_counted(clause: Clause, subject: Subject) -> None:
    """A word that counts the subject needs it plural, as in "They were both wet"."""
    if subject.agreement == PLURAL or clause.agreement != PLURAL:
        return
    last = clause.verb.index + (clause.group.chain[-1].lemma == "be")
    has_and = any(word.tag == "CC" for word in clause.words[last:])  # "both cheap and simple"
    counting = ["each", *["both"] * (not has_and), *["all"] * (subject.text.lower() != "it")]
    for word in clause.verb.all("advmod", "dep"):
        if word.lower in counting and clause.phrases["subj"].head.index < word.index <= last:
            raise Declined(f"“{word.text}” needs a plural subject.")


def _ends_in_aside(phrase: Phrase) -> bool:
    head, last = phrase.head, phrase.words[-1].text
    marks = [w.text for w in phrase.words if w.head is head and w.index > head.index]
    is_closed = last == "," or (last == ")" and "(" in marks)
    return "," in marks and not head.child("conj") and not is_closed


def in_place(clause: Clause, subject: Subject, asked: bool) -> list[Splice]:
    """The comma that closes "Ann, my aunt," goes and comes with the phrase."""
    if clause.there and subject.text.lower() in pronouns.PERSONAL:
        raise Declined(f"“{subject.text}” can't follow “there”.")
    old = clause.phrases["subj"]
    start, end = old.span
    splices = [Splice(start, end, subject.text, "subj", asked)]
    gap = clause.text[end : clause.group.words[0].start]
    closed_aside = _ends_in_aside(old) or ("," in old.text and "," not in subject.text)
    if _ends_in_aside(subject.phrase):
        splices += [Splice(end, end, ",", "subj")] * (gap[:1].isspace() and "," not in gap)
    elif closed_aside and gap.count(",") == 1 and gap.lstrip(". ")[0] == ",":
        splices.append(Splice(end, end + gap.index(",") + 1, "", "subj"))
    return splices
