"""Phrases on the move: taken from one sentence, and made ready for another."""

import re

from advae_jax.syntax import verbs
from advae_jax.syntax.clauses import NEGATIONS, Clause, Group
from advae_jax.syntax.lexicon import lemmas, verb_tags
from advae_jax.syntax.words import Word
from advae_jax.text_edits import chains
from advae_jax.text_edits.forms import article, spelled
from advae_jax.text_edits.guards import check_whole_words
from advae_jax.text_edits.pronouns import in_case
from advae_jax.text_edits.requests import Declined, NewPhrase, Request
from advae_jax.text_edits.splices import as_inner, new_as_inner, without_final_mark

_ARTICLE = re.compile(r"(?<!\S)(an?) (?!(?:and|or|is|are|in|of|on|at|as) )(?=([a-z]\S+))")
_LOOSE_CLITIC = re.compile(r" (?=(n't|'s|'re|'m|'ve|'ll|'d|,)(?!\w))")
_SMALL_I = re.compile(r"\bi\b(?!\.)")
_VERB_PIECES = re.compile(r"\bcan(?=not)|\w+(?=n['’]t\b)|n['’]t\b|['’]\w+|\w[\w-]*", re.IGNORECASE)


def _verb_taken(clause: Clause) -> str:
    """In one piece and without a leading contraction: "Does she like" gives "likes"."""
    group, words = clause.group, clause.verb_words
    first = group.words[0]
    if words[0] is first:
        start = verbs.in_full(group.words)[0] if first.lower in chains.CLITICS else first.lower
        return start + clause.text[first.end : words[-1].end]
    chain = group.chain if group.negation else chains.without_do(group.chain)
    forms = [spelled(verb, clause.agreement) for verb in chain]
    forms[1:1] = ["not"] * bool(group.negation)
    return " ".join(forms) + clause.text[clause.verb.end : words[-1].end]


def taken_from(clause: Clause | None, role: str) -> NewPhrase | None:
    if not clause or role not in clause.spans:
        return None
    written = clause.text[slice(*clause.spans[role])]
    try:
        check_whole_words(clause.text, clause.spans[role])
        if role == "verb":
            return NewPhrase(_verb_taken(clause), False, clause.agreement)
    except Declined as reason:
        return NewPhrase(written, False, doubt=str(reason))
    # Writers say "there's two", so that verb is no evidence.
    shown = clause.agreement if role == "subj" and not clause.there else None
    return NewPhrase(as_inner(clause.phrases[role]), False, shown)


def _tidied(role: str, phrase: NewPhrase, cased: bool) -> NewPhrase:
    text = without_final_mark(phrase.text.strip())
    if role != "verb":
        maybe_first = not phrase.typed and role != "subj"  # a subject's parse will tell
        text = in_case(new_as_inner(text, maybe_first), role == "subj", cased)
    elif text[1:].islower():
        text = text.lower()
    if not phrase.typed:
        text = _ARTICLE.sub(lambda match: f"{article(match[2]) or match[1]} ", text)
        text = _LOOSE_CLITIC.sub("", _SMALL_I.sub("I", text)) if cased else text
    return phrase._replace(text=text)


def wanted(request: Request, clause: Clause | None) -> Request:
    """The request with its phrases tidied, and without those that change nothing."""
    spans, phrases = clause.spans if clause else {}, {}
    for role, phrase in request.phrases.items():
        old = request.text[slice(*spans.get(role, (0, 0)))]
        new = _tidied(role, phrase, cased=not request.text.islower())
        own = None if phrase.typed else taken_from(clause, role)
        is_own = own and (own.text, own.agreement) == (phrase.text, phrase.agreement)
        if old not in (phrase.text, new.text) and not is_own:
            phrases[role] = new
    if clause and clause.there and "dobj" in phrases and "subj" not in phrases:
        phrases["subj"] = phrases.pop("dobj")  # what there is stands where an object would
    return request._replace(phrases=phrases)


def verb_group_in(phrase: NewPhrase) -> tuple[list[Word], Group]:
    """A verb phrase's words and its group, by the dictionary: out of context the parser is lost."""
    words = [
        Word(match[0], match[0].lower().replace("’", "'"), match.start(), match.end(), index)
        for index, match in enumerate(_VERB_PIECES.finditer(phrase.text))
    ]
    found: list[Word] = []
    for word in words:
        if found and (found[-1].lower not in verbs.AUXILIARIES or word.lower == "to"):
            break
        tags = verb_tags(word.lower)
        is_adverb = lemmas(word.lower, "ADV") and (not tags or word is not words[-1])
        is_verb = not is_adverb and word.lower not in NEGATIONS and (tags or not found)
        if is_verb or word.lower in verbs.AUXILIARIES:
            is_past = tags & {"VBD", "VBN"} or word.lower.endswith("ed")
            word.tag = "VBD" if is_past else "VBG" if word.lower.endswith("ing") else "VBP"
            found.append(word)
    if not found:
        raise Declined(f"“{phrase.text}” has no verb.")
    negation = next((word for word in words if word.lower in NEGATIONS), None)
    return words, Group(found, verbs.chain_of(found, phrase.agreement), negation)
