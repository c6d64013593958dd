"""Finds main clauses, with a second parse where the parser took the verb for something else."""

from collections.abc import Sequence

from advae_jax.syntax.clauses import Clause, main_clause
from advae_jax.syntax.lexicon import FUNCTION_WORDS, verb_tags
from advae_jax.syntax.verbs import AUXILIARIES
from advae_jax.syntax.words import Phrase, Reader, Reading, Word

# Verbs that the parser can't take for nouns. It reads no tags, so mending those wouldn't help.
STAND_INS = {"VBZ": "brings", "VBD": "took", "VB": "bring"}
SECOND_PARSES = 2  # at most, for one sentence
_ENDS_SUBJECT = ("NN", "PRP", "RB", "CD", "VB", "JJ")
_OPENS_OBJECT = ("DT", "PRP", "NNP", "CD", "IN", "TO", "RP", "RB", "W", "CC")


def stand_in(word: Word) -> str | None:
    tags = () if word.lower in AUXILIARIES else verb_tags(word.lower)
    return next((verb for tag, verb in STAND_INS.items() if tag in tags), None)


def _is_plausible(clause: Clause | None) -> bool:
    return bool(clause and clause.is_finite and clause.agreement == clause.subject_agreement)


def _possible_verbs(words: list[Word], clause: Clause | None) -> list[Word]:
    """Words that may be the main verb, the likeliest first."""
    is_command = clause and "subj" not in clause.phrases and clause.verb.tag == "VB"
    is_caption = clause and "subj" in clause.phrases and clause.group.chain[0].form == "VBG"
    if is_caption or (is_command and clause and clause.verb.index < 2):
        return []
    found = []
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        if (
            before.tag.startswith(_ENDS_SUBJECT)
            and before.tag != "PRP$"
            and before.lower not in AUXILIARIES
            and word.text.islower()
            and word.lower not in FUNCTION_WORDS
            and after.lower != "of"
            and not (word.tag.startswith("VB") and word.child("nsubj", "aux", "auxpass"))
            and stand_in(word)
        ):
            opens_object = after.tag.startswith(_OPENS_OBJECT)
            if opens_object or words[-1].tag == ".":
                follows_noun = before.tag.startswith(("NN", "PRP"))
                found.append((not follows_noun, not opens_object, word.index))
    return [words[index] for *_, index in sorted(found)[:SECOND_PARSES]]


def read_clauses(reader: Reader, texts: Sequence[str]) -> dict[str, Clause | None]:
    sentences = dict(zip(texts, reader.parse([Reading(text) for text in texts]), strict=True))
    clauses = {text: main_clause(text, words) for text, words in sentences.items()}
    doubts = {
        text: _possible_verbs(sentences[text], clause)
        for text, clause in clauses.items()
        if not _is_plausible(clause)
    }
    while tries := [(text, verbs.pop(0)) for text, verbs in doubts.items() if verbs]:
        readings = [Reading(text, {verb.start: stand_in(verb) or ""}) for text, verb in tries]
        for (text, verb), words in zip(tries, reader.parse(readings), strict=True):
            clause = main_clause(text, words)
            if clause and clause.verb.index == verb.index and _is_plausible(clause):
                clauses[text], doubts[text] = clause, []
    return clauses


def read_noun_phrases(reader: Reader, texts: Sequence[str]) -> dict[str, Phrase]:
    """Each is parsed as the subject of a verb that shows no number."""
    carriers = [Reading(f"{text} will be there.") for text in texts]
    phrases = {}
    for text, carrier, words in zip(texts, carriers, reader.parse(carriers), strict=True):
        if own := [word for word in words if word.end <= len(text)]:
            tops = [word for word in own if not word.head or word.head.end > len(text)]
            head = next((word for word in tops if "subj" in word.dep), (tops or own)[-1])
            phrases[text] = Phrase(carrier.text, head, own)
    return phrases
