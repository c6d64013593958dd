"""Words outside the verb that depend on whether it is negated."""

from advae_jax.syntax.capitals import like
from advae_jax.syntax.clauses import Clause
from advae_jax.syntax.lexicon import word_set
from advae_jax.syntax.splices import Splice
from advae_jax.syntax.words import Declined, Word

_NEGATIVE = word_set("no none nobody nothing neither nor nowhere hardly barely scarcely")
_ONLY_NEGATED = word_set("ever yet either anymore whatsoever")
_SOME = {f"any{end}": f"some{end}" for end in ("", "thing", "one", "body", "where")}
_ANY = {some: any_ for any_, some in _SOME.items()}


def _own_words(clause: Clause) -> list[Word]:
    """Those that are in no other clause."""
    found = [clause.verb]
    for word in found:
        found += [
            child
            for child in word.children
            if not (child.dep in ("advcl", "conj", "relcl") and child.tag.startswith("VB"))
        ]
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
    else:
        object_start = clause.spans.get("dobj", (None,))[0]
        table, words = _ANY, [word for word in own if word.start == object_start]
    return [
        Splice(word.start, word.end, like(table[word.lower], word.text), "dobj")
        for word in words
        if word.lower in table
    ]
