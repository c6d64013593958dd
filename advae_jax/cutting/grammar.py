"""The automaton's states and moves: what it assumes about the order of words in English.

A state is a kind of word in one place of the sentence. The names of the kinds say what they are
meant to hold. Which words they do hold is learned.
"""

from dataclasses import dataclass
from typing import NamedTuple

SUBJECT, VERB_GROUP, OBJECT, REST = PHRASES = range(4)


@dataclass(frozen=True)
class Assumptions:
    """The cutter makes them all. `benchmarks/cutters.py` drops each in turn, to see its worth."""

    # Places in the sentence
    long_subjects: bool = True  # a man IN A RED SHIRT sits
    pronouns: bool = True  # HE sits: a subject's words that are not an object's
    openers: bool = True  # THEN he sat; IN THE PARK , he sat
    questions: bool = True  # DID HE sit
    commands: bool = True  # SIT on the chair
    verbless: bool = True  # a kitchen with a stove
    intransitives: bool = True  # he SITS, he HOLDS a cup: two kinds of verb
    verb_chains: bool = True  # he wants TO SIT
    complements: bool = True  # he is TIRED
    particles: bool = True  # he sits DOWN; he picks UP a cup
    noun_links: bool = True  # he holds a cup OF TEA: a link that stays with its noun
    second_clauses: bool = True  # he sits AND SHE STANDS
    # Words
    shared_words: bool = True  # a kind has the same words in every place
    first_guess: bool = True  # the fit starts from each word's neighbours and frequency
    one_family: bool = True  # a word leans to one part of speech
    closed_kinds: bool = True  # links, pronouns and the like are common words, and verbs less so
    endings: bool = True  # a rare word is known by its last letters


class State(NamedTuple):
    phrase: int
    place: str
    kind: str


States = list[State]
Moves = dict[tuple[State, State], float]  # with the weight from which the fit starts
EDGE = State(REST, "edge", "")  # before the first word, and after the last


class _Builder:
    def __init__(self, assume: Assumptions) -> None:
        self.assume = assume
        self.moves: Moves = {}
        self.noun_link = "noun link" if assume.noun_links else "link"

    def go(self, sources: States, targets: States, weight: float = 1) -> None:
        self.moves |= {(source, target): weight for source in sources for target in targets}

    def word(self, after: States, phrase: int, place: str, kind: str, weight: float = 1) -> States:
        state = [State(phrase, place, kind)]
        self.go(after, state, weight)
        return state

    def noun_phrase(self, phrase: int, place: str) -> tuple[States, States]:
        """The states in which it can begin, the determiner first, and those in which it can end."""
        determiner, modifier, noun, lone = (
            State(phrase, place, kind) for kind in ("determiner", "modifier", "noun", "lone")
        )
        self.go([determiner, modifier], [modifier, noun])
        return [determiner, modifier, lone], [noun, lone]

    def pronoun(self, after: States, phrase: int, place: str, weight: float = 1) -> States:
        return self.word(
            after, phrase, place, "pronoun" if self.assume.pronouns else "lone", weight
        )

    def verbs(self, after: States, phrase: int) -> tuple[States, States, States]:
        """The auxiliary and its adverbs, the verbs that need none, and the verbs that follow one.

        In each list of verbs, the one that takes an object is first.
        """
        kinds = ["transitive", "intransitive"][: 1 + self.assume.intransitives]
        finite = [State(phrase, "verb", f"finite {kind}") for kind in kinds]
        helped = [State(phrase, "verb", f"helped {kind}") for kind in kinds]
        helpers = self.word(after, phrase, "verb", "auxiliary")
        helpers += self.word(helpers, phrase, "verb", "adverb", 0.2)
        self.go(helpers, helpers[1:], 0.2)
        self.go(after, finite, 0.5)
        self.go(helpers, helped, 0.5)
        return helpers, finite, helped

    def complement(self, after: States, phrase: int) -> States:
        if not self.assume.complements:
            return []
        return self.word(after, phrase, "complement", "adjective", 0.1)


def _subject(build: _Builder) -> tuple[States, States, States]:
    """The states after which the clause can begin, those that end a subject, and those of them
    that end its first noun phrase."""
    assume, go, word = build.assume, build.go, build.word
    subject_start, subject_end = build.noun_phrase(SUBJECT, "subject")
    starts = [EDGE]
    if assume.openers:
        opener = word([EDGE], SUBJECT, "opener", "conjunction", 0.05)
        front_start, front_end = build.noun_phrase(SUBJECT, "front")
        go(word([EDGE], SUBJECT, "front", "link", 0.02), front_start)
        go(front_end, opener)
        go(front_end, subject_start, 0.1)
        go(opener, opener, 0.1)
        starts += opener
    go(starts, subject_start)
    subjects = subject_end + build.pronoun(starts, SUBJECT, "pronoun")
    if assume.long_subjects:
        more_start, more_end = build.noun_phrase(SUBJECT, "more")
        for kind in ("link", build.noun_link):
            go(word(subject_end + more_end, SUBJECT, "more", kind, 0.3), more_start)
        subjects += more_end
    return starts, subjects, subject_end


def _verb_group(build: _Builder, starts: States, subjects: States) -> tuple[States, States, States]:
    """The verbs, those of them that take an object, and the states that no verb need follow."""
    assume, go, word = build.assume, build.go, build.word
    helpers, finite, helped = build.verbs(subjects, VERB_GROUP)
    linking = list(helpers)
    if assume.commands:
        go(starts, helped + helpers[:1], 0.02)
    if assume.questions:
        asking = word(starts, SUBJECT, "question", "auxiliary", 0.05)
        asking += word(asking, SUBJECT, "question", "adverb", 0.1)
        asked_start, asked_end = build.noun_phrase(SUBJECT, "asked")
        go(asking, asked_start[:1], 0.2)
        asked = asked_end[:1] + build.pronoun(asking, SUBJECT, "asked pronoun")
        go(asked, helped)
        go(asked, helpers[1:], 0.1)
        linking += asked
    if assume.verb_chains:
        go(word(finite + helped, VERB_GROUP, "chain", "infinitive", 0.1), helped)
        go(finite[1:] + helped[1:], helped[:1], 0.02)
    return finite + helped, [finite[0], helped[0]], linking


def _object(build: _Builder, verbs: States, transitive: States, linking: States) -> States:
    """The states that end an object or a complement."""
    go, word = build.go, build.word
    object_start, object_end = build.noun_phrase(OBJECT, "object")
    go(transitive, object_start, 0.5)
    go(linking, object_start[:1], 0.2)
    if build.assume.noun_links:
        go(word(object_end, OBJECT, "object", build.noun_link, 0.3), object_start)
    if build.assume.particles:
        go(word(verbs, VERB_GROUP, "verb", "particle", 0.02), object_start[:1])
    return object_end + build.complement(linking, OBJECT)


def _rest(build: _Builder, verbs: States, objects: States, linking: States, nouns: States) -> None:
    """Any of its parts may follow a state at which the sentence is whole."""
    assume, go, word = build.assume, build.go, build.word
    rest_start, rest_end = build.noun_phrase(REST, "rest")
    link = word(linking, REST, "rest", "link", 0.1)
    noun_link = word(rest_end, REST, "rest", build.noun_link, 0.3)
    go(link + noun_link, rest_start)
    if assume.verbless:
        go(nouns, link + noun_link, 0.3)
        go(nouns, [EDGE], 0.05)
    particle = [State(REST, "rest", "particle")] * assume.particles
    whole = verbs + objects + rest_end + particle
    if assume.second_clauses:
        conjunction = [State(REST, "clause", "conjunction")]
        clause_start, clause_end = build.noun_phrase(REST, "clause")
        go(conjunction, clause_start)
        pronoun = build.pronoun(conjunction, REST, "pronoun")
        helpers, finite, helped = build.verbs(clause_end + pronoun, REST)
        go(conjunction, finite + helpers[:1], 0.2)
        go([finite[0], helped[0]], rest_start, 0.5)
        go(helpers, rest_start[:1] + link, 0.1)
        whole += finite + helped + build.complement(helpers + conjunction, REST)
        go(whole, conjunction, 0.1)
        go(whole, pronoun, 0.02)
        unchained = [state for state in whole if state not in verbs or not assume.verb_chains]
        go(word(unchained, REST, "clause", "infinitive", 0.1), helped)
    go(whole, particle, 0.1)
    go(whole, [*link, EDGE])


def sentence_moves(assume: Assumptions) -> Moves:
    """No move leads back to an earlier phrase."""
    build = _Builder(assume)
    starts, subjects, nouns = _subject(build)
    verbs, transitive, linking = _verb_group(build, starts, subjects)
    _rest(build, verbs, _object(build, verbs, transitive, linking), linking, nouns)
    return build.moves
