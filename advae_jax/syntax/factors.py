"""What a parse says of a sentence's main clause, as labels to study a representation by."""

from collections import Counter
from collections.abc import Sequence

from advae_jax.syntax.lexicon import lemma_of, lemmas, verb_tags, word_set
from advae_jax.syntax.parses import ROOT, Parse
from advae_jax.syntax.roles import ROLES, core_roles

COMMON_HEADS = 10  # of each role; a sentence with another has no value
_FUTURE, _PAST = word_set("will wo shall 'll"), word_set("was were had did")
_NEGATIONS = word_set("not n't never cannot")
_PLURAL = word_set("we they these those many several both few some all most people")
_SINGULAR = word_set("i he she it this that one each someone everyone nobody something nothing")


def _tense(parse: Parse, root: int) -> str | None:
    verbs = parse.children(root, "aux", "auxpass", "aux:pass", "cop")
    verbs += [root] * (parse.tags[root] in ("VERB", "AUX"))
    word = parse.words[min(verbs)].lower().replace("’", "'") if verbs else ""
    if word in _FUTURE:
        return "future"
    is_modal = word in word_set("can cannot ca could may might must should would 'd")
    tags = set() if is_modal else {"VBD"} if word in _PAST else verb_tags(word)
    is_present = bool({"VB", "VBZ"} & tags) or word in word_set("am are 'm 're 's 've")
    return None if is_present == ("VBD" in tags) else "present" if is_present else "past"


def _number(parse: Parse, head: int) -> str | None:
    word = parse.words[head].lower()
    if word in _PLURAL or parse.children(head, "conj"):
        return "plural"
    if parse.tags[head] == "NOUN" and lemmas(word, "NOUN"):
        return "singular" if lemma_of(word, "NNS") == word else "plural"
    return "singular" if word in _SINGULAR else None


def _of_sentence(parse: Parse) -> dict[str, str | None]:
    found: dict[str, str | None] = {"question": "yes" if "?" in parse.words[-2:] else "no"}
    for role, span in core_roles(parse).items():
        head = next(at for at in span if parse.heads[at] == at or parse.heads[at] not in span)
        found[f"{role} head"] = parse.words[head].lower()
    root = parse.first(ROOT)
    subjects = [] if root is None else parse.children(root, "nsubj", "nsubjpass", "nsubj:pass")
    if root is None or not subjects:
        return found
    beside = {parse.words[child].lower().replace("’", "'") for child in parse.children(root)}
    return found | {
        "subj head": parse.words[subjects[0]].lower(),  # a passive's too
        "tense": _tense(parse, root),
        "negation": "yes" if beside & _NEGATIONS else "no",
        "number": _number(parse, subjects[0]),
        "voice": "passive" if parse.labels[subjects[0]].endswith("pass") else "active",
    }


def factors(parses: Sequence[Parse]) -> dict[str, list[str | None]]:
    """A column each for tense, negation, the subject's number, voice, question, and each role's
    head word. None stands where a sentence has no value, or the words leave it open.
    """
    rows, heads = list(map(_of_sentence, parses)), [f"{role} head" for role in ROLES]
    names = ["tense", "negation", "number", "voice", "question", *heads]
    columns = {name: [row.get(name) for row in rows] for name in names}
    for name in heads:
        common = dict(Counter(filter(None, columns[name])).most_common(COMMON_HEADS))
        columns[name] = [word if word in common else None for word in columns[name]]
    return columns
