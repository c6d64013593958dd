"""What the Transformer families share: the embedding is their output layer too."""

from jaxtyping import Array, Float

from advae_jax.models.gaussian import Latents
from advae_jax.models.interface import Cache, Ids, Logits, SentenceVAE
from advae_jax.models.layers import States
from advae_jax.models.softmax import Wanted, Words


class TiedOutput(SentenceVAE):
    """A family sets up `embedding` and defines `read`. A softmax in two levels then saves work."""

    def read(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[States, Cache]:
        """`advance`, but for the output softmax."""
        raise NotImplementedError

    def advance(self, cache: Cache, inputs: Ids, position: Array | int) -> tuple[Logits, Cache]:
        x, cache = self.read(cache, inputs, position)
        return self.embedding.logits(x), cache

    def advance_greedily(
        self, cache: Cache, inputs: Ids, position: Array, banned: Array, wanted: Wanted
    ) -> tuple[Words, Cache]:
        if not self.settings.frequent_words:
            return super().advance_greedily(cache, inputs, position, banned, wanted)
        x, cache = self.read(cache, inputs, position)
        return self.embedding.best(x[:, 0], banned, wanted), cache

    def nll(self, z: Latents, inputs: Ids, targets: Ids) -> Float[Array, "batch length"]:
        if not self.settings.frequent_words:  # so a subclass need define only `advance`
            return super().nll(z, inputs, targets)
        return self.embedding.nll(self.read(self.start(z, inputs.shape[1]), inputs, 0)[0], targets)
