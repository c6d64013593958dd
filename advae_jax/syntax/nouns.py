"""A noun phrase's number."""

from advae_jax.syntax.lexicon import lemmas, word_set
from advae_jax.syntax.words import Phrase, Word

# What a verb agrees with. "You" counts as plural, and "I" has verb forms of its own.
SINGULAR, PLURAL, FIRST_PERSON = "singular", "plural", "I"

_SINGULAR_WORDS = word_set("he she it him her this that one 1 each every either neither a an")
PLURAL_WORDS = word_set("we you they us them u these those many few several both police cattle")
SINGULAR_IN_S = word_set("news physics mathematics economics politics ethics measles diabetes")
SAME_IN_BOTH = word_set("sheep deer fish moose salmon aircraft spacecraft series species offspring")
# These take their number from what follows "of".
PARTS = word_set("lot lots plenty majority rest half third thirds percent % most some all none")
SEVERAL = word_set("number couple handful dozen")


def whole_of(head: Word) -> Word | None:
    """The "boys" of "one of the boys"."""
    of = next((word for word in head.all("prep") if word.lower == "of"), None)
    return of and of.child("pobj")


def conjuncts_of(phrase: Phrase) -> list[Word]:
    found = [phrase.head]
    for word in found:
        found += [other for other in word.all("conj") if other in phrase.words]
    return found


def _of_noun(head: Word) -> str:
    word = head.lower
    known = lemmas(word, "NOUN")
    if head.tag.startswith("NNP") and head.text[0].isupper():
        is_bare = not head.child("det", "poss", "nummod", "amod")
        is_one = head.child("compound") or (head.index and head.tag == "NNP" and word[-1] == "s")
        if word in ("states", "nations", "times") or (is_bare and is_one):
            return SINGULAR  # "the United States", "Tom Banks", "today Wales"
        if is_bare and not known:  # "Jacques", but "Peruvians"
            return PLURAL if head.tag == "NNPS" and word[-3:] in ("ans", "tes", "sts") else SINGULAR
    if word in SINGULAR_IN_S:
        return SINGULAR
    if known and word not in SAME_IN_BOTH:
        if word not in known:
            return PLURAL
        if len(known) == 1 and not word.endswith("s"):
            return SINGULAR
    return PLURAL if head.tag in ("NNS", "NNPS") else SINGULAR


def head_agreement(head: Word) -> str:
    word, whole = head.lower, whole_of(head)
    before = [w for w in head.all("det", "nummod", "amod", "quantmod") if w.index < head.index]
    modifiers = {modifier.lower for modifier in before}
    if word in ("i", "me"):
        return FIRST_PERSON
    if word in _SINGULAR_WORDS or head.text == "US" or head.dep.startswith("csubj"):
        return SINGULAR
    if word in PLURAL_WORDS or (word in SEVERAL and whole and "a" in modifiers):
        return PLURAL
    if word in PARTS and whole:
        return PLURAL if whole.child("conj") or head_agreement(whole) != SINGULAR else SINGULAR
    is_count = head.tag == "CD" and not word[:4].isdigit()  # not a year
    if (word in ("some", "most", "all") and not head.child("relcl")) or is_count:
        return PLURAL
    counted = any(w.dep == "nummod" and w.lower not in _SINGULAR_WORDS for w in before)
    is_many = word in SAME_IN_BOTH and (counted or "many" in modifiers)
    if is_many or modifiers & {"these", "those", "several", "both", "few"}:
        return PLURAL
    if modifiers & _SINGULAR_WORDS and (word in SAME_IN_BOTH or not lemmas(word, "NOUN")):
        return SINGULAR
    return _of_noun(head)


def agreement(phrase: Phrase) -> str:
    """SINGULAR, PLURAL or FIRST_PERSON."""
    conjuncts = conjuncts_of(phrase)
    joiners = {word.lower for conjunct in conjuncts for word in conjunct.all("cc")}
    if len(conjuncts) > 1 and joiners & {"or", "nor"}:
        return head_agreement(conjuncts[-1])
    if len(conjuncts) > 1 and "and" in joiners and phrase.words[0].lower not in ("each", "every"):
        return PLURAL
    return head_agreement(phrase.head)
