"""What the page's controls do. Their errors speak of the page, not of the API."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from advae_jax.data.sentence import Sentence
from advae_jax.editing.checks import size_of
from advae_jax.editing.items import MOST_CHARACTERS
from advae_jax.editing.page import parts
from advae_jax.editing.page.form import SLIDER_STEPS, Form
from advae_jax.editing.results import Edit, FaithfulEdit
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.syntax.roles import ROLE_NAMES

log = logging.getLogger(__name__)

CANDIDATES = 3
BY_PARSER = "A text edit: the parser and rules of grammar made it, not the model."
BY_BOTH = "The model drew the phrase; the parser and rules of grammar put it into your text."
BY_MODEL = "A latent edit: the model's decoder wrote the whole sentence."


class Reply(TypedDict):
    html: str
    phrases: NotRequired[dict[str, str]]  # for the boxes


class Actions:
    NAMES = ("roles", "attention", "edit", "swap", "resample", "slide")

    def __init__(self, run: Run) -> None:
        self.run, self.parser_problem = run, ""
        try:
            run.editor.spans([])
        except UserError as error:
            self.parser_problem = str(error)
            log.warning("%s", error)
        try:
            self.variable_of = {role: v for role, v in run.roles.items() if v is not None}
        except UserError as error:
            self.variable_of = {}
            log.warning("%s", error)
        self.choices = self._choices()

    def _choices(self) -> dict[str, str]:
        """The roles that can be edited in some way, then the variables that hold none."""
        roles = self.variable_of if self.parser_problem else ROLE_NAMES
        choices = {role: ROLE_NAMES[role] for role in roles}
        spare = {*range(self.run.latent_shape[0])} - {*self.variable_of.values()}
        if "frame" in self.run.network.slot_names:
            choices["frame"] = "frame (all other words)"
            spare -= {*self.run.variables("frame")}
        return choices | {f"z{index}": f"variable z{index}" for index in sorted(spare)}

    def roles(self, form: Form) -> Reply:
        text = self._text(form, form.which)
        (spans,) = self.run.editor.spans([text])
        return {"html": parts.coloured(text, spans), "phrases": self.run.phrases(text)}

    def attention(self, form: Form) -> Reply:
        text = self._text(form, form.which, for_model=True)
        return {"html": parts.attention_shading(self.run.attention(text))}

    def edit(self, form: Form) -> Reply:
        a = self._text(form, "A")
        old = self.run.phrases(a)
        typed = {r: new for r, new in form.phrases.items() if r in old and new != old[r]}
        for role, new in typed.items():
            _check_size(f"The {ROLE_NAMES[role]}", new)
        asked: dict[str, Any] = {**typed, **form.grammar()}
        if not asked:
            return {"html": ""}
        return self._shown(form, "Your edit of A", BY_PARSER, [self.run.edit(a, **asked)])

    def swap(self, form: Form) -> Reply:
        as_text = form.kind == "text"
        a, b = (self._text(form, which, for_model=not as_text) for which in "AB")
        what = self._ticked(form, as_text, ROLE_NAMES if as_text else self.variable_of)
        edits = self.run.swap([a, b], [b, a], form.parts, faithful=as_text)
        titles = {
            (True, True): f"A and B, with their {what} swapped",
            (True, False): f"A has B's {what}, but B is unchanged",
            (False, True): f"B has A's {what}, but A is unchanged",
            (False, False): f"Swapping the {what} changes neither sentence",
        }
        title = titles[edits[0].changed, edits[1].changed]
        return self._shown(form, title, BY_PARSER if as_text else BY_MODEL, edits)

    def resample(self, form: Form) -> Reply:
        as_text, seed = form.kind == "text", form.whole_seed()
        a = self._text(form, "A", for_model=not as_text)
        by_cutter = self.run.network.phrase_of if as_text else None
        what = self._ticked(form, as_text, by_cutter or self.variable_of)
        edits = self.run.resample(
            a,
            form.parts,
            seed,
            faithful=as_text,
            prior=form.prior,
            count=CANDIDATES,
            fill=form.prior == "learned",
        )
        title = f"A, with a new {what}" if edits[0].changed else f"No new {what} for A"
        return self._shown(form, f"{title} (seed {seed})", BY_BOTH if as_text else BY_MODEL, edits)

    def slide(self, form: Form) -> Reply:
        a, b = (self._text(form, which, for_model=True) for which in "AB")
        what = self._ticked(form, False, self.variable_of) if form.parts else "whole sentence"
        edit = self.run.interpolate(a, b, form.parts or None, SLIDER_STEPS)[form.step]
        title = f"{form.step / (SLIDER_STEPS - 1):.0%} of the way from A to B, in the {what}"
        return self._shown(form, title, BY_MODEL, [edit])

    def _text(self, form: Form, which: str, for_model: bool = False) -> str:
        name, text = f"Sentence {which}", form.a if which == "A" else form.b
        _check_size(name, text)
        if not (sentence := self._tokenized(text)):
            raise UserError(f"{name} is empty. Type a sentence into its box.")
        if for_model and (excess := self._too_long(sentence)):
            rest = "" if self.parser_problem else " Text edits of it still work."
            raise UserError(f"{name} {excess}{rest}")
        return text

    def _tokenized(self, text: str) -> Sentence:
        return self.run.network.sentences([text])[0]

    def _too_long(self, sentence: Sentence) -> str:
        if self.run.network.can_read(sentence):
            return ""
        return (
            f"is too long for the model: it has {size_of(sentence, self.run.network)}, and the "
            f"model reads at most {self.run.network.max_length - 1}."
        )

    def _ticked(self, form: Form, as_text: bool, roles: Mapping[str, object]) -> str:
        """The ticked parts in words. `roles` are those that this edit can change."""
        if not form.parts or not {*form.parts} <= self.choices.keys():
            raise UserError("Tick at least one part of the sentence.")
        for part in form.parts:
            name = self.choices[part]
            if part in ROLE_NAMES and part not in roles:
                raise UserError(f"No variable of this model holds the {name}. Untick it.")
            if part not in ROLE_NAMES and as_text:
                raise UserError(f"The {name} needs a latent edit. Choose that, or untick it.")
        return " and ".join(self.choices[part] for part in form.parts)

    def _shown(self, form: Form, title: str, maker: str, edits: Sequence[Edit]) -> Reply:
        extras = [self._decoded(edit) if form.with_decoder else "" for edit in edits]
        return {"html": parts.results(title, maker, edits, extras)}

    def _decoded(self, edit: Edit) -> str:
        if not isinstance(edit, FaithfulEdit):
            return ""
        if excess := self._too_long(self._tokenized(edit.text)):
            return parts.aside(f"The decoder has no version, since the result {excess}")
        return parts.aside(f"The decoder's own version: {self.run.decode(edit.z)[0]}")


def _check_size(name: str, text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"{name} has over {MOST_CHARACTERS:,} characters. Shorten it.")
