"""Finds the main verb, and mends the parser's commonest mistakes around it."""

from advae_jax.syntax.lexicon import lemmas, verb_tags, word_set
from advae_jax.syntax.words import SUBJECTS, Phrase, Word

_FINITE_TAGS = ("VBZ", "VBP", "VBD", "MD")
COMPLEMENTS = ("dobj", "attr", "acomp", "xcomp")
_DETERMINERS = word_set("a an the this that these those some each every")
_TIMES = word_set("time moment day night morning afternoon evening week month year summer way")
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
        if word.index > verb.index or word.index < subject.index or word.dep == "neg":
            hang(word, verb, word.dep)
    hang(root, subject if dep == "acl" else verb, dep)
    hang(subject, verb, "nsubj")
    return verb


def _repaired(root: Word) -> Word:
    subject = root.child("nsubj", "nsubjpass") or (root.child("attr") if root.index == 0 else None)
    # "Is the cook baking a pie?" is not about "the cook baking a pie".
    asks = subject and subject.index > root.index and "be" in lemmas(root.lower, "VERB")
    complements = [word for word in root.all(*COMPLEMENTS, "prep") if word.index > root.index]
    if subject and asks and set(complements) <= {subject} and not root.child("expl", "aux"):
        is_question = root.index == 0 or any("?" in word.text for word in root.children)
        for verb in subject.all("acl"):
            if is_question and verb.tag in ("VBG", "VBN"):
                return _promote(verb, root, "aux" if verb.tag == "VBG" else "auxpass", subject)
    # In "The opinions expressed here are mine", "expressed" belongs to the subject.
    if subject and "VBN" in verb_tags(root.lower) and not root.child("aux", "auxpass"):
        for verb in root.all("ccomp", "conj", "dep", "advcl"):
            is_bare = verb.index > root.index and not verb.child(*SUBJECTS, "expl", "mark")
            is_joined = any(w.tag in (",", "CC") and w.index < verb.index for w in root.subtree())
            if is_bare and is_finite(verb) and not is_joined and subject.tag.startswith("NN"):
                return _promote(verb, root, "acl", subject)
    # In "Attached is a list", "is" has the subject.
    for verb in root.all("auxpass"):
        late = verb.child("attr", "nsubj", "nsubjpass") or subject
        if late and root.index < verb.index < late.index:
            return _promote(verb, root, "dep", late)
    # "Was surprised by the news" is a passive, though the parser may take it for an adjective.
    for verb in root.all("acomp"):
        has_doer = any(by.lower == "by" and by.child("pobj") for by in verb.all("prep", "agent"))
        is_passive = "be" in lemmas(root.lower, "VERB") and "VBN" in verb_tags(verb.lower)
        if subject and has_doer and is_passive and subject.index < root.index == verb.index - 1:
            for word in root.all("aux"):
                hang(word, verb, "aux")
            verb.tag = "VBN"
            return _promote(verb, root, "auxpass", subject)
    # An auxiliary's subject is its verb's.
    for auxiliary in root.all("aux", "auxpass"):
        for word in auxiliary.all(*SUBJECTS, "expl", "neg"):
            hang(word, root, word.dep)
    return root


def is_free(verb: Word) -> bool:
    """Whether it has a tense, and nothing makes it subordinate."""
    before = [word for word in verb.children if word.index < verb.index]
    before += [word for child in before for word in child.all("advmod", "det")]  # "how long"
    is_subordinate = any(word.tag.startswith("W") or word.dep == "mark" for word in before)
    is_dependent = verb.dep in ("relcl", "conj", "aux", "auxpass")
    return is_finite(verb) and not is_subordinate and not is_dependent


def reports(verb: Word) -> bool:
    is_quoted = any(word.lower == '"' for word in verb.children)
    return is_quoted or not _REPORTING.isdisjoint(lemmas(verb.lower, "VERB"))


def main_verb(root: Word) -> Word:
    """Of clauses that are only strung together, the parser makes the last the root."""
    while True:
        earlier = [word for word in root.all("ccomp", "csubj") if word.index < root.index]
        earlier = [word for word in earlier if is_free(word) and word.child(*SUBJECTS, "expl")]
        has_own = any(w.index > root.index for w in root.all("ccomp", "xcomp", "attr", "acomp"))
        has_own |= bool(root.child("dobj")) and "tell" not in lemmas(root.lower, "VERB")
        has_own |= any(word.lower == "so" for word in root.all("advmod"))
        if not earlier or (reports(root) and not has_own):
            return _repaired(root)
        root = earlier[0]


def is_misread(subject: Phrase, verb: Word, sentence: list[Word]) -> bool:
    """Signs that the subject has words of another role, or lacks some of its own."""
    first, last = subject.words[0], subject.words[-1]
    if first.index > verb.index:  # in "Was the tea the best?" it may take all
        is_all = first.index == 1 and all(w.tag == "." for w in sentence[last.index + 1 :])
        return is_all and verb.lower in ("is", "are", "was", "were")
    before = [word.lower for word in sentence[: first.index]]
    after = [word.lower for word in sentence[last.index + 1 : verb.index]]
    has_opener = first.dep == "mark" and first.lower not in ("that", "whether", "for")
    has_opener |= first.dep == "prep" and first is not subject.head
    is_opener = "," in before or _TIMES.intersection(before)  # "That day we left"
    lost_start = 0 < len(before) < 4 and before[0] in _DETERMINERS and not is_opener
    lost_end = after[:1] in (["who"], ["that"], ["which"])
    took_verb = last.tag == "POS" and not is_finite(verb)  # "The soup's cold"
    is_headline = sum(word.text.istitle() for word in sentence) > len(sentence) / 2
    is_name = verb.text.istitle() and not is_headline
    return has_opener or lost_start or lost_end or took_verb or is_name
