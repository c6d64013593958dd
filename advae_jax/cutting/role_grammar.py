"""The role cutter's states and moves: what it assumes about the order of words in English.

As in `grammar.py`, a state is a kind of word in one place, and which words a kind holds is learned.
"""

import os
from typing import NamedTuple

from advae_jax.cutting.grammar import EDGE, Moves, State, States

# A state's label is a slot, or one of three more: the slot of the word before; and the subject
# and verb of "..., SHE SAID", which take the roles from the clause that they report.
SUBJECT, VERB, OBJECT, PHRASE, FRAME, SAME, SPEAKER, SAYS = range(8)

Starts = dict[State, float]  # the ways into a part of the sentence; the weights sum to about 1


def on(name):
    return name not in os.environ.get("OFF", "").split(",")


class Nouns(NamedTuple):
    start: Starts
    end: States
    heads: States  # the ends to which more can be added: not "him"


def AFTER():
    return "closer" if on("closer") else "adverb"


class Verbs(NamedTuple):
    finite: Starts
    base: Starts  # will SIT
    gerund: Starts  # is SITTING
    participle: Starts  # is SEEN
    transitive: States
    intransitive: States
    saying: States  # a clause follows
    linking: States  # IS tired

    @property
    def end(self) -> States:
        return self.transitive + self.intransitive + self.saying + self.linking


class _Builder:
    def __init__(self) -> None:
        self.moves: Moves = {}

    def go(self, sources: States, targets: Starts, weight: float = 1) -> None:
        for source in sources:
            for target, share in targets.items():
                self.moves[source, target] = weight * share

    def word(self, after: States, label: int, place: str, kind: str, weight: float) -> States:
        state = State(label, place, kind)
        self.go(after, {state: weight})
        return [state]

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
        alone = 0.8 if pronoun == "pronoun" else 0.1
        start = {determiner: 0.45, modifier: 0.12, noun: 0.08, plural: 0.08, name: 0.12}
        heads = [noun, plural, name, number]
        return Nouns(start | {number: 0.04, lone: alone}, [*heads, lone], heads)

    def extend(self, heads: States, more: Nouns, label: int, place: str, links: float) -> None:
        """A cup OF TEA, a cup AND A SPOON, a cup ON A SHELF."""
        for kind, weight in ("noun link", 0.2), ("coordinator", 0.05), ("link", links):
            if weight:
                self.go(self.word(heads, label, f"{place} more", kind, weight), more.start)

    def verbs(self, label: int, place: str) -> Verbs:
        def state(kind: str, where: str = "") -> State:
            return State(label, place + where, kind)

        def form(name: str, *shares: float) -> Starts:
            uses = "transitive", "intransitive", "saying"
            return {state(f"{name} {use}"): x for use, x in zip(uses, shares, strict=False)}

        modal, be, have, being = map(state, ("modal", "be", "have", "being"))
        finite, base = form("finite", 0.2, 0.15, 0.08), form("base", 0.45, 0.25, 0.08)
        gerund, participle = form("gerund", 0.6, 0.4), form("participle", 0.2, 0.8)
        verbs = [*finite, *base, *gerund, *participle]
        finite |= {modal: 0.15, be: 0.35, have: 0.08}
        base |= {being: 0.2, have: 0.05}
        early, middle, late = (state("adverb", where) for where in (" early", " middle", " late"))
        self.go([early], finite)
        self.go([modal, middle], base | {middle: 0.25})
        self.go([be, being, late], {late: 0.2})
        self.go([be, being, late], participle, 0.3)
        self.go([be, being, late], gerund, 0.1)
        self.go([have, late], {being: 0.1})
        self.go([have], participle | {late: 0.2}, 0.7)
        transitive, intransitive, saying = (
            [verb for verb in verbs if verb.kind.endswith(f" {use}")]
            for use in ("transitive", "intransitive", "saying")
        )
        chain = self.word([*intransitive, have], label, place, "infinitive", 0.12)
        self.go(chain, base)
        particle = self.word(transitive + intransitive, label, place, "particle", 0.05)
        return Verbs(
            finite | {early: 0.05},
            base,
            gerund,
            participle,
            [*transitive, have, *particle],
            intransitive + particle,
            saying,
            [be, being, late],
        )

    def complement(self, verbs: Verbs, nouns: Nouns, label: int, place: str) -> States:
        """Joins verbs to what they take. Gives the ends of an adjective: he is VERY TIRED."""
        self.go(verbs.transitive, nouns.start)
        self.go(verbs.linking + verbs.saying, nouns.start, 0.25)
        adjective = self.word(verbs.linking, label, place, "adjective", 0.2)
        degree = self.word(verbs.linking, label, place, "degree", 0.06)
        self.go(verbs.intransitive, {adjective[0]: 0.03, degree[0]: 0.01})
        self.go(degree, {adjective[0]: 1, degree[0]: 0.05})
        return adjective

    def predicate(self, label: int, place: str) -> tuple[Verbs, Nouns, States]:
        """Verbs and all that follows them, in a clause that has no roles; and where it can end."""
        verbs, nouns = self.verbs(label, place), self.nouns(label, place)
        whole = nouns.end + verbs.intransitive + self.complement(verbs, nouns, label, place)
        whole += self.word(whole, label, f"{place} after", AFTER(), 0.05)
        self.extend(nouns.heads, nouns, label, place, 0)
        link = self.word(whole + verbs.linking, label, place, "link", 0.25)
        self.go(link, nouns.start | {link[0]: 0.03})
        self.go(link, verbs.gerund, 0.05)
        self.go(self.word(whole, label, place, "infinitive", 0.05), verbs.base)
        self.go(nouns.heads, verbs.participle, 0.02)
        self.go(nouns.heads, verbs.gerund, 0.02)
        return verbs, nouns, whole

    def clause(self, label: int, place: str) -> tuple[Starts, Verbs, Nouns, States]:
        subject = self.nouns(label, f"{place} subject", "pronoun")
        self.extend(subject.heads, subject, label, f"{place} subject", 0.05)
        verbs, nouns, whole = self.predicate(label, place)
        self.go(subject.end, verbs.finite, 0.7)
        self.go(verbs.saying, subject.start, 0.3)
        self.go(self.word(verbs.saying, label, place, "relative", 0.3), subject.start)
        relative = self.word(nouns.heads, label, place, "relative", 0.04)
        self.go(relative, verbs.finite)
        return subject.start, verbs, nouns, whole


def _openers(build: _Builder) -> tuple[States, States]:
    """The states after which the main clause can begin: with a pause, and without."""
    go, word = build.go, build.word
    comma = [State(FRAME, "opener", "comma")]
    starts = [EDGE, *comma]
    starts += word([EDGE], FRAME, "opener", "coordinator", 0.06)
    adverb = word(starts, FRAME, "opener", "opener", 0.08)

    nouns = build.nouns(FRAME, "front")
    go(word(starts, FRAME, "front", "link", 0.12), nouns.start)
    build.extend(nouns.heads, nouns, FRAME, "front", 0.1)
    go(adverb + nouns.end, {comma[0]: 0.7})

    subject, verbs, _, whole = build.clause(FRAME, "first")
    subordinator = word(starts, FRAME, "first", "subordinator", 0.08)
    go(subordinator, subject)
    go([EDGE, *subordinator, State(FRAME, "front", "link")], verbs.gerund, 0.02)
    go([EDGE], verbs.participle, 0.005)
    go(word([EDGE], FRAME, "first opening", "infinitive", 0.005), verbs.base)
    go(whole, {comma[0]: 0.4})

    label = build.nouns(FRAME, "label")  # JOHN , come here; NOTE : it rains
    go([EDGE], label.start, 0.01)
    go(label.end, {comma[0]: 0.2})
    starts += word(label.end + adverb, FRAME, "opener", "break", 0.1)
    if on("fragment"):  # GREAT PLACE AND the staff is kind
        build.extend(label.heads, label, FRAME, "label", 0.1)
        word(label.end, FRAME, "opener", "coordinator", 0.05)
    word(comma, FRAME, "opener", "coordinator", 0.02)
    if on("labelpron"):
        word(label.heads + word(label.heads, FRAME, "label", "closer", 0.05), SUBJECT, "subject", "pronoun", 0.05)
        go([State(FRAME, "label", "closer")], {comma[0]: 0.1})
    go(adverb, {State(FRAME, "front", "link"): 0.05, subordinator[0]: 0.05})
    if on("opener2"):
        word(adverb, FRAME, "opener", "opener", 0.05)
        go(word(starts + adverb, FRAME, "opener", "noun link", 0.01), nouns.start)
        go(whole, {State(FRAME, "first and", "coordinator"): 0.03})
        go([State(FRAME, "first and", "coordinator")], verbs.finite | {s: w / 3 for s, w in subject.items()})
        go(nouns.heads, {State(FRAME, "first", "relative"): 0.02})
        go(nouns.heads + subordinator, verbs.participle, 0.02)
    return starts, adverb, nouns.end + whole


def _subject(build: _Builder) -> tuple[Starts, States, States]:
    """Its starts, its ends, and the ends of its first noun phrase."""
    go, word = build.go, build.word
    first, more = build.nouns(SUBJECT, "subject", "pronoun"), build.nouns(SUBJECT, "more")
    heads = first.heads + more.heads
    build.extend(heads, more, SUBJECT, "subject", 0.08)
    if on("andi"):
        word([State(SUBJECT, "subject more", "coordinator")], SUBJECT, "subject", "pronoun", 0.05)

    verbs, _, whole = build.predicate(SUBJECT, "relative")
    relative = word(heads, SUBJECT, "subject", "relative", 0.03)
    go(relative, verbs.finite)
    go(word(relative, SUBJECT, "relative", "pronoun", 0.2), verbs.finite)
    word(heads, SUBJECT, "relative", "pronoun", 0.005)
    go(heads, verbs.participle, 0.02)
    go(heads, verbs.gerund, float(os.environ.get("RED", 0.02)))

    aside = build.nouns(SUBJECT, "aside")
    comma = word(heads + aside.heads, SUBJECT, "aside", "comma", 0.05)
    go(comma, aside.start | {relative[0]: 0.3, State(SUBJECT, "aside more", "coordinator"): 0.1})
    go(comma, verbs.participle, 0.1)
    build.extend(aside.heads, aside, SUBJECT, "aside", 0.1)
    if on("list"):
        listed = build.nouns(SUBJECT, "listed")
        go(word(comma + aside.heads, SUBJECT, "listed", "coordinator", 0.1), listed.start)
        whole = whole + listed.end
    if on("pied"):
        go([State(SUBJECT, "subject more", "link"), State(SUBJECT, "subject more", "noun link")], {relative[0]: 0.02})
    closed = word(aside.end + whole, FRAME, "after subject", "comma", 0.3)
    return first.start, first.end + more.end + whole + closed, first.heads


def _tail(build: _Builder, whole: States, heads: States, saying: States) -> States:
    """What follows the roles. A clause that describes a role's noun is part of that role."""
    go, word = build.go, build.word
    subject, verbs, nouns, ends = build.clause(SAME, "tail")
    relative = word(heads, SAME, "tail", "relative", 0.05)
    go(relative, subject, 0.3)
    go(heads, verbs.participle, 0.02)
    go(heads, verbs.gerund, 0.02)
    go(word(heads, SAME, "tail subject", "pronoun", 0.01), {})
    go(word(saying, FRAME, "tail", "relative", 0.3), subject)

    said = build.nouns(FRAME, "said", "pronoun")
    go(saying, said.start, 0.3)
    go(said.end, verbs.finite, 0.7)
    go(said.heads, {State(SAME, "tail subject more", "noun link"): 0.1})

    ends = whole + ends + word(whole, FRAME, "tail", AFTER(), 0.08)
    if on("small"):  # let me KNOW
        go([s for s in whole if s.phrase == OBJECT and s.kind == "lone"], {State(FRAME, "small", "base intransitive"): 0.05})
        ends += [State(FRAME, "small", "base intransitive")]
    if on("pied"):
        go([State(SAME, "tail", "link"), State(FRAME, "tail", "link"), State(PHRASE, "phrase", "link")], {relative[0]: 0.02})
    if on("junk"):
        junk = word(ends, FRAME, "tail", "any", 0.003)
        go(junk, subject | verbs.finite | nouns.start | {junk[0]: 0.5}, 0.3)
        ends += junk
    comma = word(ends + saying, FRAME, "tail", "comma", 0.15)
    pause = comma + word(ends + saying, FRAME, "tail", "break", 0.03)
    coordinator = word(ends, FRAME, "tail", "coordinator", 0.05)
    word(pause, FRAME, "tail", "coordinator", 0.4)
    subordinator = word(ends, FRAME, "tail", "subordinator", 0.04)
    word(pause + coordinator, FRAME, "tail", "subordinator", 0.08)
    go(subordinator, subject)
    go(pause + coordinator, subject, 0.2)
    go(coordinator, verbs.finite, 0.3)
    go(coordinator, verbs.base, 0.08)
    go(coordinator, verbs.participle, 0.03)
    go(pause + coordinator + subordinator, verbs.gerund, 0.08)
    go(pause, verbs.participle, 0.03)
    go(pause, verbs.finite, 0.02)
    go(pause + coordinator, nouns.start, 0.2)
    go(pause + coordinator, {State(SAME, "tail", "adjective"): 0.03, relative[0]: 0.05})
    go(pause + coordinator, {State(SAME, "tail", "link"): 0.08})
    adverb = word(pause + coordinator, FRAME, "tail", "opener", 0.05)
    go(adverb, subject | {comma[0]: 0.5, EDGE: 0.2})
    go(adverb, verbs.finite, 0.3)
    go(word(whole, FRAME, "tail", "infinitive", 0.05), verbs.base)
    go(ends, {EDGE: 0.4})
    go(saying + verbs.saying + verbs.linking, {EDGE: 0.03})
    return pause


def _speaker(build: _Builder, pause: States) -> None:
    """It rains, SHE SAID; it rains, SAID THE MAYOR."""
    go, word = build.go, build.word
    before, after = build.nouns(SPEAKER, "speaker", "pronoun"), build.nouns(SPEAKER, "inverted speaker")
    go(pause, before.start, 0.03)
    says = word(before.end, SAYS, "speaker", "finite saying", 0.7)
    go(says, {EDGE: 1})
    if on("saidin"):
        build.extend(before.heads, before, SPEAKER, "speaker", 0.05)
        rest = build.nouns(FRAME, "spoken")
        go(word(says + rest.end, FRAME, "spoken", "link", 0.1), rest.start)
        go(says, {State(FRAME, "spoken", "name"): 0.03})
        go(rest.end, {EDGE: 0.5})
    go(word(pause, SAYS, "inverted speaker", "finite saying", 0.02), after.start)
    build.extend(after.heads, after, SPEAKER, "inverted speaker", 0.05)
    go(word(after.heads, SPEAKER, "inverted speaker", "comma", 0.1), after.start)
    go(after.end, {EDGE: 0.6})


def role_moves() -> Moves:
    build = _Builder()
    go, word = build.go, build.word
    starts, adverb, unpaused = _openers(build)
    subject, subjects, first_nouns = _subject(build)
    go(starts, subject, 0.5)
    plain = {s: w for s, w in subject.items() if s.kind in ("determiner", "pronoun", "name")}
    go(unpaused, subject, 0.05)
    go(adverb, plain if on("plain") else subject, 0.5)
    starts = starts + adverb

    verbs = build.verbs(VERB, "verb")
    go(subjects, verbs.finite, 0.7)
    go(starts, verbs.base, 0.03)  # SIT on the chair
    go(first_nouns, {EDGE: 0.02})
    if on("verbless"):
        go([s for s in subjects if s.place in ("more", "listed")and s.kind != "lone"], {EDGE: 0.02})
        bare = word(starts, FRAME, "bare", "adjective", 0.005)
        go(word(starts, FRAME, "bare", "degree", 0.005), {bare[0]: 1})
        go(bare, {EDGE: 0.3, State(FRAME, "opener", "comma"): 0.2, State(FRAME, "opener", "coordinator"): 0.2, State(FRAME, "front", "link"): 0.2})
        go([s for s in unpaused if s.place == "front"], {EDGE: 0.01})
    if on("caption"):
        go(subjects, verbs.gerund, float(os.environ.get("CAP", 0.01)))
    if on("nosubject"):
        go(starts, {s: w for s, w in verbs.finite.items() if s.kind.startswith("finite")}, 0.01)

    asks = word([EDGE], FRAME, "question", "asks", 0.05)
    go(asks, {s: w for (a, s), w in list(build.moves.items()) if a == EDGE and s not in asks}, 0.2)
    asking = word(asks + starts[1:], FRAME, "question", "asking", 0.01)
    go(asks, {asking[0]: 0.5})
    asking += word(asking, FRAME, "question", "noun", 0.1)
    asked = build.nouns(SUBJECT, "asked", "pronoun")
    build.extend(asked.heads, asked, SUBJECT, "asked", 0)
    for kind in "modal", "be", "have":
        fronted = word(asks + asking, FRAME, "question", kind, 0.3)
        word(starts[1:], FRAME, "question", kind, 0.005)
        go(fronted + word(fronted, FRAME, "question", "adverb", 0.05), asked.start)
    go(asked.end, verbs.base, 0.6)
    go(asked.end, verbs.gerund, 0.1)
    go(asked.end, verbs.participle, 0.1)
    go(asked.end, {State(VERB, "verb middle", "adverb"): 0.05, EDGE: 0.05})

    objects, more = build.nouns(OBJECT, "object"), build.nouns(OBJECT, "object's")
    adjective = build.complement(verbs, objects, OBJECT, "object")
    go(asked.end, {adjective[0]: 0.05, State(OBJECT, "object", "determiner"): 0.05})
    build.extend(objects.heads + more.heads, more, OBJECT, "object", 0)
    whole = objects.end + more.end + adjective + verbs.intransitive

    phrase = build.nouns(PHRASE, "phrase")
    between = word(whole, FRAME, "before phrase", AFTER(), 0.03)
    link = word(whole + verbs.linking + between, PHRASE, "phrase", "link", 0.3)
    go(link, phrase.start | {link[0]: 0.03})
    go(link, {State(SAME, "tail", "gerund transitive"): 0.03})
    build.extend(phrase.heads, phrase, PHRASE, "phrase", 0)
    go(word(phrase.end, FRAME, "tail", "link", 0.2), {})
    go([State(FRAME, "tail", "link")], build.nouns(SAME, "tail").start)

    heads = objects.heads + more.heads + phrase.heads
    _speaker(build, _tail(build, whole + phrase.end, heads, verbs.saying))
    return build.moves
