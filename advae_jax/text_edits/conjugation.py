"""The verbs of an edited clause, and the words that depend on their negation."""

from advae_jax.syntax import verbs
from advae_jax.syntax.clauses import Clause, Group, group_of
from advae_jax.syntax.lexicon import verb_tags, word_set
from advae_jax.syntax.nouns import SINGULAR
from advae_jax.syntax.repairs import is_finite
from advae_jax.syntax.verbs import BASE, FINITE, MODAL, PRESENT, Chain, Verb
from advae_jax.syntax.words import SUBJECTS, Word
from advae_jax.text_edits import chains
from advae_jax.text_edits.forms import spelled
from advae_jax.text_edits.groups import Setting, regrouped
from advae_jax.text_edits.new_phrases import verb_group_in
from advae_jax.text_edits.requests import Declined, Request
from advae_jax.text_edits.splices import Splice, like, spliced

Conjugated = tuple[list[Splice], Chain, bool]  # with the main verb's new chain, and if it's negated
_NEGATIVE = word_set("no none nobody nothing neither nor nowhere hardly barely scarcely")
_ONLY_NEGATED = word_set("ever yet either anymore whatsoever")
_SOME = {f"any{end}": f"some{end}" for end in ("", "thing", "one", "body", "where")}
_ANY = {some: any_ for any_, some in _SOME.items()}


def _asked(group: Group, request: Request, is_question: bool = False) -> tuple[Chain, bool]:
    """The chain that the request makes of a group, and whether it is negated."""
    chain = group.chain
    negated = bool(group.negation) if request.negated is None else request.negated
    if request.voice and chains.voice_of(chain) != request.voice:
        chain = chains.in_voice(chain, request.voice)
    if request.tense:
        chain = chains.in_tense(chain, request.tense)
    if chain == group.chain and negated == bool(group.negation):
        return chain, negated
    if is_question or (negated and not (group.negation and group.negation.lower == "never")):
        return chains.with_do(chain), negated
    return chains.without_do(chain) if group.negation else chain, negated


def _own_verb(clause: Clause, request: Request, setting: Setting) -> Conjugated:
    group, subject = clause.group, clause.phrases.get("subj")
    if not subject and group.chain[0].form == PRESENT:  # a command
        group = group._replace(chain=(Verb(group.chain[0].lemma, BASE), *group.chain[1:]))
    chain, negated = _asked(group, request, bool(clause.inverted))
    with_next = group.words + clause.words[clause.verb.index + 1 :][:1]
    if [word.lower for word in with_next] == ["used", "to"] and chain[0].form != verbs.PAST:
        raise Declined("“Used to” has only the past tense.")
    comes_first = subject and subject.head.index > clause.verb.index  # "said Ann"
    if comes_first and len(chain) > len(group.chain) and chain[-1].lemma != "be":
        raise Declined("The verb can't take that form while it stands before its subject.")
    return regrouped(group, setting, chain, negated), chain, negated


def _new_verb_in_question(clause: Clause, request: Request, setting: Setting) -> Conjugated:
    """A question keeps its auxiliaries, so only the main verb is new."""
    phrase, old = request.phrases["verb"], clause.group
    _, new = verb_group_in(phrase)
    chain, negated = _asked(old, request, is_question=True)
    if len(chain) != len(old.chain) or (new.chain[-1].lemma == "be" and chain[0].lemma == "do"):
        raise Declined("That verb doesn't fit this question.")
    text, (start, end) = phrase.text, clause.spans["verb"]
    splices = [splice for splice in regrouped(old, setting, chain, negated) if splice.end < start]
    if not phrase.typed or chain[-1] != old.chain[-1]:
        main = spelled(Verb(new.chain[-1].lemma, chain[-1].form), setting.agreement)
        text, start = main + text[new.words[-1].end :], clause.verb.start
    return [*splices, Splice(start, end, text, "verb", True)], chain, negated


def _takes(chain: Chain, complement: Word, has_particle: bool) -> bool:
    lemma, is_active = chain[-1].lemma, chains.voice_of(chain) == "active"
    if complement.dep == "acomp":
        return lemma in chains.LINKING
    if complement.dep == "xcomp":
        return lemma in chains.BEFORE_INFINITIVE or not is_active
    return is_active and (has_particle or lemma not in chains.INTRANSITIVE)


def _fitted(chain: Chain, negated: bool, clause: Clause, has_particle: bool) -> Chain:
    """A verb from elsewhere, in a form that this clause can take."""
    dobj = clause.phrases.get("dobj")
    if dobj and not _takes(chain, dobj.head, has_particle):
        raise Declined(f"The new verb can't stand before “{dobj.text}”.")
    if "subj" not in clause.phrases:
        command = (Verb(chain[-1].lemma, BASE),)
        return chains.with_do(command) if negated else command
    if clause.is_finite and chain[0].form not in FINITE:  # a caption's "holding"
        return (Verb("be", PRESENT), *chain)
    return chain


def _new_verb(clause: Clause, request: Request, setting: Setting) -> Conjugated:
    phrase, (start, end) = request.phrases["verb"], clause.spans["verb"]
    words, group = verb_group_in(phrase)
    chain, negated = _asked(group, request)
    if not phrase.typed and "dobj" not in request.phrases and not request.voice:
        chain = _fitted(chain, negated, clause, words[-1] is not group.words[-1])
    if clause.inverted and (chain[1:] or chain[0].lemma != "be"):
        raise Declined("That verb doesn't fit this question.")
    text = phrase.text
    if not phrase.typed or (chain, negated) != (group.chain, bool(group.negation)):
        inside = Setting(text, words, setting.agreement, host=None if phrase.typed else "?")
        text = spliced(text, regrouped(group, inside, chain, negated))[0].strip()
    if clause.text[start - 1 : start].isalnum() and not text.startswith(("'", "’")):
        text = " " + text  # in the place of "'s"
    old_not = clause.group.negation
    if old_not and not start <= old_not.start < end:
        raise Declined(f"The new verb doesn't fit with “{old_not.text}”.")
    return [Splice(start, end, text, "verb", True)], chain, negated


def _follows_and(verb: Word, sentence: list[Word]) -> bool:
    """Whether only auxiliaries and adverbs stand between it and a conjunction or a comma."""
    for word in reversed(sentence[: verb.index]):
        if word.dep not in ("aux", "auxpass", "advmod", "neg") and word.tag != "RB":
            return word.tag in ("CC", ",", ":")
    return False


def _is_joined(word: Word, found: list[Word], sentence: list[Word]) -> bool:
    """Whether it is one more verb after those `found`, however the parser attached it."""
    if not word.head or word.child(*SUBJECTS, "expl") or not _follows_and(word, sentence):
        return False
    first = word.child("aux") or word
    is_unknown = first.tag == "VBZ" and first.text.isalpha() and not verb_tags(first.lower)
    if is_unknown and any(after.tag == "VB" for after in sentence[first.index + 1 :][:1]):
        return False  # a rare noun and its own verb: "and heterotrophs acquire it"
    is_alike = bool(verb_tags(word.lower) & verb_tags(found[0].lower))
    if word.dep not in ("conj", "dep"):  # the "dances" of "sings, dances and plays"
        return is_alike and word.dep == "dobj" and sentence[word.index - 2] in found
    if word.head in found:
        # In "have rights to take it and alter it", it goes with the infinitive.
        between = sentence[found[-1].index : word.index]
        has_to = any(w.tag == "TO" for w in between)
        is_contrast = any(w.lower in ("but", "yet") for w in between)
        if word.tag == "VB" and found[0].tag == "VBP" and has_to and not is_contrast:
            return False
        return word.tag.startswith(("VB", "MD")) or is_alike
    # It hangs on an object or an infinitive.
    has_tense = is_finite(word) and not (word.tag == "VBP" and word.head.tag == "VB")
    return has_tense and owner(word.head) in found and word.head.tag != "VBN"


def joined_verbs(clause: Clause) -> list[Word]:
    """The other verbs of the same subject, as in "sings and dances"."""
    found = [clause.verb]
    for word in clause.words[clause.verb.index + 1 :]:
        if _is_joined(word, found, clause.words):
            found.append(word)
    return found[1:]


def owner(word: Word) -> Word:
    """The nearest verb above a word that has a subject of its own, or else the root."""
    while word.head and not word.child(*SUBJECTS, "expl") and word.dep != "relcl":
        word = word.head
    return word


def _joined(
    clause: Clause, verb: Word, tense: str | None, setting: Setting, main: Chain
) -> list[Splice]:
    """A verb after "and" leans on the main verb's auxiliaries, or else agrees by itself."""
    old, group = clause.group.chain, group_of(verb, clause.words, clause.agreement)
    first, is_alone = group.chain[0], len(group.chain) == 1
    agrees = verbs.shown_agreement(group.words, group.chain, clause.agreement) == clause.agreement
    if len(old) > 1:  # "will sing and dance", but "don't sing and want to leave"
        has_tense = verb.tag == "VBP" and old[0].lemma == "do" and clause.agreement != SINGULAR
        leans = is_alone and old[-1].form in (verb_tags(verb.lower) or {verb.tag}) and not has_tense
        if leans and main[-1].form == old[-1].form:
            return []
    else:  # "sings and dances" gives "will sing and dance"
        is_like = is_alone and agrees and first.form == old[0].form and first.lemma != "be"
        is_but = any(word.lower == "but" for word in (verb.head or verb).all("cc"))
        leans = is_like and main[-1].form == BASE and not is_but and not group.negation
    if leans:
        return regrouped(group, setting, (Verb(first.lemma, main[-1].form),), bool(group.negation))
    if not (agrees and first.form in FINITE and clause.is_finite):
        return []
    had_same_tense = first == old[0] or first.form == old[0].form != MODAL
    request = Request(clause.text, tense=tense if had_same_tense else None)
    return regrouped(group, setting, *_asked(group, request))


def conjugated(clause: Clause, request: Request, setting: Setting) -> Conjugated:
    """All the verbs of the subject, as the request and the `setting` need them."""
    conjugate = _own_verb
    if "verb" in request.phrases:
        is_split = clause.inverted and clause.verb.index > clause.inverted.index
        conjugate = _new_verb_in_question if is_split else _new_verb
    splices, chain, negated = conjugate(clause, request, setting)
    plain = Setting(setting.text, setting.words, setting.agreement)
    if request.voice in (None, chains.voice_of(clause.group.chain)):  # else they keep their subject
        for verb in joined_verbs(clause):
            splices += _joined(clause, verb, request.tense, plain, chain)
    return splices, chain, negated


def _own_words(clause: Clause) -> list[Word]:
    """Those that are in no other clause."""
    found = [clause.verb]
    for word in found:
        verbs = [other for other in word.all("advcl", "conj", "relcl") if other.tag[:2] == "VB"]
        found += [child for child in word.children if child not in verbs]
    return found


def following_polarity(clause: Clause, negated: bool, kept: list[Word]) -> list[Splice]:
    """Trades "some" and "any" among the words `kept`. Other such words can't be mended."""
    own = [word for word in _own_words(clause) if word in kept]
    for word in own:
        is_near = word.head and clause.verb in (word.head, word.head.head)
        if word.lower in _NEGATIVE and is_near and word.dep != "intj":
            raise Declined(f"The sentence is negated by “{word.text}”, which isn't in its verb.")
    old = clause.group.negation
    if clause.inverted or negated == bool(old):
        return []
    if old:
        table, words = _SOME, [word for word in own if word.index > old.index]
        for word in words:
            at_all = word.lower == "all" and word.dep != "det"
            at_all &= clause.words[word.index - 1].lower == "at"
            if word.lower in _ONLY_NEGATED or at_all:
                raise Declined(f"“{'at ' * at_all}{word.text}” needs the negation.")
    elif any(word.lower == "only" for word in clause.words[clause.group.words[0].index + 1 :][:1]):
        raise Declined("“Not only” wouldn't negate the sentence.")
    else:
        object_start = clause.spans.get("dobj", (None,))[0]
        table, words = _ANY, [word for word in own if word.start == object_start]
    return [
        Splice(word.start, word.end, like(table[word.lower], word.text), "dobj")
        for word in words
        if word.lower in table
    ]
