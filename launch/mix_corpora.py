"""Makes the text of a shipped model: corpora as people would write them, in one folder.

    python launch/mix_corpora.py OUTPUT corpora/prose corpora/snli:15000

`:N` takes a corpus's first N training sentences. The held-out splits are the first corpus's.
"""

import sys
from pathlib import Path

from advae_jax.data.conventions import is_raw
from advae_jax.evaluation.fluency import as_written


def lines(corpus: str, split: str) -> list[str]:
    folder, _, most = corpus.partition(":")
    found = (Path(folder) / f"{split}.txt").read_text("utf-8").splitlines()
    found = found[: int(most)] if most and split == "train" else found
    return found if is_raw(found) else list(map(as_written, found))


if __name__ == "__main__":
    output, *corpora = sys.argv[1:]
    Path(output).mkdir(parents=True, exist_ok=True)
    for split, used in {"train": corpora, "valid": corpora[:1], "test": corpora[:1]}.items():
        text = "".join(f"{line}\n" for corpus in used for line in lines(corpus, split))
        (Path(output) / f"{split}.txt").write_text(text, "utf-8")
