"""Finds the main verb, and mends the parser's commonest mistakes around it."""

from advae_jax.syntax.lexicon import lemmas, word_set
from advae_jax.syntax.words import SUBJECTS, Word

_FINITE_TAGS = ("VBZ", "VBP", "VBD", "MD")
_COMPLEMENTS = ("dobj", "attr", "acomp", "xcomp")
_REPORTING = word_set(
    """say tell ask add write note explain reply answer cry shout whisper think believe suppose
    guess argue claim report warn insist state continue suggest know mean hope admit recall comment
    announce declare remark observe exclaim conclude complain murmur mutter respond"""
)


def is_finite(verb: Word) -> bool:
    first = verb.child("aux", "auxpass") or verb
    return first.tag in _FINITE_TAGS


def hang(word: Word, head: Word | None, dep: str) -> None:
    if word.head:
        word.head.children.remove(word)
    word.head, word.dep = head, dep
    if head:
        head.children = sorted([*head.children, word], key=lambda child: child.index)


def _promote(verb: Word, root: Word, dep: str, subject: Word) -> Word:
    """Makes `verb` the root, with `subject` as its subject and the old root as its `dep`."""
    hang(verb, None, "ROOT")
    for word in list(root.children):
        if word.index > verb.index or (root is not subject and word.index < subject.index):
            hang(word, verb, word.dep)
    hang(root, subject if dep == "acl" else verb, dep)
    hang(subject, verb, "nsubj")
    return verb


def _repaired(root: Word) -> Word:
    subject = root.child("nsubj", "nsubjpass")
    # "Is the man reading a book?" is not about "the man reading a book".
    asks = subject and subject.index > root.index and "be" in lemmas(root.lower, "VERB")
    complements = [word for word in root.all(*_COMPLEMENTS, "prep") if word.index > root.index]
    if subject and asks and not complements and not root.child("expl", "aux"):
        is_question = root.index == 0 or any("?" in word.text for word in root.children)
        for verb in subject.all("acl"):
            if is_question and verb.tag in ("VBG", "VBN"):
                return _promote(verb, root, "aux" if verb.tag == "VBG" else "auxpass", subject)
    # In "The opinions expressed here are mine", "expressed" belongs to the subject.
    if subject and root.tag in ("VBD", "VBN") and not root.child("aux", "auxpass", "cc"):
        for verb in root.all("ccomp", "conj", "dep", "advcl"):
            is_bare = verb.index > root.index and not verb.child(*SUBJECTS, "expl", "mark")
            has_comma = any(w.text == "," and w.index < verb.index for w in root.children)
            if is_bare and is_finite(verb) and not has_comma and subject.tag.startswith("NN"):
                return _promote(verb, root, "acl", subject)
    # In "Attached is a list", "is" has the subject.
    for verb in root.all("auxpass"):
        late = verb.child("attr", "nsubj", "nsubjpass") or subject
        if late and root.index < verb.index < late.index:
            return _promote(verb, root, "dep", late)
    return root


def main_verb(root: Word) -> Word:
    """Of clauses that are only strung together, the parser makes the last the root."""
    while True:
        clauses = [word for word in root.all("ccomp") if word.tag.startswith("VB")]
        earlier = [word for word in clauses if word.index < root.index and not word.child("mark")]
        reports = _REPORTING.intersection(lemmas(root.lower, "VERB")) and earlier == clauses
        if (
            not earlier
            or (reports and len(clauses) == 1)
            or not earlier[0].child(*SUBJECTS, "expl")
        ):
            return _repaired(root)
        root = earlier[0]
