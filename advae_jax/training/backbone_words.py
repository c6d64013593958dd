"""What a new run takes from its backbone: whole words, and the decoder's frozen tables."""

import dataclasses
from pathlib import Path

import numpy as np
from jaxtyping import Float

from advae_jax.data.pieces import Dictionary, Pieces
from advae_jax.data.vocabulary import Vocabulary
from advae_jax.errors import UserError
from advae_jax.inference.backbone import backbone_of
from advae_jax.models.pretrained import hub
from advae_jax.settings import ModelSettings, Settings
from advae_jax.syntax.form import FORMS
from advae_jax.syntax.lexicon import forms, lemmas, verb_tags
from advae_jax.syntax.verbs import AUXILIARIES

_AUXILIARIES = (
    ("is", "are", "am"),
    ("was", "were", "was"),
    ("has", "have", "have"),
    ("does", "do", "do"),
)
_VERB_TAGS = ("VB", "VBZ", "VBD", "VBN", "VBG")
_KINDS = ("NOUN", "VERB", "ADJ", "ADV")
_STEP = 1 / 128  # to which the vectors are rounded, so that they compress to a quarter


def pinned(settings: Settings) -> Settings:
    """With the backbone's revision, checksum and width, so that the run records them."""
    if not (model := settings.model).backbone:
        return settings
    backbone, name = backbone_of(model), model.backbone
    if not 0 < model.meaning_size - len(FORMS) <= backbone.width:
        raise UserError(
            f"With {name}, make model.variable_size {len(FORMS) + 1} to "
            f"{len(FORMS) + backbone.width}: {len(FORMS)} for the form, "
            "and the rest for its embedding."
        )
    model = dataclasses.replace(
        model,
        backbone=str(Path(name).expanduser().absolute()) if hub.is_folder(name) else name,
        backbone_revision=model.backbone_revision or backbone.revision,
        backbone_checksum=backbone.checksum,
        width=backbone.width,
    )
    return dataclasses.replace(settings, model=model)


def dictionary(model: ModelSettings) -> Dictionary | None:
    """The backbone's words, the commonest first, with their other forms.

    An uncased backbone doesn't say which are names, so we take those that no dictionary knows.
    """
    if not model.backbone:
        return None
    ids = backbone_of(model).tokenizer.get_vocab()
    own = [word for word in sorted(ids, key=ids.__getitem__) if word.isalpha() and word.isascii()]
    words = [w if any(lemmas(w, kind) for kind in _KINDS) else w[0].upper() + w[1:] for w in own]
    verbs = [word for word in own if "VB" in verb_tags(word) and word not in AUXILIARIES]
    words += [forms(verb, tag)[0] for verb in verbs for tag in _VERB_TAGS[1:]]
    words += [forms(word, "NNS")[0] for word in own if word in lemmas(word, "NOUN")]
    # "Saw" is far more often the past of "see", which must not become "saws".
    regular = [(forms(v, "VBZ")[0], v, v) for v in verbs if lemmas(v, "VERB") == (v,)]
    return Dictionary([word for word in words if word.isalpha()], [*_AUXILIARIES, *regular])


def _traits(piece: str, number: int) -> list[float]:
    """What the backbone's embedding says little of, though it decides what may come next.

    `GuidedADVAE.spelled` reads the first two.
    """
    text, word = piece.strip(), piece.strip().lower()
    starts, nouns = piece.startswith(" "), lemmas(word, "NOUN")
    return [
        *(starts, text.isalpha(), text.isdigit(), text[:1].isupper(), text[1:2].isupper()),
        *(starts and tag in verb_tags(word) for tag in _VERB_TAGS),
        *(starts and word in lemmas(word, kind) for kind in ("NOUN", "ADJ", "ADV")),
        starts and any(noun != word for noun in nouns),  # a plural
        *map(word.endswith, ("s", "ed", "ing")),
        word.startswith(tuple("aeiou")),
        len(text) < 3,
        np.log1p(number) / 4,  # pieces are numbered from the most frequent
    ]


def frozen_tables(
    vocabulary: Vocabulary, model: ModelSettings
) -> dict[str, Float[np.ndarray, "..."]]:
    """`GuidedADVAE`'s. The projection keeps the directions that words use most.

    It only turns and drops directions, so cosines stay close to the backbone's own.
    """
    assert isinstance(vocabulary, Pieces)
    backbone, size = backbone_of(model), model.meaning_size - len(FORMS)
    pieces = list(map(vocabulary.piece, range(len(vocabulary))))
    words = [piece.strip() for piece in pieces]
    of_words = backbone.embed(words)
    _, directions = np.linalg.eigh(of_words.T.astype(float) @ of_words)
    projection = (directions[:, ::-1][:, :size] * size**0.5).astype(np.float32)

    # The encoder reads a head word as its lemma, so "went" has to lie near "go".
    bases = [(lemmas(w.lower(), "VERB") or lemmas(w.lower(), "NOUN") or [w])[0] for w in words]
    meanings = (of_words + backbone.embed(bases)) / 2 @ projection
    centre, whitening = meanings.mean(axis=0), 1 / (meanings.std(axis=0) * size**0.5)
    vectors = (meanings - centre) * whitening
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    traits = np.array([_traits(piece, number) for number, piece in enumerate(pieces)]) / 2
    table = np.round(np.hstack([vectors, traits]) / _STEP) * _STEP
    tables = {"projection": projection, "centre": centre, "whitening": whitening, "vectors": table}
    return {name: np.asarray(x, np.float32) for name, x in tables.items()}
