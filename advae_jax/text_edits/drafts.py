"""One request and its parsed clause → the splices that carry it out."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from advae_jax.syntax.clauses import Clause
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.nouns import PLURAL, SINGULAR, agreement
from advae_jax.syntax.roles import ROLE_NAMES
from advae_jax.syntax.words import Phrase, Word
from advae_jax.text_edits import chains, subjects, voice
from advae_jax.text_edits.conjugation import conjugated, following_polarity
from advae_jax.text_edits.groups import Setting
from advae_jax.text_edits.guards import check_splices, has_loose_end, is_doubtful
from advae_jax.text_edits.pronouns import in_case
from advae_jax.text_edits.requests import Declined, NewPhrase, Request
from advae_jax.text_edits.splices import Splice, as_inner, final_mark_kept, is_cased, removal
from advae_jax.text_edits.subjects import Subject

_TAG_QUESTION = re.compile(
    r"(?i), ?(is|are|was|were|do|does|did|has|have|had|will|wo|would|can|ca|could|should)"
    r"( ?n['’]t)? (i|you|he|she|it|we|they|there) ?\?"
)
_TWO_VERBS = word_set("lay wound ground bound bore")


class Draft(NamedTuple):
    splices: list[Splice]
    negated: bool
    pronoun: str | None  # that could stand for the subject; None if that may be no noun phrase


def _refuse_the_impossible(clause: Clause, request: Request) -> None:
    for phrase in request.phrases.values():
        if phrase.doubt:
            raise Declined(phrase.doubt)
    for role in ("subj", "verb"):
        if role in request.phrases and not request.phrases[role].text:
            raise Declined(f"A sentence needs its {ROLE_NAMES[role]}, so it can't be removed.")
    changes_subject = "subj" in request.phrases or request.number
    needs_tense = request.tense or request.voice
    subject = clause.phrases.get("subj")
    if not subject and (changes_subject or needs_tense):
        raise Declined("No subject was found in the sentence.")
    moves_subject = changes_subject or request.voice
    if subject and moves_subject and is_doubtful(subject, clause.verb, clause.words):
        raise Declined("It isn't clear which words are the subject.")
    if subject and "subj" in request.phrases and has_loose_end(subject, clause):
        raise Declined("It isn't clear where the subject ends.")
    is_command = not subject and clause.group.words[0].tag in ("VB", "VBP")
    changes_verb = needs_tense or request.negated is not None
    if changes_verb and not (clause.is_finite or is_command):
        raise Declined(f"“{clause.verb.text}” isn't a verb with a subject and a tense here.")
    is_lone = clause.group.words == [clause.verb] and "verb" not in request.phrases
    is_either = is_lone and clause.verb.lower in _TWO_VERBS and clause.agreement != SINGULAR
    if subject and is_either and (changes_subject or changes_verb):
        raise Declined(f"“{clause.verb.text}” may be one verb's present or another's past.")
    has_tag = _TAG_QUESTION.search(clause.text, 0, clause.words[-1].end)
    if has_tag and (changes_subject or changes_verb):
        raise Declined("The short question at the end of the sentence would no longer fit.")


def _place_for(clause: Clause, role: str, phrase: NewPhrase) -> int:
    """Where an absent `dobj` or `pobj` goes."""
    verb = clause.verb
    place = max(end for other, (_, end) in clause.spans.items() if other != "pobj")
    if role == "pobj":  # after "runs quickly" and "picks it up"
        for word in verb.all("prt", "advmod", "acomp"):
            if word.start > place and clause.text[place : word.start].isspace():
                place = word.end
        return place
    takes_none = chains.voice_of(clause.group.chain) == "passive"
    takes_none |= clause.group.chain[-1].lemma in chains.INTRANSITIVE and not verb.child("prt")
    if clause.there or verb.child("ccomp") or (takes_none and not phrase.typed):
        raise Declined("The verb has no place for a direct object.")
    is_pronoun = phrase.text.lower() in ("it", "me", "him", "her", "us", "them")
    return verb.end if is_pronoun and clause.verb_words[-1].dep == "prt" else place


def _object(clause: Clause, role: str, phrase: NewPhrase) -> Splice:
    if phrase.text.lower() in ("what", "who", "whom", "which") and not phrase.typed:
        raise Declined(f"“{phrase.text}” belongs to a question.")
    if role not in clause.spans:
        place = _place_for(clause, role, phrase)
        return Splice(place, place, f" {phrase.text}", role, True)
    span = clause.spans[role]
    if span[0] < clause.verb.start:
        raise Declined(f"The {ROLE_NAMES[role]} stands before the verb, where a new one can't.")
    if not phrase.text:
        return removal(clause.text, span, role, True)
    space = " " * clause.text[span[0] - 1].isalnum()  # in the place of "let's" "'s"
    return Splice(*span, space + phrase.text, role, True)


def _untouched(clause: Clause, splices: list[Splice]) -> list[Word]:
    return [w for w in clause.words if not any(s.start <= w.start < s.end for s in splices)]


def _noun_splices(
    clause: Clause, request: Request, parses: Mapping[str, Phrase]
) -> tuple[list[Splice], Subject | None]:
    """The splices of every role but the verb, and the subject that results."""
    new, cased = dict(request.phrases), is_cased(clause.text)
    splices: list[Splice] = []
    old = clause.phrases.get("subj")
    subject = unchanged = Subject(old, as_inner(old), clause.agreement) if old else None
    asked = "subj" in new
    if asked:
        subject = subjects.new_subject(new["subj"], parses, cased)
    turns = request.voice and request.voice != chains.voice_of(clause.group.chain)
    if subject and request.number:
        subject = subjects.renumbered(clause, subject, request.number)
    is_you = subject and subject.text.lower() == "you"  # only `number` tells how many
    doer = subject if subject != unchanged or (is_you and request.number) else None
    number = request.number or (PLURAL if doer and doer.agreement == PLURAL else SINGULAR)
    if doer and "dobj" not in new and not turns and (request.number or not is_you):
        splices += subjects.renumbered_complement(clause, number, not request.number)
    if subject and request.voice and turns:
        role, moved = voice.promoted(clause, request.voice)
        splices += voice.demoted(clause, moved, subject.text, request.voice, asked)
        splices += voice.other_verbs(clause, moved, is_plain=not (doer or request.tense))
        asked = role in new
        if asked:
            subject = subjects.new_subject(voice.without_by(new.pop(role)), parses, cased)
        else:
            subject = Subject(moved, in_case(as_inner(moved), True, cased), agreement(moved))
    splices += [_object(clause, role, new[role]) for role in ("dobj", "pobj") if role in new]
    if subject and subject != unchanged:
        splices += subjects.in_place(clause, subject, asked)
    if doer:  # a reflexive follows it, in either voice
        subjects.check_counted(clause, doer)
        splices += subjects.reflexives(clause, doer, _untouched(clause, splices), request.number)
    return splices, subject


def draft(clause: Clause, request: Request, parses: Mapping[str, Phrase]) -> Draft:
    """`request` comes from `wanted`, and `parses` has each of its phrases that may be a subject."""
    _refuse_the_impossible(clause, request)
    splices, subject = _noun_splices(clause, request, parses)
    if last := max(splices, key=lambda splice: splice.end, default=None):
        splices += final_mark_kept(clause.text, last, clause.words[-1].end)

    setting = Setting(clause.text, clause.words, clause.agreement, clause.inverted)
    pronoun = None
    if subject:
        old = clause.phrases["subj"]
        is_new = any(splice.role == "subj" for splice in splices)
        is_host = is_new and old.words[-1].index == clause.group.words[0].index - 1
        host = subject.text if is_host else None
        setting = setting._replace(agreement=subject.agreement, host=host)
        is_sound = subject.phrase.source == clause.text or subjects.is_noun_phrase(subject.phrase)
        if is_sound and not clause.there:
            pronoun = {SINGULAR: "he", PLURAL: "we"}.get(subject.agreement)
    verb_splices, _, negated = conjugated(clause, request, setting)
    # A verb that the parser put inside a replaced phrase goes with that phrase.
    inside = [s for s in verb_splices if any(o.start < s.start < o.end for o in splices)]
    splices = [splice for splice in verb_splices if splice not in inside] + splices
    if request.negated is not None and not (negated and clause.group.negation):
        splices += following_polarity(clause, negated, _untouched(clause, splices))
    check_splices(clause.text, splices)
    return Draft(splices, negated, pronoun)
