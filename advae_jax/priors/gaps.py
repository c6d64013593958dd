"""The place of one role in a sentence, and the rules for what may be put there.

The rules come in order of cost: for the start of a phrase while T5 writes it, for a whole phrase,
and last for the parse of the sentence that has it.
"""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from advae_jax.cutting.interface import Cut
from advae_jax.data.detokenizer import detokenize
from advae_jax.data.sentence import Sentence, Span
from advae_jax.priors.infilling import Prompt
from advae_jax.syntax import verbs
from advae_jax.syntax.clauses import Clause, group_of
from advae_jax.syntax.form import head_word
from advae_jax.syntax.lexicon import FUNCTION_WORDS, lemma_of, lemmas, verb_tags, word_set
from advae_jax.syntax.roles import ROLES
from advae_jax.syntax.verbs import AUXILIARIES, BASE, FINITE, MODAL, Verb
from advae_jax.syntax.words import Word
from advae_jax.text_edits.chains import INTRANSITIVE, LINKING, voice_of, without_do
from advae_jax.text_edits.forms import article

LONG_WORD = 5  # letters. Even a function word of this length is an echo if it is repeated.
_PREPOSITIONS = word_set(
    """about above across after against along among around as at before behind below beneath beside
    between beyond by despite during for from in inside into like near of off on onto out outside
    over past since through throughout to toward towards under until upon via with within without"""
)
_PARTICLES = word_set("up down out off away back over on in")
_AFTER_THERE = word_set("exist remain stand lie come follow arise")  # in the place of "be"
_BEFORE_ADVERB = word_set("seem appear remain")  # in the place of the "is" of "is often late"
_CUT_SHORT = re.compile(r"\b([a-zA-Z]|[A-Z][a-z])$")  # "Ph" and "St" lack their full stops
_BEFORE_CONTRACTIONS = word_set("i you he she it we they that")
NEGATIVES = word_set("no none nobody nothing neither nor not never")
# A pronoun would be no new head word, and the others lead out of the phrase, into a clause.
_IN_NO_PHRASE = (AUXILIARIES - {"s", "d", "m", "r"}) | word_set(
    """i me you he him she it we us they them there here who whom whose what which when where why
    how but so if because while although though also then now just still already always often
    however therefore thus too myself yourself himself herself itself ourselves themselves"""
)
_NO_HEADS = (FUNCTION_WORDS - word_set("people men women children")) | _PREPOSITIONS
_NO_HEADS |= word_set("s mr mrs ms dr others ones own same very")


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


@lru_cache(50_000)
def stems(word: str) -> frozenset[str]:
    """Two words are forms of one if they have any of these in common."""
    return frozenset([word, *lemmas(word, "NOUN"), *lemmas(word, "VERB")])


def _is_adverb(word: str) -> bool:
    return bool(lemmas(word, "ADV")) and not (lemmas(word, "ADJ") or lemmas(word, "NOUN"))


def _parsed_head(clause: Clause | None, role: str, span: Span) -> Word | None:
    """If the parser has this very phrase in the role."""
    if not clause or clause.spans.get(role) != span:
        return None
    return head_word(clause, role)


def _head(clause: Clause | None, role: str, span: Span, text: str) -> str:
    """Without the parser's, the last word is the best guess."""
    head = _parsed_head(clause, role, span)
    return "".join(words_of(head.text if head else text)[-1:])


@dataclass(frozen=True)
class Gap:
    """For a subject, an object or a prepositional phrase."""

    sentence: Sentence
    cut: Cut
    clause: Clause | None
    role: str
    span: Span  # of no characters, if the role is absent
    kept: str = ""  # what every new phrase begins with, before T5's words

    @cached_property
    def old(self) -> str:
        return self.sentence.text[slice(*self.span)]

    @cached_property
    def before(self) -> str:
        text = self.sentence.text[: self.span[0]]
        is_joined = text[-1:].isalnum() or (text and not self.old and text[-1] not in ' "“([')
        return text + " " * bool(is_joined)  # as after the "It" of "It's"

    @cached_property
    def after(self) -> str:
        text = self.sentence.text[self.span[1] :]
        if self.old or not text[:1].isalnum():
            return text
        is_common = text.split()[0].istitle() and not words_of(self.before) and text[1:2].islower()
        return " " + (text[0].lower() + text[1:] if is_common else text)

    @cached_property
    def _old_words(self) -> list[str]:
        return words_of(self.old)

    @cached_property
    def taken(self) -> frozenset[str]:
        """The old head, and the words that would echo the rest of the sentence."""
        rest = words_of(f"{self.before} {self.kept} {self.after}")
        echoes = [word for word in rest if len(word) >= LONG_WORD or word not in _NO_HEADS]
        head = _head(self.clause, self.role, self.span, self.old)
        heads = [head] * (head not in _NO_HEADS)
        return frozenset().union(*(stems(word) for word in echoes + heads if len(word) > 1))

    def prompt(self, start: str | None = None, end: str = "") -> Prompt:
        """For what stands between the phrase's `start` (by default, `kept`) and its `end`."""
        start = self.kept if start is None else start
        before, after = detokenize(self.before + start), detokenize(end + self.after)
        return Prompt(before[:1].upper() + before[1:], after, self.may_begin)

    def primed(self, start: str, end: str) -> Prompt:
        """`prompt`, after the whole old sentence. T5 then tries to say the same again."""
        prompt = self.prompt(start, end)
        old = detokenize(self.sentence.text)
        return prompt._replace(before=f"{old[:1].upper()}{old[1:]} {prompt.before}")

    def may_begin(self, text: str) -> bool:
        if not (words := words_of(text)):
            return not text.strip(" $")
        *earlier, last = words
        if last in _IN_NO_PHRASE or last in NEGATIVES or stems(last) & self.taken:
            return False
        # "Finally" would crowd the nouns out, and T5 likes to open a mail with "Thanks".
        if self.role == "subj" and (_is_adverb(last) or last in ("thank", "thanks")):
            return False
        if earlier:
            return last != "that" and (last not in earlier or last in ("the", "a"))
        if self.role == "pobj":
            return last in _PREPOSITIONS
        is_like_old = [last] == self._old_words[:1]  # as the "to" of "wants to go" is
        return text.strip()[0] not in "-'’%" and (
            is_like_old or last not in _PREPOSITIONS | {"and", "or"}
        )

    def phrase(self, text: str) -> str | None:
        """As it will stand in the sentence, if it is whole and new."""
        words = words_of(text)
        if not words or words[-1] in _NO_HEADS or not (text[-1].isalnum() or text[-1] == "%"):
            return None
        if _CUT_SHORT.search(text) or (self._old_words and words[-1] in stems(self._old_words[-1])):
            return None
        pairs = pairwise(text.split())
        if any(a.lower() in ("a", "an") and article(b) not in (a.lower(), None) for a, b in pairs):
            return None
        return None if self.is_scrap(words[-1]) else self.cased(self.kept + text)

    def is_scrap(self, word: str) -> bool:
        """Whether it is only the start of an old word, as "Sark" is of "Sarkozy"."""
        return len(word) > 2 and any(old.startswith(word) for old in {*self._old_words} - {word})

    def cased(self, phrase: str) -> str:
        if self.sentence.text.islower():
            return phrase.lower()
        opens = not words_of(self.before) and self.sentence.text[self.span[0] :][:1].isupper()
        return phrase[0].upper() + phrase[1:] if opens else phrase

    def gist(self, phrase: str) -> str:
        """What a backbone's reading of the phrase comes to, as far as can be said unparsed."""
        return phrase

    def filled(self, phrase: str) -> str:
        return self.before + phrase + self.after

    def is_cut_alike(self, phrase: str, new: Sentence, cut: Cut) -> bool:
        """Whether the cutter finds the phrase in its role, and every other word where it was."""
        slot, (start, end) = ROLES.index(self.role), self._span_of(phrase)
        inside = [start <= at < end for at, _ in new.offsets]
        if inside != [one == slot for one in cut]:
            return False
        return self._others(self.sentence, self.cut) == self._others(new, cut)

    def _others(self, sentence: Sentence, cut: Cut) -> list[tuple[str, int]]:
        """The words outside the role, each with its slot."""
        words = zip(sentence.words, cut, strict=True)
        return [(word, slot) for word, slot in words if slot != ROLES.index(self.role)]

    def _span_of(self, phrase: str) -> Span:
        return len(self.before), len(self.before + phrase)

    def head(self, phrase: str, clause: Clause | None) -> str | None:
        """Its head word, if that is new and the new sentence's main `clause` is sound."""
        span, old = self._span_of(phrase), self.clause
        was_found = old and old.spans.get(self.role, self.span) == self.span  # as the cutter has it
        if was_found and not (clause and clause.spans.get(self.role) == span):
            return None
        if old and not (clause and self._is_sound(old, clause, span)):
            return None
        head = _head(clause, self.role, span, phrase)
        is_old = any(stems(head) & stems(word) for word in self._old_words)
        return None if is_old else head

    def _is_sound(self, old: Clause, new: Clause, span: Span) -> bool:
        """The verb stays as it is, so a subject must agree with it, and an object must suit it."""
        if self.role == "subj" and new.agreement != new.subject_agreement:
            return False
        head, was = _parsed_head(new, self.role, span), _parsed_head(old, self.role, self.span)
        if not head or head.tag.startswith(("NN", "CD")):
            return True
        is_complement = self.role == "dobj" and new.group.chain[-1].lemma in LINKING
        may_be = is_complement or (was and was.tag[:2] == head.tag[:2])  # "happy", "to leave"
        return bool(may_be) and not head.child("det", "poss")  # but not "a small"


@dataclass(frozen=True)
class PronounGap(Gap):
    """For the subject of a contracted verb. Only another pronoun can stand before "'ve"."""

    def may_begin(self, text: str) -> bool:
        return text.strip().lower() in _BEFORE_CONTRACTIONS - {self.old.lower()}

    def phrase(self, text: str) -> str | None:
        return self.cased(text)

    def _is_sound(self, old: Clause, new: Clause, span: Span) -> bool:
        return new.agreement == new.subject_agreement


@dataclass(frozen=True)
class GapBeforeAm(Gap):
    """For the "I" of "I am". A new subject is tried before "is", which the decoder will write."""

    @cached_property
    def after(self) -> str:
        return re.sub(r"\bam\b", "is", self.sentence.text[self.span[1] :], count=1)

    def is_cut_alike(self, phrase: str, new: Sentence, cut: Cut) -> bool:
        agreeing = Sentence(re.sub(r"\bam\b", "is", self.sentence, count=1), self.filled(self.old))
        return Gap.is_cut_alike(replace(self, sentence=agreeing), phrase, new, cut)


@dataclass(frozen=True)
class VerbGap(Gap):
    """The auxiliaries and the negation are `kept`, and the new verb gets the old one's form."""

    form: str | None = None  # if there was a verb
    agreement: str = ""

    def may_begin(self, text: str) -> bool:
        if not text.strip():
            return True
        word, *rest = text.lower().split()
        if rest:
            return bool(verb_tags(word)) and " ".join(rest) in _PARTICLES
        is_other = word in _IN_NO_PHRASE or word in NEGATIVES or word in FUNCTION_WORDS
        return word.isalpha() and not is_other and not stems(word) & self.taken

    def phrase(self, text: str) -> str | None:
        word, *particle = text.lower().split()
        tags = verb_tags(word)
        wanted = ("VBZ", BASE, verbs.PAST) if self.form in FINITE else (self.form,)
        if self.form:
            fitting = sorted(tags & {*wanted}, key=lambda tag: (tag != self.form, tag))
            if not fitting:
                return None
            word = verbs.spelled(Verb(lemma_of(word, fitting[0]), self.form), self.agreement)
        if not tags or stems(word) & self.taken or [word, *particle][-1:] == self._old_words[-1:]:
            return None
        return self.cased(self.kept + " ".join([word, *particle]))

    def _others(self, sentence: Sentence, cut: Cut) -> list[tuple[str, int]]:
        """Less an adverb that comes next: the parser gives it to "is", but not to "seems"."""
        last = max((at for at, slot in enumerate(cut) if slot == ROLES.index("verb")), default=-1)
        adverbs = [word for word in sentence.words[last + 1 : last + 2] if _is_adverb(word)]
        return [pair for pair in super()._others(sentence, cut) if pair[0] not in adverbs]

    def gist(self, phrase: str) -> str:
        words = [w for w in words_of(phrase.removeprefix(self.kept)) if w not in ("not", "n", "t")]
        return " ".join([*lemmas(word, "VERB"), word][0] for word in words) or "be"

    def _is_sound(self, old: Clause, new: Clause, span: Span) -> bool:
        lemma, dobj = new.group.chain[-1].lemma, old.phrases.get("dobj")
        if few := _only_verbs(old):
            if lemma not in few:
                return False
        elif dobj and lemma not in LINKING:
            needs_linking = dobj.head.dep == "acomp" and dobj.head.tag.startswith("JJ")
            takes_none = lemma in INTRANSITIVE and new.verb.end == span[1]  # and has no particle
            if needs_linking or (takes_none and dobj.head.dep != "xcomp"):
                return False

        def grammar(clause: Clause) -> tuple[object, ...]:
            forms = [verb.form for verb in without_do(clause.group.chain)]
            return forms, bool(clause.group.negation)

        return grammar(new) == grammar(old)


def _only_verbs(clause: Clause) -> Container[str]:
    """Those that can take the place of "be", where the order of the words rules out all others."""
    if clause.group.chain[-1].lemma != "be":
        return ()
    before = [word.lower for word in clause.words[: clause.group.words[0].index][-1:]]
    if clause.verb.child("expl") or before in (["there"], ["here"]):
        return _AFTER_THERE
    end, (start, _) = clause.spans["verb"][1], clause.spans.get("dobj", (0, 0))
    between = [word for word in clause.words if end <= word.start < start]
    return _BEFORE_ADVERB if between and between[0].tag == "RB" else ()


def _span(sentence: Sentence, cut: Cut, slot: int) -> Span:
    """An absent role goes where the frame has its placeholder: after the roles that come before it
    in the usual order, or else before all the roles.
    """
    words = list(zip(sentence.offsets, cut, strict=True))
    if own := [span for span, one in words if one == slot]:
        return own[0][0], own[-1][1]
    earlier = [end for (_, end), one in words if one < slot]
    roles = [start for (start, _), one in words if one < len(ROLES)]
    return (at := earlier[-1] if earlier else min(roles, default=0)), at


def _verb_gap(gap: VerbGap) -> VerbGap | None:
    (start, end), clause = gap.span, gap.clause
    if start == end:
        return gap
    if not clause:
        return None
    inside = [word for word in clause.words if start <= word.start < end]
    if not (found := [word for word in inside if word.tag[:2] == "VB" or word is clause.verb]):
        return None
    verb = clause.verb if clause.verb in found else found[-1]
    group = clause.group if verb is clause.verb else group_of(verb, clause.words, clause.agreement)
    form, kept = group.chain[-1].form, gap.sentence.text[start : verb.start]
    opens = clause.inverted or (verb.index == 0 and gap.after.endswith("?") and form in FINITE)
    asks = opens and verb is clause.group.words[0] and group.chain[0].lemma == "be"  # "Is he in?"
    if form == MODAL or verb.dep in ("aux", "auxpass") or asks:
        return None
    if group.negation and group.negation in inside and group.negation.index > verb.index:
        if group.negation.lower == "never":
            kept += "never "
        else:  # "isn't" gives "does not seem"
            kept, form = f"{kept}{verbs.spelled(Verb('do', form), clause.agreement)} not ", BASE
    return replace(gap, kept=kept, form=form, agreement=clause.agreement)


def _has_empty_subject(clause: Clause) -> bool:
    """The empty "it" of "it is clear that" and "it was said that"."""
    chain, subject = clause.group.chain, clause.phrases.get("subj")
    is_it = subject and subject.text.lower() == "it"
    holds_place = chain[-1].lemma in LINKING or voice_of(chain) == "passive"
    has_clause = any(word.index > clause.verb.index for word in clause.verb.all("ccomp"))
    return bool(is_it and holds_place and has_clause)


def gap_in(sentence: Sentence, cut: Cut, clause: Clause | None, role: str) -> Gap | None:
    """None if nothing else could stand there."""
    span = _span(sentence, cut, ROLES.index(role))
    if role == "verb":
        return _verb_gap(VerbGap(sentence, cut, clause, role, span))
    gap = Gap(sentence, cut, clause, role, span)
    if role == "subj" and clause and gap.old:
        if _has_empty_subject(clause):
            return None
        if clause.group.words[0].text == "am" and not clause.inverted:
            return GapBeforeAm(sentence, cut, clause, role, span)
        if verbs.in_full(clause.group.words)[0] == "am":  # "I'm" and "am I"
            return None
        if clause.group.words[0].start == span[1]:
            return PronounGap(sentence, cut, clause, role, span)
    # "Nobody came" and "has no money" stay negative.
    words = gap.old.split()[: 1 + (role == "pobj")]
    if words and words[-1].lower() in NEGATIVES:
        return replace(gap, kept=" ".join([*words[:-1], "no "]))
    return gap
