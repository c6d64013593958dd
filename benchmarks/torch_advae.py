"""The same networks in plain PyTorch, from `torch.nn`'s Transformer layers: the speed baseline.

It gets every advantage that we could think of. All that depends on the batch alone is worked out
beforehand, at no cost to it: damage, markers, places, and which targets are rare.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from advae_jax.data.batches import Batch
from advae_jax.data.vocabulary import PAD, START, UNKNOWN
from advae_jax.inference.network import Network
from advae_jax.models import spelled_advae
from advae_jax.models.advae import readable
from advae_jax.models.interface import decoder_inputs, places_in_slot
from advae_jax.models.phrases import at_places, of_sentences, with_markers
from advae_jax.models.tokens import sinusoids
from advae_jax.settings import MAX_POSITIONS, ModelSettings
from advae_jax.training.damage import draw_shift, shifted

Inputs = dict[str, Tensor]


def _layers(kind: Any, count: int, s: ModelSettings, width: int, factor: int = 1) -> nn.ModuleList:
    layers = nn.ModuleList(
        kind(width, s.heads, width * factor, s.dropout, "gelu", batch_first=True)
        for _ in range(count)
    )
    for module in layers.modules():  # we have one rate for residuals and one for the inside
        if isinstance(module, nn.MultiheadAttention):
            module.dropout = s.inner_dropout
        elif isinstance(module, kind):
            module.dropout.p = s.inner_dropout
    return layers


def _joined(x: Tensor, identifiers: Tensor) -> Tensor:
    return torch.cat([x, identifiers.expand(len(x), -1, -1)], dim=-1)


def _evidence(match: Tensor) -> Tensor:
    return spelled_advae.TRUST * match.relu() ** 2 / 2


class Layers(nn.Module):
    """From the tokens to the decoder's output: the part that `torch.compile` takes whole."""

    def __init__(self, s: ModelSettings, vocabulary_size: int) -> None:
        super().__init__()
        self.settings, variables, size = s, s.num_variables, s.meaning_size
        wide = s.decoder_width or s.width
        self.embedding = nn.Embedding(vocabulary_size, s.embedding_size)
        nn.init.uniform_(self.embedding.weight, -s.embedding_scale, s.embedding_scale)
        self.encoder_positions, self.decoder_positions = (
            torch.tensor(np.array(sinusoids(jax.numpy.arange(2 * MAX_POSITIONS), width)))
            for width in (s.width, wide)
        )
        self.encoder_input = nn.Linear(s.embedding_size, s.width)
        self.encoder = _layers(nn.TransformerEncoderLayer, s.encoder_layers, s, s.width)
        self.queries = nn.Parameter(torch.randn(variables, s.width))
        factor = s.reader_mlp_factor or variables
        self.reader: Any = _layers(nn.TransformerDecoderLayer, s.reader_layers, s, s.width, factor)
        if not s.query_self_attention:
            for layer in self.reader:
                del layer.self_attn, layer.norm1
        self.mean, self.std = nn.Linear(s.width, size), nn.Linear(s.width, size)

        self.mixer: Any = _layers(nn.TransformerEncoderLayer, s.latent_layers, s, wide)
        if s.identifiers_each_layer:
            self.latent_input = nn.Linear(size, wide)
            self.halve = nn.ModuleList(nn.Linear(wide, wide // 2) for _ in self.mixer)
            self.identifiers = nn.Parameter(torch.randn(s.latent_layers, 3, variables, wide // 2))
        else:
            self.latent_input = nn.Linear(size + s.identifier_size, wide)
            self.identifiers = nn.Parameter(torch.randn(variables, s.identifier_size))

        self.decoder_input = nn.Linear(s.embedding_size, wide)
        kind = nn.TransformerEncoderLayer if s.has_frame else nn.TransformerDecoderLayer
        self.decoder = _layers(kind, s.decoder_layers, s, wide)
        self.output = nn.Linear(wide, s.embedding_size)

    def encode(self, batch: Inputs) -> tuple[Tensor, Tensor]:
        s = self.settings
        source = self.encoder_input(self.embedding(batch["ids"]) / s.embedding_scale)
        source = source + self.encoder_positions[batch["positions"]]
        for layer in self.encoder:
            source = layer(source, src_mask=batch["encoder_mask"])
        x = self.queries.expand(len(source), -1, -1)
        for layer in self.reader:
            if s.query_self_attention:
                x = layer(x, source, memory_mask=batch["reader_mask"])
            else:
                x = layer.norm2(x + layer._mha_block(x, source, batch["reader_mask"], None))
                x = layer.norm3(x + layer._ff_block(x))
        return self.mean(x), functional.softplus(self.std(x))

    def source(self, z: Tensor) -> Tensor:
        each_layer = self.settings.identifiers_each_layer
        x: Tensor = self.latent_input(z if each_layer else _joined(z, self.identifiers))
        for index, layer in enumerate(self.mixer):
            if each_layer:
                half = self.halve[index](x)
                inputs = [_joined(half, identifiers) for identifiers in self.identifiers[index]]
                x = layer.norm1(x + layer.dropout1(layer.self_attn(*inputs, need_weights=False)[0]))
                x = layer.norm2(x + layer._ff_block(x))
            else:
                x = layer(x)
        return x

    def decode(self, source: Tensor, batch: Inputs) -> Tensor:
        s, inputs = self.settings, batch["inputs"]
        dropped = torch.rand(inputs.shape) < s.word_dropout
        if s.word_dropout_to == "zero":
            x = self.embedding(inputs) * ~dropped[..., None]
        else:
            x = self.embedding(inputs.masked_fill(dropped & (inputs != START), UNKNOWN))
        x = self.decoder_input(x / s.embedding_scale) + self.decoder_positions[batch["places"]]
        if s.has_frame:
            x = x + source.take_along_dim(batch["turns"][..., None], dim=1)
        for layer in self.decoder:
            x = layer(x, *[source] * (not s.has_frame), batch["decoder_mask"])
        return self.output(x)

    def forward(self, batch: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """The decoder's output, its source, and the KL."""
        mean, std = self.encode(batch)
        source = self.source(mean + std * torch.randn_like(std))
        return self.decode(source, batch), source, (0.5 * (std**2 + mean**2 - 1) - std.log()).sum()


def _nll(x: Tensor, table: Tensor, words: Tensor) -> Tensor:
    return functional.cross_entropy(functional.linear(x, table), words, reduction="none")


def _spelled_nll(
    x: Tensor, blocks: Tensor, first: Tensor, rare: Tensor, codes: Tensor, words: Tensor
) -> Tensor:
    with torch.no_grad():
        of_first, of_rare = functional.linear(x, first), functional.linear(x, rare)
        logits = torch.cat([of_first[:, :-1], of_first[:, -1:] + of_rare.log_softmax(dim=1)], dim=1)
    logits = logits + _evidence(functional.linear(blocks, codes))
    return functional.cross_entropy(logits, words, reduction="sum")


class TorchADVAE(nn.Module):
    def __init__(self, s: ModelSettings, vocabulary_size: int) -> None:
        super().__init__()
        self.settings, self.layers = s, Layers(s, vocabulary_size)
        if s.has_frame:
            self.any_rare_word = nn.Parameter(torch.zeros(1, s.embedding_size))
            self.codes = nn.Parameter(0.1 * torch.randn(vocabulary_size, s.block_size))
            self.gains = nn.Parameter(torch.zeros(2))
            self.singular = nn.Linear(s.decoder_width or s.width, 1)

    def parts(self, compiled: bool) -> list[Any]:
        """The number of rare targets varies, so every size is left open: one compilation does."""
        parts: list[Any] = [self.layers, _nll, _spelled_nll]
        return [torch.compile(part, dynamic=True) for part in parts] if compiled else parts

    def loss(self, parts: list[Any], batch: Inputs) -> Tensor:
        """With β = 0.3. Only real targets reach the softmax, and rare ones its second level."""
        (layers, nll_of, spelled_nll_of), s = parts, self.settings
        states, source, kl = layers(batch)
        x, table = states.flatten(0, 1)[batch["real"]], self.layers.embedding.weight
        words, count, is_rare = batch["words"], s.frequent_words, batch["rare"]
        if not s.has_frame:
            return (nll_of(x, table, words).sum() + 0.3 * kl) / len(states)
        first, rare = torch.cat([table[:count], self.any_rare_word]), table[count:]
        nll = nll_of(x, first, words.clamp(max=count))
        nll = nll.index_add(0, is_rare, nll_of(x[is_rare], rare, words[is_rare] - count))

        def amplitude(surprise: Tensor) -> Tensor:
            slope, least = 10 * self.gains
            return functional.softplus(least + slope * surprise.detach().clamp(min=0).sqrt())

        codes, some = functional.normalize(self.codes), batch["spelled"]
        marks = amplitude(nll)[:, None] * codes[words]
        blocks = marks[some] + torch.randn(len(some), s.block_size)
        spelled = spelled_nll_of(x[some].detach(), blocks, first, rare, codes, words[some])
        odds = batch["numbers"] * self.singular(source[:, spelled_advae.SUBJECT])[:, 0]
        number = amplitude(form := functional.softplus(-odds))
        told = number + torch.randn_like(number)
        form = form + functional.softplus(-odds.detach() - _evidence(told) + _evidence(-told))
        spelling_kl = ((marks**2).sum() + (number**2).sum()) / 2
        total = nll.sum() + form.sum() + spelled_advae.STRIDE * spelled
        return (total + 0.3 * kl + 0.025 * spelling_kl) / len(states)


def prepared(network: Network, batch: Batch) -> Inputs:
    """One batch, with no more padding than its longest sentence needs."""
    s, most = network.settings.model, network.max_length
    batch = jax.device_put(batch.take(slice(None), batch.lengths().max()))
    keys = jax.random.split(jax.random.key(0), len(batch.ids))
    shift = jax.vmap(partial(draw_shift, rate=network.settings.train.damage, max_length=most))(keys)
    tokens, targets = shifted(batch, shift, most, s.mask_padding), batch.ids
    if s.has_frame:
        whole, places = with_markers(tokens)
        tokens, targets = at_places(whole, places), whole.ids
    inputs, rows = decoder_inputs(targets), len(targets)
    turns = of_sentences(inputs).slots if s.has_frame else 0 * inputs
    slots = tokens.slots * s.has_frame
    together = (slots[:, :, None] == slots[:, None]) & tokens.visible[:, None]
    read = readable(slots, tokens.visible, s.num_variables) if s.has_frame else together[:, :1]
    masks: dict[str, Any] = {
        "encoder_mask": together | np.eye(slots.shape[1], dtype=bool),
        "reader_mask": np.broadcast_to(read, (rows, s.num_variables, slots.shape[1])),
        "decoder_mask": np.tril(turns[:, :, None] == turns[:, None]),
    }
    real = np.flatnonzero(targets != PAD)
    words = np.ravel(targets)[real]
    arrays = {
        "ids": tokens.ids,
        "positions": tokens.positions,
        "inputs": inputs,
        "turns": turns,
        "places": places_in_slot(turns),
        "real": real,
        "words": words,
        "rare": np.flatnonzero(words >= s.frequent_words),
        "spelled": np.arange(0, len(words), spelled_advae.STRIDE),
        "numbers": np.ones(rows),
    }
    return {name: torch.tensor(np.array(x)).long() for name, x in arrays.items()} | {
        name: torch.tensor(np.where(x, 0, -1e9).repeat(s.heads, 0)).float()
        for name, x in masks.items()
    }


def orthogonalised(stack: Tensor, dtype: torch.dtype) -> Tensor:
    """Muon's five steps, on all matrices of one shape at once. `torch.optim.Muon` takes them one by
    one, and in bfloat16 even on a CPU that lacks it.
    """
    is_tall = stack.shape[1] > stack.shape[2]
    x = functional.normalize(stack.mT if is_tall else stack, dim=(1, 2)).to(dtype)  # type: ignore
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.mT if is_tall else x).float()


def torch_steps(
    model: TorchADVAE, network: Network, batches: list[Inputs], compiled: bool, dtype: torch.dtype
) -> Callable[[], None]:
    """`dtype` is that of Muon's products."""
    train, parts, others = network.settings.train, model.parts(compiled), []
    kernels: dict[torch.Size, list[Any]] = {}
    for name, weights in model.named_parameters():
        is_kernel = name.endswith("weight") and weights.ndim == 2 and "embedding" not in name
        if is_kernel and train.optimizer == "muon":  # query, key and value are three, as in ours
            size = weights.shape[1] if "in_proj" in name else len(weights)
            kernels.setdefault(torch.Size([size, weights.shape[1]]), []).append(weights)
        else:
            others.append(weights)
    adam = torch.optim.Adam(others, 1e-4, (train.adam_b1, train.adam_b2), fused=True)
    momenta: dict[torch.Size, Any] = dict.fromkeys(kernels, 0)

    @torch.no_grad()
    def muon() -> None:
        for shape, group in kernels.items():
            gradients = torch.cat([weights.grad.view(-1, *shape) for weights in group])
            momenta[shape] = 0.9 * momenta[shape] + gradients
            steps = orthogonalised(gradients + 0.9 * momenta[shape], dtype).flatten(0, 1)
            for weights, step in zip(group, steps.split(list(map(len, group))), strict=True):
                weights.add_(step, alpha=-1e-4)

    def run() -> None:
        for batch in batches:
            model.zero_grad()
            model.loss(parts, batch).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), train.clip_norm)
            adam.step()
            muon()

    return run
