"""Reasons to decline an edit: it hangs on how a word is typed, it splits a word, the subject is
doubtful, or the result doesn't parse back as meant.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.lexicon import lemmas, verb_tags
from advae_jax.syntax.predicates import TIMES
from advae_jax.syntax.reading import stand_in
from advae_jax.syntax.repairs import COMPLEMENTS, is_free, reports
from advae_jax.syntax.words import SUBJECTS, Phrase, Reader, Reading, Span, Word
from advae_jax.text_edits.chains import LINKING
from advae_jax.text_edits.requests import Declined, Request
from advae_jax.text_edits.splices import Splice

# Whatever stands in an apostrophe's place: a look-alike, a slip, or another encoding's.
_APOSTROPHE = re.compile(
    r"""(?i)([´`ʹʻʼˈ‘‛′ꞌ＇"”;\x92\ufffd]|''|â€™|&#?\w+;)(?=(t|s|m|d|re|ve|ll)\b)"""
)
_HYPHENS = "-‐‑–"
_COMPOUND = re.compile(rf"\b\w+(?:[{_HYPHENS}/]\w+)+")
# After a determiner it is no verb: "a check-up".
_HYPHENATED = re.compile(rf"(?i)\b((?:an?|the|my|y?our|his|its|their) )?(?:\w+[{_HYPHENS}])+(\w+)")


def plain(text: str) -> str:
    """As the parser and the dictionary read best: with plain apostrophes and letters, composed
    accents, nothing invisible, and "use" for a verb like "re-use".
    """
    if not text.isascii():
        seen = "".join(c for c in text if unicodedata.category(c) != "Cf")
        composed = unicodedata.normalize("NFC", seen).replace("ńt", "n't")  # an accent slipped
        text = "".join(unicodedata.normalize("NFKC", c) if c.isalpha() else c for c in composed)
    return _HYPHENATED.sub(
        lambda match: match[2] if not match[1] and verb_tags(match[2].lower()) else match[0],
        _APOSTROPHE.sub("'", text),
    )


def plain_request(request: Request) -> Request:
    phrases = {role: new._replace(text=plain(new.text)) for role, new in request.phrases.items()}
    return request._replace(text=plain(request.text), phrases=phrases)


def reads_alike(one: str, other: str) -> bool:
    """Whether they have the same plain form, whatever its capitals and the article before it."""

    def bare(text: str) -> str:
        last_parts = _HYPHENATED.sub(r"\1\2", plain(text).lower().replace("’", "'"))
        return re.sub(r"\ban\b", "a", last_parts)

    return bare(one) == bare(other)


def misleading(*texts: str) -> str:
    """The warning for texts that are read otherwise than their plain forms."""
    odd = [word for text in texts for word in text.split() if plain(word) != word]
    words = ", ".join(f"“{word}”" for word in odd[:3])
    return f"A hyphen or an unusual character misleads the parser: {words}. Try a plainer spelling."


def check_whole_words(text: str, span: Span) -> None:
    """The parser takes "re-use" for three words, and may give them different roles."""
    for compound in _COMPOUND.finditer(text):
        if any(compound.start() < end < compound.end() for end in span):
            raise Declined(f"The edit would split “{compound[0]}”.")


def check_splices(text: str, splices: Sequence[Splice]) -> None:
    """No splice may begin or end inside a word, but a verb's last part may get another ending."""
    for start, end, new, role, asked in splices:
        is_last_part = 0 < start < end and text[start - 1] in _HYPHENS
        is_ending = is_last_part and role == "verb" and new.isalpha() and not asked
        check_whole_words(text, (end if is_ending else start, end))


def is_doubtful(subject: Phrase, verb: Word, sentence: list[Word]) -> bool:
    """Weaker signs than `is_misread`'s: the verb may be right, but the subject's ends are not."""
    first, head = subject.words[0], subject.head
    before = sentence[: min(first.index, (verb.child("aux", "auxpass") or verb).index)]
    is_late = first.index > verb.index and not verb.child("expl")
    last = sentence[first.index - 1] if is_late else before[-1] if before else verb
    runs_on = any(is_free(word) and word.dep != "advcl" for word in before)
    runs_on &= first.lower == "i" or not reports(verb)
    lost_start = last.tag.startswith(("NN", "JJ")) and last.dep not in ("pobj", "npadvmod", "ROOT")
    lost_start |= last.tag in ("IN", "TO", "RP") or len(verb.all(*SUBJECTS)) > 1
    lost_end = any(word not in subject.words for word in head.all("relcl") + verb.all("relcl"))
    may_be_noun = verb.lower in lemmas(verb.lower, "NOUN") and not verb.child("aux", "auxpass")
    lost_end |= may_be_noun and subject.words[-1].lower in ("that", "this")  # "of that play"
    asked_for = first.tag.startswith("W") and first is not head and sentence[-1].lower == "?"
    took_clause = any(is_free(word) and word.dep != "acl" for word in subject.words[1:])
    has_rest = verb.child("expl", *COMPLEMENTS, "advmod", "prep", "ccomp", "dep")
    took_all = is_late and verb.dep == "ROOT" and not has_rest
    return runs_on or lost_start or lost_end or asked_for or took_clause or took_all


def has_loose_end(subject: Phrase, clause: Clause) -> bool:
    """Whether replacing it may lose words that aren't its own, or leave some of its own behind.

    The parser can't tell whose "with every pizza" is in "There is a cola with every pizza".
    """
    first, last = subject.words[0].index, subject.words[-1].index
    if first > clause.verb.index:
        return any(word.dep == "prep" and word.lower != "of" for word in subject.words)
    before_verb = clause.words[last + 1 : clause.group.words[0].index]
    return any(word.tag.startswith(("NN", "IN")) for word in before_verb)


class Intended(NamedTuple):
    text: str
    spans: Mapping[str, Span]  # of the verb, and of the other roles that changed
    pronoun: str | None  # that can stand for the subject, if that is known to be a noun phrase


def _inside(words: list[Word], span: Span) -> list[Word]:
    return [w for w in words if span[0] <= w.start < span[1] and any(map(str.isalnum, w.text))]


def _fits(clause: Clause, role: str, span: Span) -> bool:
    inside, phrase = _inside(clause.words, span), clause.phrases.get(role)
    found = _inside(clause.words, phrase.span) if phrase else []
    if not inside or role == "verb":
        return any(word in inside for word in clause.group.words)
    if role == "subj" and not clause.there:
        return found == inside
    on_verb = [word for word in inside if word.head is clause.verb]
    if role == "pobj":  # it may well hang on the object, and read the same
        is_other = any(p.head in inside for name, p in clause.phrases.items() if name != role)
        # "The garden" lacks its preposition, though "the next day" needs none.
        is_bare_noun = inside[0].tag in ("DT", "PRP$") and not any(w.lower in TIMES for w in inside)
        is_other |= is_bare_noun and not any(word.tag == "IN" for word in inside[:2])
        return not is_other and bool(on_verb or inside[0].tag.startswith(("IN", "TO", "RB", "RP")))
    if not phrase or inside[0] not in found:
        return any(word.tag.startswith(("NN", "PRP", "CD")) for word in on_verb)
    is_adjective = phrase.head.tag == "JJ" and not phrase.head.child("det")
    return not is_adjective or clause.group.chain[-1].lemma in LINKING  # not "holds happy"


def _fault(text: str, spans: Mapping[str, Span], words: list[Word]) -> str | None:
    clause = main_clause(text, words)
    return next((r for r, span in spans.items() if not (clause and _fits(clause, r, span))), None)


def _simplified(intended: Intended, words: list[Word]) -> Reading:
    """The result with a pronoun for its subject and a plain verb, which the parser reads better."""
    text, spans, pronoun = intended
    start, end = spans.get("subj", (0, 0))
    verbs = [word for word in _inside(words, spans["verb"]) if not start <= word.start < end]
    is_simple = len(verbs) == 1 or (verbs and verbs[0].lower in ("do", "does", "did"))
    if pronoun and len(pronoun) <= end - start:
        pronoun = pronoun.capitalize() if start == 0 and not text.islower() else pronoun
        text = text[:start] + pronoun.ljust(end - start) + text[end:]
    return Reading(text, stand_in(verbs[-1]) if is_simple else {})


def faults(reader: Reader, results: Sequence[Intended]) -> list[str | None]:
    """For each result, the first role that it doesn't parse back to."""
    texts = list(dict.fromkeys(result.text for result in results))
    parses = dict(zip(texts, reader.parse([Reading(text) for text in texts]), strict=True))
    found = [_fault(text, spans, parses[text]) for text, spans, _ in results]
    again = {i: _simplified(r, parses[r.text]) for i, r in enumerate(results) if found[i]}
    for (index, reading), words in zip(again.items(), reader.parse([*again.values()]), strict=True):
        found[index] = _fault(reading.text, results[index].spans, words)
    return found
