"""What the page's controls hold. Every request carries all of it, as it was typed."""

from typing import Literal

import msgspec

from advae_jax.editing.run import PriorName
from advae_jax.errors import UserError

MOST_SEED = 2**32 - 1
SLIDER_STEPS = 11


class Form(msgspec.Struct, frozen=True):
    a: str = ""
    b: str = ""
    which: Literal["A", "B"] = "A"  # the sentence to colour, or whose attention to show
    phrases: dict[str, str] = {}  # by role; only the boxes that the user has typed in
    tense: Literal["", "past", "present", "future"] = ""
    negated: Literal["", "yes", "no"] = ""
    number: Literal["", "singular", "plural"] = ""
    voice: Literal["", "active", "passive"] = ""
    with_decoder: bool = False
    parts: list[str] = []  # roles and variables
    kind: Literal["text", "latent"] = "latent"
    prior: PriorName | None = None
    aims: bool = False  # whether a resample is to move by `distance`
    distance: float = 0.0
    seed: str = ""
    seen: list[str] = []  # the candidates that earlier clicks on Resample have shown
    step: int = 0  # of the slider

    def __post_init__(self) -> None:
        if not 0 <= self.step < SLIDER_STEPS:
            raise ValueError("The slider has no such step")

    def grammar(self) -> dict[str, str | bool]:
        """As keywords of `Run.edit`."""
        words = {"tense": self.tense, "number": self.number, "voice": self.voice}
        negated = {"negated": self.negated == "yes"} if self.negated else {}
        return {**{name: word for name, word in words.items() if word}, **negated}

    def whole_seed(self) -> int:
        if not (self.seed.isdecimal() and len(self.seed) < 20 and int(self.seed) <= MOST_SEED):
            raise UserError(f"Type a seed: a whole number from 0 to {MOST_SEED:,}.")
        return int(self.seed)
