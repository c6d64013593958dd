"""The same ADVAE in plain PyTorch, from `torch.nn`'s Transformer layers: the speed baseline.

It is written as a careful researcher would write it, and not tuned: decoding runs the whole
prefix again for each word. It has no phrase cutter: it is handed each token's phrase.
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
from advae_jax.data.vocabulary import END, PAD, START, UNKNOWN
from advae_jax.inference.network import Network
from advae_jax.models.interface import whole_sentences
from advae_jax.settings import ModelSettings
from advae_jax.training.damage import draw_shift, shifted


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


def _sinusoids(count: int, width: int) -> Tensor:
    columns = torch.arange(width)
    angles = torch.arange(count)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return torch.where(columns % 2 == 1, angles.cos(), angles.sin())


def _joined(x: Tensor, identifiers: Tensor) -> Tensor:
    return torch.cat([x, identifiers.expand(len(x), -1, -1)], dim=-1)


def _apart(phrase: Tensor) -> Tensor:
    return phrase[:, :, None] != phrase[:, None, :]


def _places(phrase: Tensor) -> Tensor:
    return (~_apart(phrase)).tril(-1).sum(dim=-1)


class TorchADVAE(nn.Module):
    def __init__(self, s: ModelSettings, vocabulary_size: int, length: int) -> None:
        super().__init__()
        self.settings, self.length = s, length + (s.num_variables - 1) * s.write_phrases
        (variables, size), wide = s.latent_shape, s.decoder_width or s.width
        self.embedding = nn.Embedding(vocabulary_size, s.embedding_size)
        nn.init.uniform_(self.embedding.weight, -s.embedding_scale, s.embedding_scale)
        if s.frequent_words:
            self.any_rare_word = nn.Parameter(torch.zeros(1, s.embedding_size))
        self.encoder_positions = _sinusoids(2 * length, s.width)
        self.decoder_positions = _sinusoids(self.length, wide)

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
        kind = nn.TransformerEncoderLayer if s.write_phrases else nn.TransformerDecoderLayer
        self.decoder = _layers(kind, s.decoder_layers, s, wide)
        self.output = nn.Linear(wide, s.embedding_size)

    def encode(
        self, ids: Tensor, positions: Tensor, visible: Tensor, phrase: Tensor
    ) -> tuple[Tensor, Tensor]:
        s = self.settings
        hidden = ~visible if s.mask_padding else None
        apart = unread = None
        if s.read_phrases:
            positions, hidden = _places(phrase), None
            # Padding may see the end marker, so that no row is all hidden.
            apart = (_apart(phrase) | ~visible[:, None]).repeat_interleave(s.heads, 0)
            own = phrase[:, None] == torch.arange(s.num_variables)[:, None]
            read = torch.where(own.any(dim=-1, keepdim=True), own, (ids == END)[:, None])
            unread = ~read.repeat_interleave(s.heads, 0)
        source = self.encoder_input(self.embedding(ids) / s.embedding_scale)
        source = source + self.encoder_positions[positions]
        for layer in self.encoder:
            source = layer(source, src_mask=apart, src_key_padding_mask=hidden)
        x = self.queries.expand(len(ids), -1, -1)
        for layer in self.reader:
            if s.query_self_attention:
                x = layer(x, source, memory_mask=unread, memory_key_padding_mask=hidden)
            else:
                x = layer.norm2(x + layer._mha_block(x, source, unread, hidden))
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

    def states(self, source: Tensor, inputs: Tensor) -> Tensor:
        s, length = self.settings, inputs.shape[1]
        dropped = torch.rand(inputs.shape) < s.word_dropout * self.training
        if s.word_dropout_to == "zero":
            kept = ~dropped[..., None] if self.training else 1 - s.word_dropout
            x = self.embedding(inputs) * kept
        else:
            x = self.embedding(inputs.masked_fill(dropped & (inputs != START), UNKNOWN))
        x = self.decoder_input(x / s.embedding_scale)
        causal = nn.Transformer.generate_square_subsequent_mask(length)
        if s.write_phrases:
            phrase = ((inputs == START).cumsum(dim=1) - 1).clamp(max=s.num_variables - 1)
            x = x + source.take_along_dim(phrase[..., None], dim=1)
            x = x + self.decoder_positions[_places(phrase)]
            for layer in self.decoder:
                x = layer(x, src_mask=causal, is_causal=True)
            return x
        x = x + self.decoder_positions[:length]
        for layer in self.decoder:
            x = layer(x, source, tgt_mask=causal, tgt_is_causal=True)
        return x

    def _levels(self) -> tuple[Tensor, Tensor]:
        table, count = self.embedding.weight, self.settings.frequent_words
        return torch.cat([table[:count], self.any_rare_word]), table[count:]

    def logits(self, states: Tensor) -> Tensor:
        x = self.output(states)
        if not self.settings.frequent_words:
            return functional.linear(x, self.embedding.weight)
        first, rare = (functional.linear(x, table) for table in self._levels())
        return torch.cat([first[..., :-1], first[..., -1:] + rare.log_softmax(dim=-1)], dim=-1)

    def nll(self, states: Tensor, words: Tensor) -> Tensor:
        """Summed. As in ours, only the rare words pay for the second level."""
        summed = partial(functional.cross_entropy, reduction="sum")
        if not (count := self.settings.frequent_words):
            return summed(self.logits(states), words, ignore_index=PAD)
        x, (first, rare), is_rare = self.output(states), self._levels(), words >= count
        nll = summed(functional.linear(x, first), words.clamp(max=count), ignore_index=PAD)
        return nll + summed(functional.linear(x[is_rare], rare), words[is_rare] - count)

    def forward(
        self, ids: Tensor, positions: Tensor, visible: Tensor, phrase: Tensor, targets: Tensor
    ) -> Tensor:
        """The mean of NLL + 0.3 KL."""
        mean, std = self.encode(ids, positions, visible, phrase)
        source = self.source(mean + std * torch.randn_like(std))
        states = self.states(source, functional.pad(targets[:, :-1], (1, 0), value=START))
        nll = self.nll(states.flatten(0, 1), targets.flatten())
        return (nll + 0.3 * (0.5 * (std**2 + mean**2 - 1) - std.log()).sum()) / len(ids)

    @torch.no_grad()
    def generate(self, z: Tensor, last_only: bool) -> Tensor:
        """Greedy and uncached. `last_only` spares the output layer the earlier positions."""
        source, ids = self.source(z), torch.full((len(z), 1), START)
        while ids.shape[1] < self.length and not (ids == END).any(dim=1).all():
            states = self.states(source, ids)
            logits = self.logits(states[:, -1:] if last_only else states)[:, -1]
            ids = torch.cat([ids, logits.argmax(dim=-1, keepdim=True)], dim=1)
        return ids[:, 1:]


def torch_steps(
    model: TorchADVAE, forward: Any, network: Network, batches: list[Batch], buckets: bool
) -> Callable[[], None]:
    """Without our `buckets`, it pads to the limit. Its damage is worked out beforehand, free."""
    settings = network.settings
    length, train = settings.data.max_length, settings.train
    inputs = []
    for index, batch in enumerate(batches):
        more = ((0, 0), (0, 0 if buckets else length - batch.ids.shape[-1]))
        ids = jax.numpy.pad(batch.ids[0], more, constant_values=PAD)
        phrases = jax.numpy.pad(batch.slots[0], more, mode="edge")
        keys = jax.random.split(jax.random.key(index), len(ids))
        shift = jax.vmap(partial(draw_shift, rate=train.damage, max_length=length))(keys)
        tokens = shifted(Batch(ids, phrases), shift, length, settings.model.mask_padding)
        arrays = (
            *tokens[:3],
            phrases,
            network.model.targets(whole_sentences(Batch(ids, phrases), True)),
        )
        tensors = (torch.from_numpy(np.array(array)) for array in arrays)
        inputs.append([x if x.dtype == torch.bool else x.long() for x in tensors])
    named = dict(model.named_parameters())
    kernels = [
        named.pop(name)
        for name in list(named)
        if train.optimizer == "muon" and name.endswith("weight") and named[name].ndim == 2
        if name != "embedding.weight"
    ]
    optimizers: list[Any] = [torch.optim.Adam(named.values(), 1e-4, (train.adam_b1, train.adam_b2))]
    if kernels:
        optimizers.append(torch.optim.Muon(kernels, 1e-4, 0.0, adjust_lr_fn="match_rms_adamw"))

    def run() -> None:
        model.train()
        for arguments in inputs:
            model.zero_grad()
            forward(*arguments).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), train.clip_norm)
            for optimizer in optimizers:
                optimizer.step()

    return run
