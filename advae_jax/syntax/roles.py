"""What a parse says about a sentence: spans by role (paper, section 5.1), label or tag."""

from functools import lru_cache

from advae_jax.syntax.parses import ROOT, Parse, Span, Spans

ROLES = ("subj", "verb", "dobj", "pobj")
ROLE_NAMES = dict(
    zip(ROLES, ("subject", "verb", "direct object", "prepositional object"), strict=True)
)


def core_roles(parse: Parse) -> Spans:
    """The root if it is a verb; the subtrees of the first nsubj, dobj and pobj."""
    return dict(_core_roles(parse))


@lru_cache(4096)  # the protocol asks about each sentence a dozen times
def _core_roles(parse: Parse) -> Spans:
    spans: Spans = {}
    root = parse.first(ROOT)
    if root is not None and parse.tags[root] == "VERB":
        spans["verb"] = (root,)
    for role, labels in {"subj": ["nsubj"], "dobj": ["dobj", "obj"], "pobj": ["pobj"]}.items():
        if (head := parse.first(*labels)) is not None:
            spans[role] = parse.subtree(head)
    if parse.universal and (span := _universal_pobj(parse)):
        spans["pobj"] = span
    return spans


def _universal_pobj(parse: Parse) -> Span:
    """UD has no pobj: it is an oblique or modifier with a preposition, less that preposition."""
    for head, label in enumerate(parse.labels):
        if label.partition(":")[0] in ("obl", "nmod"):
            markers = [case for case in parse.children(head, "case") if parse.tags[case] == "ADP"]
            if markers:
                return parse.subtree(head, without=markers)
    return ()


def label_spans(parse: Parse) -> Spans:
    """The first subtree under each dependency label (appendix G). ROOT's is the root word."""
    spans: Spans = {}
    for index, label in enumerate(parse.labels):
        if label not in spans:
            spans[label] = (index,) if label == ROOT else parse.subtree(index)
    return spans


def tag_spans(parse: Parse) -> Spans:
    """The first word with each part of speech (appendix G)."""
    return {tag: (parse.tags.index(tag),) for tag in parse.tags}


def root_child_spans(parse: Parse) -> Spans:
    """The first subtree under each label among the root's own dependents."""
    root = parse.first(ROOT)
    children = [] if root is None else parse.children(root)
    return {parse.labels[child]: parse.subtree(child) for child in reversed(children)}


def first_sentence(text: str) -> str:
    """Generated text as the protocol parses it: the words before the first `.`, `!` or `?`."""
    words = text.split()
    end = next((index for index, word in enumerate(words) if word in (".", "!", "?")), None)
    return " ".join(words[:end])


def variable_names(count: int, role_variables: dict[str, int | None]) -> tuple[str, ...]:
    """`z0`, `z1 (subj)`, `z2 (dobj, pobj)` and so on."""
    held = [[role for role, v in role_variables.items() if v == index] for index in range(count)]
    return tuple(f"z{i} ({', '.join(roles)})" if roles else f"z{i}" for i, roles in enumerate(held))
