"""The judge: an outside language model, which reads sentences and takes no part in writing them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from jaxtyping import Float

from advae_jax.data.batches import grouped
from advae_jax.errors import UserError, first_line
from advae_jax.evaluation.model import chunks

LogProbabilities = Float[np.ndarray, " tokens"]  # of each token, given those before it
Judge = Callable[[Sequence[str]], Sequence[LogProbabilities]]

HOW_TO_GET_IT = "Fit and fluency need the `fluency` extra: run `pip install transformers torch`."
_SENTENCES_AT_ONCE = 1024  # between two steps of the progress bar
# A batch's logits take 200 kB a token. A CPU is quickest if they are few, and a GPU if many.
_TOKENS_ON_A_CPU, _TOKENS_ON_A_GPU = 512, 4096


def load_judge(name: str) -> Judge:
    """A causal language model, by its name at Hugging Face or its folder. It runs on a GPU if
    PyTorch has one.
    """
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
            f"Can't load {name}, the judge of fit and fluency ({first_line(error)}). Check the "
            "connection, or name another with --judge."
        ) from error
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    at_once = _TOKENS_ON_A_CPU if device.type == "cpu" else _TOKENS_ON_A_GPU
    torch.nn.Module.to(model, device)

    @torch.inference_mode()
    def judge(texts: Sequence[str]) -> list[LogProbabilities]:
        ids = tokenizer(list(texts), add_special_tokens=False)["input_ids"]
        found = [np.zeros(0)] * len(ids)
        for rows, columns in grouped(ids, at_once):  # of one length, so that nothing is padded
            targets = torch.tensor(columns.T, device=device)
            inputs = torch.nn.functional.pad(targets[:, :-1], (1, 0), value=start)
            logits = model(inputs, attention_mask=torch.ones_like(inputs), use_cache=False).logits
            chosen = logits.gather(2, targets[..., None])[..., 0]
            # `logsumexp`, but in place, since the logits are by far the largest array.
            largest = logits.amax(dim=2)
            total = logits.sub_(largest[..., None]).exp_().sum(dim=2).log() + largest
            for row, values in zip(rows, (chosen - total).cpu().double().numpy(), strict=True):
                found[row] = values
        return found

    return judge


def remembering(judge: Judge) -> Judge:
    """For measures that share many sentences."""
    known: dict[str, LogProbabilities] = {}

    def judge_once(texts: Sequence[str]) -> list[LogProbabilities]:
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, judge(new), strict=True))
        return [known[text] for text in texts]

    return judge_once


def judged(
    texts: Iterable[str], judge: Judge, description: str, progress: bool
) -> dict[str, LogProbabilities]:
    """Each distinct text is read once, beside others of like length."""
    ordered = sorted(set(texts), key=lambda text: (len(text), text))
    found: dict[str, LogProbabilities] = {}
    for rows in chunks(len(ordered), description, progress, _SENTENCES_AT_ONCE):
        found.update(zip(ordered[rows], judge(ordered[rows]), strict=True))
    return found
