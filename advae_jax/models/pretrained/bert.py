"""BERT (Devlin et al. 2019) as a sentence encoder, with the weights that `transformers` publishes.

    text → pieces → Transformer layers → the mean over the pieces → scaled to length 1

Phrases are short, so several share a row, and each attends only to itself. That leaves hardly any
padding, and few shapes to compile. Each layer is a program of its own, as in `t5.py`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from advae_jax.models.layers import on_flat_rows
from advae_jax.models.precision import exactly_compiled

States = Float[Array, "rows length width"]
Owners = Int[Array, "rows length"]  # which text each piece is of; -1 for padding
Params = Mapping[str, Any]

SHORTEST_ROW = 32  # pieces; a longer text gets a row of twice that, or four times, and so on
MANY, FEW = 1024, 128  # pieces in a call

_DENSE = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "out": "attention.output.dense",
    "mlp_in": "intermediate.dense",
    "mlp_out": "output.dense",
}
_NORMS = {"attention_norm": "attention.output.LayerNorm", "mlp_norm": "output.LayerNorm"}


class Shape(NamedTuple):
    """By the names in config.json."""

    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    layer_norm_eps: float


class Layer(nn.Module):
    shape: Shape

    @nn.compact
    def __call__(self, x: States, owners: Owners) -> States:
        width, hidden, heads, epsilon = self.shape

        def dense(name: str, x: Array, size: int = width) -> Array:
            return nn.Dense(size, dot_general=on_flat_rows, name=name)(x)

        queries, keys, values = (
            dense(name, x).reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)
            for name in ("query", "key", "value")
        )
        together = owners[:, None, :, None] == owners[:, None, None, :]
        scores = jnp.where(together, queries @ keys.mT / (width // heads) ** 0.5, -1e9)
        mixed = (nn.softmax(scores) @ values).swapaxes(1, 2).reshape(x.shape)
        x = nn.LayerNorm(epsilon, name="attention_norm")(x + dense("out", mixed))
        update = dense("mlp_out", nn.gelu(dense("mlp_in", x, hidden), approximate=False))
        return nn.LayerNorm(epsilon, name="mlp_norm")(x + update)


@exactly_compiled
def _layer(shape: Shape, params: Params, x: States, owners: Owners) -> Any:
    return Layer(shape).apply({"params": params}, x, owners)


@exactly_compiled
def _embedded(shape: Shape, tables: Params, ids: Array, places: Array) -> Any:
    x = tables["words"][ids] + tables["positions"][places] + tables["first_segment"]
    return nn.LayerNorm(shape.layer_norm_eps).apply({"params": tables["norm"]}, x)


def _packed(lengths: Sequence[int], width: int) -> Iterator[list[int]]:
    """Rows of texts, by their numbers. Each row takes the longest text that fits, then the next."""
    waiting = defaultdict(list)
    for number, length in enumerate(lengths):
        if length <= width and (width == SHORTEST_ROW or length > width // 2):
            waiting[length].append(number)
    while any(waiting.values()):
        row, room = [], width
        while length := next((n for n in range(room, 0, -1) if waiting[n]), 0):
            row.append(waiting[length].pop())
            room -= length
        yield row


@dataclass(frozen=True)
class Bert:
    shape: Shape
    tables: Params
    layers: list[Params]

    @classmethod
    def of(cls, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> Self:
        """From what `hub.load` gives. Whatever is missing there is a `KeyError`."""
        if config.get("hidden_act", "gelu") != "gelu":
            raise KeyError("GELU activation")
        if config.get("position_embedding_type", "absolute") != "absolute":
            raise KeyError("absolute positions")
        # The first BERTs were published with a prefix, and with other names in their norms.
        named = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): x
            for key, x in weights.items()
        }

        def part(prefix: str, kind: str) -> Params:
            return {kind: named[f"{prefix}.weight"].T, "bias": named[f"{prefix}.bias"]}

        layers = [
            {name: part(f"encoder.layer.{at}.{key}", "kernel") for name, key in _DENSE.items()}
            | {name: part(f"encoder.layer.{at}.{key}", "scale") for name, key in _NORMS.items()}
            for at in range(config["num_hidden_layers"])
        ]
        tables = {
            "words": named["embeddings.word_embeddings.weight"],
            "positions": named["embeddings.position_embeddings.weight"],
            "first_segment": named["embeddings.token_type_embeddings.weight"][0],
            "norm": part("embeddings.LayerNorm", "scale"),
        }
        placed = jax.device_put(jax.tree.map(lambda x: x.astype(np.float32), (tables, layers)))
        known = {"layer_norm_eps": 1e-12, **config}
        return cls(Shape(*(known[name] for name in Shape._fields)), *placed)

    @property
    def most_pieces(self) -> int:
        return len(self.tables["positions"])

    def checksum(self) -> str:
        """Of the weights themselves, so that a copy which was saved anew has the same."""
        digest = hashlib.sha256()
        for leaf in jax.tree.leaves((self.tables, self.layers)):
            digest.update(np.asarray(leaf).tobytes())
        return digest.hexdigest()

    def embed(self, texts: Sequence[Sequence[int]]) -> Float[np.ndarray, "texts width"]:
        """Each text is its pieces' ids, with the markers around them."""
        sums, width = np.zeros((len(texts), self.shape.hidden_size), np.float32), SHORTEST_ROW
        lengths = list(map(len, texts))
        while width == SHORTEST_ROW or width // 2 < max(lengths, default=0):
            rows = list(_packed(lengths, width))
            size = max((MANY if len(rows) * width > 4 * FEW else FEW) // width, 1)
            for at in range(0, len(rows), size):
                some = rows[at : at + size]
                sums[[n for row in some for n in row]] = self._sums(texts, some, (size, width))
            width *= 2
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def _sums(
        self, texts: Sequence[Sequence[int]], rows: list[list[int]], shape: tuple[int, int]
    ) -> Float[np.ndarray, "texts width"]:
        """Of the last layer's states over each text of these rows, in their order."""
        ids, places = np.zeros((2, *shape), np.int32)
        owners = np.full(shape, -1, np.int32)
        for line, row in enumerate(rows):
            pieces = [(piece, at, n) for n in row for at, piece in enumerate(texts[n])]
            for array, values in zip((ids, places, owners), zip(*pieces, strict=True), strict=True):
                array[line, : len(pieces)] = values
        x = _embedded(self.shape, self.tables, *jax.device_put((ids, places)))
        for params in self.layers:
            x = _layer(self.shape, params, x, jax.device_put(owners))
        real = owners >= 0
        return np.add.reduceat(np.asarray(x)[real], np.flatnonzero(places[real] == 0))
