"""The role cutter's states and moves: what it assumes about the order of words in English.

A state is a kind of word in one place, and which words a kind holds is learned.
The weights are rough odds, from which the fit starts. Capitals mark the part that a move is for.
"""

from typing import NamedTuple

from advae_jax.cutting.automaton import EDGE, Builder, Moves, Starts, State, States

# A state's label is a slot, or one of three more: the slot of the word before; and the subject
# and verb of "it rains, SHE SAID", which take the roles from the clause that they report.
SUBJECT, VERB, OBJECT, PHRASE, FRAME, SAME, SPEAKER, SAYS = range(8)

END: Starts = {EDGE: 1}
USES = "transitive", "intransitive", "saying"  # a noun follows the verb, or nothing, or a clause


class Nouns(NamedTuple):
    start: Starts
    end: States
    heads: States  # the ends to which more can be added: not "him"


class Verbs(NamedTuple):
    """Where a verb group of each form starts, and where one with each use ends."""

    finite: Starts
    base: Starts  # will SIT
    gerund: Starts  # is SITTING
    participle: Starts  # is SEEN
    transitive: States
    intransitive: States
    saying: States
    linking: States  # IS tired


class Predicate(NamedTuple):
    verbs: Verbs
    nouns: Nouns
    end: States


def _only(starts: Starts, *kinds: str) -> Starts:
    return {state: weight for state, weight in starts.items() if state.kind.startswith(kinds)}


class _Builder(Builder):
    """The parts that recur."""

    def nouns(self, label: int, place: str, pronoun: str = "lone") -> Nouns:
        kinds = "determiner", "modifier", "noun", "plural", "name", "number", "possessive", pronoun
        determiner, modifier, noun, plural, name, number, possessive, lone = (
            State(label, place, kind) for kind in kinds
        )
        inner = {modifier: 0.3, noun: 0.45, plural: 0.15, name: 0.08, number: 0.02}
        self.go([determiner, possessive], inner)
        self.go([modifier], {modifier: 0.15, noun: 0.5, plural: 0.3, name: 0.03})
        self.go([noun], {noun: 0.08, plural: 0.08, name: 0.01, possessive: 0.01})
        self.go([name], {name: 0.4, noun: 0.08, plural: 0.04, number: 0.02, possessive: 0.05})
        self.go([number], {modifier: 0.1, noun: 0.2, plural: 0.4, name: 0.05, number: 0.02})
        start = {determiner: 0.45, modifier: 0.12, noun: 0.08, plural: 0.08, name: 0.12}
        start |= {number: 0.04, lone: 0.8 if pronoun == "pronoun" else 0.1}
        heads = [noun, plural, name, number]
        return Nouns(start, [*heads, lone], heads)

    def extend(self, heads: States, more: Nouns, label: int, place: str, links: float = 0) -> None:
        """A cup OF TEA, a cup AND A SPOON and, with `links`, a cup ON A SHELF."""
        for kind, weight in ("noun link", 0.2), ("coordinator", 0.05), ("link", links):
            if weight:
                self.go(self.word(heads, label, f"{place} more", kind, weight), more.start)

    def long_nouns(self, label: int, place: str, links: float = 0, pronoun: str = "lone") -> Nouns:
        nouns = self.nouns(label, place, pronoun)
        self.extend(nouns.heads, nouns, label, place, links)
        return nouns

    def verbs(self, label: int, place: str) -> Verbs:
        def form(name: str, *shares: float) -> Starts:
            uses = zip(USES, shares, strict=False)
            return {State(label, place, f"{name} {use}"): share for use, share in uses}

        finite, base = form("finite", 0.2, 0.15, 0.08), form("base", 0.45, 0.25, 0.08)
        gerund, participle = form("gerund", 0.6, 0.4), form("participle", 0.2, 0.8)
        transitive, intransitive, saying = (
            [verb for verb in finite | base | gerund | participle if verb.kind.endswith(f" {use}")]
            for use in USES
        )
        modal, be, have, being = (State(label, place, k) for k in ("modal", "be", "have", "being"))
        middle, late = (State(label, f"{place} {at}", "adverb") for at in ("middle", "late"))
        # He ALSO sits. The main verb's phrase must begin with the word that agrees.
        early = State(FRAME if label == VERB else label, f"{place} early", "adverb")
        finite |= {modal: 0.15, be: 0.35, have: 0.08}
        base |= {being: 0.2, have: 0.05}
        linking = [be, being, late]
        self.go([early], finite)
        self.go([modal, middle], base | {middle: 0.25})
        self.go(linking, {late: 0.2})
        self.go(linking, participle, 0.3)
        self.go(linking, gerund, 0.1)
        self.go([have, late], {being: 0.1})
        self.go([have], participle | {late: 0.2}, 0.7)
        self.go(self.word([*intransitive, have], label, place, "infinitive", 0.12), base)
        particle = self.word(transitive + intransitive, label, place, "particle", 0.05)
        ends = [*transitive, have, *particle], intransitive + particle, saying, linking
        return Verbs(finite | {early: 0.05}, base, gerund, participle, *ends)

    def complement(self, verbs: Verbs, nouns: Nouns, label: int, place: str) -> States:
        """Joins verbs to what they take. Gives the end of an adjective: he is VERY TIRED."""
        adjective, degree = (State(label, place, kind) for kind in ("adjective", "degree"))
        self.go(verbs.transitive, nouns.start)
        self.go(verbs.linking + verbs.saying, nouns.start, 0.25)
        self.go(verbs.linking, {adjective: 0.2, degree: 0.06})
        self.go(verbs.intransitive, {adjective: 0.03, degree: 0.01})
        self.go([degree], {adjective: 1, degree: 0.05})
        return [adjective]

    def predicate(self, label: int, place: str) -> Predicate:
        """Verbs and all that follows them, in a clause other than the main one."""
        verbs, nouns = self.verbs(label, place), self.long_nouns(label, place)
        end = nouns.end + verbs.intransitive + self.complement(verbs, nouns, label, place)
        end += self.word(end, label, place, "closer", 0.05)
        link = self.word(end + verbs.linking, label, place, "link", 0.25)
        self.go(link, nouns.start | {link[0]: 0.03})
        self.go(link, verbs.gerund, 0.05)
        self.go(self.word(end, label, place, "infinitive", 0.05), verbs.base)
        self.go(nouns.heads, verbs.participle | verbs.gerund, 0.02)
        return Predicate(verbs, nouns, end)

    def clause(self, label: int, place: str) -> tuple[Starts, Predicate]:
        subject = self.long_nouns(label, f"{place} subject", 0.05, "pronoun")
        verbs, nouns, _ = predicate = self.predicate(label, place)
        self.go(subject.end, verbs.finite, 0.7)
        self.go(verbs.saying, subject.start, 0.3)
        relative = self.word(verbs.saying, label, place, "relative", 0.3)
        self.go(nouns.heads, relative, 0.04)
        self.go(relative, subject.start | verbs.finite)
        return subject.start, predicate


def _openers(build: _Builder, subject: Starts) -> States:
    """What may come before the subject. Gives the states at which a clause plainly begins."""
    go, word = build.go, build.word
    comma = [State(FRAME, "opener", "comma")]
    coordinator = word([EDGE], FRAME, "opener", "coordinator", 0.06)
    go(comma, coordinator, 0.02)
    starts = [EDGE, *comma, *coordinator]

    adverb = word(starts, FRAME, "opener", "opener", 0.08)  # THEN he sat
    go(adverb, {adverb[0]: 0.05, comma[0]: 0.7})
    go(adverb, _only(subject, "determiner", "pronoun", "name"), 0.5)  # or "two men" would be split

    front = build.long_nouns(FRAME, "front", 0.1)  # IN THE PARK he sat
    link = word(starts, FRAME, "front", "link", 0.12)
    go(link + word(starts + adverb, FRAME, "opener", "noun link", 0.01), front.start)
    go(front.end, {comma[0]: 0.7, EDGE: 0.01})

    first, (verbs, _, end) = build.clause(FRAME, "first")  # IF IT RAINS , we stay
    subordinator = word(starts, FRAME, "first", "subordinator", 0.08)
    go(adverb, link + subordinator, 0.05)
    go(subordinator, first)
    go([EDGE, *subordinator, *link], verbs.gerund, 0.02)
    go([EDGE], verbs.participle, 0.005)
    go(subordinator, verbs.participle, 0.02)
    go(word([EDGE], FRAME, "first opening", "infinitive", 0.005), verbs.base)
    joined = word(end, FRAME, "first", "coordinator", 0.03)
    go(joined, verbs.finite)
    go(joined, first, 0.3)
    go(end, comma, 0.4)
    go(front.end + end, subject, 0.05)

    label = build.long_nouns(FRAME, "label", 0.1)  # JOHN , come here; TWO DAYS LATER he left
    go([EDGE], label.start, 0.01)
    go(label.end, {comma[0]: 0.2, coordinator[0]: 0.05})
    later = word(label.heads, FRAME, "label", "closer", 0.05)
    go(later, comma, 0.1)
    go(label.heads + later, _only(subject, "pronoun"), 0.06)
    starts += word(label.end + adverb, FRAME, "opener", "break", 0.1)

    bare = word(starts + adverb, FRAME, "bare", "adjective", 0.005)  # VERY TASTY !
    go(word(starts + adverb, FRAME, "bare", "degree", 0.005), bare)
    go(bare, [EDGE, *comma, *coordinator, *link], 0.2)
    verbless = build.long_nouns(SUBJECT, "verbless", 0.2)  # A KITCHEN WITH A STOVE .
    go(starts + adverb, verbless.start, 0.02)
    go(word(verbless.heads, SUBJECT, "verbless", "comma", 0.05), verbless.start)
    go(verbless.end, END, 0.5)
    go(starts, subject, 0.5)
    return starts + adverb


def _subject(build: _Builder) -> tuple[Starts, States]:
    """Where it can start and end."""
    go, word = build.go, build.word
    first, more = build.nouns(SUBJECT, "subject", "pronoun"), build.nouns(SUBJECT, "more")
    heads = first.heads + more.heads
    build.extend(heads, more, SUBJECT, "subject", 0.08)
    go([State(SUBJECT, "subject more", "coordinator")], _only(first.start, "pronoun"), 0.06)

    verbs, _, end = build.predicate(SUBJECT, "relative")  # the man WHO SITS, the man SEEN THERE
    relative = word(heads, SUBJECT, "subject", "relative", 0.03)
    links = [State(SUBJECT, "subject more", kind) for kind in ("link", "noun link")]
    go(links, relative, 0.02)
    pronoun = word(relative, SUBJECT, "relative", "pronoun", 0.2)
    go(heads, pronoun, 0.005)
    go(relative + pronoun, verbs.finite)
    go(heads, verbs.participle | verbs.gerund, 0.02)

    aside = build.long_nouns(SUBJECT, "aside", 0.1)  # Ann , THE MAYOR , sits
    comma = word(heads + aside.heads, SUBJECT, "aside", "comma", 0.05)
    go(comma, aside.start | {relative[0]: 0.3})
    go(comma, verbs.participle, 0.1)
    listed = build.nouns(SUBJECT, "listed")  # Ann , Bo AND CY sit
    go(word(comma + aside.heads, SUBJECT, "listed", "coordinator", 0.1), listed.start)
    end = end + listed.end
    closed = word(aside.end + end, FRAME, "after subject", "comma", 0.3)

    return first.start, first.end + more.end + end + closed


def _question(build: _Builder, starts: States, verbs: Verbs, complement: States) -> None:
    """WHAT DID he say? The question mark is read first."""
    go, word = build.go, build.word
    plain = {target: weight for (source, target), weight in build.moves.items() if source == EDGE}
    asks = word([EDGE], FRAME, "question", "asks", 0.05)
    go(asks, plain, 0.2)
    later = [state for state in starts if state != EDGE]
    asking = word(asks, FRAME, "question", "asking", 0.5)
    go(later, asking, 0.01)
    asking += word(asking, FRAME, "question", "noun", 0.1)
    fronted = [State(FRAME, "question", kind) for kind in ("modal", "be", "have")]
    go(asks + asking, fronted, 0.3)
    go(later, fronted, 0.005)

    asked = build.long_nouns(SUBJECT, "asked", pronoun="pronoun")
    go(fronted + word(fronted, FRAME, "question", "adverb", 0.05), asked.start)
    go(asked.end, verbs.base, 0.6)
    go(asked.end, verbs.gerund | verbs.participle, 0.1)
    go(asked.end, [*complement, State(VERB, "verb middle", "adverb"), EDGE], 0.05)


def _phrase(build: _Builder, whole: States, linking: States, tail: Predicate) -> Nouns:
    """The verb's first prepositional phrase. Any further one is the frame's."""
    go, word = build.go, build.word
    phrase = build.long_nouns(PHRASE, "phrase")
    between = word(whole, FRAME, "before phrase", "closer", 0.03)
    link = word(whole + linking + between, PHRASE, "phrase", "link", 0.3)
    go(link, phrase.start | {link[0]: 0.03})
    go(link, _only(tail.verbs.gerund, "gerund transitive"), 0.05)
    further = word(phrase.end, FRAME, "tail", "link", 0.2)
    go(further, tail.nouns.start)
    go([*link, *further, State(SAME, "tail", "link")], {State(SAME, "tail", "relative"): 0.02})
    return phrase


def _tail(
    build: _Builder, clause: tuple[Starts, Predicate], whole: States, heads: States, saying: States
) -> States:
    """What follows the roles; gives its pauses. A clause about a role's noun joins that role."""
    go, word = build.go, build.word
    subject, (verbs, nouns, end) = clause
    relative = word(heads, SAME, "tail", "relative", 0.05)
    go(relative, subject, 0.3)
    go(heads, verbs.participle | verbs.gerund, 0.02)
    go(heads, _only(subject, "pronoun"), 0.012)

    said = build.nouns(FRAME, "said", "pronoun")  # he says THAT IT RAINS, he says IT RAINS
    go(word(saying, FRAME, "tail", "relative", 0.3), subject)
    go(saying, said.start, 0.3)
    go(said.end, verbs.finite, 0.7)
    go(said.heads, {State(SAME, "tail subject more", "noun link"): 0.1})

    go(word(whole, FRAME, "tail", "infinitive", 0.05), verbs.base)
    end = whole + end + word(whole, FRAME, "tail", "closer", 0.08)
    end += word([State(OBJECT, "object", "lone")], FRAME, "tail", "base intransitive", 0.05)
    # Any word at all: or else a turn of phrase that has no states here would spoil the roles.
    unread = word(end, FRAME, "tail", "any", 0.003)
    go(unread, subject | verbs.finite | nouns.start | {unread[0]: 0.5}, 0.3)
    end += unread
    go(end, END, 0.4)
    go(saying + verbs.saying + verbs.linking, END, 0.03)

    comma = word(end + saying, FRAME, "tail", "comma", 0.15)
    pause = comma + word(end + saying, FRAME, "tail", "break", 0.03)
    coordinator = word(end, FRAME, "tail", "coordinator", 0.05)
    subordinator = word(end, FRAME, "tail", "subordinator", 0.04)
    joints = pause + coordinator
    go(subordinator, subject)
    go(joints, subject | nouns.start, 0.2)
    go(joints, {subordinator[0]: 0.08, relative[0]: 0.05})
    go(joints, {State(SAME, "tail", "adjective"): 0.03, State(SAME, "tail", "link"): 0.08})
    go(joints + subordinator, verbs.gerund, 0.08)
    go(joints, verbs.participle, 0.03)
    go(pause, coordinator, 0.4)
    go(pause, verbs.finite, 0.02)
    go(coordinator, verbs.base, 0.08)
    adverb = word(joints, FRAME, "tail", "opener", 0.05)
    go(adverb, subject | {comma[0]: 0.5, EDGE: 0.2})
    go(coordinator + adverb, verbs.finite, 0.3)
    return pause


def _speaker(build: _Builder, pause: States, subject: Starts) -> None:
    """It rains, SHE SAID IN A LETTER; it rains, SAID THE MAYOR."""
    go, word = build.go, build.word
    before = build.long_nouns(SPEAKER, "speaker", 0.05, "pronoun")
    go(pause, before.start, 0.1)
    says = word(before.end, SAYS, "speaker", "finite saying", 0.7)
    rest = build.nouns(FRAME, "spoken")
    go(word(says + rest.end, FRAME, "spoken", "link", 0.1), rest.start)
    go(says, END | _only(rest.start, "name"))

    after = build.long_nouns(SPEAKER, "inverted", 0.05)
    go(word(pause, SAYS, "inverted", "finite saying", 0.02), after.start)
    quoted = word([EDGE], FRAME, "speech", "quoted", 0.02)  # this sign stands for all the speech
    go(quoted, subject, 0.3)
    for use in USES:
        go(word(quoted, SAYS, "after speech", f"finite {use}", 0.15), after.start)
    go(after.end, [*pause, *(State(FRAME, "tail", kind) for kind in ("link", "closer"))], 0.05)
    go(word(after.heads, SPEAKER, "inverted", "comma", 0.1), after.start)
    go(rest.end + after.end, END, 0.6)


def role_moves() -> Moves:
    """No path returns to a role that it has left."""
    build = _Builder()
    subject, subjects = _subject(build)
    starts = _openers(build, subject)

    verbs = build.verbs(VERB, "verb")
    build.go(subjects, verbs.finite, 0.7)
    build.go(subjects, verbs.gerund, 0.01)  # a man SITTING on a chair
    build.go(starts, verbs.base, 0.03)  # SIT on the chair
    build.go([EDGE], _only(verbs.finite, "finite"), 0.01)  # WENT there twice

    first, more = build.nouns(OBJECT, "object"), build.nouns(OBJECT, "more")
    build.extend(first.heads + more.heads, more, OBJECT, "object")
    listed = build.nouns(OBJECT, "listed")  # a cup , A SPOON AND a plate
    comma = build.word(first.heads + more.heads + listed.heads, OBJECT, "listed", "comma", 0.03)
    build.go(comma, listed.start)
    build.go(comma + listed.heads, {State(OBJECT, "object more", "coordinator"): 0.3})
    build.go(listed.heads, {State(OBJECT, "object more", "noun link"): 0.1})
    build.go(listed.end, END, 0.1)
    adjective = build.complement(verbs, first, OBJECT, "object")
    _question(build, starts, verbs, [*adjective, *_only(first.start, "determiner")])

    whole, tail = first.end + more.end + adjective + verbs.intransitive, build.clause(SAME, "tail")
    phrase = _phrase(build, whole, verbs.linking, tail[1])
    heads = first.heads + more.heads + phrase.heads
    _speaker(build, _tail(build, tail, whole + phrase.end, heads, verbs.saying), subject)
    return build.moves
