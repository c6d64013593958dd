"""Moves the subject and the object between the active and the passive."""

from advae_jax.syntax.clauses import Clause, joined_verbs, phrase_of
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.pronouns import PERSONAL, REFLEXIVES, in_case
from advae_jax.syntax.requests import NewPhrase
from advae_jax.syntax.splices import Splice, removal
from advae_jax.syntax.words import SUBJECTS, Declined, Phrase, Word

_MORE_OF_A_NOUN = word_set("dobj appos amod acl acomp conj dep nummod relcl")
_NO_PASSIVE = word_set("have be become lack resemble cost weigh last suit fit seem let")


def without_by(phrase: NewPhrase) -> NewPhrase:
    return phrase._replace(text=phrase.text.removeprefix("by "))


def _doer(clause: Clause) -> Word:
    for by in clause.verb.all("agent") + clause.verb.all("prep"):
        if by.lower == "by" and (doer := by.child("pobj")):
            return doer
    raise Declined("The active voice needs a doer, and there is no phrase with “by”.")


def _undergoer(clause: Clause) -> Word:
    verb, lemma = clause.verb, clause.group.chain[-1].lemma
    receivers = [word for word in verb.all("dative") if not word.child("pobj")]
    # "found the room to be clean"
    infinitives = [w for w in verb.all("ccomp") if any(aux.tag == "TO" for aux in w.all("aux"))]
    inner = [subject for word in infinitives for subject in word.all("nsubj", "nsubjpass")]
    heads = receivers + verb.all("dobj") + inner
    if not heads or clause.there:
        raise Declined("The passive voice needs a direct object, and the verb has none.")
    chain = clause.group.chain
    has_got = lemma == "get" and chain[0].lemma == "have" and len(chain) == 2
    is_wish = any(word.lower in ("rather", "better") for word in clause.verb_words)
    if lemma in _NO_PASSIVE or has_got or is_wish or verb.tag == "MD":
        raise Declined(f"“{clause.verb.text}” has no passive here.")
    return heads[0]


def _comes_away_whole(moved: Phrase, clause: Clause) -> bool:
    """Whether what follows a phrase plainly isn't more of it, which would be left behind."""
    if any(word not in moved.words for word in moved.head.subtree() if word.dep == "relcl"):
        return False
    later = [word for word in clause.words[moved.words[-1].index + 1 :] if word.tag != ","]
    if not later:
        return True
    top = later[0]
    while top.head and top.head is not clause.verb and top.head not in moved.words:
        top = top.head
    if later[0].tag == "CC":  # it must open a clause
        return any(word.child(*SUBJECTS, "expl") for word in clause.verb.all("conj"))
    is_second_object = top.dep == "dobj" and moved.head.dep == "dative"
    return is_second_object or top.dep not in _MORE_OF_A_NOUN


def _with_role(head: Word, clause: Clause) -> tuple[str, Phrase]:
    if "dobj" in clause.phrases and clause.phrases["dobj"].head is head:
        return "dobj", clause.phrases["dobj"]
    # In "by someone in the park", the park is the verb's.
    is_pronoun = head.tag == "PRP" or head.lower.endswith(("one", "body"))
    places = [word for word in head.all("prep") if is_pronoun and word.lower != "of"]
    is_pobj = "pobj" in clause.phrases and clause.phrases["pobj"].head is head.head
    return "pobj" * is_pobj, phrase_of(clause.text, clause.words, head, {clause.verb, *places})


def promoted(clause: Clause, voice: str) -> tuple[str, Phrase]:
    """The phrase that becomes the subject in `voice`, and the role that it had, if any."""
    verb, subject = clause.verb, clause.phrases["subj"].head
    head = _doer(clause) if voice == "active" else _undergoer(clause)
    is_asked_for = any(w.tag in ("WP", "WDT") for w in clause.words[: verb.index] if w.head is verb)
    if not subject.index < verb.index < head.index or is_asked_for:
        raise Declined("The voice can't be changed with the words in this order.")
    if head.lower in REFLEXIVES or (head.lower in ("other", "another") and head.children):
        raise Declined("An object that refers back to the subject can't become the subject.")
    if joined_verbs(clause):
        raise Declined("The voice can't be changed, since another verb shares the subject.")
    role, moved = _with_role(head, clause)
    if not _comes_away_whole(moved, clause):
        raise Declined(f"It isn't clear where the phrase “{moved.text}” ends.")
    if clause.group.negation and moved.words[0].lower.startswith("any"):
        raise Declined(f"“{moved.text}” can't stand before the negation.")
    return role, moved


def demoted(clause: Clause, moved: Phrase, subject: str, voice: str, asked: bool) -> list[Splice]:
    """Takes out the phrase that has `moved`, and puts the old subject after the verb."""
    text, verb = clause.text, clause.verb
    is_pronoun = subject.lower() in PERSONAL | {"this", "that"}
    subject = in_case(subject, is_subject=False, cased=not text.islower())
    start, end = moved.span
    if voice == "passive":  # "was called Rex by us", "was given a book by us"
        between = [word for word in verb.all("prt", "oprd", "dobj") if word is not moved.head]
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
