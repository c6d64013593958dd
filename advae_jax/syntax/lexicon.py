"""The forms of English words, from lemminflect. Words come in lower case."""

from functools import lru_cache


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FUNCTION_WORDS = word_set(
    """a an the this that these those some any no every each all both either neither another other
    many much more most few several such one two three four five six seven eight nine ten he she it
    we you they me him her us them my your his its our their there here someone somebody something
    anyone anybody anything everyone everybody everything nobody nothing people men women children
    who whom whose what which when where why how in on at by for from to of with without into onto
    over under near behind beside between through across along around about above below after before
    during against up down out off outside inside and but or so if because while although as not
    never always often sometimes now then today yesterday tomorrow please"""
)
# Where lemminflect has no form, or puts a rare one first.
_PLURALS = {"person": "people", "ox": "oxen", "fish": "fish"}
_FORMS = {(noun, "NNS"): plural for noun, plural in _PLURALS.items()} | {("bear", "VBN"): "borne"}
_LEMMAS = {("people", "NOUN"): ("person",), ("oxen", "NOUN"): ("ox",), ("born", "VERB"): ("bear",)}
_LEMMAS |= {("routed", "VERB"): ("route",), ("routing", "VERB"): ("route",)}
_LEMMAS |= {("boded", "VERB"): ("bode",), ("gels", "VERB"): ("gel",), ("gelled", "VERB"): ("gel",)}


@lru_cache(50_000)
def lemmas(word: str, kind: str) -> tuple[str, ...]:
    """Its dictionary forms as a NOUN, VERB, ADJ or ADV; none if it isn't known as one."""
    import lemminflect

    return _LEMMAS.get((word, kind)) or lemminflect.getAllLemmas(word, kind).get(kind, ())


@lru_cache(50_000)
def forms(lemma: str, tag: str) -> tuple[str, ...]:
    """The spellings of one form, the commonest first. Unknown words follow the regular rules."""
    import lemminflect

    prefix, hyphen, last = lemma.rpartition("-")
    if (last, tag) in _FORMS:
        return (prefix + hyphen + _FORMS[last, tag],)
    found = lemminflect.getInflection(last, tag) if last else ()
    return tuple(prefix + hyphen + form for form in found or (last,))


@lru_cache(50_000)
def lemma_of(word: str, tag: str) -> str:
    """The lemma that has `word` as that form: "found" is "find" as VBD, and "found" as VB."""
    import lemminflect

    if tag in ("VB", "VBP", "NN"):
        return word
    kind = "NOUN" if tag == "NNS" else "VERB"
    known: tuple[str, ...] = lemmas(word, kind) or lemminflect.getLemma(word, kind) or (word,)
    usual = [lemma for lemma in known if word == forms(lemma, tag)[0]]
    possible = [lemma for lemma in known if word in forms(lemma, tag)]
    return (usual or possible or known)[0]


@lru_cache(50_000)
def verb_tags(word: str) -> frozenset[str]:
    """The forms of a known verb that `word` can be."""
    tags = ("VB", "VBZ", "VBD", "VBN", "VBG")
    return frozenset(t for lemma in lemmas(word, "VERB") for t in tags if word in forms(lemma, t))
