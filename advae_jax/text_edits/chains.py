"""A verb group's chain in another tense or voice, and with or without "do"."""

from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.verbs import BASE, MODAL, PARTICIPLE, PAST, PRESENT, Chain, Verb
from advae_jax.text_edits.requests import Declined

LINKING = word_set("be become seem look feel sound smell taste appear remain stay get grow turn go")
INTRANSITIVE = word_set(
    """go come arrive sleep die fall rise arise sit lie happen occur exist appear disappear emerge
    seem belong consist depend rely laugh smile talk listen look wait live stay remain respond reply
    agree complain participate differ result refer insist kneel lean crawl stare glance"""
)
BEFORE_INFINITIVE = word_set(
    """be have want need like love hate prefer begin start continue try hope plan decide agree help
    refuse seem appear tend fail manage learn forget promise choose expect wish mean come go get"""
)
CLITICS = word_set("'s 're 'm 've 'll 'd s re m ve ll d")


def voice_of(chain: Chain) -> str:
    is_passive = chain[1:] and chain[-1].form == PARTICIPLE and chain[-2].lemma in ("be", "get")
    return "passive" if is_passive else "active"


def without_first(chain: Chain, form: str) -> Chain:
    return (Verb(chain[1].lemma, form), *chain[2:])


def without_do(chain: Chain) -> Chain:
    return without_first(chain, chain[0].form) if chain[1:] and chain[0].lemma == "do" else chain


def with_do(chain: Chain) -> Chain:
    """With the auxiliary that "not" and a question need."""
    (lemma, form), *rest = chain
    has_one = form == MODAL or (lemma == "be" and form != BASE) or (rest and lemma != "get")
    return chain if has_one else (Verb("do", form), Verb(lemma, BASE), *rest)


def in_voice(chain: Chain, voice: str) -> Chain:
    *auxiliaries, main = without_do(chain)
    if voice == "passive":
        return (*auxiliaries, Verb("be", main.form), Verb(main.lemma, PARTICIPLE))
    return (*auxiliaries[:-1], Verb(main.lemma, auxiliaries[-1].form))


def _modal_in_tense(chain: Chain, tense: str) -> Chain:
    """The past of "can" is "could". The others show the past with "have": "should have gone"."""
    modal, rest = chain[0], chain[1:]
    is_perfect = len(rest) > 1 and rest[0].lemma == "have"
    if tense == "future" or not rest:
        raise Declined(f"A verb with “{modal.lemma}” has no {tense} tense.")
    if is_perfect:
        return chain if tense == "past" else (modal, *without_first(rest, BASE))
    if modal.lemma in ("can", "could"):
        return (Verb("could" if tense == "past" else "can", MODAL), *rest)
    if tense == "present":
        return chain
    return (modal, Verb("have", BASE), Verb(rest[0].lemma, PARTICIPLE), *rest[1:])


def in_tense(chain: Chain, tense: str) -> Chain:
    first, form = chain[0], PAST if tense == "past" else PRESENT
    if first.form == MODAL and first.lemma in ("will", "shall"):
        if tense == "future":
            return chain
        return without_first(chain, form) if chain[1:] else (Verb("do", form),)
    if first.form == MODAL:
        return _modal_in_tense(chain, tense)
    if tense == "future":
        first, *rest = without_do(chain)
        return (Verb("will", MODAL), Verb(first.lemma, BASE), *rest)
    return (Verb(first.lemma, form), *chain[1:])
