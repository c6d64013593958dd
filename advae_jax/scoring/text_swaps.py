"""Two swaps that go through no network, to set beside the latent one."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

from advae_jax.cutting.interface import Cut
from advae_jax.data.sentence import Sentence
from advae_jax.editing.run import Run
from advae_jax.evaluation.model import Model
from advae_jax.syntax.roles import ROLES
from advae_jax.text_edits.editor import NewPhrase, Request


def _place(words: Sequence[str], cut: Cut, slot: int) -> slice:
    """Of a slot's words, less the marks at its edges. An absent one follows the slots before it."""
    named = [at for at, word in enumerate(words) if any(map(str.isalnum, word))]
    if own := [at for at in named if cut[at] == slot]:
        return slice(own[0], own[-1] + 1)
    after = max((at + 1 for at in named if cut[at] < slot), default=0)
    return slice(after, after)


def spliced(a: Sentence, a_cut: Cut, b: Sentence, b_cut: Cut, slot: int) -> str:
    """a with b's words in a slot: the most that a model with these cuts can do."""
    words = a.words
    words[_place(words, a_cut, slot)] = b.words[_place(b.words, b_cut, slot)]
    return " ".join(words)


def with_text_swaps(
    model: Model, run: Run, sentences: Sequence[Sentence], edits: bool = False
) -> Model:
    """The splice and, with `edits`, the parser's text edit, which reads every sentence again."""
    if not (cutter := run.network.cutter):
        return model
    by_words = {str(sentence): sentence for sentence in sentences}

    @cache
    def cuts() -> dict[str, Cut]:
        return dict(zip(sentences, cutter.cut(sentences), strict=True))

    def splice(firsts: Sequence[str], seconds: Sequence[str], slot: int) -> list[str]:
        pairs = zip(firsts, seconds, strict=True)
        return [spliced(by_words[a], cuts()[a], by_words[b], cuts()[b], slot) for a, b in pairs]

    def faithful(firsts: Sequence[str], seconds: Sequence[str], slot: int) -> Sequence[str]:
        a, b = ([by_words[words].text for words in side] for side in (firsts, seconds))
        role, absent = ROLES[slot], NewPhrase("", typed=False)
        phrases = zip(a, run.editor.taken(b, role), strict=True)
        requests = [Request(text, {role: phrase or absent}) for text, phrase in phrases]
        outcomes = run.editor.edit(requests, check=False)  # the protocol parses them itself
        written = run.network.sentences(one.text for one in outcomes)
        return written if run.settings.data.pieces else list(map(str, written))

    phrase_of = run.network.phrase_of
    can_edit = (
        edits and phrase_of and find_spec("en_core_web_sm")
    )  # another parser may be the scorer
    return dataclasses.replace(
        model, faithful_swap=faithful if can_edit else None, splice=splice, phrase_of=phrase_of
    )
