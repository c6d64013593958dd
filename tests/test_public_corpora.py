"""The script that builds corpora like ours, on files that are in the cache already."""

import runpy

from helpers import ROOT

from advae_jax.data import synthetic
from advae_jax.files import cache_dir


def test_splits_are_distinct_short_and_of_the_sizes_asked_for(tmp_path):
    script = runpy.run_path(str(ROOT / "benchmarks" / "public_corpora.py"))
    lines = [text.capitalize() for text in dict(synthetic.generate(300, 0))]
    (cache_dir() / "data" / "tanaka").mkdir(parents=True, exist_ok=True)
    source = [*lines, *lines, "Hi", "so " * 16, "i can 't , so don 't ask ."]
    (cache_dir() / "data/tanaka/train.en").write_text("\n".join(source))
    recipe = script["RECIPES"]["tanaka"]._replace(most_train=1000, held_out=20)
    script["build"]("tanaka", recipe, tmp_path)
    splits = {file.stem: file.read_text().splitlines() for file in (tmp_path / "tanaka").iterdir()}
    assert (len(splits["valid"]), len(splits["test"])) == (20, 20)
    kept = sorted(text for sentences in splits.values() for text in sentences)
    short = [line.lower() for line in lines if line.count(" ") < 15]
    assert kept == sorted([*short, "i ca n't , so do n't ask ."])
