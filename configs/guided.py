"""For the best results: a frozen sentence encoder reads the phrases that spaCy's parser cuts.

    python -m advae_jax.train --config=guided --config.data.path=my.txt --workdir=runs/guided

It is supervised, and downloads the encoder (91 MB). Only the decoder and the spelling are trained,
so the settings of our own encoder and of `model.embedding_size` have no effect.
"""

from ml_collections import ConfigDict

from advae_jax.config import SCHEDULE, leave_open, load_config


def get_config() -> ConfigDict:
    config = load_config("prose")
    config.model.update(
        family="guided_advae",
        backbone="sentence-transformers/all-MiniLM-L6-v2",
        cutter="parser",
        variable_size=280,  # 256 for the embedding, and 24 for the form
        frequent_words=160,
    )
    config.train.update(ramp_steps=0)  # the encoder is fixed, and so is its KL
    config.eval.update(samples=500, judged=150)  # it is slow to write, with so many words
    leave_open(config, *SCHEDULE)
    return config
