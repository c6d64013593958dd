"""The first predicate and its arguments, derived from a dependency parse.

The forerunner took these from an OpenIE model that is no longer kept. These rules stand in for
it; docs/evaluation.md gives their precision and recall against PropBank labels.
"""

from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.parses import ROOT, Parse, Spans

_MODALS = word_set("can could may might must shall should will would 'll 'd ca wo")
_NEGATIONS = word_set("not n't never")
_FORMS_OF_BE = word_set("be is are was were am been being 's 're 'm")
# Verbs whose subject undergoes the event, unless they have an object.
_UNDERGONE = word_set(
    "come comes came coming fall falls fell falling sit sits sat sitting stand stands stood "
    "standing lie lies lying stay stays stayed staying remain remains remained seem seems seemed "
    "become becomes became appear appears appeared happen happens happened die dies died "
    "arrive arrives arrived"
)
TIMES = word_set(
    "now then today yesterday tomorrow tonight again always often soon still already recently "
    "currently sometimes ever day days night morning evening afternoon week weeks month months "
    "year years time times hour hours minute minutes monday tuesday wednesday thursday friday "
    "saturday sunday"
)
_BY_MARKER = {
    word: label
    for label, words in {
        "ARGM-TMP": "when while after before during until since once",
        "ARGM-LOC": "in on at near under behind beside inside outside above below by here there",
        "ARGM-DIR": "toward towards through across down up along away back",
        "ARGM-CAU": "because",
        "ARG2": "to into onto from with for as about of",
    }.items()
    for word in words.split()
}
_PASSIVE = ("nsubjpass", "csubjpass", "auxpass", "nsubj:pass", "csubj:pass", "aux:pass")


def predicate_arguments(parse: Parse) -> Spans:
    """V, ARG0, ARG1, ARG2 and ARGM-* of the root's clause; the first span of each."""
    root = parse.first(ROOT)
    if root is None:
        return {}
    children = parse.children(root)
    copula = next(iter(parse.children(root, "cop")), None)  # UD puts it under the complement
    if copula is None and parse.tags[root] not in ("VERB", "AUX"):
        return {}
    is_copular = copula is not None or parse.words[root] in _FORMS_OF_BE
    has_object = bool(parse.children(root, "dobj", "obj"))
    subject_is_arg1 = (
        is_copular
        or bool(parse.children(root, *_PASSIVE))
        or (parse.words[root] in _UNDERGONE and not has_object)
    )

    spans: Spans = {"V": (root if copula is None else copula,)}
    outside = [] if copula is None else [copula]
    for child in children:
        label = _argument(parse, child, subject_is_arg1, has_object)
        if copula is not None and child > copula and label not in ("ARG1", "ARGM-NEG"):
            if parse.labels[child] in ("punct", "conj", "parataxis", "advcl"):
                outside.append(child)
            continue  # the rest belongs to the complement
        outside.append(child)
        if label:
            spans.setdefault(label, parse.subtree(child))
    if copula is not None:
        spans["ARG2"] = parse.subtree(root, without=outside)
    elif is_copular and "ARG2" not in spans and "ARGM-LOC" in spans:  # "a man is on a bench"
        spans["ARG2"] = spans.pop("ARGM-LOC")
    return spans


def _argument(parse: Parse, child: int, subject_is_arg1: bool, has_object: bool) -> str | None:
    word, label = parse.words[child], parse.labels[child]
    kind = label.partition(":")[0].removesuffix("pass")
    if kind in ("nsubj", "csubj"):
        return "ARG1" if subject_is_arg1 else "ARG0"
    if kind == "attr" and parse.children(parse.heads[child], "expl"):  # "there is a dog"
        return "ARG1"
    if kind in ("dobj", "obj", "ccomp", "xcomp"):
        is_second = subject_is_arg1 or (has_object and kind in ("ccomp", "xcomp"))
        return "ARG2" if is_second else "ARG1"
    if kind in ("dative", "iobj", "attr", "acomp", "oprd"):
        return "ARG2"
    if word in _NEGATIONS:
        return "ARGM-NEG"
    if kind == "aux":
        return "ARGM-MOD" if word in _MODALS else None
    if kind in ("prep", "agent", "obl", "advcl", "advmod", "npadvmod"):
        return _modifier(parse, child, kind)
    return None


def _modifier(parse: Parse, child: int, kind: str) -> str:
    markers = parse.children(child, "case", "mark") if kind in ("obl", "advcl") else []
    marker = parse.words[markers[0] if markers else child]
    noun = parse.words[next(iter(parse.children(child, "pobj")), child)]
    if marker == "by" and parse.children(parse.heads[child], *_PASSIVE):
        return "ARG0"
    if noun in TIMES or parse.labels[child] == "obl:tmod":
        return "ARGM-TMP"
    if kind == "advcl":
        opening = parse.words[parse.subtree(child)[0]]
        label = "ARGM-PRP" if opening == "to" else _BY_MARKER.get(opening)
        return label if label in ("ARGM-TMP", "ARGM-CAU", "ARGM-PRP") else "ARGM-ADV"
    is_manner = kind == "advmod" and marker.endswith("ly") and child > parse.heads[child]
    return _BY_MARKER.get(marker, "ARGM-MNR" if is_manner else "ARGM-ADV")
