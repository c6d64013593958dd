"""The main clause of a parsed sentence, and its roles."""

from dataclasses import dataclass
from functools import cached_property

from advae_jax.syntax import nouns, verbs
from advae_jax.syntax.lexicon import lemmas, verb_tags, word_set
from advae_jax.syntax.verbs import Chain
from advae_jax.syntax.words import Phrase, Span, Word

SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
NEGATIONS = word_set("not n't nt never")
_CLOSERS = {"(": ")", "[": "]", '"': '"', "'": "'", "<": ">", "«": "»"}
_PLACES = word_set("in on at near under behind beside inside outside during across along through")
_REPORTING = word_set(
    """say tell ask add write note explain reply answer cry shout whisper think believe suppose
    guess argue claim report warn insist state continue suggest know mean hope admit recall"""
)


@dataclass(frozen=True)
class Group:
    """A verb with its auxiliaries."""

    words: list[Word]
    chain: Chain
    negation: Word | None


@dataclass(frozen=True)
class Clause:
    text: str
    words: list[Word]
    group: Group
    phrases: dict[str, Phrase]  # subj, dobj and pobj, where it has them
    there: Word | None  # of "there is"

    @property
    def verb(self) -> Word:
        return self.group.words[-1]

    @property
    def is_finite(self) -> bool:
        return "subj" in self.phrases and self.group.chain[0].form in verbs.FINITE

    @cached_property
    def subject_agreement(self) -> str:
        return nouns.agreement(self.phrases["subj"]) if "subj" in self.phrases else nouns.PLURAL

    @cached_property
    def agreement(self) -> str:
        """The verb's, which is the subject's unless the writer or the parser has it otherwise."""
        return verbs.shown_agreement(self.group.words, self.group.chain, self.subject_agreement)

    @cached_property
    def inverted(self) -> Word | None:
        """In a question, the last word of the subject that follows the first verb."""
        subject, first = self.phrases.get("subj"), self.group.words[0]
        last = self.there or (subject and subject.words[-1])
        if not last or last.index < first.index:
            return None
        asks = any("?" in word.text for word in self.words[-2:]) or first.index == 0
        is_be = self.group.chain[0].lemma == "be"
        return last if last.index < self.verb.index or (asks and is_be) else None

    @cached_property
    def verb_words(self) -> list[Word]:
        """The group with its "not" and its particle; in a question, what follows the subject."""
        first, last = self.group.words[0].index, self.verb.index
        if self.inverted and self.inverted.index < last:
            first = min(w.index for w in self.group.words if w.index > self.inverted.index)
        for word in self.words[last + 1 : last + 3]:
            is_own = word is self.group.negation or (word.dep == "prt" and word.head is self.verb)
            last += is_own and word.index == last + 1
        return self.words[first : last + 1]

    @cached_property
    def spans(self) -> dict[str, Span]:
        spans = {role: phrase.span for role, phrase in self.phrases.items()}
        spans["verb"] = self.verb_words[0].start, self.verb_words[-1].end
        return {role: spans[role] for role in ("subj", "verb", "dobj", "pobj") if role in spans}


def group_of(verb: Word, sentence: list[Word], subject: str | None) -> Group:
    words = [w for w in verb.all("aux", "auxpass") if w.index < verb.index and w.tag != "TO"]
    words.append(verb)
    # After "be", the parser may hang "not" on the complement.
    near = [*sentence[words[0].index + 1 : words[0].index + 2], *verb.children]
    negation = next((word for word in near if _negates(word, sentence)), None)
    return Group(words, verbs.chain_of(words, subject), negation)


def _negates(word: Word, sentence: list[Word]) -> bool:
    following = sentence[word.index + 1 : word.index + 2]
    return word.lower in NEGATIONS and not (following and following[0].lower == "only")


def _is_mark(word: Word) -> bool:
    return word.tag != "POS" and not any(c.isalnum() or c in "$£€%#+" for c in word.text)


def phrase_of(text: str, sentence: list[Word], head: Word, taken: set[Word]) -> Phrase:
    """The unbroken part of its subtree, with the marks at its ends only if they come in pairs."""
    own = set(head.subtree()) - taken
    first = last = head.index
    while first > 0 and (sentence[first - 1] in own or _is_mark(sentence[first - 1])):
        first -= 1
    while last + 1 < len(sentence) and (sentence[last + 1] in own or _is_mark(sentence[last + 1])):
        last += 1
    while first < head.index and _is_mark(sentence[first]):
        first += 1
    while last > head.index and _is_mark(sentence[last]):
        last -= 1
    for opener, closer in _CLOSERS.items():
        marks = [word.lower for word in sentence[first : last + 1] if word.tag != "POS"]
        unpaired = marks.count(opener) - marks.count(closer) or marks.count(opener) % 2 * (
            opener == closer
        )
        opened = first > 0 and sentence[first - 1].lower == opener
        opened = opened and sentence[first - 1] not in taken
        after = [word.lower for word in sentence[last + 1 : last + 3]]
        if after[:1] == [closer] or (after[1:] == [closer] and after[0] in ".,!?"):
            if unpaired or opened:
                first, last = first - (not unpaired), last + 1 + after.index(closer)
        elif unpaired and opened:
            first -= 1
    return Phrase(text, head, sentence[first : last + 1])


def _is_verb(word: Word) -> bool:
    return word.tag.startswith(("VB", "MD"))


def _main_verb(root: Word) -> Word:
    """Of clauses that are only strung together, the parser makes the last the root."""
    while earlier := [
        word
        for word in root.all("ccomp")
        if word.index < root.index and _is_verb(word) and not word.child("mark")
    ]:
        if (
            _REPORTING.intersection(lemmas(root.lower, "VERB"))
            and not root.all("ccomp", "dobj")[1:]
        ):
            break
        root = earlier[0]
    return root


def _place_at_end(phrase: Phrase) -> Word | None:
    """The parser often gives an object the verb's "in the park"."""
    return next(
        (w for w in phrase.head.all("prep") if w.lower in _PLACES and w in phrase.words), None
    )


def main_clause(text: str, sentence: list[Word]) -> Clause | None:
    root = next((word for word in sentence if word.head is None), None)
    if root is None:
        return None
    verb = _main_verb(root)
    subjects = verb.all(*SUBJECTS)
    before = [word for word in subjects if word.index < verb.index]
    subject = before[-1] if before else next(iter(subjects), None)
    if not _is_verb(verb) and not (subject and verb_tags(verb.lower)):
        # A caption, as in "A man holding a box."
        participles = [word for word in root.all("acl") if word.tag == "VBG"]
        if not participles or not root.tag.startswith("NN"):
            return None
        subject, verb = root, participles[0]
    objects = verb.all("dobj") + verb.all("attr", "acomp", "oprd") + verb.all("xcomp")
    there = next((word for word in verb.all("expl") if word.lower == "there"), None)
    if objects and (there or not subject) and objects[0].dep == "attr":
        subject, objects = objects[0], [] if there else objects[1:]

    taken = {verb, *verb.all("aux", "auxpass", "neg")}
    taken |= set(verb.subtree()) if subject is verb.head else set()
    phrases = {"subj": phrase_of(text, sentence, subject, taken)} if subject else {}
    group = group_of(verb, sentence, nouns.agreement(phrases["subj"]) if subject else None)
    taken = {*group.words, *(phrases["subj"].words if subject else ())}
    taken |= {group.negation} if group.negation else set()
    if objects := [word for word in objects if word not in taken]:
        phrases["dobj"] = phrase_of(text, sentence, objects[0], taken)
    prepositions = [
        word
        for word in verb.all("prep", "agent", "dative")
        if word.index > verb.index and word.child("pobj", "pcomp", "prep")
    ]
    role = "subj" if there else "dobj"
    if not prepositions and role in phrases and (there or phrases[role].head.dep == "dobj"):
        place = _place_at_end(phrases[role])
        if place and (there or _place_belongs_to_verb(place)):
            rest = set(sentence[place.index :])
            phrases[role] = phrase_of(text, sentence, phrases[role].head, rest | set(group.words))
            prepositions = [place]
    taken = {*group.words, *(word for phrase in phrases.values() for word in phrase.words)}
    if prepositions := [word for word in prepositions if word not in taken]:
        phrases["pobj"] = phrase_of(text, sentence, prepositions[0], taken)
    return Clause(text, sentence, group, phrases, there)


def _place_belongs_to_verb(place: Word) -> bool:
    """What is being done to a thing is done somewhere: "is holding a box in Oslo"."""
    verb = place.head and place.head.head
    return bool(verb and verb.tag == "VBG")


def joined_verbs(clause: Clause) -> list[Word]:
    """The other verbs of the same subject, as in "sings and dances"."""
    found = [clause.verb]
    for word in clause.words[clause.verb.index + 1 :]:
        if word.dep != "conj" or not word.head or word.child(*SUBJECTS, "expl"):
            continue
        after = clause.words[word.index + 1 : word.index + 2]
        has_object = bool(after) and after[0].tag in ("DT", "PRP", "PRP$")
        is_like_verb = verb_tags(word.lower) & verb_tags(clause.verb.lower)
        if word.head in found:
            found += [word] * bool(_is_verb(word) or is_like_verb)
        elif word.tag == "VBZ" or word.tag == "VBD" or (has_object and is_like_verb):
            found += [word] * (owner(word.head) is clause.verb and not word.head.tag == "VBN")
    return found[1:]


def owner(word: Word) -> Word:
    """The nearest verb above a word that has a subject of its own, or else the root."""
    while word.head and not word.child(*SUBJECTS, "expl") and word.dep != "relcl":
        word = word.head
    return word
