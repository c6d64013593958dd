"""Fluency: the share of sentences that an outside language model finds as likely as real ones."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from advae_jax.data.batches import grouped
from advae_jax.data.detokenizer import detokenize
from advae_jax.errors import UserError, first_line
from advae_jax.evaluation.model import chunks
from advae_jax.evaluation.scores import rate
from advae_jax.metrics import Fluency

Judge = Callable[[Sequence[str]], Float[np.ndarray, " sentences"]]  # NLL for each token

REAL = "real"
PERCENTILE = 90
HOW_TO_GET_IT = "Fluency needs the `fluency` extra: run `pip install transformers torch`."
_AT_ONCE, _TOKENS_AT_ONCE = 512, 512  # sentences that are sorted, and the size of a batch


def load_judge(name: str) -> Judge:
    """A causal language model, by its name at Hugging Face or its folder."""
    try:
        import torch
        import transformers
    except ImportError as error:
        raise UserError(HOW_TO_GET_IT) from error
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise UserError(
            f"Can't load {name}, the judge of fluency ({first_line(error)}). Check the connection, "
            "or name another with --judge."
        ) from error
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id

    @torch.no_grad()
    def judge(texts: Sequence[str]) -> np.ndarray:
        ids = tokenizer(list(texts), add_special_tokens=False)["input_ids"]
        nll = np.zeros(len(ids))
        for rows, columns in grouped(ids, _TOKENS_AT_ONCE):
            targets = torch.tensor(columns.T)
            inputs = torch.nn.functional.pad(targets[:, :-1], (1, 0), value=start)
            logits = model(inputs, attention_mask=torch.ones_like(inputs)).logits
            chosen = logits.gather(2, targets[..., None])[..., 0]
            nll[rows] = (logits.logsumexp(dim=2) - chosen).mean(dim=1).numpy()
        return nll

    return judge


def as_written(tokens: str) -> str:
    text = detokenize(tokens)
    return text[:1].upper() + text[1:]


def fluency(
    sets: Mapping[str, Sequence[str]],
    judge: Judge,
    is_novel: Callable[[Sequence[str]], Bool[np.ndarray, " sentences"]] | None = None,
    seed: int = 0,
    progress: bool = False,
    text_of: Callable[[Any], str] = as_written,
) -> dict[str, Fluency]:
    """Of each set of sentences. `sets[REAL]` are held-out ones, and so score 0.90."""
    texts = sorted({t for found in sets.values() for t in found if t}, key=lambda t: (len(t), t))
    nll = {"": np.inf}
    for rows in chunks(len(texts), "Fluency", progress, _AT_ONCE):
        nll.update(zip(texts[rows], judge(list(map(text_of, texts[rows]))), strict=True))
    limit = np.percentile([nll[text] for text in sets[REAL]], PERCENTILE)

    def of(found: Sequence[str]) -> Fluency:
        share, interval = rate([nll[text] <= limit for text in found], seed)
        return {
            "fluency": share,
            "fluency_interval": interval,
            "sentences": len(found),
            "mean_length": float(np.mean([len(text.split()) for text in found])),
            "distinct": len(set(found)) / len(found),
            "novel": float(is_novel(found).mean()) if is_novel else None,
        }

    return {name: of(found) for name, found in sets.items() if found}
