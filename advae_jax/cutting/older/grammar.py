"""The automaton's states and moves: what it assumes about the order of words in English.

A state is a kind of word in one place of the sentence. The names of the kinds say what they are
meant to hold. Which words they do hold is learned.
"""

from advae_jax.cutting.automaton import EDGE, Builder, Moves, State, States

SUBJECT, VERB_GROUP, OBJECT, REST = PHRASES = range(4)


class _Builder(Builder):
    def noun_phrase(self, phrase: int, place: str) -> tuple[States, States]:
        """The states in which it can begin, the determiner first, and those in which it can end."""
        determiner, modifier, noun, lone = (
            State(phrase, place, kind) for kind in ("determiner", "modifier", "noun", "lone")
        )
        self.go([determiner, modifier], [modifier, noun])
        return [determiner, modifier, lone], [noun, lone]

    def verbs(self, after: States, phrase: int) -> tuple[States, States, States]:
        """The auxiliary and its adverbs, the verbs that need none, and the verbs that follow one.

        In each list of verbs, the one that takes an object is first.
        """
        kinds = ["transitive", "intransitive"]
        finite = [State(phrase, "verb", f"finite {kind}") for kind in kinds]
        helped = [State(phrase, "verb", f"helped {kind}") for kind in kinds]
        helpers = self.word(after, phrase, "verb", "auxiliary")
        helpers += self.word(helpers, phrase, "verb", "adverb", 0.2)
        self.go(helpers, helpers[1:], 0.2)
        self.go(after, finite, 0.5)
        self.go(helpers, helped, 0.5)
        return helpers, finite, helped


def _subject(build: _Builder) -> tuple[States, States, States]:
    """The states after which the clause can begin, those that end a subject, and those of them
    that end its first noun phrase."""
    go, word = build.go, build.word
    subject_start, subject_end = build.noun_phrase(SUBJECT, "subject")
    opener = word([EDGE], SUBJECT, "opener", "conjunction", 0.05)  # THEN he sat
    front_start, front_end = build.noun_phrase(SUBJECT, "front")  # IN THE PARK , he sat
    go(word([EDGE], SUBJECT, "front", "link", 0.02), front_start)
    go(front_end, opener)
    go(front_end, subject_start, 0.1)
    go(opener, opener, 0.1)
    starts = [EDGE, *opener]
    go(starts, subject_start)
    pronoun = word(starts, SUBJECT, "pronoun", "pronoun")  # HE sits: words that no object has
    more_start, more_end = build.noun_phrase(SUBJECT, "more")  # a man IN A RED SHIRT sits
    for kind in ("link", "noun link"):
        go(word(subject_end + more_end, SUBJECT, "more", kind, 0.3), more_start)
    return starts, subject_end + pronoun + more_end, subject_end


def _verb_group(build: _Builder, starts: States, subjects: States) -> tuple[States, States, States]:
    """The verbs, those of them that take an object, and the states that no verb need follow."""
    go, word = build.go, build.word
    helpers, finite, helped = build.verbs(subjects, VERB_GROUP)
    go(starts, helped + helpers[:1], 0.02)  # SIT on the chair
    asking = word(starts, SUBJECT, "question", "auxiliary", 0.05)  # DID HE sit
    asking += word(asking, SUBJECT, "question", "adverb", 0.1)
    asked_start, asked_end = build.noun_phrase(SUBJECT, "asked")
    go(asking, asked_start[:1], 0.2)
    asked = asked_end[:1] + word(asking, SUBJECT, "asked pronoun", "pronoun")
    go(asked, helped)
    go(asked, helpers[1:], 0.1)
    go(word(finite + helped, VERB_GROUP, "chain", "infinitive", 0.1), helped)  # wants TO SIT
    go(finite[1:] + helped[1:], helped[:1], 0.02)
    return finite + helped, [finite[0], helped[0]], helpers + asked


def _object(build: _Builder, verbs: States, transitive: States, linking: States) -> States:
    """The states that end an object or a complement."""
    go, word = build.go, build.word
    object_start, object_end = build.noun_phrase(OBJECT, "object")
    go(transitive, object_start, 0.5)
    go(linking, object_start[:1], 0.2)
    go(word(object_end, OBJECT, "object", "noun link", 0.3), object_start)  # a cup OF TEA
    go(word(verbs, VERB_GROUP, "verb", "particle", 0.02), object_start[:1])  # picks UP a cup
    return object_end + word(linking, OBJECT, "complement", "adjective", 0.1)  # is TIRED


def _rest(build: _Builder, verbs: States, objects: States, linking: States, nouns: States) -> None:
    """Any of its parts may follow a state at which the sentence is whole."""
    go, word = build.go, build.word
    rest_start, rest_end = build.noun_phrase(REST, "rest")
    link = word(linking, REST, "rest", "link", 0.1)
    noun_link = word(rest_end, REST, "rest", "noun link", 0.3)
    go(link + noun_link, rest_start)
    go(nouns, link + noun_link, 0.3)  # with no verb: a kitchen with a stove
    go(nouns, [EDGE], 0.05)
    particle = [State(REST, "rest", "particle")]  # he sits DOWN
    conjunction = [State(REST, "clause", "conjunction")]  # he sits AND SHE STANDS
    clause_start, clause_end = build.noun_phrase(REST, "clause")
    go(conjunction, clause_start)
    pronoun = word(conjunction, REST, "pronoun", "pronoun")
    helpers, finite, helped = build.verbs(clause_end + pronoun, REST)
    go(conjunction, finite + helpers[:1], 0.2)
    go([finite[0], helped[0]], rest_start, 0.5)
    go(helpers, rest_start[:1] + link, 0.1)
    complement = word(helpers + conjunction, REST, "complement", "adjective", 0.1)
    past_verb = objects + rest_end + particle + finite + helped + complement
    whole = verbs + past_verb
    go(whole, conjunction + particle, 0.1)
    go(whole, pronoun, 0.02)
    go(word(past_verb, REST, "clause", "infinitive", 0.1), helped)
    go(whole, [*link, EDGE])


def sentence_moves() -> Moves:
    """No move leads back to an earlier phrase."""
    build = _Builder()
    starts, subjects, nouns = _subject(build)
    verbs, transitive, linking = _verb_group(build, starts, subjects)
    _rest(build, verbs, _object(build, verbs, transitive, linking), linking, nouns)
    return build.moves
