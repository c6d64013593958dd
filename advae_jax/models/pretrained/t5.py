"""T5 (Raffel et al. 2020), for inference, with the weights that `transformers` publishes.

    ids → encoder layers → memory → each decoder layer's keys and values, once for a sentence
    a tree of answers → decoder layers → the next piece's logits at each of its nodes

A sentence's answers are one tree, so they share its keys and values, and whatever they begin with.
Each layer is a program of its own: one compilation serves all layers, and no weight is copied.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from advae_jax.models.layers import on_flat_rows

States = Float[Array, "sentences rows width"]
Heads = Float[Array, "sentences heads places size"]
Bias = Float[Array, "#sentences #heads #rows places"]  # added to attention's logits
Ids = Int[np.ndarray, "sentences rows"]
Params = Mapping[str, Any]

UNSEEN = np.float32(-1e30)
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"relu": nn.relu, "gated-gelu": nn.gelu}
_dense = partial(nn.Dense, use_bias=False, dot_general=on_flat_rows)


@dataclass(frozen=True)
class Shape:
    """By the names in config.json, with the defaults of `transformers`."""

    d_model: int = 512
    d_ff: int = 2048
    d_kv: int = 64
    num_heads: int = 8
    feed_forward_proj: str = "relu"
    layer_norm_epsilon: float = 1e-6
    relative_attention_max_distance: int = 128
    scale_decoder_outputs: bool = True


class Memory(NamedTuple):
    keys: Heads
    values: Heads


class Attention(nn.Module):
    shape: Shape

    def setup(self) -> None:
        self.norm = nn.RMSNorm(self.shape.layer_norm_epsilon)
        self.q, self.k, self.v = (_dense(self.shape.num_heads * self.shape.d_kv) for _ in "qkv")
        self.o = _dense(self.shape.d_model)

    def _heads(self, x: Array) -> Heads:
        return x.reshape(*x.shape[:2], self.shape.num_heads, -1).swapaxes(1, 2)

    def memory(self, x: States) -> Memory:
        return Memory(self._heads(self.k(x)), self._heads(self.v(x)))

    def __call__(self, x: States, memory: Memory, bias: Bias) -> States:
        """T5 doesn't scale the logits."""
        weights = nn.softmax(self._heads(self.q(self.norm(x))) @ memory.keys.mT + bias)
        return x + self.o((weights @ memory.values).swapaxes(1, 2).reshape(*x.shape[:2], -1))


class FeedForward(nn.Module):
    shape: Shape

    @nn.compact
    def __call__(self, x: States) -> States:
        normed = nn.RMSNorm(self.shape.layer_norm_epsilon, name="norm")(x)
        kind, wide = self.shape.feed_forward_proj, partial(_dense, self.shape.d_ff)
        if kind.startswith("gated"):  # version 1.1
            hidden = ACTIVATIONS[kind](wide(name="wi_0")(normed)) * wide(name="wi_1")(normed)
        else:
            hidden = ACTIVATIONS[kind](wide(name="wi")(normed))
        return x + _dense(self.shape.d_model, name="wo")(hidden)


class Layer(nn.Module):
    shape: Shape

    def setup(self) -> None:
        self.own, self.cross = Attention(self.shape), Attention(self.shape)
        self.feed_forward = FeedForward(self.shape)

    def encode(self, x: States, bias: Bias) -> States:
        return self.feed_forward(self.own(x, self.own.memory(self.own.norm(x)), bias))

    def remember(self, encoded: States) -> Memory:
        return self.cross.memory(encoded)

    def decode(
        self, x: States, past: Memory, at: int, bias: Bias, source: Memory, padding: Bias
    ) -> tuple[States, Memory]:
        put = partial(jax.lax.dynamic_update_slice_in_dim, start_index=at, axis=2)
        past = jax.tree.map(put, past, self.own.memory(self.own.norm(x)))
        return self.feed_forward(self.cross(self.own(x, past, bias), source, padding)), past


@partial(jax.jit, static_argnums=(0, 1))
def _layer(shape: Shape, method: str, params: Params, *arguments: Any) -> Any:
    return Layer(shape).apply({"params": params}, *arguments, method=method)


@partial(jax.jit, static_argnums=0)
def _normed(shape: Shape, scale: Array, x: States) -> States:
    return x * jax.lax.rsqrt((x**2).mean(axis=-1, keepdims=True) + shape.layer_norm_epsilon) * scale


@partial(jax.jit, static_argnums=0)
def _logits(shape: Shape, scale: Array, table: Array, x: States) -> Array:
    x = _normed(shape, scale, x) * (shape.d_model**-0.5 if shape.scale_decoder_outputs else 1)
    return on_flat_rows(x, table)


def _buckets(distances: np.ndarray, count: int, farthest: int) -> np.ndarray:
    """Half of the buckets hold one distance each. The others widen on a log scale."""
    exact = count // 2
    share = np.log(np.maximum(distances, exact) / exact) / np.log(farthest / exact)
    widening = np.minimum(exact + (share * (count - exact) + 1e-9).astype(int), count - 1)
    return np.where(distances < exact, distances, widening)


class Stack(NamedTuple):
    layers: list[Params]
    norm: Array
    biases: Float[np.ndarray, "buckets heads"]  # the first layer's, which serve all

    @classmethod
    def of(cls, weights: Mapping[str, np.ndarray], side: str, count: int) -> Self:
        def part(prefix: str, kind: str) -> Params:
            names = ("q", "k", "v", "o", "wi", "wi_0", "wi_1", "wo")
            keys = {name: f"{prefix}.{kind}.{name}.weight" for name in names}
            # A kernel as (inputs, outputs) is a quarter quicker on a CPU, when there are few rows.
            found = {name: weights[key].T for name, key in keys.items() if key in weights}
            kernels = {name: {"kernel": _placed(kernel)} for name, kernel in found.items()}
            return kernels | {"norm": {"scale": _placed(weights[f"{prefix}.layer_norm.weight"])}}

        cross = {"cross": "EncDecAttention"} if side == "decoder" else {}
        kinds = {"own": "SelfAttention", **cross, "feed_forward": "DenseReluDense"}
        parts = list(enumerate(kinds.items()))
        layers: list[Params] = [
            {name: part(f"{side}.block.{layer}.layer.{at}", kind) for at, (name, kind) in parts}
            for layer in range(count)
        ]
        biases = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        norm = _placed(weights[f"{side}.final_layer_norm.weight"])
        return cls(layers, norm, biases.astype(np.float32))


def _placed(weight: np.ndarray) -> Array:
    return jax.device_put(weight.astype(np.float32, copy=False))


class Tree(NamedTuple):
    """What the decoder has read. Each node of a sentence's tree of answers has a place in it."""

    sources: list[Memory]  # for each layer, of the sentence
    padding: Bias
    past: list[Memory]  # for each layer, of the nodes
    depths: Int[np.ndarray, " places"]
    filled: int = 0  # places


@dataclass(frozen=True)
class T5:
    shape: Shape
    embeddings: Float[np.ndarray, "vocabulary width"]
    encoder: Stack
    decoder: Stack
    output: Float[Array, "width vocabulary"]

    @classmethod
    def of(cls, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> Self:
        """From what `hub.load` gives. Whatever is missing there is a `KeyError`."""
        known = {"scale_decoder_outputs": config.get("tie_word_embeddings", True), **config}
        shape = Shape(**{name: known[name] for name in Shape.__annotations__ if name in known})
        if shape.feed_forward_proj not in ACTIVATIONS:
            raise KeyError(f"activation {' or '.join(ACTIVATIONS)}")
        layers, embeddings = config["num_layers"], weights["shared.weight"]
        encoder = Stack.of(weights, "encoder", layers)
        decoder = Stack.of(weights, "decoder", config.get("num_decoder_layers") or layers)
        output = _placed(weights.get("lm_head.weight", embeddings).T)
        return cls(shape, embeddings.astype(np.float32, copy=False), encoder, decoder, output)

    def encode(self, ids: Ids, lengths: Int[np.ndarray, " sentences"], depths: np.ndarray) -> Tree:
        """An empty tree for each sentence, whose nodes will be at these `depths`, from 0."""
        shape, places, half = self.shape, np.arange(ids.shape[1]), len(self.encoder.biases) // 2
        padding = np.where(places < lengths[:, None, None, None], np.float32(0), UNSEEN)
        ahead = places - places[:, None]
        buckets = _buckets(abs(ahead), half, shape.relative_attention_max_distance)
        by_distance = self.encoder.biases[buckets + half * (ahead > 0)].transpose(2, 0, 1)
        x, bias, padding = jax.device_put((self.embeddings[ids], by_distance + padding, padding))
        for params in self.encoder.layers:
            x = _layer(shape, "encode", params, x, bias)
        x = _normed(shape, self.encoder.norm, x)
        sources = [_layer(shape, "remember", params, x) for params in self.decoder.layers]
        empty = _placed(np.zeros((len(ids), shape.num_heads, len(depths), shape.d_kv)))
        return Tree(sources, padding, [Memory(empty, empty)] * len(sources), depths)

    def grow(
        self, tree: Tree, ids: Ids, sees: Bool[np.ndarray, "sentences rows places"]
    ) -> tuple[Float[Array, "sentences rows vocabulary"], Tree]:
        """Gives `ids` the next places. Each `sees` its own place and those of its ancestors."""
        shape, filled, biases = self.shape, tree.filled + ids.shape[1], self.decoder.biases
        behind = np.maximum(tree.depths[tree.filled : filled, None] - tree.depths, 0)
        buckets = _buckets(behind, len(biases), shape.relative_attention_max_distance)
        bias = np.where(sees[:, None], biases[buckets].transpose(2, 0, 1), UNSEEN)
        (x, bias), past = jax.device_put((self.embeddings[ids], bias)), []
        for params, own, source in zip(self.decoder.layers, tree.past, tree.sources, strict=True):
            x, own = _layer(
                shape, "decode", params, x, own, tree.filled, bias, source, tree.padding
            )
            past.append(own)
        logits = _logits(shape, self.decoder.norm, self.output, x)
        return logits, tree._replace(past=past, filled=filled)
