"""The one link between phrases: the subject chooses the form of the verb's first piece.

The verb's variable knows "is", "are" and "am" as one word, their plain form. A subject is singular,
plural or "I", and

    p(form | plain form, subject) = Σ p(kind of subject) over the kinds that take this form
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from advae_jax.data.vocabulary import Forms

Odds = Float[Array, "*rows 2"]  # log odds: of singular to plural, and of "I" to any other subject
Takers = Bool[Array, "*rows 3"]  # the kinds of subject that take a form: singular, plural and "I"

NEVER = -1e4  # the log odds of "I" where the training text showed no form for it


class Verbs(NamedTuple):
    """A piece that is no verb's form is its own plain form, which every subject takes."""

    plain: Int[Array, " vocabulary"]
    takers: Bool[Array, "vocabulary 3"]
    by_subject: Int[Array, "vocabulary 3"]  # a plain form's three forms


def verbs(forms: Forms, vocabulary_size: int) -> Verbs:
    ids = np.arange(vocabulary_size)
    plain, by_subject = ids.copy(), np.tile(ids[:, None], 3)
    for form in forms:
        plain[list(form)], by_subject[form.plain] = form.plain, form
    return Verbs(*map(jnp.asarray, (plain, by_subject[plain] == ids[:, None], by_subject)))


def log_p_of_kinds(odds: Odds) -> Float[Array, "*rows 3"]:
    singular, first = odds[..., 0], odds[..., 1]
    others = nn.log_sigmoid(-first)
    kinds = others + nn.log_sigmoid(singular), others + nn.log_sigmoid(-singular)
    return jnp.stack([*kinds, nn.log_sigmoid(first)], axis=-1)


def form_nll(takers: Takers, odds: Odds) -> Float[Array, "*rows"]:
    return -jax.nn.logsumexp(jnp.where(takers, log_p_of_kinds(odds), -jnp.inf), axis=-1)


def corrections(takers: Takers, odds: Odds) -> tuple[Odds, Odds]:
    """Which way a form moves each of the two odds, as 1, −1 or 0, and how much it surprises.

    The second is corrected only where it is wrong, as where the cutter has missed the "I" of "am".
    """
    singular, plural, first = (takers[..., kind].astype(float) for kind in range(3))
    toward_first = first - jnp.maximum(singular, plural)
    surprise = nn.softplus(-toward_first * odds[..., 1])
    signs = jnp.stack([singular - plural, toward_first * (surprise > 0.5)], axis=-1)
    return signs, jnp.stack([form_nll(takers, odds), surprise], axis=-1)
