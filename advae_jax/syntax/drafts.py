"""One request and its parsed clause → the splices that carry it out."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from advae_jax.syntax import nouns, pronouns, verbs, voice
from advae_jax.syntax.clauses import Clause, group_of, owner
from advae_jax.syntax.groups import Setting, regrouped
from advae_jax.syntax.lexicon import article, word_set
from advae_jax.syntax.nouns import FIRST_PERSON, PLURAL, SINGULAR
from advae_jax.syntax.predicate import predicate
from advae_jax.syntax.requests import NewPhrase, Request
from advae_jax.syntax.roles import ROLE_NAMES
from advae_jax.syntax.splices import (
    Splice,
    as_inner,
    final_mark_kept,
    like,
    removal,
    typed_as_inner,
    without_final_mark,
)
from advae_jax.syntax.words import Declined, Phrase

_ARTICLE = re.compile(r"\b(an?) (?=(\w+))")
_TAG_QUESTION = re.compile(
    r", ?(is|are|was|were|do|does|did|has|have|had|will|wo|would|can|ca|could|should)"
    r"( ?n['’]t)? (i|you|he|she|it|we|they|there) ?\?",
    re.IGNORECASE,
)
_VERBS_OF_THINGS = word_set("be seem look sound appear cost contain include happen work taste")


class Subject(NamedTuple):
    phrase: Phrase
    text: str  # with no capital for standing first
    agreement: str


def _tidied(role: str, phrase: NewPhrase, cased: bool) -> NewPhrase:
    text = without_final_mark(phrase.text.strip())
    if role == "verb":
        text = text[0].lower() + text[1:] if text[:1].isupper() and text[1:].islower() else text
    else:
        text = pronouns.in_case(
            typed_as_inner(text) if phrase.typed else text, role == "subj", cased
        )
    if not phrase.typed:
        text = _ARTICLE.sub(
            lambda match: f"{article(match[2])} " if match[2].islower() else match[0], text
        )
        if cased:
            text = re.sub(
                r" (n't|'s|'re|'m|'ve|'ll|'d|,)(?!\w)", r"\1", re.sub(r"\bi\b(?!\.)", "I", text)
            )
    return phrase._replace(text=text)


def wanted(request: Request, clause: Clause | None) -> Request:
    """The request with its phrases tidied, and without those that change nothing."""
    spans, phrases = clause.spans if clause else {}, {}
    for role, phrase in request.phrases.items():
        old = request.text[slice(*spans.get(role, (0, 0)))]
        new = _tidied(role, phrase, cased=not request.text.islower())
        is_own = clause and not phrase.typed and phrase == taken_from(clause, role)
        if old not in (phrase.text, new.text) and not is_own:
            phrases[role] = new
    if clause and clause.there and "dobj" in phrases and "subj" not in phrases:
        phrases["subj"] = phrases.pop("dobj")  # what there is stands where an object would
    return request._replace(phrases=phrases)


def taken_from(clause: Clause, role: str) -> NewPhrase | None:
    if role == "verb":
        first, words = clause.group.words[0], clause.verb_words
        text = clause.text[words[0].end : words[-1].end]
        full = verbs.in_full(clause.group.words)[0]
        if words[0] is not first:  # a question's
            negation = " not" * bool(clause.group.negation)
            auxiliary = f"{full}{negation} " if full[0] != "d" or negation else ""
            text = clause.text[words[0].start : words[-1].end]
            if not auxiliary and len(clause.group.chain) == 2:
                main = verbs.spelled(verbs.without_do(clause.group.chain)[0], clause.agreement)
                text = main + clause.text[clause.verb.end : words[-1].end]
            return NewPhrase(auxiliary + text, False, clause.agreement)
        is_short = first.lower[0] == "'" or first.lower in ("s", "m", "re", "ve", "ll", "d")
        return NewPhrase((full if is_short else first.lower) + text, False, clause.agreement)
    if role not in clause.phrases:
        return None
    shown = clause.agreement if role == "subj" and not clause.there else None
    return NewPhrase(as_inner(clause.phrases[role]), False, shown)


def _renumbered(clause: Clause, subject: Subject, number: str) -> Subject:
    phrase, word = subject.phrase, subject.text.lower()
    if word == "you" or (subject.agreement == PLURAL) == (number == PLURAL):
        return subject
    if word == "it" and clause.verb.child("acomp", "attr") and clause.verb.child("ccomp", "xcomp"):
        raise Declined("This “it” stands for nothing, so it has no plural.")
    if word in pronouns.PERSONAL:
        is_thing = clause.group.chain[-1].lemma in _VERBS_OF_THINGS or verbs.is_passive(
            clause.group.chain
        )
        word = pronouns.OTHER_NUMBER.get(word, "it" if is_thing else "he")
        text = pronouns.in_case(word, is_subject=True, cased=not clause.text.islower())
        return Subject(phrase, text, FIRST_PERSON if word == "i" else number)
    return Subject(
        phrase, nouns.renumbered(phrase, number, _relative_verbs(phrase, number)), number
    )


def _relative_verbs(phrase: Phrase, number: str) -> list[Splice]:
    """In "the man who owns it", the verb follows the noun's number."""
    splices = []
    sentence = [phrase.head] * phrase.words[0].index + phrase.words  # indexed as in the sentence
    for verb in phrase.head.all("relcl"):
        subject = verb.child("nsubj", "nsubjpass")
        if subject and subject.lower in ("who", "which", "that") and verb in phrase.words:
            for each in [verb, *(other for other in verb.all("conj") if not other.child("nsubj"))]:
                group = group_of(each, sentence, SINGULAR if number == PLURAL else PLURAL)
                if each is verb or each.tag in ("VBZ", "VBP") or len(group.words) > 1:
                    setting = Setting(phrase.source, sentence, number)
                    splices += regrouped(group, setting, group.chain, bool(group.negation))
    return splices


def _complement(clause: Clause, number: str) -> list[Splice]:
    """ "He is a cook" gives "They are cooks"."""
    phrase = clause.phrases.get("dobj")
    if (
        not phrase
        or phrase.head.dep != "attr"
        or (nouns.agreement(phrase) == PLURAL) == (number == PLURAL)
    ):
        return []
    try:
        text = nouns.renumbered(phrase, number, _relative_verbs(phrase, number))
    except Declined:
        return []  # "They are good value"
    return [Splice(*phrase.span, text, "dobj")]


def _reflexives(clause: Clause, request: Request, subject: Subject) -> list[Splice]:
    replaced = [clause.spans[role] for role in ("subj", *request.phrases) if role in clause.spans]
    splices = []
    for word in clause.words[1:]:
        pair = f"{clause.words[word.index - 1].lower} {word.lower}"
        is_mutual = pair in ("each other", "one another")
        if not (is_mutual or word.lower in pronouns.REFLEXIVES):
            continue
        if owner(word) is not owner(clause.verb) or any(a <= word.start < b for a, b in replaced):
            continue
        if is_mutual and subject.agreement != PLURAL:
            raise Declined(f"“{pair}” needs a plural subject.")
        if not is_mutual and not (
            word.dep == "appos" and word.head is not clause.phrases["subj"].head
        ):
            new = pronouns.reflexive(subject.phrase, subject.text, subject.agreement, word.lower)
            role = "dobj" if word.head is clause.verb else "pobj"
            splices.append(Splice(word.start, word.end, like(new, word.text), role))
    return splices


def _subject_in_place(clause: Clause, subject: Subject, asked: bool) -> list[Splice]:
    """The comma that closes "Ann, my aunt," goes and comes with the phrase."""
    old = clause.phrases["subj"]
    start, end = old.span
    splices = [Splice(start, end, subject.text, "subj", asked)]
    between = clause.text[end : clause.group.words[0].start]
    if (
        between.count(",") == 1
        and between.lstrip()[0] == ","
        and _is_open(old)
        and not _is_open(subject.phrase)
    ):
        splices.append(Splice(end, end + between.index(",") + 1, "", "subj"))
    if between.isspace() and _is_open(subject.phrase) and not subject.text.endswith(","):
        splices.append(Splice(end, end, ",", "subj"))
    return splices


def _is_open(phrase: Phrase) -> bool:
    """Whether a comma in it opens an aside that runs to its end."""
    commas = [word for word in phrase.words if word.text == ","]
    is_list = any(word.dep == "conj" and word.head is phrase.head for word in phrase.words)
    return (
        not is_list
        and any(comma.index > phrase.head.index for comma in commas)
        and phrase.words[-1].text != ")"
    )


def _object_in_place(clause: Clause, role: str, new: str) -> Splice:
    """A new `dobj` or `pobj`, where the old one was or where one belongs."""
    text, verb, spans = clause.text, clause.verb, clause.spans
    if role in spans:
        if (
            spans[role][0] < verb.start
            and not clause.inverted is None
            and clause.phrases[role].words[0].tag[0] == "W"
            or spans[role][0] < verb.start
        ):
            raise Declined(f"The {ROLE_NAMES[role]} stands before the verb, where a new one can't.")
        if new:
            return Splice(*spans[role], new, role, True)
        return removal(text, spans[role], role, True)
    if role == "dobj" and (clause.there or verb.child("ccomp")):
        raise Declined("The verb has no place for a direct object.")
    ends = [spans[other][1] for other in ("subj", "verb", "dobj") if other in spans]
    place = max(ends)
    if role == "pobj":  # after "runs quickly" and "picks it up"
        for word in clause.words:
            is_next = word.start >= place and not text[place : word.start].strip()
            if is_next and word.head is verb and word.dep in ("prt", "advmod", "acomp"):
                place = word.end
    elif (
        new.lower() in ("it", "me", "him", "her", "us", "them")
        and clause.verb_words[-1].dep == "prt"
    ):
        place = verb.end
    return Splice(place, place, f" {new}", role, True)


def _refuse_the_impossible(clause: Clause, request: Request) -> None:
    for role in ("subj", "verb"):
        if role in request.phrases and not request.phrases[role].text:
            raise Declined(f"A sentence needs its {ROLE_NAMES[role]}, so it can't be removed.")
    of_subject = "subj" in request.phrases or request.number
    if "subj" not in clause.phrases and (of_subject or request.tense or request.voice):
        raise Declined("No subject was found in the sentence.")
    is_command = "subj" not in clause.phrases and clause.group.words[0].tag in ("VB", "VBP")
    if request.tense or request.voice or (request.negated is not None and not is_command):
        if not clause.is_finite:
            raise Declined(f"“{clause.verb.text}” isn't a verb with a subject and a tense here.")
    changes_verb = request.tense or request.voice or request.negated is not None
    if (of_subject or changes_verb) and _TAG_QUESTION.search(clause.text, 0, clause.words[-1].end):
        raise Declined("The short question at the end of the sentence would no longer fit.")


def draft(
    clause: Clause, request: Request, noun_phrases: Mapping[str, Phrase]
) -> tuple[list[Splice], bool]:
    """The splices, and whether the result is negated. `request` comes from `wanted`."""
    _refuse_the_impossible(clause, request)
    new, cased = dict(request.phrases), not clause.text.islower()

    def as_subject(old: Phrase, phrase: NewPhrase | None) -> Subject:
        if phrase is None:
            return Subject(old, pronouns.in_case(as_inner(old), True, cased), nouns.agreement(old))
        if phrase.text not in noun_phrases:
            raise Declined(f"“{phrase.text}” can't be a subject.")
        parsed = noun_phrases[phrase.text]
        text = pronouns.in_case(phrase.text, True, cased)
        return Subject(parsed, text, phrase.agreement or nouns.agreement(parsed))

    splices: list[Splice] = []
    setting = Setting(clause.text, clause.words, clause.agreement, clause.inverted)
    if old := clause.phrases.get("subj"):
        unchanged = subject = Subject(old, as_inner(old), clause.agreement)
        if asked := "subj" in new:
            subject = as_subject(old, new["subj"])
        if request.number:
            before, subject = subject, _renumbered(clause, subject, request.number)
            if subject != before and "dobj" not in new:
                splices += _complement(clause, request.number)
        if request.voice and verbs.is_passive(clause.group.chain) != (request.voice == "passive"):
            moved = voice.promoted(clause, request.voice)
            role = "dobj" if request.voice == "passive" else "pobj"
            is_new = role in new and (role == "pobj" or moved == clause.phrases.get(role))
            phrase = new.pop(role) if is_new else None
            if phrase and role == "pobj":
                phrase = phrase._replace(text=phrase.text.removeprefix("by "))
            splices += voice.demoted(clause, moved, subject.text, request.voice, asked)
            subject, asked = as_subject(moved, phrase), is_new
        if subject != unchanged:
            if clause.there and subject.text.lower() in pronouns.PERSONAL:
                raise Declined(f"“{subject.text}” can't follow “there”.")
            splices += _subject_in_place(clause, subject, asked)
            splices += _reflexives(clause, request, subject)
            is_host = old.words[-1].index == clause.group.words[0].index - 1
            setting = setting._replace(
                agreement=subject.agreement, host=subject.text if is_host else None
            )
    verb_splices, negated = predicate(clause, request, setting)
    splices += [
        _object_in_place(clause, role, new[role].text) for role in ("dobj", "pobj") if role in new
    ]
    covered = [(s.start, s.end) for s in splices if s.start < s.end]
    verb_splices = [
        s for s in verb_splices if s.role == "verb" or not any(a <= s.start < b for a, b in covered)
    ]
    last = max(splices, key=lambda splice: splice.end, default=None)
    splices += final_mark_kept(clause.text, last, clause.words[-1].end) if last else []
    return verb_splices + splices, negated
