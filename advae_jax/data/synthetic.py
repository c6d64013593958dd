"""The built-in corpus: caption-like sentences from a seeded grammar, with their true roles.

Phrases vary in length, objects are optional and a place may come first, so position alone
doesn't give a role away. Spans follow the protocol: the verb is the main verb alone, and pobj is
the first object of a preposition.
"""

import random
from typing import NamedTuple

Spans = dict[str, tuple[int, ...]]  # role → token positions


class Caption(NamedTuple):
    text: str
    spans: Spans


class Nouns(NamedTuple):
    nouns: str
    adjectives: str


class Verb(NamedTuple):
    forms: str  # plain, third person, present participle
    subjects: Nouns
    objects: Nouns | None = None
    object_rate: float = 1.0


PEOPLE = Nouns(
    "man woman boy girl child worker student farmer doctor tourist chef soldier teacher artist "
    "musician teenager lady officer nurse sailor",
    "young old tall little happy tired elderly blond busy quiet",
)
ANIMALS = Nouns(
    "dog cat horse puppy goat monkey rabbit bear", "brown black white small large furry hungry"
)
FOOD = Nouns("sandwich apple cake carrot pizza cookie banana burger", "fresh big tasty huge")
TOYS = Nouns("ball stick toy balloon kite ring", "red blue yellow green small dirty")
LOADS = Nouns("box bag basket ladder chair bucket suitcase umbrella", "heavy large empty new wet")
VEHICLES = Nouns("car truck tractor boat van bus", "red old new shiny black big")
TEXTS = Nouns("book letter newspaper poem story report", "long short funny sad new")
INSTRUMENTS = Nouns("guitar piano violin drum trumpet flute", "old loud small expensive")
BUILDINGS = Nouns("house fence wall shed tower cabin", "wooden tall white tiny")
PLACES = {
    "in": Nouns("park kitchen garden field forest city yard", "quiet large sunny small crowded"),
    "on": Nouns("beach street bridge hill road stage", "busy narrow long empty"),
    "near": Nouns("river lake tree fountain church", "big calm beautiful old"),
    "at": Nouns("market station school festival airport", "local busy noisy"),
    "behind": BUILDINGS,
}
VERBS = (
    Verb("eat eats eating", PEOPLE, FOOD, 0.8),
    Verb("cook cooks cooking", PEOPLE, FOOD, 0.7),
    Verb("buy buys buying", PEOPLE, FOOD),
    Verb("sell sells selling", PEOPLE, TOYS),
    Verb("throw throws throwing", PEOPLE, TOYS),
    Verb("hold holds holding", PEOPLE, LOADS),
    Verb("carry carries carrying", PEOPLE, LOADS),
    Verb("lift lifts lifting", PEOPLE, LOADS),
    Verb("drive drives driving", PEOPLE, VEHICLES, 0.7),
    Verb("wash washes washing", PEOPLE, VEHICLES),
    Verb("read reads reading", PEOPLE, TEXTS, 0.7),
    Verb("write writes writing", PEOPLE, TEXTS, 0.8),
    Verb("play plays playing", PEOPLE, INSTRUMENTS, 0.7),
    Verb("build builds building", PEOPLE, BUILDINGS),
    Verb("feed feeds feeding", PEOPLE, ANIMALS),
    Verb("watch watches watching", PEOPLE, ANIMALS),
    Verb("help helps helping", PEOPLE, PEOPLE),
    Verb("sit sits sitting", PEOPLE),
    Verb("stand stands standing", PEOPLE),
    Verb("wait waits waiting", PEOPLE),
    Verb("sing sings singing", PEOPLE),
    Verb("walk walks walking", PEOPLE),
    Verb("chase chases chasing", ANIMALS, TOYS),
    Verb("catch catches catching", ANIMALS, TOYS),
    Verb("eat eats eating", ANIMALS, FOOD, 0.8),
    Verb("follow follows following", ANIMALS, PEOPLE),
    Verb("run runs running", ANIMALS),
    Verb("sleep sleeps sleeping", ANIMALS),
    Verb("jump jumps jumping", ANIMALS),
)
_IRREGULAR = {"man": "men", "woman": "women", "child": "children"}
_MOST_WORDS = 15


def _plural(noun: str) -> str:
    if noun[-1] == "y" and noun[-2] not in "aeiou":
        return noun[:-1] + "ies"
    return _IRREGULAR.get(noun, noun + ("es" if noun.endswith(("s", "x", "ch")) else "s"))


def _noun_phrase(rng: random.Random, kind: Nouns, plural: bool) -> list[str]:
    noun = rng.choice(kind.nouns.split())
    words = rng.sample(kind.adjectives.split(), rng.choices((0, 1, 2), (11, 7, 2))[0])
    words.append(_plural(noun) if plural else noun)
    if plural:
        return [*rng.choice(("", "the", "two", "three", "some", "several")).split(), *words]
    return [rng.choice(("the", "an" if words[0][0] in "aeiou" else "a")), *words]


def _caption(rng: random.Random) -> Caption:
    verb = rng.choice(VERBS)
    plural = rng.random() < 0.35
    subject = _noun_phrase(rng, verb.subjects, plural)
    if rng.random() < 0.1:
        subject += ["and", *_noun_phrase(rng, verb.subjects, False)]
        plural = True
    parts = [("subj", subject)]

    plain, third_person, participle = verb.forms.split()
    if rng.random() < 0.6:
        parts += [("", ["are" if plural else "is"]), ("verb", [participle])]
    else:
        parts += [("verb", [plain if plural else third_person])]
    if verb.objects and rng.random() < verb.object_rate:
        parts += [("dobj", _noun_phrase(rng, verb.objects, rng.random() < 0.25))]

    if rng.random() < (0.6 if parts[-1][0] == "dobj" else 0.9):
        preposition = rng.choice(list(PLACES))
        place = [("", [preposition]), ("pobj", _noun_phrase(rng, PLACES[preposition], False))]
        parts = [*place, ("", [","]), *parts] if rng.random() < 0.15 else [*parts, *place]

    words: list[str] = []
    spans = {}
    for role, phrase in parts:
        if role:
            spans[role] = tuple(range(len(words), len(words) + len(phrase)))
        words += phrase
    return Caption(" ".join([*words, "."]), spans)


def generate(count: int, seed: int) -> list[Caption]:
    """`count` distinct sentences."""
    rng = random.Random(seed)
    captions: dict[str, Caption] = {}
    while len(captions) < count:
        caption = _caption(rng)
        if len(caption.text.split()) <= _MOST_WORDS:
            captions[caption.text] = caption
    return list(captions.values())
