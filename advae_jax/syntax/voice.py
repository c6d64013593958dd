"""Moves the subject and the object between the active and the passive."""

from advae_jax.syntax.clauses import Clause, joined_verbs, phrase_of
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.pronouns import PERSONAL, REFLEXIVES, in_case
from advae_jax.syntax.splices import Splice, removal
from advae_jax.syntax.words import Declined, Phrase

_NO_PASSIVE = word_set("have be become lack resemble cost weigh last suit fit seem let")


def promoted(clause: Clause, voice: str) -> Phrase:
    """The phrase that becomes the subject in `voice`."""
    verb, subject = clause.verb, clause.phrases["subj"]
    if voice == "active":
        by = [w for w in verb.all("agent") + verb.all("prep") if w.lower == "by"]
        head = by[0].child("pobj") if by else None
        if not head:
            raise Declined("The active voice needs a doer, and there is no phrase with “by”.")
    else:
        receiver = verb.child("dative")
        head = receiver if receiver and not receiver.child("pobj") else verb.child("dobj")
        if not head or clause.there:
            raise Declined("The passive voice needs a direct object, and the verb has none.")
        if (lemma := clause.group.chain[-1].lemma) in _NO_PASSIVE:
            raise Declined(f"“To {lemma}” has no passive here.")
    if head.index < verb.index or subject.head.index > verb.index or subject.head.tag[0] == "W":
        raise Declined("The voice can't be changed with the words in this order.")
    if head.lower in REFLEXIVES or (head.lower in ("other", "another") and head.children):
        raise Declined("An object that refers back to the subject can't become the subject.")
    if joined_verbs(clause):
        raise Declined("The voice can't be changed, since another verb shares the subject.")
    if "dobj" in clause.phrases and clause.phrases["dobj"].head is head:
        return clause.phrases["dobj"]
    return phrase_of(clause.text, clause.words, head, {verb})


def demoted(clause: Clause, moved: Phrase, subject: str, voice: str, asked: bool) -> list[Splice]:
    """Takes out the phrase that has `moved`, and puts the old subject after the verb."""
    text, verb = clause.text, clause.verb
    is_pronoun = subject.lower() in PERSONAL
    subject = in_case(subject, is_subject=False, cased=not text.islower())
    start, end = moved.span
    if voice == "passive":
        later = [word.end for word in verb.all("prt")]
        later += (
            [clause.spans["dobj"][1]]
            if moved.head.dep == "dative" and "dobj" in clause.spans
            else []
        )
        place, new, role = max([end, *later]), f"by {subject}", "pobj"
        is_in_place = place == end
    else:
        start = (moved.head.head or moved.head).start
        place = verb.end if is_pronoun else clause.spans["verb"][1]
        new, role, is_in_place = subject, "dobj", not text[place:start].strip()
    if is_in_place:
        return [Splice(start, end, new, role, asked)]
    gone = removal(text, (start, end), "dobj" if voice == "passive" else "pobj")
    return [gone, Splice(place, place, f" {new}", role, asked)]
