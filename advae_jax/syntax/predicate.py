"""The verbs of an edited clause: their agreement, tense, negation and voice."""

import re

from advae_jax.syntax import verbs
from advae_jax.syntax.clauses import NEGATIONS, Clause, Group, group_of, joined_verbs
from advae_jax.syntax.groups import Setting, regrouped
from advae_jax.syntax.lexicon import lemmas, verb_tags, word_set
from advae_jax.syntax.requests import NewPhrase, Request
from advae_jax.syntax.splices import Splice, like, spliced
from advae_jax.syntax.verbs import Chain, Verb
from advae_jax.syntax.words import Declined, Word

_PIECES = re.compile(r"\bcan(?=not)|\w+(?=n['’]t\b)|n['’]t\b|['’]\w+|\w[\w-]*", re.IGNORECASE)
_NEGATIVE = word_set("no none nobody nothing neither nor nowhere hardly barely scarcely")
_ONLY_NEGATED = word_set("ever yet either anymore whatsoever")
_SOME = {"any": "some", "anything": "something", "anyone": "someone", "anybody": "somebody"}
_SOME |= {"anywhere": "somewhere"}


def _changed(group: Group, request: Request, is_question: bool) -> tuple[Chain, bool]:
    """The chain that the request asks for, and whether it is negated."""
    chain = group.chain
    negated = bool(group.negation) if request.negated is None else request.negated
    if request.voice and verbs.is_passive(chain) != (request.voice == "passive"):
        chain = verbs.in_voice(chain, request.voice)
    if request.tense:
        chain = verbs.in_tense(chain, request.tense)
    if chain == group.chain and negated == bool(group.negation):
        return chain, negated
    if is_question or (negated and not (group.negation and group.negation.lower == "never")):
        return verbs.with_do(chain), negated
    return verbs.without_do(chain) if group.negation else chain, negated


def _group_in(phrase: NewPhrase) -> tuple[list[Word], Group]:
    """A new verb phrase is read with the dictionary: out of context, the parser is lost."""
    words = [
        Word(match[0], match[0].lower().replace("’", "'"), match.start(), match.end(), index)
        for index, match in enumerate(_PIECES.finditer(phrase.text))
    ]
    found: list[Word] = []
    for word in words:
        tags, is_auxiliary = verb_tags(word.lower), word.lower in verbs.AUXILIARIES
        is_adverb = lemmas(word.lower, "ADV") and (not tags or word is not words[-1])
        if found and (found[-1].lower not in verbs.AUXILIARIES or word.lower == "to"):
            break
        if is_auxiliary or (not is_adverb and word.lower not in NEGATIONS and (tags or not found)):
            word.tag = "VBN" if found and "VBN" in tags else "VBD" * word.lower.endswith("ed")
            found.append(word)
    if not found:
        raise Declined(f"“{phrase.text}” has no verb.")
    negation = next((word for word in words if word.lower in NEGATIONS), None)
    return words, Group(found, verbs.chain_of(found, phrase.agreement), negation)


def new_verb(
    clause: Clause, request: Request, phrase: NewPhrase, setting: Setting
) -> tuple[list[Splice], Group, Chain, bool]:
    """A new verb phrase in the old one's place: its splices, its group, its chain and negation."""
    words, group = _group_in(phrase)
    text, (start, end) = phrase.text, clause.spans["verb"]
    splices: list[Splice] = []
    if clause.inverted and clause.verb.index > clause.inverted.index:
        # A question keeps its auxiliaries, so only the main verb is new.
        old = clause.group
        main = Verb(group.chain[-1].lemma, old.chain[-1].form)
        chain, negated = _changed(old, request, is_question=True)
        if len(chain) != len(old.chain) or main.lemma == "be":
            raise Declined("That verb doesn't fit this question.")
        splices = [s for s in regrouped(old, setting, chain, negated) if s.end < start]
        if not phrase.typed or chain[-1] != old.chain[-1]:
            main = Verb(main.lemma, chain[-1].form)
            text = verbs.spelled(main, setting.agreement) + text[group.words[-1].end :]
            start = clause.verb.start
        return [*splices, Splice(start, end, text, "verb", True)], old, chain, negated
    if clause.inverted and (len(group.chain) > 1 or group.chain[0].lemma != "be"):
        raise Declined("That verb doesn't fit this question.")
    chain, negated = _changed(group, request, is_question=False)
    if not phrase.typed and clause.is_finite and chain[0].form not in verbs.FINITE:
        chain = (Verb("be", verbs.PRESENT), *chain)  # a caption's "holding"
    if not phrase.typed and "subj" not in clause.phrases:
        chain = (Verb(chain[-1].lemma, verbs.BASE),)  # a command
        chain = verbs.with_do(chain) if negated else chain
    if not phrase.typed or (chain, negated) != (group.chain, bool(group.negation)):
        host = "" if phrase.typed or group.words[0].lower[0] != "'" else "a noun"
        inside = Setting(text, words, setting.agreement, host=host or None)
        text = spliced(text, regrouped(group, inside, chain, negated))[0].strip()
    space = " " * (clause.text[start - 1 : start].isalnum() and text[0] not in "'’")
    if (far := clause.group.negation) and not start <= far.start < end and negated:
        raise Declined(f"The new verb is negated, and the sentence already has “{far.text}”.")
    return (
        [Splice(start, end, space + text, "verb", True)],
        group,
        chain,
        negated or bool(far and not start <= far.start < end),
    )


def _joined(clause: Clause, request: Request, setting: Setting, chain: Chain) -> list[Splice]:
    """A verb after "and" leans on the main verb's auxiliaries, or else agrees by itself."""
    old, splices = clause.group.chain, []
    setting = Setting(setting.text, setting.words, setting.agreement)
    for verb in joined_verbs(clause):
        group = group_of(verb, clause.words, clause.agreement)
        alone = len(group.words) == 1
        tags = verb_tags(verb.lower) or {verb.tag}
        leant = alone and len(old) > 1 and old[-1].form in tags and verb.tag not in ("VBZ", "VBP")
        is_alike = alone and len(old) == 1 and group.chain[0].form == old[0].form
        is_alike &= group.chain[0].lemma != "be" and not group.negation
        but = any(word.lower == "but" for word in (verb.head or verb).all("cc"))
        if leant or (is_alike and not but and chain[-1].form == verbs.BASE):
            if leant and chain[-1].form == old[-1].form:
                continue
            new: Chain = (Verb(group.chain[0].lemma, chain[-1].form),)
            splices += regrouped(group, setting, new, bool(group.negation))
        elif group.chain[0].form in verbs.FINITE and clause.is_finite:
            has_tense = group.chain[0].form != verbs.MODAL or group.chain[0].lemma == "will"
            tense = request.tense if has_tense and chain[0] != old[0] else None
            splices += regrouped(group, setting, *_changed(group, Request("", tense=tense), False))
    return splices


def _polarity(clause: Clause, request: Request, negated: bool) -> list[Splice]:
    """ "any" becomes "some" when the negation goes. Other negative words can't be mended."""
    replaced = [clause.spans[role] for role in request.phrases if role in clause.spans]
    others = {w for other in clause.verb.all("advcl", "conj", "ccomp") for w in other.subtree()}
    own = [
        word
        for word in sorted(clause.verb.subtree(), key=lambda word: word.index)
        if word not in others and not any(start <= word.start < end for start, end in replaced)
    ]
    for word in own:
        is_near = word.head is clause.verb or (word.head and word.head.head is clause.verb)
        if word.lower in _NEGATIVE and is_near and word.dep != "intj":
            raise Declined(
                f"The sentence is negated by “{word.text}”, which isn't part of its verb."
            )
    if negated or not clause.group.negation or clause.inverted:
        return []
    later = [word for word in own if word.index > clause.group.negation.index]
    for word in later:
        at_all = word.lower == "all" and clause.words[word.index - 1].lower == "at"
        if word.lower in _ONLY_NEGATED or (at_all and word.dep != "det"):
            raise Declined(f"“{'at ' * at_all}{word.text}” needs the negation.")
    return [
        Splice(word.start, word.end, like(_SOME[word.lower], word.text), "dobj")
        for word in later
        if word.lower in _SOME
    ]


def predicate(clause: Clause, request: Request, setting: Setting) -> tuple[list[Splice], bool]:
    """The splices of all the subject's verbs, and whether the main one ends up negated."""
    group, subject = clause.group, clause.phrases.get("subj")
    if "verb" in request.phrases:
        splices, _, chain, negated = new_verb(clause, request, request.phrases["verb"], setting)
    else:
        if not subject and group.chain[0].form == verbs.PRESENT:  # a command
            chain = (Verb(group.chain[0].lemma, verbs.BASE), *group.chain[1:])
            group = Group(group.words, chain, group.negation)
        chain, negated = _changed(group, request, bool(clause.inverted))
        following = clause.words[clause.verb.index + 1 : clause.verb.index + 2]
        is_habit = [word.lower for word in group.words + following] == ["used", "to"]
        if is_habit and request.tense not in (None, "past"):
            raise Declined("“Used to” has only the past tense.")
        follows = subject and subject.head.index > clause.verb.index and not clause.inverted
        if (
            follows
            and len(chain) > len(group.chain)
            and chain[-1].lemma != "be"
            and not clause.there
        ):
            raise Declined("The verb can't take that form while it stands before its subject.")
        splices = regrouped(group, setting, chain, negated)
    if request.negated is not None and not (negated and group.negation):
        splices += _polarity(clause, request, negated)
    return splices + _joined(clause, request, setting, chain), negated
