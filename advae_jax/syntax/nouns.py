"""A noun phrase's number, and the same phrase in the other number."""

from advae_jax.syntax.lexicon import article, forms, lemma_of, lemmas, word_set
from advae_jax.syntax.words import Declined, Phrase, Word
from advae_jax.text_edits.splices import Splice, like, removal, rewritten

# What a verb agrees with. "You" counts as plural, and "I" has verb forms of its own.
SINGULAR, PLURAL, FIRST_PERSON = "singular", "plural", "I"

_SINGULAR_WORDS = word_set("he she it him her this that one 1 each every either neither a an")
_PLURAL_WORDS = word_set("we you they us them u these those many few several both police cattle")
_SINGULAR_IN_S = word_set("news physics mathematics economics politics ethics measles diabetes")
SAME_IN_BOTH = word_set("sheep deer fish moose salmon aircraft spacecraft series species offspring")
# These take their number from what follows "of".
_PARTS = word_set("lot lots plenty majority rest half third thirds percent % most some all none")
_SEVERAL = word_set("number couple handful dozen")
_MANY = word_set("dozens hundreds thousands millions billions tons loads")
_UNCOUNTABLE = word_set(
    """information advice equipment furniture luggage evidence research knowledge music weather
    traffic homework money staff stuff feedback software progress data media"""
)
_TO_PLURAL = {"this": "these", "that": "those", "every": "all", "each": "all", "another": "other"}
_TO_SINGULAR = {"these": "this", "those": "that", "all": "every", "both": "each"}
_WHOLE_PLURALS = {"this": "these", "that": "those", "something": "some things"}
_WHOLE_PLURALS |= {"somebody": "some people", "anybody": "any people", "everybody": "all people"}
_WHOLE_PLURALS |= {"someone": "some people", "anyone": "any people", "everyone": "all people"}
_WHOLE_PLURALS |= {"no one": "no people", "nobody": "no people", "everything": "all things"}
_WHOLES = _WHOLE_PLURALS | {plural: singular for singular, plural in _WHOLE_PLURALS.items()}
_AMOUNTS = word_set("some many several few various numerous multiple most more")


def _of(head: Word) -> Word | None:
    of = next((word for word in head.all("prep") if word.lower == "of"), None)
    return of and of.child("pobj")


def _conjuncts(phrase: Phrase) -> list[Word]:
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
    if word in _SINGULAR_IN_S:
        return SINGULAR
    if known and word not in SAME_IN_BOTH:
        if word not in known:
            return PLURAL
        if len(known) == 1 and not word.endswith("s"):
            return SINGULAR
    return PLURAL if head.tag in ("NNS", "NNPS") else SINGULAR


def _of_head(head: Word) -> str:
    word, whole = head.lower, _of(head)
    before = [w for w in head.all("det", "nummod", "amod", "quantmod") if w.index < head.index]
    modifiers = {modifier.lower for modifier in before}
    if word in ("i", "me"):
        return FIRST_PERSON
    if word in _SINGULAR_WORDS or head.text == "US" or head.dep.startswith("csubj"):
        return SINGULAR
    if word in _PLURAL_WORDS or (word in _SEVERAL and whole and "a" in modifiers):
        return PLURAL
    if word in _PARTS and whole:
        return PLURAL if whole.child("conj") or _of_head(whole) != SINGULAR else SINGULAR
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
    conjuncts = _conjuncts(phrase)
    joiners = {word.lower for conjunct in conjuncts for word in conjunct.all("cc")}
    if len(conjuncts) > 1 and joiners & {"or", "nor"}:
        return _of_head(conjuncts[-1])
    if len(conjuncts) > 1 and "and" in joiners and phrase.words[0].lower not in ("each", "every"):
        return PLURAL
    return _of_head(phrase.head)


def _determiners(phrase: Phrase, number: str, noun: str) -> list[Splice]:
    """What stands before the noun: "a" goes or comes, "this" becomes "these", a count goes."""
    head, source = phrase.head, phrase.source
    before = [word for word in phrase.words if word.index < head.index]
    own = [word for word in before if word.head is head]
    table = _TO_PLURAL if number == PLURAL else _TO_SINGULAR
    counts = [w for w in own if w.dep in ("nummod", "predet") or w.lower in _AMOUNTS]
    counts = [word for word in counts if word.lower != "such"]
    gone = [word for count in counts for word in count.subtree() if word in before]
    gone += [w for w in own if w.lower in ("a", "an") and w not in gone]
    kept = [word for word in before if word not in gone]
    splices = [removal(source, (word.start, word.end), "subj") for word in gone]
    turned = [word for word in kept if word.head is head and word.lower in table]
    splices += [Splice(word.start, word.end, table[word.lower], "subj") for word in turned]
    if number == SINGULAR and not any(word.dep in ("det", "poss") for word in kept):
        first = next((word for word in kept if word.lower != "such"), head)  # "such a case"
        if first.lower == "other":
            return [*splices, Splice(first.start, first.end, "another", "subj")]
        a = article(noun if first is head else first.text)
        splices.append(Splice(first.start, first.start, f"{a} ", "subj"))
    return splices


def _renumbered_part(phrase: Phrase, whole: Word) -> str | None:
    """For "one of the boys" and "some of the boys". None if what follows "of" can't be counted."""
    head, of = phrase.head, whole.head or whole
    is_part = head.tag == "CD" or head.lower in _PARTS | _AMOUNTS | _MANY | {"each", "both"}
    is_definite = whole.child("det", "poss") or whole.tag == "PRP"
    if not (is_part and is_definite and _of_head(whole) == PLURAL) or head.lower == "none":
        return None
    part = {"each": "all", "all": "each", "both": "each", "one": "some"}.get(head.lower, "one")
    return f"{part} {phrase.source[of.start : phrase.span[1]]}"


def renumbered(phrase: Phrase, number: str, inner_verbs: list[Splice]) -> str:
    """A noun phrase in the other number. `inner_verbs` mends its relative clause."""
    head = phrase.head
    word, whole = head.lower, _of(head)
    if text := _WHOLES.get(phrase.text.lower()) or (whole and _renumbered_part(phrase, whole)):
        return text
    determiners = {other.lower for other in head.all("det", "poss", "nummod")}
    is_name = head.tag == "NNP" and not (determiners and lemmas(word, "NOUN"))
    is_name |= head.tag == "NNP" and head.text.istitle() and bool(head.child("compound"))
    is_member = head.text.istitle() and determiners & {"a", "an", "this", "that"}  # "an Iraqi"
    if (
        ((is_name or not head.tag.startswith("NN")) and not is_member)
        or not word.isalpha()
        or (number == PLURAL and not determiners)  # a mass, as in "Water boils"
        or word in _UNCOUNTABLE | _SINGULAR_IN_S | _PLURAL_WORDS
        or (word in _PARTS | _SEVERAL | _MANY and whole)
        or len(_conjuncts(phrase)) > 1
        or head.child("appos")
    ):
        raise Declined(f"“{phrase.text}” has no {number} that can be worked out.")
    noun = forms(word, "NNS")[0] if number == PLURAL else lemma_of(word, "NNS")
    if noun == word and word not in SAME_IN_BOTH:
        raise Declined(f"“{head.text}” has no {number}.")
    if head.index > 0 or head.tag.startswith("NNP"):  # "CEO" and "CEOs" keep their capitals
        regular = {word + "s": head.text + "s", word.removesuffix("s"): head.text[:-1]}
        noun = regular[noun] if noun in regular and noun != word else like(noun, head.text)
    splices = [*_determiners(phrase, number, noun), Splice(head.start, head.end, noun, "subj")]
    return rewritten(phrase, splices + inner_verbs)
