"""The Attention-Driven VAE (paper, section 4.2).

sentence → token encoder → latent reader → z → latent encoder → token decoder → sentence

`read_phrases` and `write_phrases` are ours, not the paper's: they tie each variable to one phrase.
"""

from typing import Any, ClassVar

from jaxtyping import Array

from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Encoding, Ids, Logits, SentenceVAE, Tokens
from advae_jax.models.latents import LatentEncoder, LatentReader
from advae_jax.models.phrase_decoder import PhraseDecoder, with_breaks
from advae_jax.models.phrases import PhraseCutter, places_in_phrase, readable, same_phrase
from advae_jax.models.tokens import Embedding, TokenDecoder, TokenEncoder, stack_sizes


class ADVAE(SentenceVAE):
    has_attention: ClassVar[bool] = True

    def setup(self) -> None:
        settings = self.settings
        decoder = stack_sizes(settings, self.dtype, settings.decoder_width or settings.width)
        self.embedding = Embedding(settings, self.vocabulary_size, self.dtype)
        self.phrase_cutter = PhraseCutter(settings.num_variables, self.vocabulary_size)
        self.token_encoder = self.new_token_encoder()
        self.latent_reader = self.new_reader(settings.reader_layers)
        self.latent_encoder = LatentEncoder(settings, decoder)
        kind = PhraseDecoder if settings.write_phrases else TokenDecoder
        self.token_decoder: Any = kind(decoder, settings.decoder_layers, settings.embedding_size)

    def new_token_encoder(self) -> TokenEncoder:
        sizes = stack_sizes(self.settings, self.dtype, self.settings.width)
        return TokenEncoder(sizes, self.settings.encoder_layers)

    def new_reader(self, layers: int, own_heads: bool = False) -> LatentReader:
        settings = self.settings
        factor = settings.reader_mlp_factor or settings.num_variables
        sizes = stack_sizes(settings, self.dtype, settings.width, factor)
        return LatentReader(settings, sizes, layers, own_heads)

    def encode(self, tokens: Tokens, noise: Latents) -> Encoding:
        embedded = self.embedding(tokens.ids)
        if self.settings.read_phrases:
            # Nothing outside its phrase reaches a variable, not even where the phrase stands.
            phrase = self.phrase_cutter(tokens.ids)
            tokens = tokens._replace(positions=places_in_phrase(phrase))
            encoded = self.token_encoder(embedded, tokens, same_phrase(phrase))
            mask = readable(phrase, tokens.visible, self.settings.num_variables)
        else:
            encoded, mask = self.token_encoder(embedded, tokens), tokens.visible[:, None, :]
        posterior, attention = self.latent_reader(encoded, mask)
        return Encoding(posterior, posterior.sample(noise), attention)

    def targets(self, ids: Ids) -> Ids:
        if not self.settings.write_phrases:
            return ids
        return with_breaks(ids, self.phrase_cutter(ids), self.settings.num_variables)

    def start(self, z: Latents, length: int) -> Cache:
        if self.settings.write_phrases:
            return self.token_decoder.start_phrases(length, self.latent_encoder(z))
        return self.token_decoder.start(len(z), length, self.latent_encoder(z))

    def advance(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[Logits, Cache]:
        embedded = self.embedding.with_word_dropout(inputs)
        if self.settings.write_phrases:
            x, cache = self.token_decoder.advance(cache, inputs, embedded, position)
        else:
            x, cache = self.token_decoder(cache, embedded, position)
        return self.embedding.logits(x), cache
