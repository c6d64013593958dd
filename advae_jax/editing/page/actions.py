"""What the page's controls do. Their errors speak of the page, not of the API."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from advae_jax.editing.candidates import letters
from advae_jax.editing.checks import why_unreadable
from advae_jax.editing.items import MOST_CHARACTERS
from advae_jax.editing.page import parts
from advae_jax.editing.page.form import SLIDER_STEPS, Form
from advae_jax.editing.results import Edit, FaithfulEdit
from advae_jax.editing.run import Run
from advae_jax.errors import UserError
from advae_jax.syntax.roles import ROLE_NAMES

log = logging.getLogger(__name__)

CANDIDATES = 3
MORE_CANDIDATES = 24  # to choose from, when some of the first have been shown before
BY_PARSER = "A text edit: the parser and rules of grammar made it, not the model."
BY_MODEL = "A latent edit: the model's decoder wrote the whole sentence."
PRIOR_LABELS = {
    "standard": "random noise (the papers' prior)",
    "learned": "phrases like those of the training text (the learned prior)",
    "context": "what fits the sentence (T5 proposes the phrase; its first use downloads T5)",
}


class Reply(TypedDict):
    html: str
    phrases: NotRequired[dict[str, str]]  # for the boxes
    candidates: NotRequired[list[str]]  # which later clicks on Resample must not repeat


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
        if not (edit := self._own_edit(form)):
            return {"html": ""}
        return {"html": parts.results("Your edit of A", self._blocks(form, [edit]), BY_PARSER)}

    def swap(self, form: Form) -> Reply:
        as_text = form.kind == "text"
        a, remarks = self._edited_a(form, for_model=not as_text)
        b = self._text(form, "B", for_model=not as_text)
        what = self._ticked(form, as_text, ROLE_NAMES if as_text else self.variable_of)
        edits = self.run.swap([a, b], [b, a], form.parts, faithful=as_text)
        lacking = self._lacking(form, "A", a) + self._lacking(form, "B", b)
        changed = " and ".join(name for name, e in zip("AB", edits, strict=True) if e.changed)
        if changed == "A and B" and not lacking:
            title = f"A and B, with their {what} swapped"
        else:
            only = "only " * (changed in ("A", "B"))
            title = f"Swapping the {what} changes {only}{changed or 'neither sentence'}"
        blocks, maker = self._blocks(form, edits, "AB"), BY_PARSER if as_text else BY_MODEL
        return {"html": parts.results(title, blocks, maker, remarks + lacking)}

    def resample(self, form: Form) -> Reply:
        as_text, seed = form.kind == "text", form.whole_seed()
        a, remarks = self._edited_a(form, for_model=not as_text)
        by_cutter = self.run.network.phrase_of if as_text else None
        what = self._ticked(form, as_text, by_cutter or self.variable_of)
        prior = form.prior or self.run.priors[0]
        edits = _unseen(
            lambda count: self.run.resample(
                a,
                form.parts,
                seed,
                faithful=as_text,
                prior=prior,
                count=count,
                fill=prior != "standard",
                distance=form.distance if form.aims and prior == "context" else None,
            ),
            form.seen,
        )
        candidates = [edit.text for edit in edits if edit.changed]
        title = f"A, with a new {what}" if candidates else f"No new {what} for A"
        if not edits:
            remarks.append("You have seen all that this seed drew. Type a seed to start afresh.")
        maker = _maker_of_draws(prior, as_text) if candidates else ""
        html = parts.results(f"{title} (seed {seed})", self._blocks(form, edits), maker, remarks)
        return {"html": html, "candidates": candidates}

    def slide(self, form: Form) -> Reply:
        a, remarks = self._edited_a(form, for_model=True)
        b = self._text(form, "B", for_model=True)
        what = self._ticked(form, False, self.variable_of) if form.parts else "whole sentence"
        edit = self.run.interpolate(a, b, form.parts or None, SLIDER_STEPS)[form.step]
        title = f"{form.step / (SLIDER_STEPS - 1):.0%} of the way from A to B, in the {what}"
        return {"html": parts.results(title, self._blocks(form, [edit]), BY_MODEL, remarks)}

    def _own_edit(self, form: Form) -> Edit | None:
        """What the typed phrases and the menus make of A, if they ask for anything."""
        if not (form.phrases or form.grammar()):
            return None
        a = self._text(form, "A")
        old = self.run.phrases(a)
        typed = {r: new for r, new in form.phrases.items() if r in old and new != old[r]}
        for role, new in typed.items():
            _check_size(f"The {ROLE_NAMES[role]}", new)
        asked: dict[str, Any] = {**typed, **form.grammar()}
        return self.run.edit(a, **asked) if asked else None

    def _edited_a(self, form: Form, for_model: bool) -> tuple[str, list[str]]:
        """A as the boxes and menus show it, and a remark if that isn't as it was written."""
        edit = self._own_edit(form)
        if edit and edit.warnings:
            why = " ".join(edit.warnings)
            raise UserError(f"Your edit of A can't be made, so change it or undo it. {why}")
        if not (edit and edit.changed):
            return self._text(form, "A", for_model), []
        text = self._checked("Sentence A, with your edit,", edit.text, for_model)
        return text, [f"This starts from your text edit of A: {text}"]

    def _text(self, form: Form, which: str, for_model: bool = False) -> str:
        return self._checked(f"Sentence {which}", form.a if which == "A" else form.b, for_model)

    def _checked(self, name: str, text: str, for_model: bool) -> str:
        _check_size(name, text)
        if not self.run.network.sentences([text])[0]:
            raise UserError(f"{name} is empty. Type a sentence into its box.")
        if for_model and (problem := self._why_unreadable(text)):
            rest = "" if self.parser_problem else " Text edits of it still work."
            raise UserError(f"{name} {problem}{rest}")
        return text

    def _why_unreadable(self, text: str) -> str:
        return why_unreadable(self.run.network.sentences([text])[0], self.run.network)

    def _lacking(self, form: Form, which: str, text: str) -> list[str]:
        """A remark for each ticked role that the sentence doesn't have."""
        found = {} if self.parser_problem else self.run.phrases(text)
        absent = [ROLE_NAMES[part] for part in form.parts if found.get(part) == ""]
        return [f"The parser finds no {name} in {which}." for name in absent]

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

    def _blocks(self, form: Form, edits: Sequence[Edit], names: Sequence[str] = ()) -> str:
        decoded = [self._decoded(edit) if form.with_decoder else "" for edit in edits]
        moved = [self._moved(edit) for edit in edits]
        asides = [" ".join(filter(None, both)) for both in zip(moved, decoded, strict=True)]
        return parts.blocks(edits, names or [""] * len(edits), asides)

    def _moved(self, edit: Edit) -> str:
        """Only under a backbone does a distance say something of the meaning."""
        is_telling = self.run.settings.model.backbone and edit.changed and edit.distance >= 0
        return f"The meaning moved by {edit.distance:.2f}." if is_telling else ""

    def _decoded(self, edit: Edit) -> str:
        if not isinstance(edit, FaithfulEdit):
            return ""
        if problem := self._why_unreadable(edit.text):
            return f"The decoder has no version, since the result {problem}"
        return f"The decoder's own version: {self.run.decode(edit.z)[0]}"


def _maker_of_draws(prior: str, as_text: bool) -> str:
    source = "T5 proposed the phrase" if prior == "context" else "The model drew the phrase"
    if as_text:
        return f"{source}; the parser and rules of grammar put it into your text."
    return f"{source}. {BY_MODEL}" if prior == "context" else BY_MODEL


def _unseen(draw: Callable[[int], Sequence[Edit]], seen: Iterable[str]) -> list[Edit]:
    """A few candidates that differ from each other, and from those seen, in a letter or a digit.

    `draw` gives up to that many edits, or one unchanged edit, which says why and is passed on.
    """
    found: dict[str, Edit] = {}
    old = set(map(letters, seen))
    for count in (CANDIDATES, MORE_CANDIDATES):
        edits = draw(count)
        if not edits[0].changed:
            return [*found.values()] or [edits[0]]
        for edit in edits:
            if (key := letters(edit.text)) not in {*old, letters(edit.reconstruction)}:
                found.setdefault(key, edit)
        if len(found) >= CANDIDATES:
            break
    return [*found.values()][:CANDIDATES]


def _check_size(name: str, text: str) -> None:
    if len(text) > MOST_CHARACTERS:
        raise UserError(f"{name} has over {MOST_CHARACTERS:,} characters. Shorten it.")
