"""Moves the subject and the object between the active and the passive."""

from advae_jax.syntax.clauses import Clause, phrase_of
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.verbs import ING
from advae_jax.syntax.words import SUBJECTS, Phrase, Word
from advae_jax.text_edits.chains import INTRANSITIVE
from advae_jax.text_edits.conjugation import joined_verbs
from advae_jax.text_edits.pronouns import PERSONAL, REFLEXIVES, in_case
from advae_jax.text_edits.requests import Declined, NewPhrase
from advae_jax.text_edits.splices import Splice, as_inner, is_cased, removal

_MORE_OF_A_NOUN = word_set("dobj appos amod acl acomp conj dep nummod relcl")
_NO_PASSIVE = INTRANSITIVE | word_set("have be become lack resemble cost weigh last fit let marry")
_HAD = word_set("time fun meal dinner lunch discussion conversation debate")  # "fun was had"
_DEADLINES = word_set(
    """now then noon midnight dawn dusk nightfall morning evening tonight tomorrow end time deadline
    day week weekend month year spring summer autumn christmas monday tuesday wednesday thursday
    friday saturday sunday january february march april may june july august september october
    november december"""
)


def without_by(phrase: NewPhrase) -> NewPhrase:
    return phrase._replace(text=phrase.text.removeprefix("by "))


def _is_deadline(word: Word) -> bool:
    is_hour_or_year = word.tag == "CD" and not word.child("prep")  # not "by two of them"
    return is_hour_or_year or word.text.isdigit() or word.lower in _DEADLINES


def _doer(clause: Clause) -> Word:
    verb = clause.verb
    later = [by for word in verb.all("dobj", "oprd") for by in word.all("prep")]  # "given it by us"
    for by in verb.all("agent") + verb.all("prep") + later:
        if by.lower == "by" and (doer := by.child("pobj")) and not _is_deadline(doer):
            return doer
    raise Declined("The active voice needs a doer, and no phrase with “by” names one.")


def _undergoer(clause: Clause) -> Word:
    verb, chain = clause.verb, clause.group.chain
    receivers = [word for word in verb.all("dative") if not word.child("pobj")]
    # "found the room to be clean", "made it famous"
    small = [w for w in verb.all("ccomp") if w.tag == "JJ" or "TO" in {c.tag for c in w.children}]
    heads = receivers + verb.all("dobj") + [head for word in small for head in word.all(*SUBJECTS)]
    if not heads:
        raise Declined("The passive voice needs a direct object, and the verb has none.")
    is_had = chain[-1].lemma == "have" and heads[0].lower in _HAD and heads[0].child("det")
    has_got = [link.lemma for link in chain] == ["have", "get"]
    if has_got or (chain[-1].lemma in _NO_PASSIVE and not is_had):
        raise Declined(f"“{verb.text}” has no passive here.")
    if chain[2:] and chain[-1].form == ING:
        raise Declined("The passive would need “be being” or “been being”, which English avoids.")
    return heads[0]


def _comes_away_whole(moved: Phrase, clause: Clause) -> bool:
    """Whether what follows a phrase plainly isn't more of it, which would be left behind."""
    later = [word for word in clause.words[moved.words[-1].index + 1 :] if word.tag != ","]
    if not later:
        return True
    top = later[0]
    while top.head and top.head is not clause.verb and top.head not in moved.words:
        top = top.head
    if later[0].tag == "CC":  # it must join verbs
        return any(word.tag.startswith("VB") for word in clause.verb.all("conj"))
    is_second_object = top.dep == "dobj" and moved.head.dep == "dative"
    return is_second_object or top.dep not in _MORE_OF_A_NOUN


def _with_role(head: Word, clause: Clause) -> tuple[str, Phrase]:
    if "dobj" in clause.phrases and clause.phrases["dobj"].head is head:
        return "dobj", clause.phrases["dobj"]
    is_pobj = "pobj" in clause.phrases and clause.phrases["pobj"].head is head.head
    is_whole = head.tag == "PRP" or head.lower.endswith(("one", "body"))
    is_whole |= head.tag == "NNP" and not head.child("det") and head.dep == "pobj"  # "by Ann"
    places = [w for w in head.all("prep") if is_whole and w.lower != "of"]  # they are the verb's
    return "pobj" * is_pobj, phrase_of(clause.text, clause.words, head, {clause.verb, *places})


def promoted(clause: Clause, voice: str) -> tuple[str, Phrase]:
    """The phrase that becomes the subject in `voice`, and the role that it had, if any."""
    verb, subject = clause.verb, clause.phrases["subj"].head
    head = _doer(clause) if voice == "active" else _undergoer(clause)
    is_asked_for = any(w.tag in ("WP", "WDT") for w in clause.words[: verb.index] if w.head is verb)
    is_split = any(subject.index < word.index < verb.index for word in verb.all("prep"))
    is_split |= any(word.text == ":" for word in clause.words[verb.index : head.index])
    if not subject.index < verb.index < head.index or is_asked_for or is_split:
        raise Declined("The voice can't be changed with the words in this order.")
    if head.lower in REFLEXIVES or (head.lower in ("other", "another") and head.children):
        raise Declined("An object that refers back to the subject can't become the subject.")
    role, moved = _with_role(head, clause)
    if not _comes_away_whole(moved, clause):
        raise Declined(f"It isn't clear where the phrase “{moved.text}” ends.")
    if clause.group.negation and moved.words[0].lower.startswith("any"):
        raise Declined(f"“{moved.text}” can't stand before the negation.")
    return role, moved


def _repeated(subject: Phrase, cased: bool) -> str | None:
    """What names a subject a second time: "I", "Ann" or, for "a tall man", "the man"."""
    head = subject.head
    if head.tag in ("PRP", "NNP") and len(subject.words) <= 3:
        return in_case(as_inner(subject), True, cased)
    owner = next((word.lower for word in head.all("poss") if word.tag == "PRP$"), "the")
    return f"{owner} {head.lower}" if head.tag in ("NN", "NNS") and not head.child("conj") else None


def other_verbs(clause: Clause, moved: Phrase, is_plain: bool) -> list[Splice]:
    """Between "I made it and left" and "It was made by me, and I left"."""
    joined, cased = joined_verbs(clause), is_cased(clause.text)
    joiner = next((w for w in clause.verb.all("cc") if w.index > moved.words[-1].index), None)
    again = _repeated(clause.phrases["subj"] if joined else moved, cased)
    has_auxiliary = len(clause.group.words) > 1
    leans = joined and not joined[0].child("aux") and (has_auxiliary or joined[0].tag == "VBG")
    if joined and (leans or not (is_plain and again and joiner and joiner.end < joined[0].start)):
        raise Declined("The voice can't be changed, since another verb shares the subject.")
    if not joiner:
        return []
    start, long = clause.words[joiner.index - 1].end, f", {joiner.text} {again} "
    if joined:
        return [Splice(start - (clause.text[start - 1] == ","), joiner.end, long[:-1], "pobj")]
    repeats = moved.head.dep == "pobj" and clause.text.startswith(long, start - 1)
    repeats &= any(w.dep == "nsubj" and w.end == start + len(long) - 2 for w in clause.words)
    return [Splice(start - 1, start - 1 + len(long), f" {joiner.text} ", "pobj")] * repeats


def demoted(clause: Clause, moved: Phrase, subject: str, voice: str, asked: bool) -> list[Splice]:
    """Takes out the phrase that has `moved`, and puts the old subject after the verb."""
    text, verb = clause.text, clause.verb
    is_pronoun = subject.lower() in PERSONAL | {"this", "that"}
    subject = in_case(subject, is_subject=False, cased=is_cased(text))
    start, end = moved.span
    if voice == "passive":  # "was called Rex by us", "was given a book by us"
        between = [word for word in verb.all("prt", "oprd", "dobj") if word is not moved.head]
        between += [word for word in verb.all("ccomp") if word.tag == "JJ"]
        ends = [phrase_of(text, clause.words, word, {verb}).span[1] for word in between]
        place, new, role, old_role = max([end, *ends]), f"by {subject}", "pobj", "dobj"
        is_in_place = place == end
    else:  # "picked it up", "picked up the box"
        start = min(start, (moved.head.head or moved.head).start)
        place = verb.end if is_pronoun else clause.spans["verb"][1]
        new, role, old_role = subject, "dobj", "pobj"
        is_in_place = text[place:start].isspace()
    if is_in_place:
        return [Splice(start, end, new, role, asked)]
    return [removal(text, (start, end), old_role), Splice(place, place, f" {new}", role, asked)]
